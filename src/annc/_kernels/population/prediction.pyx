"""A population's predictions. A task is one group's run of rows."""

from libc.string cimport memset


cdef struct MemberPrediction:
    const Members* members
    MemberArray inputs
    char* outputs  # (count, rows, outputs)
    bint wide  # they are doubles, not reals
    Py_ssize_t task_rows
    Py_ssize_t tasks_per_group
    Span round  # of tasks
    Prediction alone  # what an ordinary network's prediction needs, apart from its member
    vec* scratch
    Py_ssize_t scratch_per_part
    bint failed


cdef inline void write_members(
    MemberPrediction* job, Span group, Span rows, Matrix outputs, vec* lines
) noexcept nogil:
    cdef const Members* members = job.members
    cdef Py_ssize_t member, row, i, width = members.net.last.outputs.width
    cdef Py_ssize_t step = job.inputs.first.rows * width, count = rows.count * width
    cdef Py_ssize_t place = group.first * step + rows.first * width
    cdef real* plain = <real*>job.outputs + place
    cdef Units units = members.scalings.outputs
    for row in range(rows.count):
        for i in range(width):
            lines[row * width + i] = at(outputs, row, i)[0]
    if members.share_scaling and not units.scales:
        if group.count == LANES and count >= PIECE_LANES:
            unpack_panel(Matrix(lines, 1, 0), plain, step, 1, count)
        else:
            for i in range(count):
                for member in range(group.count):
                    plain[member * step + i] = (<real*>(lines + i))[member]
        return
    cdef double value
    for member in range(group.count):
        units = scaling_of(members, group.first + member).outputs
        units.wide = job.wide
        for i in range(width):
            for row in range(rows.count):
                value = (<real*>(lines + row * width + i))[member]
                value = in_units(<real>value, units, i) if units.scales else value
                put_result(job.outputs, place + member * step + row * width + i, value, units)


cdef inline bint predict_group(
    MemberPrediction* job, Py_ssize_t group, Span rows, LaneBlock* block
) noexcept nogil:
    cdef const Members* members = job.members
    cdef const Net* net = members.net
    cdef Span own = members_of(members, group)
    cdef Py_ssize_t end = rows.first + rows.count
    cdef Matrix outputs
    cdef vec nonfinite = splat(0)
    while rows.first < end:
        block.rows = rows.count = min(<Py_ssize_t>LANE_BLOCK_ROWS, end - rows.first)
        gather_lanes(
            members, own, &job.inputs, AS_INPUTS, Selection(NULL, rows.first, rows.count),
            block.gathered, block.inputs,
        )
        outputs = corner(block.values, 0, forward_members(
            net, members.parameters + group * members.group_size, block, NULL, False
        ))
        nonfinite = either_bits(nonfinite, either_bits(
            nonfinite_in(block.inputs, rows.count, net.first.inputs.width),
            nonfinite_in(outputs, rows.count, net.last.outputs.width),
        ))
        write_members(job, own, rows, outputs, block.gathered)
        rows.first += rows.count
    return all_zero(nonfinite)


cdef inline bint predict_member(
    MemberPrediction* job, Py_ssize_t member, Span rows, vec* scratch
) noexcept nogil:
    cdef const Members* members = job.members
    cdef Net net = members.net[0]
    cdef Prediction alone = job.alone
    cdef Py_ssize_t size = net.last.outputs.width * (sizeof(double) if job.wide else sizeof(real))
    net.parameters = members.parameters + member * members.group_size
    alone.net, alone.inputs = &net, rescaled_view(members, &job.inputs, member, AS_INPUTS)
    alone.units, alone.round, alone.scratch = scaling_of(members, member).outputs, rows, scratch
    alone.units.wide, alone.outputs = job.wide, job.outputs + member * alone.inputs.rows * size
    predict_part(&alone, 0, 1)
    return not alone.failed


cdef void predict_tasks(void* context, int part, int parts) noexcept nogil:
    cdef MemberPrediction* job = <MemberPrediction*>context
    cdef Span rows, own = partition(job.round.count, 1, part, parts)
    cdef Py_ssize_t task, group, total = job.inputs.first.rows
    cdef vec* scratch = job.scratch + part * job.scratch_per_part
    cdef LaneBlock block
    memset(&block, 0, sizeof(block))
    if job.members.in_lanes:
        block = take_lane_block(job.members.net, &scratch, total)
        block.deltas = no_matrix()
    for task in range(job.round.first + own.first, job.round.first + own.first + own.count):
        group, rows.first = task // job.tasks_per_group, task % job.tasks_per_group * job.task_rows
        rows.count = min(job.task_rows, total - rows.first)
        if not (
            predict_group(job, group, rows, &block) if job.members.in_lanes
            else predict_member(job, group, rows, scratch)
        ):
            job.failed = True


cdef inline Py_ssize_t group_row_work(const Members* members) noexcept nogil:
    return members.group_size * LANES + WORK_PER_ROW


cdef int predict_population(void* context, Runner* run) except -1 nogil:
    cdef MemberPrediction* job = <MemberPrediction*>context
    cdef Py_ssize_t work = job.task_rows * group_row_work(job.members)
    cdef Py_ssize_t tasks = job.members.groups * job.tasks_per_group
    job.round = Span(0, 0)
    while job.round.first < tasks and not job.failed:
        job.round.count = min(
            run.pool.size * ceiling_ratio(WORK_PER_ROUND, work), tasks - job.round.first
        )
        parallel_for(&run.pool, predict_tasks, job)
        job.round.first += job.round.count
        poll(run, job.round.count * work, 0)
    return 0
