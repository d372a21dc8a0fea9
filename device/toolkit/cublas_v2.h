// Replaces cuBLAS's, which is for the host. Files of kernels include it by habit, and get these types from it.
#pragma once

#if __has_include(<cuda_fp16.h>)
#include <cuComplex.h>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#endif
