"""What kernels are built with: numba's options, the cache, and vectors."""
