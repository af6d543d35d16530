"""Other implementations of Hopfield storage and recall.

Each recall takes float32 weights and probes, which suit it best, and is wrapped so that only the
recall is timed. The random orders are drawn beforehand, and left out of its time.
"""

from functools import cache
from importlib.util import find_spec
from math import sumprod

import numpy as np

MAX_SWEEPS = 100


def store_hebb(patterns):
    weights = patterns.T @ patterns
    np.fill_diagonal(weights, 0)
    return weights


def store_storkey(patterns):
    neurons = patterns.shape[1]
    weights = np.zeros((neurons, neurons), patterns.dtype)
    for x in patterns:
        u = (x / 2 - weights @ x) / neurons
        weights *= 1 + 2 / neurons
        weights += np.column_stack([x, u]) @ np.vstack([u, x])
        np.fill_diagonal(weights, 0)
    return weights


def store_projection(patterns):
    """The quickest way, which needs independent patterns."""
    weights = patterns.T @ np.linalg.solve(patterns @ patterns.T, patterns)
    np.fill_diagonal(weights, 0)
    return weights


def numpy_sync(weights, probes):
    """One product a sweep, over the probes that are neither stable nor in a cycle."""

    def recall():
        final, active = np.empty_like(probes), np.arange(len(probes))
        states = earlier = probes
        for _ in range(MAX_SWEEPS):
            following = np.where((states @ weights) * states < 0, -states, states)
            moving = (following != states).any(axis=1) & (following != earlier).any(axis=1)
            final[active] = following
            if not moving.any():
                break
            active, earlier, states = active[moving], states[moving], following[moving]
        return final

    return recall


def _orders(neurons):
    rng = np.random.default_rng(0)
    return np.array([rng.permutation(neurons) for _ in range(MAX_SWEEPS)], np.uint32)


def _settle(weights, states, fields, orders):
    for probe in range(len(states)):
        state, field = states[probe], fields[probe]
        for order in orders:
            changed = False
            for i in order:
                if field[i] * state[i] < 0:
                    state[i], changed = -state[i], True
                    change, row = state[i] + state[i], weights[i]
                    for j in range(len(field)):
                        field[j] += change * row[j]
            if not changed:
                break
    return states


@cache
def _compiled_settle():
    import numba

    return numba.njit(_settle, fastmath=True)


def numba_async(weights, probes):
    """One product for the batch, and then the fields are updated only on a flip."""
    settle, orders = _compiled_settle(), _orders(len(weights))
    return lambda: settle(weights, probes.copy(), probes @ weights, orders)


def python_async(weights, probes):
    """The same method, on lists."""
    rows, starts, orders = weights.tolist(), probes.tolist(), _orders(len(weights)).tolist()

    def settle(state):
        fields = [sumprod(row, state) for row in rows]
        for order in orders:
            before = state.copy()
            for i in order:
                if fields[i] * state[i] < 0:
                    state[i], change = -state[i], -2 * state[i]
                    fields = [field + change * w for field, w in zip(fields, rows[i], strict=True)]
            if state == before:
                break
        return state

    return lambda: [settle(start.copy()) for start in starts]


def package_async(weights, probes):
    from hopfieldnetwork import HopfieldNetwork

    network = HopfieldNetwork(len(weights))
    network.w = weights

    def settle(probe):
        network.set_initial_neurons_state(probe.copy())
        network.update_neurons(0, "async", run_max=True)
        return network.S

    return lambda: [settle(probe) for probe in probes]


def installed():
    """name: (its mode, how many probes it can afford or None for all, how to set it up)"""
    peers = {"numpy": ("sync", None, numpy_sync), "Python": ("async", 1, python_async)}
    if find_spec("numba"):
        peers["Numba"] = "async", None, numba_async
    if find_spec("hopfieldnetwork"):
        peers["hopfieldnetwork"] = "async", 2, package_async
    return peers
