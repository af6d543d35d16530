"""What needs float64: column statistics, normal equations, and their solution."""
# needs: simd runtime linalg data nn predict train

include "columns.pyx"
include "normal_equations.pyx"
include "cholesky.pyx"
include "pseudo_inverse.pyx"
