"""Activations and their slopes, over a block of net inputs. Padding lanes come out as zero."""

from libc.math cimport INFINITY, NAN


cdef enum:
    LINEAR
    SIGMOID
    TANH
    SATLIN
    RELU
    SILU
    STEP
    SIGN
    SOFTMAX
    GELU
    LEAKY_RELU
    ELU
    SOFTPLUS
    SINE
    EXP

ACTIVATIONS = {
    "linear": LINEAR, "sigmoid": SIGMOID, "tanh": TANH, "satlin": SATLIN, "relu": RELU,
    "silu": SILU, "step": STEP, "sign": SIGN, "softmax": SOFTMAX, "gelu": GELU,
    "leaky_relu": LEAKY_RELU, "elu": ELU, "softplus": SOFTPLUS, "sine": SINE, "exp": EXP,
}

cdef struct Activation:
    int kind
    real height  # TANH is height * tanh(steepness * x / 2)
    real steepness


cdef inline vec value_at(const int kind, Activation shape, vec x, vec* slope) noexcept nogil:
    """The activation of x, and its derivative in `slope`."""
    cdef vec y, rise, zero = splat(0), one = splat(1)
    if kind == SIGMOID:
        y = sigmoid_of(x)
        slope[0] = y * (one - y)
        return y
    if kind == TANH:
        y = tanh_of_half(splat(shape.steepness) * x)
        slope[0] = multiply_add(-y, y, one) * splat(shape.height * shape.steepness / 2)
        return splat(shape.height) * y
    if kind == SATLIN:
        slope[0] = only(below(magnitude(x), one), one)
        return clip(x, 1)
    if kind == RELU:
        slope[0] = only(below(zero, x), one)
        return at_least(x, zero)
    if kind == SILU:
        rise = sigmoid_of(x)
        y = above_underflow(x) * rise
        slope[0] = multiply_add(y, one - rise, rise)
        return y
    if kind == GELU:
        return gelu_of(x, slope)
    if kind == LEAKY_RELU:
        slope[0] = choose(below(zero, x), one, splat(0.01))
        return x * slope[0]
    if kind == ELU:
        y = exp_less_one(at_most(x, zero))
        slope[0] = y + one
        return y + at_least(x, zero)
    if kind == SOFTPLUS:
        return softplus_of(x, slope)
    if kind == SINE:
        return sine_of(x, slope)
    if kind == EXP:
        slope[0] = y = unbounded_exp(x)
        return y
    if kind == STEP or kind == SIGN:
        slope[0] = zero
        y = choose(below(x, zero), zero if kind == STEP else -one, one)
        return multiply_add(x, zero, y)  # an overflow must stay visible
    slope[0] = one
    return x if kind == LINEAR or kind == SOFTMAX else splat(NAN)  # softmax_row finishes a softmax


cdef inline void apply_elementwise(
    const int kind, Activation shape, Matrix values, Matrix slopes, Py_ssize_t rows,
    Py_ssize_t width
) noexcept nogil:
    cdef Py_ssize_t row, strip, last = (width - 1) // LANES
    cdef mask used = last_lanes_used(width)
    cdef vec slope, both
    cdef vec* row_values
    cdef vec* row_slopes
    if width == values.row_step * LANES:  # with no padding, the rows are one run
        rows, last = 1, rows * values.row_step - 1
    for row in range(rows if last else 0):
        row_values, row_slopes = at(values, row, 0), at(slopes, row, 0)
        for strip in range(last):
            row_values[strip] = value_at(kind, shape, row_values[strip], &slope)
            if slopes.data:
                row_slopes[strip] = slope
    # Where the function is costly and the last strip is half padding, two rows share one vector.
    cdef int half = LANES // 2
    cdef bint paired = kind in (SIGMOID, TANH, SILU, GELU, ELU, SOFTPLUS, SINE) and (
        (width - 1) % LANES < half
    )
    cdef Py_ssize_t pairs = rows // 2 if paired else 0
    for row in range(pairs):
        both = evens(at(values, row, last)[0], at(values, pairs + row, last)[0], half)
        both = value_at(kind, shape, both, &slope)
        at(values, row, last)[0] = only(used, both)
        at(values, pairs + row, last)[0] = only(used, odds(both, both, half))
        if slopes.data:
            at(slopes, row, last)[0] = only(used, slope)
            at(slopes, pairs + row, last)[0] = only(used, odds(slope, slope, half))
    for row in range(2 * pairs, rows):
        row_values = at(values, row, last)
        row_values[0] = only(used, value_at(kind, shape, row_values[0], &slope))
        if slopes.data:
            at(slopes, row, last)[0] = only(used, slope)


