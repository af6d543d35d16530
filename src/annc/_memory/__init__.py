"""The Hopfield memory: its storage rules, recall and results."""
