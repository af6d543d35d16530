"""to_c: the public part of a header, around its functions."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ..._graph.values import DOUBLE, Value, in_order, take
from ..._utils.checks import must_be
from ..._version import __version__
from ..graph.inputs import Input
from ..graph.models import Graph, describe
from .functions import Body, Program
from .text import as_bytes, characters, comment, initializer, string, type_of

MAX_CONSTANTS = 1 << 24  # about 250 MB of text
_MATH_STACK_BYTES = 768  # for the deepest function of math.h
_KEYWORDS = """auto break case char const continue default do double else enum extern float for goto
    if inline int long register restrict return short signed sizeof static struct switch typedef
    union unsigned void volatile while _Bool _Complex _Imaginary""".split()  # noqa: SIM905

_CODE = """\
/* The number to pass for a category's text, which is UTF-8. NULL is a missing cell. */
static inline @_input @_code(int32_t column, const char *text)
{
    int32_t low = 0, high = (int32_t)(sizeof SPELLINGS / sizeof *SPELLINGS);
    if (!text) return (@_input)NAN;
    while (low < high) {
        const int32_t middle = low + (high - low) / 2;
        const int32_t gap = column - SPELLINGS[middle].column;
        const int32_t order = gap ? gap : strcmp(text, SPELLINGS[middle].text);
        if (order == 0) return (@_input)SPELLINGS[middle].code;
        if (order < 0) high = middle;
        else low = middle + 1;
    }
    return -1;
}"""
_NAME = """\
/* In UTF-8, or NULL where there is none. */
static inline const char *@(int32_t index)
{
    return index >= 0 && index < COUNT ? TABLE[index] : NULL;
}"""


def to_c(
    model: Any, name: str, *, input_dtype: DTypeLike | None = None, qualifiers: bool = False
) -> str:
    """Export a model as one C99 header, with its scaling and its encoding.

    The code uses no heap and no mutable state. The comment at its top says what each input takes.
    See :doc:`/export`.

    Parameters
    ----------
    model : Network, Perceptron, MLPClassifier or MLPRegressor
        An estimator must be fitted.
    name : str
        A C identifier, which starts every name in the header.
    input_dtype : {"float32", "float64"}, optional
        By default float32, unless the model is float64 or float32 would lose a column's variation.
    qualifiers : bool, default False
        Whether a column of numbers that also had words, units or bounds gets an input for those.

    Returns
    -------
    str
        The header, in ASCII. It defines ``name_predict(x, y)``.

    Raises
    ------
    ValueError
        If the name is no C identifier, or the model cannot be exported exactly.

    Examples
    --------
    >>> "#define PUMP_INPUTS 3" in annc.to_c(annc.Network([3, 8, 1]), "pump")
    True
    """
    expected = "a C identifier, such as 'pump_model'"
    if not isinstance(name, str):
        raise TypeError(must_be("name", expected, name))
    if not re.fullmatch("[A-Za-z_][A-Za-z0-9_]*", name) or name in _KEYWORDS:
        raise ValueError(must_be("name", expected, name))
    graph = describe(model, input_dtype, qualifiers, by_name=False)
    if graph.output == "scores":
        graph = _predicting_labels(graph)
    if (count := _count_constants(graph.y, set())) > MAX_CONSTANTS:
        raise ValueError(f"a header may hold {MAX_CONSTANTS:,} weights, and this needs {count:,}")

    program, capitals = Program(name), name.upper()
    body, stack = Body(program, graph.x).returning(graph.y)
    lookups, stack = _lookups(program, graph), stack + _MATH_STACK_BYTES
    parts = [
        _introduction(graph, name, program.constant_bytes),
        f"#ifndef ANNC_{name}_H\n#define ANNC_{name}_H",
        "\n".join(f"#include <{each}.h>" for each in ("math", "stdint", "string")),
        f"#define {capitals}_INPUTS {graph.x.size}\n#define {capitals}_OUTPUTS {graph.y.size}\n"
        f"#define {capitals}_STACK_BYTES {stack} /* the most that a prediction needs */",
        f"typedef {type_of(graph.x.dtype)} {name}_input;\n"
        f"typedef {type_of(graph.y.dtype)} {name}_output;",
        *program.tables,
        *program.functions,
        *lookups,
        f"static inline void {name}_predict(const {name}_input *x, {name}_output *y)\n{body}",
        "#endif\n",
    ]
    return "\n\n".join(parts)


def _predicting_labels(graph: Graph) -> Graph:
    """A perceptron gives its class, or the class's index if that is no number."""
    assert graph.label is not None
    assert graph.classes is not None
    classes = graph.classes.tolist()
    if all(isinstance(each, int | float) and float(each) == each for each in classes):
        return graph._replace(y=take(np.array(classes, float), graph.label), meaning="the class")
    return graph._replace(y=graph.label.astype(DOUBLE), meaning="the index of the class")


