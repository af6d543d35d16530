"""The table kernels against their formulas. The sanitizers run these too."""

import datetime

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from annc._graph import values as graph
from annc._graph.evaluation import Evaluator
from annc._kernels.table import (
    LOCAL_CLOCK,
    NAIVE_ISO_DATES,
    PLAIN_NUMBERS,
    TRANSFORMS,
    ZONED_ISO_DATES,
    Bounds,
    average_outputs,
    map_cells,
)
from annc._legacy.transforms import Position, Scale, ValueIndicator
from annc._tabular.transforms.base import Transform, compile_transforms
from annc._tabular.transforms.dense import Code, MissingIndicator, Ramp, Rank
from annc._tabular.transforms.derived import DayOfMonth, LocalTime, Lookup, Periodic, Sine


def test_python_and_the_kernels_have_the_same_transforms():
    assert {cls.kind for cls in Transform.__subclasses__()} == set(TRANSFORMS)


@pytest.mark.parametrize(
    "transform",
    [
        Ramp(2, 0, 1, 0, 1),
        Code(-1),
        Rank(0, np.ones(1)),
        Position(0, 0, 1, np.ones(2)),
        Lookup(0, np.ones(0)),
        LocalTime(0, np.arange(3.0), np.ones(1)),
    ],
)
def test_a_transform_that_would_overrun_is_refused(transform):
    with pytest.raises(ValueError, match="inconsistent"):
        compile_transforms([transform], 2)


@pytest.mark.parametrize("dtype", ["f4", "f8", ">f8"])
def test_the_mean_of_outputs(rng, dtype):
    outputs, offsets, scales = rng.random((3, 7, 2)).astype(dtype), rng.random(2), rng.random(2)
    weights, limits = rng.random(3), np.array([[0.7, -9], [9, 0.8]])
    actual = average_outputs(list(outputs), weights, offsets, scales, limits, False)
    expected = (offsets + scales * np.average(outputs, 0, weights)).clip(*limits)
    assert actual == pytest.approx(expected)


@pytest.mark.parametrize("count", [2, 3, 8, 9, 100])
def test_the_transforms_match_their_formulas(rng, count):
    knots = np.sort(rng.normal(0, 2, count))
    numbers = Ramp(0, -1, 9, 5, 2), Rank(0, knots), MissingIndicator(0)
    legacy = Scale(0, 5, 2, 0.5), Position(0, 5, 2, knots)
    program = compile_transforms([Code(1), *numbers, *legacy], 2)
    x, codes = np.r_[np.nan, rng.normal(5, 9, 99)], rng.integers(-1, 5, 100)
    z = np.nan_to_num((x - 5) / 2)
    ramp, z = z.clip(-3, 2), np.sign(z) * (abs(z).clip(max=3) + np.log1p((abs(z) - 3).clip(0)))
    ranks, positions = (
        np.where(np.isnan(x), -1, np.interp(v, knots, range(count))) for v in (x, z)
    )
    expected = np.column_stack([codes, ramp, ranks, np.isnan(x), z / 2, positions])
    assert program.run(np.column_stack([x, codes])) == pytest.approx(expected, abs=1e-5)


def test_a_legacy_special_value_has_only_its_indicator():
    program = compile_transforms([Scale(0, 5, 2, 1, [-99, 0]), ValueIndicator(0, [-99])], 1)
    assert program.run(np.c_[[7.0, -99, 0]]).tolist() == [[1, 0], [0, 1], [0, 0]]


