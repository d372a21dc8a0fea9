// Kernels that are put together from CUB's primitives.
#pragma once

#include <cub/cub.cuh>

template <int BLOCK_THREADS, int ITEMS_PER_THREAD>
__global__ void BlockSumKernel(const int* d_in, int* d_out) {
  typedef cub::BlockReduce<int, BLOCK_THREADS, cub::BLOCK_REDUCE_RAKING> BlockReduceT;
  __shared__ typename BlockReduceT::TempStorage temp_storage;

  int data[ITEMS_PER_THREAD];
  cub::LoadDirectStriped<BLOCK_THREADS>(threadIdx.x, d_in + blockIdx.x * BLOCK_THREADS * ITEMS_PER_THREAD,
                                        data);
  int aggregate = BlockReduceT(temp_storage).Sum(data);
  if (threadIdx.x == 0) d_out[blockIdx.x] = aggregate;
}

// A block to a row. It may have fewer threads than the most that is declared.
__global__ void ArgMaxKernel(const float* rows, int* indices, int width) {
  using Pair = cub::KeyValuePair<int, float>;
  using BlockReduce = cub::BlockReduce<Pair, 1024>;
  __shared__ BlockReduce::TempStorage storage;

  cub::ArgMax arg_max;
  Pair best{0, -1e30f};
  for (int i = threadIdx.x; i < width; i += blockDim.x)
    best = arg_max(best, Pair(i, rows[blockIdx.x * width + i]));
  best = BlockReduce(storage).Reduce(best, arg_max, blockDim.x);
  if (threadIdx.x == 0) indices[blockIdx.x] = best.key;
}

struct RunningTotal {
  int total;
  __device__ int operator()(int tile_total) {
    int before = total;
    total += tile_total;
    return before;
  }
};

// One block scans the whole array, a tile at a time.
__global__ void RunningScanKernel(int* d_data, int n) {
  using BlockLoad = cub::BlockLoad<int, 64, 4, cub::BLOCK_LOAD_WARP_TRANSPOSE>;
  using BlockStore = cub::BlockStore<int, 64, 4, cub::BLOCK_STORE_WARP_TRANSPOSE>;
  using BlockScan = cub::BlockScan<int, 64>;
  __shared__ union {
    BlockLoad::TempStorage load;
    BlockScan::TempStorage scan;
    BlockStore::TempStorage store;
  } temp_storage;

  RunningTotal prefix{0};
  for (int offset = 0; offset < n; offset += 64 * 4) {
    int items[4];
    BlockLoad(temp_storage.load).Load(d_data + offset, items, n - offset, 0);
    __syncthreads();
    BlockScan(temp_storage.scan).ExclusiveSum(items, items, prefix);
    __syncthreads();
    BlockStore(temp_storage.store).Store(d_data + offset, items, n - offset);
    __syncthreads();
  }
}

// Sorts a tile by descending score, with each score's position.
template <int BLOCK_THREADS, int ITEMS_PER_THREAD>
__launch_bounds__(BLOCK_THREADS) __global__ void RankScoresKernel(float* scores, int* positions) {
  using BlockRadixSort = cub::BlockRadixSort<float, BLOCK_THREADS, ITEMS_PER_THREAD, int>;
  extern __shared__ __align__(16) char sort_memory[];
  auto& storage = reinterpret_cast<typename BlockRadixSort::TempStorage&>(sort_memory);

  float keys[ITEMS_PER_THREAD];
  int values[ITEMS_PER_THREAD];
  cub::LoadDirectBlocked(threadIdx.x, scores, keys);
  for (int i = 0; i < ITEMS_PER_THREAD; i++) values[i] = threadIdx.x * ITEMS_PER_THREAD + i;
  BlockRadixSort(storage).SortDescendingBlockedToStriped(keys, values);
  cub::StoreDirectStriped<BLOCK_THREADS>(threadIdx.x, scores, keys);
  cub::StoreDirectStriped<BLOCK_THREADS>(threadIdx.x, positions, values);
}

// Keeps the first of each run in a tile of 128, and counts every value.
__global__ void UniqueKernel(const unsigned char* d_in, int* d_unique, int* d_count,
                             unsigned int* d_histogram) {
  using Discontinuity = cub::BlockDiscontinuity<int, 64>;
  using Scan = cub::BlockScan<int, 64, cub::BLOCK_SCAN_WARP_SCANS>;
  using Exchange = cub::BlockExchange<int, 64, 2>;
  using Histogram = cub::BlockHistogram<int, 64, 2, 8, cub::BLOCK_HISTO_ATOMIC>;
  __shared__ Discontinuity::TempStorage flag_storage;
  __shared__ Scan::TempStorage scan_storage;
  __shared__ Exchange::TempStorage exchange_storage;
  __shared__ Histogram::TempStorage histogram_storage;

  int items[2], heads[2], ranks[2], count;
  cub::LoadDirectBlocked(threadIdx.x, d_in, items);
  Histogram(histogram_storage).Histogram(items, d_histogram);
  Discontinuity(flag_storage).FlagHeads(heads, items, [](int a, int b) { return a != b; });
  Scan(scan_storage).ExclusiveSum(heads, ranks, count);
  Exchange(exchange_storage).ScatterToStripedFlagged(items, items, ranks, heads);
  cub::StoreDirectStriped<64>(threadIdx.x, d_unique, items, count);
  if (threadIdx.x == 0) *d_count = count;
}

// Eight threads to a row of a sparse matrix.
__global__ void SpmvKernel(float* y, const int* offsets, const int* columns, const float* values,
                           const float* x) {
  using WarpReduce = cub::WarpReduce<float, 8>;
  __shared__ typename WarpReduce::TempStorage temp_storage[8];
  int row = (blockIdx.x * blockDim.x + threadIdx.x) / 8;

  float sum = 0;
  for (int i = offsets[row] + threadIdx.x % 8; i < offsets[row + 1]; i += 8) sum += values[i] * x[columns[i]];
  sum = WarpReduce(temp_storage[threadIdx.x / 8]).Sum(sum);
  if (threadIdx.x % 8 == 0) y[row] = sum;
}

__global__ void RowMajorTidKernel(int* out) {
  out[threadIdx.x + 4 * (threadIdx.y + 3 * threadIdx.z)] = cub::RowMajorTid(4, 3, 2);
}
