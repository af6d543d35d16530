"""The part of Storkey's rule that must take the patterns one after another."""

cimport numpy as cnp
from libc.math cimport pow


cdef struct StorkeyBlock:
    const double* patterns
    double* terms
    double* diagonal
    Py_ssize_t count
    Py_ssize_t neurons


cdef int find_terms(void* context, Runner* run) except -1 nogil:
    cdef StorkeyBlock* block = <StorkeyBlock*>context
    cdef Py_ssize_t i, j, k, neurons = block.neurons
    cdef double along_term, along_pattern, half, growth = 1 + 2.0 / neurons
    cdef double scale = 1 / (neurons * growth)
    cdef double* x
    cdef double* field
    cdef double* earlier
    cdef double* term
    for k in range(block.count):
        x, field = <double*>block.patterns + k * neurons, block.terms + k * neurons
        for j in range(k):
            earlier, term = <double*>block.patterns + j * neurons, block.terms + j * neurons
            along_term, along_pattern = exact_dot(term, x, neurons), exact_dot(earlier, x, neurons)
            for i in range(neurons):
                field[i] += along_term * earlier[i] + along_pattern * term[i]
        half = 0.5 / pow(growth, <double>k)
        for i in range(neurons):
            field[i] = (x[i] * (half + block.diagonal[i]) - field[i]) * scale
            block.diagonal[i] += 2 * x[i] * field[i]
        poll(run, 4 * k * neurons, 0)
    return 0


def storkey_terms(cnp.ndarray patterns not None, cnp.ndarray terms not None):
    """Turns each row of `terms` from W x into u, where `_add_storkey_block` defines those."""
    cdef StorkeyBlock block
    block.count, block.neurons = (<object>patterns).shape
    block.patterns = <double*>matrix_data(patterns, block.count, block.neurons, cnp.NPY_DOUBLE)
    block.terms = <double*>matrix_data(terms, block.count, block.neurons, cnp.NPY_DOUBLE)
    cdef Buffer diagonal = allocate_zeros(vectors_for(block.neurons * sizeof(double)))
    block.diagonal = <double*>diagonal.data
    run_task(find_terms, &block, 2.0 * block.count * block.count * block.neurons, 1, None)
