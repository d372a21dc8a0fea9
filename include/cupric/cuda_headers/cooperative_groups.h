#pragma GCC system_header
#ifdef __CUDACC__
#include_next <cooperative_groups.h>
#else
#include "cupric/detail/cpu_library/groups.hpp"
#endif
