"""GELU and the sine, each within a few units of the last place."""


cdef inline vec horner(vec x, double c0, double c1, double c2, vec rest) noexcept nogil:
    """c0 + c1 x + c2 x^2 + rest x^3."""
    rest = multiply_add(multiply_add(rest, x, splat(<real>c2)), x, splat(<real>c1))
    return multiply_add(rest, x, splat(<real>c0))


cdef inline vec tail_numerator(vec a) noexcept nogil:
    """Over the denominator, Phi(-a) exp(a^2 / 2), fitted up to where Phi(-a) underflows."""
    cdef vec rest
    if SINGLE:
        rest = multiply_add(splat(0.003951304658), a, splat(0.03953766019))
        return horner(a, 0.5, 0.4339776639, 0.1800092251, rest)
    rest = splat(1.3445718537445603e-06)
    rest = horner(a, 0.004021049052835891, 0.00048046711296286535, 3.6341866813924834e-05, rest)
    rest = horner(a, 0.28703277553355916, 0.0966610669646526, 0.023303234142161348, rest)
    return horner(a, 0.5, 0.7726781960214545, 0.5908447583486185, rest)


cdef inline vec tail_denominator(vec a) noexcept nogil:
    cdef vec rest
    if SINGLE:
        rest = multiply_add(splat(0.009904298333), a, splat(0.09911404605))
        return horner(a, 1, 1.665840105, 1.189163478, multiply_add(rest, a, splat(0.4609471412)))
    rest = multiply_add(splat(3.3703418258818576e-06), a, splat(9.10955509060842e-05))
    rest = horner(a, 0.05961015784026485, 0.01017037078749702, 0.0012077227924439746, rest)
    rest = horner(a, 1.704069657546232, 0.7755222828022803, 0.2521904345980067, rest)
    return horner(a, 1, 2.343240952845769, 2.551325295214072, rest)


cdef inline vec exponent_error(vec a, vec half, vec exponent) noexcept nogil:
    """Exactly a half - exponent, where half = -a / 2. Without FMA, a is split in Veltkamp's way."""
    if FUSED:
        return multiply_add(a, half, -exponent)
    cdef vec high = a * splat(4097 if SINGLE else 134217729)
    high -= high - a
    cdef vec low = a - high
    return (splat(-0.5) * high * high - exponent) - high * low - splat(0.5) * low * low


cdef inline vec gelu_of(vec x, vec* slope) noexcept nogil:
    """x Phi(x), as max(x, 0) - a Phi(-a) with a = |x|."""
    cdef vec a = at_most(magnitude(x), splat(<real>(13.1 if SINGLE else 37.6)))
    cdef vec half = splat(-0.5) * a, exponent = a * half
    cdef Exponential e = split_exponential(exponent)
    cdef vec top = e.even + e.odd, bottom = tail_denominator(a)
    # In the tail, the exponential would magnify its argument's rounding error.
    top = multiply_add(top, exponent_error(a, half, exponent), top)
    cdef vec shared = top / ((e.even - e.odd) * bottom)
    cdef vec tail = shared * tail_numerator(a)
    cdef vec falling = multiply_add(splat(-0.3989422804014327) * a, shared * bottom, tail) * e.power
    slope[0] = choose(below(x, splat(0)), falling, splat(1) - falling)
    return multiply_add(-a * tail, e.power, at_least(x, splat(0)))


cdef inline vec taylor_series(vec squared, const int first, const int terms) noexcept nogil:
    """The sum of (-squared)^n / (2 n + first)! over that many n, for `first` up to 3."""
    cdef int n
    cdef double coefficient = 1
    for n in range(2, 2 * terms + first - 1):
        coefficient /= n
    cdef vec total = splat(<real>coefficient)
    for n in range(terms - 1, 0, -1):
        coefficient *= (2 * n + first) * (2 * n + first - 1)
        total = multiply_add(-total, squared, splat(<real>coefficient))
    return total


cdef inline vec sine_of(vec x, vec* slope) noexcept nogil:
    """Exact to its last places up to about 10^4 in float32 and 10^8 in float64; then bounded."""
    cdef vec rounder = splat(<real>(1.5 * (1LL << MANTISSA_BITS)))
    cdef vec turns = multiply_add(x, splat(0.3183098861837907), rounder) - rounder
    # Pi in four parts, the first three short enough for their products to be exact.
    x = multiply_add(turns, splat(<real>(-3.140625 if SINGLE else -3.1415926218032837)), x)
    x = multiply_add(
        turns, splat(<real>(-9.675025939941406e-4 if SINGLE else -3.1786509424591713e-8)), x
    )
    x = multiply_add(
        turns, splat(<real>(-1.5099067240953445e-7 if SINGLE else -1.2246467864107189e-16)), x
    )
    x = multiply_add(
        turns, splat(<real>(-5.126688303189038e-12 if SINGLE else -1.27366343270219e-24)), x
    )
    x = clip(x, 1.6)
    cdef vec half = splat(0.5) * turns, squared = x * x
    cdef vec odd = magnitude(half - ((half + rounder) - rounder))  # a half, or zero
    cdef vec sign = at_least(multiply_add(splat(-4), odd, splat(1)), splat(-1))
    slope[0] = sign * taylor_series(squared, 0, 7 if SINGLE else 12)
    x *= sign
    return multiply_add(-x * squared, taylor_series(squared, 3, 6 if SINGLE else 10), x)
