#pragma once

#include <cub/block/block_adjacent_difference.cuh>
#include <cub/block/block_discontinuity.cuh>
#include <cub/block/block_exchange.cuh>
#include <cub/block/block_histogram.cuh>
#include <cub/block/block_load.cuh>
#include <cub/block/block_merge_sort.cuh>
#include <cub/block/block_radix_sort.cuh>
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>
#include <cub/block/block_shuffle.cuh>
#include <cub/warp/warp_exchange.cuh>
#include <cub/warp/warp_merge_sort.cuh>
#include <cub/warp/warp_reduce.cuh>
#include <cub/warp/warp_scan.cuh>

#include "log.cuh"

// Associative, but not commutative: the last value that is a multiple of 5, or else the first.
struct LastMarked {
  __device__ int operator()(int a, int b) const { return b % 5 == 0 ? b : a; }
};

// Waits until the last user of the storage is done with it.
template <class Primitive, int Count = 1>
__device__ Primitive fresh(int which = 0) {
  __shared__ typename Primitive::TempStorage storage[Count];
  __syncthreads();
  return Primitive(storage[which]);
}

// Blocks are 16 by 4.
__global__ void tour_of_cub(double* rows) {
  Log log(rows);
  const int rank = Log::rank(), value = scrambled(rank) % 1000;
  const auto refill = [&](int(&items)[3]) {
    for (int i = 0; i < 3; ++i) items[i] = static_cast<int>(scrambled(3 * rank + i) % 64) - 20;
  };
  const auto less = [](int a, int b) { return a / 4 < b / 4; };
  const auto minus = [](int a, int b) { return a - b; };
  int items[3], results[3] = {}, others[3], result, other, total;

  using WarpReduce = cub::WarpReduce<float, 16>;
  const float sum = fresh<WarpReduce, 4>(rank / 16).Sum(1.0f / (1 + value), 13);
  const float segment =
      fresh<WarpReduce, 4>(rank / 16).HeadSegmentedSum(value, rank % 16 == 0 || value % 4 == 0);
  log(rank % 16 == 0 ? sum : 0, rank % 16 == 0 || value % 4 == 0 ? segment : 0);

  using WarpScan = cub::WarpScan<int, 8>;
  fresh<WarpScan, 8>(rank / 8).ExclusiveSum(value, result, total);
  log(result, total, fresh<WarpScan, 8>(rank / 8).Broadcast(value, 3));
  fresh<WarpScan, 8>(rank / 8).Scan(value, result, other, 7, LastMarked());
  log(result, other);

  const float block_sum =
      fresh<cub::BlockReduce<float, 16, cub::BLOCK_REDUCE_WARP_REDUCTIONS, 4>>().Sum(1.0f / (1 + value), 50);
  const int marked =
      fresh<cub::BlockReduce<int, 16, cub::BLOCK_REDUCE_RAKING, 4>>().Reduce(value, LastMarked());
  log(rank == 0 ? block_sum : 0, rank == 0 ? marked : 0);

  using BlockScan = cub::BlockScan<int, 16, cub::BLOCK_SCAN_RAKING, 4>;
  refill(items);
  fresh<BlockScan>().InclusiveSum(value, result, total);
  log(result, total);
  fresh<BlockScan>().ExclusiveScan(items, results, 11, LastMarked(), total);
  log.all(results), log(total);
  fresh<BlockScan>().InclusiveScan(items, items, LastMarked());
  log.all(items);

  using BlockExchange = cub::BlockExchange<int, 16, 3, false, 4>;
  refill(items);
  fresh<BlockExchange>().BlockedToStriped(items, results);
  log.all(results);
  fresh<BlockExchange>().WarpStripedToBlocked(items, results);
  log.all(results);
  for (int i = 0; i < 3; ++i) others[i] = (3 * rank + i) * 5 % 192;
  fresh<BlockExchange>().ScatterToBlocked(items, results, others);
  log.all(results);
  fresh<cub::WarpExchange<int, 3, 8>, 8>(rank / 8).StripedToBlocked(items, results);
  log.all(results);

  const auto differ = [](int a, int b, int place) { return a / 16 != b / 16 || place % 7 == 0; };
  fresh<cub::BlockDiscontinuity<int, 16, 4>>().FlagHeadsAndTails(results, others, 5, items, differ);
  log.all(results), log.all(others);
  fresh<cub::BlockAdjacentDifference<int, 16, 4>>().SubtractLeftPartialTile(items, results, minus, 100, 9);
  log.all(results);
  fresh<cub::BlockAdjacentDifference<int, 16, 4>>().SubtractRightPartialTile(items, results, minus, 100);
  log.all(results);
  fresh<cub::BlockShuffle<int, 16, 4>>().Up(items, results, result);
  fresh<cub::BlockShuffle<int, 16, 4>>().Rotate(value, other, 5);
  log.all(results), log(result, other);

  fresh<cub::BlockMergeSort<int, 16, 3, cub::NullType, 4>>().StableSort(items, less);
  log.all(items);
  refill(items);
  fresh<cub::WarpMergeSort<int, 3, 16>, 4>(rank / 16).StableSort(items, less);
  log.all(items);
}

// Blocks have 64 threads.
__global__ void tour_of_radix_sorts(double* rows) {
  Log log(rows);
  int keys[2], places[2];
  float reals[2];
  for (int i = 0; i < 2; ++i) {
    places[i] = 2 * threadIdx.x + i;
    keys[i] = static_cast<int>(scrambled(places[i]) % 999) - 500;
    reals[i] = keys[i] % 2 ? keys[i] / 7.0f : keys[i] * 0.0f;
  }
  fresh<cub::BlockRadixSort<int, 64, 2>>().SortDescending(keys, 2, 7);
  log.all(keys);
  fresh<cub::BlockRadixSort<int, 64, 2>>().Sort(keys);
  log.all(keys);
  fresh<cub::BlockRadixSort<float, 64, 2, int>>().Sort(reals, places);
  log.all(reals), log.all(places);
}

// Each row of the block has a reduction of its own.
__global__ void sum_each_row(int* sums) {
  const int sum = fresh<cub::BlockReduce<int, 64>, 3>(threadIdx.y).Sum(threadIdx.y + 1);
  if (threadIdx.x == 0) sums[threadIdx.y] = sum;
}

template <class... Primitives>
__device__ void log_sizes(Log& log) {
  log(sizeof(typename Primitives::TempStorage)...);
}

__global__ void storage_sizes(double* rows) {
  using namespace cub;
  Log log(rows);
  log_sizes<BlockReduce<float, 256>, BlockReduce<double, 100, BLOCK_REDUCE_RAKING>, BlockReduce<int, 20>,
            BlockScan<int, 256>, BlockScan<double, 100, BLOCK_SCAN_WARP_SCANS>, BlockScan<char, 32>,
            BlockScan<int, 1024, BLOCK_SCAN_WARP_SCANS>, BlockExchange<int, 128, 8>,
            BlockExchange<int, 128, 8, true>, BlockLoad<short, 128, 16, BLOCK_LOAD_TRANSPOSE>,
            BlockRadixSort<int, 1024, 1>, BlockRadixSort<int, 128, 16, double>,
            BlockRadixSort<int, 128, 1, NullType, 6>, BlockHistogram<unsigned char, 128, 4, 256>,
            BlockMergeSort<int, 128, 4, double>, WarpScan<int, 7>, WarpReduce<int, 7>>(log);
}
