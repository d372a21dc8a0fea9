// Functions of numbers, each beside its right value. `x` is 0.75f, `y` is 0.75 and `bits` is 0x00f0a010.
#pragma once

#include <algorithm>
#include <array>
#include <cfloat>
#include <climits>
#include <cmath>
#include <complex>
#include <cstdint>
#include <cstring>
#include <cupric/kernel.hpp>
#include <limits>
#include <numbers>
#include <type_traits>
#include <utility>

// clang-format off
#define CLOSE_FORMULAS(X) \
  X(sinf(x), 0.6816387600233341) X(cos(y), 0.7316888688738209) X(std::tanh(x), 0.6351489523872873) \
  X(expf(x), 2.117000016612675) X(std::log(y), -0.2876820724517809) X(powf(x, 2.5f), 0.48713928962874675) \
  X(std::atan2(y, 2.0), 0.35877067027057225) X(cbrt(36 * y), 3) X(erff(x), 0.7111556336535151) \
  X(tgamma(8 * y), 120) X(std::hypot(x, 1.0f), 1.25) X(exp10f(4 * x), 1000) X(log2f(x / 3), -2) \
  X(rsqrtf(3 * x), 1 / 1.5) X(rsqrt(3 * y), 1 / 1.5) X(rcbrtf(36 * x), 1 / 3.0) X(rhypot(y, 1.0), 0.8) \
  X(sinpif(x), 0.7071067811865476) X(cospi(y), -0.7071067811865476) X(norm3df(4 * x, 4, 12), 13) \
  X(erfinvf(x), 0.8134198475976185) X(erfcinv(y), 0.2253120550121781) X(erfcx(y), 0.5069376502931449) \
  X(normcdff(x), 0.7733726476231317) X(normcdfinv(y), 0.6744897501960817) \
  X(__expf(x), 2.117000016612675) X(__logf(x), -0.2876820724517809) X(__sinf(x), 0.6816387600233341) \
  X(__powf(x, 2), 0.5625) X(__fdividef(3, x), 4) X(sine_plus_cosine(x), 1.413327628897155) \
  X(std::numbers::pi_v<float> * x, 2.356194490192345) \
  X(std::abs(std::complex<float>(x, 1)), 1.25) X(std::arg(std::complex<double>(2, y)), 0.35877067027057225) \
  X(std::exp(std::complex<double>(0, y)).imag(), 0.6816387600233341) \
  X(std::sqrt(std::complex<float>(4 * x, 4)).real(), 2) X(std::polar(2.0, y).real(), 1.4633777377476418) \
  X((std::complex<float>(x, 1) / std::complex<float>(0, 2)).imag(), -0.375)

