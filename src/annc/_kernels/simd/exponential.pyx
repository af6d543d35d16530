"""exp and its relatives, each within a few units of the last place.

They share Pade's rational approximation, whose division a sigmoid or tanh needs anyway.
"""

cdef struct Exponential:
    # exp(x) = power (even + odd) / (even - odd), where the power is one of two.
    vec power
    vec even
    vec odd

cdef enum:
    HIGHEST_EXPONENT = 40  # sigmoid and tanh have reached 1


cdef inline vec above_underflow(vec x) noexcept nogil:
    """Raises x to where exp(x) is still a normal number."""
    return at_least(x, splat(-87 if SINGLE else -708))


cdef inline vec limited(vec x, const int highest) noexcept nogil:
    return at_most(above_underflow(x), splat(highest))


cdef inline vec pade_coefficient(const int degree, const int power) noexcept nogil:
    """(2 degree - power)! / (power! (degree - power)!), which is 1 for the highest power."""
    cdef int k
    cdef double coefficient = 1
    for k in range(degree, power, -1):
        coefficient = coefficient * k * (2 * degree - k + 1) / (degree - k + 1)
    return splat(<real>coefficient)


cdef inline Exponential split_exponential(vec x) noexcept nogil:
    """For x from where exp(x) underflows to just past where it overflows."""
    # Adding this rounds to a whole number and leaves it, biased as an exponent, in the low bits.
    cdef vec rounder = splat(<real>(1.5 * (1LL << MANTISSA_BITS) + (127 if SINGLE else 1023)))
    cdef vec biased = multiply_add(x, splat(1.4426950408889634), rounder)
    cdef vec r, whole = biased - rounder
    if SINGLE and FUSED:  # float32 happens to hold log(2) almost exactly
        r = multiply_add(whole, splat(-0.6931471805599453), x)
    else:  # log(2) in two parts, the first short enough for its product to be exact
        r = multiply_add(whole, splat(-0.693145751953125), x)
        r = multiply_add(whole, splat(-1.4286068203094173e-06), r)

    cdef int power, degree = 3 if SINGLE else 6  # enough for |r| <= log(2) / 2
    cdef vec squared = r * r
    cdef vec[2] sums  # by Horner's rule in r squared: of the even powers, and of the odd ones
    sums[degree % 2] = squared + pade_coefficient(degree, degree - 2)
    sums[1 - degree % 2] = pade_coefficient(degree, degree - 1)
    for power in range(degree - 3, -1, -1):
        sums[power % 2] = multiply_add(sums[power % 2], squared, pade_coefficient(degree, power))
    return Exponential(into_exponent(biased), sums[0], sums[1] * r)


cdef inline vec exp_of(vec x) noexcept nogil:
    """For x up to HIGHEST_EXPONENT."""
    cdef Exponential e = split_exponential(limited(x, HIGHEST_EXPONENT))
    return e.power * (e.even + e.odd) / (e.even - e.odd)


cdef inline vec unbounded_exp(vec x) noexcept nogil:
    """For any x. Infinite from about where exp(x) overflows."""
    cdef Exponential e = split_exponential(limited(x, 89 if SINGLE else 710))
    return e.power * ((e.even + e.odd) / (e.even - e.odd))


cdef inline vec exp_less_one(vec x) noexcept nogil:
    """For x up to HIGHEST_EXPONENT. Nothing cancels near x = 0."""
    cdef Exponential e = split_exponential(limited(x, HIGHEST_EXPONENT))
    cdef vec less = e.power - splat(1), more = e.power + splat(1)
    return multiply_add(less, e.even, more * e.odd) / (e.even - e.odd)


cdef inline vec sigmoid_of(vec x) noexcept nogil:
    cdef Exponential e = split_exponential(limited(x, HIGHEST_EXPONENT))
    cdef vec top = e.even + e.odd
    return e.power * top / multiply_add(e.power, top, e.even - e.odd)


cdef inline vec tanh_of_half(vec x) noexcept nogil:
    """(exp(x) - 1) / (exp(x) + 1), arranged so that nothing cancels near x = 0."""
    cdef Exponential e = split_exponential(limited(x, HIGHEST_EXPONENT))
    cdef vec less = e.power - splat(1), more = e.power + splat(1)
    return multiply_add(less, e.even, more * e.odd) / multiply_add(more, e.even, less * e.odd)


cdef inline vec plus_log1p(vec start, vec top, vec bottom) noexcept nogil:
    """start + log(1 + u) for u = top / bottom in [0, 1], by the series of 2 artanh(u / (2 + u))."""
    cdef vec ratio = top / multiply_add(splat(2), bottom, top), squared = ratio * ratio
    cdef int n
    cdef vec total = splat(<real>(2.0 / 31))
    if SINGLE:  # four fitted terms do the work of seven
        total = multiply_add(splat(0.34004096), squared, splat(0.39632518))
        total = multiply_add(multiply_add(total, squared, splat(0.66673619)), squared, splat(2))
    else:
        for n in range(14, -1, -1):
            total = multiply_add(total, squared, splat(<real>(2.0 / (2 * n + 1))))
    return multiply_add(total, ratio, start)


cdef inline vec log_of_sum(vec x) noexcept nogil:
    """For a softmax's sum, which is from 1 to 2 ** 32."""
    cdef int stage, bits
    cdef vec start = splat(0)
    cdef mask is_small
    for stage in range(5):
        bits = 16 >> stage
        is_small = below(x, splat(1 << bits))
        x = choose(is_small, x, x * splat(<real>(1.0 / (1 << bits))))
        start = choose(is_small, start, start + splat(<real>(bits * 0.6931471805599453)))
    return plus_log1p(start, x - splat(1), splat(1))


cdef inline vec softplus_of(vec x, vec* slope) noexcept nogil:
    """max(x, 0) + log(1 + exp(-|x|))."""
    cdef Exponential e = split_exponential(above_underflow(-magnitude(x)))
    cdef vec top = e.power * (e.even + e.odd), bottom = e.even - e.odd, zero = splat(0)
    slope[0] = choose(below(x, zero), top, bottom) / (top + bottom)
    return plus_log1p(at_least(x, zero), top, bottom)
