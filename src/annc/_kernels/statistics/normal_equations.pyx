"""The normal equations of Levenberg-Marquardt, summed over blocks of the Jacobian's rows.

J has a row for each (example, output) pair: that output's derivatives by the parameters, in their
public order, and then its error. So J'J holds the curvature, with J'e in its last row and column.
"""

cimport numpy as cnp
from libc.math cimport sqrt

import numpy as np


cdef enum:
    CACHED_JACOBIAN_NUMBERS = 1 << 15

cdef struct NormalEquations:
    Loop loop
    Block pairs
    Py_ssize_t first_pair  # among those of the loop's block
    RowLayout columns
    Matrix jacobian
    Matrix sums  # the upper triangle of J'J, and a little more


cdef inline real* write_outer(
    const real* inputs, Py_ssize_t count, const vec* deltas, const RowLayout* level, real factor,
    real* out
) noexcept nogil:
    """Each line's padding spills over where the next begins. Returns the end."""
    cdef Py_ssize_t i, strip, strips = level.strips, width = level.width
    cdef vec scaled
    for strip in range(strips - 1, -1, -1):
        scaled = deltas[strip] * splat(factor)
        for i in range(count):
            store_unaligned(out + i * width + strip * LANES, splat(inputs[i]) * scaled)
    return out + count * width


cdef void write_jacobian_rows(NormalEquations* work) noexcept nogil:
    cdef Loop* loop = &work.loop
    cdef const Net* net = loop.net
    cdef const Layer* layer
    cdef const vec* deltas
    cdef const real* inputs
    cdef const real* outputs
    cdef real* out
    cdef real root = 1
    cdef Py_ssize_t i, row, output, width = net.last.outputs.width
    differentiate_pairs(net, &loop.block, work.first_pair, &work.pairs, loop.spare, False)
    row, output = work.first_pair // width, work.first_pair % width
    for i in range(work.pairs.rows):
        if loop.dataset.weighted:
            root = <real>sqrt((<real*>at(loop.criterion.weights, row, 0))[output])
        layer, out = net.first, <real*>at(work.jacobian, i, 0)
        while layer <= net.last:
            inputs = <real*>at(values_at(&loop.block, &layer.inputs), row, 0)
            deltas = at(deltas_at(&work.pairs, &layer.outputs), i, 0)
            out = write_outer(inputs, layer.inputs.width, deltas, &layer.outputs, root, out)
            out = write_outer(&ONE, 1, deltas, &layer.outputs, root, out)
            layer += 1
        outputs = <real*>at(values_at(&loop.block, &net.last.outputs), row, 0)
        out[0] = root * ((<real*>at(loop.criterion.targets, row, 0))[output] - outputs[output])
        output += 1
        if output == width:
            row, output = row + 1, 0


cdef inline void add_patch(NormalEquations* work, Span lines, Span strips) noexcept nogil:
    cdef Matrix patch = corner(work.sums, lines.first, strips.first)
    cdef Gemm gemm = Gemm(
        transposed_scalars(work.jacobian), corner(work.jacobian, 0, strips.first), work.pairs.rows,
        patch, no_matrix(), patch, NULL, NULL,
    )
    gemm.left.data += lines.first
    gemm_rows(&gemm, min(lines.count, work.columns.width - lines.first), strips.count)


cdef void add_bands(void* context, int part, int parts) noexcept nogil:
    """Bands of strips grow shorter to the left, so threads take them in turn."""
    cdef NormalEquations* work = <NormalEquations*>context
    cdef Py_ssize_t first, middle, end = work.columns.strips - part * TILE_STRIPS
    while end > 0:
        # Near the diagonal, only the band's last two strips are still above it.
        first = max(0, end - TILE_STRIPS)
        middle = end - 2 if end - first > 2 else end
        add_patch(work, Span(0, middle * LANES), Span(first, end - first))
        if middle < end:
            add_patch(work, Span(middle * LANES, 2 * LANES), Span(middle, 2))
        end -= parts * TILE_STRIPS


cdef int sum_normal_equations(void* context, Runner* run) except -1 nogil:
    cdef NormalEquations* work = <NormalEquations*>context
    cdef Loop* loop = &work.loop
    cdef Block* block = &loop.block
    cdef Py_ssize_t pairs
    loop.position = 0
    while loop.position < loop.dataset.rows:
        block.rows = min(block.capacity, loop.dataset.rows - loop.position)
        read_rows(loop, block)
        linear_layer(loop.net, loop.net.first, block)
        finish_forward(loop.net, block, NULL, False)
        work.first_pair, pairs = 0, block.rows * loop.net.last.outputs.width
        while work.first_pair < pairs:
            work.pairs.rows = min(work.pairs.capacity, pairs - work.first_pair)
            write_jacobian_rows(work)
            parallel_for(&run.pool, add_bands, work)
            work.first_pair += work.pairs.rows
            poll(run, work.pairs.rows * work.columns.width * work.columns.width // 2, 0)
        loop.position += block.rows
    return 0


def normal_equations(NativeTrainer trainer not None, data, int threads):
    """The upper triangle of J'J, of one more row and column than there are parameters."""
    cdef NormalEquations work
    _keep = trainer.plan(&work.loop, EVALUATE, data, 0, 1)
    work.loop.block.needs_slopes = True
    cdef const Net* net = work.loop.net
    cdef Py_ssize_t row, column, size = trainer.network.parameter_count + 1
    work.columns = row_layout(size, 0)
    cdef Py_ssize_t step = row_layout(size + LANES, 0).step  # with room for the last spill
    cdef Py_ssize_t capacity = min(net.block_rows, max(64, CACHED_JACOBIAN_NUMBERS // size))
    cdef Buffer memory = allocate_zeros(
        capacity * (net.row_size + step) + size * work.columns.strips
    )
    cdef vec* cursor = memory.data
    work.jacobian = Matrix(take(&cursor, capacity * step), step, 1)
    work.pairs = Block(NULL, take(&cursor, capacity * net.row_size), capacity, 0, 0, NULL, True)
    work.sums = Matrix(cursor, 1, size)
    tuner = trainer.tuner_for(DIFFERENTIATE, threads)
    run_tuned_task(sum_normal_equations, &work, work_in(&work.loop) * size, threads, None, tuner)

    cdef cnp.ndarray result = np.zeros((size, size), DTYPE)
    cdef real* plain = <real*>cnp.PyArray_DATA(result)
    for row in range(size):
        for column in range(row, size):
            plain[row * size + column] = lane(
                at(work.sums, row, column // LANES)[0], column % LANES
            )
    return result
