"""One-row predictions from one and two Python threads. Run it alone, on a free-threaded Python."""

import sys
import threading
import time

import numpy as np

import annc

CALLS = 500_000


def rate(network, threads, copies):
    """Calls a second, in all the threads together."""
    barrier = threading.Barrier(threads + 1)

    def serve():
        predict = (network.copy() if copies else network).predict
        row = np.ones(network.sizes[0], np.float32)
        barrier.wait()
        for _ in range(CALLS):
            predict(row)

    workers = [threading.Thread(target=serve) for _ in range(threads)]
    for worker in workers:
        worker.start()
    barrier.wait()
    start = time.perf_counter()
    for worker in workers:
        worker.join()
    return threads * CALLS / (time.perf_counter() - start)


if __name__ == "__main__":
    print("The GIL is", "on" if sys._is_gil_enabled() else "off")
    for sizes in [8, 32, 32, 1], [54, 128, 128, 7]:
        network = annc.Network(sizes, hidden="relu", seed=0)
        for copies in False, True:
            runs = [[rate(network, threads, copies) for threads in (1, 2)] for _ in range(5)]
            one, two = np.max(runs, axis=0)
            sharing = "a copy each" if copies else "shared"
            print(f"{sizes}, {sharing}: {1e9 / one:.0f} ns a call, two over one {two / one:.2f}")
