// Reductions: their rules, and the sizes at which a back end changes its method.
#include <algorithm>

#include "support/checks.hpp"

namespace cupric::test {
namespace {

using position = std::int64_t;

TEST(Reductions, TakeAnySetOfAxes) {
  const auto x = counting({2, 3, 2});
  EXPECT_TRUE(holds(cu::sum(x), {}, {66}));
  EXPECT_TRUE(holds(cu::sum(x, {.axis = {2, 0}}), {14, 22, 30}));
  EXPECT_TRUE(holds(cu::max(x, {.axis = -2, .keepdims = true}), {2, 1, 2}, {4, 5, 10, 11}));
  EXPECT_TRUE(holds(cu::min(x, {.keepdims = true}), {1, 1, 1}, {0}));
  EXPECT_TRUE(holds(cu::prod(x(0) + 1, {.axis = 0}), {15, 48}));
  EXPECT_TRUE(holds(cu::argmax(x, {.axis = {2, 0}}), {3, 3, 3}));
  EXPECT_TRUE(holds(cu::sum(x(0, 1), {.axis = axes()}), {2, 3}));
  EXPECT_TRUE(holds(cu::sum(x(1, 1, 1)), {}, {9}));
}

TEST(Reductions, TruthCountsNanAsTrue) {
  const auto x = cu::from_host({0.0f, -0.0f, NAN, 0.5f, 0.0f, 2.0f}, {3, 2});
  EXPECT_TRUE(holds(cu::all(x, {.axis = 1}), {0, 1, 0}));
  EXPECT_TRUE(holds(cu::any(x, {.axis = 1}), {0, 1, 1}));
  EXPECT_TRUE(holds(cu::count_nonzero(x, {.axis = 1}), {0, 2, 1}));
}

TEST(Reductions, IntegersWidenUnlessToldOtherwise) {
  const auto bytes = cu::full<std::int8_t>(1000, 100);
  EXPECT_EQ(cu::sum(bytes).item(), 100'000);
  EXPECT_EQ(cu::sum<std::int8_t>(bytes).item(), static_cast<std::int8_t>(100'000));
  EXPECT_EQ(cu::prod(bytes(S(9))).item(), 1'000'000'000'000'000'000);
  EXPECT_EQ(cu::sum(cu::full(2, UINT64_MAX)).item(), UINT64_MAX - 1);
  EXPECT_EQ(cu::sum<double>(cu::from_host({0x1p30f, 1.0f})).item(), 0x1p30 + 1);
}

TEST(Reductions, ExtremeValuesAreNotMistakenForNothing) {
  const auto lowest = cu::full(100, -INFINITY);
  EXPECT_EQ(cu::max(lowest).item(), -INFINITY);
  EXPECT_EQ(cu::argmax(lowest).item(), 0);
  EXPECT_EQ(cu::min(-lowest).item(), INFINITY);
  EXPECT_EQ(cu::sum(lowest).item(), -INFINITY);
  EXPECT_EQ(cu::max(cu::full(100, INT64_MIN)).item(), INT64_MIN);
  EXPECT_EQ(cu::argmin(cu::full(100, UINT64_MAX)).item(), 0);
}

TEST(Reductions, MeanVarianceAndDeviation) {
  const auto x = cu::from_host({1, 3, 5, 7, 2, 2, 2, 2}, {2, 4});
  EXPECT_TRUE(holds(cu::mean(x, {.axis = 1}), {4, 2}));
  EXPECT_TRUE(holds(cu::var(x, {.axis = 1}), {5, 0}));
  EXPECT_TRUE(holds(cu::var(x, {.axis = 1, .correction = 1.5, .keepdims = true}), {2, 1}, {8, 0}, 2));
  EXPECT_TRUE(holds(cu::std(x, {.axis = 0}), {0.5, 0.5, 1.5, 2.5}));
  EXPECT_TRUE(holds(cu::var(x, {.axis = 1, .correction = 4}), {NAN, NAN}));
  const auto z = cu::from_host({std::complex(1.0f, 2.0f), std::complex(7.0f, -6.0f)});
  EXPECT_TRUE(holds(cu::mean(z), {}, {number(4, -2)}));
  EXPECT_TRUE(holds(cu::prod(z), {}, {number(19, 8)}));
  EXPECT_TRUE(holds(cu::std(z), {}, {5}, 2));
}

TEST(Reductions, EqualityAndCloseness) {
  const auto x = cu::from_host({1.0, 100.0, HUGE_VAL});
  const auto nan = cu::from_host({NAN});
  EXPECT_TRUE(cu::array_equal(counting<int>(3), counting(3)));
  EXPECT_FALSE(cu::array_equal(x, x(newaxis)));
  EXPECT_FALSE(cu::array_equal(x, x + 1));
  EXPECT_FALSE(cu::array_equal(nan, nan));
  EXPECT_TRUE(cu::allclose(x * (1 + 9e-6), x));
  EXPECT_FALSE(cu::allclose(x * (1 + 2e-5), x));
  EXPECT_TRUE(holds(cu::isclose(x, 1.5, {.rtol = 0, .atol = 0.5}), {1, 0, 0}));
  EXPECT_TRUE(holds(cu::isclose(2, x, {.rtol = 0.99}), {0, 1, 0}));
  EXPECT_FALSE(cu::allclose(nan, nan));
  EXPECT_TRUE(cu::allclose(nan, nan, {.equal_nan = true}));
}

TEST(Reductions, OfNothingGiveTheIdentityOrThrow) {
  const auto x = cu::zeros({0, 2});
  EXPECT_EQ(cu::sum(-x).item(), 0);
  EXPECT_TRUE(holds(cu::prod(x, {.axis = 0}), {1, 1}));
  EXPECT_TRUE(cu::all(x).item());
  EXPECT_FALSE(cu::any(x).item());
  EXPECT_TRUE(holds(cu::mean(x, {.axis = 0}), {NAN, NAN}));
  EXPECT_TRUE(std::isnan(cu::var(x).item()));
  EXPECT_TRUE(holds(cu::max(x, {.axis = 1}), {}));
  EXPECT_TRUE(cu::array_equal(x, x));
  EXPECT_REFUSED(shape_error, cu::max(x), "no elements", "(0, 2)");
  EXPECT_REFUSED(shape_error, cu::min(x, {.axis = 0}), "no elements", "(0, 2)");
  EXPECT_REFUSED(shape_error, cu::argmax(x), "no elements", "(0, 2)");
  EXPECT_REFUSED(shape_error, cu::argmin(x), "no elements", "(0, 2)");
}

/// Checks min, max, argmin and argmax in one go.
void expect_extremes(const any_operand& x, const integers& axes, const std::vector<number>& want) {
  using enum reduce_op;
  any_operands values;
  for (const reduce_op reduction : {min, max, argmin, argmax})
    values.push_back(reduced(reduction, x, axes, false));
  values = eval_together(values);
  for (std::size_t i = 0; i < want.size(); ++i) {
    const host_array got = download(values[i]);
    EXPECT_TRUE(same(got, {got.type, got.shape, std::vector(got.values.size(), want[i])})) << "result " << i;
  }
}

TEST(Reductions, NanPropagatesAndTheFirstOneWins) {
  for (const dtype type : {dtype::float16, dtype::float32, dtype::float64}) {
    host_array x{type, 1000, std::vector<number>(1000, 1)};
    x.values[5] = -INFINITY;
    x.values[6] = INFINITY;
    x.values[733] = -NAN;
    x.values[989] = NAN;
    expect_extremes(upload(x), {0}, {NAN, NAN, 733, 733});
  }
  expect_extremes(cu::from_host({NAN}), {0}, {NAN, NAN, 0, 0});
  const auto tall = cu::ones({200'000, 3});
  tall(S(123'456, {}, 1000)) = NAN;
  expect_extremes(tall, {0}, {NAN, NAN, 123'456, 123'456});
  expect_extremes(cu::reshape(tall, -1), {0}, {NAN, NAN, 370'368, 370'368});
}

TEST(Reductions, EveryPlaceInARowCounts) {
  for (const position length : {31, 32, 33, 63, 95, 512, 513, 1025}) {
    const auto is_marked = cu::eval(cu::eye<bool>(length));
    const auto check = [&]<class T>(T rest, T marked, double largest, double total) {
      const auto x = cu::eval(cu::where(is_marked, marked, rest));
      EXPECT_TRUE(holds(cu::max(x, {.axis = 1}), {length}, std::vector<number>(length, largest))) << length;
      EXPECT_TRUE(holds(cu::min(-x, {.axis = 1}), {length}, std::vector<number>(length, -largest))) << length;
      EXPECT_TRUE(holds(cu::sum(x, {.axis = 1}), {length}, std::vector<number>(length, total))) << length;
    };
    check(-3, -2, -2, 1.0 - 3.0 * length);
    check(-3.0, -2.0, -2, 1.0 - 3.0 * length);
    check(1.0f, NAN, NAN, NAN);
  }
}

TEST(Reductions, ExtremesOfNegatedIntegersKeepTheirSigns) {
  const auto check = []<class T>(T) {
    const auto a = cu::eval(counting<T>({4, 32}) + 10), b = cu::full<T>({4, 32}, 1),
               c = cu::full<T>({4, 32}, 2);
    const auto larger = [](const auto& x, const auto& y) { return cu::where(x < y, y, x); };
    EXPECT_TRUE(holds(cu::max(-a, {.axis = 1}), {-10, -42, -74, -106}));
    EXPECT_TRUE(holds(cu::min((b - a) - b, {.axis = 1}), {-41, -73, -105, -137}));
    EXPECT_TRUE(cu::array_equal(cu::eval(maximum(maximum(-a, b), c)), c));
    EXPECT_TRUE(cu::array_equal(cu::eval(maximum(maximum(b, c), (b - a) - b)), c));
    EXPECT_TRUE(cu::array_equal(cu::eval(larger(larger(-a, b), c)), c));
    EXPECT_TRUE(cu::array_equal(cu::eval(maximum(abs(b - a), c)), a - b));
  };
  check(std::int16_t{});
  check(std::int32_t{});
  check(std::int64_t{});
}

TEST(Reductions, ARowsValueServesItsElementsAndItsOtherValues) {
  for (const position length : {8, 40, 700}) {
    const auto x = cu::eval(counting<int>({3, 5, length}));
    const auto least = cu::min(x, {.axis = 2, .keepdims = true});
    const auto found = cu::max(x - least, {.axis = 2, .keepdims = true}) + 2 * least;
    cu::eval(least, found);
    EXPECT_TRUE(follows(least, {3, 5, 1}, [&](position row) { return row * length; }));
    EXPECT_TRUE(follows(found, {3, 5, 1}, [&](position row) { return length - 1 + 2 * row * length; }));
  }
}

TEST(Reductions, TiesGoToTheLowestIndex) {
  for (const int size : {1000, 1'000'003}) {
    const auto x = cu::ones(size);
    x(0) = 0;
    x(-1) = 0;
    expect_extremes(x, {0}, {0, 1, 0, 1});
    expect_extremes(cu::flip(x), {0}, {0, 1, 0, 1});
  }
  // The index counts in the view's row-major order, not in the order of memory.
  expect_extremes(cu::transpose(cu::from_host({1, 0, 2, 2, 0, 1}, {2, 3})), {0, 1}, {0, 2, 2, 1});
}

TEST(Accuracy, SumsArePairwiseOrBetter) {
  constexpr int n = 1 << 22;
  const auto x = cu::full(n, 0.1f);
  const long double tenth = 0.1f;
  EXPECT_TRUE(holds(cu::sum(x), {}, {n * tenth}, 16));
  EXPECT_TRUE(holds(cu::sum(cu::reshape(x, {-1, 2}), {.axis = 0}), 2, {n * tenth / 2, n * tenth / 2}, 16));
  EXPECT_TRUE(holds(cu::sum(cu::reshape(x, {-1, 128}), {.axis = 0}), 128,
                    std::vector<number>(128, n * tenth / 128), 16));
  EXPECT_TRUE(holds(cu::sum(cu::reshape(x, {128, -1}), {.axis = 1}), 128,
                    std::vector<number>(128, n * tenth / 128), 16));
  EXPECT_EQ(cu::sum(cu::broadcast_to(cu::ones(1), 40'000'000)).item(), 40'000'000);
}

TEST(Accuracy, ShortFloatsAccumulateInFloat) {
  EXPECT_EQ(cu::sum(cu::ones<half>(60'000)).item(), 60'000);
  EXPECT_EQ(cu::sum(cu::ones<bfloat16>({4096, 3}), {.axis = 0})(0).item(), 4096);
  EXPECT_EQ(cu::sum(cu::from_host({half(60'000), half(60'000), half(-60'000)})).item(), 60'000);
  EXPECT_EQ(cu::mean(cu::full(100'000, half(1000))).item(), 1000);
  EXPECT_EQ(cu::std(cu::from_host({half(-1000), half(1000)})).item(), 1000);
}

TEST(Accuracy, VarianceSurvivesALargeMean) {
  const array<float> x = cu::astype<float>(cu::arange(100'000) % 2) * 2 + 10'000;
  EXPECT_NEAR(cu::var(x).item(), 1, 1e-4);
}

/// Small integers with no short period, so that float sums are exact and a misplaced element shows.
class Matrix : public testing::TestWithParam<std::vector<std::pair<position, position>>> {
 protected:
  static int element(position i) {
    return static_cast<int>(static_cast<std::uint32_t>(i) * 2654435761U % 1021 % 31) - 15;
  }

  static array<float> matrix(position rows, position columns) {
    std::vector<float> values(rows * columns);
    for (position i = 0; i < rows * columns; ++i) values[i] = element(i);
    return cu::from_host(values, {rows, columns});
  }

  struct line_facts {
    position sum = 0, max = INT64_MIN, argmax = 0;
  };

  static std::vector<line_facts> facts_along(int axis, position rows, position columns) {
    std::vector<line_facts> lines(axis == 0 ? columns : rows);
    for (position i = 0; i < rows * columns; ++i) {
      line_facts& line = lines[axis == 0 ? i % columns : i / columns];
      line.sum += element(i);
      if (element(i) > line.max) line = {line.sum, element(i), axis == 0 ? i / columns : i % columns};
    }
    return lines;
  }
};

const std::vector<std::pair<position, position>> threshold_sizes[] = {
    {{300, 1}, {300, 2}, {301, 3}, {300, 4}, {1, 1}},
    {{77, 5}, {77, 6}, {77, 7}, {77, 8}, {77, 9}},
    {{15, 17}, {16, 16}, {17, 15}, {31, 33}, {32, 32}, {33, 31}, {63, 65}, {64, 64}, {65, 63}, {96, 160}},
    {{9, 511}, {9, 512}, {9, 513}, {511, 130}, {513, 128}},
    {{5, 2047}, {5, 2048}, {600, 2049}, {5, 4096}, {5, 4097}, {4096, 20}},
    {{3, 16384}, {3, 16385}, {16385, 12}},
    {{2, 32768}, {2, 32769}, {32769, 8}},
    {{100'003, 3}, {65'536, 4}, {70'001, 1}},
    {{3, 100'003}, {4, 65'536}, {1, 300'007}}};
INSTANTIATE_TEST_SUITE_P(Thresholds, Matrix, testing::ValuesIn(threshold_sizes));

TEST_P(Matrix, ReducesAlongEitherAxis) {
  for (const auto& [rows, columns] : GetParam()) {
    const auto x = matrix(rows, columns);
    for (const int axis : {0, 1}) {
      SCOPED_TRACE(printed(x.shape()) + " along " + printed(axis));
      const auto lines = facts_along(axis, rows, columns);
      EXPECT_TRUE(
          follows(cu::sum(x, {.axis = axis}), lines.size(), [&](position i) { return lines[i].sum; }));
      EXPECT_TRUE(
          follows(cu::argmax(x, {.axis = axis}), lines.size(), [&](position i) { return lines[i].argmax; }));
    }
    position total = 0;
    for (const line_facts& row : facts_along(1, rows, columns)) total += row.sum;
    EXPECT_EQ(cu::sum(x).item(), total) << x.shape();
  }
}

TEST_P(Matrix, UsesItsRowReductionsAgain) {
  for (const auto& size : GetParam()) {
    const position rows = size.first, columns = size.second;
    const auto x = matrix(rows, columns);
    const auto lines = facts_along(1, rows, columns);
    const auto shifted = x - cu::max(x, {.axis = 1, .keepdims = true});
    EXPECT_TRUE(
        follows(shifted - cu::sum(shifted, {.axis = 1, .keepdims = true}), x.shape(), [&](position i) {
          const line_facts& row = lines[i / columns];
          return element(i) - row.max - (row.sum - columns * row.max);
        }));
  }
}

TEST_P(Matrix, AddsATransposedOperand) {
  for (const auto& size : GetParam()) {
    const position rows = size.first, columns = size.second;
    EXPECT_TRUE(
        follows(matrix(rows, columns) * 32 + cu::transpose(matrix(columns, rows)), {rows, columns},
                [&](position i) { return element(i) * 32 + element(i % columns * rows + i / columns); }));
  }
}

TEST(Reductions, ShareAKernelWithTheWriteOfWhatTheyReduce) {
  for (const bool total_comes_first : {false, true}) {
    const array<float> x = counting({3, 2}), totals = cu::zeros(2);
    const auto update = [&] {
      expr<float> next = x * 2 + 1, squares = cu::sum(next * next, {.axis = 0});
      total_comes_first ? cu::assign(std::tie(totals, x), std::move(squares), std::move(next))
                        : cu::assign(std::tie(x, totals), std::move(next), std::move(squares));
    };
    EXPECT_EQ(steps_of(update), 1);
    EXPECT_TRUE(holds(x, {3, 2}, {1, 3, 5, 7, 9, 11}));
    EXPECT_TRUE(holds(totals, {107, 179}));
  }
}

}  // namespace
}  // namespace cupric::test
