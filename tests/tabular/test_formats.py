"""Each way to write a number, a date or a duration gives its exact value, in any batch."""

import datetime
import decimal
import email.utils
import io
import zoneinfo

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import annc
from annc._tabular.input.readers import read_table

_RNG = np.random.default_rng(0)
NUMBERS = (_RNG.lognormal(7, 2, 240) * _RNG.choice([1, 1, -1], 240)).round(2)
WHOLE = _RNG.lognormal(9, 3, 240).round()
SECONDS = 1_500_000_000 + 60 * _RNG.integers(2_000_000, size=240)
TIMES = [
    datetime.datetime.fromtimestamp(each, datetime.UTC).replace(tzinfo=None) for each in SECONDS
]
SPANS = _RNG.integers(-9000, 900_000, 240)
PARIS = zoneinfo.ZoneInfo("Europe/Paris")


def fit(cells, entry=None):
    X = cells if hasattr(cells, "columns") else {"x": cells}
    model = annc.MLPRegressor((), n_networks=1, max_iter=1, column_types=entry and {"x": entry})
    return model.fit(X, np.arange(len(cells)) % 7)


def values(model, cells):
    """What the column's first parser reads."""
    encoder = model._fitted.model.encoder
    return encoder.parse(read_table(cells if hasattr(cells, "columns") else {"x": cells})).cells[
        :, 0
    ]


def assert_read(cells, kind, expected, entry=None):
    model = fit(cells, entry)
    assert model.columns_["x"].type == kind
    for each in model, annc.load(saved(model)):
        assert values(each, cells) == pytest.approx(expected, rel=1e-12, nan_ok=True)


def saved(model):
    annc.save(model, file := io.BytesIO())
    return io.BytesIO(file.getvalue())


def european(number, group="."):
    return f"{number:_.2f}".replace(".", ",").replace("_", group)


_NUMBER_FORMS = {
    "exponent": "{:.14E}".format,
    "grouped": "{:,.2f}".format,
    "plus": "{:+.2f}".format,
    "code before": "USD {:,.2f}".format,
    "code after": "{:.2f} EUR".format,
    "real": "R$ {:,.2f}".format,
    "rupees": "Rs.{:,.2f}".format,
    "word before": "approx. {:.2f}".format,
    "two words": "{:.2f} sq ft".format,
    "square": "{:.2f} m²".format,
    "speed": "{:.2f}km/h".format,
    "degrees": "{:.2f} °C".format,
    "percent": "{:.2f} %".format,
    "sign first": lambda v: f"{'-' * (v < 0)}${abs(v):,.2f}",
    "true minus": lambda v: f"{v:.2f}".replace("-", "\u2212"),
    "minus last": lambda v: f"{abs(v):.2f}{'-' * (v < 0)}",
    "brackets": lambda v: f"$({-v:,.2f})" if v < 0 else f" ${v:,.2f} ",
    "points": european,
    "spaces": lambda v: european(v, "\u202f") + "\u00a0€",
    "swiss": lambda v: f"CHF {v:,.2f}".replace(",", "'"),
    "zloty": lambda v: european(v, " ") + " zł",
    "decimal": lambda v: decimal.Decimal(f"{v:.2f}"),
}


@pytest.mark.parametrize("form", _NUMBER_FORMS)
def test_numbers(form):
    assert_read(list(map(_NUMBER_FORMS[form], NUMBERS.tolist())), "number", NUMBERS)


@pytest.mark.parametrize("group", [".", ",", " "])
def test_whole_numbers_in_groups(group):
    assert_read([f"{v:_.0f}".replace("_", group) for v in WHOLE], "number", WHOLE)


