#include <algorithm>
#include <numeric>

#include "ops/kernel/kernel_checks.hpp"

// clang-format off
CUPRIC_DEVICE_CODE(
  __device__ inline std::tuple<int, int, bool> divided(int a, int b) { return {a / b, a % b, a % b == 0}; }
)
// clang-format on

namespace cupric::test {
namespace {

TEST(Tabulate, GivesTheFunctionAtEachIndex) {
  const auto x = from_host({3.0f, 5.0f, 8.0f}), y = from_host({4.0f, 12.0f, 15.0f});
  EXPECT_TRUE(holds(tabulate(3, CUPRIC_LAMBDA((x, y), (int i) { return sqrtf(x[i] * x[i] + y[i] * y[i]); })),
                    {5, 13, 17}));
  EXPECT_TRUE(holds(tabulate({2, 3}, CUPRIC_FN((int i, long j) { return 10 * i + j; })), {2, 3},
                    {0, 1, 2, 10, 11, 12}));
  EXPECT_TRUE(holds(tabulate({}, CUPRIC_LAMBDA((x), () { return x[2]; })), {}, {8}));
  EXPECT_EQ(eval(tabulate({4, 0}, CUPRIC_LAMBDA((x), (int i, int) { return x[i]; }))).shape(), shape(4, 0));
}

TEST(Tabulate, FusesWithWhatUsesIt) {
  const auto a = counting<float>({50, 70});
  const auto mirrored = [&] {
    return tabulate(a.shape(), CUPRIC_LAMBDA((a), (int i, int j) { return a(49 - i, j); }));
  };
  EXPECT_EQ(explain(sum(mirrored() * a, {.axis = 1})).kernels, 1);
  EXPECT_TRUE(all(sum(mirrored() - a, {.axis = 0}) == 0).item());
  EXPECT_TRUE(
      all(transpose(mirrored())(slice(1, {})) == transpose(flip(a, {.axis = 0}))(slice(1, {}))).item());
  EXPECT_TRUE(all(reshape(mirrored(), -1) == reshape(flip(a, {.axis = 0}), -1)).item());
  EXPECT_TRUE(
      all(cumulative_sum(mirrored(), {.axis = 1}) == cumulative_sum(flip(a, {.axis = 0}), {.axis = 1}))
          .item());
}

TEST(Tabulate, ReadsViewsAndExpressionsOfAnyLayout) {
  const auto copied = [](const auto& from) {
    return tabulate(from.shape(), CUPRIC_LAMBDA((from), (int i, int j) { return from(i, j); }));
  };
  const auto a = counting<int>({6, 8});
  for (int turn = 0; turn < 3; ++turn) {
    for (const array<int>& from :
         std::vector<array<int>>{a, transpose(a), a(slice({}, {}, -2), slice(7, 1, -3)),
                                 a(slice(turn, turn + 3)), broadcast_to(a(turn), {3, 8})}) {
      EXPECT_TRUE(all(copied(from) == from).item());
      EXPECT_TRUE(all(copied(from + turn) == from + turn).item());
    }
  }
}

TEST(Tabulate, MeansTheValuesThatItsCapturesHad) {
  const auto a = counting<int>({8});
  const array<int> backwards = a(slice({}, {}, -2));
  const auto small = tabulate(4, CUPRIC_LAMBDA((backwards), (int i) { return backwards[i]; }));
  const auto large = tabulate(1000, CUPRIC_LAMBDA((backwards), (int i) { return backwards[i % 4]; }));
  a.fill(0);
  EXPECT_TRUE(holds(small, {7, 5, 3, 1}));
  EXPECT_TRUE(holds(large(slice(996, {})), {7, 5, 3, 1}));
}

TEST(Tabulate, CanBeWrittenOverWhatItReads) {
  const auto a = counting<int>({100000});
  a.assign(tabulate(a.shape(), CUPRIC_LAMBDA((a), (long i) { return a[a.size() - 1 - i]; })));
  EXPECT_TRUE(all(a == 99999 - arange<int>(100000)).item());
}

TEST(Tabulate, TakesNewValuesAtEachTurnOfALoop) {
  array<int> u = zeros<int>(40);
  for (int step = 1; step <= 50; ++step)
    u = tabulate(40, CUPRIC_LAMBDA((u, step), (int i) { return u[(i + 1) % 40] + step; }));
  EXPECT_TRUE(all(u == 50 * 51 / 2).item());
}

TEST(Tabulate, ManyInOneStatementAreSplitAmongKernels) {
  const auto a = counting<int>({3, 3, 3, 3});
  std::optional<expr<int>> total(zeros<int>(3));
  for (int k = 0; k < 60; ++k)
    total.emplace(expr<int>(*total) +
                  tabulate(3, CUPRIC_LAMBDA((a, k), (int i) { return a(0, 0, 0, i) + k; })));
  EXPECT_TRUE(holds(*total, {1770, 1830, 1890}));
}

TEST(Tabulate, RefusesToWriteAndChecksItsIndices) {
  const auto a = zeros<int>(4);
  EXPECT_REFUSED(error, tabulate(4, CUPRIC_LAMBDA((a), (int i) { return a[i] += 1; })),
                 "writes to its capture a", "for_each");
  EXPECT_REFUSED(error, tabulate(4, CUPRIC_LAMBDA((a), (int i) { return atomicAdd(&a[0], i); })),
                 "writes to its capture");
  EXPECT_TRUE(holds(
      tabulate(2, CUPRIC_LAMBDA((a), (int i) { return (a[i] == 0) + (a[i] <= 0) + (a(i) >= 1) - -a[i]; })),
      {2, 2}));
  const auto next = CUPRIC_LAMBDA((a), (int i) { return a[i + 1]; });
  const std::string line = "expressions.cpp:" + std::to_string(__LINE__ - 1);
  EXPECT_FAULT(eval(tabulate(4, next)), line, "index 4");
}

TEST(CapturingFunction, Broadcasts) {
  const auto table = from_host({10.0f, 20.0f, 30.0f});
  const float scale = 0.5f;
  const auto look_up =
      CUPRIC_LAMBDA((table, scale), (int k, float extra) { return table[k] * scale + extra; });
  EXPECT_TRUE(
      holds(look_up(from_host({2, 0}, {2, 1}), from_host({0.0f, 1.0f})) * 2, {2, 2}, {30, 32, 10, 12}));
}

TEST(CapturingFunction, ReducesAndScans) {
  const auto remainders = eval(arange<int>(200) % 97);
  const int modulus = 89;
  const auto by_table = CUPRIC_LAMBDA((remainders), (int a, int b) { return remainders[a + b]; });
  const auto by_value = CUPRIC_LAMBDA((modulus), (int a, int b) { return (a + b) % modulus; });
  for (const shape& extents : {shape{1, 5}, shape{300, 40}, shape{2, 100000}}) {
    const array<int> x = counting<int>(extents) % 83;
    for (const int axis : {0, 1}) {
      EXPECT_TRUE(all(reduce(by_table, x, 0, {.axis = axis}) == sum(x, {.axis = axis}) % 97).item());
      EXPECT_TRUE(all(scan(by_table, x, {.axis = axis}) == cumulative_sum(x, {.axis = axis}) % 97).item());
    }
    EXPECT_TRUE(all(reduce(by_value, x, 0) + reduce(by_table, x, 0) == sum(x) % 89 + sum(x) % 97).item());
  }
  EXPECT_TRUE(holds(reduce_by_key(by_value, from_host({1, 1, 2}), from_host({80, 10, 7})).values, {1, 7}));
}

TEST(CapturingFunction, Sorts) {
  for (const int n : {5, 30000}) {
    const std::vector<int> scores = random_numbers<int>(n, 1000);
    const auto table = from_host(scores);
    const int sign = -1;
    const auto by_score =
        CUPRIC_LAMBDA((table, sign), (int a, int b) { return sign * table[a] < sign * table[b]; });
    std::vector<int> expected(n);
    std::iota(expected.begin(), expected.end(), 0);
    std::ranges::stable_sort(expected, [&](int a, int b) { return scores[a] > scores[b]; });
    EXPECT_EQ(sort(arange<int>(n), by_score).to_vector(), expected);
    EXPECT_TRUE(all(argsort(arange<int>(n), by_score) == from_host(expected)).item());
  }
  const int middle = 5;
  const auto nearer =
      CUPRIC_LAMBDA((middle), (int a, int b) { return std::abs(a - middle) < std::abs(b - middle); });
  EXPECT_TRUE(holds(sort(from_host({0, 9, 6, 3}), nearer), {6, 3, 9, 0}));
}

TEST(SeveralResults, APairOrATupleGivesAnExpressionForEach) {
  const auto x = from_host({1.5f, -2.25f});
  const auto [whole, rest] =
      CUPRIC_FN((float v) { return std::pair(static_cast<int>(v), v - truncf(v)); })(x);
  EXPECT_EQ(explain(whole, rest).kernels, 1);
  EXPECT_TRUE(holds(whole, {1, -2}));
  EXPECT_TRUE(holds(rest, {0.5, -0.25}));

  const auto [quotient, remainder, is_exact] = fn<divided>(from_host({7, 8}), 4);
  EXPECT_TRUE(holds(quotient, {1, 2}));
  EXPECT_TRUE(holds(remainder, {3, 0}));
  EXPECT_TRUE(holds(is_exact, {0, 1}));
}

TEST(SeveralResults, DeviceCodeTakesTuplesApart) {
  const int by = 3;
  const auto [flags, total, last] =
      tabulate(2, CUPRIC_LAMBDA((by), (int i) {
                 const auto [quotient, remainder, is_exact] = divided(6 + i, by);
                 int a = 0, b = 0;
                 std::tie(a, b) = std::make_pair(quotient, remainder);
                 return std::make_tuple(is_exact, 10.0 * a + b, std::get<1>(divided(i, by)));
               }));
  EXPECT_TRUE(holds(flags, {1, 0}));
  EXPECT_TRUE(holds(total, {20, 21}));
  EXPECT_TRUE(holds(last, {0, 1}));
}

}  // namespace
}  // namespace cupric::test
