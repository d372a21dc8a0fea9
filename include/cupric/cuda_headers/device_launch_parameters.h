#pragma GCC system_header
#ifdef __CUDACC__
#include_next <device_launch_parameters.h>
#else
#include "cupric/kernel.hpp"
#endif
