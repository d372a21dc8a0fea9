#pragma once

#include <cupric/kernel.hpp>

#ifndef __CUDACC__
#include "host_only.hpp"
#endif

#define TALLY(linkage, name) linkage __device__ int name##_tally;
TALLY(static, own)
TALLY(inline, common)
static __device__ int plain_tally;
namespace {
__device__ int anonymous_tally;
}

static __device__ int& local_tally() {
  static int tally;
  return tally;
}

static __global__ void add_to_tallies(int amount) {
  int* const tallies[] = {&own_tally, &common_tally, &plain_tally, &anonymous_tally, &local_tally()};
  for (int* tally : tallies) *tally += amount;
}

static __global__ void read_tallies(int* out) {
  out[0] = own_tally, out[1] = common_tally, out[2] = plain_tally, out[3] = anonymous_tally,
  out[4] = local_tally();
}
