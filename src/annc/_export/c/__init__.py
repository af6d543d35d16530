"""Writes a model's graph as a C99 header."""
