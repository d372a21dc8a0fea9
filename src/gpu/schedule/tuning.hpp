// Every tuning number of the GPU back end, by kernel family. Sizes are in elements unless they say bytes, and
// costs in instructions. Numbers that device code compiles in are in device/kernels/, in common/geometry.cuh
// and the *_layout.cuh files.
#pragma once

#include "device/kernels/common/geometry.cuh"

namespace cupric::detail::gpu {

/// On ordinary cores, with a warp's `mma`, or with Hopper's `wgmma` and TMA.
enum class gemm_math : std::uint8_t { simt, mma, wgmma };

/// What a block of a tiled GEMM computes at a time.
struct gemm_tile {
  gemm_math math;
  int rows, columns, cluster = 1;
  /// The rows and columns that a thread has on ordinary cores.
  int span = 0;
  /// How many must fit the registers of a multiprocessor.
  int blocks = 1;
  /// Its share of the peak rate.
  double efficiency;
};

}  // namespace cupric::detail::gpu

namespace cupric::detail::gpu::tuning {

/// Threads in a block, unless a family says otherwise.
inline constexpr int block_size = kernels::default_block_size;
/// The cost of all unrolled copies of an element's code. More slows compiling for no gain.
inline constexpr int code_budget = 1600;
/// Of blocks that share the rows of a reduction.
inline constexpr int max_waves = 4;
/// Up to here a step takes about as long to schedule as to run.
inline constexpr int max_blocks_of_a_small_step = 256;

/// The steps that go through memory in alternate directions. Smaller ones stay in an H200's cache anyway, and
/// of larger ones too little does.
inline constexpr struct reversal_tuning {
  int min_size = 1 << 21, max_size = 1 << 27;
} reversal;

inline constexpr struct map_tuning {
  /// Bytes of loads in flight for each thread. In one dimension one load keeps memory busy, unless the code
  /// is costly or gathers.
  int bytes_in_flight = 128, bytes_in_flight_1d = 16, costly = 100;
  /// In packs for each thread. With flat indexing, also in bytes of the widest operand.
  int max_scalar_unroll = 8, max_vector_unroll = 4, max_vector_unroll_1d = 2, flat_bytes_per_thread = 32;
  /// With rolls or pads of elements of 4 bytes or more.
  int max_shifted_unroll = 4;
  /// From here on a thread's packs lie in successive rows, so that a stencil's rows hit L1.
  int min_rows_to_unroll = 16;
  /// A masked write this large tests its mask before it loads anything else. A thread then takes more packs,
  /// since it may load no more than the mask.
  int min_guarded_size = 1 << 20, guarded_bytes_in_flight = 256;
} map;

inline constexpr struct transpose_tuning {
  int min_extent = 16, max_transposed_bytes = 32;
  /// A thread keeps its 16 elements of a large tile in registers, so their loads must be few.
  int small_side = 32, large_side = 64, large_max_loads = 3, large_max_loaded_bytes = 8;
} transpose;

inline constexpr struct reduce_tuning {
  /// Of loads, and in packs, for each thread.
  int bytes_in_flight = 64, max_unroll = 16;
  /// A batch is one unrolled iteration of all the threads that share a row.
  int batches_per_block = 4;
  /// Up to here a step is bound by latency, so it is spread over more threads.
  int small_size = 1 << 24;
} reduce;

inline constexpr struct reduce_rows_tuning {
  /// A row that takes several passes is best kept by one block, however large.
  int max_block_size = block_size, max_multipass_block_size = 1024;
  /// With these rows the device is full even if each thread takes several batches.
  int many_rows = 4096;
  /// A thread takes few elements of a short row: without vectors, one that took more would share no cache
  /// line with its neighbours.
  int short_row = 8, short_scalar_multipass_row = 128, short_row_elements = 4, max_rows_per_thread = 4;
  /// What a thread keeps in registers between passes, of one operand and of all.
  int register_bytes = 128, all_register_bytes = 512, max_register_packs = 32;
  /// A step this small waits for its slowest thread, so a row that takes several passes gets a whole block.
  int max_tiny_size = 1 << 14;
  /// Fewer would each read a small part of many cache lines.
  int min_threads_per_row = 4;
  /// One block does well enough with a shorter row, even if it must read it again.
  int min_block_group_row = 1 << 14;
  /// About what a multiprocessor caches. Blocks with less wait longer for each other than they save.
  int block_group_bytes_per_block = 256 << 10;
} reduce_rows;

inline constexpr struct reduce_columns_tuning {
  /// Each thread keeps a pack of accumulators in shared memory.
  int accumulator_bytes = 64;
  /// Left to itself, the compiler saves registers by not keeping the loads in flight together, which is 30%
  /// slower on an H200.
  int variance_blocks = 1;
  int max_threads_y = 8, max_threads_y_small_or_multipass = 32;
  /// The last block reads every split's partial results, so each of its threads must have few.
  int max_splits_per_thread = 32, splits_always_allowed = 512;
  /// Up to so many bytes of its widest operand, and batches for each thread, narrow blocks beat splits.
  int max_narrow_bytes = 8 << 20, max_narrow_batches = 3, narrow_unroll = 8;
  /// They take this much of each line, or less if that gives too few blocks.
  int narrow_block_bytes = 64, min_narrow_block_bytes = 32, min_narrow_blocks = 96;
} reduce_columns;

/// Also for compaction.
inline constexpr struct scan_tuning {
  /// What a thread keeps in registers. More hides the wait for earlier tiles better.
  int register_bytes = 128, max_unroll = 16;
  /// For a row that one warp takes.
  int max_short_row_unroll = 4;
  /// Blocks on a multiprocessor for a cheap running product, whose rare path would otherwise take the
  /// registers. On an H200, one fewer is a fifth slower and one more spills.
  int pipelined_product_blocks = 4, column_product_blocks = 3, max_cost_for_blocks = 32;
} scan;

inline constexpr struct scatter_tuning {
  int bytes_in_flight = 64, max_unroll = 8;
  /// For bins in shared memory. A block's elements must outweigh clearing them and adding them to the target.
  int min_elements_per_bin = 8, min_elements_per_block = 8192, min_blocks = 16;
} scatter;

inline constexpr struct staged_tuning {
  /// A smaller step is over before memory is busy, so its latency counts.
  int min_size = 1 << 20;
  /// A reduction of doubles is staged if a smaller percentage of its threads would have work.
  int min_busy_percent = 70;
  /// Six blocks with this much fit a multiprocessor of an H100, and one fits any card.
  int tile_bytes = 37 << 10;
  /// A tile of twice that size must cut the traffic to this share.
  double large_tile_traffic = 0.9;
  /// Tiles enough to fill a device: usual ones, and those that fill much of a multiprocessor.
  int min_tiles = 512, min_large_tiles = 256;
  /// Starting a segment costs about as much as moving so many bytes.
  int load_segment_bytes = 128, store_segment_bytes = 512;
  /// An axis with fewer tiles is divided evenly. With more, a power of two keeps the alignment.
  int min_uneven_tiles = 8;
  /// A stencil's reach, a thread's rows in a streamed reduction, and a row that one thread unrolls.
  int max_halo = 16, max_lines_per_thread = 4, max_unrolled_row = 16;
  /// The tile widths for which overlapping pays, in sectors, and for skewed tiles in cache lines.
  int min_overlap_sectors = 4, max_overlap_sectors = 32, min_skew_lines = 8;
  /// Shorter segments keep the TMA unit too busy.
  int min_tma_bytes = 512;
  /// So that one block works while the other waits for its group.
  int group_blocks_per_multiprocessor = 2;
  /// For choosing a thread layout. A multiprocessor issues four instructions for each memory transaction.
  int transaction_cost = 3, line_cost = 20, cursor_cost = 4, loop_cost = 4;
  int shuffle_cost = 8, barrier_cost = 25;
  double unrolled_row_factor = 0.75;
} staged;

inline constexpr struct sort_tuning {
  int tile_bytes = 36 << 10, max_merge_items = 15, max_radix_items = 24;
  int radix_blocks_per_multiprocessor = 3, min_keys_per_histogram_block = 16384;
} sort;

inline constexpr struct gemm_tuning {
  /// A smaller skinny or small-k product would never earn back the compiling.
  int min_size = 1 << 20;
  int max_tiny_terms = 1 << 13;
  int max_small_k = 16, max_skinny_lines = 16, max_unrolled_terms = 4, max_unrolled_lines = 16;
  /// With more lines on both sides, and more multiplications, cuBLAS has enough tiles and is faster.
  int always_skinny_lines = 4, always_large_lines = 256, max_terms = 1 << 27, max_tf32_terms = 3 << 24;
  /// The skinny kernel needs its registers and its time for the product.
  int max_prologue_loads = 3, max_prologue_cost = 24;
  /// cuBLAS takes one batch axis at a call, and loses to the fallback if that makes many small calls.
  int max_small_calls = 4, small_call_terms = 1 << 24;
  /// Of the ring of `wgmma`'s k-tiles.
  int min_stages = 3, max_stages = 8;
  /// Up to here memory is the limit, so tiles that do not use the quickest cores may do best.
  int max_depth_for_slower_math = 64;
  /// A cheap epilogue that reads another matrix needs more of that in flight.
  int max_cost_to_unroll = 16;

  // The rest is a model of the time, in cycles of a multiprocessor. It and the tiles' efficiencies are a fit
  // to `cupric_product_bench --sweep --tiles` on an H200, and err in cuBLAS's favour.
  double launch_cycles = 6000, load_latency = 660, bytes_per_cycle = 15.5, mma_tf32_rate = 260;
  /// For each element of the result, for each unit of the epilogue's cost, and for each of its packs.
  double cycles_to_stage = 0.11, cycles_per_cost = 0.008, cycles_per_pack = 0.37;
  /// From the math warps to the epilogue's.
  double handover_cycles = 650;
  double cublas_launch_cycles = 8300, cublas_efficiency = 0.86, cublas_memory_efficiency = 1.25;
  /// How much quicker than cuBLAS ours must be, since the model is no more exact.
  double min_gain = 1.05;
} gemm;

// clang-format off
inline constexpr gemm_tile gemm_tiles[] = {
    {.math = gemm_math::wgmma, .rows = 128, .columns = 256, .cluster = 2, .efficiency = 0.76},
    {.math = gemm_math::wgmma, .rows = 128, .columns = 128, .efficiency = 0.71},
    {.math = gemm_math::wgmma, .rows = 128, .columns = 64, .efficiency = 0.44},
    {.math = gemm_math::wgmma, .rows = 64, .columns = 64, .efficiency = 0.34},
    {.math = gemm_math::mma, .rows = 128, .columns = 64, .blocks = 2, .efficiency = 0.65},
    {.math = gemm_math::mma, .rows = 64, .columns = 64, .blocks = 4, .efficiency = 0.55},
    {.math = gemm_math::simt, .rows = 128, .columns = 128, .span = 8, .blocks = 2, .efficiency = 0.69},
    {.math = gemm_math::simt, .rows = 128, .columns = 64, .span = 8, .blocks = 4, .efficiency = 0.6},
    {.math = gemm_math::simt, .rows = 64, .columns = 64, .span = 4, .blocks = 2, .efficiency = 0.5},
    {.math = gemm_math::simt, .rows = 32, .columns = 64, .span = 4, .blocks = 4, .efficiency = 0.47},
};
// clang-format on

/// For loops whose sizes drift.
inline constexpr struct drift_tuning {
  /// Of an extent from one turn to the next. Larger changes are more often unrelated statements.
  int max_change = 64;
  /// A kernel takes about as long to compile as a few hundred turns of a small loop take to run.
  int min_turns_ahead = 512;
  /// The most elements in a pack.
  int turns_in_a_run = 16;
  /// After so many runs of one step, only ever rarer ones are looked ahead of.
  unsigned runs_always_predicted = 4;
  /// For one look ahead.
  int max_new_kernels = 16;
  /// What is remembered: kinds of step, and shapes of each.
  unsigned max_codes = 256, max_sightings = 12;
} drift;

/// For small steps that share a launch.
inline constexpr struct small_steps_tuning {
  /// One block takes a step of up to this size, and this size times its cost, sooner than a launch starts.
  int max_tiny_size = 2048, max_tiny_work = 1 << 15;
  /// Larger ones gain too little from sharing a launch with others that they do not depend on.
  int max_size = 1 << 16, elements_per_block = 512;
  /// The steps that one kernel has code for, and the cost of each. Both bound its compile time.
  int max_members = 24, max_cost = 200;
  /// A kernel is made once so many steps have gone without one.
  int steps_before_compiling = 256;
} small_steps;

/// For the steps of a stencil loop that share a pass over memory.
inline constexpr struct stencil_tuning {
  /// Smaller grids have too few tiles to fill a card, and stay in its cache anyway.
  int min_size = 3 << 20;
  /// Of those that cover most of the grid, of all, and of an operand's distance from the result.
  int max_large_steps = 10, max_steps = 48, max_shift = 4;
  /// A kernel is made at once if so many steps are waiting.
  int steps_before_compiling = 8;
  /// For the planes that a thread keeps: with one or two axes, and with three.
  int max_registers = 96, max_registers_3d = 68;
  /// A tile of three axes, in threads. On an H200, 32 by 16 is a quarter slower.
  int lanes_3d = 16, rows_3d = 32;
  /// The planes of each array that are on their way to shared memory, plus one. Eight are no faster.
  int ring_size = 4;
  /// The cost of all steps, which bounds the compile time.
  int max_cost = 600;
  /// The card runs about so many instructions while it moves a byte. A pass must cut the time to this share.
  double instructions_per_byte = 5, max_time = 0.8;
  /// Times that of a plain store: borders are narrow, and are written, read and written again.
  double border_cost = 8;
} stencil;

/// Of those two kinds, in a process. Each of the first has a bit in `mergeable_kernel::member_of`.
inline constexpr int max_small_step_kernels = 64, max_stencil_kernels = 256;

inline constexpr struct {
  /// Indices for each thread, from so many indices on, and for a lambda with no loop and few calls.
  int items = 4;
  std::int64_t min_size_for_items = 1 << 20;
  int max_cost_for_items = 100;
  /// Blocks shrink until there are so many, so that a few costly indices still reach every multiprocessor.
  int min_blocks = 1024, min_threads = 64;
} for_each;

inline constexpr struct {
  /// A decoding block has a thread for each column. The other kernels keep a query's sums in registers.
  int max_width = 256, max_tiled_width = 128;
  /// A flash warp takes two slabs of queries if their registers fit and there are so many such tiles.
  int max_two_slab_width = 64, min_large_tiles = 256;
  /// Decoding splits the keys until the card is full, unless there are few batches.
  int max_splits = 64, max_unsplit_batches = 2;
} attention;

inline constexpr struct {
  /// Of each heuristic's engines, and for all GPUs.
  unsigned max_candidates = 64, max_plans = 512;
  /// A workspace may hold the arrays in another layout, with padded channels.
  std::int64_t workspace_per_byte = 4, spare_workspace_bytes = 64 << 20;
  /// A larger convolution warns if cuDNN is missing.
  std::int64_t min_warned_terms = 1 << 30;
} cudnn;

}  // namespace cupric::detail::gpu::tuning
