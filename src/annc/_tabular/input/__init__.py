"""Arrays, frames, records and sparse matrices, in one form."""
