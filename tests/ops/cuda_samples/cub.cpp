// Kernels that use CUB.
#include <algorithm>
#include <numeric>

#include "tour.hpp"

// After cupric's own headers, as in a user's program.
#include "libraries/with_cub.cuh"
#include "tours/primitives.cuh"

namespace cupric::test {
namespace {

const sample with_cub("libraries/with_cub.cuh");

static_assert(cub::Log2<1>::VALUE == 0 && cub::Log2<3>::VALUE == 2 && cub::Log2<8>::VALUE == 3);
static_assert(cub::PowerOfTwo<64>::VALUE && !cub::PowerOfTwo<96>::VALUE);

TEST(Cub, BlockSum) {
  const auto sums = zeros<int>(2);
  with_cub.run<BlockSumKernel<100, 3>>({.threads = 100, .blocks = 2}, counting<int>(600), sums);
  EXPECT_TRUE(near(sums, {299 * 150, 899 * 150}));
}

TEST(Cub, ArgMaxInASmallerBlock) {
  const values x = draws(3 * 500, 0, 60);
  const auto places = zeros<int>(3);
  with_cub.run<ArgMaxKernel>({.threads = 96, .blocks = 3}, array_of<float>(x), places, 500);
  EXPECT_TRUE(near(places, tabulated(3, [&](auto row) {
                     return std::max_element(&x[500 * row], &x[500 * row] + 500) - &x[500 * row];
                   })));
}

TEST(Cub, ScanWithARunningPrefix) {
  values x = draws(700, -9, 9);
  const auto data = array_of<int>(x);
  with_cub.run<RunningScanKernel>({.threads = 64}, data, 700);
  std::exclusive_scan(x.begin(), x.end(), x.begin(), 0.0);
  EXPECT_TRUE(near(data, x));
}

TEST(Cub, RadixSortInDynamicSharedMemory) {
  const values x = draws(384, -20, 20, 0.5);
  const auto scores = array_of<float>(x);
  const auto places = zeros<int>(384);
  const auto bytes = sizeof(cub::BlockRadixSort<float, 128, 3, int>::TempStorage);
  with_cub.run<RankScoresKernel<128, 3>>({.threads = 128, .shared_bytes = bytes}, scores, places);
  values order = tabulated(384, [](auto i) { return i; });
  std::ranges::stable_sort(order, [&](double a, double b) { return x[a] > x[b]; });
  EXPECT_TRUE(near(places, order));
  EXPECT_TRUE(near(scores, tabulated(384, [&](auto i) { return x[order[i]]; })));
}

TEST(Cub, UniqueAndHistogram) {
  values x = draws(128, 2, 4);
  const auto kept = zeros<int>(128), count = zeros<int>(1);
  const auto bins = ones<unsigned>(8);
  with_cub.run<UniqueKernel>({.threads = 64}, array_of<std::uint8_t>(x), kept, count, bins);
  EXPECT_TRUE(near(bins, tabulated(8, [&](auto bin) { return std::ranges::count(x, bin); })));
  const auto end = std::unique(x.begin(), x.end());
  std::fill(end, x.end(), 0);
  EXPECT_EQ(count.item(), end - x.begin());
  EXPECT_TRUE(near(kept, x));
}

TEST(Cub, SparseProductByLogicalWarps) {
  const values offsets = tabulated(17, [](auto row) { return row * (row + 1); });
  const values columns = draws(272, 0, 49), entries = draws(272, -9, 9, 1, 2), x = draws(50, -9, 9, 1, 3);
  const auto y = zeros<float>(16);
  with_cub.run<SpmvKernel>({.threads = 64, .blocks = 2}, y, array_of<int>(offsets), array_of<int>(columns),
                           array_of<float>(entries), array_of<float>(x));
  EXPECT_TRUE(near(y, tabulated(16, [&](auto row) {
                     double sum = 0;
                     for (std::size_t i = row * (row + 1); i < (row + 1) * (row + 2); ++i)
                       sum += entries[i] * x[columns[i]];
                     return sum;
                   })));
}

TEST(Cub, EveryPrimitive) {
  expect_tour<tour_of_cub>("tours/primitives.cuh", {.threads = {16, 4}}, 0xd87fa1e56ce4cb26);
}
TEST(Cub, RadixSorts) {
  expect_tour<tour_of_radix_sorts>("tours/primitives.cuh", {.threads = 64}, 0x54fdf1d793d0dbac);
}

TEST(Cub, EachRowOfABlockReducesByItself) {
  const auto sums = zeros<int>(3);
  sample("tours/primitives.cuh").run<sum_each_row>({.threads = {64, 3}}, sums);
  EXPECT_TRUE(near(sums, {64, 128, 192}));
}

TEST(Cub, TheCpuRefusesABlockOfAnotherSize) {
  const device_scope on(device::cpu());
  EXPECT_FAULT(launch<sum_each_row>({.threads = 32}, zeros<int>(3)), "size that its CUB primitive");
}

TEST(Cub, RowMajorTid) {
  const auto out = zeros<int>(24);
  sample("libraries/with_cub.cuh").run<RowMajorTidKernel>({.threads = {4, 3, 2}}, out);
  EXPECT_TRUE(follows(out, 24, [](auto i) { return i; }));
}

TEST(Cub, StorageIsAtLeastAsLargeOnTheHost) {
  NEEDS_GPU();
  const auto on_gpu = zeros<double>(32), on_host = zeros<double>(32).to(device::cpu());
  launch<storage_sizes>({}, on_gpu);
  launch<storage_sizes>({}, on_host);
  const values needed = values_of(on_gpu), given = values_of(on_host);
  for (std::size_t i = 0; i < needed.size(); ++i) EXPECT_GE(given[i], needed[i]) << "primitive " << i;
}

}  // namespace
}  // namespace cupric::test
