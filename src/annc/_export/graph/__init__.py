"""One description of a model, as a graph of operations, for both writers."""
