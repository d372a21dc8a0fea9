// A tour calls every function of a family, and logs what each gave.
#pragma once

// Row k of the log has every thread's kth entry.
struct Log {
  __device__ explicit Log(double* rows) : next(rows + blockIdx.x * size() + rank()) {}
  __device__ static int size() { return blockDim.x * blockDim.y; }
  __device__ static int rank() { return threadIdx.y * blockDim.x + threadIdx.x; }

  template <class... Numbers>
  __device__ void operator()(Numbers... numbers) {
    ((*next = static_cast<double>(numbers), next += gridDim.x * size()), ...);
  }
  template <class T, int N>
  __device__ void all(const T (&items)[N]) {
    for (const T& item : items) (*this)(item);
  }

  double* next;
};

__device__ inline unsigned scrambled(unsigned x) {
  x = (x + 1) * 0x9e3779b1u;
  x = (x ^ x >> 15) * 0x85ebca6bu;
  return x ^ x >> 13;
}
