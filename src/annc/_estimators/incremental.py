"""`partial_fit`: extends the model to a call's rows, and trains it on them for one epoch."""

import math
from collections.abc import Callable, Mapping
from copy import copy, replace
from typing import Any

import numpy as np

from .._tabular.config import CONFIG
from .._tabular.embedding.fields import FieldChoice
from .._tabular.encoder import Encoder
from .._tabular.extension import LevelCounter, widen_ranges
from .._tabular.fitting import ColumnSample, add_inputs
from .._tabular.input.cells import tidy
from .._tabular.input.readers import Expected
from .._tabular.schema import get_declared_types
from .._tabular.transforms.dense import Ramp
from .._tabular.transforms.ramps import Profile
from .._tabular.values import Values
from .adaptation import compare_units, extend_parsers, replace_encoder, rescale_targets
from .batch import create_model
from .early_rows import MAX_COLUMN_COUNT, EarlyRows
from .hyperparameters import (
    check_architecture,
    get_continued_input_policy,
    get_incremental_hyperparameters,
)
from .model import TabularModel
from .parameters import Parameters
from .regression import Regression
from .result import FitResult
from .sample import Sample
from .stream import Stream
from .targets import Targets
from .training import explain_divergence
from .window import Review

_MAX_LEVELS = 1 << 14  # of a column, since each call copies its table
_MAX_RESTART_EPOCHS = 8


def get_expected_keys(X: Any, fitted: FitResult) -> Expected | None:
    """For a model that began as a stream: its columns, all optional, and any new keys of `X`."""
    encoder, records = fitted.model.encoder, [X] if isinstance(X, Mapping) else X
    names = encoder.names
    if not (names and fitted.stream and fitted.stream.accepts_new_keys):
        return None
    if isinstance(records, list | tuple) and all(isinstance(r, Mapping) for r in records):
        keys = dict.fromkeys(str(key) for record in records for key in record)
        if unknown := keys.keys() - names:
            folded = {tidy(name).casefold() for name in names}
            new = [key for key in keys if key in unknown and tidy(key).casefold() not in folded]
            names = names + new[: max(0, MAX_COLUMN_COUNT - len(names))]
    return Expected(names, range(len(names)), encoder.reasons)


def fit_incrementally(
    parameters: Parameters,
    targets: Targets,
    sample: Sample,
    previous: FitResult | None,
    generator: np.random.Generator,
    publish: Callable[[FitResult], object],
    is_published: Callable[[], bool],
) -> None:
    """If it fails before `publish`, it restores the trainers that it shares with `previous`."""
    stream = copy(previous and previous.stream) or Stream()
    if previous:
        check_architecture(parameters, previous.model)
    early, restart_sample = _collect_early_rows(parameters, sample, previous)
    if restart_sample:
        model, _, data = create_model(
            parameters, targets, restart_sample, get_continued_input_policy(parameters), generator
        )
        stream = Stream(accepts_new_keys=not data.values.sparse, counters=stream.counters)
    elif previous:
        model = previous.model
    last = previous or FitResult(model)

    encoder, counts = extend_parsers(model, parameters, sample, stream.counters, _MAX_LEVELS)
    if early and len(early.cells) < CONFIG.window_rows:
        first_row = 0 if restart_sample else len(early.cells) - sample.table.rows
        stream.early_rows = early.redact(encoder, parameters.column_types, first_row)
    sample = restart_sample or sample
    values = encoder.parse(sample.table)
    encoder.check_finite(values, sample.table.row_indices)
    review = None
    if not (restart_sample or early):
        row_count = last.row_count + stream.rows_seen + len(sample.targets)
        stream.window, review = stream.window.append(values.cells, sample.targets, row_count)
    model = _adapt_model(model, encoder, values, review, stream, parameters, generator)
    if isinstance(units := model.targets, Regression):
        bounded = units.fit_bounds(parameters.target_range, sample.targets, is_first=False)
        model = model if bounded is units else replace(model, targets=bounded)

    data, limit = model.encode(sample, values), CONFIG.max_target
    has_outlier = isinstance(units, Regression) and bool((abs(data.targets) > limit).any())
    data = replace(data, targets=data.targets.clip(-limit, limit)) if has_outlier else data
    settings = get_incremental_hyperparameters(parameters, model, len(data))
    stream = stream.with_trainers(model.members, settings, generator)
    epoch_count = min(last.epochs + 1, _MAX_RESTART_EPOCHS) if restart_sample else 1
    restore, call_count = stream.checkpoint(model.members), len(last.losses)
    try:
        with explain_divergence():
            # A copy of the losses in each call would make a long stream quadratic.
            last.losses.append(stream.learn(data, settings, epoch_count, parameters.thread_count))
        members = stream.copy_models()
        if has_outlier:  # its gradient would stall Adam for thousands of steps
            stream = replace(stream, trainers=[]).with_trainers(members, settings, generator)
        # The linear member learns no more, so its weight fades as later rows outnumber its own.
        weight = model.linear_weight * math.exp(-len(data) / max(last.row_count, 1))
        linear, weight = (model.linear, weight) if weight > 1e-3 else (None, 0.0)
        model = TabularModel(model.encoder, model.targets, members, model.stages, linear, weight)
        publish(replace(last, model=model, folds=None, epochs=last.epochs + 1, stream=stream))
    except BaseException:
        if not is_published():
            restore()
            del last.losses[call_count:]
        raise
    for source, changes in counts.items():
        stream.counters.setdefault(source, LevelCounter()).update(changes)


