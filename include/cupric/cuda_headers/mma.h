#pragma GCC system_header
#ifdef __CUDACC__
#include_next <mma.h>
#else
#include "cupric/detail/cpu_library/wmma.hpp"
#endif
