"""Many small networks at once, beside JAX's vmap over a jitted scan and a loop over `Network`s."""

from dataclasses import replace
from functools import partial
from statistics import geometric_mean

import numpy as np

import annc

from .contenders import with_annc
from .timing import best_seconds, lead_over_peers
from .workloads import Workload

SHAPES = (2, 2, 1), (4, 8, 1), (4, 16, 2), (6, 10, 10, 3), (8, 16, 16, 1), (10, 20, 20, 2)
LARGER = (16, 32, 32, 4), (30, 64, 64, 4)
_COUNT, _LOOPED, _EPOCHS = 512, 32, 4


def _nanoseconds(calls, rows, quick, looped=_COUNT):
    """For each network and row. In training, the loop takes only some of the networks."""
    best = best_seconds(calls, quick)
    times = {k: 1e9 * best[k] / rows / (looped if k == "loop" else _COUNT) for k in best}
    return times | lead_over_peers(times)


def _with_jax(workload, starts, X, y):
    import jax

    from .contenders import with_jax

    layers = jax.tree.map(lambda *parts: jax.numpy.stack(parts), *starts)
    zeros = partial(jax.tree.map, jax.numpy.zeros_like)
    state = [(layers, zeros(layers), zeros(layers), jax.numpy.float32(0))]
    X, y, axes = jax.numpy.asarray(X), jax.numpy.asarray(y), (0, 0, 0, None)
    epoch = jax.vmap(lambda own: with_jax._epoch(workload, own, X, y, 0), [axes], axes)
    epoch = jax.jit(epoch, donate_argnums=0)
    predict = jax.jit(jax.vmap(partial(with_jax._scores, workload)))

    def train():
        for _ in range(_EPOCHS):
            state[0] = epoch(state[0])
        jax.block_until_ready(state)

    return train, lambda rows: predict(state[0][0], rows).block_until_ready(), jax.numpy.asarray


def _rows(workload, options):
    X, y = workload.data()
    starts = [workload.starting_layers(seed) for seed in range(_COUNT)]
    looped = [with_annc.Model(workload, layers, X, y) for layers in starts]
    nets = annc.Population.from_networks(with_annc.network_of(workload, each) for each in starts)
    trainer = annc.Trainer(nets, batch_size=workload.batch_size, shuffle=False, threads=1)
    rows = np.ascontiguousarray(np.resize(X, (_COUNT, workload.batch_size, X.shape[1])))
    trains = {
        "loop": lambda: [each.train(_EPOCHS) for each in looped[:_LOOPED]],
        "annc": partial(trainer.fit, X, y, epochs=_EPOCHS, progress=False),
    }
    predicts = {
        "loop": lambda: np.array([m.predict(own) for m, own in zip(looped, rows, strict=False)]),
        "annc": partial(nets.predict, rows, threads=1),
    }
    if "JAX" in options.contenders:
        train, predict, convert = _with_jax(workload, starts, X, y)
        trains, predicts = (
            {"JAX": train} | trains,
            {"JAX": partial(predict, convert(rows))} | predicts,
        )
    for name in trains:
        trains[name]()
    for name in predicts:
        difference = abs(predicts[name]()[:_LOOPED] - predicts["loop"]()[:_LOOPED])
        assert np.median(difference) < 1e-3, f"{name} differs"
    job = {"network": workload.name, "batch": workload.batch_size}
    return (
        job | _nanoseconds(trains, _EPOCHS * len(X), options.quick, _LOOPED),
        job | _nanoseconds(predicts, workload.batch_size, options.quick),
    )


def run(options):
    shapes = SHAPES[:1] if options.quick else SHAPES + LARGER
    small = [Workload(sizes, 1, rows=64 if options.quick else 256) for sizes in shapes]
    found = [
        _rows(each, options)
        for online in small
        for each in (online, replace(online, batch_size=32, rows=4 * online.rows))
    ]
    for title, rows in zip(
        ("training with Adam", "prediction"), zip(*found, strict=True), strict=True
    ):
        lead = geometric_mean(row["lead"] for row in rows[: 2 * len(SHAPES)])
        mean = {"network": "geometric mean, to 10-20-20-2", "lead": lead}
        yield f"{_COUNT} networks, {title}: nanoseconds a network and row", [*rows, mean]

    nets, X = annc.Population(1024, [4, 16, 2]), np.ones((1024, 1, 4), np.float32)
    parameters = nets.parameters.copy()
    calls = {
        "set": partial(setattr, nets, "parameters", parameters),
        "predict": partial(nets.predict, X),
    }
    times = {name: 1e6 * time for name, time in best_seconds(calls, options.quick).items()}
    yield (
        "1,024 networks of 4-16-2: microseconds to set the parameters, and to predict a row",
        [times],
    )
