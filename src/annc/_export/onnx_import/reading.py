"""Reads an ONNX file, and its tensors, without trusting it."""

import math
import os
from pathlib import Path
from typing import Any

import numpy as np

from ..._nn.parameters import MAX_PARAMETERS
from ..._utils.arrays import Array
from ..._utils.checks import must_be
from ..._utils.errors import FormatError
from ..optional import import_onnx

MAX_NODES = 10_000
MAX_VALUES = MAX_PARAMETERS + (1 << 24)  # in all its tensors
MAX_FILE_BYTES = 8 * MAX_VALUES


class Source:
    """A model, and the folder that its external tensors may lie in."""

    def __init__(self, model_or_path: Any) -> None:
        self.onnx, self.folder, self.values_read = import_onnx(), None, 0
        if isinstance(model_or_path, self.onnx.ModelProto):
            self.model = model_or_path
        elif isinstance(model_or_path, str | os.PathLike):
            path = Path(os.fsdecode(model_or_path))
            self.model, self.folder = self._parse(path), path.absolute().parent.resolve()
        else:
            raise TypeError(must_be("model_or_path", "an onnx.ModelProto or a path", model_or_path))
        opsets = [each for each in self.model.opset_import if each.domain in ("", "ai.onnx")]
        if not (opsets and self.model.graph.output):
            raise FormatError("this is no complete ONNX model")
        if len(self.model.graph.node) > MAX_NODES:
            raise FormatError(f"the model has over {MAX_NODES:,} nodes")
        self.opset: int = opsets[0].version

    def _parse(self, path: Path) -> Any:
        from google.protobuf.message import DecodeError  # type: ignore[import-untyped]

        with path.open("rb") as file:
            if (size := os.fstat(file.fileno()).st_size) > MAX_FILE_BYTES:
                raise FormatError(f"the file has over {MAX_FILE_BYTES:,} bytes")
            content = file.read(size)
        try:
            return self.onnx.ModelProto.FromString(content)
        except DecodeError as error:
            raise FormatError(f"this is no ONNX file, or a damaged one: {error}") from None

    def spend(self, values: int) -> None:
        """Call it before making that many."""
        self.values_read += values
        if self.values_read > MAX_VALUES:
            raise FormatError(f"the model's tensors have over {MAX_VALUES:,} values")

    def dtype(self, kind: int) -> np.dtype[Any]:
        dtype: np.dtype[Any] = self.onnx.helper.tensor_dtype_to_np_dtype(kind)
        return np.dtype(np.float32) if dtype.name in ("float16", "bfloat16") else dtype

    def array(self, tensor: Any) -> Array:
        if min(tensor.dims, default=0) < 0:
            raise FormatError(f"the tensor {tensor.name!r} has a negative size")
        self.spend(math.prod(tensor.dims))
        if tensor.data_location == tensor.EXTERNAL:
            tensor = self._with_external_data(tensor)
        values: Array = self.onnx.numpy_helper.to_array(tensor)
        return values.astype(self.dtype(tensor.data_type), copy=False)

    def _with_external_data(self, tensor: Any) -> Any:
        where = {each.key: each.value for each in tensor.external_data}
        if self.folder is None:
            raise FormatError(
                f"the tensor {tensor.name!r} is in another file: pass the model's path"
            )
        path = (self.folder / where["location"]).resolve()
        if not (path.is_relative_to(self.folder) and path.is_file()):
            raise FormatError(
                f"the tensor {tensor.name!r} is in {where['location']!r}, which is no file in the "
                "model's folder"
            )
        item = self.onnx.helper.tensor_dtype_to_np_dtype(tensor.data_type).itemsize
        offset, size = int(where.get("offset", 0)), item * math.prod(tensor.dims)
        if not (
            0 <= offset <= path.stat().st_size - size and int(where.get("length", size)) == size
        ):
            raise FormatError(f"{where['location']!r} does not hold the tensor {tensor.name!r}")
        with path.open("rb") as file:
            file.seek(offset)
            content = file.read(size)
        return self.onnx.TensorProto(dims=tensor.dims, data_type=tensor.data_type, raw_data=content)

    def attributes(self, node: Any) -> dict[str, Any]:
        """Tensors come as arrays, and text as bytes."""
        return {
            each.name: self.array(each.t)
            if each.type == each.TENSOR
            else self.onnx.helper.get_attribute_value(each)
            for each in node.attribute
        }
