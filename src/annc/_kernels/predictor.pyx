"""Network's prediction methods. A Python frame would add 50% to the time for one row."""


cdef class NativeBase:
    """The base of every build's NativeNetwork.

    Each method takes anything, and gives None for all but a small, plain array of usable rows.
    """

    cdef object predict_if_plain(self, inputs, out):
        return None

    cdef object differentiate_if_plain(self, inputs, out, jacobian_out):
        return None


cdef class Predictor:
    """The fast path. A subclass checks and converts other input, and copies into an odd `out`."""

    cdef NativeBase network
    # A call borrows the network, since threads that counted references to it would take turns.
    cdef tuple replaced

    @property
    def _native(self):
        return self.network

    @_native.setter
    def _native(self, NativeBase network not None):
        self.replaced, self.network = (self.network, self.replaced), network

    def predict(self, X, *, out=None, threads=None):
        """Compute the outputs.

        A row gives the same bits alone, in any batch and on any number of threads.

        Parameters
        ----------
        X : array of shape (rows, inputs) or (inputs,)
            Real numbers, in any dtype and layout.
        out : ndarray, optional
            An array to fill, with the result's shape and dtype.
        threads : int, optional
            The most to use. Only a large batch gets several.

        Returns
        -------
        ndarray of shape (rows, outputs) or (outputs,)
            In your units.

        Raises
        ------
        ValueError
            If the shape is wrong, or a value is not finite. The message gives its row and column.

        Examples
        --------
        >>> annc.Network.from_weights([[[2], [-1]]]).predict([[3, 4], [1, 0]])
        array([[2.],
               [2.]], dtype=float32)
        """
        outputs = None
        if threads is None and self.network is not None:
            outputs = self.network.predict_if_plain(X, out)
        if outputs is None:
            outputs = self._predict(X, out, threads)
        return outputs if out is None or out is outputs else self._fill(out, outputs)

    def predict_with_jacobian(self, X, *, out=None):
        """Compute the outputs and their derivatives by the inputs, in one pass.

        Parameters
        ----------
        X : array of shape (rows, inputs) or (inputs,)
            As for `predict`.
        out : tuple of two ndarray, optional
            Arrays to fill, with the results' shapes and dtype.

        Returns
        -------
        outputs : ndarray
            As from `predict`.
        jacobian : ndarray
            As from `jacobian`.

        Raises
        ------
        ValueError
            As for `predict`, or if an activation has no derivative.

        Examples
        --------
        >>> annc.Network.from_weights([[[2], [-1]]]).predict_with_jacobian([3, 4])
        (array([2.], dtype=float32), array([[ 2., -1.]], dtype=float32))
        """
        cdef bint paired = type(out) is tuple and len(<tuple>out) == 2
        cdef tuple pair = None
        if (out is None or paired) and self.network is not None:
            first, second = <tuple>out if paired else (None, None)
            pair = self.network.differentiate_if_plain(X, first, second)
        if pair is None:
            pair = self._predict_with_jacobian(X, out)
        if out is None or out[0] is pair[0] and out[1] is pair[1]:
            return pair
        return self._fill_pair(out, pair)
