#pragma once

#include <cupric/kernel.hpp>

__global__ void defined_in_a_file(int* out) { *out = 22; }
