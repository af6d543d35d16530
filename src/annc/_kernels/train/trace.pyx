"""Shows what the forward and backward passes of a training step compute."""

import numpy as np


def trace_pass(NativeTrainer trainer not None, data):
    """Each layer's outputs, each row's derivatives by its net inputs, and the targets."""
    cdef Loop loop
    _keep = trainer.plan(&loop, TRAIN, data, 0, 1)
    cdef const Net* net = loop.net
    cdef Block* block = &loop.block
    cdef const RowLayout* level
    cdef Py_ssize_t i, depth = net.last - net.first + 1
    outputs, deltas, targets = [[] for _ in range(depth)], [[] for _ in range(depth)], []
    loop.position, loop.criterion.batch_factor, loop.lowest = 0, 1, net.first + 1
    while loop.position < loop.dataset.rows:
        block.rows = min(block.capacity, loop.dataset.rows - loop.position)
        loop.dropout.first_position = trainer.counters.rows_presented + loop.position
        forward_backward(&loop, 0, 1)
        for i in range(depth):
            level = &net.first[i].outputs
            outputs[i].append(copied(values_at(block, level), block.rows, level.width))
            deltas[i].append(copied(deltas_at(block, level), block.rows, level.width))
        targets.append(copied(loop.criterion.targets, block.rows, net.last.outputs.width))
        loop.position += block.rows
    return list(map(np.vstack, outputs)), list(map(np.vstack, deltas)), np.vstack(targets)
