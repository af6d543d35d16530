"""What pickles call. They name `annc._persistence.restore`, so that must stay where it is."""

from typing import Any

from ._io import schema as _schema
from ._io.schema import FORMAT_VERSION, KINDS, read_state, write_state  # noqa: F401


def restore(kind: str | type[Any], version: int, state: Any) -> Any:
    return _schema.build(kind, version, state)
