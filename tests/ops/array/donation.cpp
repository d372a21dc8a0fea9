// A result takes an operand's storage only when nothing can read that afterwards.
#include "support/checks.hpp"

namespace cupric::test {
namespace {

constexpr int side = 512;

array<float> numbers(const shape& extents = {side, side}) { return remainder(counting(extents), 101); }
const void* address_of(const array<float>& x) { return borrow_const(x).data(); }

/// Whether `statement` of an array that it alone holds gives a result in that array's storage. The values
/// must be those that it gives when the array is kept.
bool donates(const std::function<array<float>(array<float>)>& statement,
             const shape& extents = {side, side}) {
  const array<float> kept = numbers(extents), want = statement(kept);
  EXPECT_TRUE(cu::array_equal(kept, numbers(extents)));
  array<float> given = numbers(extents);
  const void* address = address_of(given);
  const array<float> got = statement(std::move(given));
  EXPECT_TRUE(cu::array_equal(got, want));
  return address_of(got) == address;
}

/// An expression that is the array's only holder.
expr<float> taken(array<float>& x) { return std::exchange(x, {}) + 1; }

TEST(Donation, TakesATemporaryThatIsReadInPlace) {
  const auto row = counting(side);
  const auto activation = [&](array<float> x) { return cu::maximum(taken(x) - row, 0); };
  const auto computed = [&](array<float> x) { return cu::eval(activation(std::move(x))); };
  // The second time, the plan is on record.
  for (int time = 0; time < 2; ++time) EXPECT_TRUE(donates(computed));
  EXPECT_FALSE(donates(computed, {side - 1, side}));
}

TEST(Donation, WorksInEveryKindOfRow) {
  for (const shape& extents : {shape(100'003, 3), shape(30'011, 37), shape(1031, 1031), shape(67, 40'001)}) {
    EXPECT_TRUE(donates(
        [](array<float> x) -> array<float> {
          expr<float> e = taken(x), total = cu::sum(e, {.axis = 1, .keepdims = true});
          return std::move(e) / std::move(total);
        },
        extents))
        << extents;
  }
}

TEST(Donation, GivesAnOperandToOneResultOnly) {
  EXPECT_TRUE(donates([](array<float> x) {
    const expr<float> e = taken(x);
    const auto [first, second] = cu::eval(e, 2 * e);
    EXPECT_TRUE(cu::array_equal(e, numbers() + 1));
    EXPECT_TRUE(cu::array_equal(second, 2 * first));
    return first;
  }));
}

TEST(Donation, TakesWhatAnEarlierKernelOfTheStatementStored) {
  const array<float> x = numbers(), tall = numbers({side, 40}), wide = numbers({40, side});
  const array<float> product = cu::matmul(tall, wide);
  const auto expect_one_array = [&](const std::function<array<float>()>& statement, const expr<float>& want) {
    // The second time, the plan is on record.
    for (int time = 0; time < 2; ++time) {
      cu::memory_pool().reset_peak();
      const array<float> got = statement();
      const pool_statistics memory = cu::memory_pool().statistics();
      EXPECT_LT(memory.peak_bytes_used - memory.bytes_used, side * side * sizeof(float) / 2);
      EXPECT_TRUE(cu::array_equal(got, want));
    }
  };
  const auto with_column_totals = [&] {
    const expr<float> kept = cu::where(x > 50, cu::matmul(tall, wide), 0);
    const auto [values, totals] = cu::eval(kept, cu::max(kept, {.axis = 0}));
    EXPECT_TRUE(cu::array_equal(totals, cu::max(values, {.axis = 0})));
    return values;
  };
  expect_one_array([&] { return cu::eval(cu::maximum(cu::matmul(tall, wide) + x(0), 0)); },
                   cu::maximum(product + x(0), 0));
  expect_one_array(with_column_totals, cu::where(x > 50, product, 0));

  // A later kernel still needs these.
  const expr<float> named = cu::matmul(tall, wide) + 0;
  const auto [doubled, turned] = cu::eval(named * 2, cu::transpose(named)(slice(1, {})) + 1);
  EXPECT_TRUE(cu::array_equal(doubled, product * 2));
  EXPECT_TRUE(cu::array_equal(turned, cu::transpose(product)(slice(1, {})) + 1));
  EXPECT_TRUE(cu::array_equal(named, product));
}

TEST(Donation, WorksBesideATotal) {
  EXPECT_TRUE(donates([](array<float> x) {
    const expr<float> e = taken(x);
    const auto [values, total] = cu::eval(e, cu::sum(e, {.axis = 0}));
    EXPECT_TRUE(cu::array_equal(total, cu::sum(numbers() + 1, {.axis = 0})));
    return values;
  }));
}

TEST(Donation, LeavesWhatIsReadElsewhereInTheStep) {
  EXPECT_FALSE(donates([](array<float> x) -> array<float> { return cu::transpose(taken(x)); }));
  EXPECT_FALSE(donates([](array<float> x) -> array<float> {
    const expr<float> e = taken(x);
    return e - e(0);
  }));
}

TEST(Donation, LeavesWhatSomethingStillReads) {
  const array<float> want = numbers();
  array<float> x = numbers();
  const array<float> row = x(3);
  EXPECT_TRUE(cu::array_equal(cu::eval(taken(x)), want + 1));
  EXPECT_TRUE(cu::array_equal(row, want(3)));

  x = numbers();
  const expr<float> other = 2 * x;
  EXPECT_TRUE(cu::array_equal(cu::eval(taken(x)), want + 1));
  EXPECT_TRUE(cu::array_equal(other, 2 * want));

  x = numbers();
  const expr<float> part = taken(x);
  EXPECT_TRUE(cu::array_equal(cu::eval(part * 3), 3 * want + 3));
  EXPECT_TRUE(cu::array_equal(part, want + 1));
}

TEST(Donation, LeavesMemoryThatIsLentOrNotOurs) {
  array<float> x = numbers();
  const array<float> owner = numbers();
  const auto held = borrow(x);
  EXPECT_NE(address_of(cu::eval(taken(x))), held.data());
  x = from_pointer(borrow(owner).data(), owner.shape());
  EXPECT_TRUE(cu::array_equal(cu::eval(taken(x)), numbers() + 1));
  EXPECT_TRUE(cu::array_equal(owner, numbers()));
}

TEST(Donation, LeavesWhatAGraphWrites) {
  array<float> x = numbers();
  graph clearing = capture([&] { x.fill(0); });
  const array<float> result = taken(x);
  clearing.launch();
  EXPECT_TRUE(cu::array_equal(result, numbers() + 1));
}

}  // namespace
}  // namespace cupric::test
