"""save, load and read_metadata."""

import io
import os
from contextlib import ExitStack
from typing import IO, Any, cast

from .._utils.arrays import Array
from .._utils.checks import must_be
from .._utils.errors import FormatError
from .._utils.persistent import kind_of
from .._version import __version__
from .archive import MAX_FILE_BYTES, read_archive, write_archive
from .schema import FORMAT_VERSION, KINDS
from .streams import appending, replacing, seekable_source
from .tree import decode, encode

type PathOrFile = str | os.PathLike[str] | IO[bytes]


def _as_path(path_or_file: PathOrFile, method: str) -> str | None:
    if isinstance(path_or_file, str | bytes | os.PathLike):
        return os.fsdecode(path_or_file)
    if isinstance(path_or_file, io.TextIOBase) or not hasattr(path_or_file, method):
        raise TypeError(must_be("path_or_file", "a path or a binary file", path_or_file))
    return None


def save(model: Any, path_or_file: PathOrFile, *, metadata: dict[str, Any] | None = None) -> None:
    """Write a model or a trainer, so that every later release can open it.

    A file at the path is replaced only by a complete one. See :doc:`/model-files`.

    Parameters
    ----------
    model : object
        Any of annc's models, or a `Trainer`.
    path_or_file : str, os.PathLike or binary file
        Where to write.
    metadata : dict, optional
        Values of your own, which `read_metadata` returns. It may nest dicts, lists and tuples of
        numbers, text, bytes, dates and arrays.

    Raises
    ------
    TypeError
        If the model or a value is of another kind.
    PermissionError
        If the file is read-only.

    Examples
    --------
    >>> annc.save(annc.Network([2, 8, 1]), "pump.annc")
    >>> annc.load("pump.annc").sizes
    (2, 8, 1)
    """
    if not kind_of(model):
        raise TypeError(must_be("model", f"one of annc's {', '.join(sorted(KINDS))}", model))
    if not isinstance(metadata, dict | None):
        raise TypeError(must_be("metadata", "a dict or None", metadata))
    path = _as_path(path_or_file, "write")
    arrays: list[Array] = []
    document = {
        "format": "annc",
        "version": FORMAT_VERSION,
        "saved_by": __version__,
        "metadata": encode(metadata or {}, arrays),
        "model": encode(model, arrays),
    }
    with appending(cast("IO[bytes]", path_or_file)) if path is None else replacing(path) as file:
        write_archive(file, document, arrays)


def load(path_or_file: PathOrFile) -> Any:
    """Read what `save` wrote, without running any code from the file.

    Parameters
    ----------
    path_or_file : str, os.PathLike or binary file
        Where to read.

    Returns
    -------
    object
        The model or trainer.

    Raises
    ------
    FormatError
        If the file is damaged, inconsistent, too large, or from a newer annc.

    Examples
    --------
    >>> annc.save(annc.Hopfield([[1, 1, -1]]), "memory.annc")
    >>> annc.load("memory.annc").rule
    'hebb'
    """
    model = _read(path_or_file, "model")
    if not kind_of(model):
        raise FormatError("the file holds no model")
    return model


def read_metadata(path_or_file: PathOrFile) -> dict[str, Any]:
    """Read the metadata that was given to `save`.

    Parameters
    ----------
    path_or_file : str, os.PathLike or binary file
        Where to read.

    Returns
    -------
    dict
        Empty if there was none.

    Raises
    ------
    FormatError
        As for `load`.

    Examples
    --------
    >>> annc.save(annc.Network([2, 1]), "pump.annc", metadata={"site": "north"})
    >>> annc.read_metadata("pump.annc")
    {'site': 'north'}
    """
    metadata = _read(path_or_file, "metadata")
    if not isinstance(metadata, dict):
        raise FormatError("the file's metadata is not a dict")
    return metadata


def _read(path_or_file: PathOrFile, part: str) -> Any:
    path = _as_path(path_or_file, "read")
    with ExitStack() as stack:
        file: Any = path_or_file if path is None else stack.enter_context(open(path, "rb"))
        try:
            document, arrays = read_archive(seekable_source(file, MAX_FILE_BYTES))
            return decode(document[part], arrays, document["version"])
        except FormatError, MemoryError, OSError:
            raise
        except Exception as error:  # bad bytes can fail in zipfile, json, numpy or a model
            problem = f"{type(error).__name__}: {error}"
            raise FormatError(f"the file is damaged, or not an annc model ({problem})") from error
