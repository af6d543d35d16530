"""Many networks of one shape."""
# needs: simd runtime linalg data nn predict train

include "members.pyx"
include "lanes.pyx"
include "prediction.pyx"
include "population.pyx"
include "learning.pyx"
include "epochs.pyx"
include "trainer.pyx"
