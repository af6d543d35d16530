"""The onnx package, which is optional."""

from typing import Any


def import_onnx() -> Any:
    try:
        import onnx
    except ImportError as error:
        raise ImportError("annc needs the onnx package for this: pip install onnx") from error
    return onnx
