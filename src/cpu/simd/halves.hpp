// Loops that widen halves, compute in float and round, all in registers.
#pragma once

#include "cpu/loops.hpp"
#include "cpu/simd/sleef.hpp"

namespace cupric::detail::cpu::CUPRIC_INSTRUCTIONS {

#ifdef __F16C__
using floats = vector_of<float>::type;
constexpr int float_lanes = vector_bytes / sizeof(float);

#ifdef __AVX512F__
// With a mask of all lanes, since g++ 12 warns about its own header otherwise.
CUPRIC_INLINE floats widened(const half* from) { return _mm512_maskz_cvtph_ps(0xffff, load<__m256i>(from)); }
CUPRIC_INLINE void put(half* to, floats values) {
  store(to, _mm512_maskz_cvtps_ph(0xffff, values, _MM_FROUND_TO_NEAREST_INT));
}
#else
CUPRIC_INLINE floats widened(const half* from) { return _mm256_cvtph_ps(load<__m128i>(from)); }
CUPRIC_INLINE void put(half* to, floats values) {
  store(to, _mm256_cvtps_ph(values, _MM_FROUND_TO_NEAREST_INT));
}
#endif
CUPRIC_INLINE floats widened(const float* from) { return load<floats>(from); }
CUPRIC_INLINE void put(float* to, floats values) { store(to, values); }

struct unchanged {
  static CUPRIC_INLINE floats apply(floats a) { return a; }
};

template <class Function, class To, class From, std::size_t... Input>
void widening_loop(void* out, const void* const* in, int count) {
  const From* const inputs[] = {static_cast<const From*>(in[Input])...};
  auto* results = static_cast<To*>(out);
  int first = 0;
#pragma GCC unroll 2
  for (; first + float_lanes <= count; first += float_lanes)
    put(results + first, Function::apply(widened(inputs[Input] + first)...));
  if (first == count) return;
  From rest[sizeof...(Input)][float_lanes] = {};
  To last[float_lanes];
  (__builtin_memcpy(rest[Input], inputs[Input] + first, (count - first) * sizeof(From)), ...);
  put(last, Function::apply(widened(rest[Input])...));
  __builtin_memcpy(results + first, last, (count - first) * sizeof(To));
}
#endif

inline void add_half_loops([[maybe_unused]] loop_table& table) {
#ifdef __F16C__
  constexpr int narrow = static_cast<int>(dtype::float16), wide = static_cast<int>(dtype::float32);
  table.convert[narrow][wide] = widening_loop<unchanged, float, half, 0>;
  table.convert[wide][narrow] = widening_loop<unchanged, half, float, 0>;
  const auto entry = [&](operation op) -> loop& { return table.apply[static_cast<int>(op)][narrow]; };
  entry(operation::add) = widening_loop<math::add_op, half, half, 0, 1>;
  entry(operation::subtract) = widening_loop<math::subtract_op, half, half, 0, 1>;
  entry(operation::multiply) = widening_loop<math::multiply_op, half, half, 0, 1>;
  entry(operation::divide) = widening_loop<math::divide_op, half, half, 0, 1>;
  entry(operation::quotient) = widening_loop<math::quotient_op, half, half, 0, 1>;
  entry(operation::exp) = widening_loop<sleef<math::exp_op>, half, half, 0>;
#endif
}

}  // namespace cupric::detail::cpu::CUPRIC_INSTRUCTIONS
