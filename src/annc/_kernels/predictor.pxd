cdef class NativeBase:
    cdef object predict_if_plain(self, inputs, out)
    cdef object differentiate_if_plain(self, inputs, out, jacobian_out)
