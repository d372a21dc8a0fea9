// Sorting by comparison: rows that fit a block, several to a block if they are short, and for a user's
// comparison longer ones too, by merging sorted tiles.
//
// Each merge is divided into equal parts by binary searches (merge path). Under a comparison that is no
// order, the splits can cross. They are checked, and such a merge leaves its elements as they are, so none is
// ever lost.
//
// The config also has `before(a, b)`, and `merges` if rows may pass one tile. `tile_scratch` holds each
// tile's split, and `row_scratch` the last pass in which each row's splits crossed.
#pragma once

#include "device/kernels/common/block_reduce.cuh"
#include "device/kernels/sort/sort_pass.cuh"
#include "device/math/order.cuh"

namespace cupric::detail::kernels {

template <class Key, class Offset, bool HasPosition>
struct sort_item {
  Key key;
  Offset position;
};

template <class Key, class Offset>
struct sort_item<Key, Offset, false> {
  Key key;
};

/// How many of the first `count` elements of a merge come from `a`. Ties go to `a`.
template <class Config, class Index, class T>
__device__ __forceinline__ Index merge_path(const T* a, Index a_size, const T* b, Index b_size, Index count) {
  Index low = max(count - b_size, Index(0)), high = min(count, a_size);
  while (low < high) {
    const Index middle = (low + high) / 2;
    if (Config::before(b[count - 1 - middle].key, a[middle].key)) {
      high = middle;
    } else {
      low = middle + 1;
    }
  }
  return low;
}

template <class Config>
struct merge_tile {
  using key = typename Config::key;
  using offset = typename Config::offset;
  using item = sort_item<key, offset, Config::has_positions>;
  static constexpr int threads = Config::threads, items = Config::items, size = threads * items;

  const sort_pass& work;
  item* shared = shared_values<item, size, struct merged_tile>();
  item own[items];

  __device__ __forceinline__ void load(int place, long long from, offset position) {
    shared[place].key = static_cast<const key*>(work.keys)[from];
    if constexpr (Config::has_positions)
      shared[place].position = work.positions ? static_cast<const offset*>(work.positions)[from] : position;
  }

  __device__ __forceinline__ void store_all(long long first, int count) const {
    __syncthreads();
    for (int place = threadIdx.x; place < count; place += threads) {
      if (work.sorted_keys) static_cast<key*>(work.sorted_keys)[first + place] = shared[place].key;
      if constexpr (Config::has_positions) {
        if (work.is_last) {
          static_cast<long long*>(work.sorted_positions)[first + place] = shared[place].position;
        } else {
          static_cast<offset*>(work.sorted_positions)[first + place] = shared[place].position;
        }
      }
    }
  }

  __device__ __forceinline__ void put_own(int first, int count) {
#pragma unroll
    for (int k = 0; k < items; ++k) {
      if (k < count) shared[first + k] = own[k];
    }
  }

  /// Only neighbours change places, which keeps it stable.
  __device__ __forceinline__ void sort_own(int first, int count) {
#pragma unroll
    for (int k = 0; k < items; ++k) {
      if (k < count) own[k] = shared[first + k];
    }
    const auto order = [&](int k) {
      const bool swaps = k + 1 < count && Config::before(own[k + 1].key, own[k].key);
      const item earlier = swaps ? own[k + 1] : own[k], later = swaps ? own[k] : own[k + 1];
      own[k] = earlier, own[k + 1] = later;
    };
#pragma unroll 1
    for (int round = 0; round < count; round += 2) {
#pragma unroll
      for (int k = 0; k + 1 < items; k += 2) order(k);
#pragma unroll
      for (int k = 1; k + 1 < items; k += 2) order(k);
    }
    put_own(first, count);
  }

  /// Merges the runs from `begin` and from `middle` in place. This thread writes `count` items from `first`
  /// on, and `row` tells it from the threads of other rows. All threads call it.
  __device__ __forceinline__ void merge(int begin, int middle, int end, int first, int count, int row) {
    __shared__ int splits[threads];
    __shared__ bool crossed[threads];
    crossed[threadIdx.x] = false;
    __syncthreads();
    int a = count <= 0 ? middle
                       : begin + merge_path<Config>(shared + begin, middle - begin, shared + middle,
                                                    end - middle, first - begin);
    splits[threadIdx.x] = a;
    __syncthreads();
    if (count > 0) {
      const int a_end = first + count == end ? middle : splits[threadIdx.x + 1];
      int b = middle + first - a;
      const int b_end = middle + first + count - a_end;
      if (a > a_end || b > b_end) {
        crossed[row] = true;
      } else {
        item from_a = shared[min(a, end - 1)], from_b = shared[min(b, end - 1)];
#pragma unroll
        for (int k = 0; k < items; ++k) {
          const bool takes_b = b < b_end && (a >= a_end || Config::before(from_b.key, from_a.key));
          own[k] = takes_b ? from_b : from_a;
          const item next = shared[min(takes_b ? ++b : ++a, end - 1)];
          from_a = takes_b ? from_a : next, from_b = takes_b ? next : from_b;
        }
      }
    }
    __syncthreads();
    if (count > 0 && !crossed[row]) put_own(first, count);
    __syncthreads();
  }

