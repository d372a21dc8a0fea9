// CUDA's intrinsics on bytes and 16-bit integers that are packed into a word: dot products, and the SIMD
// video and dynamic programming instructions.
#pragma once

#include <limits>
#include <type_traits>

#include "cupric/detail/cpu_language/keywords.hpp"

namespace cupric::detail::cpu {

enum class packed_op { add, subtract, distance, average, floor_average, min, max, eq, ne, lt, le, gt, ge };

constexpr long long evaluate_part(packed_op op, long long a, long long b) {
  switch (op) {
    case packed_op::add: return a + b;
    case packed_op::subtract: return a - b;
    case packed_op::distance: return a < b ? b - a : a - b;
    case packed_op::average: return (a + b + (a + b >= 0)) >> 1;
    case packed_op::floor_average: return (a + b) >> 1;
    case packed_op::min: return a < b ? a : b;
    case packed_op::max: return a < b ? b : a;
    case packed_op::eq: return -(a == b);
    case packed_op::ne: return -(a != b);
    case packed_op::lt: return -(a < b);
    case packed_op::le: return -(a <= b);
    case packed_op::gt: return -(a > b);
    default: return -(a >= b);
  }
}

/// Applies `op` to each `Part` of two words.
template <class Part>
constexpr unsigned in_parts(packed_op op, unsigned a, unsigned b, bool saturates = false) {
  using limits = std::numeric_limits<Part>;
  constexpr int bits = 8 * sizeof(Part);
  unsigned word = 0;
  for (int shift = 0; shift < 32; shift += bits) {
    long long part = evaluate_part(op, static_cast<Part>(a >> shift), static_cast<Part>(b >> shift));
    if (saturates)
      part = evaluate_part(packed_op::min, evaluate_part(packed_op::max, part, limits::min()), limits::max());
    word |= (static_cast<unsigned>(part) & ~0U >> (32 - bits)) << shift;
  }
  return word;
}

/// The parts of `a` times as many bytes of `b`.
template <class Part, class Byte>
constexpr unsigned dot_parts(unsigned a, unsigned b, unsigned sum) {
  for (unsigned part = 0; part < 4 / sizeof(Part); ++part)
    sum += static_cast<Part>(a >> 8 * sizeof(Part) * part) * static_cast<Byte>(b >> 8 * part);
  return sum;
}

}  // namespace cupric::detail::cpu

#define CUPRIC_DOT_PRODUCTS(Word, Short, Byte, Shorts, Bytes)                            \
  inline Word __dp4a(Word a, Word b, Word sum) {                                         \
    return cupric::detail::cpu::dot_parts<Byte, Byte>(a, b, sum);                        \
  }                                                                                      \
  inline Word __dp2a_lo(Word a, Word b, Word sum) {                                      \
    return cupric::detail::cpu::dot_parts<Short, Byte>(a, b, sum);                       \
  }                                                                                      \
  inline Word __dp2a_hi(Word a, Word b, Word sum) { return __dp2a_lo(a, b >> 16, sum); } \
  inline Word __dp4a(Bytes a, Bytes b, Word sum) {                                       \
    return __dp4a(__builtin_bit_cast(Word, a), __builtin_bit_cast(Word, b), sum);        \
  }                                                                                      \
  inline Word __dp2a_lo(Shorts a, Bytes b, Word sum) {                                   \
    return __dp2a_lo(__builtin_bit_cast(Word, a), __builtin_bit_cast(Word, b), sum);     \
  }                                                                                      \
  inline Word __dp2a_hi(Shorts a, Bytes b, Word sum) {                                   \
    return __dp2a_hi(__builtin_bit_cast(Word, a), __builtin_bit_cast(Word, b), sum);     \
  }
CUPRIC_DOT_PRODUCTS(int, short, signed char, short2, char4)
CUPRIC_DOT_PRODUCTS(unsigned, unsigned short, unsigned char, ushort2, uchar4)
#undef CUPRIC_DOT_PRODUCTS

// Templates, which cost less to declare, and lose to a program's own fallbacks.
#define CUPRIC_PACKED(name, Part, op, ...)                                                          \
  template <class P = Part>                                                                         \
  unsigned __v##name(unsigned a, unsigned b) {                                                      \
    return cupric::detail::cpu::in_parts<P>(cupric::detail::cpu::packed_op::op, a, b, __VA_ARGS__); \
  }
#define CUPRIC_PACKED_TEST(name, Part, op, ones)  \
  CUPRIC_PACKED(cmp##name, Part, op, false)       \
  template <class P = Part>                       \
  unsigned __vset##name(unsigned a, unsigned b) { \
    return __vcmp##name<P>(a, b) & ones;          \
  }
