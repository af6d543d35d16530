"""784-128-10 on the MNIST digits of LeCun, Cortes and Burges."""

import gzip
from dataclasses import replace

import numpy as np

import annc

from .agreement import agreeing
from .timing import seconds
from .workloads import Workload

_EPOCHS = 10
TITLE = f"MNIST: 784-128-10, ReLU, Adam, batches of 64, {_EPOCHS} shuffled epochs"


def _read_idx(path):
    content = gzip.decompress(path.read_bytes())
    dimensions = content[3]
    shape = np.frombuffer(content, ">u4", dimensions, offset=4)
    values = np.frombuffer(content, np.uint8, offset=4 + 4 * dimensions)
    return values.reshape(shape[0], -1) if dimensions > 1 else values


def load(folder, part):
    return (
        _read_idx(folder / f"{part}-images-idx3-ubyte.gz"),
        _read_idx(folder / f"{part}-labels-idx1-ubyte.gz"),
    )


def _annc_on_raw_pixels(workload, pixels, labels, test_pixels, seed):
    """As a user would write it. Its time includes checking the data and finding the scaling."""
    network = annc.Network(workload.sizes, hidden="relu", output="softmax", seed=seed)
    trainer = annc.Trainer(network, batch_size=workload.batch_size, seed=seed, threads=1)
    time = seconds(lambda: trainer.fit(pixels, labels, epochs=_EPOCHS, progress=False))
    return time, network.predict(test_pixels)


def _peer_on_floats(contender, workload, pixels, labels, test_pixels, seed):
    """Conversion to float32 and compilation are left out of its time."""
    arguments = workload, workload.starting_layers(seed), pixels / np.float32(255), labels
    if contender.COMPILES:
        contender.Model(*arguments).train(1)
    model = contender.Model(*arguments)
    time = seconds(lambda: model.train(_EPOCHS))
    return time, model.predict(model.native(test_pixels / np.float32(255)))


def run(options):
    yield TITLE, _rows(options.contenders, options.mnist, options.quick)


def _rows(contenders, folder, quick):
    (pixels, labels), (test_pixels, test_labels) = load(folder, "train"), load(folder, "t10k")
    contenders = {name: each for name, each in contenders.items() if name != "Python"}
    workload = Workload((784, 128, 10), 64, classify=True, shuffle=True)
    workload = replace(workload, rows=len(pixels))
    contenders = agreeing(contenders, "training", workload)
    runs = {name: [] for name in contenders}
    for seed in range(1 if quick else 3):
        data = workload, pixels, labels, test_pixels, seed
        for name, contender in contenders.items():
            time, outputs = (
                _annc_on_raw_pixels(*data) if name == "annc" else _peer_on_floats(contender, *data)
            )
            runs[name].append((time, 100 * np.mean(np.argmax(outputs, axis=1) == test_labels)))
    best = {name: min(time for time, _ in results) for name, results in runs.items()}
    for name, results in runs.items():
        yield {
            "contender": name,
            "seconds": best[name],
            **({"annc's lead": best[name] / best["annc"]} if "annc" in best else {}),
            "test accuracy by seed, %": ", ".join(f"{score:.2f}" for _, score in results),
        }