cdef inline vec softmax_row(vec* values, Py_ssize_t width, vec* shifted) noexcept nogil:
    """Also writes the net inputs less their maximum, and returns the sum of their exponentials."""
    cdef Py_ssize_t strip, last = (width - 1) // LANES
    cdef mask used = last_lanes_used(width)
    cdef vec top = choose(used, values[last], splat(-INFINITY)), total = splat(0)
    for strip in range(last):
        top = at_least(values[strip], top)
    top = largest_lane(top)
    for strip in range(last):
        shifted[strip] = values[strip] - top
        values[strip] = exp_of(shifted[strip])
        total += values[strip]
    shifted[last] = only(used, values[last] - top)
    values[last] = only(used, exp_of(shifted[last]))
    total = sum_of_lanes(total + values[last])
    for strip in range(last + 1):
        values[strip] /= total
    return total


cdef inline void activate(
    Activation shape, Matrix values, Matrix slopes, Py_ssize_t rows, Py_ssize_t width
) noexcept nogil:
    """Turns net inputs into outputs in place, and fills `slopes` if it has data.

    Softmax has no elementwise slope, and leaves `slopes` alone.
    """
    cdef Py_ssize_t row
    if shape.kind == LINEAR:
        if slopes.data:
            apply_elementwise(LINEAR, shape, values, slopes, rows, width)
    elif shape.kind == SIGMOID:
        apply_elementwise(SIGMOID, shape, values, slopes, rows, width)
    elif shape.kind == TANH:
        apply_elementwise(TANH, shape, values, slopes, rows, width)
    elif shape.kind == SATLIN:
        apply_elementwise(SATLIN, shape, values, slopes, rows, width)
    elif shape.kind == RELU:
        apply_elementwise(RELU, shape, values, slopes, rows, width)
    elif shape.kind == SILU:
        apply_elementwise(SILU, shape, values, slopes, rows, width)
    elif shape.kind == GELU:
        apply_elementwise(GELU, shape, values, slopes, rows, width)
    elif shape.kind == LEAKY_RELU:
        apply_elementwise(LEAKY_RELU, shape, values, slopes, rows, width)
    elif shape.kind == ELU:
        apply_elementwise(ELU, shape, values, slopes, rows, width)
    elif shape.kind == SOFTPLUS:
        apply_elementwise(SOFTPLUS, shape, values, slopes, rows, width)
    elif shape.kind == SINE:
        apply_elementwise(SINE, shape, values, slopes, rows, width)
    elif shape.kind == EXP:
        apply_elementwise(EXP, shape, values, slopes, rows, width)
    elif shape.kind == STEP:
        apply_elementwise(STEP, shape, values, no_matrix(), rows, width)
    elif shape.kind == SIGN:
        apply_elementwise(SIGN, shape, values, no_matrix(), rows, width)
    elif shape.kind == SOFTMAX:
        for row in range(rows):
            softmax_row(at(values, row, 0), width, at(values, row, 0))


cdef void activate_vectors(
    Activation shape, Matrix values, Matrix slopes, Py_ssize_t rows, Py_ssize_t strips
) noexcept nogil:
    """As `activate`, where the lanes are no units of a layer. It leaves a softmax to its caller."""
    if shape.kind != SOFTMAX:
        activate(shape, values, slopes, rows, strips * LANES)
