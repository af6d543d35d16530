"""The textbook's XOR network from 10,000 random starts: how long does it take to learn?"""

import matplotlib.pyplot as plt
import numpy as np

import annc

X, y = [[1, 1], [0, 1], [1, 0], [0, 0]], [0, 1, 1, 0]

nets = annc.Population(
    10_000, [2, 2, 1], hidden="sigmoid", output="sigmoid", init="textbook", seed=0
)
trainer = annc.Trainer(nets, annc.SGD(0.5, momentum=0.95), batch_size=1, shuffle=False)
result = trainer.fit(X, y, epochs=1000, target_sse=0.001)

epochs = result.member_epochs[result.stop_reason == "target"]
print(f"{len(epochs) / len(nets):.0%} of the starts learn, in a median of {np.median(epochs):.0f}")
print(f"epochs. All of them took {result.seconds:.1f} s.")

_, ax = plt.subplots(figsize=(6, 3.5), layout="constrained")
ax.hist(epochs, bins=80)
ax.set(xlabel="epochs to a sum of squared errors of 0.001", ylabel="starts")
plt.show()
