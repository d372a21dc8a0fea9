#pragma GCC system_header
#ifdef __CUDACC__
#include_next <device_functions.h>
#else
#include "cupric/kernel.hpp"
#endif
