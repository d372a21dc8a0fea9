// Built with `nvcc -O3 -cubin`, this is what `cupric_kernel_bench --twin` loads.
#include "../examples/classic_kernels.cuh"
