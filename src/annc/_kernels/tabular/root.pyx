"""Between a table's values and a network's inputs and outputs."""
# needs:

include "arrays.pyx"
include "cells.pyx"
include "transforms.pyx"
include "legacy.pyx"
include "bounds.pyx"
include "ensemble.pyx"
