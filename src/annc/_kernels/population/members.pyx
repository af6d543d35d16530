"""Where a population's parameters, scalings and data lie.

The members are stored in groups. Small networks have one in each lane, and a vector for each
parameter, in the public order. A larger one is a group by itself, in a network's flat layout.
"""

cimport numpy as cnp


cdef struct MemberScaling:
    Rescaling inputs
    Rescaling targets
    Rescaling gradients
    Units outputs
    const vec* error_units
    double largest_scale

cdef struct Members:
    const Net* net  # for the shapes alone
    vec* parameters
    Py_ssize_t count
    Py_ssize_t parameter_count  # of one
    bint in_lanes
    Py_ssize_t groups
    Py_ssize_t group_size  # in vectors
    const MemberScaling* scalings
    bint share_scaling

cdef struct MemberArray:
    ArrayView first  # the first member's rows
    Py_ssize_t stride  # in bytes, and zero where all share the rows


cdef inline Span members_of(const Members* members, Py_ssize_t group) noexcept nogil:
    if members.in_lanes:
        return Span(group * LANES, min(<Py_ssize_t>LANES, members.count - group * LANES))
    return Span(group, 1)


cdef inline const MemberScaling* scaling_of(const Members* members, Py_ssize_t i) noexcept nogil:
    return members.scalings + (0 if members.share_scaling else i)


cdef cnp.ndarray open_members(MemberArray* given, cnp.ndarray array, const Members* members):
    """Takes (1 or count, rows, columns), and returns the first member's."""
    if array is None or array.ndim != 3 or array.shape[0] not in (1, members.count):
        raise ValueError("the array does not fit the population")
    cdef cnp.ndarray first = array[0]
    open_view(&given.first, first, first.shape[1], no_rescaling())
    given.stride = cnp.PyArray_STRIDE(array, 0) if array.shape[0] > 1 else 0
    return first


cdef void exchange_group(
    const Members* members, Py_ssize_t group, vec* stored, real* plain, bint storing
) except *:
    """Copies between a group and `plain`, which has a row for each of all the members."""
    cdef Span own = members_of(members, group)
    cdef Py_ssize_t i, member, done = 0, count = members.parameter_count
    plain += own.first * count
    if not members.in_lanes:
        exchange_parameters(members.net, stored, plain, storing, False)
        return
    while storing and own.count == LANES <= count and done < count:
        done = min(done, count - LANES)  # the last square overlaps
        transpose_square(plain + done, count, stored + done, 1)
        done += LANES
    for member in range(own.count):
        for i in range(done, count):
            exchange(<real*>(stored + i) + member, plain + member * count + i, storing)


cdef bint copy_chosen(
    const Members* members, Py_ssize_t group, const char* chosen, const vec* source, vec* target,
    Py_ssize_t vectors
) noexcept nogil:
    """`chosen` has a flag for each of the group's members. Returns whether any is set."""
    cdef real[MAX_LANES] flags
    cdef Py_ssize_t i, count = members_of(members, group).count
    for i in range(LANES):
        flags[i] = chosen[min(i, count - 1)] != 0
    cdef vec marks = load_unaligned(flags)
    if all_zero(marks):
        return False
    for i in range(vectors):
        target[i] = choose(below(splat(0), marks), source[i], target[i])
    return True
