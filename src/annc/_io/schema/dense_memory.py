"""The schema of a dense memory."""

import numpy as np

from ..._memory.dense import DenseMemory
from .codecs import array, instance, optional, record

_MEMORY = record(
    dict, patterns=array("biuf", None), values=optional(instance(np.ndarray)), beta=instance(float)
)
SCHEMAS = {"DenseMemory": (DenseMemory, _MEMORY)}
