"""The schema of a Perceptron."""

import numpy as np

from ..._perceptron.perceptron import Perceptron
from ..._perceptron.trace import PerceptronTrace
from .codecs import (
    COUNT,
    FLAG,
    KEY,
    TEXT,
    array,
    instance,
    list_of,
    number,
    optional,
    parameters,
    record,
)

_TRACED = "epochs inputs desired outputs errors weights thresholds initial_weights"
_PERCEPTRON = record(
    dict,
    parameters=parameters(
        learning_rate=0.1,
        activation="step",
        learn_threshold=True,
        pocket=True,
        max_iter=1000,
        shuffle=False,
        random_state=None,
    ),
    learned=optional(
        record(
            dict,
            neurons=array("f", 2),
            classes=instance(np.ndarray),
            names=optional(list_of(TEXT)),
            converged=FLAG,
            epochs=COUNT,
            rate=number("(0, 1]"),
            key=KEY,
            trace=optional(
                record(PerceptronTrace, **dict.fromkeys(_TRACED.split(), array("biuf", None)))
            ),
        )
    ),
)
SCHEMAS = {"Perceptron": (Perceptron, _PERCEPTRON)}
