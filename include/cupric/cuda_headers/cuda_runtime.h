#pragma GCC system_header
#if __has_include(<crt/host_defines.h>) && __has_include_next(<cuda_runtime.h>)
#include_next <cuda_runtime.h>
#else
#define CUDART_VERSION 13000
#include "cupric/kernel.hpp"
#endif
