"""Memory, threads, interruptible tasks and random numbers."""
# needs: simd

include "buffer.pyx"
include "thread_pool.pyx"
include "tasks.pyx"
include "random.pyx"
