"""The embedding's kernels against a naive version, and against finite differences."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import annc
from annc._nn.embedding import (
    EmbeddedNetwork,
    Embedding,
    Field,
    count_embedding_parameters,
    count_inputs,
)
from annc._nn.encoded import Encoded, Entries
from annc._training.embedded import EmbeddedTrainer

RATE, INDICES = 0.05, 6


def table_field(kind, column, width, rows, stride=1.0):
    return Field(kind, column, width, np.arange(rows, dtype="f4") / 9, stride, rate=0.5)


def fields_of(width, last):
    """A run of numbers, a category, and two resolutions of one number."""
    entries = {
        "bag": table_field("bag", 0, width, INDICES),
        "scatter": Field("scatter", 0, INDICES),
    }
    return [
        Field("direct", 0, 2),
        table_field("lookup", 2, width, 4),
        table_field("lookup", 3, 3, 4, 0.25),
        table_field("lookup", 3, 1, 10),
        *([entries[last]] if last else []),
    ]


def rows_of(rng, count):
    positions = np.where(rng.random(count) < 0.2, -1, rng.uniform(0, 8, count))
    matrix = np.c_[rng.normal(size=(count, 2)), rng.integers(-1, 3, count), positions]
    ends = np.cumsum(sizes := rng.integers(4, size=count))
    indices = rng.integers(INDICES, size=ends[-1], dtype=np.int32)
    entries = Entries(np.c_[ends - sizes, ends], indices, rng.normal(size=ends[-1]).astype("f4"))
    return Encoded(matrix.astype("f4"), entries)


def parameters_of(rng, fields):
    parameters = rng.normal(size=count_embedding_parameters(fields))
    parameters[: count_inputs(fields)] = rng.uniform(0.3, 2, count_inputs(fields))
    return parameters


def naive_inputs(fields, parameters, encoded):
    filled = np.zeros((len(encoded), INDICES))
    for row, (start, end) in enumerate(encoded.entries.spans):
        np.add.at(
            filled[row], encoded.entries.indices[start:end], encoded.entries.values[start:end]
        )
    gates, rest = np.split(parameters, [count_inputs(fields)])
    parts = []
    for field in fields:
        table, rest = np.split(rest, [field.rows * field.width])
        table, cells = table.reshape(-1, field.width), encoded.matrix[:, field.column :]
        places = np.where(cells[:, 0] < 0, 0, 1 + cells[:, 0] * field.stride)
        if field.kind == "lookup":
            parts += [np.interp(places, range(field.rows), each) for each in table.T]
        elif field.kind == "direct":
            parts.append(cells[:, : field.width])
        else:
            parts.append(filled @ table if field.kind == "bag" else filled)
    return np.column_stack(parts) * gates


def network_for(fields, hidden=(5,), dtype="float32"):
    return annc.Network([count_inputs(fields), *hidden, 2], scale=None, dtype=dtype, seed=0)


@given(
    width=st.integers(1, 40),
    last=st.sampled_from([None, "bag", "scatter"]),
    count=st.sampled_from([1, 2, 33, 300]),
    hidden=st.sampled_from([(), (3,), (70, 9)]),
)
def test_predictions_match_a_naive_embedding(dtype, width, last, count, hidden):
    rng, fields = np.random.default_rng(width), fields_of(width, last)
    parameters, encoded = parameters_of(rng, fields), rows_of(rng, count)
    embedding = Embedding.of(fields, parameters, dtype=dtype)
    model = EmbeddedNetwork(embedding, network_for(fields, hidden, dtype))
    inputs = naive_inputs(fields, parameters, encoded)
    assert embedding.apply(encoded) == pytest.approx(inputs, abs=1e-5)
    found = model.predict(encoded)
    assert found == pytest.approx(model.network.predict(inputs), abs=3e-5)
    assert np.array_equal(model.copy().predict(encoded.take(np.array([-1]))), found[-1:])


@pytest.mark.parametrize("last", ["bag", "scatter"])
@pytest.mark.parametrize(
    ("width", "hidden", "count"), [(1, (), 9), (5, (20,), 1), (19, (3, 4), 30)]
)
def test_the_gradients_match_finite_differences(dtype, rng, last, width, hidden, count):
    fields, encoded = fields_of(width, last), rows_of(rng, count)
    parameters, targets = parameters_of(rng, fields), rng.normal(size=(count, 2))
    network = network_for(fields, hidden, dtype)
    exact = network.copy(dtype="float64")

    def loss(values):
        outputs = exact.predict(naive_inputs(fields, values, encoded))
        return np.square(outputs - targets).sum() / 2 / count

    nudges = 1e-6 * np.eye(len(parameters))
    expected = np.array([loss(parameters + d) - loss(parameters - d) for d in nudges]) / 2e-6
    embedding = Embedding.of(fields, parameters, dtype=dtype)
    before = embedding.split()[1]
    trainer = EmbeddedTrainer(annc.Trainer(network, annc.Adam(RATE), batch_size=count), embedding)
    assert trainer.run((encoded, targets, None), 1) == pytest.approx([loss(parameters)], rel=1e-5)

    # Adam's first moment holds the gates' gradient, and a table's step is a multiple of its own.
    moments, _, squares = trainer.state.reshape(3, -1)
    found = [moments / 0.1]
    own_squares = np.split(squares, np.cumsum([each.width for each in fields[:-1]]))
    for field, old, new, own in zip(fields, before, embedding.split()[1], own_squares, strict=True):
        rates = RATE * field.rate / np.sqrt(1 + count * field.frequencies)
        found.append((old - new) * np.sqrt(own.mean()) / rates[:, None])
    tolerance = 1e-4 if dtype == "float32" else 1e-6
    assert np.concatenate(found, axis=None) == pytest.approx(expected, abs=tolerance)


@pytest.mark.parametrize("hidden", [(4,), (130,)])
def test_training_does_not_depend_on_the_threads(simd, rng, forced_threads, hidden):
    fields, encoded = fields_of(7, "bag"), rows_of(rng, 500)
    parameters, targets = parameters_of(rng, fields), rng.normal(size=(500, 2))
    found = []
    for threads in 1, 3:
        settings = {"batch_size": 200, "ema_decay": 0.5, "seed": 0, "threads": threads}
        trainer = annc.Trainer(network_for(fields, hidden), **settings)
        trainer = EmbeddedTrainer(trainer, Embedding.of(fields, parameters))
        trainer.run((encoded, targets, None), 2)
        found.append(trainer.averaged_model().predict(encoded, threads))
    assert np.array_equal(*found)


@pytest.mark.parametrize("batch_size", [1, 8])
def test_a_frozen_embedding_is_a_fixed_transform(dtype, rng, batch_size):
    fields, encoded = fields_of(4, "scatter"), rows_of(rng, 20)
    embedding = Embedding.of(fields, parameters_of(rng, fields), True, dtype)
    inputs, targets = embedding.apply(encoded), rng.normal(size=(20, 2))
    ours, plain = (
        annc.Trainer(network_for(fields, dtype=dtype), batch_size=batch_size, seed=0) for _ in "ab"
    )
    EmbeddedTrainer(ours, embedding).run((encoded, targets, None), 3)
    plain.fit(inputs, targets, epochs=3)
    assert np.array_equal(ours.network.parameters, plain.network.parameters)
    assert np.array_equal(embedding.apply(encoded), inputs)


def test_any_position_reads_a_row_of_the_table(simd):
    embedding = Embedding.of([table_field("lookup", 0, 1, 3)], np.array([1.0, 10, 20, 30]))
    positions = np.c_[[np.nan, -np.inf, -7, 0, 0.5, 1, 1e9, np.inf]].astype("f4")
    assert embedding.apply(Encoded(positions))[:, 0].tolist() == [10, 10, 10, 20, 25, 30, 30, 30]


@pytest.mark.parametrize(
    "fields",
    [
        [],
        [Field("lookup", 0, 2)],
        [Field("direct", -1, 2)],
        [table_field("lookup", 0, 2, 3, stride=2)],
        [Field("scatter", 0, 2), Field("scatter", 0, 2)],
    ],
)
def test_inconsistent_fields_are_refused(fields):
    with pytest.raises(ValueError, match="embedding"):
        Embedding.of(fields, np.ones(count_embedding_parameters(fields)))


def test_rows_that_would_overrun_are_refused(rng):
    fields, good = fields_of(2, "bag"), rows_of(rng, 9)
    embedding, entries = Embedding.of(fields, parameters_of(rng, fields)), good.entries
    for bad in (
        Encoded(good.matrix[:, :3].copy(), entries),
        Encoded(good.matrix.astype(float), entries),
        Encoded(good.matrix),
        Encoded(good.matrix, entries._replace(spans=entries.spans + 1)),
        Encoded(good.matrix, entries._replace(spans=entries.spans[1:])),
        Encoded(good.matrix, entries._replace(indices=entries.indices - 1)),
        Encoded(good.matrix, entries._replace(indices=entries.indices + INDICES)),
    ):
        with pytest.raises((ValueError, TypeError), match=r"do(es)? not fit|must be|iterable"):
            embedding.apply(bad)
    with pytest.raises(ValueError, match="does not fit the network"):
        EmbeddedNetwork(embedding, annc.Network([1, 1])).predict(good)
