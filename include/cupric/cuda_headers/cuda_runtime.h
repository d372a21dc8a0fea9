#pragma GCC system_header
#if __has_include(<crt/host_defines.h>) && __has_include_next(<cuda_runtime.h>)
#include_next <cuda_runtime.h>
#else
#include "cupric/kernel.hpp"
#endif