@pytest.mark.parametrize("zone", ["UTC", "America/New_York", "Africa/Casablanca"])
def test_calendar_features_match_pandas(rng, zone):
    seconds = rng.integers(-1e9, 4e9, 2000) // 1800 * 1800 - rng.integers(2, size=2000)
    local = pd.to_datetime(seconds, unit="s", utc=True).tz_convert(zone).tz_localize(None)
    steps = LocalTime.from_zone(0, zone), Periodic(1, 86_400), DayOfMonth(1), Sine(1, 1e6, 5)
    actual = compile_transforms(steps, 1, appends=True).run(np.c_[np.r_[seconds, np.nan]])
    clock = (local - pd.Timestamp(0)).total_seconds()
    time_of_day = (local - local.normalize()).total_seconds()
    expected = [seconds, clock, time_of_day, local.day - 1, np.sin(2 * np.pi * (clock - 5) / 1e6)]
    assert actual[:-1] == pytest.approx(np.column_stack(expected), rel=0, abs=1e-9)
    assert np.isnan(actual[-1]).all()


def test_a_lookup_gives_its_last_value_for_any_unknown_code():
    codes = np.array([0, 1, -1, 9e99, np.nan])
    assert Lookup(0, np.array([5.0, 6, 7])).apply(codes).tolist() == [5, 6, 7, 7, 7]


def test_bounds_find_the_rows_outside():
    bounds = Bounds([0, 2], [0, 0], [4, 8])
    assert bounds.find_rows_outside(np.array([[4, 99, np.nan], [5, 0, 9], [1, 0, -1]])) == [1, 2]
    with pytest.raises(ValueError, match="at least 3 columns"):
        bounds.find_rows_outside(np.zeros((1, 2)))
    with pytest.raises(ValueError, match="non-negative"):
        Bounds([-1], [0], [1])


def test_numpy_evaluates_a_graph(rng):
    x, cells = graph.placeholder(graph.DOUBLE, 4), rng.normal(size=(9, 4))
    call = graph.Function("f", "", x, x)(x[[3, 2, 1, 0]], x[0] > 0)
    result = graph.reduce("Max", graph.concatenate([call, graph.clip(x, -1, 0) * 2]), 2)
    squares = np.square(cells[:, ::-1]) * (cells[:, :1] > 0)
    expected = np.c_[squares, 2 * cells.clip(-1, 0)].reshape(9, 4, 2).max(axis=1)
    assert np.array_equal(Evaluator(x, result).run(cells, np.square), expected)


@settings(max_examples=400)
@given(
    st.text("0123456789.-+e \0é", max_size=24)
    | st.floats().map(repr)
    | st.floats(-1e9, 1e9).map("{:.4f}".format)
)
def test_the_fast_path_reads_a_number_as_float_does_or_leaves_it(text):
    (found,) = map_cells([text], lambda _: -np.inf, PLAIN_NUMBERS)
    assert found == -np.inf or found == float(text)
    assert found != -np.inf or not text.removeprefix("-").replace(".", "", 1).isdecimal()


@given(
    st.datetimes(datetime.datetime(2, 1, 1), datetime.datetime(9998, 1, 1)), st.integers(-720, 720)
)
def test_the_fast_path_reads_iso_dates(moment, minutes):
    zoned = moment.replace(tzinfo=datetime.timezone(datetime.timedelta(minutes=minutes)))
    texts, seconds = (
        [str(moment), zoned.isoformat()],
        moment.replace(tzinfo=datetime.UTC).timestamp(),
    )
    both = map_cells(texts, None, NAIVE_ISO_DATES | ZONED_ISO_DATES)
    assert both == pytest.approx([seconds, seconds - 60 * minutes], abs=1e-4, rel=0)
    assert map_cells(texts, lambda _: 0.5, ZONED_ISO_DATES)[0] == 0.5
    local = map_cells(texts, None, NAIVE_ISO_DATES | ZONED_ISO_DATES | LOCAL_CLOCK)
    assert local == pytest.approx([seconds, seconds], abs=1e-4, rel=0)


def test_each_distinct_text_is_parsed_once():
    seen = []
    found = map_cells(["a", "bc", "a", "7"], lambda c: seen.append(c) or len(c), PLAIN_NUMBERS)
    assert (seen, found.tolist()) == (["a", "bc"], [1, 2, 1, 7])
