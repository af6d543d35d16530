"""NativePopulation: the members' parameters and scalings, and prediction with them."""

cimport cython
cimport numpy as cnp

import numpy as np


cdef enum:
    # Longer vectors waste more lanes on one network. At 16 lanes a group's parameters and Adam's
    # moments take 400 kB, and still fit a level 2 cache.
    MAX_PARAMETERS_PER_LANE = 128


@cython.final
@cython.internal
cdef class MemberScalings:
    """They never change, so a call that holds them is safe from other threads."""

    cdef list sources
    cdef Buffer table
    cdef bint is_wide

    def __cinit__(self, scalings, Py_ssize_t inputs, Py_ssize_t outputs):
        cdef NativeScaling own
        cdef Py_ssize_t i
        self.sources = [NativeScaling(each) for each in scalings]
        self.table = allocate(vectors_for(len(self.sources) * sizeof(MemberScaling)))
        for i, own in enumerate(self.sources):
            if (own.input_rows.shape[1], own.output_rows.shape[1]) != (inputs, outputs):
                raise ValueError("a scaling does not fit the population")
            self.is_wide |= own.units.outputs.wide
            (<MemberScaling*>self.table.data)[i] = MemberScaling(
                own.inputs, own.targets, own.gradients,
                Units(&own.output_rows[0, 0], &own.output_rows[2, 0], own.units.outputs.wide),
                own.error_units.data, own.largest_scale,
            )
        if not self.is_wide:  # or even the members that rescale nothing must convert
            for i, own in enumerate(self.sources):
                (<MemberScaling*>self.table.data)[i].outputs = own.units.outputs


@cython.final
cdef class NativePopulation:
    cdef NativeNetwork template
    cdef Members members
    cdef Buffer parameters
    cdef MemberScalings scalings

    def __cinit__(self, NativeNetwork template not None, Py_ssize_t count, scalings):
        """Of networks shaped as the template. The parameters start at zero."""
        cdef Members* members = &self.members
        cdef Py_ssize_t size = template.parameter_count
        if not 0 < count < (1LL << 40) // size:
            raise ValueError("the population's size is out of range")
        self.template = template
        members.net, members.count, members.parameter_count = &template.net, count, size
        # Lanes must save a few members at least what their empty neighbours cost.
        members.in_lanes = size <= MAX_PARAMETERS_PER_LANE * LANES and 3 * count >= LANES
        members.groups = ceiling_ratio(count, LANES if members.in_lanes else 1)
        members.group_size = size if members.in_lanes else template.net.size
        self.parameters = allocate_zeros(members.groups * members.group_size + SPARE_VECTORS)
        members.parameters = self.parameters.data
        self.set_scalings(scalings)

    @property
    def in_lanes(self):
        return self.members.in_lanes

    @property
    def row_work(self):
        """Of all the members."""
        return self.members.groups * group_row_work(&self.members)

    def set_scalings(self, scalings):
        """One for all, or one for each."""
        if len(scalings) not in (1, self.members.count):
            raise ValueError("the scalings do not fit the population")
        cdef const Net* net = self.members.net
        built = MemberScalings(scalings, net.first.inputs.width, net.last.outputs.width)
        with cython.critical_section(self):
            self.scalings = built

    cdef MemberScalings open(self, Members* members):
        """The result must outlive `members`."""
        cdef MemberScalings scalings
        with cython.critical_section(self):
            scalings = self.scalings
        members[0] = self.members
        members.scalings = <MemberScaling*>scalings.table.data
        members.share_scaling = len(scalings.sources) == 1
        return scalings

    def get_parameters(self):
        return self.unpadded(self.members.parameters, self.members.group_size)

    def get_member(self, Py_ssize_t member):
        """Its row of the parameters."""
        if not 0 <= member < self.members.count:
            raise IndexError(member)
        cdef Members own = self.members
        cdef Py_ssize_t group = member // LANES if own.in_lanes else member
        cdef Span span = members_of(&own, group)
        cdef cnp.ndarray plain = np.empty((span.count, own.parameter_count), DTYPE)
        own.count = span.count
        exchange_group(
            &own, 0, own.parameters + group * own.group_size, <real*>cnp.PyArray_DATA(plain), False
        )
        return plain[member - span.first]

    def set_parameters(self, parameters):
        self.store(self.members.parameters, self.members.group_size, parameters)

    cdef cnp.ndarray unpadded(self, vec* groups, Py_ssize_t step):
        cdef const Members* members = &self.members
        cdef cnp.ndarray plain = np.empty((members.count, members.parameter_count), DTYPE)
        cdef Py_ssize_t i
        for i in range(members.groups):
            exchange_group(members, i, groups + i * step, <real*>cnp.PyArray_DATA(plain), False)
        return plain

    cdef int store(self, vec* groups, Py_ssize_t step, values) except -1:
        cdef const Members* members = &self.members
        cdef cnp.ndarray plain = as_reals(values, members.count * members.parameter_count)
        cdef Py_ssize_t i
        for i in range(members.groups):
            exchange_group(members, i, groups + i * step, <real*>cnp.PyArray_DATA(plain), True)
        return 0

    def predict(self, cnp.ndarray inputs, int threads):
        """For (1 or count, rows, inputs). None if an input or an output is not finite."""
        cdef Members members
        cdef MemberPrediction job
        cdef MemberScalings scalings = self.open(&members)
        cdef const Net* net = members.net
        open_members(&job.inputs, inputs, &members)
        cdef Py_ssize_t rows = job.inputs.first.rows, work = group_row_work(&members)
        if job.inputs.first.columns != net.first.inputs.width or rows == 0:
            raise ValueError("the inputs do not fit the population")
        cdef cnp.npy_intp[3] shape = [members.count, rows, net.last.outputs.width]
        cdef cnp.ndarray outputs = cnp.PyArray_SimpleNew(
            3, shape, cnp.NPY_FLOAT if SINGLE and not scalings.is_wide else cnp.NPY_DOUBLE
        )
        job.members, job.outputs = &members, cnp.PyArray_BYTES(outputs)
        job.wide, job.failed = scalings.is_wide, False
        job.task_rows = min(rows, max(net.block_rows, WORK_PER_ROUND // work))
        job.tasks_per_group = ceiling_ratio(rows, job.task_rows)
        job.alone.net, job.alone.inputs, job.alone.failed = net, job.inputs.first, False
        job.alone.jacobian, job.alone.hidden_outputs = NULL, NULL
        job.scratch_per_part = (
            lane_block_size(net) if members.in_lanes else plan_scratch(&job.alone)
        )
        cdef Buffer scratch = allocate(pool_size(threads) * job.scratch_per_part)
        job.scratch = scratch.data
        run_task(predict_population, &job, <double>members.groups * rows * work, threads, None)
        return None if job.failed else outputs
