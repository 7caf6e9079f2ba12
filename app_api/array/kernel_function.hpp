#pragma once

/// Marks arithmetic that Kokkos kernels share with the vector kernels, whose sources do not see Kokkos. It is always
/// inlined, and so takes on the instructions of its caller.
#if defined(__CUDACC__) || defined(__HIPCC__)
#define RONDO_KERNEL_FUNCTION __host__ __device__ inline
#else
#define RONDO_KERNEL_FUNCTION [[gnu::always_inline]] inline
#endif
