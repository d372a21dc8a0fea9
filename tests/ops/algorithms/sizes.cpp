// What size does: how scratch memory grows, and positions that 32 bits do not hold.
#include <bit>

#include "algorithm_checks.hpp"

namespace cupric::test {
namespace {

struct budget {
  const char* name;
  /// For each float of the input, with the result.
  double bytes_per_element;
  void (*run)(const array<float>& x, const indices& places);
};

constexpr budget budgets[] = {
    {"cumulative_sum", 4.1, [](auto& x, auto&) { eval(cumulative_sum(x)); }},
    {"mask", 4.1, [](auto& x, auto&) { eval(x[x > 500]); }},
    {"gather", 4, [](auto& x, auto& places) { eval(x[places]); }},
    {"sort", 9, [](auto& x, auto&) { eval(sort(x)); }},
    {"argsort", 25, [](auto& x, auto&) { eval(argsort(x)); }},
    {"unique_values", 13, [](auto& x, auto&) { eval(unique_values(x)); }},
    {"bincount", 0.1, [](auto&, auto& places) { eval(bincount(places)); }},
};

TEST(Scratch, GrowsInProportionAndIsGivenBack) {
  const auto usage = [] { return synchronize(), memory_pool().statistics(); };
  const index_t least = on_gpu() ? 1'000'000 : 100'000;
  for (const index_t size : {least, 10 * least}) {
    const auto x = from_host(random_numbers<float>(size, 1000));
    const auto places = from_host(random_numbers<index_t>(size, 1000));
    for (const budget& each : budgets) {
      SCOPED_TRACE(each.name + (" of " + printed(size)));
      const index_t peak = peak_bytes_of([&] { each.run(x, places); });
      EXPECT_GT(peak, 0);
      // The pool rounds sizes up.
      EXPECT_LE(peak, 1.25 * each.bytes_per_element * size + 65'536);
      if (size > least) continue;
      const pool_statistics before = usage();
      const index_t kernels = detail::current_statistics().kernels_needed;
      for (int call = 0; call < 10; ++call) each.run(x, places);
      EXPECT_EQ(usage().bytes_used, before.bytes_used);
      EXPECT_LE(usage().bytes_held, before.bytes_held + 2 * peak + (32 << 20));
      EXPECT_EQ(detail::current_statistics().kernels_needed, kernels);
    }
  }
}

/// These need up to 40 GiB, and the GPU to themselves. They check on the device, by what defines each result.
class Large : public testing::Test {
 protected:
  using byte = std::uint8_t;
  static constexpr index_t rows = 65'537, columns = 65'540, count = rows * columns;
  /// One past 2^31, and one past 2^32.
  static constexpr index_t far = count / 2 + 5, farther = count - 7;

  void SetUp() override { NEEDS_GPU(); }

  static number pattern_at(index_t i) { return (3 * (i / columns) + i % columns) % 251; }
  static expr<index_t> pattern(index_t height = rows) {
    return (3 * arange(height)(S(), newaxis) + arange(columns)) % 251;
  }
  static array<byte> bytes(index_t height = rows) { return reshape(eval(astype<byte>(pattern(height))), -1); }

  template <class T>
  static bool is_running_sum(const array<T>& totals, const array<T>& x, int axis) {
    const array<T> along = moveaxis(totals, axis, 0), terms = moveaxis(x, axis, 0);
    return array_equal(along(0), terms(0)) &&
           array_equal(along(S(1, {})) - along(S({}, -1)), terms(S(1, {})));
  }

  static bool ascends(const array<byte>& x) { return all(x(S({}, -1)) <= x(S(1, {}))).item(); }
};

TEST_F(Large, BytesAreScannedAlongEveryKindOfAxis) {
  const array<byte> flat = bytes();
  for (const auto& [width, axis] :
       {std::pair<index_t, int>(1, 1), {count, 0}, {1, 0}, {columns, 0}, {columns, 1}, {4, 1}}) {
    const array<byte> x = reshape(flat, {-1, width});
    EXPECT_TRUE(is_running_sum<byte>(cumulative_sum<byte>(x, {.axis = axis}), x, axis)) << x.shape() << axis;
  }
}

TEST_F(Large, ABillionFloatsAreScannedAndFiltered) {
  // The pattern's sums stay small, so they are exact in any order.
  const array<float> x = reshape(eval(astype<float>(pattern(rows / 4) - 125)), -1);
  EXPECT_TRUE(is_running_sum<float>(cumulative_sum(x), x, 0));
  const indices places = flatnonzero(x > 0);
  EXPECT_EQ(places.size(), count_nonzero(x > 0).item());
  EXPECT_TRUE(all(diff(places) > 0).item() && all(x[places] > 0).item());
  EXPECT_TRUE(array_equal(x[x > 0], x[places]));
}

TEST_F(Large, MasksKeepAndFindElements) {
  const array<byte> x = bytes();
  x(far) = 255;
  x(farther) = 255;
  EXPECT_TRUE(holds(flatnonzero(x == 255), {far, farther}));
  // The pool's next block then holds no zeros, so scratch memory that is too small shows.
  eval(full<byte>(64 << 20, 255));
  const array<byte> kept = x[x != 255];
  EXPECT_TRUE(array_equal(kept(S(far)), x(S(far))));
  EXPECT_TRUE(array_equal(kept(S(far, farther - 1)), x(S(far + 1, farther))));
  EXPECT_TRUE(array_equal(kept(S(farther - 1, {})), x(S(farther + 1, {}))));
  x[x == 255] = from_host<byte>({252, 253});
  x[x < 251] = 0;
  EXPECT_EQ(sum(x).item(), 505U);
  EXPECT_EQ(x(farther).item(), 253);
}

TEST_F(Large, IndicesReachEveryElement) {
  const array<byte> x = bytes(), matrix = reshape(x, {rows, columns});
  const indices places = from_host<index_t>({far, farther, -1, -count}), backwards = flip(arange(rows));
  EXPECT_TRUE(holds(x[places], {pattern_at(far), pattern_at(farther), pattern_at(count - 1), 0}));
  EXPECT_TRUE(array_equal(eval(matrix[astype<int>(backwards)]), flip(pattern(), {.axis = 0})));
  EXPECT_BAD_INDEX(eval(x[places + 1 - 2 * (places < 0)]), printed(count));
  x[places] = from_host<byte>({1, 2, 3, 4});
  add_at(x, places, 250);
  EXPECT_TRUE(holds(stack({x(far), x(farther), x(-1), x(0)}), {251, 252, 253, 254}));
  EXPECT_EQ(count_nonzero(matrix != pattern()).item(), 4);
}

TEST_F(Large, BytesAreRolledJoinedAndPadded) {
  const array<byte> x = bytes(), rolled = roll(x, far);
  EXPECT_TRUE(array_equal(rolled(S(far, {})), x(S({}, -far))) && array_equal(rolled(S(far)), x(S(-far, {}))));
  EXPECT_TRUE(array_equal(concat({rolled(S(far, {})), rolled(S(far))}), x));
  EXPECT_TRUE(
      array_equal(eval(pad(x(S(far)), {{far, 0}}, {.mode = pad_mode::symmetric}))(S(far)), flip(x(S(far)))));
}

TEST_F(Large, BytesAreSortedAndCounted) {
  const array<byte> x = bytes(), sorted = sort(x);
  EXPECT_TRUE(ascends(sorted));
  const indices counts = bincount(x);
  EXPECT_EQ(counts(250).item(), count_nonzero(x == 250).item());
  EXPECT_TRUE(
      array_equal(searchsorted(sorted, arange<byte>(251), {.side = side::right}), cumulative_sum(counts)));
  sorted.fill(1);
  EXPECT_TRUE(holds(bincount(sorted), {0, count}));
}

TEST_F(Large, RowsAreSorted) {
  const array<byte> x = reshape(bytes(), {-1, 20}), sorted = sort(x);
  EXPECT_TRUE(all(sorted(S(), S({}, -1)) <= sorted(S(), S(1, {}))).item());
  EXPECT_TRUE(array_equal(sum(sorted, {.axis = 1}), sum(x, {.axis = 1})));
}

TEST_F(Large, PositionsPastTwoToThe31AreSorted) {
  const array<byte> x = bytes(rows / 2 + 1);
  const indices order = argsort(x);
  const array<byte> keys = x[order];
  EXPECT_TRUE(ascends(keys));
  EXPECT_TRUE(all(diff(keys) > 0 || diff(order) > 0).item());
  EXPECT_EQ(min(order).item(), 0);
}

TEST_F(Large, DrawsDoNotRepeat) {
  const array<byte> x = random::generator(1).integers<byte>(count, 0, 256);
  constexpr index_t window = 100'000;
  for (const index_t start : {std::bit_floor<std::uint64_t>(far), std::bit_floor<std::uint64_t>(farther)}) {
    EXPECT_NEAR(count_nonzero(x(S(window)) == x(S(start, start + window))).item(), window / 256.0, 100);
  }
}

}  // namespace
}  // namespace cupric::test
