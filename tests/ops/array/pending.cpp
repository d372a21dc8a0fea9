// Ranges, constant arrays and small products, which are filled only when they must be.
#include <cupric/linalg.hpp>
#include <future>

#include "support/checks.hpp"

namespace cupric::test {
namespace {

TEST(Pending, RangesAndConstantsCostAnExpressionNoKernel) {
  const auto x = counting({2, 2});
  const auto is_one_kernel = [](const std::function<array<float>()>& compute,
                                const std::vector<number>& values) {
    array<float> result;
    const std::int64_t steps = steps_of([&] { result = compute(); });
    return steps == 1 ? holds(result, {2, 2}, values) : testing::AssertionFailure() << steps << " kernels";
  };
  EXPECT_TRUE(is_one_kernel([&] { return x * (arange(2) <= arange(2)(S(), newaxis)); }, {0, 0, 2, 3}));
  EXPECT_TRUE(is_one_kernel([&] { return x + eye(2); }, {1, 1, 2, 4}));
  EXPECT_TRUE(is_one_kernel([&] { return x + linspace(1, 2, 2) * ones(2) + full(1, 2.0f); }, {3, 5, 5, 7}));
  EXPECT_TRUE(is_one_kernel([&] { return where(x > 1, x, zeros_like(x)); }, {0, 0, 2, 3}));
  EXPECT_TRUE(is_one_kernel([&] { return x + transpose(reshape(arange(9, 1, -2), {2, 2})); }, {9, 6, 9, 6}));
  EXPECT_TRUE(is_one_kernel([&] { return x[arange(1, -1, -1)]; }, {2, 3, 0, 1}));
  EXPECT_TRUE(is_one_kernel(
      [&] {
        const auto line = arange(0.5f, 4.0f)(S({}, {}, -2));
        return x + line * line(S(), newaxis);
      },
      {12.25, 6.25, 7.25, 5.25}));
}

TEST(Pending, ComputedElementsAreThoseThatWouldBeStored) {
  const auto same_both_ways = [](auto make) {
    const auto stored = make();
    return stored.to_vector() == copy(make()).to_vector() &&
           flip(stored)(S(1, {}, 3)).to_vector() == copy(flip(make())(S(1, {}, 3))).to_vector();
  };
  EXPECT_TRUE(same_both_ways([] { return linspace(-0.3f, 7.1f, 1001); }));
  EXPECT_TRUE(same_both_ways([] { return arange(0.1, 9.0, 0.07); }));
  EXPECT_TRUE(same_both_ways([] { return arange(INT64_MIN, INT64_MAX, INT64_MAX / 5); }));
  EXPECT_TRUE(same_both_ways([] { return arange(std::int64_t{1} << 40, 0, -(std::int64_t{1} << 36)); }));
  EXPECT_TRUE(same_both_ways([] { return eye<int>(5, 7, {.k = 1}); }));
}

TEST(Pending, IsAnArrayLikeAnyOther) {
  const auto a = arange(4);
  const auto tail = a(S(2, {}));
  const auto before = a + 1;
  tail.fill(9);
  EXPECT_TRUE(holds(a + 0, {0, 1, 9, 9}));
  EXPECT_TRUE(holds(before, {1, 2, 3, 4}));
  EXPECT_TRUE(holds(reshape(transpose(reshape(arange(4), {2, 2})), -1), {0, 2, 1, 3}));
  EXPECT_TRUE(holds(sort(flip(arange(3))), {0, 1, 2}));
}

TEST(Pending, ARangeThatALoopUsesIsStoredOnce) {
  EXPECT_EQ(steps_of([&] {
              const auto line = linspace(0, 1, 5);
              for (int turn = 0; turn < 20; ++turn) eval(line * 2);
            }),
            21);
}

TEST(Pending, ARangeOfIntegersIsNeverStoredForAnExpression) {
  EXPECT_EQ(steps_of([&] {
              const auto line = arange(5);
              for (int turn = 0; turn < 20; ++turn) eval(line * 2), synchronize();
            }),
            20);
}

TEST(Pending, IsFilledBeforeAnythingIsTimed) {
  const auto a = ones(3);
  const std::int64_t before = detail::current_statistics().steps_run;
  elapsed([&] { EXPECT_EQ(detail::current_statistics().steps_run, before + 1); });
}

TEST(Pending, AGraphReadsAndClearsTheArray) {
  const auto input = arange<float>(3), out = empty(3);
  const graph step = capture([&] {
    const auto total = zeros(3);
    total += input;
    out.assign(total);
  });
  step.launch();
  EXPECT_TRUE(holds(out, {0, 1, 2}));
  input += 5;
  step.launch();
  EXPECT_TRUE(holds(out, {5, 6, 7}));
}

TEST(Pending, ASmallVectorProductFusesWithItsOperandsAndItsFirstUse) {
  const auto a = counting({2, 3}), v = counting(3), w = counting(2), out = counting(2);
  EXPECT_EQ(steps_of([&] { out(1) = (w(1) - matmul(a(1), v)) / 2; }), 1);
  EXPECT_TRUE(holds(out, {0, -6.5}));
  EXPECT_EQ(steps_of([&] { out.assign(matmul(2 * a, v + 1) + w); }), 1);
  EXPECT_TRUE(holds(out, {16, 53}));
  const auto named = matmul(w + 1, a);
  named(0) += 1;
  EXPECT_TRUE(holds(named * 2, {14, 18, 24}));
}

TEST(Pending, AProductIsComputedBeforeTheNextStatementOrAllocation) {
  const auto v = counting(256);
  EXPECT_EQ(steps_of([&] { elapsed([&] { static_cast<void>(matmul(v, v)); }); }), 1);
  const std::int64_t before = memory_pool().statistics().bytes_used;
  const auto product = matmul(counting({4, 256}), v);
  const auto next = empty<float>(4);
  EXPECT_LT(memory_pool().statistics().bytes_used - before, 4 * 256 * 4);
}

TEST(Pending, AProductReadsTheUsersMemoryAtOnce) {
  std::vector<float> theirs{1, 2, 3};
  const auto wrapped = from_pointer(theirs.data(), 3, {.device = device::cpu()});
  const auto product = matmul(wrapped, wrapped);
  theirs[0] = 100;
  EXPECT_EQ(product.item(), 14);
}

TEST(Pending, AProductThatCanFailOrHasAStreamStartsAtOnce) {
  const auto v = counting(3);
  const auto order = from_host({2, 1, 0});
  array<float> product;
  EXPECT_EQ(steps_of([&] { product = matmul(v[order], v); }), 1);
  EXPECT_EQ(product.item(), 1);
  const stream own;
  const stream_scope scope(own);
  EXPECT_EQ(steps_of([&] { product = matmul(v, v); }), 1);
  EXPECT_EQ(product.item(), 5);
}

TEST(Pending, AProductKeepsItsValueWhateverIsWritten) {
  const auto a = counting({2, 2}), v = counting(2);
  const auto product = matmul(a, v), unread = matmul(a, v);
  const auto doubled = product * 2;
  v.assign(matmul(a, v + 1));
  a.fill(0);
  product.fill(9);
  EXPECT_TRUE(holds(v, {2, 8}));
  EXPECT_TRUE(holds(doubled, {2, 6}));
  EXPECT_TRUE(holds(unread(S({}, {}, -1)) + 0, {3, 1}));
  EXPECT_TRUE(holds(product + 0, {9, 9}));
}

TEST(Pending, ALoopOfProductsBuildsNoLongExpression) {
  const auto swap = from_host({0.F, 1.F, 1.F, 0.F}, {2, 2});
  array<float> x = counting(2);
  const std::int64_t steps = steps_of([&] {
    for (int turn = 0; turn < 1001; ++turn) x = matmul(swap, x + 1);
  });
  EXPECT_GT(steps, 900);
  EXPECT_TRUE(holds(x, {1002, 1001}));
}

TEST(Pending, AGraphLeavesAnEarlierProductAlone) {
  const auto a = counting({2, 2}), v = counting(2), out = counting(2);
  const auto earlier = matmul(a, v);
  const graph step = capture([&] { v += 1, out.assign(earlier + matmul(a, v)); });
  const auto between = matmul(a, v);
  step.launch(), step.launch();
  EXPECT_TRUE(holds(out, {4, 16}));
  EXPECT_TRUE(holds(between, {1, 3}));
}

TEST(Pending, ThreadsFillItOnce) {
  for (int round = 0; round < 20; ++round) {
    const auto shared = zeros<int>(4);
    std::vector<std::future<void>> threads(4);
    for (int i = 0; i < 4; ++i) threads[i] = std::async(std::launch::async, [&, i] { shared(i) = i + 1; });
    for (std::future<void>& thread : threads) thread.get();
    EXPECT_TRUE(holds(shared, {1, 2, 3, 4}));
  }
}

}  // namespace
}  // namespace cupric::test
