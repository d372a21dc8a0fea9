// Grid-stride loops in the usual spellings, and others that only look like them.
#pragma once

#define KERNEL_LOOP(i, n) \
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < (n); i += blockDim.x * gridDim.x)
#define STOP_AT(limit) \
  if (i >= (limit)) break
#define OWN_SLOT out[first]

// These number their steps, which shows the order on one core.

__global__ void number_plainly(int n, int* next, int* out) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) out[i] = next[0]++;
}

template <class Index>
__global__ void __launch_bounds__(256)
    number_with_names(int n, int* __restrict__ next, int* __restrict__ out) {
  const Index first = static_cast<Index>(blockIdx.x) * blockDim.x + threadIdx.x,
              stride = (Index)blockDim.x * gridDim.x;
  const Index count = n;
  if (n < 0) return;
#pragma unroll
  for (Index i = first; i < count; i += stride) {
    for (int turn = 0;; ++turn) {
      if (turn == 1) break;
      out[i] = next[0]++;
    }
  }
}

__global__ void number_by_macro(int n, int* next, int* out) {
  KERNEL_LOOP(index, n) { out[index] = next[0]++; }
}

__global__ void number_in_while(int n, int* next, int* out) {
  int tid = threadIdx.x + blockIdx.x * blockDim.x;
  while (tid < n) {
    out[tid] = next[0]++;
    tid += blockDim.x * gridDim.x;
  }
}

__global__ void record_each_step(int start, int n, int* out) {
  const int own = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y * blockDim.y + threadIdx.y;
  out += row * (n - start);
  for (int i = start + own; i < n; i += gridDim.x * blockDim.x) {
    if (i % 7 == 0) continue;
    out[i - start] += threadIdx.x + 100 * blockIdx.x + 10000 * gridDim.x + 1000000 * blockDim.x;
  }
}

/// Each step reads what the thread's last one wrote.
__global__ void chain(int n, int threads, int* out) {
  KERNEL_LOOP(i, n) out[i] = i < threads ? 1 : out[i - threads] + 1;
}

__global__ void count_near_the_limit(int* out) {
  const int own = blockIdx.x * blockDim.x + threadIdx.x;
  for (int i = own << 22; i < 0x50000000; i += gridDim.x << 28) ++out[own];
}

__global__ void fail_at(int n, int failing, cupric::span<int> out) {
  KERNEL_LOOP(i, n) { out[i == failing ? -1 : i] += 1; }
}

// None of these can be called again for each step.

__global__ void count_in_a_variable(int n, int* out) {
  int count = 0;
  KERNEL_LOOP(i, n) out[i] = ++count;
}

__global__ void count_through_a_cast(int n, int* out) {
  int count = 0;
  KERNEL_LOOP(i, n) out[i] = ++*(int*)&count;
}

__global__ void count_through_a_pointer(int n, int* out) {
  int count = 0;
  int* kept = &count;
  KERNEL_LOOP(i, n) out[i] = ++kept[0];
}

__global__ void read_before(int n, int* out) {
  const int first = blockIdx.x * blockDim.x + threadIdx.x, old = OWN_SLOT;
  KERNEL_LOOP(i, n) out[i] = old + 1;
}

__global__ void dereference_before(int n, int* out) {
  int* own = out + blockIdx.x * blockDim.x + threadIdx.x;
  const int old = (int)*own;
  KERNEL_LOOP(i, n) out[i] = old + 1;
}

__global__ void write_after(int n, int* out) {
  const int first = blockIdx.x * blockDim.x + threadIdx.x;
  KERNEL_LOOP(i, n) out[i] += 1;
  out[first] += 1;
}

__global__ void leave_early(int n, int* out) {
  KERNEL_LOOP(i, n) {
    if (i / 64 == 1) {
      STOP_AT(0);
    }
    out[i] = 1;
  }
}
