"""`fit`, in its stages: schema, duplicates, transforms, training on folds, and calibration."""

import math
import time
from collections.abc import Callable
from copy import replace
from typing import NamedTuple, cast

import numpy as np

from .._tabular.config import CONFIG
from .._tabular.embedding.fields import FieldChoice, InputPolicy
from .._tabular.extension import widen_ranges
from .._tabular.fitting import ColumnSample, add_inputs, fit_encoder
from .._tabular.parsing.categories import MAX_LEVELS
from .._tabular.schema import Schema, infer_schema
from .._training.progress import Progress
from .._utils.arrays import Array
from .adaptation import compare_units, extend_parsers, replace_encoder, rescale_targets
from .calibration import correct_mean
from .dataset import EncodedRows
from .duplicates import merge_duplicates
from .folds import Folds, HeldOut, OutOfFold, predict_out_of_fold
from .forecast_fitting import fit_forecasts
from .hyperparameters import (
    check_architecture,
    get_batch_hyperparameters,
    get_continued_input_policy,
    get_input_policy,
)
from .importances import measure_importances
from .intervals import fit_intervals
from .model import TabularModel
from .parameters import Parameters
from .regression import Regression
from .result import FitResult
from .ridge import add_linear_member
from .sample import Sample
from .stages import Extrapolation
from .targets import Targets, summarize_targets
from .training import create_members, reinitialize_members, train


class Prepared(NamedTuple):
    model: TabularModel
    sample: Sample
    data: EncodedRows


def create_model(
    parameters: Parameters,
    targets: Targets,
    sample: Sample,
    policy: InputPolicy,
    generator: np.random.Generator,
    schema: Schema | None = None,
) -> Prepared:
    """An untrained model. `schema` is the sample's, if it is already inferred."""
    if isinstance(targets, Regression):
        targets = targets.fit_units(sample.targets, sample.weights, parameters.loss)
        targets = targets.fit_bounds(parameters.target_range, sample.targets)
    summary = summarize_targets(targets, sample.targets)
    schema = schema or infer_schema(sample.table, parameters.column_types, summary)
    encoder, choices, values = fit_encoder(schema, summary, policy, generator)
    members = create_members(parameters, choices, targets, len(sample.targets), generator)
    stages = []
    if isinstance(targets, Regression) and not values.sparse:
        # One more range, or up to two where so few rows show only a part of the true range.
        max_distance = 1 + min(CONFIG.min_validated_rows / len(sample.targets), 1) ** 2
        stages.append(Extrapolation.from_encoder(encoder, targets.log_link, max_distance))
    model = TabularModel(encoder, targets, members, stages)
    return Prepared(model, sample, model.encode(sample, values))


def _prepare_new_model(
    parameters: Parameters,
    targets: Targets,
    sample: Sample,
    has_validation_set: bool,
    generator: np.random.Generator,
) -> Prepared:
    schema = None
    if not has_validation_set and parameters.holds_out(len(sample.targets)):
        units = targets
        if isinstance(targets, Regression):
            units = targets.fit_units(sample.targets, sample.weights, parameters.loss)
        schema = infer_schema(
            sample.table, parameters.column_types, summarize_targets(units, sample.targets)
        )
        if (merged := merge_duplicates(schema, sample)) is not sample:
            sample, schema = merged, None
    is_validated = has_validation_set or parameters.holds_out(len(sample.targets))
    policy = get_input_policy(parameters, is_validated)
    return create_model(parameters, targets, sample, policy, generator, schema)


def _prepare_warm_start(
    parameters: Parameters,
    model: TabularModel,
    sample: Sample,
    has_validation_set: bool,
    generator: np.random.Generator,
) -> Prepared:
    check_architecture(parameters, model)
    encoder, _ = extend_parsers(model, parameters, sample, {}, MAX_LEVELS)
    values, choices = encoder.parse(sample.table), list[FieldChoice]()
    encoder.check_finite(values, sample.table.row_indices)
    if not has_validation_set and parameters.holds_out(len(sample.targets)):
        schema = Schema(
            sample.table._replace(cells=values.sparse or cast("Array", values.cells)), None
        )
        if (merged := merge_duplicates(schema, sample)) is not sample:
            sample, values = merged, encoder.parse(merged.table)
    if encoder.transforms is not None:
        encoder = widen_ranges(encoder, values.cells).with_columns_of(values.sparse)
        policy = get_continued_input_policy(parameters)
        encoder, choices, _ = add_inputs(
            encoder, ColumnSample.draw(values.cells, generator), policy
        )
    model = model.without_calibration()
    model = replace_encoder(model, encoder, choices, values.cells, generator)
    if isinstance(targets := model.targets, Regression):
        targets = targets.fit_bounds(parameters.target_range, sample.targets, is_first=False)
        fitted = targets.fit_units(sample.targets, sample.weights, parameters.loss)
        is_changed = np.logical_or(*compare_units(targets, fitted, sample.targets))
        model = rescale_targets(replace(model, targets=targets), fitted, is_changed)
    return Prepared(model, sample, model.encode(sample, values))


