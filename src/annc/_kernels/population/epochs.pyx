"""Passes over the data for a whole population.

A thread takes one group through all the epochs while that is in its cache, and then the next. It
stops after a round of work and later goes on, so that the caller can pause for Ctrl-C.
"""

from libc.math cimport fabs
from libc.stdint cimport int64_t
from libc.string cimport memcpy, memset


cdef enum:
    # A member's status. Python has others, for which it is left as it is.
    RUNNING
    ON_TARGET
    DIVERGED

cdef struct Share:
    # One thread's part of the work.
    Loop loop
    Net net
    Counters counters
    LaneLoop lanes
    Py_ssize_t group
    Py_ssize_t epoch  # -1 before the group has begun
    vec* kept  # the parameters and the state that the group's stopped members end with

cdef struct MemberEpochs:
    Members members
    MemberData data
    Share* shares
    vec* state  # for each group: the optimiser's arrays and any average, or the gradient
    Py_ssize_t state_size
    Counters counters  # at the start
    Py_ssize_t epochs
    const double* ratios  # (epochs, rate_count), which multiply the members' rates
    double target_sse
    # These have an entry for each member.
    const double* rates
    const double* mean_weights
    const double* loss_limits
    char* status
    int64_t* epochs_run
    double* losses  # (epochs, count); a member that has stopped gets none
    double* sse


cdef inline vec* state_of(const MemberEpochs* job, Py_ssize_t group) noexcept nogil:
    return job.state + group * job.state_size


cdef void keep_chosen(
    const MemberEpochs* job, Share* share, const char* chosen, bint restoring
) noexcept nogil:
    cdef vec* kept = share.kept
    cdef vec* own = share.net.parameters
    cdef Py_ssize_t size = job.members.group_size
    for _ in range(2):
        copy_chosen(
            &job.members, share.group, chosen, kept if restoring else own,
            own if restoring else kept, size,
        )
        kept, own, size = kept + size, state_of(job, share.group), job.state_size


cdef inline bint is_any_running(const MemberEpochs* job, Span own) noexcept nogil:
    cdef Py_ssize_t i
    cdef bint found = False
    for i in range(own.count):
        found |= job.status[own.first + i] == RUNNING
    return found


cdef void begin_group(MemberEpochs* job, Share* share) noexcept nogil:
    cdef const Members* members = &job.members
    cdef Loop* loop = &share.loop
    cdef Span own = members_of(members, share.group)
    cdef const MemberScaling* scaling = scaling_of(members, own.first)
    cdef Py_ssize_t i, unit, member, size = members.group_size
    cdef vec* state = state_of(job, share.group)
    share.counters = job.counters
    share.net.parameters = loop.rule.parameters = members.parameters + share.group * size
    if loop.mode == TRAIN:
        loop.rule.velocity, loop.rule.second = state, state + size
        if loop.rule.average:
            loop.rule.average = state + job.state_size - size
        memcpy(share.kept, share.net.parameters, size * sizeof(vec))
        memcpy(share.kept + size, state, job.state_size * sizeof(vec))
    elif loop.mode == DIFFERENTIATE:
        loop.gradient = share.lanes.gradient = state
    if not members.in_lanes:
        loop.rate_factor, loop.criterion.error_units = job.rates[own.first], scaling.error_units
        loop.dataset.inputs = rescaled_view(members, &job.data.inputs, own.first, AS_INPUTS)
        loop.dataset.targets = rescaled_view(members, &job.data.targets, own.first, role_of(loop))
        loop.dataset.weights = rescaled_view(members, &job.data.weights, own.first, AS_GIVEN)
        return
    loop.rule.lane_rates = share.lanes.rates
    for i in range(LANES):
        member = own.first + min(i, own.count - 1)
        (<real*>share.lanes.rates)[i] = <real>job.rates[member]
        for unit in range(share.net.last.outputs.width):
            (<real*>(share.lanes.error_units + unit))[i] = (
                <const real*>scaling_of(members, member).error_units
            )[unit]


