"""The same numbers in another form give the same bits, and large ones are not copied."""

import tracemalloc
from decimal import Decimal

import numpy as np
import pytest

import annc


def mapped(array, folder, offset=0):
    path = folder / f"{array.size}.bin"
    path.write_bytes(bytes(offset) + array.tobytes())
    return np.memmap(path, array.dtype, "r", offset, array.shape)


FORMS = {
    "list": lambda a, _: a.tolist(),
    "objects": lambda a, _: np.frompyfunc(Decimal, 1, 1)(a),
    "fortran": lambda a, _: np.asfortranarray(a),
    "strided": lambda a, _: a.repeat(2, 0).repeat(3, -1)[::2][..., ::3],
    "reversed": lambda a, _: np.flip(np.flip(a).copy()),
    "read-only": lambda a, _: np.broadcast_to(a, a.shape),
    "masked": lambda a, _: np.ma.array(a, mask=False),
    "mapped": mapped,
    "unaligned": lambda a, folder: mapped(a, folder, 3),
    **{
        code: lambda a, _, code=code: a.astype(code)
        for kind in ["u1", "u2", "u4", "u8", "i1", "i2", "i4", "i8", "f2", "f4", "f8"]
        for code in ("<" + kind, ">" + kind)
    },
    "long double": lambda a, _: a.astype(np.longdouble),
}


def outcome(X, y, weights, dtype, scale):
    net = annc.Network([19, 5, 2], dtype=dtype, scale=scale, seed=0)
    trainer = annc.Trainer(net, seed=0)
    result = trainer.fit(X, y, epochs=2, sample_weight=weights, validation=(X, y))
    return np.r_[net.predict(X).ravel(), result.validation_loss, trainer.step(X, y)]


@pytest.mark.parametrize("scale", ["auto", None])
@pytest.mark.parametrize("form", FORMS)
def test_forms_give_the_same_bits(rng, tmp_path, dtype, form, scale):
    least = 0 if "u" in form else -127
    arrays = [rng.integers(least, 128, (70, 19)), rng.integers(least, 128, (70, 2))]
    arrays = [array.astype(float) for array in [*arrays, rng.integers(0, 4, 70)]]
    converted = [FORMS[form](array, tmp_path) for array in arrays]
    assert np.array_equal(outcome(*converted, dtype, scale), outcome(*arrays, dtype, scale))


def test_booleans_are_zeros_and_ones(rng, dtype):
    arrays = [rng.random(shape) < 0.5 for shape in [(70, 19), (70, 2), 70]]
    floats = [array.astype(float) for array in arrays]
    assert np.array_equal(outcome(*arrays, dtype, "auto"), outcome(*floats, dtype, "auto"))


@pytest.mark.parametrize("code", ["u1", "u2", "u4", "u8", "i1", "i2", "i4", "i8"])
def test_integers_keep_their_extremes(simd, code):
    extremes = np.array([[np.iinfo(code).min], [np.iinfo(code).max]], code)
    identity = annc.Network.from_weights([[[1]]], dtype="float64")
    assert np.array_equal(identity.predict(extremes), extremes.astype(float))


@pytest.mark.parametrize("batch_size", [64, "full"])
@pytest.mark.parametrize(("code", "columns"), [("u1", 4), ("u1", 500), ("f8", 50), (">f8", 50)])
@pytest.mark.repetitive
def test_training_does_not_copy_the_rows(rng, tmp_path, code, columns, batch_size):
    rows = 16_000_000 // (columns * np.dtype(code).itemsize)
    X = mapped(rng.integers(0, 256, (rows, columns), np.uint8).astype(code), tmp_path)
    labels = X[:, 0] > 127
    trainer = annc.Trainer(annc.Network([columns, 2], output="softmax"), batch_size=batch_size)
    tracemalloc.start()  # sees numpy's arrays and the kernels' memory alike
    try:
        trainer.fit(X, labels, epochs=1, validation=(X, labels))
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < X.nbytes / 8
