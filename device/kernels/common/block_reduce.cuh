// Combining a reducer's values within a thread, a warp, a block and a grid. Every order here is fixed, so
// results repeat bit for bit. Sums are pairwise within a batch and across threads, and compensated from batch
// to batch.
//
// The config of a reduction also has:
//   row                       the values that are the same along a row
//   row_loads, begin_row      which initialise them
//   row_stores, end_row       which write the row's results
//   row_warps                 the most warps that the threads along x make up
//   ordered                   a reducer may not commute, so each thread's part of a row is contiguous
// and each of its passes has a `reducer`, and a `finish` that stores the total in the `row`.
#pragma once

#include "device/kernels/common/operands.cuh"
#include "device/math/accumulators.cuh"

namespace cupric::detail::kernels {

/// A user's operator. It sees only real elements, so its identity need not reach the device.
template <class T, T (*Op)(T, T)>
struct combined_by {
  struct value {
    T total;
    bool exists;
  };
  static __device__ __forceinline__ value identity() { return {}; }
  static __device__ __forceinline__ value combine(const value& a, const value& b) {
    if (a.exists && b.exists) return {Op(a.total, b.total), true};
    return a.exists ? a : b;
  }
};

/// A way to total a pass's elements: `term` makes one a value of the `reducer`, and `complete` turns that
/// reducer's total into the pass's own.
template <class Reducer>
struct careful {
  using reducer = Reducer;
  static constexpr bool may_fail = false;
  static __device__ __forceinline__ auto term(const auto& element) { return element; }
  static __device__ __forceinline__ bool complete(const auto& found, auto& total) {
    total = found;
    return true;
  }
};

/// A quicker way, for a first try. If `complete` gives false, the elements must be totalled again.
template <class Reducer>
struct optimistic : careful<Reducer> {};

template <class First, class Rest>
struct optimistic<both<First, Rest>> {
  using first = optimistic<First>;
  using rest = optimistic<Rest>;
  using reducer = both<typename first::reducer, typename rest::reducer>;
  static constexpr bool may_fail = first::may_fail || rest::may_fail;
  static __device__ __forceinline__ typename reducer::value term(const auto& element) {
    return {first::term(element.first), rest::term(element.rest)};
  }
  static __device__ __forceinline__ bool complete(const auto& found, auto& total) {
    return first::complete(found.first, total.first) & rest::complete(found.rest, total.rest);
  }
};

template <class Reducer>
  requires requires { typename Reducer::plain; }
struct optimistic<Reducer> {
  using reducer = typename Reducer::plain;
  static constexpr bool may_fail = true;
  static __device__ __forceinline__ auto term(const auto& element) { return element.first; }
  static __device__ __forceinline__ bool complete(const auto& found, auto& total) {
    return Reducer::complete(found, total);
  }
};

/// Finding the extreme first, and then its position, takes fewer instructions.
template <class Extreme, class T, class Index, int Count>
__device__ __forceinline__ auto first_extreme(const located<T, Index> (&values)[Count]) {
  located<T, Index> first{values[0].best, limits<Index>::highest};
#pragma unroll
  for (int k = 1; k < Count; ++k) first.best = Extreme::combine(first.best, values[k].best);
#pragma unroll
  for (const auto& [best, position] : values) {
    const bool comes_first = ((best == first.best) | is_nan(best)) & (position < first.position);
    first.position = comes_first ? position : first.position;
  }
  return first;
}

/// Pairwise.
template <class Reducer, int Count>
__device__ __forceinline__ auto thread_reduce(typename Reducer::value (&values)[Count]) {
  if constexpr (Count > 2 && requires { requires real_type<typename Reducer::extreme::value>; })
    return first_extreme<typename Reducer::extreme>(values);
#pragma unroll
  for (int gap = 1; gap < Count; gap *= 2) {
#pragma unroll
    for (int k = 0; k + gap < Count; k += 2 * gap) values[k] = Reducer::combine(values[k], values[k + gap]);
  }
  return values[0];
}

/// A pass that only multiplies floats gives plain factors, not totals.
template <class Reducer>
concept multiplies_floats = requires { typename Reducer::factor; };

template <class Reducer>
__device__ __forceinline__ auto neutral_element() {
  if constexpr (multiplies_floats<Reducer>) {
    return typename Reducer::factor{1};
  } else {
    return Reducer::identity();
  }
}

/// What a pass's `element` gives.
template <class Reducer>
using element_for = decltype(neutral_element<Reducer>());

/// Writes the running products, and says whether each lies from 1 / `most` to `most`.
template <class T, int Count, class Real>
__device__ __forceinline__ bool multiply_plainly(const T (&factors)[Count], T (&products)[Count], Real most) {
  bool is_safe = true;
#pragma unroll
  for (int k = 0; k < Count; ++k) {
    products[k] = k == 0 ? factors[0] : products[k - 1] * factors[k];
    const auto size = scaled_number<T>::max_component(products[k]);
    is_safe &= (size >= 1 / most) & (size <= most);
  }
  return is_safe;
}

template <multiplies_floats Reducer, int Count>
__device__ __forceinline__ auto thread_reduce(typename Reducer::factor (&factors)[Count]) {
  typename Reducer::factor plain[Count];
  typename Reducer::value scaled[Count];
  if (multiply_plainly(factors, plain, Reducer::value::most)) {
    scaled[0].fraction = plain[Count - 1], scaled[0].steps = 0;
    return scaled[0];
  }
#pragma unroll
  for (int k = 0; k < Count; ++k) scaled[k] = factors[k];
  return thread_reduce<Reducer>(scaled);
}

/// Shuffles a value of any type, a word at a time.
template <class T, class Shuffle>
__device__ __forceinline__ T shuffled(T value, Shuffle shuffle) {
  unsigned words[(sizeof(T) + 3) / 4] = {};
  memcpy(words, &value, sizeof(T));
  // With a loop over pointers, the compiler can leave the words in local memory.
#pragma unroll
  for (unsigned k = 0; k < sizeof words / sizeof(unsigned); ++k) words[k] = shuffle(words[k]);
  memcpy(&value, words, sizeof(T));
  return value;
}

/// Gives the first of each group of `lanes` neighbours in a warp their total. `lanes` is a power of two.
template <class Reducer, int MaxLanes = warp_size>
__device__ __forceinline__ auto warp_reduce(typename Reducer::value value, int lanes = MaxLanes) {
#pragma unroll
  for (int gap = 1; gap < MaxLanes; gap *= 2) {
    if (gap >= lanes) break;
    value = Reducer::combine(
        value, shuffled(value, [&](unsigned word) { return __shfl_down_sync(~0U, word, gap); }));
  }
  return value;
}

/// Shared memory for values that may have constructors. Calls that name the same `Use` share it.
template <class T, int Count, class Use>
__device__ __forceinline__ T* shared_values() {
  alignas(T) __shared__ unsigned char bytes[Count * sizeof(T)];
  return reinterpret_cast<T*>(bytes);
}

struct row_totals;

/// Gives every thread along x their total. They are a power of two within a warp, or up to `MaxWarps` whole
/// ones.
template <class Reducer, int MaxWarps>
__device__ __forceinline__ auto combine_along_x(typename Reducer::value value) {
  int lanes = blockDim.x;
  if constexpr (is_same<Reducer, no_reducer>) {
    return value;
  } else if constexpr (MaxWarps == 1) {
    value = warp_reduce<Reducer>(value, lanes);
    if (lanes == 1) return value;
  } else {
    const int warps = lanes / warp_size, lane = threadIdx.x % warp_size;
    auto* totals = shared_values<typename Reducer::value, MaxWarps, row_totals>() + threadIdx.y * warps;
    value = warp_reduce<Reducer>(value);
    if (lane == 0) totals[threadIdx.x / warp_size] = value;
    __syncthreads();
    value = lane < warps ? totals[lane] : Reducer::identity();
    __syncthreads();
    value = warp_reduce<Reducer, MaxWarps>(value);
    lanes = warp_size;
  }
  return shuffled(value, [&](unsigned word) { return __shfl_sync(~0U, word, 0, lanes); });
}

/// Whether any of the rows whose threads call `combine_along_x` together wants to, which all then must.
template <int MaxWarps>
__device__ __forceinline__ bool any_row(bool wants) {
  if constexpr (MaxWarps == 1) return __any_sync(~0U, wants);
  return blockDim.y == 1 ? wants : __syncthreads_or(wants);
}

/// Whether this block is the last of `blocks` to arrive, and so sees what all of them wrote. The counter
/// wraps to zero for the next kernel.
__device__ __forceinline__ bool arrives_last(unsigned* arrivals, unsigned blocks) {
  // The barriers extend one thread's ordering to its block.
  __syncthreads();
  unsigned earlier = blocks;
  if (threadIdx.x == 0 && threadIdx.y == 0) {
#if __CUDA_ARCH__ >= 700
    asm volatile("atom.acq_rel.gpu.inc.u32 %0, [%1], %2;"
                 : "=r"(earlier)
                 : "l"(arrivals), "r"(blocks - 1)
                 : "memory");
#else
    __threadfence();
    earlier = atomicInc(arrivals, blocks - 1);
    __threadfence();
#endif
  }
  return __syncthreads_or(earlier == blocks - 1);
}

/// The total of one thread's share of the `count` values that the blocks of a split reduction wrote.
template <class Reducer, bool Ordered>
__device__ __forceinline__ auto combine_partials(const typename Reducer::value* partials, int thread,
                                                 int threads, int count) {
  const int each = (count + threads - 1) / threads;
  const int end = Ordered ? min(count, (thread + 1) * each) : count;
  accumulator<Reducer> sum;
  constexpr int batch = 4;
  const int step = Ordered ? 1 : threads;
#pragma unroll 1
  for (int first = Ordered ? thread * each : thread; first < end; first += batch * step) {
    typename Reducer::value parts[batch];
#pragma unroll
    for (int k = 0; k < batch; ++k)
      parts[k] = first + k * step < end ? partials[first + k * step] : Reducer::identity();
    sum.add(thread_reduce<Reducer>(parts));
  }
  return sum.total();
}

template <class Config>
__device__ __forceinline__ typename Config::row begin_row(const addressing<Config>& memory,
                                                          const typename Config::constants& constants,
                                                          const position<Config>& at) {
  packs<1, typename Config::row_loads> in;
  in.load(memory, at);
  typename Config::row row;
  Config::begin_row(constants, row, in);
  return row;
}

template <class Config>
__device__ __forceinline__ void end_row(const addressing<Config>& memory,
                                        const typename Config::constants& constants,
                                        const typename Config::row& row, const position<Config>& at) {
  packs<1, typename Config::row_stores> out;
  Config::end_row(constants, row, out);
  out.store(memory, at);
}

}  // namespace cupric::detail::kernels
