#pragma GCC system_header
#if __has_include_next(<cublasLt.h>)
#include_next <cublasLt.h>
#else
#include <cuComplex.h>
#include <cuda_bf16.h>
#endif
