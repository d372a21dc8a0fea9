#pragma GCC system_header
#ifdef __CUDACC__
#include_next <cub/block/block_adjacent_difference.cuh>
#else
#include "cupric/detail/cpu_library/cub/neighbours.hpp"
#endif
