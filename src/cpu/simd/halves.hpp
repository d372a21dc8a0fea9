// Loops that widen halves, compute in float and round.
#pragma once

#include "cpu/interpreter/loops.hpp"
#include "cpu/simd/widening.hpp"
#include "device/math/operations.cuh"

namespace cupric::detail::cpu::CUPRIC_INSTRUCTIONS {

inline void add_half_loops([[maybe_unused]] loop_table& table) {
#ifdef __F16C__
  constexpr int narrow = static_cast<int>(dtype::float16), wide = static_cast<int>(dtype::float32);
  table.convert[narrow][wide] = widening_loop<unchanged, float, float, half, 0>;
  table.convert[wide][narrow] = widening_loop<unchanged, half, float, float, 0>;
  const auto add = [&]<class Function>(operation op, Function) {
    table.apply[static_cast<int>(op)][narrow] = widening_loop<Function, half, float, half, 0, 1>;
  };
  add(operation::add, math::add_op());
  add(operation::subtract, math::subtract_op());
  add(operation::multiply, math::multiply_op());
  add(operation::divide, math::divide_op());
  add(operation::quotient, math::quotient_op());
#endif
}

}  // namespace cupric::detail::cpu::CUPRIC_INSTRUCTIONS
