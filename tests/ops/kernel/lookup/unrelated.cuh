// Embedded beside the others, but included by no unit.
#pragma once

#include <cupric/kernel.hpp>

#define count 256

static __global__ void namesake(int* out) { *out = 302; }
