"""The embedding of a table: the choice of its fields, their start, and their growth in a stream."""
