"""The ways to speed up back-propagation, each learning XOR from the same weights."""

import matplotlib.pyplot as plt

import annc

X, y = [[1, 1], [0, 1], [1, 0], [0, 0]], [0, 1, 1, 0]
METHODS = {
    "plain": ("sigmoid", annc.SGD(0.1), None),
    "scaled tanh": ("scaled_tanh", annc.SGD(0.1), None),
    "momentum": ("sigmoid", annc.SGD(0.1, momentum=0.95), None),
    "ratio rule": ("sigmoid", annc.SGD(0.1), annc.AdaptiveRate()),
    "ratio rule and momentum": ("sigmoid", annc.SGD(0.1, momentum=0.95), annc.AdaptiveRate()),
    "Jacobs' heuristics": ("sigmoid", annc.SGD(0.1), annc.TrendRate()),
    "Rprop": ("sigmoid", annc.Rprop(), None),
    "Levenberg-Marquardt": ("sigmoid", annc.LevenbergMarquardt(), None),
}

figure, ax = plt.subplots(figsize=(9, 5), layout="constrained")
results = {}
for name, (activation, optimizer, schedule) in METHODS.items():
    net = annc.Network.from_weights(
        [[[0.5, 0.9], [0.4, 1.0]], [[-1.2], [1.1]]],
        thresholds=[[0.8, -0.1], [0.3]],
        hidden=activation,
        output=activation,
        dtype="float64",
    )
    batch_size = 1 if isinstance(optimizer, annc.SGD) else "full"
    trainer = annc.Trainer(net, optimizer, schedule=schedule, batch_size=batch_size, shuffle=False)
    results[name] = trainer.fit(X, y, epochs=100_000, target_sse=0.001)
    results[name].plot(ax, label=name)
    print(f"{name:>24}: {results[name].epochs:6} epochs")
ax.set_xscale("log")
plt.show()
