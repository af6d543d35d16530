"""A network's layout, and its forward and backward passes."""
# needs: simd runtime linalg data

include "activations.pyx"
include "embedding.pyx"
include "layout.pyx"
include "forward.pyx"
include "input_stage.pyx"
include "losses.pyx"
include "backward.pyx"
