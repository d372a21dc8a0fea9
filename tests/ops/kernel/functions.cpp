// Users' functions, operators and structs in array expressions.
#include <bit>
#include <cstring>

#include "kernel_checks.hpp"

// clang-format off
CUPRIC_DEVICE_CODE(
  struct bounds { float lo, hi; };
  __device__ inline bounds widen(bounds a, bounds b) { return {fminf(a.lo, b.lo), fmaxf(a.hi, b.hi)}; }
  __device__ inline bounds point(float v) { return {v, v}; }

  namespace collatz {
  __device__ inline int steps(std::int64_t n) {
    int count = 0;
    for (; n > 1; ++count) n = n % 2 == 0 ? n / 2 : 3 * n + 1;
    return count;
  }
  template <class T, int Times>
  __device__ T scaled(const T& v) { return v * Times; }
  }

  struct ranked { float value; int index; };
  __device__ inline ranked left_wins(ranked a, ranked b) { return b.value > a.value ? b : a; }

  // The map x -> scale * x + shift, modulo 2^32. Composition is exact, and tells any change of order.
  struct affine { unsigned scale, shift; };
  __device__ inline affine then(affine f, affine g) { return {f.scale * g.scale, f.shift * g.scale + g.shift}; }

  struct matrix { std::uint64_t at[4][4]; };
  __device__ inline matrix times(const matrix& a, const matrix& b) {
    matrix c{};
    for (int i = 0; i < 64; ++i) c.at[i / 16][i % 4] += a.at[i / 16][i / 4 % 4] * b.at[i / 4 % 4][i % 4];
    return c;
  }

  struct colour { unsigned char red, green, last; };
  struct triple { int first, second, last; };
  struct record { std::int64_t key; short tags[4]; std::int64_t last; };
  struct body { triple place; cu::half mass; short kind; double charge; float2 spin; std::int64_t last; };
  struct page { int words[255]; int last; };

  template <class T>
  __global__ void bump_last(cu::span<T, 2> a) { a(threadIdx.y, threadIdx.x).last += 1; }
)
// clang-format on

