#pragma GCC system_header
#ifdef __CUDACC__
#include_next <cooperative_groups/scan.h>
#else
#include "cupric/detail/cpu_library/group_algorithms.hpp"
#endif
