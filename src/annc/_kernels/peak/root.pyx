"""Loops that measure the hardware's limits, for the benchmarks."""
# needs: simd runtime linalg data

include "loops.pyx"
