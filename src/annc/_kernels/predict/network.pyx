"""NativeNetwork: a network's layer table, parameters and scaling, and prediction with them."""

cimport cython
cimport numpy as cnp
from libc.string cimport memcpy

from annc._kernels.predictor cimport NativeBase

import numpy as np


cdef extern from *:
    const bint FREE_THREADED "CYTHON_COMPILING_IN_CPYTHON_FREETHREADING"

cdef enum:
    SMALL_JOB_WORK = 1 << 23  # far too little for a second thread


cdef struct PredictionUnits:
    Rescaling inputs
    Units outputs


cdef cnp.ndarray result_array(int dimensions, cnp.npy_intp* shape, int dtype, out, inputs):
    """`out` if the kernels can fill it directly, else a new array."""
    cdef cnp.ndarray given
    if type(out) is cnp.ndarray:
        given = <cnp.ndarray>out
        if (
            cnp.PyArray_ISCARRAY(given)
            and cnp.PyArray_TYPE(given) == dtype
            and cnp.PyArray_NDIM(given) == dimensions
            and cnp.PyArray_CompareLists(cnp.PyArray_DIMS(given), shape, dimensions)
            # A single row is read whole before anything is written.
            and (cnp.PyArray_NDIM(inputs) == 1 or not np.may_share_memory(given, inputs))
        ):
            return given
    return cnp.PyArray_SimpleNew(dimensions, shape, dtype)


cdef copied(Matrix rows, Py_ssize_t count, Py_ssize_t width):
    cdef cnp.ndarray plain = np.empty((count, width), DTYPE)
    copy_rows(rows, count, width, <real*>cnp.PyArray_DATA(plain))
    return plain


cdef cnp.ndarray as_reals(values, Py_ssize_t count):
    return np.require(values, DTYPE, ["C", "A"]).reshape(count)


@cython.final
@cython.internal
cdef class NativeScaling:
    """A scaling, which never changes, so a call that holds one is safe from other threads."""

    cdef double[:, ::1] input_rows, output_rows
    cdef Rescaling inputs, targets, gradients  # by the outputs
    cdef PredictionUnits units
    cdef Buffer error_units
    cdef double largest_scale
    cdef object source

    def __cinit__(self, source):
        self.source, output_scales = source, source.output_scale
        self.input_rows = np.array([source.input_offset, 1 / source.input_scale], float)
        self.output_rows = np.array(
            [source.output_offset, 1 / output_scales, output_scales, 0 * output_scales], float
        )
        self.inputs = rescaling_from(self.input_rows)
        self.targets = rescaling_from(self.output_rows)
        self.units.inputs = self.inputs
        if self.targets.factors:
            self.gradients = Rescaling(&self.output_rows[3, 0], &self.output_rows[2, 0])
            self.units.outputs = Units(
                &self.output_rows[0, 0], &self.output_rows[2, 0], source.float64_outputs
            )
        cdef Py_ssize_t i, outputs = self.output_rows.shape[1]
        self.largest_scale = output_scales.max()
        self.error_units = allocate_zeros(ceiling_ratio(outputs, LANES))
        for i in range(outputs):
            (<real*>self.error_units.data)[i] = self.output_rows[2, i] / self.largest_scale


cdef Rescaling rescaling_from(double[:, ::1] rows):
    cdef Py_ssize_t i
    for i in range(rows.shape[1]):
        if rows[0, i] != 0 or rows[1, i] != 1:
            return Rescaling(&rows[0, 0], &rows[1, 0])
    return no_rescaling()


