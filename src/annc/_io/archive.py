"""The container of a model file: an uncompressed zip of JSON, arrays and a checksum of both."""

import hashlib
import io
import json
import math
import os
import zipfile
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy

from .._utils.arrays import Array
from .._utils.errors import FormatError
from .schema import check_version
from .tree import ARRAY_KINDS

MAX_JSON_BYTES = 1 << 26
MAX_BYTES = 1 << 33
MAX_FILE_BYTES = MAX_BYTES + 2 * MAX_JSON_BYTES
_DOCUMENT, _CHECKSUM = "model.json", "sha256"


def _array_name(index: int) -> str:
    return f"arrays/{index}.npy"


def write_archive(file: IO[bytes], document: dict[str, Any], arrays: list[Array]) -> None:
    text = json.dumps(document, allow_nan=False).encode()
    if len(text) > MAX_JSON_BYTES or sum(array.nbytes for array in arrays) > MAX_BYTES:
        raise ValueError(
            f"a model file may hold {MAX_JSON_BYTES:,} bytes of text and {MAX_BYTES:,} of arrays"
        )
    checksum = hashlib.sha256()
    with zipfile.ZipFile(file, "w") as archive:

        def add(name: str, content: Any) -> None:
            checksum.update(content)
            archive.writestr(zipfile.ZipInfo(name), content)  # with no date, so files repeat

        add(_DOCUMENT, text)
        for index, array in enumerate(arrays):
            buffer = io.BytesIO()
            portable = np.asarray(array, array.dtype.newbyteorder("<"), order="C")
            npy.write_array(buffer, portable, (1, 0), allow_pickle=False)
            add(_array_name(index), buffer.getbuffer())
        add(_CHECKSUM, checksum.hexdigest().encode())


def read_archive(file: IO[bytes]) -> tuple[dict[str, Any], dict[int, Array]]:
    """Reads no more bytes than the file has, whatever its headers claim."""
    size = file.seek(0, os.SEEK_END)
    if size > MAX_FILE_BYTES:
        raise FormatError(f"the file is too large for a model file: it has {size:,} bytes")
    checksum = hashlib.sha256()
    with zipfile.ZipFile(file) as archive:
        members = archive.infolist()
        if any(each.compress_type != zipfile.ZIP_STORED for each in members):
            raise FormatError("the archive is compressed, and model files are not")
        if not sum(max(each.file_size, each.compress_size) for each in members) <= size:
            raise FormatError("the archive's members claim more bytes than it has")
        if not all(0 <= each.header_offset < size for each in members):
            raise FormatError("the archive's members lie outside it")
        if archive.getinfo(_DOCUMENT).file_size > MAX_JSON_BYTES:
            raise FormatError(f"{_DOCUMENT} is over the limit of {MAX_JSON_BYTES:,} bytes")

        def read(name: str) -> bytes:
            checksum.update(content := archive.read(name))
            return content

        document = json.loads(read(_DOCUMENT))
        if document["format"] != "annc":
            raise FormatError("the archive is not an annc model")
        check_version(document["version"])
        arrays = {i: _parse_array(read(_array_name(i))) for i in range(len(members) - 2)}
        if archive.read(_CHECKSUM) != checksum.hexdigest().encode():
            raise FormatError("the file was altered after it was saved: its checksum is wrong")
    return document, arrays


def _parse_array(content: bytes) -> Array:
    """numpy's own reader would allocate whatever the header asks for."""
    stream = io.BytesIO(content)
    if npy.read_magic(stream) != (1, 0):
        raise FormatError("an array is not in version 1.0 of the npy format")
    shape, fortran_order, dtype = npy.read_array_header_1_0(stream)
    claimed = math.prod(shape) * dtype.itemsize
    if dtype.kind not in ARRAY_KINDS or fortran_order or claimed != len(content) - stream.tell():
        raise FormatError("an array's header does not describe its bytes")
    if claimed == 0 and math.prod(filter(None, shape)) * max(dtype.itemsize, 1) > MAX_JSON_BYTES:
        raise FormatError("an empty array claims a huge shape")
    array = np.ndarray(shape, dtype, content, stream.tell())
    return array.astype(dtype.newbyteorder("="))