@pytest.mark.parametrize("words", [("", "k", "M"), ("", "K", "m"), ("", " thousand", " million")])
@pytest.mark.parametrize("currency", ["", "$"])
def test_magnitudes(words, currency):
    powers = np.arange(240) % 3
    cells = [f"{currency}{v % 999:.0f}.5{words[p]}" for v, p in zip(WHOLE, powers, strict=True)]
    assert_read(cells, "number", (WHOLE % 999 + 0.5) * 1000.0**powers)


def test_censored_values_keep_their_bound_and_their_mark():
    x = _RNG.uniform(0, 6, 900).round(2)
    cells = np.select([x < 0.2, x < 0.5, x > 5], ["ND", "<0.5", "5+"], x.astype(str))
    assert_read(cells, "number", np.where(x < 0.2, np.nan, x.clip(0.5, 5)))
    y = np.select([x < 0.2, x < 0.5, x > 5], [-4, -2, 9], x)
    model = annc.MLPRegressor(random_state=0).fit({"x": cells}, y)
    found = model.predict({"x": ["ND", "<0.5", "0.5", "5", "5+"]})
    assert found == pytest.approx([-4, -2, 0.5, 5, 9], abs=0.6)
    with pytest.raises(ValueError, match=r"'x' held numbers .* 'lots'"):
        model.predict({"x": ["lots"]})


@pytest.mark.parametrize("form", ["s{}", "shop {}", "A-{}"])
def test_numbered_names_are_categories(form):
    assert fit([form.format(i % 12) for i in range(240)]).columns_["x"].type == "category"


def _zoned(time):
    return time.replace(tzinfo=datetime.UTC).astimezone(PARIS)


_DATE_FORMS = {
    **{
        pattern: lambda t, pattern=pattern: t.strftime(pattern)
        for pattern in [
            "%Y%m%dT%H%M%S", "%Y%m%dT%H%M%SZ", "%Y%m%d%H%M%S", "%Y/%m/%d %H:%M", "%d.%m.%Y %H:%M",
            "%d/%m/%y %H:%M", "%m/%d/%y %I:%M %p", "%y-%m-%d %H:%M", "%d-%b-%y %H:%M",
            "%d%b%Y %H:%M", "%A, %B %d, %Y at %I:%M%p", "%Y-%m-%d %H:%M:%S.%f UTC",
            "%d/%b/%Y:%H:%M:%S +0000", "%G-W%V-%uT%H:%M", "%Y年%m月%d日 %H:%M",
        ]
    },
    "ctime": datetime.datetime.ctime,
    "unpadded": lambda t: f"{t.month}/{t.day}/{t.year} {t.hour}:{t:%M}",
    "ordinal": lambda t: f"{t:%b} {t.day}th, {t:%Y %H:%M}",
    "rfc 2822": lambda t: email.utils.format_datetime(_zoned(t)),
    "javascript": lambda t: f"{_zoned(t):%a %b %d %Y %H:%M:%S GMT%z} (Central European Time)",
    "abbreviation": lambda t: f"{_zoned(t):%Y-%m-%d %H:%M:%S %Z}",
    "unix date": lambda t: f"{_zoned(t):%a %b %d %H:%M:%S %Z %Y}",
    "java": lambda t: f"{_zoned(t).isoformat()}[Europe/Paris]",
    "objects": _zoned,
    "mixed": lambda t: f"{t:%d %B %Y %H:%M}" if t.day % 2 else t.isoformat(),
}  # fmt: skip


@pytest.mark.parametrize("form", _DATE_FORMS)
def test_dates(form):
    assert_read(list(map(_DATE_FORMS[form], TIMES)), "date", SECONDS)


@pytest.mark.parametrize("frequency", ["W", "M", "Q", "D"])
@pytest.mark.parametrize("write", [list, lambda periods: periods.astype(str)])
def test_periods(frequency, write):
    periods = pd.period_range("1990", periods=90, freq=frequency)
    assert_read(write(periods), "date", periods.start_time.as_unit("s").astype(int))


