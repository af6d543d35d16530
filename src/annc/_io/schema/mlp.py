"""The schemas of MLPClassifier and MLPRegressor."""

from typing import Any

import numpy as np

from ..._estimators.classifier import MLPClassifier
from ..._estimators.early_rows import EarlyRows
from ..._estimators.folds import Folds
from ..._estimators.forecast import Forecast
from ..._estimators.intervals import Intervals
from ..._estimators.regression import Regression
from ..._estimators.regressor import MLPRegressor
from ..._estimators.stages import Extrapolation
from ..._estimators.targets import Multiclass, Multilabel, Multioutput
from ..._estimators.window import Window
from ..._legacy.extrapolation import MaskedExtrapolation
from ..._nn import embedding
from ..._nn.network import Network
from ..._tabular.extension import LevelCounter
from ..._training.trainer import Trainer
from ..._utils.checks import check_choice
from .codecs import (
    ANY,
    COUNT,
    CURVE,
    FLAG,
    TEXT,
    Codec,
    Field,
    array,
    checked,
    count,
    dict_of,
    instance,
    list_of,
    number,
    optional,
    parameters,
    record,
    tuple_of,
    union,
)
from .tabular import ENCODER

_LABELS = instance(np.ndarray)
_TARGETS = union(
    multiclass=(Multiclass, {"classes": _LABELS}),
    multilabel=(Multilabel, {"outputs": COUNT, "values": Field(_LABELS, "no_and_yes")}),
    multioutput=(Multioutput, {"classes": list_of(_LABELS)}),
    regression=(
        Regression,
        {
            "offsets": array("f"),
            "scales": array("f"),
            "log_link": FLAG,
            "quantiles": Field(optional(tuple_of(number("(0, 1)"))), absent=None),
            "bounds": Field(optional(array("f", 2, finite=False)), absent=None),
            "asinh_scale": Field(optional(number("positive")), absent=None),
        },
    ),
)
_EARLY_ROWS = record(
    EarlyRows,
    cells=instance(np.ndarray),
    are_categorical=array("b"),
    targets=array("iuf", None, finite=False),
    weights=array("f"),
    rows_at_last_start=COUNT,
)
_CANDIDATES = Codec(  # a row for each: its digest, its count and a checksum
    lambda candidates: np.array([(k, *v) for k, v in candidates.items()], np.int64).reshape(-1, 3),
    lambda rows, name: {k: (n, c) for k, n, c in array("i", 2).read(rows, name).tolist()},
)
_COUNTER = record(LevelCounter, row_count=COUNT, candidates=_CANDIDATES)
_CHUNKS = tuple_of(array("f", 2, finite=False))
_WINDOW = record(Window, recent=_CHUNKS, history=_CHUNKS, history_row_count=COUNT)
_STREAM = record(
    dict,
    trainers=list_of(instance(Trainer)),
    embedding_states=Field(optional(list_of(array("f"))), absent=None),
    early_rows=optional(_EARLY_ROWS),
    rows_seen=COUNT,
    weight_seen=number("non-negative"),
    accepts_new_keys=FLAG,
    counters=Field(dict_of(COUNT, _COUNTER), absent={}),
    window=Field(_WINDOW, absent={"recent": [], "history": [], "history_row_count": 0}),
)
_FIELD = record(
    embedding.Field,
    kind=checked(check_choice, ("direct", "lookup", "bag", "scatter")),
    column=count(1 << 24),
    width=count(1 << 24),
    frequencies=array("f"),
    stride=number("(0, 1]"),
    rate=number("non-negative"),
    decay=number("non-negative"),
)
_EMBEDDINGS = record(dict, fields=tuple_of(_FIELD), frozen=FLAG, parameters=list_of(array("f")))
_MEMBER_FIELDS = record(
    dict, network=instance(Network), fields=tuple_of(_FIELD), parameters=array("f")
)