cdef void begin_epoch(MemberEpochs* job, Share* share) noexcept nogil:
    share.loop.rates = job.ratios + share.epoch * share.loop.rate_count
    begin_pass(&share.loop)
    memset(share.lanes.loss, 0, sizeof(share.lanes.loss))
    memset(share.lanes.squared_error, 0, sizeof(share.lanes.loss))


cdef void end_epoch(MemberEpochs* job, Share* share) noexcept nogil:
    """Records the losses, and stops the members that have diverged or reached the target."""
    cdef const Members* members = &job.members
    cdef Span own = members_of(members, share.group)
    cdef Py_ssize_t i, member, place
    cdef char[MAX_LANES] arrived
    cdef bint has_arrivals = False
    cdef double scale
    if not members.in_lanes:
        share.lanes.loss[0] = share.loop.loss
        share.lanes.squared_error[0] = share.loop.squared_error
    for i in range(own.count):
        member, arrived[i] = own.first + i, False
        if job.status[member] != RUNNING:
            continue
        place = share.epoch * members.count + member
        scale = scaling_of(members, member).largest_scale
        job.losses[place] = share.lanes.loss[i] / share.loop.dataset.rows
        job.sse[place] = share.lanes.squared_error[i] * scale * scale * job.mean_weights[member]
        job.epochs_run[member] += 1
        if not fabs(job.losses[place]) <= job.loss_limits[member]:
            job.status[member] = DIVERGED
        elif job.sse[place] <= job.target_sse:
            job.status[member], arrived[i], has_arrivals = ON_TARGET, True, True
    if has_arrivals:
        keep_chosen(job, share, arrived, False)
    share.counters.epochs += 1


cdef void end_group(MemberEpochs* job, Share* share) noexcept nogil:
    """A member that is not finite has diverged. Those that have stopped are put back."""
    cdef Span own = members_of(&job.members, share.group)
    cdef Py_ssize_t i, size = job.members.group_size
    cdef vec nonfinite = either_bits(
        nonfinite_in(Matrix(share.net.parameters, 0, 1), 1, size),
        nonfinite_in(Matrix(state_of(job, share.group), 0, 1), 1, job.state_size),
    )
    if not job.members.in_lanes:
        nonfinite = sum_of_lanes(nonfinite)
    for i in range(own.count):
        if job.status[own.first + i] == RUNNING and lane(nonfinite, i) != 0:
            job.status[own.first + i] = DIVERGED
    keep_chosen(job, share, job.status + own.first, True)


cdef void work_on_share(void* context, int part, int parts) noexcept nogil:
    cdef MemberEpochs* job = <MemberEpochs*>context
    cdef const Members* members = &job.members
    cdef Share* share = job.shares + part
    cdef Loop* loop = &share.loop
    cdef Py_ssize_t work = 0
    cdef Span own
    cdef ThreadPool alone
    alone.size = 1
    while share.group < members.groups and work < WORK_PER_ROUND:
        own = members_of(members, share.group)
        if share.epoch < 0:
            if not is_any_running(job, own):
                share.group += parts
                continue
            share.epoch = 0
            begin_group(job, share)
            begin_epoch(job, share)
        begin_block(loop)
        if members.in_lanes:
            pass_lane_block(loop, &share.lanes, members, own, &job.data)
        else:
            pass_block(loop, &alone)
        end_block(loop)
        work += loop.block.rows * group_row_work(members)
        if loop.position < loop.dataset.rows:
            continue
        end_epoch(job, share)
        share.epoch += 1
        if share.epoch < job.epochs and is_any_running(job, own):
            begin_epoch(job, share)
            continue
        if loop.mode == TRAIN:
            end_group(job, share)
        share.group, share.epoch = share.group + parts, -1


cdef int run_members(void* context, Runner* run) except -1 nogil:
    cdef MemberEpochs* job = <MemberEpochs*>context
    cdef Py_ssize_t slowest
    cdef int part
    while True:
        parallel_for(&run.pool, work_on_share, job)
        slowest = job.members.groups
        for part in range(run.pool.size):
            slowest = min(slowest, job.shares[part].group)
        if slowest == job.members.groups:
            return 0
        poll(run, WORK_PER_ROUND, slowest * job.shares.loop.dataset.rows // job.members.groups)
