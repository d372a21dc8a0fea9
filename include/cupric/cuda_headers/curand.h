#pragma GCC system_header
#if __has_include_next(<curand.h>)
#include_next <curand.h>
#else
#include <cuda_runtime.h>
#endif
