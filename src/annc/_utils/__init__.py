"""Argument checks, errors, locks, threads and text tables."""
