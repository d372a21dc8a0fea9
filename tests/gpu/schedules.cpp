#include <gtest/gtest.h>

#include <set>

#include "gpu/schedule/staged.hpp"
#include "statements.hpp"
#include "toolkit/choose/releases.hpp"

namespace cupric::detail::gpu {
namespace {

using namespace statements;

/// From NVIDIA's specifications, and the CUDA programming guide's table of compute capabilities.
struct card {
  card_limits limits() const { return {shared_kib_per_block << 10, multiprocessors, true}; }

  /// What the driver would answer for a kernel that uses all the registers that its launch bounds allow,
  /// or else one that uses few.
  std::int64_t resident_blocks(const schedule& plan, bool has_few_registers) const {
    const int threads = static_cast<int>(divide_up(plan.threads_x * plan.threads_y, warp_size)) * warp_size;
    const int by_registers = has_few_registers ? 16 : plan.config.large_blocks ? max_block_size / threads : 1;
    const int reserved = capability.major >= 8 ? 1024 : 0;
    const int by_memory = (shared_kib_per_multiprocessor << 10) / std::max(plan.shared_bytes + reserved, 1);
    return std::int64_t{multiprocessors} *
           std::min({threads_per_multiprocessor / threads, by_registers, by_memory});
  }

  const char* name;
  compute_capability capability;
  int multiprocessors, threads_per_multiprocessor, shared_kib_per_block, shared_kib_per_multiprocessor;
};

constexpr card t4{"T4", {7, 5}, 40, 1024, 64, 64};
constexpr card rtx4090{"RTX4090", {8, 9}, 128, 1536, 99, 100};
constexpr card h100{"H100", {9, 0}, 132, 2048, 227, 228};
constexpr card rtx5090{"RTX5090", {12, 0}, 170, 1536, 99, 100};

schedule schedule_of(const handle& value, card_limits limits = h100.limits()) {
  std::vector<schedule> plans;
  for_each_step(value, [&](const step& work) { plans.push_back(schedule_step(work, limits)); });
  EXPECT_EQ(plans.size(), 1U);
  return plans.at(0);
}

handle floats(const shape& extents) { return dense(dtype::float32, extents); }

void expect_legal_launch(const step& work, const schedule& plan, const card& gpu) {
  const int threads = plan.threads_x * plan.threads_y;
  EXPECT_GE(threads, 1);
  EXPECT_LE(threads, plan.config.large_blocks ? max_block_size : block_size) << "the kernel's launch bounds";
  EXPECT_GE(plan.blocks(), 1);
  EXPECT_LE(plan.blocks(), INT_MAX);
  EXPECT_LE(plan.shared_bytes + block_size * resource_needs(work).accumulator_bytes,
            gpu.limits().shared_bytes);
  EXPECT_TRUE(plan.config.wide_index || work.size(0, work.rank) < INT_MAX);
  if (plan.splits > 1 && plan.partial_bytes > 0) {
    EXPECT_LE(plan.block_rows, stream::arrival_counter_count);
  }
}

void expect_tiles_cover_work(const step& work, const schedule& plan) {
  const tile_shape& tile = plan.staged->tile;
  std::int64_t tiles = 1;
  for (int axis = 0; axis < work.rank; ++axis) {
    const std::int64_t count = tile.count_along(work, axis),
                       overlap = axis == work.rank - 1 ? tile.overlap : 0;
    EXPECT_GE(count * (tile.extents[axis] - overlap) + overlap, work.extents[axis]);
    tiles *= count;
  }
  if (plan.config.cooperative) {
    EXPECT_EQ(plan.rows * plan.splits, tiles) << "each block of a group holds one tile";
  } else {
    EXPECT_EQ(plan.block_rows * plan.length, tiles);
    EXPECT_LE(plan.splits, plan.length);
  }
  EXPECT_EQ(plan.config.tma_operands & ~plan.config.buffer_owners, 0);
  for (int slot = 0; slot < std::ssize(work.operands); ++slot) {
    const kernels::staged_operand& operand = plan.staged->operands[slot];
    if ((plan.config.buffer_owners >> slot & 1) == 0) continue;
    EXPECT_EQ(operand.buffer_offset % kernels::chunk_bytes, 0);
    for (const kernels::segment_axis& axis : {operand.minor, operand.major})
      EXPECT_EQ((axis.pitch - axis.stride * byte_size(work.operands[slot].type)) % kernels::chunk_bytes, 0);
  }
}

void expect_grid_covers_work(const step& work, const schedule& plan) {
  const kernel_config& config = plan.config;
  const std::int64_t along_x = plan.threads_x * config.width,
                     whole_packs = plan.length / config.width * config.width;
  const int rows_unrolled = config.unrolls_rows ? config.unroll : 1;
  if (!plan.staged && config.kind != kernel_template::scatter) {
    EXPECT_EQ(plan.rows * plan.length, work.size(0, work.rank));
  }
  switch (config.kind) {
    case kernel_template::map:
      EXPECT_GE(plan.block_rows * plan.threads_y * rows_unrolled, plan.rows);
      EXPECT_GE(plan.splits * along_x * config.unroll / rows_unrolled, plan.length);
      break;
    case kernel_template::tiled_map:
      EXPECT_GE(plan.block_rows * config.tile_side, plan.rows);
      EXPECT_GE(plan.splits * config.tile_side, plan.length);
      break;
    case kernel_template::reduce_rows:
      EXPECT_TRUE(config.cooperative ||
                  plan.block_rows * plan.threads_y * config.rows_per_thread >= plan.rows);
      EXPECT_TRUE(!config.resident || along_x * config.unroll >= plan.length);
      break;
    case kernel_template::reduce_columns: EXPECT_GE(plan.block_rows * along_x, plan.rows); break;
    case kernel_template::scan_columns:
      EXPECT_GE(plan.block_rows * along_x, plan.rows);
      EXPECT_GE(plan.splits * plan.threads_y * config.unroll, plan.length);
      break;
    case kernel_template::scan_rows:
    case kernel_template::compact:
      EXPECT_GE(plan.block_rows * plan.threads_y, plan.rows);
      EXPECT_GE(plan.splits * along_x * config.unroll, whole_packs);
      EXPECT_EQ(plan.status_bytes > 0, plan.splits > 1);
      break;
    // Its blocks loop until they are done.
    case kernel_template::scatter: break;
    case kernel_template::staged: expect_tiles_cover_work(work, plan); break;
  }
}

class EveryCard : public testing::TestWithParam<card> {};

INSTANTIATE_TEST_SUITE_P(Schedule, EveryCard, testing::Values(t4, rtx4090, h100, rtx5090),
                         [](const auto& test) { return test.param.name; });

TEST_P(EveryCard, HasTheSharedMemoryThatVerifyingAssumes) {
  EXPECT_EQ(toolkit::shared_bytes_per_block(GetParam().capability), GetParam().limits().shared_bytes);
}

TEST_P(EveryCard, LaunchesAreLegalAndCoverTheirWork) {
  const card& gpu = GetParam();
  std::set<kernel_template> kinds;
  for_many_steps([&](const std::string& what, const step& work) {
    SCOPED_TRACE(what);
    const schedule chosen = schedule_step(work, gpu.limits());
    kinds.insert(chosen.config.kind);
    for (const bool has_few_registers : {false, true}) {
      schedule plan = chosen;
      const std::int64_t resident = gpu.resident_blocks(plan, has_few_registers);
      ASSERT_GT(resident, 0);
      if (plan.depends_on_occupancy()) fit_to_occupancy(plan, resident);
      expect_legal_launch(work, plan, gpu);
      expect_grid_covers_work(work, plan);
      if (plan.config.cooperative || plan.config.pipelined) {
        EXPECT_LE(plan.blocks(), resident);
      }
      if (plan.config.cooperative) {
        EXPECT_LE(plan.splits, plan.threads_x) << "a thread reads each block's tile status";
        EXPECT_GT(plan.status_bytes, 0);
      }
    }
  });
  EXPECT_EQ(kinds.size(), static_cast<std::size_t>(kernel_template::staged) + 1);
}

TEST_P(EveryCard, AContiguousMapTakesOneVectorAThread) {
  const schedule plan = schedule_of(add(floats({1 << 24}), floats({1 << 24})), GetParam().limits());
  EXPECT_EQ(plan.config.kind, kernel_template::map);
  EXPECT_EQ(plan.config.width, 4);
  EXPECT_EQ(plan.threads_x, 256);
  EXPECT_EQ(plan.blocks(), 1 << 14);
}

TEST_P(EveryCard, ATotalTakesOneWaveOfBlocks) {
  schedule plan = schedule_of(sum(floats({1 << 28}), 0), GetParam().limits());
  const std::int64_t resident = GetParam().resident_blocks(plan, true);
  fit_to_occupancy(plan, resident);
  EXPECT_EQ(plan.config.kind, kernel_template::reduce_rows);
  EXPECT_EQ(plan.threads_x, 256);
  EXPECT_EQ(plan.blocks(), resident);
}

TEST_P(EveryCard, SoftmaxKeepsARowInRegistersAndCachesItsExp) {
  const handle value = softmax(floats({4096, 1024}));
  for_each_step(value, [](const step& work) {
    const schedule plan = schedule_step(work, GetParam().limits());
    EXPECT_EQ(work.passes, 3);
    EXPECT_TRUE(plan.config.resident);
    EXPECT_EQ(plan.threads_x, warp_size);
    EXPECT_EQ(name_of(work.code.at(plan.config.cached_value)), "exp");
  });
}

TEST_P(EveryCard, AStencilsViewsShareOneBuffer) {
  const schedule plan = schedule_of(stencil(dtype::float32, 4094, 4094), GetParam().limits());
  EXPECT_EQ(plan.config.kind, kernel_template::staged);
  EXPECT_EQ(std::popcount(plan.config.buffer_aliases), 3);
}

TEST(Schedule, ALongRowTakesOneBlockOnlyWhereSharedMemoryHoldsIt) {
  const handle value = softmax(floats({4096, 50'257}));
  const schedule whole = schedule_of(value, h100.limits());
  EXPECT_EQ(whole.config.kind, kernel_template::staged);
  EXPECT_FALSE(whole.config.cooperative);
  for (const card& smaller : {t4, rtx4090, rtx5090}) {
    const schedule shared = schedule_of(value, smaller.limits());
    EXPECT_EQ(shared.config.kind, kernel_template::staged) << smaller.name;
    EXPECT_TRUE(shared.config.cooperative) << smaller.name;
  }
}

TEST(Schedule, ARowLargerThanAllSharedMemoryIsReadAgain) {
  const handle value = softmax(floats({64, 1 << 20}));
  EXPECT_EQ(schedule_of(value, h100.limits()).config.kind, kernel_template::staged);
  const schedule plan = schedule_of(value, t4.limits());
  EXPECT_EQ(plan.config.kind, kernel_template::reduce_rows);
  EXPECT_TRUE(plan.config.cooperative);
}

TEST(Schedule, NothingIsCooperativeOnACardWithoutThatLaunch) {
  card_limits limits = t4.limits();
  limits.cooperative_launch = false;
  for_many_steps([&](const std::string& what, const step& work) {
    EXPECT_FALSE(work.passes > 1 && schedule_step(work, limits).config.cooperative) << what;
  });
}

TEST(Schedule, ARowGetsMoreThreadsAsItGrows) {
  for (const auto& [length, threads] : {std::pair{4, 1}, {512, 8}, {2048, 32}, {8192, 128}, {65536, 256}})
    EXPECT_EQ(schedule_of(sum(floats({8192, length}), 1)).threads_x, threads) << length;
}

TEST(Schedule, AnAlignedTranspositionIsTiledAndAnOddOneStaged) {
  EXPECT_EQ(schedule_of(plus_transposed(dtype::float32, 4096, 4096)).config.tile_side, 64);
  EXPECT_EQ(schedule_of(plus_transposed(dtype::float32, 4095, 4097)).config.kind, kernel_template::staged);
}

TEST(Schedule, OnlyFewBinsArePrivatised) {
  EXPECT_TRUE(schedule_of(add_at(dtype::float32, 1 << 24, 256)).config.resident);
  EXPECT_FALSE(schedule_of(add_at(dtype::float32, 1 << 24, 1 << 16)).config.resident);
}

}  // namespace
}  // namespace cupric::detail::gpu
