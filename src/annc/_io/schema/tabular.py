"""The schema of a table's encoder."""

from ..._legacy.transforms import Position, Scale, ValueIndicator
from ..._tabular.encoder import Encoder
from ..._tabular.parsing.categories import CategoryParser
from ..._tabular.parsing.dates import DateParser
from ..._tabular.parsing.durations import DurationParser
from ..._tabular.parsing.numbers import NumberParser
from ..._tabular.sparse_encoder import SparseEncoder
from ..._tabular.transforms.dense import Code, MissingIndicator, Ramp, Rank
from ..._tabular.transforms.derived import DayOfMonth, LocalTime, Lookup, Periodic, Sine
from ..._utils.checks import check_choice
from .codecs import (
    COUNT,
    FLAG,
    NUMBER,
    TEXT,
    Codec,
    Field,
    array,
    checked,
    count,
    dict_of,
    list_of,
    number,
    optional,
    tuple_of,
    union,
)

_GAIN = number("(0, 1e30)")
_POSITIVE = number("positive")
_WORDS = Codec(sorted, lambda words, name: frozenset(list_of(TEXT).read(words, name)))
_SCALAR: dict[str, Codec | Field] = {"source": COUNT, "words": optional(_WORDS)}
_PARSER = union(
    number=(
        NumberParser,
        _SCALAR
        | {
            "mark": optional(checked(check_choice, (".", ","))),
            "units": tuple_of(TEXT),
            "has_magnitudes": FLAG,
            "has_bounds": FLAG,
            "has_clocks": FLAG,
        },
    ),
    date=(
        DateParser,
        _SCALAR
        | {
            "format": optional(TEXT),
            "order": optional(checked(check_choice, ("day", "month", "year"))),
            "needs_zone": FLAG,
            "years": optional(tuple_of(COUNT)),
            "was_numeric": Field(FLAG, absent=False),
            "is_local": Field(FLAG, absent=False),
            "utc_offset": Field(optional(NUMBER), absent=None),
        },
    ),
    duration=(DurationParser, _SCALAR | {"has_hours": FLAG, "takes_numbers": FLAG}),
    category=(
        CategoryParser,
        {
            "source": COUNT,
            "levels": list_of(TEXT),
            "inputs": COUNT,
            "order": Field(optional(list_of(TEXT)), absent=None),
            "reads_qualifiers": Field(FLAG, absent=False),
            "takes_booleans": Field(FLAG, absent=False),
            "spellings": Field(tuple_of(TEXT), absent=[]),
            "had_text": Field(FLAG, absent=False),
        },
    ),
)
_DERIVED = union(
    local_time=(LocalTime, {"column": COUNT, "knots": array("f"), "values": array("f")}),
    periodic=(Periodic, {"column": COUNT, "period": _POSITIVE}),
    sine=(Sine, {"column": COUNT, "period": _POSITIVE, "center": NUMBER}),
    day_of_month=(DayOfMonth, {"column": COUNT}),
    lookup=(Lookup, {"column": COUNT, "values": array("f", finite=False)}),
)
_SCALED: dict[str, Codec | Field] = {"column": COUNT, "center": NUMBER, "scale": _POSITIVE}
_SPECIAL = Field(tuple_of(NUMBER), "values", absent=[])
_TRANSFORM = union(
    ramp=(Ramp, _SCALED | {"low": NUMBER, "high": NUMBER}),
    rank=(Rank, {"column": COUNT, "knots": array("f")}),
    code=(Code, {"column": COUNT}),
    missing_indicator=(MissingIndicator, {"column": COUNT}),
    # Legacy
    scale=(Scale, _SCALED | {"special": _SPECIAL, "gain": _GAIN}),
    position=(Position, _SCALED | {"special": _SPECIAL, "knots": array("f")}),
    value_indicator=(ValueIndicator, {"column": COUNT, "special": _SPECIAL}),
)
_ENCODER: dict[str, Codec | Field] = {
    "names": optional(list_of(TEXT)),
    "columns": Field(COUNT, "column_count"),
    "parsers": optional(list_of(_PARSER)),
    "derived": list_of(_DERIVED),
    "transforms": optional(list_of(_TRANSFORM)),
    "optional": list_of(COUNT),
    "counters": Field(list_of(COUNT), absent=[]),
    "missing": Field(optional(array("f")), absent=None),
    "reasons": Field(dict_of(COUNT, TEXT), absent={}),
    "special_values": dict_of(COUNT, tuple_of(NUMBER)),
}
_BAG: dict[str, Codec | Field] = {
    "dense_columns": array("i"),
    "own_columns": Field(array("i"), "bag_columns"),
    "scales": array("f"),
    "buckets": Field(count(1 << 20), "bucket_count"),
}
ENCODER = union(dense=(Encoder, _ENCODER), sparse=(SparseEncoder, _ENCODER | _BAG))
