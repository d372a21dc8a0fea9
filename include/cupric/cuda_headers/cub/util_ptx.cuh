#pragma GCC system_header
#ifdef __CUDACC__
#include_next <cub/util_ptx.cuh>
#else
#include "cupric/detail/cpu_library/cub/threads.hpp"
#endif
