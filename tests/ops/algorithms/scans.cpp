// Running totals, with the built-in operations and with users' operators.
#include <cstring>
#include <iostream>

#include "algorithm_checks.hpp"

// clang-format off
CUPRIC_DEVICE_CODE(
  // The map x -> scale * x + shift, modulo 2^32. Composition is exact, and tells any change of order.
  struct affine { unsigned scale, shift; };
  __device__ inline affine then(affine f, affine g) { return {f.scale * g.scale, f.shift * g.scale + g.shift}; }

  // Several side by side: 24 bytes are no power of two, and 128 are the most that an operator takes.
  template <int Count>
  struct affines { affine maps[Count]; };
  template <int Count>
  __device__ affines<Count> each_then(affines<Count> f, const affines<Count>& g) {
    for (int i = 0; i < Count; ++i) f.maps[i] = then(f.maps[i], g.maps[i]);
    return f;
  }
)
// clang-format on

namespace cupric::test {
namespace {

using op = operation;

any_operand scanned(reduce_op reduction, const any_operand& x, const cumulative_options& options) {
  return {detail::scanned(reduction, x, x.type, options), x.type};
}

class Scans : public for_each_type {};
FOR_EACH_TYPE(Scans);

TEST_P(Scans, SumsMatchTheStandardLibrary) {
  sampler sample;
  for (const axis_case& each : axis_cases(type)) {
    const host_array x = sample.small(type, each.extents);
    const dtype total = type == dtype::boolean ? dtype::int64 : type;
    const any_operand got(
        detail::scanned(reduce_op::sum, placed(x, each.placed_as), total, {.axis = each.axis}), total);
    ASSERT_TRUE(same(download(got), running_totals(op::add, {total, x.shape, x.values}, each.axis))) << each;
  }
}

TEST_P(Scans, ProductsAndExtremesMatchTheStandardLibrary) {
  sampler sample;
  std::vector<axis_case> cases{{20'001}, {{700, 37}, 0}};
  if (frugal()) cases.pop_back();
  for (const axis_case& each : cases) {
    // No product of odd integers wraps to zero, and none of 1, -1 and i rounds.
    host_array factors = sample.small(type, each.extents), walk = factors;
    for (number& value : factors.values) {
      const line units{1, -1, is_complex(type) ? number(0, 1) : -1};
      value = is_floating(type) ? units[sample.below(3)] : 2.0L * value + 1.0L;
    }
    if (type != dtype::boolean) {
      const any_operand got = scanned(reduce_op::prod, upload(factors), {.axis = 0});
      EXPECT_TRUE(same(download(got), running_totals(op::multiply, factors, 0))) << each;
    }
    if (is_complex(type)) continue;
    // A random walk keeps setting records.
    if (type != dtype::boolean) walk = running_totals(op::add, walk, 0);
    for (const auto& [reduction, combine] :
         {std::pair(reduce_op::min, op::minimum), {reduce_op::max, op::maximum}}) {
      EXPECT_TRUE(
          same(download(scanned(reduction, upload(walk), {.axis = 0})), running_totals(combine, walk, 0)))
          << each;
      if (frugal()) break;
    }
  }
}

TEST(ScanOptions, MatchTheStandardLibraryAtEverySize) {
  sampler sample;
  for (const axis_case& each : frugal() ? std::vector<axis_case>{{9001}} : axis_cases(dtype::int32)) {
    const host_array x = sample.small(dtype::int32, each.extents);
    const any_operand ours = placed(x, each.placed_as);
    const host_array from_seven = running_totals(op::add, x, each.axis, 7);
    const auto seven_first = [](line totals) {
      totals.insert(totals.begin(), 7);
      return totals;
    };
    ASSERT_TRUE(identical(scanned(reduce_op::sum, ours, {.axis = each.axis, .initial = 7}), from_seven))
        << each;
    ASSERT_TRUE(identical(scanned(reduce_op::sum, ours, {.axis = each.axis, .exclusive = true, .initial = 7}),
                          running_totals(op::add, x, each.axis, 7, true)))
        << each;
    ASSERT_TRUE(
        identical(scanned(reduce_op::sum, ours, {.axis = each.axis, .include_initial = true, .initial = 7}),
                  along(from_seven, each.axis, x.type, x.shape[each.axis] + 1, seven_first)))
        << each;
  }
}

TEST(ScanOptions, TheInitialValueCountsOnce) {
  EXPECT_TRUE(follows(cumulative_sum(ones(513), {.initial = 1}), 513, [](index_t i) { return i + 2; }));
}

TEST(ScanOptions, WithoutAnInitialValueTheIdentityLeads) {
  const auto x = from_host({3.0f, 1.0f, 4.0f});
  EXPECT_TRUE(holds(cumulative_prod(x, {.exclusive = true}), {1, 3, 3}));
  EXPECT_TRUE(holds(cumulative_min(x, {.include_initial = true}), {INFINITY, 3, 1, 1}));
  EXPECT_TRUE(holds(cumulative_max(from_host<std::int8_t>({-5, 7}), {.exclusive = true}), {-128, -5}));
  EXPECT_TRUE(holds(cumulative_sum(zeros({2, 0}), {.axis = 1, .include_initial = true}), {2, 1}, {0, 0}));
}

TEST(ScanValues, IntegersWidenUnlessToldOtherwise) {
  const auto bytes = from_host<std::int8_t>({100, 100, 100});
  static_assert(std::is_same_v<decltype(cumulative_sum(bytes)), expr<index_t>>);
  static_assert(std::is_same_v<decltype(cumulative_prod(array<std::uint8_t>())), expr<std::uint64_t>>);
  static_assert(std::is_same_v<decltype(cumulative_sum(array<half>())), expr<half>>);
  EXPECT_TRUE(holds(cumulative_sum(bytes), {100, 200, 300}));
  EXPECT_TRUE(holds(cumulative_sum<std::int8_t>(bytes), {100, -56, 44}));
}

TEST(ScanValues, NanAndInfinitySpreadOnlyForwards) {
  const auto x = ones(20'000);
  x(9000) = INFINITY;
  x(15'000) = NAN;
  const host_array values = download(x);
  EXPECT_TRUE(same(download(cumulative_sum(x)), running_totals(op::add, values, 0)));
  EXPECT_TRUE(same(download(cumulative_min(x)), running_totals(op::minimum, values, 0)));
}

TEST(ScanValues, BroadcastViewsAndAxesOfOneElement) {
  const auto rows = broadcast_to(counting(3), {5000, 3});
  EXPECT_TRUE(
      follows(cumulative_sum(rows, {.axis = 0}), {5000, 3}, [](index_t i) { return (i / 3 + 1) * (i % 3); }));
  EXPECT_TRUE(
      follows(cumulative_sum(counting({5000, 1}), {.axis = -1}), {5000, 1}, [](index_t i) { return i; }));
}

TEST(ScanValues, SeveralLevelsOfTiles) {
  for (const index_t size :
       thorough() ? integers{(1 << 21) - 1, (1 << 21) + 1, 1 << 22, 9'000'001} : integers{2'200'001}) {
    std::vector<float> values = random_numbers<float>(size, 1);
    const auto x = from_host(values);
    std::inclusive_scan(values.begin(), values.end(), values.begin());
    EXPECT_TRUE(follows(cumulative_sum(x), size, [&](index_t i) { return values[i]; }));
    if (frugal()) continue;
    const auto twice = copy(broadcast_to(x, {2, size}));
    EXPECT_TRUE(
        follows(cumulative_sum(twice, {.axis = 1}), {2, size}, [&](index_t i) { return values[i % size]; }));
    EXPECT_TRUE(follows(cumulative_sum(copy(transpose(twice)), {.axis = 0}), {size, 2},
                        [&](index_t i) { return values[i / 2]; }));
  }
}

/// Each launch must leave the count of tickets at zero, for the next and for a graph's next replay.
TEST(ScanValues, TilesDownColumnsAreTakenByTicket) {
  const auto x = ones<int>({3000, 64});
  const auto y = zeros<index_t>(x.shape());
  const graph step = capture([&] { y += cumulative_sum(x, {.axis = 0}); });
  for (int turn = 0; turn < 3; ++turn) {
    step.launch();
    y += cumulative_sum(x, {.axis = 0});
  }
  EXPECT_TRUE(follows(y, y.shape(), [](index_t i) { return 6 * (i / 64 + 1); }));
  NEEDS_NVRTC();
  const kernel_info kernel = inspect(cumulative_sum(x, {.axis = 0})).at(0);
  EXPECT_TRUE(mentions(kernel.source, {"scan_columns"}));
  EXPECT_TRUE(mentions(kernel.ptx, {"atom.global.inc.u32"}));
}

TEST(ScanAccuracy, HalvesAccumulateInFloat) {
  const array<half> x = random::generator(1).normal<half>(500'000);
  const std::vector<half> values = x.to_vector(), got = cumulative_sum(x).to_vector();
  std::vector<double> exact(values.begin(), values.end());
  std::inclusive_scan(exact.begin(), exact.end(), exact.begin());
  const double largest = std::max(std::ranges::max(exact), -std::ranges::min(exact));
  ASSERT_GT(largest, 100);
  for (std::size_t i = 0; i < exact.size(); ++i) {
    const double ulp = std::ldexp(1.0, std::max(std::ilogb(exact[i]), -14) - 10);
    ASSERT_NEAR(got[i], exact[i], ulp + 1e-5 * largest) << i;
  }
}

TEST(ScanAccuracy, FloatsDoNotDrift) {
  // Adding these one after another is 4% out by the end.
  constexpr index_t count = 4'000'000;
  const indices places = from_host<index_t>({999, 99'999, count - 1});
  EXPECT_TRUE(holds(eval(cumulative_sum(full(count, 0.1f)))[places], 3, {100, 1e4, 4e5}, 1000));
}

CHILD_PROGRAM(print_inexact_scans) {
  const array<float> x = sin(arange<float>(2'400'000)) * 1000;
  for (const int columns : {1, 3, 1200, 800'000}) {
    for (const int axis : {0, 1}) {
      if (frugal() && columns != 1) continue;
      const std::vector<float> totals = cumulative_sum(reshape(x, {-1, columns}), {.axis = axis}).to_vector();
      const std::string_view bytes(reinterpret_cast<const char*>(totals.data()),
                                   totals.size() * sizeof(float));
      std::cout << std::hash<std::string_view>()(bytes) << '\n';
    }
  }
}

TEST(Repeatability, ScansDoNotDependOnTheRunOrTheCoreCount) {
  const auto on = [](const char* threads) {
    return run_child("print_inexact_scans", {{"CUPRIC_THREADS", threads}, {"CUPRIC_DEBUG", ""}});
  };
  const outcome first = on("1");
  ASSERT_TRUE(first.status == 0 && !first.output.empty()) << first.output;
  for (const char* threads : {"2", "7"}) EXPECT_EQ(on(threads).output, first.output) << threads;
}

TEST(Repeatability, ScansDoNotDependOnWhichBlockFinishesFirst) {
  NEEDS_GPU();
  const array<float> x = sin(arange<float>(30'000'000)) * 1000;
  for (const auto& [columns, axis] : {std::pair(1, 0), {30, 0}, {3'000'000, 1}}) {
    const array<float> matrix = reshape(x, {-1, columns}), first = cumulative_sum(matrix, {.axis = axis});
    for (int run = 0; run < 20; ++run)
      ASSERT_TRUE(array_equal(eval(cumulative_sum(matrix, {.axis = axis})), first));
  }
}

/// The start is no identity, so that combining it twice, or on the right, shows.
template <int Count>
void expect_composition_in_order(const axis_case& each, bool starts, bool exclusive) {
  using maps = affines<Count>;
  const index_t size = count_of(each.extents), length = each.extents[each.axis];
  const index_t stride = count_of(std::span(each.extents.begin() + each.axis + 1, each.extents.end()));
  std::mt19937 source;
  std::vector<maps> values(size + 1), want(size);
  for (maps& value : values) {
    for (affine& map : value.maps) map = {unsigned(source()) | 1, unsigned(source())};
  }
  const maps start = values.back();
  for (index_t i = 0; i < size; ++i) {
    if (i / stride % length > 0) {
      want[i] = each_then(want[i - stride], values[exclusive ? i - stride : i]);
    } else {
      want[i] = exclusive ? start : starts ? each_then(start, values[i]) : values[i];
    }
  }
  const auto x = from_host(std::span(values).first(size), each.extents);
  const scan_options options{.axis = each.axis, .exclusive = exclusive};
  const auto& compose = fn<each_then<Count>>;
  const std::vector<maps> got =
      (starts ? scan(compose, x, start, options) : scan(compose, x, options)).to_vector();
  ASSERT_EQ(got.size(), want.size());
  for (index_t i = 0; i < size; ++i) {
    ASSERT_EQ(std::memcmp(&got[i], &want[i], sizeof(maps)), 0) << "element " << i << " of " << each;
  }
}

TEST(UserScans, KeepTheOrderOfStructs) {
  std::vector<axis_case> cases{{40'001}, {{2100, 5}, 0}};
  for (const axis_case& each : cases) {
    expect_composition_in_order<3>(each, true, each.extents.size() == 1);
    if (!frugal() || each.extents.size() > 1) expect_composition_in_order<16>(each, true, false);
  }
  if (!frugal()) cases = axis_cases(dtype::float32);
  cases.push_back({thorough() ? 3'000'001 : 300'001});
  for (const axis_case& each : cases) {
    expect_composition_in_order<1>(each, false, false);
    if (!frugal()) expect_composition_in_order<1>(each, true, true);
  }
}

TEST(UserScans, TakeNumbersAndLambdas) {
  const auto last_nonzero = CUPRIC_FN((int a, int b) { return b != 0 ? b : a; });
  const auto x = from_host({0, 2, 0, 0, 5, 0});
  EXPECT_TRUE(holds(scan(last_nonzero, x) * 10, {0, 20, 20, 20, 50, 50}));
  EXPECT_TRUE(holds(scan(last_nonzero, x, 9, {.include_initial = true}), {9, 9, 2, 2, 2, 5, 5}));
  EXPECT_TRUE(holds(scan(last_nonzero, array<int>()), {}));
  EXPECT_REFUSED(error, scan(last_nonzero, x, {.exclusive = true}), "initial");
}

TEST(ScanFusion, WhatFeedsAndFollowsItIsOneKernel) {
  const auto x = counting(20'000);
  const auto e = [&] { return cumulative_sum(x % 2 * 3) * 2 + x; };
  EXPECT_TRUE(is_one_kernel(e));
  EXPECT_TRUE(follows(e(), 20'000, [](index_t i) { return (i + 1) / 2 * 6 + i; }));
}

TEST(ScanFusion, AScanRunsOnce) {
  const auto totals = cumulative_sum(counting(20'000));
  ASSERT_TRUE(mentions(explain(totals * 2).text, {"scan"}));
  eval(totals + 1);
  EXPECT_FALSE(mentions(explain(totals * 2).text, {"scan"}));
}

TEST(ScanFusion, ItsResultMayBeSlicedReducedAndScannedAgain) {
  const auto totals = [] { return cumulative_sum(ones(3000)); };
  EXPECT_EQ(totals()(-1).item(), 3000);
  EXPECT_EQ(sum(totals()).item(), 3000 * 3001 / 2);
  EXPECT_TRUE(follows(cumulative_sum(totals()), 3000, [](index_t i) { return (i + 1) * (i + 2) / 2; }));
  const auto shared = totals();
  EXPECT_TRUE(follows(shared + flip(shared) - shared(-1), 3000, [](index_t) { return 1; }));
}

TEST(ScanOverlap, ActsAsIfTheInputWereReadFirst) {
  const auto x = ones(50'000);
  const auto earlier = cumulative_sum(x);
  x.assign(cumulative_sum(x));
  EXPECT_TRUE(follows(x, 50'000, [](index_t i) { return i + 1; }));
  EXPECT_TRUE(follows(earlier, 50'000, [](index_t i) { return i + 1; }));
  x.fill(1);
  flip(x).assign(cumulative_sum(x));
  EXPECT_TRUE(follows(x, 50'000, [](index_t i) { return 50'000 - i; }));
  x.fill(1);
  x(S(1, {})) = cumulative_sum(x(S({}, -1)));
  EXPECT_TRUE(follows(x, 50'000, [](index_t i) { return std::max<index_t>(i, 1); }));
}

TEST(BadInput, Scans) {
  EXPECT_REFUSED(error, cumulative_sum(ones(3), {.exclusive = true, .include_initial = true}), "both");
  EXPECT_REFUSED(error, cumulative_sum(ones<int>(3), {.initial = 0.5}), "0.5", "astype");
  EXPECT_REFUSED(shape_error, cumulative_sum(counting({2, 3})), "axis", "(2, 3)");
  EXPECT_REFUSED(shape_error, cumulative_sum(counting({2, 3}), {.axis = 7}), "7", "rank 2");
  EXPECT_REFUSED(error, cumulative_max(counting<std::int8_t>(3), {.initial = 300}), "300");
}

}  // namespace
}  // namespace cupric::test