#define CUPRIC_PACKED_BY_SIGN(sign, count, Part, ones)                                                     \
  CUPRIC_PACKED(add##sign##s##count, Part, add, true)                                                      \
  CUPRIC_PACKED(sub##sign##s##count, Part, subtract, true)                                                 \
  CUPRIC_PACKED(absdiff##sign##count, Part, distance, false)                                               \
  CUPRIC_PACKED(avg##sign##count, Part, average, false)                                                    \
  CUPRIC_PACKED(min##sign##count, Part, min, false)                                                        \
  CUPRIC_PACKED(max##sign##count, Part, max, false)                                                        \
  CUPRIC_PACKED_TEST(lt##sign##count, Part, lt, ones)                                                      \
  CUPRIC_PACKED_TEST(le##sign##count, Part, le, ones)                                                      \
  CUPRIC_PACKED_TEST(gt##sign##count, Part, gt, ones)                                                      \
  CUPRIC_PACKED_TEST(ge##sign##count, Part, ge, ones)                                                      \
  template <class P = Part>                                                                                \
  unsigned __vsad##sign##count(unsigned a, unsigned b) {                                                   \
    return cupric::detail::cpu::dot_parts<std::make_unsigned_t<P>, char>(__vabsdiff##sign##count<P>(a, b), \
                                                                         0x01010101, 0);                   \
  }
#define CUPRIC_PACKED_FROM_ZERO(name, Part, op, saturates)                                        \
  template <class P = Part>                                                                       \
  unsigned __v##name(unsigned a) {                                                                \
    return cupric::detail::cpu::in_parts<P>(cupric::detail::cpu::packed_op::op, 0, a, saturates); \
  }
#define CUPRIC_PACKED_BY_COUNT(count, Signed, Unsigned, ones)   \
  CUPRIC_PACKED_BY_SIGN(s, count, Signed, ones)                 \
  CUPRIC_PACKED_BY_SIGN(u, count, Unsigned, ones)               \
  CUPRIC_PACKED(add##count, Unsigned, add, false)               \
  CUPRIC_PACKED(sub##count, Unsigned, subtract, false)          \
  CUPRIC_PACKED(haddu##count, Unsigned, floor_average, false)   \
  CUPRIC_PACKED_TEST(eq##count, Unsigned, eq, ones)             \
  CUPRIC_PACKED_TEST(ne##count, Unsigned, ne, ones)             \
  CUPRIC_PACKED_FROM_ZERO(abs##count, Signed, distance, false)  \
  CUPRIC_PACKED_FROM_ZERO(absss##count, Signed, distance, true) \
  CUPRIC_PACKED_FROM_ZERO(neg##count, Signed, subtract, false)  \
  CUPRIC_PACKED_FROM_ZERO(negss##count, Signed, subtract, true)
CUPRIC_PACKED_BY_COUNT(2, short, unsigned short, 0x00010001)
CUPRIC_PACKED_BY_COUNT(4, signed char, unsigned char, 0x01010101)

#define CUPRIC_OF_PARTS(op, a, b) cupric::detail::cpu::in_parts<P>(cupric::detail::cpu::packed_op::op, a, b)
#define CUPRIC_EXTREMES(op, suffix, Word, Part, finish)                \
  template <class P = Part>                                            \
  Word __vi##op##3_##suffix(Word a, Word b, Word c) {                  \
    return finish(CUPRIC_OF_PARTS(op, CUPRIC_OF_PARTS(op, a, b), c));  \
  }                                                                    \
  template <class P = Part>                                            \
  Word __viadd##op##_##suffix(Word a, Word b, Word c) {                \
    return finish(CUPRIC_OF_PARTS(op, CUPRIC_OF_PARTS(add, a, b), c)); \
  }
#define CUPRIC_RELU(word) CUPRIC_OF_PARTS(max, word, 0)
#define CUPRIC_SIGNED_EXTREMES(op, suffix, Word, Part)        \
  CUPRIC_EXTREMES(op, suffix, Word, Part, )                   \
  CUPRIC_EXTREMES(op, suffix##_relu, Word, Part, CUPRIC_RELU) \
  template <class P = Part>                                   \
  Word __vi##op##_##suffix##_relu(Word a, Word b) {           \
    return CUPRIC_RELU(CUPRIC_OF_PARTS(op, a, b));            \
  }
// These also tell whether the first operand won.
#define CUPRIC_WINNERS(op, sign, Word, Part)                                         \
  template <class P = Word>                                                          \
  Word __vib##op##_##sign##32(Word a, Word b, bool* is_first) {                      \
    const Word winner = CUPRIC_OF_PARTS(op, a, b);                                   \
    *is_first = winner == a;                                                         \
    return winner;                                                                   \
  }                                                                                  \
  template <class P = Part>                                                          \
  unsigned __vib##op##_##sign##16x2(unsigned a, unsigned b, bool* high, bool* low) { \
    const unsigned winners = CUPRIC_OF_PARTS(op, a, b);                              \
    *high = (winners ^ a) >> 16 == 0;                                                \
    *low = (winners ^ a) << 16 == 0;                                                 \
    return winners;                                                                  \
  }
#define CUPRIC_DYNAMIC_PROGRAMMING(op)                   \
  CUPRIC_SIGNED_EXTREMES(op, s32, int, int)              \
  CUPRIC_SIGNED_EXTREMES(op, s16x2, unsigned, short)     \
  CUPRIC_EXTREMES(op, u32, unsigned, unsigned, )         \
  CUPRIC_EXTREMES(op, u16x2, unsigned, unsigned short, ) \
  CUPRIC_WINNERS(op, s, int, short)                      \
  CUPRIC_WINNERS(op, u, unsigned, unsigned short)
CUPRIC_DYNAMIC_PROGRAMMING(min)
CUPRIC_DYNAMIC_PROGRAMMING(max)

#undef CUPRIC_DYNAMIC_PROGRAMMING
#undef CUPRIC_WINNERS
#undef CUPRIC_SIGNED_EXTREMES
#undef CUPRIC_RELU
#undef CUPRIC_EXTREMES
#undef CUPRIC_OF_PARTS
#undef CUPRIC_PACKED_BY_COUNT
#undef CUPRIC_PACKED_FROM_ZERO
#undef CUPRIC_PACKED_BY_SIGN
#undef CUPRIC_PACKED_TEST
#undef CUPRIC_PACKED
