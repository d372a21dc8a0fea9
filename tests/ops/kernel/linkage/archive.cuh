#pragma once

#include <cupric/kernel.hpp>

__global__ void defined_in_the_archive(int* out) {
  extern __shared__ int archive_scratch[];
  archive_scratch[0] = 31;
  *out += archive_scratch[0];
}