def fit_batch(
    parameters: Parameters,
    targets: Targets,
    sample: Sample,
    encode_validation: Callable[[TabularModel], EncodedRows] | None,
    previous: FitResult | None,
    generator: np.random.Generator,
    progress_time: float,
) -> FitResult:
    """`previous` is what a warm start continues. A progress bar appears at `progress_time`."""
    has_validation_set = encode_validation is not None
    if previous is None:
        if isinstance(targets, Regression):
            targets.check_informative(sample.targets)
        model, sample, data = _prepare_new_model(
            parameters, targets, sample, has_validation_set, generator
        )
    else:
        # The same random_state must not repeat the order of the epochs so far.
        generator = np.random.default_rng([int(generator.integers(1 << 63)), len(previous.losses)])
        model, sample, data = _prepare_warm_start(
            parameters, previous.model, sample, has_validation_set, generator
        )

    folds, held_out, count = None, None, len(model.members)
    if encode_validation:
        validation_data = encode_validation(model)
        held_out = HeldOut(validation_data, [generator.permutation(len(validation_data))] * count)
    elif parameters.holds_out(len(data)):
        shape = count, targets.outputs
        folds = (previous and previous.folds) or Folds.create(
            data, sample.groups, parameters.validation_fraction, shape, generator
        )
        if any(map(len, rows := folds.split(data, sample.groups))):
            held_out = HeldOut(data, rows)
    # Networks that once trained without these folds may have seen their held-out rows.
    is_out_of_fold = previous is None or folds is None or folds is previous.folds

    settings = get_batch_hyperparameters(parameters, model, len(data), bool(data.values.sparse))
    progress = Progress(settings.epoch_count, progress_time - time.monotonic())
    members, result = train(
        model.members, data, held_out, parameters, settings, generator, progress, is_out_of_fold
    )
    model = replace(model, members=members)
    if isinstance(model.targets, Regression):
        outputs = held_out and predict_out_of_fold(members, held_out)
        if held_out and outputs and not is_out_of_fold:
            # Their errors may be too small. New networks on the same folds give a second estimate.
            members = reinitialize_members(parameters, model, len(data), generator)
            members, _ = train(
                members, data, held_out, parameters, settings, generator, Progress(1, math.inf)
            )
            estimates = outputs, predict_out_of_fold(members, held_out)
            outputs = max(estimates, key=lambda o: np.nansum(abs(o.means - data.targets[o.rows])))
            outputs = outputs._replace(deviations=0 * outputs.deviations)  # no gain from averaging
        model = _calibrate_regression(
            model, data, held_out, outputs, parameters, result.epochs, generator
        )
    if all(isinstance(stage, Extrapolation) for stage in model.stages):  # a legacy stage forecasts
        model = replace(model, stages=[*model.stages, *fit_forecasts(model, data, generator)])
    importances = measure_importances(
        model.members, model.compute_mean, data, result.epochs, generator
    )
    return FitResult(
        replace(model, importances=importances),
        folds if is_out_of_fold else None,
        len(data) + (previous.row_count if previous else 0),
        result.epochs,
        (previous.losses if previous else []) + result.loss.tolist(),
        (previous.validation_losses if previous else []) + result.validation_loss.tolist(),
    )


def _calibrate_regression(
    model: TabularModel,
    data: EncodedRows,
    held_out: HeldOut | None,
    outputs: OutOfFold | None,
    parameters: Parameters,
    epoch_count: int,
    generator: np.random.Generator,
) -> TabularModel:
    targets = model.targets
    assert isinstance(targets, Regression)
    is_linear_suitable = parameters.loss == "squared_error" and parameters.hidden_layers is None
    if held_out and outputs and is_linear_suitable and CONFIG.linear_rows:
        model, outputs = add_linear_member(model, data, held_out, outputs, generator)
    shifts = np.zeros(targets.outputs)
    if parameters.loss in ("squared_error", "poisson", "gamma"):
        shifts = correct_mean(model, targets, data)
    if not (held_out and outputs):
        return model
    means = outputs.means * np.exp(shifts) if targets.log_link else outputs.means + shifts
    power = {"poisson": 0.5, "gamma": 1.0}.get(str(parameters.loss), 0.0)
    bounds, outputs = targets.get_scaled_bounds(), outputs._replace(means=means)
    intervals = fit_intervals(
        model.members, held_out.data, outputs, bounds, power, epoch_count, generator
    )
    return replace(model, intervals=intervals)