namespace cupric::test {
namespace {

template <class T>
testing::AssertionResult same_bytes(const std::vector<T>& got, const std::vector<T>& right) {
  if (got.size() != right.size()) return testing::AssertionFailure() << got.size() << " elements";
  for (std::size_t i = 0; i < got.size(); ++i) {
    using bytes = std::array<char, sizeof(T)>;
    if (std::bit_cast<bytes>(got[i]) != std::bit_cast<bytes>(right[i])) {
      return testing::AssertionFailure() << "element " << i << " is " << testing::PrintToString(got[i])
                                         << ", not " << testing::PrintToString(right[i]);
    }
  }
  return testing::AssertionSuccess();
}

TEST(Functions, BroadcastAndFuseIntoOneKernel) {
  const auto leaky = CUPRIC_FN((float v, float k) { return v > 0 ? v : k * v; });
  const auto a = counting({3, 1}), b = counting(1001);
  array<float> c;
  EXPECT_EQ(steps_of([&] { c = leaky(a - b, 0.5) * 2 + leaky(b, a); }), 1);
  EXPECT_TRUE(follows(c, {3, 1001}, [](auto i) {
    const auto difference = i / 1001 - i % 1001;
    return (difference > 0 ? 2 * difference : difference) + i % 1001;
  }));
  const auto total = cu::sum(leaky(b - 500, 2));
  EXPECT_EQ(explain(total).kernels, explain(cu::sum(b - 500)).kernels);
  EXPECT_EQ(total.item(), -500 * 501 / 2);
  EXPECT_EQ(leaky(cu::zeros({0, 3}), 1).to_vector().size(), 0U);
}

TEST(Functions, LoopAndBranch) {
  EXPECT_TRUE(holds(fn<collatz::steps>(from_host({1, 6, 7, 27, 97})), {0, 8, 16, 111, 118}));
  const auto divisors = CUPRIC_FN((int n) {
    int count = 0;
    for (int d = 1; d <= n; ++d) {
      if (n % d != 0) continue;
      ++count;
    }
    return count;
  });
  EXPECT_TRUE(holds(divisors(from_host({0, 1, 12, 97, 360})), {0, 1, 6, 2, 24}));
}

TEST(Functions, TakeTemplatesGenericLambdasAndOtherDeviceCode) {
  const auto x = counting<int>(3);
  EXPECT_TRUE(
      holds(fn<collatz::scaled<double, 3>>(x * 0.5) + fn<collatz::scaled<int, 10>>(x), {0, 11.5, 23}));
  const auto halved = CUPRIC_FN((auto v) { return v / 2; });
  EXPECT_TRUE(holds(halved(x) + halved(counting(3)), {0, 0.5, 2}));
  const auto is_long = CUPRIC_FN((int n) { return collatz::steps(n) > 5; });
  static_assert(std::is_same_v<decltype(is_long(x)), expr<bool>>);
  EXPECT_TRUE(holds(is_long(x + 2), {0, 1, 0}));
}

TEST(Functions, ThatFailInALargeMisalignedSumEndItCleanly) {
  const auto checked = CUPRIC_FN((float v) {
    assert(v >= 0);
    return v;
  });
  const auto x = ones(1 << 24);
  EXPECT_EQ(sum(checked(x(S(1, {})))).item(), (1 << 24) - 1);
  x(1) = -1;
  EXPECT_FAULT(eval(sum(checked(x(S(1, {}))))), "v >= 0");
}

TEST(Functions, ThatFailInALongRowLeaveNoBlockWaiting) {
  const auto checked = CUPRIC_FN((float v) {
    assert(v >= 0);
    return v;
  });
  const auto x = ones({64, 50'000});
  EXPECT_EQ(max(eval(x - sum(checked(x), {.axis = 1, .keepdims = true}))).item(), 1 - 50'000);
  x(1, 0) = -1;
  EXPECT_FAULT(eval(x - sum(checked(x), {.axis = 1, .keepdims = true})), "v >= 0");
}

TEST(Functions, OnOneLineStayApart) {
  const auto x = counting(2);
  EXPECT_TRUE(
      holds(CUPRIC_FN((float v) { return v + 1; })(x) * CUPRIC_FN((float v) { return v + 5; })(x), {5, 12}));
}

TEST(Functions, TakeHalfAndComplex) {
  const auto turned =
      CUPRIC_FN((std::complex<float> z, cu::half h) { return z * std::complex<float>(0, h); });
  EXPECT_TRUE(
      holds(turned(from_host({std::complex<float>(1, 2)}), counting<half>(3)), {0, {-2, 1}, {-4, 2}}));
}

TEST(Functions, TakeStructsWhoseValuesCompileNothing) {
  const auto limited = CUPRIC_FN((float v, const bounds& b) { return fminf(fmaxf(v, b.lo), b.hi); });
  const auto x = counting(5);
  EXPECT_TRUE(holds(limited(x, bounds{1, 3}), {1, 1, 2, 3, 3}));
  const std::int64_t before = detail::current_statistics().kernels_needed;
  EXPECT_TRUE(holds(limited(x, bounds{2, 9}), {2, 2, 2, 3, 4}));
  EXPECT_EQ(detail::current_statistics().kernels_needed, before);
  EXPECT_EQ(steps_of([&] {
              EXPECT_TRUE(holds(limited(x, fn<widen>(fn<point>(x * 2), bounds{3, 3})), {0, 2, 3, 3, 4}));
            }),
            1);
}

TEST(Functions, RefuseBadShapesAndScalars) {
  const auto added = CUPRIC_FN((float v, std::uint8_t n) { return v + n; });
  EXPECT_REFUSED(shape_error, added(counting(2), counting<std::uint8_t>(3)), "(2,)", "(3,)");
  EXPECT_REFUSED(error, added(counting(2), 300), "300");
}

TEST(Reduce, FusesWithItsOperand) {
  const auto x = counting(1000);
  const auto all = reduce(fn<widen>, fn<point>(x - 10), bounds{INFINITY, -INFINITY});
  EXPECT_EQ(explain(all).kernels, explain(cu::max(x - 10)).kernels);
  EXPECT_EQ(all.item().lo, -10);
  EXPECT_EQ(all.item().hi, 989);
}

TEST(Reduce, LetsTheLeftWinTies) {
  const auto x = cu::ones(1000);
  x(0) = 0;
  const auto pairs = CUPRIC_FN((float v, int i) { return ranked{v, i}; })(x, cu::arange(1000));
  const ranked best = reduce(fn<left_wins>, pairs, ranked{-INFINITY, -1}).item();
  EXPECT_EQ(best.value, 1);
  EXPECT_EQ(best.index, 1);
}

TEST(Reduce, TakesNumbersAndFeedsOtherExpressions) {
  const auto last_nonzero = CUPRIC_FN((int a, int b) { return b != 0 ? b : a; });
  const auto x = from_host({1, 2, 0, 0, 0, 0, 0, 4, 5}, {3, 3});
  EXPECT_TRUE(holds(x - reduce(last_nonzero, x, 0, {.axis = -1, .keepdims = true}), {3, 3},
                    {-1, 0, -2, 0, 0, 0, -5, -1, 0}));
  EXPECT_TRUE(holds(reduce(last_nonzero, x, 0, {.axis = 0}), {1, 4, 5}));
  EXPECT_REFUSED(shape_error, reduce(last_nonzero, x, 0, {.axis = 2}), "2");
}

array<affine> random_maps(const shape& extents) {
  const auto words = random_numbers<unsigned>(2 * count_of(extents), ~0U);
  std::vector<affine> maps(words.size() / 2);
  // Odd scales lose nothing, so every element shows in the result.
  for (std::size_t i = 0; i < maps.size(); ++i) maps[i] = {words[2 * i] | 1, words[2 * i + 1]};
  return from_host(maps, extents);
}

/// The start is no identity, so that combining it twice, or on the right, shows.
testing::AssertionResult composes_in_order(const array<affine>& x, const std::vector<int>& axes) {
  const affine start = {3, 5};
  const shape extents = x.shape();
  std::vector<std::int64_t> kept(extents.begin(), extents.end());
  for (const int axis : axes) kept[axis] = 1;
  std::vector<affine> right(count_of(kept), start);
  const std::vector<affine> maps = x.to_vector();
  for (std::int64_t i = 0; i < std::ssize(maps); ++i) {
    std::int64_t place = 0, step = 1, rest = i;
    for (int axis = extents.size(); axis-- > 0; step *= kept[axis], rest /= extents[axis]) {
      place += rest % extents[axis] % kept[axis] * step;
    }
    right[place] = then(right[place], maps[i]);
  }
  const auto got = reduce(fn<then>, x, start, {.axis = axes, .keepdims = true});
  if (got.shape() != shape(kept)) return testing::AssertionFailure() << "the shape is " << got.shape();
  return same_bytes(got.to_vector(), right)
         << " for " << extents << " along " << testing::PrintToString(axes);
}

TEST(Reduce, KeepsOrderAtEverySize) {
  for (const int n : {0, 1, 2, 7, 8, 9, 31, 32, 33, 255, 256, 257, 4095, 4096, 4097, 999'999, 1 << 20}) {
    EXPECT_TRUE(composes_in_order(random_maps(n), {0}));
  }
}

const std::vector<shape> matrix_shapes = {{0, 5},    {7, 9},    {300, 8},    {33, 31},     {32, 257},
                                          {255, 33}, {3, 4097}, {4095, 256}, {100'003, 2}, {2, 100'003}};

TEST(Reduce, KeepsOrderAlongRows) {
  for (const shape& extents : matrix_shapes) EXPECT_TRUE(composes_in_order(random_maps(extents), {1}));
}

TEST(Reduce, KeepsOrderDownColumns) {
  for (const shape& extents : matrix_shapes) EXPECT_TRUE(composes_in_order(random_maps(extents), {0}));
}

TEST(Reduce, KeepsTheOrderOfIndicesNotOfMemory) {
  const auto x = random_maps({70, 259});
  for (const std::vector<int>& axes : {std::vector{0}, {1}, {0, 1}}) {
    EXPECT_TRUE(composes_in_order(transpose(x), axes));
    EXPECT_TRUE(composes_in_order(flip(x), axes));
  }
  EXPECT_TRUE(composes_in_order(broadcast_to(x(0), {40, 259}), {0, 1}));
}

TEST(Reduce, KeepsOrderOverAnyAxes) {
  const auto x = random_maps({9, 33, 20});
  for (const std::vector<int>& axes : {std::vector{1}, {0, 1}, {1, 2}, {0, 2}, {2, 0}, {0, 1, 2}}) {
    EXPECT_TRUE(composes_in_order(x, axes));
  }
  EXPECT_TRUE(composes_in_order(permute_dims(x, {2, 0, 1})(S({}, {}, 2)), {0, 2}));
}

template <class T>
std::vector<T> random_structs(std::size_t count) {
  const auto bytes = random_numbers<unsigned char>(count * sizeof(T), 100);
  std::vector<T> values(count);
  std::memcpy(static_cast<void*>(values.data()), bytes.data(), bytes.size());
  return values;
}

TEST(Reduce, CombinesTheLargestValues) {
  const auto factors = random_structs<matrix>(3 * 700);
  matrix one{};
  for (int i = 0; i < 4; ++i) one.at[i][i] = 1;
  // With odd diagonals and even entries elsewhere, no product decays to zero.
  std::vector<matrix> invertible = factors, by_row(3, one), by_column(3, one);
  for (std::size_t n = 0; n < factors.size(); ++n) {
    for (int i = 0; i < 16; ++i)
      invertible[n].at[i / 4][i % 4] = factors[n].at[i / 4][i % 4] * 2 + (i % 5 == 0);
    by_row[n / 700] = times(by_row[n / 700], invertible[n]);
    by_column[n % 3] = times(by_column[n % 3], invertible[n]);
  }
  EXPECT_TRUE(
      same_bytes(reduce(fn<::times>, from_host(invertible, {3, 700}), one, {.axis = 1}).to_vector(), by_row));
  EXPECT_TRUE(same_bytes(reduce(fn<::times>, from_host(invertible, {700, 3}), one, {.axis = 0}).to_vector(),
                         by_column));
}

template <class T>
void expect_struct_arrays() {
  const int rows = 37, columns = 41, count = rows * columns;
  const std::vector<T> host = random_structs<T>(count);
  const auto made = [](int size, const std::function<T(int)>& element) {
    std::vector<T> values(size);
    for (int i = 0; i < size; ++i) values[i] = element(i);
    return values;
  };
  const auto x = from_host(host, {rows, columns});
  const T special = host[5];
  EXPECT_TRUE(same_bytes(copy(x).to_vector(), host));
  EXPECT_TRUE(same_bytes({x(2, -1).item()}, std::vector{host[3 * columns - 1]}));
  EXPECT_TRUE(same_bytes(cu::zeros<T>(9).to_vector(), std::vector<T>(9)));
  EXPECT_TRUE(same_bytes(copy(transpose(x)).to_vector(),
                         made(count, [&](int i) { return host[i % rows * columns + i / rows]; })));
  EXPECT_TRUE(same_bytes(x(S({}, {}, -1), S(1, {}, 2)).to_vector(), made(rows * 20, [&](int i) {
                           return host[(rows - 1 - i / 20) * columns + 1 + i % 20 * 2];
                         })));
  EXPECT_TRUE(same_bytes(where(counting<int>(columns) % 3 == 0, x, special).to_vector(),
                         made(count, [&](int i) { return i % columns % 3 == 0 ? host[i] : special; })));
  EXPECT_EQ(field(x, &T::last)(1, S(2)).to_vector(),
            (std::vector{host[columns].last, host[columns + 1].last}));

  std::vector<T> changed = host;
  x(S(1, {}), 0) = x(S({}, -1), 0);
  for (int row = 1; row < rows; ++row) changed[row * columns] = host[(row - 1) * columns];
  field(x, &T::last)(S(), 1) = 7;
  for (int row = 0; row < rows; ++row) changed[row * columns + 1].last = 7;
  launch<bump_last<T>>({.threads = {1, 2}}, transpose(x));
  for (const int i : {0, 1}) changed[i].last += 1;
  EXPECT_TRUE(same_bytes(x.to_vector(), changed));
}

static_assert(sizeof(colour) == 3 && sizeof(triple) == 12 && sizeof(record) == 24 && sizeof(body) == 40);
TEST(Structs, Of3Bytes) { expect_struct_arrays<colour>(); }
TEST(Structs, Of12Bytes) { expect_struct_arrays<triple>(); }
TEST(Structs, Of24Bytes) { expect_struct_arrays<record>(); }
TEST(Structs, Of40Bytes) { expect_struct_arrays<body>(); }

TEST(Structs, OfTheLargestSize) {
  const auto host = random_structs<page>(4);
  EXPECT_TRUE(
      same_bytes(copy(transpose(from_host(host, {2, 2}))).to_vector(), {host[0], host[2], host[1], host[3]}));
}

TEST(Fields, AreViewsThatNestAndSettle) {
  const auto bodies = cu::zeros<body>(4);
  const auto before = field(bodies, &body::place, &triple::second) + 1;
  field(bodies, &body::place, &triple::second) = counting<int>(4);
  field(bodies, &body::mass) += 1.5;
  field(bodies, &body::spin).fill(make_float2(1, 2));
  EXPECT_TRUE(holds(before, {1, 1, 1, 1}));
  EXPECT_EQ(cu::sum(field(bodies, &body::spin, &float2::y)).item(), 8);
  const body last = bodies(-1).item();
  EXPECT_EQ(last.place.second, 3);
  EXPECT_EQ(last.place.first + last.place.last + last.kind, 0);
  EXPECT_EQ(last.mass, 1.5);
}

TEST(Fields, OverlapAsIfReadFirst) {
  const auto x = eval(fn<point>(counting(2000)));
  field(x, &bounds::lo) = flip(field(x, &bounds::hi));
  EXPECT_TRUE(follows(field(x, &bounds::lo), 2000, [](auto i) { return 1999 - i; }));
  field(x, &bounds::hi) = flip(CUPRIC_FN((bounds b) { return b.hi * 2; })(x));
  EXPECT_TRUE(follows(field(x, &bounds::hi), 2000, [](auto i) { return 2 * (1999 - i); }));
}

TEST(Fields, OfAnExpressionFuse) {
  const auto x = counting(3);
  const auto high = field(fn<widen>(fn<point>(x), bounds{1, 1}), &bounds::hi) * 2;
  EXPECT_EQ(steps_of([&] { EXPECT_TRUE(holds(high, {2, 2, 4})); }), 1);
}

TEST(Fields, MustDivideTheirStruct) {
  EXPECT_REFUSED(error, field(cu::zeros<body>(2), &body::place), "12", "40");
}

}  // namespace
}  // namespace cupric::test
