"""The root of each kernel extension. A file may use what the files above it define.

They are included rather than imported because calls between extensions do not inline.
"""

cimport numpy as cnp

cnp.import_array()

include "vector.pyx"
include "exponential.pyx"
include "memory.pyx"
include "team.pyx"
include "tasks.pyx"
include "randomness.pyx"
include "products.pyx"
include "dots.pyx"
include "activations.pyx"
include "layout.pyx"
include "gather.pyx"
include "summary.pyx"
include "forward.pyx"
include "abreast.pyx"
include "losses.pyx"
include "gradients.pyx"
include "updates.pyx"
include "query.pyx"
include "jacobian.pyx"
include "prediction.pyx"
include "model.pyx"
include "examples.pyx"
include "lesson.pyx"
include "batch.pyx"
include "online.pyx"
include "epoch.pyx"
include "learner.pyx"
include "trace.pyx"
include "curvature.pyx"
include "neurons.pyx"
include "perceptron.pyx"
include "yardsticks.pyx"
