"""The vector type, and elementwise functions of it."""
# needs:

include "vector.pyx"
include "exponential.pyx"
include "special.pyx"