@pytest.mark.parametrize(
    ("entry", "cells"),
    [
        ("date", SECONDS / 86_400 + 25_569),
        ("spreadsheet", [str(each) for each in SECONDS / 86_400 + 25_569]),
        ("date", SECONDS),
        ("unix_ms", SECONDS * 1000),
        ("%H.%M %j/%Y", [f"{each:%H.%M %j/%Y}" for each in TIMES]),
        ("%d/%b/%Y:%H:%M:%S %z", [f"{_zoned(each):%d/%b/%Y:%H:%M:%S %z}" for each in TIMES]),
        (None, [int(f"{each:%Y%m%d%H%M}") for each in TIMES]),
    ],
)
def test_declared_dates(entry, cells):
    assert_read(cells, "date", SECONDS, entry)


def test_the_locale_does_not_matter(monkeypatch):
    """strptime is given no directive whose meaning a locale sets."""
    import _strptime

    patterns, parse = [], _strptime._strptime
    monkeypatch.setattr(_strptime, "_strptime", lambda t, p: patterns.append(p) or parse(t, p))
    assert_read([f"{each:%A %d %B %Y, %I:%M %p}" for each in TIMES], "date", SECONDS)
    assert patterns
    assert not any(f"%{letter}" in each for letter in "aAbBcpxXZ" for each in patterns)


_DURATION_FORMS = {
    "pandas": lambda s: str(pd.Timedelta(s, "s")),
    "python": lambda s: str(datetime.timedelta(seconds=s)),
    "iso": lambda s: "-" * (s < 0) + pd.Timedelta(abs(s), "s").isoformat(),
    "words": lambda s: f"{'-' * (s < 0)}{abs(s) // 3600}h {abs(s) % 3600 // 60} min {abs(s) % 60}s",
    "objects": lambda s: datetime.timedelta(seconds=s),
    "race": lambda s: f"{s // 3600}:{s // 60 % 60:02}:{s % 60:02}".removeprefix("0:"),
}


@pytest.mark.parametrize("form", _DURATION_FORMS)
def test_durations(form):
    spans = abs(SPANS) % 7000 if form == "race" else SPANS
    assert_read(list(map(_DURATION_FORMS[form], spans.tolist())), "duration", spans)


_SMALL = [None, *range(1, 60)]
_DTYPES = {
    **{
        f"polars {each}": (pl.Series(_SMALL).cast(each), "number")
        for each in (pl.Int8, pl.UInt64, pl.Int128, pl.UInt128, pl.Float16, pl.Decimal(9, 2))
    },
    **{
        f"arrow {each}": (pa.array(_SMALL).cast(each), "number")
        for each in (pa.uint8(), pa.float16(), pa.decimal128(30, 2), pa.large_string())
    },
    "polars duration": ((pl.Series(_SMALL) * 1000).cast(pl.Duration("ms")), "duration"),
    "polars time": ((pl.Series(_SMALL) * 10**9).cast(pl.Time), "duration"),
    "polars zoned": ((pl.Series(_SMALL) * 1000).cast(pl.Datetime("ms", "Asia/Tokyo")), "date"),
    "arrow duration": (pa.array(_SMALL, pa.duration("s")), "duration"),
    "arrow time": (pa.array(_SMALL, pa.time32("s")), "duration"),
    "arrow zoned": (pa.array(_SMALL, pa.timestamp("s", "+02:00")), "date"),
    "arrow view": (pa.array(_SMALL).cast(pa.string()).cast(pa.string_view()), "number"),
    "pandas nullable": (pd.Series(_SMALL, dtype="Float32"), "number"),
    "pandas sparse": (pd.Series(_SMALL, dtype="Sparse[float]"), "number"),
    "pandas string": (pd.Series(_SMALL, dtype="Int8").astype("string"), "number"),
    "pandas duration": (pd.to_timedelta(pd.Series(_SMALL), "s"), "duration"),
}


