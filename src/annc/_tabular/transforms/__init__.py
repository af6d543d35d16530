"""From values to a network's inputs."""
