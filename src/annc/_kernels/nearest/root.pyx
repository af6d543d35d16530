"""The exact search for the stored pattern nearest to a probe, for the dense memory."""
# needs: simd runtime hopfield

include "search.pyx"
include "bits.pyx"
include "values.pyx"
