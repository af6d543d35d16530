"""Computation graphs for one row, which the exporters write and numpy can evaluate."""
