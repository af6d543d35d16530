"""Matrix products."""
# needs: simd runtime

include "gemm.pyx"
include "bfloat16.pyx"
include "dots.pyx"
