#pragma GCC system_header
#ifdef __CUDACC__
#include_next <sm_20_atomic_functions.h>
#else
#include "cupric/kernel.hpp"
#endif
