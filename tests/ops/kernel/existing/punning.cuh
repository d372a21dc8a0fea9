// Memory read as other types than it was written as. Under strict aliasing, each kernel gives a stale value.
#pragma once

__global__ void copy_through_int4(const float* in, float* out, int at) {
  __align__(16) float staged[8];
  for (int i = 0; i < 8; ++i) staged[i] = in[i] + 1;
  *reinterpret_cast<int4*>(out) = reinterpret_cast<const int4*>(staged)[at];
  out[4] = 7;
  *(int4*)&out[4 * at] = *(const int4*)in;
  out[8] = out[4];
}

__global__ void flip_sign_bit(float* a, int at) {
  a[0] = 2;
  *(unsigned*)&a[at] ^= 0x80000000U;
  a[1] = a[0];
}

struct packed_pair {
  short low, high;
};

__device__ inline void store_pair(void* place, short low, short high) {
  auto* pair = static_cast<packed_pair*>(place);
  pair->low = low;
  pair->high = high;
}

__global__ void reuse_shared_bytes(int* out, int at) {
  __shared__ alignas(16) char bytes[64];
  int* numbers = reinterpret_cast<int*>(bytes);
  numbers[0] = 1;
  store_pair(bytes + at, 2, 3);
  out[0] = numbers[0];
  out[1] = static_cast<int>(reinterpret_cast<unsigned long long>(bytes) % 16);
}