@cython.final
cdef class NativeNetwork(NativeBase):
    cdef Net net
    cdef Buffer layers, parameters
    cdef NativeScaling scaling
    # Threads that counted references to one scaling would take turns. So without the GIL they
    # borrow it, and it lives as long as the network.
    cdef list scalings
    cdef bint differentiable
    cdef tuple arguments
    cdef readonly Py_ssize_t parameter_count

    def __cinit__(self, sizes, activations, bint differentiable, scaling):
        """Takes (kind, height, steepness) for each layer. The parameters start at zero."""
        cdef const Py_ssize_t[::1] widths = np.array(sizes, np.intp)
        cdef Py_ssize_t i, depth = len(widths) - 1
        self.layers = allocate(vectors_for(depth * sizeof(Layer)))
        self.net.first = <Layer*>self.layers.data
        self.net.last = self.net.first + depth - 1
        for i in range(depth):
            kind, height, steepness = activations[i]
            self.net.first[i].activation = Activation(ACTIVATIONS[kind], height, steepness)
            self.parameter_count += (widths[i] + 1) * widths[i + 1]
        self.differentiable = differentiable
        self.arguments = tuple(sizes), tuple(activations), differentiable
        lay_out(&self.net, &widths[0])
        self.parameters = allocate_zeros(self.net.size + SPARE_VECTORS)
        self.net.parameters = self.parameters.data
        self.scalings = []
        self.set_scaling(scaling)

    @property
    def row_work(self):
        return self.net.row_work

    @property
    def block_rows(self):
        return self.net.block_rows

    cdef inline NativeScaling keep_scaling(self):
        """What a prediction must hold, since another thread may replace the scaling."""
        return None if FREE_THREADED else self.scaling

    def get_scaling(self):
        return self.scaling.source

    def set_scaling(self, source, parameters=None):
        """Sets both in one call, so that no interrupt comes between them."""
        cdef NativeScaling scaling = (
            <NativeScaling>source if type(source) is NativeScaling else NativeScaling(source)
        )
        if (
            scaling.input_rows.shape[1] != self.net.first.inputs.width
            or scaling.output_rows.shape[1] != self.net.last.outputs.width
        ):
            raise ValueError("the scaling does not fit the network")
        if parameters is not None:
            self.set_parameters(parameters)
        if FREE_THREADED:
            self.scalings.append(scaling)
        self.scaling = scaling

    def get_parameters(self):
        return self.unpadded(self.net.parameters)

    def set_parameters(self, parameters, bint interruptible=False):
        """An interrupt leaves them partly set, which suits only a network that is being built."""
        self.store(self.net.parameters, parameters, interruptible)

    def copy(self):
        cdef NativeNetwork twin = NativeNetwork(*self.arguments, self.scaling)
        memcpy(twin.net.parameters, self.net.parameters, self.net.size * sizeof(vec))
        return twin

    cdef cnp.ndarray unpadded(self, vec* flat):
        cdef cnp.ndarray plain = np.empty(self.parameter_count, DTYPE)
        exchange_parameters(&self.net, flat, <real*>cnp.PyArray_DATA(plain), False, False)
        return plain

    cdef int store(self, vec* flat, values, bint interruptible=False) except -1:
        cdef cnp.ndarray plain = as_reals(values, self.parameter_count)
        exchange_parameters(&self.net, flat, <real*>cnp.PyArray_DATA(plain), True, interruptible)
        return 0

    cpdef predict(self, inputs, out, int threads):
        """The result is `out` where that could be written directly, or None for unusable values."""
        cdef Prediction job
        _keep = self.keep_scaling()
        outputs = self.open_prediction(&job, <cnp.ndarray?>inputs, out)
        run_prediction(&job, threads)
        return None if job.failed else outputs

    cpdef predict_with_jacobian(self, inputs, out, jacobian_out, int threads):
        """As `predict`."""
        cdef Prediction job
        _keep = self.keep_scaling()
        cdef cnp.ndarray outputs = self.open_prediction(&job, <cnp.ndarray?>inputs, out)
        cdef int batched = cnp.PyArray_NDIM(outputs) - 1
        cdef cnp.npy_intp[3] shape = [
            job.inputs.rows, self.net.last.outputs.width, job.inputs.columns
        ]
        cdef cnp.ndarray jacobian = result_array(
            2 + batched, &shape[1 - batched], cnp.PyArray_TYPE(outputs), jacobian_out, inputs
        )
        job.jacobian = cnp.PyArray_DATA(jacobian)
        run_prediction(&job, threads)
        return None if job.failed else (outputs, jacobian)

    cdef object predict_if_plain(self, inputs, out):
        return self.predict(inputs, out, 1) if self.is_small_job(inputs, 1) else None

    cdef object differentiate_if_plain(self, inputs, out, jacobian_out):
        if not (self.differentiable and self.is_small_job(inputs, 1 + self.net.last.outputs.width)):
            return None
        return self.predict_with_jacobian(inputs, out, jacobian_out, 1)

    cdef inline bint is_small_job(self, inputs, Py_ssize_t passes) noexcept:
        cdef Py_ssize_t rows = self.plain_rows(inputs)
        return rows == 1 or 0 < <double>rows * passes * self.net.row_work < SMALL_JOB_WORK

    cdef inline Py_ssize_t plain_rows(self, inputs) noexcept:
        """As count_plain_rows, but a lone number is no row of inputs."""
        cdef Py_ssize_t rows = count_plain_rows(inputs, self.net.first.inputs.width)
        return rows if rows and cnp.PyArray_NDIM(inputs) else 0

    def layer_outputs(self, cnp.ndarray inputs not None, int threads):
        cdef Prediction job
        cdef Py_ssize_t i, hidden_layers = self.net.last - self.net.first
        cdef Buffer pointers = allocate(vectors_for(hidden_layers * sizeof(real*)))
        _keep = self.keep_scaling()
        outputs = self.open_prediction(&job, inputs, None)
        job.hidden_outputs = <real**>pointers.data
        rows = np.shape(outputs)[:outputs.ndim - 1]
        hidden = []
        for i in range(hidden_layers):
            hidden.append(np.empty((*rows, self.net.first[i].outputs.width), DTYPE))
            job.hidden_outputs[i] = <real*>cnp.PyArray_DATA(hidden[i])
        run_prediction(&job, threads)
        return None if job.failed else [*hidden, outputs]

    cdef inline cnp.ndarray open_prediction(self, Prediction* job, cnp.ndarray inputs, out):
        """Returns the array that will hold the outputs."""
        cdef const PredictionUnits* units = &self.scaling.units
        open_view(&job.inputs, inputs, self.net.first.inputs.width, units.inputs)
        cdef int batched = cnp.PyArray_NDIM(inputs) == 2
        cdef cnp.npy_intp[2] shape = [job.inputs.rows, self.net.last.outputs.width]
        cdef int dtype = cnp.NPY_FLOAT if SINGLE and not units.outputs.wide else cnp.NPY_DOUBLE
        cdef cnp.ndarray outputs = result_array(
            1 + batched, &shape[1 - batched], dtype, out, inputs
        )
        job.net, job.units, job.failed = &self.net, units.outputs, False
        job.outputs, job.jacobian, job.hidden_outputs = cnp.PyArray_DATA(outputs), NULL, NULL
        return outputs
