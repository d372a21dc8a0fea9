// Results that a narrow total, an overflow midway or a rounding before a comparison would spoil.
#include <cfloat>
#include <climits>

#include "algorithm_checks.hpp"

namespace cupric::test {
namespace {

using complex64 = std::complex<float>;
using complex128 = std::complex<double>;

/// Ascending values of a real type, from around the places where some other type runs out of bits or range.
host_array landmarks(dtype type) {
  std::vector<long double> values;
  for (const long double size : {0.0L, 0.5L, 0x1p7L, 0x1p8L, 0x1p11L, 2e7L, 0x1p31L, 0x1p32L, 0x1p53L,
                                 0x1p62L, 0x1p63L, 0x1p64L, 1e300L}) {
    for (const long double value : {size - 1, size, size + 1, size + 2, -size, -size - 1})
      values.push_back(converted(value, dtype::float64, type).real());
  }
  if (detail::is_integer(type)) {
    const auto [least, greatest] = range_of(type);
    for (const long double value :
         {0x1p53L + 1, 0x1p62L + 1, 0x1p62L + 2, 0x1p63L - 1, -0x1p62L - 1, greatest - 1})
      values.push_back(std::clamp(value, least, greatest));
  }
  std::ranges::sort(values);
  return {type, values.size(), {values.begin(), values.end()}};
}

std::vector<dtype> real_types() {
  if (!thorough() && frugal()) return {dtype::int64, dtype::uint64, dtype::float32};
  std::vector<dtype> types = all_types();
  std::erase_if(types, detail::is_complex);
  return types;
}

constexpr operation comparisons[] = {operation::equal,   operation::not_equal,     operation::less,
                                     operation::greater, operation::greater_equal, operation::less_equal};

bool truth_of(operation op, number a, number b) { return reference(op, dtype::float64, a, b) != number(0); }

class AcrossTypes : public testing::TestWithParam<dtype> {};
INSTANTIATE_TEST_SUITE_P(, AcrossTypes, testing::ValuesIn(real_types()), type_test_name);

TEST_P(AcrossTypes, ArraysCompareByValue) {
  const host_array a = landmarks(GetParam());
  const any_operand column = upload({a.type, {a.values.size(), 1}, a.values});
  for (const dtype other : real_types()) {
    host_array b = landmarks(other);
    if (detail::is_floating(other)) b.values.back() = NAN;
    const index_t width = std::ssize(b.values);
    any_operands results;
    for (const operation op : comparisons)
      results.push_back(applied(op, detail::promote(a.type, other), {column, upload(b)}));
    results = eval_together(results);
    for (int k = 0; k < 6; ++k) {
      ASSERT_TRUE(follows(
          results[k], {a.values.size(), width},
          [&](index_t i) { return truth_of(comparisons[k], a.values[i / width], b.values[i % width]); }))
          << name_of(other) << ' ' << facts_of(comparisons[k]).name;
    }
  }
}

TEST_P(AcrossTypes, SearchesAndSetsCompareByValue) {
  const host_array a = landmarks(GetParam());
  const any_operand sorted = upload(a);
  for (const dtype other : real_types()) {
    host_array b = landmarks(other);
    if (detail::is_floating(other)) b.values.back() = NAN;
    const any_operand values = upload(b);
    const any_operands results =
        eval_together({{detail::insertion_points(sorted, values, side::left), dtype::int64},
                       {detail::insertion_points(sorted, values, side::right), dtype::int64},
                       {detail::membership(values, sorted, false), dtype::boolean}});
    const auto count = [&](operation op, index_t i) {
      return std::ranges::count_if(a.values, [&](number x) { return truth_of(op, x, b.values[i]); });
    };
    const index_t size = std::ssize(a.values);
    SCOPED_TRACE(name_of(other));
    ASSERT_TRUE(
        follows(results[0], b.shape, [&](index_t i) { return size - count(operation::greater_equal, i); }));
    ASSERT_TRUE(follows(results[1], b.shape, [&](index_t i) { return size - count(operation::greater, i); }));
    ASSERT_TRUE(follows(results[2], b.shape, [&](index_t i) { return count(operation::equal, i) > 0; }));
  }
}

TEST_P(AcrossTypes, ScalarsCompareByValue) {
  const host_array a = landmarks(GetParam());
  if (a.type == dtype::boolean) return;
  const any_operand x = upload(a);
  std::vector<std::pair<detail::scalar, number>> scalars{
      {UINT64_MAX, UINT64_MAX}, {NAN, NAN}, {-HUGE_VAL, -HUGE_VAL}};
  for (const index_t whole :
       {index_t{-1}, index_t{256}, index_t{2049}, index_t{20'000'001}, INT64_MAX, INT64_MIN})
    scalars.emplace_back(whole, whole);
  for (const double real : {0.5, -0.5, 0x1p63, 1e300, -1e300}) scalars.emplace_back(real, real);
  for (const auto& [given, value] : scalars) {
    const dtype common = detail::promote_with_scalar(a.type, given.type);
    for (const operation op : comparisons) {
      ASSERT_TRUE(follows({detail::apply(op, common, {x, given}), dtype::boolean}, a.shape,
                          [&, value = value](index_t i) { return truth_of(op, a.values[i], value); }))
          << facts_of(op).name << value;
      ASSERT_TRUE(follows({detail::apply(op, common, {given, x}), dtype::boolean}, a.shape,
                          [&, value = value](index_t i) { return truth_of(op, value, a.values[i]); }))
          << value << facts_of(op).name;
    }
  }
}

TEST(Comparisons, AreExactAcrossTypes) {
  const auto odd = from_host({20'000'001});
  EXPECT_TRUE(holds(odd == from_host({2e7f}), {0}));
  EXPECT_TRUE(holds(odd == 2e7f, {0}));
  EXPECT_TRUE(holds(isin(odd, from_host({2e7f})), {0}));
  EXPECT_TRUE(holds(isclose(odd, from_host({2e7f}), {.rtol = 0}), {0}));
  constexpr index_t large = index_t{1} << 62;
  const auto sorted = from_host<std::uint64_t>({large, large + 1, large + 2});
  EXPECT_TRUE(holds(searchsorted(sorted, from_host({large + 2})), {2}));
  EXPECT_EQ(searchsorted(sorted, large + 2).item(), 2);
  EXPECT_EQ(searchsorted(sorted, -1).item(), 0);
  EXPECT_TRUE(holds(isclose(sorted, large, {.rtol = 0, .atol = 1}), {1, 1, 0}));
  EXPECT_TRUE(holds(sorted == from_host({complex64(0x1p62f)}), {1, 0, 0}));
  EXPECT_TRUE(holds(isin(sorted, from_host({complex128(0x1p62), complex128(1, 1)})), {1, 0, 0}));
  EXPECT_TRUE(holds(isin(from_host({complex64(1, 1), complex64(1)}), from_host({1})), {0, 1}));
}

TEST(Comparisons, RoundARealScalarToTheFloatsBesideIt) {
  const auto x = from_host({0.1f, FLT_MAX});
  EXPECT_TRUE(holds(x == 0.1, {1, 0}));
  EXPECT_TRUE(holds(x == 3.4028235e38, {0, 1}));
  EXPECT_EQ(searchsorted(x, 0.1, {.side = side::right}).item(), 1);
}

TEST(Comparisons, TakeBoundsOutOfRange) {
  const auto bytes = from_host<std::uint8_t>({0, 100, 255});
  EXPECT_TRUE(holds(bytes < 256, {1, 1, 1}));
  EXPECT_TRUE(holds(from_host({INT_MAX}) < index_t{1} << 40, {1}));
  EXPECT_TRUE(holds(clip(bytes, 10, 1000), {10, 100, 255}));
  EXPECT_TRUE(holds(clip(bytes, -5, 200), {0, 100, 200}));
  EXPECT_TRUE(holds(clip(from_host({half(-3), half(7)}), -1e6, 100'000), {-3, 7}));
  EXPECT_EQ(searchsorted(bytes, 1000).item(), 3);
  // No byte could be the result.
  EXPECT_REFUSED(error, maximum(bytes, 1000), "1000", "uint8");
}

TEST(Weights, AddUpInDouble) {
  const auto many = [](auto value, index_t count) { return broadcast_to(from_host({value}), count); };
  EXPECT_TRUE(holds(bincount(many(0, 20'000'000), many(1.0f, 20'000'000)), {20'000'000}));
  const auto x = many(0.5f, 1'000'000), tenths = many(0.1f, 1'000'000);
  EXPECT_TRUE(holds(histogram(x, {.bins = 1, .range = {{0, 1}}}, tenths).counts, {100'000}));
  EXPECT_TRUE(holds(histogram(x, from_host({0, 1}), tenths * complex64(0, 1)).counts, {number(0, 100'000)}));
}

TEST(AddAt, KeepsGrowingPastTheTypesLastWholeNumber) {
  const auto x = from_host({0x1p24f, -0.0f, 5.0f});
  add_at(x(S({}, {}, 2)), zeros<int>(200'000), 1);
  EXPECT_TRUE(holds(x, {0x1p24 + 200'000, 0, 5}));
  EXPECT_TRUE(std::signbit(x(1).item()));
  const auto rows = zeros<bfloat16>({3, 2});
  add_at(rows, ones<int>(1024), 1);
  EXPECT_TRUE(holds(rows, {3, 2}, {0, 0, 1024, 1024, 0, 0}));
  const auto z = full(1, complex64(0, 0x1p24f));
  add_at(z, zeros<int>(5000), complex64(1, 1));
  EXPECT_TRUE(holds(z, {number(5000, 0x1p24 + 5000)}));
}

TEST(AddAt, KeepsTheDigitsOfAFrequentIndexInATargetOfAnySize) {
  constexpr int count = 400'000;
  const array<int> position = arange<int>(count);
  const array<int> places = where(position % 2 == 1, 7, position / 4 + 8);
  for (const int size : {200'000, 3'000'000, 7'000'000}) {
    const auto x = zeros(size);
    x(7) = 0x1p24f;
    add_at(x, places, 1);
    EXPECT_TRUE(holds(x(S(6, 10)), {0, 0x1p24 + count / 2.0, 2, 2})) << size;
    EXPECT_EQ(sum<double>(x).item(), 0x1p24 + count) << size;
  }
  const auto rows = zeros<half>({3'000'000, 2});
  add_at(rows, full(4096, -1), astype<half>(from_host({1, -2})));
  EXPECT_TRUE(holds(rows(S(-2, {})), {2, 2}, {0, 0, 4096, -8192}));
}

TEST(Weights, KeepTheirDigitsInOneBinOfMany) {
  constexpr int count = 1 << 23;
  const auto bins = broadcast_to(from_host({5}), count);
  EXPECT_NEAR(bincount(bins, full(count, 0.1f), {.minlength = 8192})(5).item(), count * 0.1, count * 5e-5);
  EXPECT_EQ(bincount(bins, where(arange<int>(count) < count / 2, 0x1p127f, -0x1p127f))(5).item(), 0);
}

/// Scaling by a power of two must scale the results, from one end of the type's range to the other.
template <class T>
void expect_moments_at_any_scale(const shape& extents, const axes& axis) {
  constexpr dtype type = detail::dtype_of<T>;
  using wide = detail::type_of<detail::promote(type, dtype::float64)>;
  constexpr bool is_double = std::is_same_v<T, wide>;
  const int top = is_double ? 1023 : type == dtype::float16 ? 15 : 127;
  // Mostly negative, so that the positive ones' deviations overflow too.
  const array<int> position = reshape(arange<int>(count_of(extents)), extents);
  array<wide> x = astype<wide>(where(position % 11 == 0, 1.875, -1 - position % 7 / 8.0));
  if constexpr (detail::is_complex(type)) x *= wide(1, -0.5);
  const double tolerance = is_double ? 2e-15 : detail::is_short_float(type) ? 4e-3 : 1e-6;
  for (const int exponent : {top, top / 2 - 1, 0, 10 - top}) {
    SCOPED_TRACE(printed(extents) + " at 2^" + printed(exponent));
    const double scale = std::ldexp(1.0, exponent);
    const array<T> scaled = astype<T>(x * scale);
    const auto matches = [&](const auto& got, const auto& want, double factor) {
      return allclose(astype<wide>(got) * (1 / factor), want, {.rtol = tolerance, .atol = tolerance});
    };
    EXPECT_TRUE(matches(mean(scaled, {.axis = axis}), mean(x, {.axis = axis}), scale));
    const variance_options sample{.axis = axis, .correction = 0.5};
    EXPECT_TRUE(matches(cupric::std(scaled, sample), cupric::std(x, sample), scale));
    if (exponent >= 0 && exponent < top) {
      EXPECT_TRUE(matches(var(scaled, sample), var(x, sample), scale * scale));
    }
  }
}

TEST(Moments, LeaveTheRangeOnlyIfTheirResultDoes) {
  expect_moments_at_any_scale<float>(200'001, 0);
  expect_moments_at_any_scale<float>({30, 100}, 1);
  expect_moments_at_any_scale<float>({2000, 260}, 0);
  expect_moments_at_any_scale<double>({100, 24, 3}, 1);
  expect_moments_at_any_scale<bfloat16>({40, 300}, 0);
  expect_moments_at_any_scale<complex64>({300, 24}, 1);
  if (frugal()) return;
  expect_moments_at_any_scale<half>({3, 5000}, 1);
  expect_moments_at_any_scale<complex128>({20, 5, 30}, {0, 2});
  const staging_small_arrays staging;
  expect_moments_at_any_scale<float>({301, 23}, 1);
}

/// Only some rows leave the range. They share warps, blocks and block groups with the others.
template <class T>
void expect_rows_of_mixed_scales(index_t rows, index_t length) {
  const array<T> x = reshape(astype<T>(arange<int>(rows * length) % 61 + 1), {rows, length});
  const int far = std::numeric_limits<T>::max_exponent - 8;
  const array<T> choices = from_host<T>({1, std::ldexp(T(1), far), 1, 1, std::ldexp(T(1), -far)});
  const array<T> scales = choices[arange<int>(rows) % 5];
  const array<T> scaled = x * scales(S(), newaxis);
  const array<T> plain = cupric::std(x, {.axis = 1}), found = cupric::std(scaled, {.axis = 1});
  EXPECT_TRUE(allclose(found / scales, plain, {.rtol = 1e-5})) << length;
}

TEST(Moments, TakeRowsOfDifferentScalesTogether) {
  for (const index_t length : {16, 1000, 4096}) expect_rows_of_mixed_scales<float>(37, length);
  if (frugal()) return;
  expect_rows_of_mixed_scales<float>(600, 1 << 16);
  const staging_small_arrays staging;
  for (const index_t length : {101, 3001}) expect_rows_of_mixed_scales<double>(37, length);
}

TEST(Moments, OfExtremeElementsAreRight) {
  EXPECT_EQ(mean(full(1024, FLT_MAX)).item(), FLT_MAX);
  EXPECT_FLOAT_EQ(cupric::std(from_host({1e20f, 3e20f})).item(), 1e20f);
  EXPECT_FLOAT_EQ(cupric::std(from_host({1e-30f, 3e-30f})).item(), 1e-30f);
  EXPECT_DOUBLE_EQ(cupric::std(from_host({1e200, 3e200})).item(), 1e200);
  EXPECT_EQ(var(from_host({1e20f, 3e20f})).item(), INFINITY);
  EXPECT_EQ(mean(from_host({FLT_MAX, FLT_MAX, -INFINITY})).item(), -INFINITY);
  EXPECT_TRUE(std::isnan(cupric::std(from_host({1.0f, INFINITY})).item()));
  const auto x = from_host({0x1p126f, 0x1.8p127f, 1.0f, 3.0f, 0x1p-100f, 0x1p-99f}, {3, 2});
  x.assign((x - mean(x, {.axis = 1, .keepdims = true})) / cupric::std(x, {.axis = 1, .keepdims = true}));
  EXPECT_TRUE(holds(x, {3, 2}, {-1, 1, -1, 1, -1, 1}));
}

TEST(Moments, MayBeComputedWithWhatOverwritesTheirElements) {
  auto x = full(100, 0x1p126f);
  const expr<float> doubled = std::move(x) * 2, average = mean(doubled), product = prod(doubled);
  eval(doubled, average, product);
  EXPECT_EQ(average.item(), 0x1p127f);
  EXPECT_TRUE(all(doubled == 0x1p127f).item());
}

template <class T>
void expect_edges_in_own_type(int bins, double low, double high) {
  const array<T> x = linspace<T>(low, high, bins, {.endpoint = false});
  const histogram_options options{.bins = bins, .range = {{low, high}}};
  const auto [counts, edges] = histogram(x, options);
  EXPECT_TRUE(follows(counts, bins, [](index_t) { return 1; })) << bins;
  EXPECT_TRUE(array_equal(edges(S(bins)), x));
  EXPECT_TRUE(follows(histogram(nextafter(x, -INFINITY), options).counts, bins,
                      [&](index_t i) { return i < bins - 1; }));
}

TEST(Histogram, ComparesEdgesInTheElementsType) {
  const auto tenths = from_host({0.f, 0.1f, 0.2f, 0.3f, 0.4f, 0.5f, 0.6f, 0.7f, 0.8f, 0.9f});
  EXPECT_TRUE(follows(histogram(tenths, {.range = {{0, 1}}}).counts, 10, [](index_t) { return 1; }));
  EXPECT_TRUE(holds(histogram(tenths, {.bins = 1, .range = {{0.7, 0.8}}}).counts, {2}));
  expect_edges_in_own_type<float>(10'000, -0.3, 1.1);
  expect_edges_in_own_type<half>(1000, 0, 1);
  // These edges are too close for floats.
  EXPECT_TRUE(holds(histogram(full(2, 1e8f), {.bins = 3}).counts, {0, 2, 0}));
}

TEST(Histogram, TellsLargeIntegersApart) {
  constexpr index_t large = index_t{1} << 62;
  const auto x = from_host({-large - 1, large - 1, large, large + 1});
  EXPECT_TRUE(holds(histogram(x, from_host({large - 1, large, large + 1})).counts, {1, 2}));
  EXPECT_TRUE(holds(histogram(x, {.bins = 2, .range = {{0, 0x1p63}}}).counts, {1, 2}));
  EXPECT_TRUE(holds(histogram(x, {.bins = 2}).counts, {1, 3}));
}

TEST(Arange, LeavesOutAValueThatIsStopButForRounding) {
  EXPECT_EQ(arange(0.f, 1.f, 0.01f).size(), 100);
  EXPECT_EQ(arange(0.f, 0.3f, 0.1f).size(), 3);
  sampler sample;
  for (int trial = 0; trial < 300; ++trial) {
    const auto scale = static_cast<double>(integers{10, 100, 1000, 7}[sample.below(4)]);
    const index_t first = sample.below(2000) - 1000, count = 1 + sample.below(300);
    const index_t stride = (1 + sample.below(30)) * (trial % 2 == 0 ? 1 : -1);
    const double start = static_cast<double>(first) / scale, step = static_cast<double>(stride) / scale,
                 stop = static_cast<double>(first + count * stride) / scale;
    const auto narrow = [](double value) { return static_cast<float>(value); };
    ASSERT_EQ(arange(start, stop, step).size(), count) << trial;
    ASSERT_EQ(arange(narrow(start), narrow(stop), narrow(step)).size(), count) << trial;
    ASSERT_EQ(arange(narrow(start), narrow(stop + step / 100), narrow(step)).size(), count + 1) << trial;
  }
  EXPECT_EQ(arange(1.6e7f, 1.6e7f + 10, 3.f).size(), 4);
  EXPECT_EQ(arange(1.f, std::nextafter(1.f, 2.f), 0.1f).size(), 1);
}

TEST(Linspace, FollowsFloatingArguments) {
  static_assert(std::is_same_v<decltype(linspace(0, 1, 5)), array<float>>);
  static_assert(std::is_same_v<decltype(linspace(0, 1.f, 5)), array<float>>);
  static_assert(std::is_same_v<decltype(linspace(0, 1.0, 5)), array<double>>);
  static_assert(std::is_same_v<decltype(linspace<float>(0.0, 1.0, 5)), array<float>>);
  static_assert(std::is_same_v<decltype(linspace(0, complex64(1), 5)), array<complex64>>);
  const array<double> x = linspace(-2.0, 0.5, 4);
  EXPECT_DOUBLE_EQ(x(1).item(), -2 + 2.5 / 3);
}

TEST(Ranges, MayBeWiderThanTheLargestNumber) {
  EXPECT_TRUE(holds(linspace(-1e308, 1e308, 3), {-1e308, 0, 1e308}));
  EXPECT_TRUE(holds(arange(-0x1.8p1023, 0x1.8p1023, 0x1p1023), {-0x1.8p1023, -0x1p1022, 0x1p1022}));
  random::generator wide(1), unit(1);
  EXPECT_TRUE(allclose(wide.uniform(100, {.low = -3e38, .high = 3e38}) / 3e38, unit.uniform(100) * 2 - 1,
                       {.atol = 1e-6}));
  EXPECT_TRUE(holds(unique_values(wide.choice(100, 3, from_host({1e308, 0.0, 1e308}))), {0, 2}));
}

TEST(Products, OfFiniteFactorsWithAZeroAreZero) {
  EXPECT_EQ(prod(arange<float>(100)).item(), 0);
  EXPECT_EQ(prod(flip(arange<float>(100'000))).item(), 0);
  EXPECT_EQ(prod(arange<float>(100) * complex64(1, 1)).item(), complex64(0));
  EXPECT_EQ(count_nonzero(cumulative_prod(arange<double>(5000))).item(), 0);
  EXPECT_EQ(count_nonzero(cumulative_prod(arange<float>(1, 100), {.initial = 0})).item(), 0);
  EXPECT_TRUE(holds(cumulative_prod(from_host({0x1p100f, -0x1p100f, 0.0f})), {0x1p100, -INFINITY, 0}));
  EXPECT_TRUE(std::isnan(prod(from_host({0.0f, 2.0f, INFINITY})).item()));
  EXPECT_EQ(prod(from_host({1e-30f, 1e-30f, INFINITY})).item(), INFINITY);
}

/// Powers of two whose exponents wander far out of the type's range, and come back along the axis.
template <class T>
void expect_products_to_come_back(const shape& extents, int axis) {
  const dtype type = detail::dtype_of<T>;
  const int reach = detail::real_part(type) == dtype::float64 ? 1000 : 120;
  sampler sample;
  const index_t length = extents[axis];
  const host_array exponents =
      along(sample.small(dtype::int32, extents), axis, dtype::int32, length, [&](const line&) {
        line steps(length);
        // Some stretches stay in range by themselves.
        for (index_t i = 0; i < length / 2; ++i) {
          steps[i] = i / 3000 % 2 == 1 ? 0 : sample.below(2 * reach) - reach;
          steps[length - 1 - i] = -steps[i];
        }
        return steps;
      });
  const auto powers = [&](host_array x) {
    for (number& value : x.values)
      value = std::ldexp(1.0L, std::clamp(static_cast<int>(value.real()), -2000, 2000));
    return converted(host_array{dtype::float64, x.shape, x.values}, type);
  };
  const auto x = detail::access::make<array<T>>(std::move(upload(powers(exponents)).value));
  SCOPED_TRACE(printed(extents));
  EXPECT_TRUE(all(prod(x, {.axis = axis}) == 1).item());
  for (const bool exclusive : {false, true}) {
    EXPECT_TRUE(same(download(cumulative_prod(x, {.axis = axis, .exclusive = exclusive})),
                     powers(running_totals(operation::add, exponents, axis, 0, exclusive))));
  }
}

TEST(Products, LeaveTheRangeOnlyIfTheirResultDoes) {
  expect_products_to_come_back<float>(100'001, 0);
  expect_products_to_come_back<float>({300, 8}, 1);
  expect_products_to_come_back<double>({500, 40}, 0);
  expect_products_to_come_back<complex64>({3, 7000}, 1);
  const staging_small_arrays staging;
  expect_products_to_come_back<float>({301, 7}, 1);
  if (frugal()) return;
  expect_products_to_come_back<float>({7000, 3}, 0);
  expect_products_to_come_back<float>({600, 1100}, 0);
  expect_products_to_come_back<complex128>({6, 5000}, 0);
}

TEST(Variance, OfEqualHugeNumbersIsZero) {
  for (const int size : {3, 1000, 70'001}) {
    for (const double huge : {1.7e308, -1.7e308, 1e200, 3.3e171})
      EXPECT_EQ(var(full(size, huge)).item(), 0) << size << " of " << huge;
    for (const float huge : {3e38F, -1e30F, 3.3e27F})
      EXPECT_TRUE(holds(var(full({size, 2}, huge), {.axis = 0}), {0, 0})) << size << " of " << huge;
    const array<double> stored = from_host(std::vector(size, 1.7e308));
    EXPECT_EQ(var(stored).item(), 0) << size;
    EXPECT_EQ(var(stored * 0.7).item(), 0) << size;
  }
  EXPECT_EQ(var(from_host({1e300, std::nextafter(1e300, 0)})).item(), HUGE_VAL);
  EXPECT_EQ(var(from_host({0x1p500, 0x3p500})).item(), 0x1p1000);
  const auto nearly_equal = full(1000, 0x1p86F);
  nearly_equal(0) = 0x1p86F + 0x3p63F;
  EXPECT_NEAR(var(nearly_equal).item() / (0x9p126 / 1000), 1, 0.01);
}

template <class T>
void expect_quotients_at_any_scale() {
  using limits = std::numeric_limits<T>;
  const T huge = std::ldexp(T(1), limits::max_exponent - 1), tiny = limits::denorm_min();
  const auto a =
      from_host<std::complex<T>>({{huge / 2, 0}, {huge, huge}, {3 * tiny, tiny}, {0, 0}, {huge, huge}});
  const auto b =
      from_host<std::complex<T>>({{huge, huge}, {1, 1}, {2 * tiny, tiny}, {tiny, 0}, {huge, -huge}});
  EXPECT_TRUE(holds(a / b, 5, {number(0.25, -0.25), huge, number(1.4, -0.2), 0, number(0, 1)}, 2));
  EXPECT_TRUE(holds(reciprocal(b(S(1))), {number(0.5L / huge, -0.5L / huge)}));
}

TEST(ComplexDivision, WorksAtBothEndsOfTheRange) {
  EXPECT_TRUE(holds(1e38f / from_host({complex64(2e38f, 2e38f)}), {number(0.25, -0.25)}));
  expect_quotients_at_any_scale<float>();
  expect_quotients_at_any_scale<double>();
}

}  // namespace
}  // namespace cupric::test
