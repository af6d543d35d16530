"""Reads a fully connected network from ONNX."""
