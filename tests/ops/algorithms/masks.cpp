// Statements and reductions that go through a mask without packing what it chooses.
#include "algorithm_checks.hpp"

namespace cupric::test {
namespace {

/// Whether the action is one kernel and can be captured, which nothing that waits can.
testing::AssertionResult is_one_launch(const std::function<void()>& action) {
  static_cast<void>(capture(action));
  const index_t steps = steps_of(action);
  return steps == 1 ? testing::AssertionSuccess() : testing::AssertionFailure() << steps << " kernels";
}

array<bool> thirds(const shape& extents) { return counting<int>(extents) % 3 == 0; }

TEST(MaskedWrite, OneMaskOnBothSidesIsOneKernel) {
  const auto z = counting(7), c = counting(7);
  const array<bool> m = thirds(7);
  EXPECT_TRUE(is_one_launch([&] { z[m] = z[m] * z[m] + c[m]; }));
  EXPECT_TRUE(holds(z, {0, 1, 2, 12, 4, 5, 42}));
  EXPECT_TRUE(is_one_launch([&] { z[m] -= where(c[m] > 4, c[m], 1); }));
  EXPECT_TRUE(holds(z, {-1, 1, 2, 11, 4, 5, 36}));
  const auto whole = counting<short>(7);
  const auto scale = from_host({3.0f});
  EXPECT_TRUE(is_one_launch([&] { z[m] = whole[m] * scale; }));
  EXPECT_TRUE(is_one_launch([&] { z[m] += whole[m]; }));
  EXPECT_TRUE(holds(z, {0, 1, 2, 12, 4, 5, 24}));
}

TEST(MaskedWrite, AMaskMayBeWrittenOutTwice) {
  const auto a = counting(6);
  EXPECT_TRUE(is_one_launch([&] { a[a < 3] = a[a < 3] * 2; }));
  EXPECT_TRUE(holds(a, {0, 2, 4, 3, 4, 5}));
  // These differ in a scalar, an operation and a slice.
  a[a < 2.5] = a[a > 3.5](S(0, 2));
  EXPECT_TRUE(holds(a, {4, 4, 4, 3, 4, 5}));
  EXPECT_REFUSED(shape_error, a[a < 4] = a[a < 5], "(5,)", "(1,)");
  EXPECT_REFUSED(shape_error, a[a < 5] = a[a <= 5], "(6,)", "(5,)");
  const auto b = counting(5), out = zeros(4);
  out[b(S(0, 4)) == 2] = counting(4)[b(S(1, 5)) == 2];
  EXPECT_TRUE(holds(out, {0, 0, 1, 0}));
}

TEST(MaskedWrite, AMaskThatHasSinceBeenWrittenIsAnotherMask) {
  const auto a = counting(4);
  const auto m = from_host({true, true, false, false});
  const auto earlier = a[m] + 10;
  m.assign(!m);
  a[m] = earlier;
  EXPECT_TRUE(holds(a, {0, 1, 10, 11}));
}

TEST(MaskedWrite, BesideSlicesIsOneKernel) {
  const auto f = counting<int>({2, 2, 2}), g = copy(10 * f);
  const auto wall = from_host({false, true, true, false}, {2, 2});
  const auto each = from_host({-1, -2}, {2, 1}), opposite = from_host({1, 0});
  EXPECT_TRUE(is_one_launch([&] { f(S(), wall) = each; }));
  EXPECT_TRUE(holds(f, {2, 2, 2}, {0, -1, -1, 3, 4, -2, -2, 7}));
  EXPECT_TRUE(is_one_launch([&] { f(S(), wall) = g(S(), wall) + 1; }));
  EXPECT_TRUE(holds(f, {2, 2, 2}, {0, 11, 21, 3, 4, 51, 61, 7}));
  EXPECT_TRUE(is_one_launch([&] { f(S(), wall) = g(S(), wall)[opposite]; }));
  EXPECT_TRUE(holds(f, {2, 2, 2}, {0, 50, 60, 3, 4, 10, 20, 7}));
  EXPECT_TRUE(is_one_launch([&] { f(0, wall) = f(1, wall); }));
  EXPECT_TRUE(is_one_launch([&] { f(wall, S()) *= g(wall, 0)(S(), newaxis); }));
  EXPECT_TRUE(holds(f, {2, 2, 2}, {0, 10, 400, 60, 160, 400, 20, 7}));
}

TEST(MaskedWrite, AgreesWithNumPy) {
  numpy_comparison numpy;
  const auto x = counting<int>({3, 4, 5, 2});
  const array<bool> m = thirds({4, 5}), k = thirds(2);
  const auto order = from_host({2, 0, -2});
  numpy.let("x", x), numpy.let("m", m), numpy.let("k", k), numpy.let("order", order);
  numpy.expect("x[:, m] * x[:, m][:, :, :1]", x(S(), m) * x(S(), m)(S(), S(), S(0, 1)));
  numpy.expect("x[1, :, :, k] + 1", x(1, S(), S(), k) + 1);
  numpy.expect("x[:, m, 1][None, ::-1]", x(S(), m, 1)(newaxis, S({}, {}, -1)));
  numpy.expect("x[:, m][order] - x[:, m]", x(S(), m)[order] - x(S(), m));
  numpy.expect("x[:, m][..., 0, :]", x(S(), m)(ellipsis, 0, S()));
  numpy.expect("x[:, m].sum(axis=0) * 2", sum(x(S(), m), {.axis = 0}) * 2);
  numpy.expect("x[:, m].max(axis=(1, 2), keepdims=True)", max(x(S(), m), {.axis = {1, 2}, .keepdims = true}));
  numpy.expect("x[:, m].argmax(axis=1)", argmax(x(S(), m) * -1 + 2 * x(S(), m), {.axis = 1}));
  numpy.expect("x[:, m].var(axis=1, ddof=1)", var(x(S(), m), {.axis = 1, .correction = 1}), 1e-12);
  numpy.expect("x[0][m].mean(axis=0)", mean(x(0)[m], {.axis = 0}), 1e-12);
  numpy.expect("x[x[0][m] % 3]", x[x(0)[m] % 3]);

  const auto y = copy(x), z = copy(x);
  y(S(), m) = -counting<int>({3, 7, 1});
  z(1, S(), S(), k) = counting<int>({1, 4, 5});
  numpy.expect(
      "(lambda y: (y.__setitem__((slice(None), m), -np.arange(21).reshape(3, 7, 1)), y)[1])(x.copy())", y);
  numpy.expect("(lambda z: (z.__setitem__((1, ..., k), np.arange(20).reshape(4, 5)), z)[1])(x.copy())", z);
  EXPECT_TRUE(numpy.agrees());
}

TEST(MaskedWrite, IndicesThatAreNotChosenAreNotChecked) {
  const auto table = from_host({10, 20, 30}), places = from_host({2, 99, 0, -7}), out = copy(places);
  const auto valid = from_host({true, false, true, false});
  EXPECT_TRUE(is_one_launch([&] { out[valid] = table[places[valid]] / (places[valid] - 99); }));
  out[valid] = table[places[valid]];
  synchronize();
  EXPECT_TRUE(holds(out, {30, 99, 10, -7}));
  EXPECT_EQ(sum(table[places[valid]]).item(), 40);
  table[places[valid]] += 1;
  EXPECT_TRUE(holds(table, {11, 20, 31}));
  EXPECT_BAD_INDEX(out[!valid] = table[places[!valid]], "extent 3");
}

TEST(MaskedWrite, SkipsWhatIsNotChosenInLargeArrays) {
  for (const shape& extents : {shape{3, 600, 600}, shape{3, 601, 601}}) {
    const index_t plane = extents[1] * extents[2];
    const auto g = counting<int>(extents), f = copy(g);
    const array<bool> wall = g(0) % 50'000 < 3 || g(0) == plane - 1;
    const auto is_wall = [&](index_t i) { return i % plane % 50'000 < 3 || i % plane == plane - 1; };
    f(S(), wall) = -g(S(), wall);
    EXPECT_TRUE(follows(f, extents, [&](index_t i) { return is_wall(i) ? -i : i; }));
    f(S(), wall) = g(S(), wall)[from_host({1, 2, 0})];
    EXPECT_TRUE(follows(f, extents, [&](index_t i) { return is_wall(i) ? (i + plane) % (3 * plane) : i; }));
    EXPECT_EQ(steps_of([&] { f(S(), wall) = f(S(), wall)[from_host({2, 0, 1})] + 1; }), 2);
    EXPECT_TRUE(follows(f, extents, [&](index_t i) { return i + is_wall(i); }));
    g[g > 3 * plane - 3] = 7;
    EXPECT_TRUE(follows(g, extents, [&](index_t i) { return i > 3 * plane - 3 ? 7 : i; }));
  }
}

TEST(MaskedReduction, IsOneKernel) {
  const auto a = from_host({4.0f, NAN, -2.0f, 9.0f, 1.0f, INFINITY});
  const auto out = empty<double>({});
  const auto gives = [&](auto reduce) {
    EXPECT_TRUE(is_one_launch([&] { out.assign(astype<double>(reduce(a[a < 5]))); }));
    return out.item();
  };
  EXPECT_EQ(gives([](auto&& x) { return sum(x); }), 3);
  EXPECT_EQ(gives([](auto&& x) { return mean(x); }), 1);
  EXPECT_EQ(gives([](auto&& x) { return prod(x); }), -8);
  EXPECT_EQ(gives([](auto&& x) { return max(x); }), 4);
  EXPECT_EQ(gives([](auto&& x) { return min(x * x); }), 1);
  EXPECT_EQ(gives([](auto&& x) { return any(x > 4); }), 0);
  EXPECT_EQ(gives([](auto&& x) { return all(x > -3); }), 1);
  EXPECT_EQ(gives([](auto&& x) { return count_nonzero(x - 1); }), 2);
  EXPECT_EQ(var(a[a < 5]).item(), 6);
  EXPECT_EQ(argmax(-a[a < 5]).item(), 1);
}

TEST(MaskedReduction, StaysInRangeIfItsResultDoes) {
  const auto m = from_host({true, false, true, true, true});
  const auto check = [&]<class T>(T huge, T root_of_huge, T tiny) {
    const auto x = from_host({T{3}, T{NAN}, T{1}, T{3}, T{1}});
    EXPECT_EQ(mean((x * huge)[m]).item(), 2 * huge);
    EXPECT_EQ(cu::std((x * huge)[m]).item(), huge);
    EXPECT_EQ(var((x * root_of_huge)[m]).item(), root_of_huge * root_of_huge);
    EXPECT_EQ(mean((x * tiny)[m]).item(), 2 * tiny);
    EXPECT_EQ(cu::std((x * tiny)[m]).item(), tiny);
  };
  check(0x1p126f, 0x1p63f, 0x1p-140f);
  check(0x1p1022, 0x1p511, 0x1p-1060);
}

TEST(MaskedReduction, OfEqualHugeNumbersHasNoSpread) {
  for (const int size : {3, 1000, 70'001}) {
    const array<float> x = full(size, 3e38f);
    const array<double> y = full(size, 1.7e308);
    EXPECT_EQ(var(x[x > 0]).item(), 0) << size;
    EXPECT_EQ(cu::std(x[x > 0]).item(), 0) << size;
    EXPECT_EQ(var(y[y > 0]).item(), 0) << size;
  }
}

TEST(MaskedReduction, ASpreadTakesTheMeanThatANamedSelectionHasHad) {
  const auto x = from_host({1.0, -9.0, 3.0, 5.0, -9.0, 11.0}, {2, 3});
  const auto kept = x(S(), from_host({true, false, true}));
  EXPECT_EQ(mean(kept).item(), 5);
  x.fill(0);
  EXPECT_EQ(var(kept).item(), 14);
  EXPECT_TRUE(holds(var(kept, {.axis = 1}), {1, 9}));
}

TEST(MaskedReduction, KeepsThePartsOfComplexNumbersApart) {
  using number = std::complex<float>;
  const auto m = from_host({true, false, true});
  EXPECT_EQ(mean(from_host<number>({{INFINITY, 1}, 9, {2, 3}})[m]).item(), number(INFINITY, 2));
  const auto uneven = from_host<number>({{3e38f, 1e-20f}, 9, {3e38f, 1e-20f}});
  EXPECT_EQ(mean(uneven[m]).item(), number(3e38f, 1e-20f));
  EXPECT_EQ(var(uneven[m]).item(), 0);
}

TEST(MaskedValue, IsPackedBeforeItGrowsFarPastItsSource) {
  // Unpacked, each of these would go through 4e12 elements.
  constexpr index_t size = 2'000'000;
  const array<index_t> x = arange(size), table = reshape(arange(2 * size), {2, size});
  const auto few = x < 2;
  EXPECT_EQ(sum(x[few](S(), newaxis) * x).item(), size * (size - 1) / 2);
  EXPECT_EQ(eval((x[few] + x[few])(S(), newaxis) + x).shape(), (shape{2, size}));
  EXPECT_EQ(sum(table[x[few]]).item(), size * (2 * size - 1));
  EXPECT_EQ(sum(take(x[few](S(), newaxis), x * 0, {.axis = 1})).item(), size);
}

TEST(MaskedReduction, OfNothing) {
  const auto a = counting(5);
  EXPECT_EQ(sum(a[a < 0]).item(), 0);
  EXPECT_EQ(prod(a[a < 0]).item(), 1);
  EXPECT_TRUE(std::isnan(mean(a[a < 0]).item()));
  EXPECT_TRUE(std::isnan(var(a[a < 1], {.correction = 1}).item()));
  EXPECT_TRUE(all(a[a < 0]).item());
  EXPECT_FALSE(any(a[a < 0]).item());
  EXPECT_REFUSED(shape_error, max(a[a < 0]).item(), "no elements");
  EXPECT_REFUSED(shape_error, (min(a[a < 0]) + a).to_vector(), "no elements");
  EXPECT_REFUSED(shape_error, argmin(a[a < 0]), "no elements");
  EXPECT_EQ(max(a[a < 1]).item(), 0);
}

class MaskedExtremes : public for_each_type {};
FOR_EACH_TYPE(MaskedExtremes);

TEST_P(MaskedExtremes, AreThoseOfThePackedElements) {
  sampler sample;
  const any_operand mask = upload(sample.between(dtype::boolean, 300, 0, 1));
  for (const reduce_op how : {reduce_op::min, reduce_op::max}) {
    if (is_complex(type)) continue;
    const any_operand x = upload(sample.small(type, 300));
    const auto chosen = [&] { return any_operand{detail::selection_of(x, {{S(), mask}}), type}; };
    const host_array expected = reference(how, download(chosen()), {0}, false);
    EXPECT_TRUE(same(download(reduced(how, chosen(), {0}, false)), expected));
  }
}

TEST(MaskedValue, OfAMaskWithNoAxes) {
  const auto a = counting(3);
  const auto yes = full({}, true), no = full({}, false);
  a[yes] = a[yes] + 1;
  a[no] = a[no] * 9;
  EXPECT_TRUE(holds(a[yes] * 2, {1, 3}, {2, 4, 6}));
  EXPECT_EQ(sum(a[yes]).item(), 6);
  EXPECT_TRUE(holds(sum(a[no], {.axis = 0}), {0, 0, 0}));
}

TEST(MaskedValue, IsPackedOnlyWhenItsSizeIsNeeded) {
  const auto a = counting(6), b = counting(6);
  const array<bool> m = a > 2;
  std::optional<expr<float>> product;
  EXPECT_EQ(steps_of([&] { product.emplace(a[m] * b[m] + 1); }), 0);
  EXPECT_EQ(steps_of([&] { EXPECT_EQ(product->size(), 3); }), 1);
  EXPECT_TRUE(holds(*product, {10, 17, 26}));

  const auto kept = a[m];
  const auto twice = kept * 2;
  a.fill(0);
  EXPECT_EQ(sum(twice).item(), 24);
  EXPECT_TRUE(holds(twice + counting(3), {6, 9, 12}));
  EXPECT_TRUE(holds(kept, {3, 4, 5}));
  EXPECT_REFUSED(shape_error, b[m] + b, "(3,)", "(6,)");
  EXPECT_REFUSED(index_error, b[m](S(), 0), "(3,)");
}

}  // namespace
}  // namespace cupric::test
