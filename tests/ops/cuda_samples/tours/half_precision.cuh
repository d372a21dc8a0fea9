#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include "log.cuh"

// The first 256 threads pair up the edge cases of both formats.
__device__ inline unsigned short pattern(unsigned thread, int operand) {
  const unsigned short edges[] = {0,      0x8000, 1,      0x8001, 0x3c00, 0x3e00, 0xb800, 0x3f80,
                                  0x7bff, 0x7c00, 0xfc00, 0x7e00, 0x7f7f, 0x7f80, 0xff80, 0xffc1};
  if (thread < 256) return edges[(operand == 0 ? thread : operand == 1 ? thread / 16 : thread * 7 / 3) % 16];
  const unsigned bits = scrambled(3 * thread + operand);
  return thread % 2 ? bits : (bits & 0x87ff) | 0x3800;
}

// It leaves out which zero `__hmax_nan` picks, and the bits of a NaN from a double, which the toolkit's own
// host functions get differently.
#define TOUR_OF_16_BITS(name, T, T2, word)                                                                  \
  __global__ void name(double* rows) {                                                                      \
    Log log(rows);                                                                                          \
    const unsigned id = blockIdx.x * blockDim.x + threadIdx.x;                                              \
    const T a = __ushort_as_##word(pattern(id, 0)), b = __ushort_as_##word(pattern(id, 1)),                 \
            c = __ushort_as_##word(pattern(id, 2));                                                         \
    const T2 ab = __halves2##word##2(a, b), bc(b, c), ca = {c, a};                                          \
    const float wide = __uint_as_float(id % 2 ? scrambled(id) : (scrambled(id) & 0x8fffffff) | 0x38000000); \
    const long long whole = static_cast<long long>(scrambled(id) * 0x100000001ULL) >> id % 64;              \
    const auto one = [&](auto... each) { log(__##word##_as_ushort(each)...); };                             \
    const auto two = [&](const auto&... each) { (one(each.x, each.y), ...); };                              \
    one(__hadd_rn(a, b), __hsub_rn(a, b), __hmul_rn(a, b), a / b, __hfma(a, b, c), -a, __habs(a));          \
    one(__hadd_sat(a, b), __hsub_sat(a, b), __hmul_sat(a, b), __hfma_sat(a, b, c), __hfma_relu(a, b, c));   \
    one(__hmax(a, b), __hmin(a, b), a == b ? a : __hmax_nan(a, b), a == b ? a : __hmin_nan(a, b));          \
    one(htrunc(a), hceil(a), hfloor(a), hrint(a));                                                          \
    log(a == b, a != b, a<b, a <= b, a> b, a >= b, __hne(a, b), __hequ(a, b), __hltu(a, b), __hgeu(a, b));  \
    log(__hisnan(a), __hisinf(a), static_cast<bool>(a), static_cast<float>(a));                             \
    log(ab == bc, ab != bc, ab < bc, __hbne2(ab, bc), __hbgtu2(ab, bc), __hle2_mask(ab, bc));               \
    two(ab + bc, ab - bc, __hmul2_rn(ab, bc), __hfma2(ab, bc, ca), __hcmadd(ab, bc, ca), __hmax2(ab, bc));  \
    two(__hlt2(ab, bc), __hneu2(ab, bc), __hisnan2(ab), __lowhigh2highlow(ab), __lows2##word##2(ab, bc));   \
    two(__highs2##word##2(ab, bc), __high2##word##2(ab), __floats2##word##2_rn(wide, -wide));               \
    one(T(wide), __float2##word##_rz(wide), __float2##word##_ru(wide), __float2##word##_rd(wide));          \
    one(__double2##word(wide == wide ? wide * 1.0000001 : 0), T(static_cast<int>(whole)), T(whole));        \
    one(__ll2##word##_rz(whole), __ll2##word##_ru(whole), __ull2##word##_rd(whole),                         \
        __int2##word##_rd(whole));                                                                          \
    one(__uint2##word##_ru(whole), __short2##word##_rz(whole), __ushort2##word##_rn(whole));                \
    log(__##word##2int_rn(a), __##word##2int_rd(a), __##word##2uint_ru(a), __##word##2short_rz(a));         \
    log(__##word##2ushort_rn(a), __##word##2ll_rd(a), __##word##2ull_rz(a), static_cast<int>(a));           \
    log(static_cast<unsigned char>(a), static_cast<long long>(a));                                          \
    one(__shfl_sync(~0U, a, 5), __shfl_up_sync(~0U, a, 3, 8));                                              \
    two(__shfl_down_sync(~0U, ab, 2), __shfl_xor_sync(~0U, ab, 17));                                        \
    T2 stepped = ab;                                                                                        \
    two(stepped++);                                                                                         \
    two(stepped);                                                                                           \
  }

TOUR_OF_16_BITS(tour_of_half, __half, __half2, half)
TOUR_OF_16_BITS(tour_of_bfloat16, __nv_bfloat16, __nv_bfloat162, bfloat16)

template <class T>
__global__ void tour_of_half_maths(double* rows, const T* x) {
  Log log(rows);
  const T a = x[threadIdx.x];
  const T results[] = {hsqrt(a), hrsqrt(a), hrcp(a),   hlog(a), hlog2(a), hlog10(a),
                       hexp(a),  hexp2(a),  hexp10(a), hsin(a), hcos(a)};
  for (const T& each : results) log(static_cast<float>(each));
}

__global__ void axpy_on_pairs(half2* y, const half2* x, half a) {
  y[threadIdx.x] = __hfma2(__half2half2(a), x[threadIdx.x], y[threadIdx.x]);
}

__global__ void read_constants(float* out) {
  out[0] = __half2float(CUDART_MAX_NORMAL_FP16);
  out[1] = __bfloat162float(CUDART_ONE_BF16);
}

template <class Pair>
__global__ void assign_braces(float* out) {
  Pair first = {1.f, 2.f}, second;
  second = {3.f, 4.f};
  first = {first.y, second.x};
  out[0] = first.x, out[1] = first.y, out[2] = second.x, out[3] = second.y;
}
