"""Predictions and Jacobians."""
# needs: simd runtime linalg data nn

include "row_per_lane.pyx"
include "outputs.pyx"
include "jacobian.pyx"
include "loop.pyx"
include "network.pyx"
include "embedding.pyx"
