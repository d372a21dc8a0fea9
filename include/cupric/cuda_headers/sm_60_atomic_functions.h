#pragma GCC system_header
#ifdef __CUDACC__
#include_next <sm_60_atomic_functions.h>
#else
#include "cupric/kernel.hpp"
#endif
