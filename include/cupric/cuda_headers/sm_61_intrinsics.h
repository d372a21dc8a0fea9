#pragma GCC system_header
#ifdef __CUDACC__
#include_next <sm_61_intrinsics.h>
#else
#include "cupric/kernel.hpp"
#endif
