// Rows that take several passes and do not fit in a block's registers, which a GPU gives to block groups.
#include <thread>

#include "ops/kernel/kernel_checks.hpp"

namespace cupric::test {
namespace {

using position = std::int64_t;
const reduce_options each_row{.axis = 1, .keepdims = true};

/// Below 1,021, and differently in each row.
template <class T>
array<T> scrambled(position rows, position length) {
  return astype<T>(reshape(arange<unsigned>(rows * length), {rows, length}) * 2654435761U % 1021U);
}

template <class T>
void expect_three_passes(position rows, position length) {
  const array<T> x = scrambled<T>(rows, length) + astype<T>(reshape(arange(rows), {rows, 1}));
  const array<T> top = max(x, each_row);
  const array<position> total = sum(astype<position>(top - x), each_row);
  const auto fused = [&] {
    const auto below = astype<position>(max(x, each_row) - x);
    return astype<T>((sum(below, each_row) + below) % 1009);
  };
  EXPECT_EQ(explain(fused()).kernels, 1);
  EXPECT_TRUE(array_equal(eval(fused()), astype<T>((total + astype<position>(top - x)) % 1009)))
      << rows << " rows of " << length;
}

TEST(LongRows, FuseUnlessTheyAreFewOrHuge) {
  const auto kernels = [](position rows, position length) {
    const auto x = broadcast_to(ones(length), {rows, length}) + ones({rows, 1});
    return explain(x - max(x, each_row)).kernels;
  };
  EXPECT_EQ(kernels(63, 32'768), 1);
  EXPECT_EQ(kernels(63, 32'769), 2);
  EXPECT_EQ(kernels(64, 1 << 21), 1);
  EXPECT_EQ(kernels(64, (1 << 21) + 1), 2);
}

TEST(LongRows, AgreeWithSeparateSteps) {
  for (const position length : {32'769, 32'772, 40'960, 40'964}) expect_three_passes<float>(64, length);
  expect_three_passes<double>(67, 16'386);
  expect_three_passes<std::int16_t>(65, 100'003);
}

/// Block groups then take several rows each, and the longest rows do not fit in all of shared memory.
TEST(LongRows, AgreeWithSeparateStepsPastWhatTheDeviceHolds) {
  NEEDS_GPU();
  expect_three_passes<float>(2003, 40'000);
  expect_three_passes<float>(301, 100'003);
  expect_three_passes<double>(64, 1 << 21);
  expect_three_passes<std::int16_t>(301, 120'008);
}

TEST(LongRows, AgreeWithSeparateStepsOnCardsWithoutCooperativeLaunch) {
  const bool usual = detail::allow_cooperative_launch(false);
  for (const position length : {32'769, 32'772, 300'000}) expect_three_passes<float>(64, length);
  expect_three_passes<double>(67, 16'386);
  expect_three_passes<std::int16_t>(65, 100'003);
  const auto row = scrambled<double>(1, 32'767);
  EXPECT_TRUE(array_equal(eval(row - max(row)), row - eval(max(row))));
  detail::allow_cooperative_launch(usual);
}

/// These are read again in each pass, since no tile holds them.
TEST(LongRows, MayBeGatheredOrHaveSeveralAxes) {
  const position rows = on_gpu() ? 300 : 64;
  const auto x = scrambled<int>(rows, 60'001);
  const auto rolled = [&] { return roll(x, 5, {.axis = 1}); };
  EXPECT_TRUE(array_equal(eval(rolled() - sum(rolled(), each_row)), rolled() - eval(sum(x, each_row))));
  const auto planes = reshape(x(S(), S(60'000)), {rows, 200, 300})(S(), S(), S(1, {}));
  const reduce_options each_plane{.axis = {1, 2}, .keepdims = true};
  EXPECT_TRUE(array_equal(eval(planes - sum(planes, each_plane)), planes - eval(sum(planes, each_plane))));
}

TEST(LongRows, AreWrittenInPlaceBesideTheirTotals) {
  constexpr position rows = 70, length = 50'000;
  const auto x = counting({rows, length}), tops = zeros({rows, 1});
  auto top = max(x, each_row);
  auto below = x - top;
  EXPECT_EQ(explain(top, below).kernels, 1);
  assign(std::tie(tops, x), std::move(top), std::move(below));
  EXPECT_TRUE(follows(x, x.shape(), [](position i) { return i % length - (length - 1); }));
  EXPECT_TRUE(follows(tops, tops.shape(), [](position row) { return (row + 1) * length - 1; }));
}

TEST(LongRows, KeepTheirOrder) {
  const auto x = scrambled<int>(64, 50'000);
  const auto last_large = CUPRIC_FN((int a, int b) { return b > 1000 ? b : a; });
  const auto large = [&] { return reduce(last_large, where(x > 1000, x, 0), 0, each_row); };
  EXPECT_TRUE(array_equal(eval(x - large()), x - eval(large())));
}

TEST(LongRows, RunInGraphsAndOnSeveralThreads) {
  const auto x = scrambled<float>(64, 50'000), wanted = eval(x - eval(max(x, each_row)));
  const auto replay = [&] {
    const auto y = zeros(x.shape());
    const graph step = capture([&] { y.assign(y + (x - max(x, each_row))); });
    for (int turn = 0; turn < 3; ++turn) step.launch();
    EXPECT_TRUE(array_equal(y, 3 * wanted));
  };
  const std::jthread other(replay);
  replay();
}

}  // namespace
}  // namespace cupric::test
