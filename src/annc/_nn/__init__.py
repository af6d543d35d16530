"""Network, and its activations, losses, initialisation and scaling."""
