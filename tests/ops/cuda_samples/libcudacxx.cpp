// Kernels that use libcu++'s atomics, barriers and pipelines.
#include <set>

#include "products.hpp"
#include "tour.hpp"

// After cupric's own headers, as in a user's program.
#include "libraries/with_atomics.cuh"
#include "sgemm/pipelined.cuh"
#include "tours/groups.cuh"

namespace cupric::test {
namespace {

const std::string pipelined = "sgemm/pipelined.cuh";
const launch_config square{.threads = {16, 16}, .blocks = {3, 2}};

TEST(Sgemm, DoubleBufferedWithBarriers) {
  expect_product<sgemm_double_buffered>(pipelined, square, 32, 48, 80);
}
TEST(Sgemm, Pipeline) { expect_product<sgemm_multistage<3>>(pipelined, square, 32, 48, 112); }
TEST(Sgemm, PipelinePrimitives) { expect_product<sgemm_primitives>(pipelined, square, 32, 48, 80); }
TEST(Sgemm, PipelineWithProducerWarps) {
  expect_product<sgemm_specialized>(pipelined, {.threads = {16, 20}, .blocks = {3, 2}}, 32, 48, 112);
}

const sample atomics("libraries/with_atomics.cuh", {.in_any_order = true});

TEST(Libcudacxx, HashSet) {
  const values keys = draws(512, 0, 299);
  const auto slots = eval(full<int>(400, -1)), stats = zeros<int>(2);
  atomics.run<insert_keys>({.threads = 64, .blocks = 8}, slots, 400, array_of<int>(keys), stats);
  const std::set<double> distinct(keys.begin(), keys.end());
  values held = values_of(slots);
  std::erase(held, -1);
  EXPECT_EQ(std::multiset<double>(held.begin(), held.end()),
            std::multiset<double>(distinct.begin(), distinct.end()));
  EXPECT_TRUE(near(stats, {static_cast<double>(distinct.size()), *distinct.rbegin()}));
}

TEST(Libcudacxx, ThreadsThatSpinLetOthersRun) {
  const auto out = zeros<float>(12);
  atomics.run<take_turns>({.threads = 12}, out, cuda::std::array<float, 2>{2, 1});
  EXPECT_TRUE(near(out, tabulated(12, [](auto i) { return (1 << (13 - i)) - 1; })));
}

TEST(Libcudacxx, ProducersAndConsumers) {
  const auto out = zeros<float>(32);
  atomics.run<produce_and_consume>({.threads = 64}, counting(7 * 32), out, 7);
  EXPECT_TRUE(near(out, tabulated(32, [](auto i) { return 7 * (31 - i) + 21 * 32; })));
}

TEST(Libcudacxx, CopiesLocksAndLeavingABarrier) {
  const auto log = zeros<double>(4 * 64);
  sample("tours/groups.cuh").run<tour_of_libcudacxx>({.threads = 64}, log, eval(counting<int>(64) + 100));
  int bits = 0;
  for (int rank = 0; rank < 64; ++rank) bits ^= rank * rank;
  EXPECT_TRUE(near(log, tabulated(4 * 64, [&](int i) {
                     return std::array{100 + i % 61, 63 * 32, bits, i % 4 < 2 ? 100 + i % 4 : 0}[i / 64];
                   })));
}

TEST(Groups, EveryKind) {
  expect_tour<tour_of_groups>("tours/groups.cuh", {.threads = {16, 8}, .blocks = 2}, 0x254521c822827e14);
}

TEST(Groups, IntegerSumsLeaveOutLanesThatHaveEnded) {
  const auto out = zeros<int>(43);
  sample("tours/groups.cuh").run<sum_of_remaining_lanes>({.threads = 64}, 43, out);
  EXPECT_TRUE(near(out, tabulated(43, [](auto i) { return i < 32 ? 32 : 11; })));
}

TEST(Groups, TheCpuRefusesATileOfAnOddSize) {
  const device_scope on(device::cpu());
  EXPECT_FAULT(launch<partition_by>({.threads = 32}, 12, zeros<int>(1)), "1, 2, 4, 8, 16 or 32");
}

TEST(Groups, TheCpuReportsADeadlockAndRecovers) {
  const device_scope on(device::cpu());
  EXPECT_FAULT(launch<large_tile_that_is_split>({.threads = 64}, 32, zeros<int>(1)),
               "every thread of a tile");
  const auto done = zeros<int>(1);
  launch<large_tile_that_is_split>({.threads = 64}, 64, done);
  EXPECT_EQ(done.item(), 1);
}

}  // namespace
}  // namespace cupric::test
