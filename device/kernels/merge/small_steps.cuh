// Several small steps in one launch. Each block goes through the list and runs its own steps in turn. Tiny
// steps share block 0, maps that depend on each other element by element share their blocks, and the rest run
// side by side.
#pragma once

#include "device/kernels/common/dependent_launch.cuh"
#include "device/kernels/common/operands.cuh"
#include "device/kernels/merge/step_list.cuh"

namespace cupric::detail::kernels {

/// A copy, which the compiler need not read again after each store.
template <class T>
__device__ __forceinline__ T take_argument(const step_list::word*& next) {
  const T value = *reinterpret_cast<const T*>(next);
  next += (sizeof(T) + sizeof *next - 1) / sizeof *next;
  return value;
}

/// An element's value does not depend on which thread computes it, so a map need not keep its own schedule.
template <class Config, int Unroll>
__device__ __forceinline__ void small_map(const step_list::word* arguments, int block, int blocks) {
  const auto memory = take_argument<addressing<Config>>(arguments);
  const auto constants = take_argument<typename Config::constants>(arguments);
  int size = 1;
#pragma unroll
  for (int axis = 0; axis < Config::rank; ++axis) size *= memory.extent[axis].value;
  const int stride = blocks * default_block_size;
#pragma unroll 1
  for (int first = block * default_block_size + threadIdx.x; first < size; first += Unroll * stride) {
    packs<1, typename Config::pass0::loads> in[Unroll];
    packs<1, typename Config::pass0::stores> out[Unroll];
    position<Config> at[Unroll];
    nothing unused;
    // With no branch between the elements, all their loads are in flight at once.
#pragma unroll
    for (int u = 0; u < Unroll; ++u) {
      const int own = first + u * stride < size ? first + u * stride : first;
      at[u] = at[u].template with < Config::flat ? Config::rank - 1 : 0, Config::rank > (memory, own);
      in[u].load(memory, at[u]);
    }
#pragma unroll
    for (int u = 0; u < Unroll; ++u) Config::pass0::element(constants, {}, unused, in[u], out[u], 0);
#pragma unroll
    for (int u = 0; u < Unroll; ++u) {
      if (first + u * stride < size) out[u].store(memory, at[u]);
    }
  }
}

/// A reduction's rounding depends on its schedule, so it runs the template that it has alone, in block 0.
template <class Config, auto Template>
__device__ __forceinline__ void small_reduction(const step_list::word* arguments) {
  const auto memory = take_argument<addressing<Config>>(arguments);
  const auto grid = take_argument<geometry<int>>(arguments);
  Template(memory, take_argument<typename Config::constants>(arguments), grid);
}

/// Calls `run(member, arguments, block, blocks)` for each of this block's steps.
template <class Run>
__device__ __forceinline__ void small_steps(const step_list& list, Run run) {
  // Each line of the constant cache would miss in turn, where this copy overlaps the kernel before.
  __shared__ listed_step steps[step_list::max_steps];
  __shared__ step_list::word words[step_list::max_words + 1];
  if (threadIdx.x < list.word_count) words[threadIdx.x] = list.words[threadIdx.x];
  if (const unsigned number = default_block_size - 1 - threadIdx.x; number < list.step_count)
    steps[number] = list.steps[number];
  __syncthreads();
  grid_dependency_sync();
#pragma unroll 1
  for (unsigned number = 0; number < list.step_count; ++number) {
    const listed_step step = steps[number];
    const unsigned block = blockIdx.x - step.first_block;
    if (block >= step.blocks) continue;
    run(step.member, words + step.first_word, block, step.blocks);
    __syncthreads();
  }
}

}  // namespace cupric::detail::kernels
