"""The perceptron. It needs float64, to tell ties from misses."""
# needs: simd runtime linalg data

include "neurons.pyx"
include "training.pyx"
