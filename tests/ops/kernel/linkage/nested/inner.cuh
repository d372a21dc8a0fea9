#pragma once

#include "../shared_memory.cuh"
#include "innermost.cuh"

__device__ inline int from_inner() { return 10 * from_innermost(); }
