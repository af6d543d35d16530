"""Numbers and users' text, as C reads them back. All of it is ASCII."""

import json
import re
import textwrap
from collections.abc import Iterable
from typing import Any

import numpy as np

from ..._utils.arrays import Array

TYPES = {"float32": "float", "float64": "double", "int32": "int32_t", "bool": "int"}
_LINE = 100
_MAX_LITERAL = 4095  # bytes, which is all that C99 promises


def type_of(dtype: np.dtype[Any]) -> str:
    return TYPES[dtype.name]


def numbers(values: Array) -> list[str]:
    """The shortest literals that give these bits."""
    if values.dtype.kind != "f":
        return list(map(str, values.astype(int).tolist()))
    kind, suffix = type_of(values.dtype), "f" * (values.dtype == np.float32)
    special = {"nan": f"({kind})NAN", "inf": f"({kind})INFINITY", "-inf": f"-({kind})INFINITY"}
    return [special.get(text) or text + suffix for text in values.astype(str).tolist()]


def initializer(entries: Iterable[str]) -> str:
    lines, line = [], "   "
    for entry in entries:
        if len(line) + len(entry) + 2 > _LINE and line.strip():
            lines.append(line)
            line = "   "
        line += f" {entry},"
    return "\n".join(["{", *lines, line, "}"])


def as_bytes(text: str) -> bytes:
    return text.encode("utf-8", "surrogatepass")


def string(text: str) -> str | None:
    """A literal of its UTF-8 bytes, or None if it is too long for one."""
    if len(data := as_bytes(text)) > _MAX_LITERAL:
        return None
    # Octal escapes end after three digits. Two question marks could start a trigraph.
    escaped = re.sub(rb'[^ -~]|["\\]|(?<=\?)\?', lambda found: b"\\%03o" % found[0][0], data)
    return f'"{escaped.decode()}"'


def characters(text: str) -> str:
    return initializer(f"'\\{byte:o}'" for byte in as_bytes(text) + b"\0")


def comment(*paragraphs: str) -> str:
    """Each is wrapped, and keeps its indent. Nothing in them can end the comment or a line."""
    lines = []
    for text in paragraphs:
        text = re.sub(r"[^ -~]|\*(?=/)|(?<=/)\*|(?<=\?)\?", lambda found: _escaped(found[0]), text)
        indent = " " * (6 + len(text) - len(text.lstrip())) * text.startswith(" ")
        lines += textwrap.wrap(text, _LINE - 6, subsequent_indent=indent) or [""]
    if len(lines) == 1:
        return f"/* {lines[0]} */"
    lines = [line + " ." * line.endswith("\\") for line in lines]
    return "\n".join([f"/* {lines[0]}", *(f" * {line}".rstrip() for line in lines[1:]), " */"])


def _escaped(character: str) -> str:
    return f"\\u{ord(character):04x}" if character.isascii() else json.dumps(character)[1:-1]
