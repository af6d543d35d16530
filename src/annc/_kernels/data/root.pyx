"""Reading the caller's arrays."""
# needs: simd runtime linalg

include "gather.pyx"