def _count_constants(result: Value, seen: set[int]) -> int:
    count = 0
    for value in in_order(result):
        if value.op in ("Call", "Gemm", "Take") and id(value.data) not in seen:
            seen.add(id(value.data))
            if value.op == "Call":
                count += _count_constants(value.data.result, seen)
            else:
                count += (value.data[0] if value.op == "Gemm" else value.data).size
    return count


def _class_names(graph: Graph) -> list[str]:
    return [] if graph.classes is None else list(map(str, graph.classes.tolist()))


def _introduction(graph: Graph, name: str, constant_bytes: int) -> str:
    inputs, classes = graph.inputs or [], _class_names(graph)
    paragraphs = [
        f"{name}: {graph.summary}, exported by annc {__version__}.",
        "",
        f"{name}_predict(x, y) reads {graph.x.size} inputs from x, and writes {graph.meaning} to "
        f"y, which must not overlap x. It keeps no state, and its weights take {constant_bytes:,} "
        "bytes of constant memory. Link with the math library, and leave out -ffast-math.",
    ]
    if graph.inputs and graph.output != "scores":
        paragraphs += ["", "Pass NAN for a missing cell, and no infinity."]
    if any(each.codes is not None for each in inputs):
        paragraphs[-1] += (
            f" For a category of text, pass {name}_code(i, text), where i is its place in x. That "
            "knows the spellings seen in training, and any other is an unknown level. The levels "
            "listed here have the codes 0, 1, 2 and so on."
        )
    paragraphs += [""] * bool(inputs)
    paragraphs += [f"  x[{i}] {each.name!r}: {each.meaning}" for i, each in enumerate(inputs)]
    if classes:
        paragraphs += ["", f"The classes, which {name}_class_name(index) also gives:"]
        paragraphs += [f"  {index}: {each!r}" for index, each in enumerate(classes)]
    return comment(*paragraphs)


def _string(program: Program, text: str) -> str:
    if (literal := string(text)) is None:
        literal = program.new_name("text")
        program.tables.append(f"static const char {literal}[] = {characters(text)};")
    return literal


def _names(program: Program, what: str, names: Sequence[str]) -> str:
    table, entries = program.new_name("names"), [_string(program, each) for each in names]
    program.tables.append(f"static const char *const {table}[] = {initializer(entries)};")
    words = {"@": f"{program.prefix}_{what}_name", "COUNT": str(len(names)), "TABLE": table}
    return re.sub("|".join(words), lambda found: words[found[0]], _NAME)


def _spellings(program: Program, inputs: Sequence[Input]) -> str:
    # In strcmp's order. A C string ends at a null character, so it can match no text with one.
    found = sorted(
        (place, as_bytes(text), text, code)
        for place, each in enumerate(inputs)
        for text, code in (each.codes or {}).items()
        if "\0" not in text
    ) or [(-1, b"", "", -1)]
    entries = [f"{{{place}, {code}, {_string(program, text)}}}" for place, _, text, code in found]
    table, entry = program.new_name("spellings"), program.new_name("spelling")
    program.tables.append(
        f"struct {entry} {{ int32_t column, code; const char *text; }};\n"
        f"static const struct {entry} {table}[] = {initializer(entries)};"
    )
    words = {"@": program.prefix, "SPELLINGS": table}
    return re.sub("|".join(words), lambda found: words[found[0]], _CODE)


def _lookups(program: Program, graph: Graph) -> list[str]:
    """The functions of names and codes. A compiler drops their tables unless they are called."""
    inputs, classes = graph.inputs or [], _class_names(graph)
    return [
        *([_names(program, "column", [each.name for each in inputs])] if inputs else []),
        *([_names(program, "class", classes)] if classes else []),
        *([_spellings(program, inputs)] if any(e.codes is not None for e in inputs) else []),
    ]