  __device__ __forceinline__ void sort_tiles() {
    const int longest = min(work.length, 1LL * size), threads_per_row = (longest + items - 1) / items;
    const int rows_per_thread = work.tiles > 1 ? 1 : threads / threads_per_row;
    const long long first_row = 1LL * (blockIdx.x / work.tiles) * rows_per_thread;
    const long long along = 1LL * (blockIdx.x % work.tiles) * size, start = first_row * work.length + along;
    const int length = min(work.length - along, 1LL * size),
              rows = min(work.rows - first_row, 1LL * rows_per_thread);
#pragma unroll 4
    for (int place = threadIdx.x; place < rows * length; place += threads)
      load(place, start + place, along + place % length);
    __syncthreads();

    const int row = threadIdx.x / threads_per_row, thread_in_row = threadIdx.x % threads_per_row,
              row_start = row * length;
    const int count = row < rows ? min(length - thread_in_row * items, items) : 0;
    sort_own(row_start + thread_in_row * items, count);
#pragma unroll 1
    for (int run = 1; run < threads_per_row; run *= 2) {
      const int begin = (thread_in_row & -2 * run) * items;
      merge(row_start + begin, row_start + min(begin + run * items, length),
            row_start + min(begin + 2 * run * items, length), row_start + thread_in_row * items, count, row);
    }
    store_all(start, rows * length);
  }

  /// One tile of the result of a pass that merges, with positions in its row.
  struct merged_tile {
    __device__ __forceinline__ merged_tile(const sort_pass& work, long long number)
        : row(number / work.tiles), first(number % work.tiles * size), last(min(first + size, work.length)) {
      const long long run = 1LL * size << (work.number - 1);
      begin = first - first % (2 * run);
      middle = min(begin + run, work.length), end = min(middle + run, work.length);
      split = static_cast<long long*>(work.tile_scratch) + number;
    }
    __device__ __forceinline__ long long a_end() const { return last == end ? middle : split[1]; }

    long long row, first, last, begin, middle, end;
    long long* split;
  };

  __device__ __forceinline__ void find_or_check_split() const {
    const long long number = 1LL * blockIdx.x * threads + threadIdx.x;
    if (number >= work.rows * work.tiles) return;
    const merged_tile tile(work, number);
    if (work.stage == merge_stage::find_splits) {
      const auto* keys =
          static_cast<const sort_item<key, offset, false>*>(work.keys) + tile.row * work.length;
      *tile.split =
          tile.begin + merge_path<Config>(keys + tile.begin, tile.middle - tile.begin, keys + tile.middle,
                                          tile.end - tile.middle, tile.first - tile.begin);
    } else if (const long long taken = tile.a_end() - *tile.split;
               taken < 0 || taken > tile.last - tile.first) {
      static_cast<int*>(work.row_scratch)[tile.row] = work.number;
    }
  }

  __device__ __forceinline__ void merge_runs() {
    const merged_tile tile(work, blockIdx.x);
    const bool crossed = static_cast<const int*>(work.row_scratch)[tile.row] == work.number;
    const int count = tile.last - tile.first, from_a = crossed ? count : tile.a_end() - *tile.split;
    const long long start = tile.row * work.length;
    const long long a = crossed ? tile.first : *tile.split, b = tile.middle + tile.first - a;
#pragma unroll 4
    for (int place = threadIdx.x; place < count; place += threads)
      load(place, start + (place < from_a ? a + place : b + place - from_a), 0);
    const int first = threadIdx.x * items;
    merge(0, from_a, count, first, min(count - first, items), 0);
    store_all(start + tile.first, count);
  }
};

template <class Config>
__device__ __forceinline__ void merge_sort(const sort_pass& work) {
  merge_tile<Config> tile{work};
  if (work.stage == merge_stage::sort_tiles) return tile.sort_tiles();
  if constexpr (Config::merges)
    work.stage == merge_stage::merge ? tile.merge_runs() : tile.find_or_check_split();
}

}  // namespace cupric::detail::kernels
