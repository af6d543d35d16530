"""The extension for associative memories."""

include "simd/root.pyx"
include "runtime/root.pyx"
include "hopfield/root.pyx"
include "nearest/root.pyx"
