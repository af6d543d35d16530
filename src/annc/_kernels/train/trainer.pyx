"""NativeTrainer: an optimiser's state for one network, and the passes that Python asks of it."""

cimport cython
cimport numpy as cnp
from libc.float cimport DBL_MAX
from libc.math cimport INFINITY
from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memcpy, memset

from annc._kernels.lock cimport ChangeLock


class NeedsScaling(Exception):
    """The data is too large for a network whose scaling is not fitted yet."""


@cython.final
@cython.internal
cdef class Snapshot:
    """The parameters, optimiser state and counters at one moment."""

    cdef Buffer arrays
    cdef Py_ssize_t size
    cdef Counters counters


@cython.final
cdef class NativeTrainer:
    """Each `data` argument is a `Dataset` of `_nn/dataset.py`."""

    cdef NativeNetwork network
    cdef Optimizer optimizer
    cdef Buffer state
    cdef Py_ssize_t state_size  # the optimiser's arrays, and then any average
    cdef vec* average
    cdef Counters counters
    cdef NativeScaling scaling  # the one that the average is in
    cdef int loss
    cdef double lowest_target, highest_target
    cdef Buffer quantiles
    cdef bytes frozen
    cdef double dropout
    cdef bint in_bfloat16
    cdef uint64_t key
    cdef object tuners
    # Kept from step to step, since for one row it takes longer to prepare than to learn.
    cdef Snapshot before_step
    cdef Loop row_loop
    cdef object row_memory

    def __cinit__(
        self, NativeNetwork network not None, dict optimizer, criterion, frozen, double dropout,
        double ema_decay, bint in_bfloat16, uint64_t key, tuners,
    ):
        """`criterion` is the loss's name, the range of its targets, and each output's quantile.

        `tuners(mode, threads)` gives the Tuner for passes that may use that many.
        """
        cdef Py_ssize_t outputs = network.net.last.outputs.width
        loss, (self.lowest_target, self.highest_target), quantiles = criterion
        self.quantiles = allocate_zeros(ceiling_ratio(outputs, LANES))
        quantiles = as_reals(quantiles, outputs)
        memcpy(self.quantiles.data, cnp.PyArray_DATA(quantiles), outputs * sizeof(real))
        self.frozen = bytes([i in frozen for i in range(network.net.last - network.net.first + 1)])
        self.tuners, self.in_bfloat16 = tuners, in_bfloat16
        self.scaling = network.scaling
        self.network, self.optimizer = network, read_optimizer(optimizer, ema_decay)
        self.loss, self.dropout, self.key = LOSSES[loss], dropout, key
        self.state_size = (self.optimizer.state_arrays + (ema_decay > 0)) * network.net.size
        self.state = allocate_zeros(self.state_size + SPARE_VECTORS)
        if ema_decay > 0:
            self.average = self.state.data + self.state_size - network.net.size

    @property
    def iterations(self):
        return self.counters.iterations

    @property
    def epochs(self):
        return self.counters.epochs

    def get_state(self):
        """The counters, and the arrays of state in the public order of the parameters."""
        self.updated_scaling()
        return self.counters, [
            self.network.unpadded(self.state.data + i * self.network.net.size)
            for i in range(self.state_size // self.network.net.size)
        ]

    def set_state(self, Counters counters, arrays):
        cdef Py_ssize_t i
        if len(arrays) != self.state_size // self.network.net.size:
            raise ValueError("the state is not this optimiser's")
        for i in range(len(arrays)):
            self.network.store(self.state.data + i * self.network.net.size, arrays[i])
        self.counters = counters

    def averaged_network(self):
        self.updated_scaling()
        cdef NativeNetwork twin = self.network.copy()
        memcpy(twin.net.parameters, self.averaged(), twin.net.size * sizeof(vec))
        return twin

    cdef inline NativeScaling updated_scaling(self):
        """The network's. Where that has changed, the average starts again in the new units."""
        cdef NativeScaling scaling = self.network.scaling
        if self.average != NULL and scaling is not self.scaling:
            with cython.critical_section(self):
                self.scaling = scaling
            memcpy(self.average, self.network.net.parameters, self.network.net.size * sizeof(vec))
        return scaling

    cdef vec* averaged(self) noexcept:
        """The parameters themselves, while there is no average."""
        has_average = self.average != NULL and self.counters.iterations > 0
        return self.average if has_average else self.network.net.parameters

    cpdef Snapshot snapshot(self, Snapshot saved=None):
        """Overwrites an earlier one if it is given, since fresh memory is slow to touch."""
        cdef Py_ssize_t size = self.network.net.size
        if saved is None or saved.size != size + self.state_size:
            saved = Snapshot.__new__(Snapshot)
            saved.arrays, saved.size = allocate(size + self.state_size), size + self.state_size
        saved.counters = self.counters
        memcpy(saved.arrays.data, self.network.net.parameters, size * sizeof(vec))
        memcpy(saved.arrays.data + size, self.state.data, self.state_size * sizeof(vec))
        return saved

    cpdef restore(self, Snapshot saved):
        cdef Py_ssize_t size = self.network.net.size
        if saved is None or saved.size != size + self.state_size:
            raise ValueError("the snapshot is not this trainer's")
        self.counters = saved.counters
        memcpy(self.network.net.parameters, saved.arrays.data, size * sizeof(vec))
        memcpy(self.state.data, saved.arrays.data + size, self.state_size * sizeof(vec))

    def reject_epoch(self, Snapshot before):
        """Goes back with no momentum. The next epoch is still shuffled anew."""
        cdef int64_t rows_presented = self.counters.rows_presented
        self.restore(before)
        self.counters.epochs += 1
        self.counters.rows_presented = rows_presented
        if self.optimizer.state_arrays:
            memset(self.state.data, 0, self.network.net.size * sizeof(vec))

    def count(self, int64_t iterations, int64_t epochs):
        """For updates that Python makes."""
        self.counters.iterations += iterations
        self.counters.epochs += epochs

    cpdef bint is_finite(self):
        """The velocity is skipped: where it is not finite, neither is its parameter."""
        cdef Py_ssize_t size = self.network.net.size
        return all_finite(self.network.net.parameters, size) and (
            self.optimizer.state_arrays < 2 or all_finite(self.state.data + size, size)
        )

    def check(self, data, double largest_allowed):
        """See check_dataset."""
        cdef Loop loop
        _keep = self.plan(&loop, CHECK, data, 0, 1)
        return check_dataset(&loop, largest_allowed)

    def evaluate(self, data, int threads, bint averaged=False):
        """The mean loss, and the sum of squared errors in the user's units."""
        cdef Loop loop
        _keep = self.plan(&loop, EVALUATE, data, 0, threads)
        cdef Net net = loop.net[0]
        if averaged:
            net.parameters, loop.net = self.averaged(), &net
        self.run_loop(&loop, threads)
        return loop.loss / loop.dataset.rows, loop.squared_error * loop.sse_factor

    def gradient(self, data, int threads):
        """The mean loss and its gradient, without the L2 penalty."""
        cdef Loop loop
        _keep = self.plan(&loop, DIFFERENTIATE, data, 0, threads)
        self.run_loop(&loop, threads)
        return loop.loss / loop.dataset.rows, self.network.unpadded(loop.gradient)

    def step(self, data, double rate, double largest_allowed, int threads, bint are_gradients):
        """Updates once and returns the mean loss, or changes nothing and returns infinity.

        With `are_gradients`, the targets are a loss's derivatives by the outputs.
        """
        cdef Loop loop
        _keep = self.plan(&loop, TRAIN, data, 0, threads, are_gradients)
        return self.take_step(&loop, rate, largest_allowed, threads)

    def step_if_plain(
        self, inputs, targets, double rate, ChangeLock lock not None, bint are_gradients=False
    ):
        """As `step`, but it takes anything, and keeps the GIL.

        It returns infinity unless it gets one usable row, for a small network whose lock is free.
        """
        cdef const Net* net = &self.network.net
        cdef NativeScaling scaling
        cdef Loop* loop = &self.row_loop
        if type(targets) is not cnp.ndarray and isinstance(targets, (float, int, cnp.generic)):
            targets = cnp.PyArray_FROM_O(targets)
        if net.row_work >= WORK_WORTH_RELEASING_GIL or self.network.plain_rows(inputs) != 1 or not (
            count_plain_rows(targets, net.last.outputs.width) == 1
            or net.last.activation.kind == SOFTMAX and not are_gradients
            and count_plain_rows(targets, 1) == 1
        ):
            return INFINITY
        if not lock.try_acquire():
            return INFINITY
        try:
            scaling = self.updated_scaling()
            if self.row_memory is None:
                self.row_memory = self.plan(loop, TRAIN, (inputs, targets, None, 1, None), 0, 1)
            open_dataset(&loop.dataset, net, scaling, inputs, targets, None, are_gradients)
            loop.criterion.loss = GIVEN if are_gradients else self.loss
            loop.criterion.error_units = scaling.error_units.data
            return self.take_step(loop, rate, INFINITY, 1)
        except UnusableValue:
            return INFINITY
        finally:
            lock.release()

    cdef double take_step(
        self, Loop* loop, double rate, double largest_allowed, int threads
    ) except? -1:
        check_dataset(loop, largest_allowed)
        loop.mode, loop.rates, loop.rate_count = TRAIN, &rate, 1
        self.before_step = self.snapshot(self.before_step)
        cdef bint succeeded = False
        try:
            succeeded = self.run_loop(loop, threads) and self.is_finite()
        finally:
            if not succeeded:
                self.restore(self.before_step)
        return loop.loss / loop.dataset.rows if succeeded else INFINITY

    def train(
        self, data, const double[:, ::1] rates, double[::1] losses, double[::1] sse, *,
        Py_ssize_t batch_size, bint shuffle, double target_sse, double loss_limit, int threads,
        on_pause,
    ):
        """Runs an epoch for each row of rates. Returns how many it ran, or 0 on divergence."""
        cdef Epochs job
        cdef Loop* loop = &job.loop
        _keep = self.plan(loop, TRAIN, data, batch_size, threads)
        loop.shuffled = shuffle and loop.batch_size < loop.dataset.rows
        loop.loss_limit = min(loss_limit, DBL_MAX)
        job.epochs = min(len(rates), len(losses), len(sse))
        job.rates, job.losses, job.sse = &rates[0, 0], &losses[0], &sse[0]
        loop.rate_count = rates.shape[1]
        job.target_sse = target_sse
        return run_tuned_task(
            run_epochs, &job, job.epochs * work_in(loop), threads, on_pause,
            self.tuner_for(TRAIN, threads),
        )

    cdef inline tuner_for(self, int mode, int threads):
        return self.tuners(mode, threads) if threads > 1 else None

    cdef int run_loop(self, Loop* loop, int threads) except -1:
        tuner = self.tuner_for(loop.mode, threads)
        return run_tuned_task(run_pass, loop, work_in(loop), threads, None, tuner)

    cdef tuple plan(
        self, Loop* loop, int mode, data, Py_ssize_t batch_size, int threads,
        bint are_gradients=False,
    ):
        """A batch size of 0 means all rows. The result owns memory that the loop points into."""
        cdef const Net* net = &self.network.net
        cdef NativeScaling scaling = self.updated_scaling()
        cdef NativeEmbeddingTrainer stage
        inputs, targets, weights, mean_weight, embedding = data
        loop.embedding_state = NULL
        if embedding is not None:
            stage, entries = <NativeEmbeddingTrainer?>embedding[0], embedding[1]
            loop.embedded_net = net[0]
            net = &loop.embedded_net
            stage.embedding.attach(
                &loop.embedded_net, &loop.embedding, &loop.dataset.inputs, inputs, entries
            )
            if stage.state.gate_rate:
                loop.embedding_state = &stage.state
        open_dataset(&loop.dataset, net, scaling, inputs, targets, weights, are_gradients)
        if loop.dataset.rows == 0:
            raise ValueError("the dataset is empty")
        loop.mode, loop.net, loop.counters = mode, net, &self.counters
        loop.batch_size = batch_size if 0 < batch_size < loop.dataset.rows else (
            loop.dataset.rows
        )
        loop.shuffled, loop.key, loop.loss_limit = False, derive_key(self.key, 0), DBL_MAX
        loop.dropout = Dropout(self.dropout, derive_key(self.key, 1), 0)
        loop.criterion.loss = GIVEN if are_gradients else self.loss
        loop.criterion.error_units = scaling.error_units.data
        loop.criterion.quantiles = self.quantiles.data
        loop.frozen, loop.lowest = self.frozen, net.first + (not loop.embedding_state)
        while net.first < loop.lowest <= net.last and loop.frozen[loop.lowest - 1 - net.first]:
            loop.lowest += 1
        loop.criterion.lowest_target = self.lowest_target
        loop.criterion.highest_target = self.highest_target
        loop.sse_factor = scaling.largest_scale ** 2 * <double>mean_weight
        loop.optimizer, loop.rule.parameters = &self.optimizer, net.parameters
        loop.rule.velocity, loop.rule.second = self.state.data, self.state.data + net.size
        loop.rule.average, loop.rule.lane_rates = self.average, NULL
        loop.rate_factor, loop.in_bfloat16 = 1, self.in_bfloat16
        return scaling, allocate_scratch(loop, pool_size(threads))


cdef inline double work_in(const Loop* loop) noexcept:
    return <double>loop.dataset.rows * loop.net.row_work


cdef double check_dataset(Loop* loop, double largest_allowed) except -1:
    """The largest input or target after scaling. Raises UnusableValue or NeedsScaling."""
    loop.mode = CHECK
    if not run_task(run_pass, loop, work_in(loop), 1, None):
        raise UnusableValue
    cdef Magnitudes largest = loop.largest
    cdef bint scalable = loop.net.last.activation.kind == LINEAR and loop.criterion.loss != GIVEN
    if largest.inputs > largest_allowed or scalable and largest.targets > largest_allowed:
        raise NeedsScaling
    return max(largest.inputs, largest.targets)
