"""NativePopulationTrainer: an optimiser's state for each member, and passes over the data."""

cimport cython
from libc.float cimport DBL_MAX
from libc.math cimport INFINITY
from libc.stdint cimport int64_t
from libc.string cimport memcpy, memset

import numpy as np


@cython.final
cdef class NativePopulationTrainer:
    """Each `data` argument is a `Dataset` whose arrays have a first axis of 1 or the count.

    `single` is a trainer of the template. It has the settings and the counters, which all share.
    """

    cdef NativePopulation population
    cdef NativeTrainer single
    cdef Buffer state
    cdef Py_ssize_t arrays, state_size  # of a group

    def __cinit__(self, NativePopulation population not None, NativeTrainer single not None):
        if single.network is not population.template:
            raise ValueError("the trainer is not the template's")
        self.population, self.single = population, single
        self.arrays = single.state_size // single.network.net.size
        self.state_size = self.arrays * population.members.group_size
        self.state = allocate_zeros(population.members.groups * self.state_size + SPARE_VECTORS)

    cdef inline vec* array_at(self, Py_ssize_t i):
        return self.state.data + i * self.population.members.group_size

    def get_state(self):
        """As NativeTrainer's, with a row for each member."""
        return self.single.counters, [
            self.population.unpadded(self.array_at(i), self.state_size) for i in range(self.arrays)
        ]

    def set_state(self, Counters counters, arrays):
        if len(arrays) != self.arrays:
            raise ValueError("the state is not this optimiser's")
        for i in range(self.arrays):
            self.population.store(self.array_at(i), self.state_size, arrays[i])
        self.single.counters = counters

    def snapshot(self):
        cdef const Members* members = &self.population.members
        cdef Snapshot saved = Snapshot.__new__(Snapshot)
        cdef Py_ssize_t size = members.groups * members.group_size
        saved.size = size * (1 + self.arrays)
        saved.arrays = allocate(saved.size)
        memcpy(saved.arrays.data, members.parameters, size * sizeof(vec))
        memcpy(saved.arrays.data + size, self.state.data, (saved.size - size) * sizeof(vec))
        return saved

    def exchange(self, Snapshot saved not None, chosen, bint restoring):
        """Copies the chosen members' parameters and state into the snapshot, or back."""
        cdef const Members* members = &self.population.members
        cdef const char[::1] flags = np.ascontiguousarray(chosen, bool).view(np.int8)
        cdef Py_ssize_t group, size = members.group_size
        cdef vec* own = members.parameters
        if saved.size != members.groups * size * (1 + self.arrays) or len(flags) != members.count:
            raise ValueError("the snapshot is not this trainer's")
        cdef vec* kept = saved.arrays.data
        for _ in range(2):
            for group in range(members.groups):
                copy_chosen(
                    members, group, &flags[members_of(members, group).first],
                    kept if restoring else own, own if restoring else kept, size,
                )
                own, kept = own + size, kept + size
            own, size = self.state.data, self.state_size

    def evaluate(self, data, int threads, bint averaged=False, gradient=False):
        """Each member's mean loss. With `gradient`, also that, without the L2 penalty."""
        cdef MemberEpochs job
        cdef Py_ssize_t count = self.population.members.count
        cdef double[:, :, ::1] results = np.empty((2, 1, count))
        cdef Buffer gradients
        _keep = self.plan(
            &job, DIFFERENTIATE if gradient else EVALUATE, data, 0, threads, False, np.ones(count),
            np.full(count, INFINITY), np.zeros(count, np.int8), np.zeros(count, np.int64),
        )
        job.losses, job.sse = &results[0, 0, 0], &results[1, 0, 0]
        cdef Py_ssize_t group, size = job.members.group_size
        if gradient or averaged and self.single.average and self.single.counters.iterations:
            gradients = allocate_zeros(job.members.groups * size + SPARE_VECTORS)
            job.state, job.state_size = gradients.data, size
            for group in range(0 if gradient else job.members.groups):
                memcpy(
                    gradients.data + group * size,
                    self.array_at(self.arrays - 1) + group * self.state_size, size * sizeof(vec),
                )
                job.members.parameters = gradients.data
        run_task(run_members, &job, member_work(&job), threads, None)
        losses = np.asarray(results[0, 0])
        return (losses, self.population.unpadded(job.state, size)) if gradient else losses

    def train(
        self, data, const double[:, ::1] ratios, double[:, ::1] losses, double[:, ::1] sse, *,
        rates, loss_limits, status, epochs_run, Py_ssize_t batch_size, bint shuffle,
        double target_sse, int threads, on_pause, bint are_gradients,
    ):
        """Runs an epoch for each row of `ratios`. See MemberEpochs. It changes no counter."""
        cdef MemberEpochs job
        cdef Share* share
        cdef char[MAX_LANES] everyone
        cdef int part
        _keep = self.plan(
            &job, TRAIN, data, batch_size, threads, are_gradients, rates, loss_limits, status,
            epochs_run,
        )
        if not losses.shape[1] == sse.shape[1] == job.members.count or 0 in np.shape(ratios):
            raise ValueError("the record does not fit the population")
        job.epochs = min(len(ratios), len(losses), len(sse))
        job.ratios, job.losses, job.sse = &ratios[0, 0], &losses[0, 0], &sse[0, 0]
        job.target_sse = target_sse
        for part in range(pool_size(threads)):
            share = job.shares + part
            share.loop.shuffled = shuffle and share.loop.batch_size < share.loop.dataset.rows
            share.loop.rate_count = ratios.shape[1]
        try:
            run_task(run_members, &job, member_work(&job), threads, on_pause)
        except BaseException:
            # A group in the middle of an epoch may be in the middle of a blow-up.
            memset(everyone, 1, MAX_LANES)
            for part in range(pool_size(threads)):
                if job.shares[part].epoch >= 0:
                    keep_chosen(&job, job.shares + part, everyone, True)
            raise

    def count(self, int64_t iterations, int64_t epochs, int64_t rows):
        self.single.count(iterations, epochs)
        self.single.counters.rows_presented += rows

    cdef list plan(
        self, MemberEpochs* job, int mode, data, Py_ssize_t batch_size, int threads,
        bint are_gradients, const double[::1] rates, const double[::1] loss_limits,
        char[::1] status, int64_t[::1] epochs_run,
    ):
        """The result owns memory that the job points into."""
        cdef const Members* members = &job.members
        cdef list owned = [self.population.open(&job.members)]
        inputs, targets, weights, mean_weight, _ = data
        cdef const double[::1] means = np.full(members.count, mean_weight, np.float64)
        if not len(rates) == len(loss_limits) == len(status) == len(epochs_run) == members.count:
            raise ValueError("the settings do not fit the population")
        job.rates, job.mean_weights, job.loss_limits = &rates[0], &means[0], &loss_limits[0]
        job.status, job.epochs_run, job.counters = &status[0], &epochs_run[0], self.single.counters
        job.state, job.state_size = self.state.data, self.state_size
        job.epochs, job.ratios, job.target_sse = 1, &rates[0], -DBL_MAX
        inputs = open_members(&job.data.inputs, inputs, members)
        targets = open_members(&job.data.targets, targets, members)
        job.data.weights = job.data.targets
        if weights is not None:
            weights = open_members(&job.data.weights, weights, members)

        cdef Buffer memory, shares = allocate(vectors_for(pool_size(threads) * sizeof(Share)))
        cdef Share* share
        cdef int part
        cdef Py_ssize_t kept = members.group_size + self.state_size
        job.shares = <Share*>shares.data
        for part in range(pool_size(threads)):
            share = job.shares + part
            owned.append(self.single.plan(
                &share.loop, mode, (inputs, targets, weights, 1, None), batch_size, 1, are_gradients
            ))
            memory = allocate(kept + members.in_lanes * lane_loop_size(members))
            owned.append(memory)
            share.net, share.kept, share.group, share.epoch = members.net[0], memory.data, part, -1
            share.loop.net, share.loop.counters = &share.net, &share.counters
            share.loop.rate_count = 1
            if members.in_lanes:
                take_lane_loop(&share.lanes, members, &share.loop, memory.data + kept)
        return [*owned, shares, means, rates, loss_limits, status, epochs_run]


cdef inline double member_work(const MemberEpochs* job) noexcept:
    cdef double rows = job.epochs * job.shares.loop.dataset.rows
    return rows * job.members.groups * group_row_work(&job.members)
