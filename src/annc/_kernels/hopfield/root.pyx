"""Recall in a Hopfield memory."""
# needs: simd runtime

include "cells.pyx"
include "weights.pyx"
include "probe.pyx"
include "sums.pyx"
include "sweeps.pyx"
include "recall.pyx"
include "memory.pyx"
include "storkey.pyx"