def _write_member(member: embedding.EmbeddedNetwork) -> Any:
    assert member.embedding is not None
    fields, parameters = member.embedding.fields, member.get_parameters()[1]
    return _MEMBER_FIELDS.write(
        {"network": member.network, "fields": fields, "parameters": parameters}
    )


def _read_member(written: Any, name: str) -> embedding.EmbeddedNetwork:
    state = _MEMBER_FIELDS.read(written, name)
    tables = embedding.Embedding.of(state["fields"], state["parameters"])
    return embedding.EmbeddedNetwork(tables, state["network"])


_MEMBER = Codec(_write_member, _read_member)
_RANGE: dict[str, Codec | Field] = {
    "columns": array("i"),
    "lowest": Field(array("f"), "minimums"),
    "highest": Field(array("f"), "maximums"),
    "is_positive": FLAG,
}
_MASKING: dict[str, Codec | Field] = {
    "trends": array("f", 2),
    "levels": array("f"),
    "special": array("f", 2),
    "fade": number("non-negative"),
}
_FORECAST: dict[str, Codec | Field] = {
    "column": COUNT,
    "activation": checked(check_choice, ("linear", "exp", "softmax", "sigmoid")),
    "dates": array("f"),
    "offsets": array("f", 2),
    "variances": array("f", 2),
    "gates": array("f", 2),
    "seasons": array("f", 2),
}
_STAGE = union(
    extrapolation=(
        Extrapolation,
        _RANGE | {"max_distance": number("positive"), "is_time": array("b")},
    ),
    forecast=(Forecast, _FORECAST),
    masked_extrapolation=(MaskedExtrapolation, _RANGE | _MASKING),  # legacy
)
_FOLDS = record(Folds, projection=array("f"), limits=array("f"), arcs=array("f", 2))
_INTERVALS = record(
    Intervals,
    sizes=_MEMBER,
    power=Field(number("[0, 1]"), absent=0.0),
    limits=array("f", 2),
    scores=list_of(array("f")),
    counts=list_of(COUNT),
    tails=array("f", 2),
)
_LEARNED = record(
    dict,
    encoder=ENCODER,
    targets=_TARGETS,
    networks=optional(list_of(instance(Network))),  # a stream's trainers have them
    embeddings=optional(_EMBEDDINGS),
    intervals=Field(optional(_INTERVALS), absent=None),
    importances=Field(optional(array("f")), absent=None),
    stages=list_of(_STAGE),
    linear=Field(optional(_MEMBER), absent=None),
    linear_weight=Field(number("[0, 1]"), absent=0.0),
    folds=Field(optional(_FOLDS), absent=None),
    row_count=Field(COUNT, absent=0),
    target_names=Field(optional(list_of(TEXT)), absent=None),
    epochs=COUNT,
    losses=CURVE,
    validation_losses=CURVE,
    stream=optional(_STREAM),
)


def _estimator(**own: Any) -> Codec:
    shared = {
        "hidden_layer_sizes": "auto", "activation": "silu", "n_networks": "auto", "solver": "adam",
        "alpha": 0.0, "weight_decay": "auto", "dropout": 0.0, "batch_size": "auto",
        "learning_rate_init": "auto", "momentum": 0.9, "max_iter": "auto", "tol": 0.0,
        "early_stopping": "auto", "validation_fraction": 0.1, "n_iter_no_change": "auto",
        "shuffle": True, "warm_start": False, "verbose": False, "random_state": None,
        "n_jobs": None, "column_types": None, "effort": "normal", "embedding_size": "auto",
    }  # fmt: skip
    return record(
        dict,
        parameters=parameters(**shared, **own),
        metadata_requests=Field(dict_of(TEXT, dict_of(TEXT, ANY)), absent={}),
        learned=optional(_LEARNED),
    )


SCHEMAS = {
    "MLPClassifier": (MLPClassifier, _estimator(class_weight=None, loss="log_loss")),
    "MLPRegressor": (
        MLPRegressor,
        _estimator(loss="squared_error", target_range=None, quantile=0.5),
    ),
}
