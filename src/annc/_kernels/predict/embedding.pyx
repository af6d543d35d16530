"""NativeEmbedding: an embedding's fields and parameters, and prediction through it."""

cimport cython
cimport numpy as cnp
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memcpy

import numpy as np


cdef const void* data_of(cnp.ndarray array, int dtype) except? NULL:
    if array is None or cnp.PyArray_TYPE(array) != dtype or not cnp.PyArray_ISCARRAY_RO(array):
        raise TypeError("encoded rows must be contiguous, and of the kernels' dtypes")
    return cnp.PyArray_DATA(array)


@cython.final
cdef class NativeEmbedding:
    """Takes (kind, column, width, rows, stride) for each field. The parameters start at zero."""

    cdef Embedding embedding
    cdef Buffer fields, parameters
    cdef Py_ssize_t field_count
    cdef Py_ssize_t gate_strips
    cdef Py_ssize_t table_rows, table_size  # over all the tables
    cdef Py_ssize_t size  # vectors of parameters
    cdef Py_ssize_t columns  # that encoded rows must have
    cdef Py_ssize_t indices  # that entries may have, or -1 if no field reads entries
    cdef Py_ssize_t spare  # vectors that a blend or a last row may read past the tables

    def __cinit__(self, list fields not None, NativeEmbedding like=None):
        """`like` is one to copy, whose fields are used instead."""
        cdef Field* field
        cdef Py_ssize_t i, width = 0, widest = 0
        self.field_count = len(fields) if like is None else like.field_count
        self.fields, self.indices = allocate(vectors_for(self.field_count * sizeof(Field))), -1
        for i in range(self.field_count):
            field = <Field*>self.fields.data + i
            if like is None:
                kind, field.column, field.width, field.rows, field.stride = fields[i]
                field.kind = FIELDS[kind]
            else:
                field[0] = like.embedding.first[i]
            field.output, field.first_row, field.table = width, self.table_rows, self.table_size
            self.add_field(field)
            width, widest = width + field.width, max(widest, field.width)
        if not 0 < width <= 1 << 24:
            raise ValueError("an embedding is too wide, or has no field")
        self.gate_strips = ceiling_ratio(width, LANES)
        for i in range(self.field_count):
            (<Field*>self.fields.data)[i].table += self.gate_strips * LANES
        self.size = self.gate_strips + ceiling_ratio(self.table_size, LANES)
        self.spare = widest // LANES + 2
        self.parameters = allocate_zeros(self.size + self.spare)
        field = <Field*>self.fields.data
        self.embedding = Embedding(
            field, field + self.field_count, width, self.parameters.data, Entries(NULL, NULL, NULL)
        )

    cdef int add_field(self, const Field* field) except -1:
        if not (
            0 <= field.column < 1 << 30 and 0 < field.width <= 1 << 24
            and 0 <= field.rows <= 1 << 24 and 0 <= field.stride <= 1
            and (field.rows > 0) == (field.kind in (LOOKUP, BAG))
            and self.table_size + <double>field.rows * field.width < 1 << 30
        ):
            raise ValueError("a field of an embedding is inconsistent")
        self.table_rows += field.rows
        self.table_size += field.rows * field.width
        if field.kind == DIRECT or field.kind == LOOKUP:
            self.columns = max(
                self.columns, field.column + (field.width if field.kind == DIRECT else 1)
            )
        elif self.indices < 0:
            self.indices = field.rows if field.kind == BAG else field.width
        else:
            raise ValueError("only one field of an embedding can read entries")
        return 0

    def get_parameters(self):
        """The gates, and then each table row by row."""
        cdef Py_ssize_t width = self.embedding.width
        cdef cnp.ndarray plain = np.empty(width + self.table_size, DTYPE)
        cdef real* out = <real*>cnp.PyArray_DATA(plain)
        memcpy(out, self.parameters.data, width * sizeof(real))
        memcpy(out + width, self.parameters.data + self.gate_strips, self.table_size * sizeof(real))
        return plain

    def set_parameters(self, parameters):
        cdef Py_ssize_t width = self.embedding.width
        cdef cnp.ndarray plain = as_reals(parameters, width + self.table_size)
        cdef real* given = <real*>cnp.PyArray_DATA(plain)
        memcpy(self.parameters.data, given, width * sizeof(real))
        memcpy(
            self.parameters.data + self.gate_strips, given + width, self.table_size * sizeof(real)
        )

    def copy(self):
        return self.holding(self.parameters.data)

    cdef NativeEmbedding holding(self, const vec* parameters):
        cdef NativeEmbedding twin = NativeEmbedding([], self)
        memcpy(twin.parameters.data, parameters, self.size * sizeof(vec))
        return twin

    def apply(self, cnp.ndarray encoded not None, entries):
        """A network's inputs, (rows, width)."""
        cdef Embedding embedding
        cdef ArrayView view
        self.open(&embedding, &view, encoded, entries)
        cdef Py_ssize_t strips = self.gate_strips
        cdef Buffer memory = allocate(view.rows * strips)
        embed(&embedding, &view, Selection(NULL, 0, view.rows), Matrix(memory.data, strips, 1))
        return copied(Matrix(memory.data, strips, 1), view.rows, embedding.width)

    def predict(
        self, NativeNetwork network not None, cnp.ndarray encoded not None, entries, int threads
    ):
        """The network's outputs, (rows, outputs)."""
        cdef Prediction job
        cdef Embedding embedding
        cdef Net net = network.net
        self.attach(&net, &embedding, &job.inputs, encoded, entries)
        cdef cnp.npy_intp[2] shape = [job.inputs.rows, net.last.outputs.width]
        cdef cnp.ndarray outputs = cnp.PyArray_SimpleNew(
            2, shape, cnp.NPY_FLOAT if SINGLE else cnp.NPY_DOUBLE
        )
        job.net, job.units, job.failed = &net, Units(NULL, NULL, False), False
        job.outputs, job.jacobian, job.hidden_outputs = cnp.PyArray_DATA(outputs), NULL, NULL
        run_prediction(&job, threads)
        if job.failed:
            raise ValueError("the network's outputs overflow: its weights are too large")
        return outputs

    cdef int attach(
        self, Net* net, Embedding* embedding, ArrayView* view, cnp.ndarray encoded, entries
    ) except -1:
        """Puts the embedding before a call's own copy of a net."""
        if net.first.inputs.width != self.embedding.width:
            raise ValueError("the embedding does not fit the network")
        net.embedding = embedding
        return self.open(embedding, view, encoded, entries)

    cdef int open(
        self, Embedding* embedding, ArrayView* view, cnp.ndarray encoded, entries
    ) except -1:
        """Fills in a call's own structs. `entries` is None, or (spans, indices, values)."""
        data_of(encoded, cnp.NPY_FLOAT)
        if cnp.PyArray_NDIM(encoded) != 2 or encoded.shape[1] < self.columns:
            raise ValueError("the embedding does not fit the rows")
        open_view(view, encoded, encoded.shape[1], no_rescaling())
        embedding[0] = self.embedding
        if self.indices >= 0:
            spans, indices, values = entries
            embedding.entries = self.checked_entries(view.rows, spans, indices, values)
        return 0

    cdef Entries checked_entries(
        self, Py_ssize_t rows, cnp.ndarray spans, cnp.ndarray indices, cnp.ndarray values
    ) except *:
        cdef Entries entries = Entries(
            <int64_t*>data_of(spans, cnp.NPY_INT64), <int32_t*>data_of(indices, cnp.NPY_INT32),
            <float*>data_of(values, cnp.NPY_FLOAT),
        )
        cdef Py_ssize_t row, i, count = min(cnp.PyArray_SIZE(indices), cnp.PyArray_SIZE(values))
        cdef bint is_sound = cnp.PyArray_SIZE(spans) == 2 * rows
        for row in range(rows if is_sound else 0):
            is_sound &= 0 <= entries.spans[2 * row] <= entries.spans[2 * row + 1] <= count
            for i in range(entries.spans[2 * row], entries.spans[2 * row + 1] if is_sound else 0):
                is_sound &= <size_t>entries.indices[i] < <size_t>self.indices
        if not is_sound:
            raise ValueError("the entries do not fit the embedding or the rows")
        return entries