def _collect_early_rows(
    parameters: Parameters, sample: Sample, previous: FitResult | None
) -> tuple[EarlyRows | None, Sample | None]:
    """The first rows with this call's, while they are few, and any rows to build a model from."""
    table, early = (
        sample.table,
        previous.stream.early_rows if previous and previous.stream else None,
    )
    if not early and (
        previous or table.rows >= CONFIG.window_rows or table.width > MAX_COLUMN_COUNT
    ):
        return None, None if previous else sample
    declared = get_declared_types(parameters.column_types, table)
    early = EarlyRows.from_sample(sample, [i for i in declared if declared[i] == "ignore"], early)
    if previous:
        encoder = previous.model.encoder
        if not early.needs_restart(encoder, table):
            return early, None
        absent = {*encoder.optional, *table.absent, *range(encoder.column_count, table.width)}
        sample = early.to_sample(table.names or encoder.names, frozenset(absent))
    return replace(early, rows_at_last_start=len(early.cells)), sample


def _adapt_model(
    model: TabularModel,
    encoder: Encoder,
    values: Values,
    review: Review | None,
    stream: Stream,
    parameters: Parameters,
    generator: np.random.Generator,
) -> TabularModel:
    """Widens the ranges in every call, and adapts the scales in a review."""
    choices: list[FieldChoice] = []
    if encoder.transforms is not None:  # an imported model has none
        encoder = widen_ranges(encoder, values.cells)
        if review:
            sample = ColumnSample.draw(review.cells, generator)
            policy = get_continued_input_policy(parameters)
            previous = encoder = encoder.with_columns_of(values.sparse)
            encoder, choices, _ = add_inputs(encoder, sample, policy, review.is_lasting)
            if parameters.solver == "adam":
                choices = [_open_gates(choice, previous, encoder) for choice in choices]
    rescaled = _review_targets(model, review, parameters) if review else model
    if choices or rescaled is not model:
        stream.trainers = []
    return replace_encoder(rescaled, encoder, choices, values.cells, generator)


def _open_gates(choice: FieldChoice, previous: Encoder, encoder: Encoder) -> FieldChoice:
    """A ramp of a new scale or offset starts from zero weights, and a large gate trains faster."""
    if choice.field.kind != "direct":
        return choice
    gates = []
    for step in (encoder.transforms or ())[choice.field.column :][: choice.field.width]:
        is_new = isinstance(step, Ramp) and not any(
            max(step.scale / ramp.scale, ramp.scale / step.scale) <= CONFIG.rescale_factor
            and abs(step.center - ramp.center) <= CONFIG.max_input * ramp.scale
            for ramp in previous.ramps.get(step.column, ())
        )
        gates.append(choice.gate * (CONFIG.new_input_gain if is_new else 1))
    return choice._replace(gate=np.array(gates))


def _review_targets(model: TabularModel, review: Review, parameters: Parameters) -> TabularModel:
    """The units grow at once, and shrink only for a lasting change."""
    if not isinstance(targets := model.targets, Regression):
        return model
    values = np.column_stack([c.clip(*Profile.from_sample(c)[1:]) for c in review.targets.T])
    fitted = targets.fit_units(values, None, parameters.loss)
    is_large, is_small = compare_units(targets, fitted, values)
    if review.is_lasting:
        return rescale_targets(model, fitted, is_large | is_small)
    distances = abs(fitted.offsets / 2 - targets.offsets / 2)  # so the earlier targets stay covered
    return rescale_targets(
        model, replace(fitted, scales=np.maximum(fitted.scales, distances)), is_large
    )
