"""Libraries that some platforms lack."""

import pytest


def import_onnxruntime():
    reason = "ONNX Runtime has no build for this Python and platform"
    return pytest.importorskip("onnxruntime", reason=reason)
