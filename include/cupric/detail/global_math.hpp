// <math.h>, without the `lerp` that libstdc++ makes global. CUDA has none, and CUDA code often defines its
// own.
#pragma once

#include <cmath>

#define lerp fabs
#include <math.h>
#undef lerp
