"""The float64 extension: all that the float32 one has, and what needs float64."""

include "engine.pyx"
include "statistics/root.pyx"
include "perceptron/root.pyx"
