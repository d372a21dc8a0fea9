// Each misuse throws the right error, quotes the values, and harms nothing.
#include "support/checks.hpp"

namespace cupric::test {
namespace {

TEST(BadInput, ShapesThatDoNotBroadcast) {
  const auto a = counting({2, 3}), b = counting(4);
  EXPECT_REFUSED(shape_error, a + b, "(2, 3)", "(4,)");
  EXPECT_REFUSED(shape_error, where(a > 0, 1, b), "(2, 3)", "(4,)");
  EXPECT_REFUSED(shape_error, fma(a, a, b), "(2, 3)", "(4,)");
  EXPECT_REFUSED(shape_error, cu::allclose(a, b), "(2, 3)", "(4,)");
  EXPECT_REFUSED(shape_error, cu::map([](auto u, const auto&) { return u; }, a, b), "(2, 3)", "(4,)");
  EXPECT_REFUSED(shape_error, a + cu::zeros(0), "(2, 3)", "(0,)");
  EXPECT_REFUSED(shape_error, cu::broadcast_to(a, {2, 1}), "(2, 3)", "(2, 1)");
  EXPECT_REFUSED(shape_error, cu::broadcast_to(a, 3), "(2, 3)", "(3,)");
}

TEST(BadInput, AWriteThatDoesNotFitWritesNothing) {
  const auto a = counting({2, 3}), b = counting(4);
  EXPECT_REFUSED(shape_error, a.assign(b), "(2, 3)", "(4,)");
  EXPECT_REFUSED(shape_error, a(0) += a, "(3,)", "(2, 3)");
  EXPECT_REFUSED(shape_error, cu::assign(std::tie(a, b), 7, a), "(2, 3)", "(4,)");
  EXPECT_REFUSED(shape_error, a.copy_from(std::vector<float>(5)), "5", "(2, 3)");
  EXPECT_TRUE(holds(a, {2, 3}, {0, 1, 2, 3, 4, 5}));
}

TEST(BadInput, HostCopiesOfTheWrongSize) {
  std::vector<float> host(7);
  EXPECT_REFUSED(shape_error, counting({2, 3}).copy_to(host), "7", "(2, 3)");
  EXPECT_REFUSED(shape_error, cu::from_host(host, {2, 3}), "7", "(2, 3)");
  EXPECT_REFUSED(shape_error, counting({2, 3}).item(), "(2, 3)");
  EXPECT_REFUSED(shape_error, array<int>().item(), "(0,)");
}

TEST(BadInput, Axes) {
  const auto x = counting({2, 3});
  EXPECT_REFUSED(shape_error, cu::sum(x, {.axis = 7}), "7", "rank 2");
  EXPECT_REFUSED(shape_error, cu::argmax(x, {.axis = -3}), "-3", "rank 2");
  EXPECT_REFUSED(shape_error, cu::var(x, {.axis = INT64_MIN}), "-9223372036854775808");
  EXPECT_REFUSED(shape_error, cu::mean(x, {.axis = {1, -1}}), "1");
  EXPECT_REFUSED(shape_error, cu::flip(x, {.axis = 5}), "5", "rank 2");
  EXPECT_REFUSED(shape_error, cu::squeeze(x, 1), "1", "(2, 3)");
  EXPECT_REFUSED(shape_error, cu::expand_dims(x, 4), "4");
  EXPECT_REFUSED(shape_error, cu::permute_dims(x, {0, 0}), "0");
  EXPECT_REFUSED(shape_error, cu::permute_dims(x, 1), "(2, 3)");
  EXPECT_REFUSED(error, x.shape()[5], "5", "2");
}

TEST(BadInput, Indices) {
  const auto x = counting({4, 6});
  EXPECT_REFUSED(index_error, x(4), "4");
  EXPECT_REFUSED(index_error, x(0, -7), "-7", "6");
  EXPECT_REFUSED(index_error, (x + 1)(ellipsis, 17), "17", "6");
  EXPECT_REFUSED(index_error, x(INT64_MIN), "-9223372036854775808");
  EXPECT_REFUSED(index_error, x(0, 0, 0), "3", "(4, 6)");
  EXPECT_REFUSED(index_error, x(S(0, 2, 0)), "step");
  EXPECT_REFUSED(index_error, x(ellipsis, 0, ellipsis), "ellipsis");
  EXPECT_REFUSED(index_error, cu::zeros(0)(0), "0");
  EXPECT_REFUSED(error, x(SIZE_MAX), "18446744073709551615");
}

TEST(BadInput, NegativeAndOverflowingSizes) {
  constexpr std::int64_t huge = std::int64_t{1} << 40;
  const auto one = cu::ones(1);
  EXPECT_REFUSED(shape_error, cu::zeros({3, -2}), "-2");
  EXPECT_REFUSED(shape_error, cu::empty(-1), "-1");
  EXPECT_REFUSED(shape_error, cu::eye(-4), "-4");
  EXPECT_REFUSED(shape_error, cu::linspace(0, 1, -5), "-5");
  EXPECT_REFUSED(shape_error, cu::broadcast_to(one, -6), "-6");
  EXPECT_REFUSED(shape_error, cu::empty(SIZE_MAX), "18446744073709551615");
  EXPECT_REFUSED(shape_error, cu::empty({huge, huge}), "1099511627776");
  EXPECT_REFUSED(shape_error, cu::empty<double>(INT64_MAX / 2), "4611686018427387903");
  EXPECT_REFUSED(shape_error, cu::broadcast_to(one, {huge, huge}), "1099511627776");
  EXPECT_REFUSED(shape_error, cu::broadcast_to(one, {huge, 1}) + cu::broadcast_to(one, huge),
                 "1099511627776");
}

TEST(BadInput, Ranges) {
  EXPECT_REFUSED(error, cu::arange(0, 5, 0), "step");
  EXPECT_REFUSED(error, cu::arange(0.0, NAN), "nan");
  EXPECT_REFUSED(shape_error, cu::arange(0.0, 1e30), "1e+30");
  EXPECT_REFUSED(shape_error, cu::arange(INT64_MIN, INT64_MAX), "9223372036854775807");
  EXPECT_REFUSED(error, cu::arange<std::uint8_t>(300), "uint8");
}

TEST(BadInput, Reshapes) {
  const auto x = counting({2, 3});
  EXPECT_REFUSED(shape_error, cu::reshape(x, {4, 2}), "6 elements", "(4, 2)");
  EXPECT_REFUSED(shape_error, cu::reshape(x + 1, {4, -1}), "6 elements", "(4, -1)");
  EXPECT_REFUSED(shape_error, cu::reshape(x, {-1, -1}), "(-1, -1)");
  EXPECT_REFUSED(shape_error, cu::reshape(x, {-2, -3}), "(-2, -3)");
  EXPECT_REFUSED(shape_error, cu::reshape(cu::zeros(0), {0, -1}), "(0, -1)");
  // These extents multiply to 6 modulo 2^64.
  EXPECT_REFUSED(shape_error, cu::reshape(x, {11, 1676976733973595602}), "1676976733973595602");
}

TEST(BadInput, RanksAboveEight) {
  const auto x = cu::empty(integers(8, 1));
  EXPECT_REFUSED(shape_error, cu::zeros({1, 1, 1, 1, 1, 1, 1, 1, 1}), "9", "8");
  EXPECT_REFUSED(shape_error, cu::reshape(x, integers(12, 1)), "12", "8");
  EXPECT_REFUSED(shape_error, cu::expand_dims(x), "9", "8");
  EXPECT_REFUSED(shape_error, x(newaxis), "9", "8");
}

TEST(BadInput, ScalarsOutOfRange) {
  const auto bytes = cu::from_host<std::uint8_t>({1});
  EXPECT_REFUSED(error, bytes + 256, "256", "uint8");
  EXPECT_REFUSED(error, bytes * -1, "-1", "uint8");
  EXPECT_REFUSED(error, bytes.fill(300), "300", "uint8");
  EXPECT_REFUSED(error, where(bytes > 0, bytes, 999), "999", "uint8");
  EXPECT_REFUSED(error, cu::full<std::int8_t>(1, -129), "-129", "int8");
  EXPECT_REFUSED(error, cu::zeros<std::int64_t>(1) + UINT64_MAX, "18446744073709551615", "int64");
  EXPECT_REFUSED(error, cu::ones(1) * 1e300, "1e+300", "float");
  EXPECT_REFUSED(error, cu::ones<half>(1) * 70'000, "70000");
  EXPECT_EQ((bytes + 255).item(), 0);
  EXPECT_EQ((cu::ones(1) * HUGE_VAL).item(), INFINITY);
}

TEST(BadInput, WritingToABroadcastView) {
  const auto one = cu::ones(1);
  const auto million = cu::broadcast_to(one, 1'000'000);
  EXPECT_REFUSED(error, million += 1, "broadcast");
  EXPECT_REFUSED(error, million(S(2)).fill(2), "broadcast");
  EXPECT_REFUSED(error, million(S(2)).copy_from(std::vector<float>(2)), "broadcast");
  EXPECT_REFUSED(error, cu::borrow(million), "broadcast");
  EXPECT_EQ(cu::borrow_const(million).strides(), strides(0));
  EXPECT_EQ(one.item(), 1);
}

TEST(OutOfMemory, SaysWhatWasAskedHeldAndFreeAndHarmsNothing) {
  const auto x = counting(3);
  const auto too_big = cu::broadcast_to(x, {std::int64_t{1} << 44, 3}) + 1;
  EXPECT_REFUSED(out_of_memory, cu::empty<std::uint8_t>(std::int64_t{1} << 46), "64", "TiB", "held", "free");
  EXPECT_REFUSED(out_of_memory, cu::eval(x + 1, too_big), "192", "TiB");
  EXPECT_TRUE(holds(x, {0, 1, 2}));
  EXPECT_TRUE(holds(too_big(5), {1, 2, 3}));
}

TEST(OutOfMemory, AWriteWhoseReaderCannotBeSettledWritesNothing) {
  const auto x = counting(1 << 22);
  const auto outer = x(S(), newaxis) * x;
  try {
    x.fill(-1);
  } catch (const out_of_memory&) {
    EXPECT_EQ(x(3).item(), 3);
  }
  EXPECT_EQ(outer(2, 3).item(), 6);
}

TEST(OutOfMemory, TheCpuPoolIsEmptiedFirst) { expect_recovery_from_exhaustion(device::cpu()); }

}  // namespace
}  // namespace cupric::test
