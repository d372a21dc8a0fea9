#include <bit>

#include "ops/kernel/kernel_checks.hpp"

// clang-format off
CUPRIC_DEVICE_CODE(
  __global__ void reverse_fours(const float4* in, float4* out) {
    const float4 v = in[threadIdx.x];
    out[threadIdx.x] = make_float4(v.w, v.z, v.y, v.x);
  }
)
// clang-format on

namespace cupric::test {
namespace {

using u8 = std::uint8_t;
using u32 = std::uint32_t;
constexpr u32 sign_bit = 1U << 31;

TEST(Reinterpret, KeepsAnyLayoutWhereTheSizeIsTheSame) {
  const auto x = counting({2, 3});
  reinterpret<u32>(transpose(x)(S({}, {}, -2))) ^= sign_bit;
  EXPECT_TRUE(holds(x, {2, 3}, {-0.0, 1, -2, -3, 4, -5}));
  EXPECT_EQ(reinterpret<u32>(x(0, 1)).item(), std::bit_cast<u32>(1.0f));
}

TEST(Reinterpret, ScalesTheLastAxis) {
  const auto x = counting<std::uint16_t>({3, 4});
  EXPECT_TRUE(holds(reinterpret<u8>(x(S({}, {}, -2), S(1, 3))), {2, 4}, {9, 0, 10, 0, 1, 0, 2, 0}));
  EXPECT_TRUE(holds(reinterpret<u32>(x(S(1, {}), S(2, 4))), {2, 1}, {6 + (7 << 16), 10 + (11 << 16)}));
  EXPECT_TRUE(holds(reinterpret<u8>(x(S(), S(1, 2))), {3, 2}, {1, 0, 5, 0, 9, 0}));
  EXPECT_TRUE(holds(reinterpret<u8>(broadcast_to(x(0, S(1, 2)), {2, 1})), {2, 2}, {1, 0, 1, 0}));
  EXPECT_EQ(reinterpret<std::complex<float>>(counting(4))(1).item(), std::complex<float>(2, 3));
  EXPECT_EQ(reinterpret<double>(empty({0, 4})).shape(), (shape{0, 2}));
}

TEST(Reinterpret, RefusesWhatNoViewCanExpress) {
  const auto x = counting({4, 5});
  EXPECT_REFUSED(shape_error, reinterpret<double>(x), "(4, 5)", "float32", "float64", "20 bytes");
  EXPECT_REFUSED(shape_error, reinterpret<double>(x(S(), S(4))), "stride of 20 bytes", "copy");
  EXPECT_REFUSED(shape_error, reinterpret<double>(x(0, S(1, 5))), "offset of 4 bytes", "copy");
  EXPECT_REFUSED(shape_error, reinterpret<u8>(transpose(x)), "stride 5", "copy");
  EXPECT_REFUSED(shape_error, reinterpret<u8>(x(0, 0)), "no axis", "reshape");
  alignas(16) float host[5] = {};
  EXPECT_REFUSED(error, reinterpret<float4>(from_pointer(host + 1, 4, {.device = device::cpu()})),
                 "16 bytes");
}

TEST(Reinterpret, ServesVectorParameters) {
  const auto x = counting(8), y = zeros(8);
  const auto before = y + 1;
  launch<reverse_fours>({.threads = 2}, reinterpret<float4>(x * 2), reinterpret<float4>(y));
  EXPECT_TRUE(holds(y, {6, 4, 2, 0, 14, 12, 10, 8}));
  EXPECT_TRUE(follows(before, 8, [](auto) { return 1; }));
}

TEST(Reinterpret, FusesIntoExpressionsOfTheSameSize) {
  const auto x = from_host({-1.5f, 2.0f, -3.0f});
  array<float> magnitudes;
  EXPECT_EQ(steps_of([&] { magnitudes = reinterpret<float>(reinterpret<u32>(x * 2) & ~sign_bit) + 1; }), 1);
  EXPECT_TRUE(holds(magnitudes, {4, 5, 7}));
  EXPECT_TRUE(holds(reinterpret<std::uint16_t>(astype<half>(x) * half(2)), {0xc200, 0x4400, 0xc600}));
  EXPECT_TRUE(holds(reinterpret<half>(from_host<std::uint16_t>({0x3bff}) + 1) * half(3), {3}));
  EXPECT_TRUE(holds(reinterpret<u8>(x < 0), {1, 0, 1}));
  EXPECT_EQ(reinterpret<u32>(sum(x)).item(), std::bit_cast<u32>(-2.5f));
}

TEST(Reinterpret, GivesExpressionsThatKeepTheirValues) {
  const auto x = counting<std::uint16_t>({2, 2});
  const expr<std::uint16_t> named = x, turned = transpose(x), shifted = reshape(x, 4)(S(1, 3));
  const auto bytes = reinterpret<u8>(named), columns = reinterpret<u8>(turned);
  const auto word = reinterpret<u32>(shifted);
  x.fill(9);
  EXPECT_TRUE(holds(bytes, {2, 4}, {0, 0, 1, 0, 2, 0, 3, 0}));
  EXPECT_TRUE(holds(columns, {2, 4}, {0, 0, 2, 0, 1, 0, 3, 0}));
  EXPECT_TRUE(holds(word, {1 + (2 << 16)}));
}

TEST(Reinterpret, SeesArraysThatAreNotStoredYet) {
  EXPECT_TRUE(holds(reinterpret<u32>(ones(2)), {0x3f800000, 0x3f800000}));
  EXPECT_TRUE(holds(reinterpret<std::int16_t>(arange<int>(2)), {0, 0, 1, 0}));
}

TEST(Reinterpret, SettlesReadersOfEitherType) {
  const auto x = counting<u32>(3);
  const auto bytes = reinterpret<u8>(x);
  const auto words_before = x + 0U;
  bytes(5) = 1;
  const auto bytes_before = bytes(S(4, 8)) + 0;
  x(1) = 7U;
  EXPECT_TRUE(holds(words_before, {0, 1, 2}));
  EXPECT_TRUE(holds(bytes_before, {1, 1, 0, 0}));
}

TEST(Reinterpret, ReadsAllOfAnOverlappingValueBeforeWriting) {
  for (const int n : {8, 300'000}) {
    const auto x = counting<u32>(n);
    x.assign(reinterpret<std::uint16_t>(x)(S(n)));
    EXPECT_TRUE(follows(x, n, [](auto i) { return i % 2 == 0 ? i / 2 % 65536 : i / 2 / 65536; }));
  }
}

/// On a GPU the queue merges these statements: small ones in one kernel, and large ones as a stencil.
TEST(Reinterpret, KeepsTheOrderOfALoopOverBothTypes) {
  for (const int n : {6, 40, on_gpu() ? 1500 : 100}) {
    const auto x = zeros({n, n}), y = zeros({n, n});
    const auto inner = S(1, -1);
    const int turns = on_gpu() ? 4000 : 10;
    for (int turn = 0; turn < turns; ++turn) {
      y(inner, inner) = x(inner, inner) - 1;
      reinterpret<u32>(y)(inner, inner) ^= sign_bit;
      x(inner, inner) = y(inner, inner) + 1;
      reinterpret<u8>(x)(S(), S(3, {}, 4)) ^= 0x80;
    }
    EXPECT_TRUE(follows(x(inner, inner), {n - 2, n - 2}, [&](auto) { return -2 * turns; }));
  }
}

}  // namespace
}  // namespace cupric::test
