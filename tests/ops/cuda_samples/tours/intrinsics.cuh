#pragma once

#include "log.cuh"

// Every other thread has only extreme bytes.
__device__ inline unsigned packed_operand(unsigned thread, unsigned operand) {
  const unsigned bits = scrambled(3 * thread + operand);
  if (thread % 2) return bits;
  unsigned word = 0;
  for (int byte = 0; byte < 4; ++byte) word = word << 8 | (0xff807f00u >> 8 * (bits >> 8 * byte & 3) & 0xff);
  return word;
}

#define PACKED(n)                                                                                   \
  log(__vabs##n(a), __vabsss##n(a), __vneg##n(a), __vnegss##n(a), __vadd##n(a, b), __vsub##n(a, b), \
      __vhaddu##n(a, b));                                                                           \
  log(__vcmpeq##n(a, b), __vcmpne##n(a, b), __vseteq##n(a, b), __vsetne##n(a, b));
#define PACKED_BY_SIGN(sign, n)                                                                              \
  log(__vadd##sign##s##n(a, b), __vsub##sign##s##n(a, b), __vabsdiff##sign##n(a, b), __vavg##sign##n(a, b)); \
  log(__vmin##sign##n(a, b), __vmax##sign##n(a, b), __vsad##sign##n(a, b), __vcmplt##sign##n(a, b));         \
  log(__vcmpge##sign##n(a, b), __vsetle##sign##n(a, b), __vsetgt##sign##n(a, b));

__global__ void tour_of_packed_integers(double* rows) {
  Log log(rows);
  const unsigned id = threadIdx.x, a = packed_operand(id, 0), b = packed_operand(id, 1),
                 c = packed_operand(id, 2);
  const int i = a, j = b, k = c;
  PACKED(2)
  PACKED(4)
  PACKED_BY_SIGN(s, 2)
  PACKED_BY_SIGN(u, 2)
  PACKED_BY_SIGN(s, 4)
  PACKED_BY_SIGN(u, 4)
  log(__dp4a(a, b, c), __dp4a(i, j, k), __dp2a_lo(a, b, c), __dp2a_lo(i, j, k), __dp2a_hi(a, b, c),
      __dp2a_hi(i, j, k));
  log(__dp4a(make_char4(a, a >> 8, -3, 4), make_char4(b, -1, 2, b >> 8), k));
  log(__vimax3_s32(i, j, k), __vimin3_u32(a, b, c), __vimin3_s16x2_relu(a, b, c), __vimax3_u16x2(a, b, c));
  log(__viaddmax_s32_relu(i / 2, j / 2, k), __viaddmin_s16x2(a, b, c), __viaddmax_u32(a, b, c),
      __vimin_s32_relu(i, j));
  bool first, high, low;
  const int least = __vibmin_s32(i, j, &first);
  const unsigned greatest = __vibmax_u16x2(a, b, &high, &low);
  log(least, first, greatest, high, low, __fns(a, id % 32, static_cast<int>(b % 9) - 4));

  const float real = __uint_as_float(a);
  log(__float2int_rn(real), __float2uint_rd(real), __float2ll_rz(real), __float2ull_ru(real),
      __double2int_rn(real));
}
