#pragma GCC system_header
#if __has_include(<crt/host_defines.h>) && __has_include_next(<cuda.h>)
#include_next <cuda.h>
#else
#include "cupric/kernel.hpp"
#endif
