// When expressions are computed, what they mean, and how many kernels they take.
#include <optional>

#include "support/checks.hpp"

namespace cupric::test {
namespace {

const reduce_options each_row{.axis = 1, .keepdims = true};

std::int64_t bytes_used() { return detail::memory_usage_of(current_device()).bytes_used; }

TEST(Laziness, OnlyInitialisingWaits) {
  const auto a = counting(4);
  EXPECT_EQ(steps_of([&] { EXPECT_EQ(cu::sum(cu::flip(a * a)(S(1, {}))).ndim(), 0); }), 0);
  EXPECT_EQ(steps_of([&] { const array<float> converted = a * a; }), 1);
  EXPECT_EQ(steps_of([&] { cu::eval(a * a); }), 1);
  EXPECT_EQ(steps_of([&] { EXPECT_EQ(cu::explain(a * a).kernels, 1); }), 0);
  auto e = a + 1;
  EXPECT_EQ(steps_of([&] { e = e * 2; }), 1);
  EXPECT_EQ(steps_of([&] { EXPECT_TRUE(holds(e, {2, 4, 6, 8})); }), 0);
  const auto other = a * a;
  EXPECT_EQ(steps_of([&] { e = other; }), 1);
}

TEST(Assignment, AChainGivesEachTargetTheValue) {
  const auto m = cu::zeros({2, 3}), square = cu::zeros({3, 3}), line = counting(3);
  m(S(), 0) = m(0, S()) = 1;
  EXPECT_TRUE(holds(m, {2, 3}, {1, 1, 1, 1, 0, 0}));
  m(S(), -1) = m(1) = cu::sum(line);
  EXPECT_TRUE(holds(m, {2, 3}, {1, 1, 3, 3, 3, 3}));
  square(0) = m(S()) = line + 1;
  EXPECT_TRUE(holds(square(0), {1, 2, 3}));
  m[m > 2] = square[square > 1] = square(2, 2) = 7;
  EXPECT_TRUE(holds(m, {2, 3}, {1, 2, 7, 1, 2, 7}));
  EXPECT_TRUE(holds(square, {3, 3}, {1, 7, 7, 0, 0, 0, 0, 0, 7}));
  square(1) = square(S(), 1) = line;
  EXPECT_TRUE(holds(square, {3, 3}, {1, 0, 7, 0, 1, 2, 0, 2, 7}));
  // The second write changes a corner of the first.
  square(0) = square(S(), 0) = square(-1) = line * 2;
  EXPECT_TRUE(holds(square, {3, 3}, {0, 2, 4, 2, 1, 2, 4, 2, 4}));
  m[m > 2] = line(S(1)) = line(2) * 2;
  EXPECT_TRUE(holds(m, {2, 3}, {1, 2, 4, 1, 2, 4}));
  EXPECT_EQ(steps_of([&] { m(0) = m(1) = line * 2; }), 2);
}

TEST(Laziness, EvalReturnsAnArrayAsItIs) {
  const auto a = counting(2);
  cu::eval(a).fill(5);
  EXPECT_TRUE(holds(a, {5, 5}));
}

TEST(Laziness, ConvertingGivesFreshContiguousStorage) {
  const auto a = counting({2, 2});
  const expr<float> plain = cu::transpose(a);
  auto computed = a + 1;
  computed = computed + 1;
  const auto total = cu::sum(a, {.axis = 0});
  for (const expr<float>& e : {plain, computed, total}) {
    const std::vector<float> before = e.to_vector();
    const array<float> first = e, second = e;
    const auto [third, fourth] = cu::eval(e, e);
    EXPECT_TRUE(cu::borrow_const(first).is_contiguous());
    first.fill(-1);
    third.fill(-1);
    EXPECT_EQ(second.to_vector(), before);
    EXPECT_EQ(fourth.to_vector(), before);
    EXPECT_EQ(e.to_vector(), before);
  }
  EXPECT_TRUE(holds(a, {2, 2}, {0, 1, 2, 3}));
}

TEST(Laziness, AnExpressionOwnsItsOperands) {
  const auto e = counting(3) * 2;
  const auto reuse = cu::full(3, -1.0f);
  EXPECT_TRUE(holds(e, {0, 2, 4}));
}

TEST(Settling, EveryKindOfWriteLeavesEarlierExpressionsAlone) {
  const std::function<void(const array<float>&)> writes[] = {
      [](const auto& a) { a.fill(9); },
      [](const auto& a) { a += 1; },
      [](const auto& a) { a.assign(cu::flip(a)); },
      [](const auto& a) { a(1) = 9; },
      [](const auto& a) {
        cu::reshape(a, {1, 3})(0, S(1, {})) *= 3;
      },
      [](const auto& a) {
        a.copy_from(std::vector<float>{7, 8, 9});
      },
      [](const auto& a) { cu::assign(std::tie(a), a + 1); }};
  for (const auto& write : writes) {
    const auto a = counting(3);
    const expr<float> plain = a;
    const auto doubled = a * 2;
    const auto nested = cu::flip(doubled + 1)(S(2));
    const auto total = cu::sum(a);
    write(a);
    EXPECT_NE(a(1).item() + a(0).item(), 1);
    EXPECT_TRUE(holds(plain, {0, 1, 2}));
    EXPECT_TRUE(holds(doubled, {0, 2, 4}));
    EXPECT_TRUE(holds(nested, {5, 3}));
    EXPECT_EQ(total.item(), 3);
  }
}

TEST(Settling, AnExpressionKeepsItsMeaningAfterBeingWrittenToItsOperand) {
  const auto a = counting(3);
  const auto e = a + 10;
  a.assign(e);
  a += e;
  EXPECT_TRUE(holds(e, {10, 11, 12}));
  EXPECT_TRUE(holds(a, {20, 22, 24}));
}

TEST(Settling, AnExpressionAssignedAnArrayDoesNotFollowIt) {
  const auto a = counting(2);
  expr<float> e;
  e = a;
  a.fill(7);
  EXPECT_TRUE(holds(e, {0, 1}));
}

TEST(Settling, CostsNothingWithoutLiveReaders) {
  const auto a = counting(8), b = counting(8);
  const auto unrelated = b * 2;
  static_cast<void>(a * 3);
  EXPECT_EQ(steps_of([&] { a += 2 * b; }), 1);
  EXPECT_EQ(steps_of([&] { a.assign(a * a + sin(a)); }), 1);
  EXPECT_EQ(steps_of([&] { static_cast<void>(cu::borrow_const(b)); }), 0);
  EXPECT_EQ(steps_of([&] { static_cast<void>(cu::borrow(b)); }), 1);
}

TEST(Overlap, ATransposeAddedInPlace) {
  const auto x = counting<int>({100, 100});
  x += cu::transpose(x);
  EXPECT_EQ(cu::sum(x).item(), 99'990'000);
  EXPECT_TRUE(follows(x, {100, 100}, [](auto i) { return i + i % 100 * 100 + i / 100; }));
}

TEST(Overlap, ShiftsAndReversals) {
  constexpr std::int64_t n = 300'001;
  const auto right = counting(n), left = counting(n), reversed = counting(n), spread = counting(n);
  right(S(1, {})) = right(S({}, -1));
  left(S({}, -1)) = left(S(1, {}));
  reversed.assign(cu::flip(reversed));
  spread(S({}, {}, 2)) = spread(S(n / 2 + 1));
  EXPECT_TRUE(follows(right, n, [](auto i) { return i == 0 ? 0 : i - 1; }));
  EXPECT_TRUE(follows(left, n, [](auto i) { return i == n - 1 ? i : i + 1; }));
  EXPECT_TRUE(follows(reversed, n, [](auto i) { return n - 1 - i; }));
  EXPECT_TRUE(follows(spread, n, [](auto i) { return i % 2 == 0 ? i / 2 : i; }));
}

TEST(Overlap, APartBroadcastOverTheWhole) {
  const auto x = counting({500, 300}), y = counting({500, 300}), z = counting({500, 300});
  x -= x(1);
  y -= cu::max(y, each_row);
  z -= cu::max(z);
  EXPECT_TRUE(follows(x, {500, 300}, [](auto i) { return (i / 300 - 1) * 300; }));
  EXPECT_TRUE(follows(y, {500, 300}, [](auto i) { return i % 300 - 299; }));
  EXPECT_TRUE(follows(z, {500, 300}, [](auto i) { return i - 149'999; }));
}

TEST(Overlap, AReductionWrittenIntoItsOperand) {
  const auto x = counting<std::int64_t>({300, 300});
  x(0) = cu::sum(x, {.axis = 1});
  EXPECT_TRUE(follows(x(0), 300, [](auto row) { return 90'000 * row + 44'850; }));
}

TEST(Overlap, SeveralWritesReadEverythingFirst) {
  const auto a = cu::from_host({1, 2}), b = cu::from_host({10, 20}), c = cu::from_host({0, 0, 0});
  EXPECT_EQ(steps_of([&] { cu::assign(std::tie(a, b), a + b, a - b); }), 1);
  cu::assign(std::tie(a, b), b, a);
  EXPECT_TRUE(holds(a, {-9, -18}));
  EXPECT_TRUE(holds(b, {11, 22}));
  cu::assign(std::tuple(a(0), c, b), cu::sum<int>(b), a(0), 4);
  EXPECT_TRUE(holds(a, {33, -18}));
  EXPECT_TRUE(holds(c, {-9, -9, -9}));
  EXPECT_TRUE(holds(b, {4, 4}));
}

/// Whether the plan has that many kernels and no temporary, and computing it runs as many.
testing::AssertionResult takes(int kernels, expr<float>&& e) {
  const explanation plan = cu::explain(e);
  const std::int64_t steps = steps_of([&] { cu::eval(std::move(e)); });
  if (plan.kernels == kernels && plan.temporaries == 0 && steps == kernels)
    return testing::AssertionSuccess();
  return testing::AssertionFailure() << "ran " << steps << " steps for the plan\n" << plan;
}

TEST(Fusion, AStatementIsAKernel) {
  const auto a = counting({40, 40}), b = counting({40, 40});
  EXPECT_TRUE(takes(1, a * a + sin(b)));
  EXPECT_TRUE(takes(1, (a - b(0)) * b(S(), S(1))));
  EXPECT_TRUE(takes(1, a + cu::transpose(b * 2)));
  EXPECT_TRUE(takes(1, a(S(2, {})) + (a + b)(S({}, -2))));
  EXPECT_TRUE(takes(1, cu::reshape(a + 1, -1) * cu::astype<float>(cu::reshape(b > 2, -1))));
}

TEST(Fusion, SeveralOutputsShareAKernel) {
  const auto a = cu::from_host({1, 5}), b = cu::from_host({4, 2});
  EXPECT_EQ(steps_of([&] {
              const auto [low, high, order] = cu::eval(minimum(a, b), maximum(a, b), a < b);
              EXPECT_TRUE(holds(low, {1, 2}));
              EXPECT_TRUE(holds(high, {4, 5}));
              EXPECT_TRUE(holds(order, {1, 0}));
            }),
            1);
}

TEST(Fusion, AReductionNeedsNoTemporaryForItsOperand) {
  const auto a = cu::ones(1 << 20), b = cu::zeros(1 << 20);
  EXPECT_TRUE(takes(1, cu::sum((a - b) * (a - b))));
  EXPECT_TRUE(takes(1, sqrt(cu::mean(square(a - b)))));
  EXPECT_EQ(sqrt(cu::sum((a - b) * (a - b))).item(), 1024);
}

expr<float> softmax(const expr<float>& x) {
  const auto e = exp(x - cu::max(x, each_row));
  return e / cu::sum(e, each_row);
}

TEST(Fusion, SoftmaxAndLayerNormAreOneKernel) {
  for (const int width : {5, 1000, 32768}) {
    const auto x = counting({3, width}), gain = counting(width);
    EXPECT_TRUE(takes(1, softmax(x))) << width;
    EXPECT_TRUE(takes(
        1, (x - cu::mean(x, each_row)) * rsqrt(cu::var(x, {.axis = 1, .keepdims = true}) + 1e-5) * gain))
        << width;
  }
}

TEST(Fusion, AReductionRunsOnce) {
  const auto x = counting({50, 40'000});
  const auto top = cu::max(x, {.axis = 0});
  EXPECT_TRUE(mentions(cu::explain(top * 2).text, {"max"}));
  const array<float> first = top + 1;
  EXPECT_FALSE(mentions(cu::explain(top * 2).text, {"max"}));
  EXPECT_EQ((top * 2)(1).item(), 3'920'002);

  const auto total = cu::sum(x(0, S(100)));
  EXPECT_EQ(total.item(), 4950);
  EXPECT_EQ(steps_of([&] { EXPECT_EQ(total.item(), 4950); }), 0);
}

TEST(Fusion, ACostlyNodeThatIsBroadcastIsStored) {
  const auto row = counting(2000), x = cu::ones({2000, 2000});
  const explanation costly = cu::explain(x * erfc(pow(sin(row), tanh(row))));
  EXPECT_EQ(costly.kernels, 2) << costly;
  EXPECT_EQ(costly.temporaries, 1) << costly;
  EXPECT_EQ(costly.temporary_bytes, 8000) << costly;
  EXPECT_EQ(cu::explain(x * (row + 1)).kernels, 1);
}

TEST(Fusion, RepeatedSlicingDoesNotMultiplyTheWork) {
  std::vector<expr<double>> rounds{cu::ones<double>(64)};
  for (int i = 0; i < 40; ++i) rounds.push_back(rounds.back()(S(1, {})) + rounds.back()(S({}, -1)));
  const expr<double> last = rounds.back();
  rounds.clear();
  EXPECT_TRUE(holds(last, std::vector<number>(24, 0x1p40)));
}

TEST(Fusion, ManyOperandsAreCutIntoKernelsThatFit) {
  std::vector<expr<float>> sums{counting(3)};
  for (int i = 1; i < 600; ++i) sums.push_back(sums.back() + counting(3));
  const expr<float> total = sums.back();
  sums.clear();
  EXPECT_TRUE(holds(total, {0, 600, 1200}));
}

TEST(Explain, NamesTheWork) {
  const auto x = counting({4, 6});
  EXPECT_TRUE(mentions(printed(cu::explain(softmax(x))), {"kernel", "4 rows of (6,)", "max", "sum"}));
  EXPECT_EQ(cu::explain(x).kernels, 0);
  EXPECT_EQ(cu::explain(expr<float>(cu::transpose(x))).copies, 1);
  EXPECT_EQ(cu::explain(x + 1).copies, 0);
}

TEST(Map, TracesALambdaIntoOneKernel) {
  const auto a = cu::from_host({1.0f, 5.0f}), b = cu::from_host({3.0f});
  const auto horner = [](auto u, auto v, int degree) {
    auto total = where(u > v, u, v);
    for (int i = 0; i < degree; ++i) total = total * u + 1;
    return total;
  };
  EXPECT_EQ(steps_of([&] { EXPECT_TRUE(holds(cu::map(horner, a, b, 2), {5, 131})); }), 1);
}

TEST(Map, GivesEveryResultTheWholeShape) {
  const auto [first, constant] =
      cu::map([](const auto& u, const auto&) { return std::tuple(u, 7); }, counting(2), counting({2, 1}));
  EXPECT_TRUE(holds(first, {2, 2}, {0, 1, 0, 1}));
  EXPECT_TRUE(holds(constant, {2, 2}, {7, 7, 7, 7}));
}

TEST(Map, AssignmentComputesAgainAfterALambdaThrows) {
  const auto a = counting(2);
  EXPECT_REFUSED(index_error, cu::map([](const auto& u) { return u(2); }, a), "2");
  auto e = a + 1;
  EXPECT_EQ(steps_of([&] { e = e * 2; }), 1);
}

/// Built by initialising alone, which never computes.
expr<int> chain(const array<int>& start, int depth, expr<int> (*link)(expr<int>)) {
  std::optional<expr<int>> e(start);
  for (int i = 0; i < depth; ++i) e.emplace(link(std::move(*e)));
  return *e;
}

TEST(Depth, AHundredThousandOperationsAreCutIntoFewDistinctKernels) {
  const auto a = counting<int>(3);
  const auto before = detail::current_statistics();
  EXPECT_TRUE(
      holds(chain(a, 100'000, [](expr<int> e) { return std::move(e) + 1; }), {100'000, 100'001, 100'002}));
  const auto after = detail::current_statistics();
  EXPECT_GE(after.steps_run - before.steps_run, 50);
  EXPECT_LE(after.kernels_needed - before.kernels_needed, 8);
}

TEST(Depth, ADeepExpressionCanBeDroppedSettledOrMadeOfViews) {
  const auto a = counting<int>(3);
  const auto add = [](expr<int> e) { return std::move(e) + 1; };
  EXPECT_EQ(chain(a, 100'000, add).size(), 3);
  EXPECT_TRUE(holds(chain(a, 100'001, [](expr<int> e) { return cu::flip(std::move(e)); }), {2, 1, 0}));
  const auto deep = chain(a, 100'000, add);
  a.fill(0);
  EXPECT_EQ(deep(2).item(), 100'002);
}

TEST(Depth, ASharedOperandIsComputedOnce) {
  const auto doubled = chain(counting<int>(3), 29, [](auto e) { return e + e(S()); });
  EXPECT_TRUE(holds(doubled, {0, 1 << 29, 1 << 30}));
}

TEST(Loops, TenThousandStatementsNeedAFixedSetOfKernelsAndFlatMemory) {
  const std::int64_t used_before = bytes_used();
  const auto run = [](int first, int last) {
    auto total = cu::zeros<double>({}) + 0;
    for (int i = first; i < last; ++i) {
      const int size = 2 + i * 7919 % 5000;
      const auto a = cu::full(size, i);
      const array<double> b = a * (i + 0.5);
      b += i;
      total = total + cu::max(b);
    }
    double want = 0;
    for (int i = first; i < last; ++i) want += i * (i + 1.5);
    EXPECT_EQ(total.item(), want);
    return std::pair(detail::current_statistics().kernels_needed,
                     detail::memory_usage_of(current_device()).bytes_held);
  };
  const std::int64_t kernels_before = detail::current_statistics().kernels_needed;
  const auto [warm_kernels, warm_bytes] = run(0, 2500);
  const auto [kernels, bytes] = run(2500, 5000);
  EXPECT_LE(warm_kernels - kernels_before, 24);
  EXPECT_EQ(kernels, warm_kernels);
  EXPECT_LE(bytes, warm_bytes + (1 << 20));
  EXPECT_EQ(bytes_used(), used_before);
}

TEST(Loops, AComputedExpressionLetsGoOfItsOperands) {
  const std::int64_t before = bytes_used();
  const auto total = cu::sum(cu::copy(cu::ones(1 << 20)));
  EXPECT_GE(bytes_used() - before, 4 << 20);
  EXPECT_EQ(total.item(), 1 << 20);
  EXPECT_LT(bytes_used() - before, 1 << 20);
}

}  // namespace
}  // namespace cupric::test