#define EXACT_FORMULAS(X) \
  X(abs(-x), 0.75) X(std::abs(-y), 0.75) X(min(x, 2.0f), 0.75) X(max(-3, int(bits & 1)), 0) X(min(bits, 9U), 9) \
  X(fminf(NAN, x), 0.75) X(floorf(-x), -1) X(rintf(x + 1.75f), 2) X(roundf(x + 1.75f), 3) X(fmodf(2, x), 0.5) \
  X(ldexpf(x, 4), 12) X(copysign(y, -1.0), -0.75) X(fmaf(x, 4, 1), 4) X(__saturatef(2 * x), 1) \
  X(isnan(sqrtf(-x)), 1) X(std::isinf(x * INFINITY), 1) X(std::isfinite(y), 1) \
  X(__fadd_ru(x, 1e-20f), 0.75 + 0x1p-24) X(__fsub_rd(x, 1e-20f), 0.75 - 0x1p-24) X(__fmul_rn(x, x), 0.5625) \
  X(__fdiv_rz(0.25f, x), 0x1.555554p-2) X(__dadd_ru(y, 1e-30), 0.75 + 0x1p-53) X(__fsqrt_rn(3 * x), 1.5) \
  X(__float2int_rn(2 * x + 1), 2) X(__float2int_rd(-x), -1) X(__float2uint_rz(-4 * x), 0) \
  X(__float2int_rz(x * 1e20f), 2147483647) X(__double2ll_ru(y), 1) X(__int2float_ru(16 * bits + 1), 0xf0a0110) \
  X(__popc(bits), 7) X(__popcll(0x100000001ULL * bits), 14) X(__clz(bits), 8) X(__clz(bits & 1), 32) \
  X(__clzll(bits), 40) X(__ffs(bits), 5) X(__ffsll(1LL * bits << 32), 37) X(__brev(bits), 0x08050f00) \
  X(__brevll(bits) >> 32, 0x08050f00) X(__byte_perm(bits, 0x11223344, 0x4721), 0x4411f0a0) \
  X(__funnelshift_l(bits, 1, 12), 0x100f) X(__funnelshift_r(bits, 1, 36), 0x100f0a01) \
  X(__funnelshift_rc(bits, 1, 36), 1) X(__umulhi(bits, 1U << 28), 0xf0a01) X(__mulhi(-int(bits), 1), -1) \
  X(__umul64hi(bits, 1ULL << 60), 0xf0a01) X(__mul24(bits, 2), -0x1ebfe0) X(__sad(-3, bits & 16, 1), 20) \
  X(__rhadd(INT_MAX, int(bits & 1)), 0x40000000) X(__float_as_uint(x), 0x3f400000) \
  X(__int_as_float(0x3f400000 + (bits & 1)), 0.75) X(__double2hiint(y), 0x3fe80000) \
  X(__longlong_as_double(__double_as_longlong(y) + (1LL << 52)), 1.5) \
  X(make_float4(1, x, 3, 4).y, 0.75) X(make_uchar3(1, 2, bits & 255).z, 16) X(make_double2(y, 2).x, 0.75) \
  X(alignof(float4), 16) X(alignof(int2), 8) X(sizeof(short3), 6) X(dim3(bits).z, 1) \
  X(cupric::half(x) + cupric::half(2048), 2048) X(cupric::half(x).bits(), 0x3a00) \
  X(cupric::bfloat16(x) * cupric::bfloat16(129), 97) X(sqrtf(cupric::half(3 * x)), 1.5) \
  X((std::complex<double>(y, 2) * std::conj(std::complex<double>(y, 2))).real(), 4.5625) \
  X(std::norm(std::complex<float>(x, 1) + 0.25f), 2) \
  X(std::clamp(x, 1.0f, 2.0f), 1) X(std::max(y, 0.5), 0.75) X((std::array<float, 2>{1, x}.back()), 0.75) \
  X(std::make_pair(1, y).second, 0.75) X(std::numeric_limits<float>::epsilon(), 0x1p-23) \
  X(std::numeric_limits<std::int16_t>::lowest(), -32768) X(FLT_MAX, 0x1.fffffep127) X(UINT16_MAX, 65535) \
  X((std::is_same_v<std::int64_t, decltype(INT64_C(1))>), 1) X((std::is_same_v<decltype(sqrt(x)), float>), 1) \
  X(copied_bits(x), 0x3f400000)
// clang-format on

__device__ inline float sine_plus_cosine(float angle) {
  float sine, cosine;
  sincosf(angle, &sine, &cosine);
  return sine + cosine;
}

__host__ __device__ __noinline__ inline std::uint32_t copied_bits(float value) {
  std::uint32_t copy;
  std::memcpy(&copy, &value, sizeof copy);
  return copy;
}

__global__ void work_out_formulas(const float* input, double y, unsigned bits, double* out) {
  const float x = __ldg(input);
#define STORE(formula, right) *out++ = static_cast<double>(formula);
  CLOSE_FORMULAS(STORE)
  EXACT_FORMULAS(STORE)
#undef STORE
}

__global__ void take_extremes(const float* first, const float* second, float* out) {
  const float a = first[threadIdx.x], b = second[threadIdx.x];
  const double c = a, d = b;
  float* own = out + 8 * threadIdx.x;
  own[0] = min(a, b), own[1] = fminf(a, b), own[2] = float(min(c, d)), own[3] = float(fmin(c, d));
  own[4] = max(a, b), own[5] = fmaxf(a, b), own[6] = float(max(c, d)), own[7] = float(fmax(c, d));
}
