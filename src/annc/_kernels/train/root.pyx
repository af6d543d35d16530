"""Optimisers and the training loop."""
# needs: simd runtime linalg data nn predict

include "optimizers.pyx"
include "embedding.pyx"
include "dataset.pyx"
include "state.pyx"
include "batch.pyx"
include "online.pyx"
include "epoch.pyx"
include "trainer.pyx"
include "trace.pyx"
