"""The schema of a Trainer."""

from ..._nn.losses import QuantileLoss
from ..._nn.network import Network
from ..._training.optimizers import SGD, Adam, LevenbergMarquardt, Rprop
from ..._training.schedules import AdaptiveRate, CosineRate, LearningRate, TrendRate, TriangularRate
from ..._training.trainer import Trainer
from .codecs import (
    ANY,
    COUNT,
    KEY,
    NUMBER,
    Codec,
    Field,
    array,
    instance,
    list_of,
    number,
    optional,
    record,
    text_or,
    tuple_of,
    union,
)


def _settings(cls: type, names: str) -> tuple[type, dict[str, Codec | Field]]:
    return cls, dict.fromkeys(names.split(), ANY)


_OPTIMIZER = union(
    sgd=_settings(SGD, "learning_rate momentum nesterov l2"),
    adam=_settings(Adam, "learning_rate beta1 beta2 epsilon l2 weight_decay"),
    rprop=_settings(Rprop, "learning_rate increase decrease min_step max_step l2"),
    levenberg_marquardt=_settings(LevenbergMarquardt, "mu increase decrease max_mu bayesian l2"),
)
_SCHEDULE = union(
    cosine=_settings(CosineRate, "epochs final_ratio"),
    triangular=_settings(TriangularRate, "epochs warmup final_ratio"),
    adaptive=_settings(AdaptiveRate, "increase decrease max_error_ratio"),
    trend=_settings(TrendRate, "increase decrease window max_error_ratio"),
)
SHARED: dict[str, Codec | Field] = dict(  # noqa: C408
    optimizer=_OPTIMIZER,
    settings=record(
        dict,
        loss=text_or(record(QuantileLoss, quantile=ANY)),
        batch_size=ANY,
        shuffle=ANY,
        dropout=ANY,
        ema_decay=Field(ANY, absent=0.0),
        frozen=Field(tuple_of(COUNT), absent=[]),
        precision=Field(ANY, absent=None),
        threads=ANY,
    ),
    rate=record(
        LearningRate,
        schedule=optional(_SCHEDULE),
        value=number("positive"),
        set_after_epochs=COUNT,
        recent_errors=list_of(NUMBER),
    ),
    bayesian_penalty=number("positive"),
    key=KEY,
    counters=record(dict, iterations=COUNT, epochs=COUNT, rows_presented=COUNT),
)
_TRAINER = record(dict, network=instance(Network), optimizer_state=list_of(array("f")), **SHARED)
SCHEMAS = {"Trainer": (Trainer, _TRAINER)}
