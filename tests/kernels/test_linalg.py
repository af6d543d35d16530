"""annc's own linear algebra equals numpy's."""

import numpy as np
import pytest

from annc import _kernels
from annc._utils import linalg


def test_pieces_add_up_to_the_whole(rng, monkeypatch):
    monkeypatch.setattr(linalg, "_WORK_PER_PIECE", 1)
    a, b = rng.normal(size=(2, 70, 150))
    np.testing.assert_allclose(linalg.product(a.T, b), a.T @ b, atol=1e-12)
    total = linalg.add_symmetric(np.zeros((150, 150)), a)
    linalg.add_symmetric(total, a, b, 3)
    np.testing.assert_allclose(total, 3 * (a.T @ a + a.T @ b + b.T @ a), atol=1e-12)
    assert np.array_equal(total, total.T)


@pytest.mark.parametrize("size", [1, 2, 7, 8, 23, 24, 25, 49, 130])
def test_cholesky_solves_and_inverts_as_lapack_does(rng, simd, size):
    engine, a = _kernels.load_float64(), rng.normal(size=(size + 3, size))
    matrix, shifts, right = a.T @ a, rng.random(size), rng.normal(size=size)
    solution = engine.solve_positive_definite(np.triu(matrix), shifts, right)
    np.testing.assert_allclose(solution, np.linalg.solve(matrix + np.diag(shifts), right))
    trace = np.linalg.inv(matrix + np.eye(size) / 2).trace()
    assert engine.inverse_trace(np.triu(matrix), 0.5) == pytest.approx(trace)
    assert engine.solve_positive_definite(matrix, shifts - 9 * size, right) is None
    assert engine.inverse_trace(matrix * np.nan, 0.5) is None


@pytest.mark.parametrize("count", [1, 5, 30, 70])
def test_the_pseudo_inverse_leaves_out_dependent_patterns(rng, simd, count):
    own = rng.choice(np.int8([-1, 1]), (count, 200))
    crossed = [np.r_[own[a, :90], own[b, 90:]] for a, b in [(0, -1), (-1, 0)]]
    signs = rng.permutation(np.vstack([own, -own[:2], *crossed]))
    X = signs.astype(float)
    factor, rows, diagonal, largest, _ = _kernels.load_float64().pseudo_inverse(signs, X @ X.T)
    projector = np.linalg.pinv(X, 1e-9) @ X
    np.testing.assert_allclose(rows @ X, projector, atol=1e-12)
    np.testing.assert_allclose(diagonal, projector.diagonal(), atol=1e-12)
    assert factor.any(axis=1).sum() == np.linalg.matrix_rank(X)
    assert largest >= 0.999 * np.linalg.norm(X, 2) ** 2
