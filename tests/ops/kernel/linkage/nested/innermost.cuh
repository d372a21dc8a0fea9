#ifndef TESTS_INNERMOST_CUH
#define TESTS_INNERMOST_CUH

#include <cupric/kernel.hpp>

__device__ inline int from_innermost() { return 7; }

#endif
