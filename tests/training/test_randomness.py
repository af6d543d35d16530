"""Seeds, shuffling and dropout."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import annc


def trained(data, seed, dtype="float32", **settings):
    net = annc.Network([3, 9, 2], dtype=dtype, seed=0)
    annc.Trainer(net, seed=seed, **settings).fit(*data, epochs=3)
    return net.parameters


@pytest.mark.parametrize("settings", [{}, {"batch_size": 1}, {"shuffle": False, "dropout": 0.3}])
def test_the_seed_decides_the_bits(data, dtype, settings):
    first = trained(data, 1, dtype, **settings)
    assert np.array_equal(first, trained(data, 1, dtype, **settings))
    assert np.array_equal(first, trained(data, np.random.default_rng(1), dtype, **settings))
    assert not np.array_equal(first, trained(data, 2, dtype, **settings))


def test_the_seed_decides_the_start():
    first, same, other, unseeded = (
        annc.Network([3, 4], seed=s).parameters for s in (1, 1, 2, None)
    )
    assert np.array_equal(first, same)
    assert not np.array_equal(first, other)
    assert not np.array_equal(first, unseeded)


def orders(rows, epochs, seed):
    """Reads each epoch's order from the weights: with momentum, an earlier row moves them more."""
    net = annc.Network([rows, 1], init=0, scale=None, dtype="float64")
    trainer = annc.Trainer(net, annc.SGD(1e-12, 0.999), batch_size=1, seed=seed)
    state = trainer.__getstate__()
    for epoch in range(epochs):
        net.parameters = np.zeros(rows + 1)
        trainer.__setstate__(state | {"counters": state["counters"] | {"epochs": epoch}})
        trainer.fit(np.eye(rows), np.ones(rows), epochs=1)
        updates_felt = np.log1p(-net.weights[0][:, 0] * 1e9) / np.log(0.999)
        yield rows - np.round(updates_felt).astype(int)


@given(st.integers(1, 200), st.integers(0, 100))
def test_an_epoch_presents_each_row_once(simd, rows, seed):
    for positions in orders(rows, 2, seed):
        assert sorted(positions) == list(range(rows))


@pytest.mark.parametrize("rows", [2, 3, 4, 7, 30])
@pytest.mark.repetitive
def test_each_row_is_about_as_likely_in_each_place(rows):
    positions = np.array(list(orders(rows, 1000, 0)))
    counts = np.array([np.bincount(column, minlength=rows) for column in positions.T])
    assert np.all(abs(counts - 1000 / rows) < 5 * np.sqrt(1000 / rows))
    neighbours = np.mean(abs(np.diff(positions)) == 1)
    assert neighbours == pytest.approx(2 / rows, abs=0.04)


def test_dropout_silences_units_in_both_passes(dtype):
    units, rate = 2001, 0.3
    layers = [np.ones((1, units)), np.full((units, 1), 1 / 1024)]
    net = annc.Network.from_weights(layers, hidden="linear", dtype=dtype)
    trainer = annc.Trainer(net, annc.SGD(1e-3), dropout=rate, seed=0)
    start, masks = net.parameters, []
    for _ in range(2):
        net.parameters = start
        assert net.predict([1]) == units / 1024
        loss = trainer.step([1], 0)
        into, out_of = (old - new for old, new in zip(layers, net.weights, strict=True))
        kept = out_of[:, 0] != 0
        output = kept.sum() / 1024 / (1 - rate)
        assert kept.mean() == pytest.approx(1 - rate, abs=0.04)
        assert loss == pytest.approx(output**2 / 2, rel=1e-4)
        np.testing.assert_allclose(out_of[:, 0], 1e-3 * output * kept / (1 - rate), rtol=1e-4)
        np.testing.assert_allclose(into[0], out_of[:, 0] / 1024, rtol=0.03)
        masks.append(kept)
    assert abs(np.corrcoef(masks)[0, 1]) < 0.1


def test_each_row_of_a_batch_gets_its_own_dropout_mask():
    net = annc.Network.from_weights([np.ones((1, 500)), np.zeros((500, 1))], hidden="linear")
    annc.Trainer(net, annc.SGD(1), dropout=0.5, seed=0).step(np.ones((400, 1)), np.ones(400))
    share_kept = net.weights[1] / 2
    assert share_kept.mean() == pytest.approx(0.5, abs=0.01)
    assert share_kept.std() == pytest.approx(0.5 / np.sqrt(400), rel=0.15)
