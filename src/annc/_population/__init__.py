"""Many networks of one shape, and their training."""
