#pragma GCC system_header
#ifdef __CUDACC__
#include_next <device_atomic_functions.h>
#else
#include "cupric/kernel.hpp"
#endif
