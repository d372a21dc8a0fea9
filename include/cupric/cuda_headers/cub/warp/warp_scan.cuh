#pragma GCC system_header
#ifdef __CUDACC__
#include_next <cub/warp/warp_scan.cuh>
#else
#include "cupric/detail/cpu_library/cub/scan.hpp"
#endif
