"""Training: the trainer, its configuration objects and its results."""
