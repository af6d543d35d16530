"""The library's own exceptions."""

import os
import warnings


class DivergenceError(ArithmeticError):
    """Training blew up. The network and the optimiser are back at their last good state.

    Examples
    --------
    >>> trainer = annc.Trainer(annc.Network([1, 1], init=0), annc.SGD(100))
    >>> try:
    ...     trainer.fit([[1]], [1], epochs=50)
    ... except annc.DivergenceError:
    ...     trainer.learning_rate = 0.1
    >>> trainer.fit([[1]], [1], epochs=50).stop_reason
    'epochs'
    """


class FormatError(ValueError):
    """A model file is damaged, inconsistent, too large, too new, or not a model file at all.

    Examples
    --------
    >>> import io
    >>> try:
    ...     annc.load(io.BytesIO(b"not a model"))
    ... except annc.FormatError:
    ...     print("refused")
    refused
    """


def warn(message: str) -> None:
    """A UserWarning that points at the first line outside annc."""
    warnings.warn(
        message,
        skip_file_prefixes=(os.path.dirname(os.path.dirname(__file__)) + os.sep,),
        stacklevel=2,
    )
