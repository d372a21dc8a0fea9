#pragma GCC system_header
#ifdef __CUDACC__
#include_next <cub/block/block_load.cuh>
#else
#include "cupric/detail/cpu_library/cub/arrangement.hpp"
#endif
