#pragma GCC system_header
#if __has_include(<crt/host_defines.h>) && __has_include_next(<cuda.h>)
#include_next <cuda.h>
#else
#define CUDA_VERSION 13000
#include "cupric/kernel.hpp"
#endif
