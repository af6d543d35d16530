"""XOR from a hidden layer: learned by back-propagation, and built from hard limiters."""

import matplotlib.pyplot as plt

import annc

X, y = [[1, 1], [0, 1], [1, 0], [0, 0]], [0, 1, 1, 0]

learned = annc.Network.from_weights(
    [[[0.5, 0.9], [0.4, 1.0]], [[-1.2], [1.1]]],
    thresholds=[[0.8, -0.1], [0.3]],
    hidden="sigmoid",
    output="sigmoid",
    dtype="float64",
)
trainer = annc.Trainer(learned, annc.SGD(0.1), batch_size=1, shuffle=False)
print(trainer.trace(X[0], y[0]))
result = trainer.fit(X, y, epochs=100_000, target_sse=0.001)
print(result)

built = annc.Network.from_weights(
    [[[1, 1], [1, 1]], [[-2], [1]]], thresholds=[[1.5, 0.5], [0.5]], hidden="step", output="step"
)

figure, (left, middle, right) = plt.subplots(1, 3, figsize=(13, 4), layout="constrained")
result.plot(left).set_title("Learning")
annc.plot_boundary(learned, X, y, ax=middle).set_title("Learned")
annc.plot_boundary(built, X, y, ax=right).set_title("Built from hard limiters")
plt.show()
