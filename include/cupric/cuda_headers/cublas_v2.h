#pragma GCC system_header
#if __has_include_next(<cublas_v2.h>)
#include_next <cublas_v2.h>
#else
#include <cuComplex.h>
#include <cuda_bf16.h>
#endif