@pytest.mark.parametrize("name", _DTYPES)
def test_dtypes(name):
    series, kind = _DTYPES[name]
    frames = [
        {"polars": pl.DataFrame, "arrow": pa.table, "pandas": pd.DataFrame}[name.split()[0]](
            {"x": series}
        )
    ]
    if name.startswith("arrow") and "view" not in name:
        frames.append(frames[0].to_pandas(types_mapper=pd.ArrowDtype))
    for frame in frames:
        assert_read(frame, kind, np.array(_SMALL, float))


@pytest.mark.parametrize(
    "frame",
    [
        pd.DataFrame({"x": pd.Categorical(["lo", "Hi", "NA"] * 9, ["lo", "NA", "x", "Hi"], True)}),
        pl.DataFrame(
            {"x": pl.Series(["lo", "Hi", "NA"] * 9, dtype=pl.Enum(["lo", "NA", "x", "Hi"]))}
        ),
    ],
)
def test_declared_levels_keep_their_case_and_order(frame):
    assert fit(frame).columns_["x"].levels == ("lo", "NA", "x", "Hi")


@pytest.mark.parametrize(
    ("cells", "entries", "readings"),
    [
        (["01/02/2024", "03/04/2024"], ["%d/%m/%Y", "%m/%d/%Y"], [1706745600, 1704153600]),
        (
            ["01/02/2024", "13/01/2024", "01/14/2024"],
            ["%d/%m/%Y", "%m/%d/%Y"],
            [1706745600, 1704153600],
        ),
        (["1,234", "5,678"], ["1,234.5", "1.234,5"], [1234, 1.234]),
    ],
)
def test_the_error_names_the_entries_that_settle_an_ambiguous_column(cells, entries, readings):
    with pytest.raises(ValueError, match="'x' is ambiguous") as caught:
        fit(cells)
    for entry, expected in zip(entries, readings, strict=True):
        assert f"column_types={{'x': {entry!r}}}" in str(caught.value)
        assert values(fit(cells, entry), cells)[0] == expected


_COLUMNS = [
    [f"{each:%m/%d/%Y}" for each in TIMES],
    [f"{each:%d.%m.%y}" for each in TIMES],
    list(map(_zoned, TIMES)),
    [f"{each:,.0f}" for each in WHOLE],
    list(map(european, NUMBERS)),
    NUMBERS,
    ["a", "B", "yes", None] * 9,
    pd.Categorical([2**60 + 1, 2**60 + 2] * 9),
]
_CELLS = [
    *(
        None,
        np.nan,
        "",
        "?",
        True,
        1,
        2.5,
        2**60 + 1,
        "1,234",
        "1.234",
        "12,5",
        "1,234.5",
        "b",
        "A",
    ),
    *("01/12/2024", "13/01/2024", "01.02.03", "2024-01-12", "2024-01-12T00:00+01:00", "1:30"),
    *(TIMES[0], _zoned(TIMES[0]), datetime.timedelta(1)),
]


@pytest.fixture(scope="module")
def models():
    return [annc.MLPRegressor((3,), max_iter=1).fit({"x": c}, range(len(c))) for c in _COLUMNS]


@settings(max_examples=600)
@given(st.integers(0, len(_COLUMNS) - 1), st.lists(st.sampled_from(_CELLS), min_size=1, max_size=4))
def test_a_cell_is_read_the_same_in_any_batch(models, which, cells):
    def outcome(X):
        try:
            return models[which].predict(X).tolist()
        except ValueError as error:
            assert "column 'x'" in str(error)  # noqa: PT017
            return None

    alone = [outcome({"x": cell}) for cell in cells]
    expected = None if None in alone else [each[0] for each in alone]
    frame = pd.DataFrame({"x": pd.Series(cells * 9, dtype=object)})
    assert outcome({"x": cells}) == outcome([{"x": cell} for cell in cells]) == expected
    assert outcome(frame) == (expected and expected * 9)
