#pragma GCC system_header
#ifdef __CUDACC__
#include_next <math_functions.h>
#else
#include "cupric/kernel.hpp"
#endif
