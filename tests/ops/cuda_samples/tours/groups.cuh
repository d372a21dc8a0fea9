#pragma once

#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>
#include <cuda_pipeline.h>

#include <cuda/atomic>
#include <cuda/barrier>
#include <cuda/semaphore>

#include "log.cuh"

namespace cg = cooperative_groups;

struct Triple {
  short a;
  double b;
  int c;
};

template <class Group>
__device__ void visit_any_partition(Log& log, const Group& group) {
  const int whole = scrambled(Log::rank()) % 100;
  const float real = 1.0f / (1 + whole);
  log(group.size(), group.thread_rank(), group.meta_group_rank(), group.meta_group_size());
  log(group.shfl(whole, group.size() - 1), group.any(whole == 7), group.all(whole > 3));
  log(cg::reduce(group, real, cg::plus<float>()), cg::reduce(group, whole, cg::less<int>()));
  log(cg::reduce(group, whole, cg::bit_xor<int>()), cg::inclusive_scan(group, real));
  log(cg::exclusive_scan(group, whole), cg::exclusive_scan(group, whole, cg::greater<int>()));
}

template <class Group>
__device__ void visit_lanes(Log& log, const Group& group) {
  const int whole = scrambled(Log::rank()) % 100;
  const Triple moved = group.shfl_down(Triple{static_cast<short>(whole), whole / 8.0, -whole}, 3);
  int all_match;
  log(moved.a, moved.b, moved.c, group.shfl_up(whole, 2), group.ballot(whole & 1),
      group.match_any(whole % 3));
  log(group.match_all(Log::rank() / 16, all_match));
  log(all_match);
  visit_any_partition(log, group);
}

// Blocks are 16 by 8.
__global__ void tour_of_groups(double* rows) {
  Log log(rows);
  __shared__ cg::block_tile_memory<128> scratch;
  const cg::thread_block block = cg::this_thread_block(scratch);
  const cg::grid_group grid = cg::this_grid();
  log(block.thread_rank(), block.dim_threads().y, block.group_index().x, grid.thread_rank(),
      grid.num_blocks());
  block.barrier_wait(block.barrier_arrive());

  const auto large = cg::tiled_partition<64>(block);
  const auto warp = cg::tiled_partition<32>(large);
  const cg::thread_block_tile<8> eight = cg::tiled_partition<8>(warp);
  visit_any_partition(log, large);
  visit_any_partition(log, cg::tiled_partition<128>(block));
  visit_lanes(log, warp);
  visit_lanes(log, eight);
  log(eight.shfl_xor(Log::rank(), 5), eight.shfl(Log::rank(), 11));

  const auto some = cg::binary_partition(warp, scrambled(Log::rank()) % 3 == 0);
  visit_lanes(log, some);
  visit_lanes(log, cg::labeled_partition(warp, scrambled(Log::rank()) % 5));
  const auto four = cg::tiled_partition(some, 4);
  log(four.size(), four.thread_rank(), four.shfl(Log::rank(), 0));
  const cg::thread_group any = eight;
  log(any.size(), cg::tiled_partition(any, 2).thread_rank());

  __shared__ int totals[4];
  if (warp.thread_rank() == 0) totals[Log::rank() / 32] = 1000;
  block.sync();
  cuda::atomic_ref<int, cuda::thread_scope_block> total(totals[Log::rank() / 32]);
  log(cg::exclusive_scan_update(warp, total, Log::rank()));
  log(cg::inclusive_scan_update(warp, total, 2));
  cg::reduce_update_async(warp, total, 3, cg::plus<int>());
  block.sync();
  log(total.load());
}

__global__ void sum_of_remaining_lanes(unsigned remaining, int* out) {
  if (threadIdx.x >= remaining) return;
  out[threadIdx.x] = cg::reduce(cg::tiled_partition<32>(cg::this_thread_block()), 1, cg::plus<int>());
}

__global__ void large_tile_that_is_split(unsigned arrivals, int* out) {
  const auto tile = cg::tiled_partition<64>(cg::this_thread_block());
  if (threadIdx.x < arrivals) tile.sync();
  *out = 1;
}

// Logs what each member of the libcu++ classes that the samples leave out gives.
__global__ void tour_of_libcudacxx(double* rows, const int* in) {
  Log log(rows);
  const auto block = cg::this_thread_block();
  const int rank = Log::rank();
  __shared__ __align__(16) int staged[64];
  __shared__ cuda::barrier<cuda::thread_scope_block> copied, leaving;
  __shared__ cuda::binary_semaphore<cuda::thread_scope_block>* lock;
  __shared__ __align__(8) char lock_bytes[sizeof *lock];
  __shared__ int guarded, bits;
  if (rank == 0) {
    init(&copied, block.size());
    init(&leaving, block.size());
    lock = new (lock_bytes) cuda::binary_semaphore<cuda::thread_scope_block>(1);
    guarded = bits = 0;
  }
  block.sync();

  cuda::memcpy_async(block, staged, in, 61 * sizeof(int), copied);
  copied.arrive_and_wait();
  log(staged[rank % 61]);

  lock->acquire();
  const int seen = guarded;
  __nanosleep(10);
  guarded = seen + rank;
  lock->release();

  // A thread leaves after as many rounds as its rank has ones.
  const cuda::atomic_ref<int, cuda::thread_scope_block> flags(bits);
  flags ^= rank * rank;
  for (int round = 0; round < __popc(rank); ++round) leaving.arrive_and_wait();
  leaving.arrive_and_drop();
  block.sync();
  log(guarded, flags.load());

  __pipeline_memcpy_async(&staged[rank / 4 * 4], &in[0], 16, 8);
  __pipeline_commit();
  __pipeline_wait_prior(0);
  block.sync();
  log(staged[rank]);
}

__global__ void partition_by(unsigned size, int* out) {
  *out = cg::tiled_partition(cg::this_thread_block(), size).size();
}
