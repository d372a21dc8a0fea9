// Fills the table with the loops of one instruction set. Most transcendental functions call SLEEF.
#include "cpu/interpreter/loops.hpp"
#include "cpu/simd/conversions.hpp"
#include "cpu/simd/convolution.hpp"
#include "cpu/simd/copies.hpp"
#include "cpu/simd/distances.hpp"
#include "cpu/simd/division.hpp"
#include "cpu/simd/exponential.hpp"
#include "cpu/simd/gram.hpp"
#include "cpu/simd/nan_extremes.hpp"
#include "cpu/simd/philox.hpp"
#include "cpu/simd/reductions.hpp"
#include "cpu/simd/sleef.hpp"
#include "cpu/simd/vector_math.hpp"
#include "device/math/complex_functions.cuh"

#ifdef CUPRIC_BASELINE_LOOPS
bool cupric::detail::cpu::has_vector_math() { return baseline::sleef<math::sin_op>::exists; }
#endif

namespace cupric::detail::cpu::CUPRIC_INSTRUCTIONS {
namespace {

#ifdef CUPRIC_BASELINE_LOOPS
constexpr bool is_baseline = true;
#else
constexpr bool is_baseline = false;
#endif

/// Complex numbers gain little from wider vectors, and g++ 12 fuses their products even when told not to.
/// The widest vectors pay only where arithmetic, not memory, sets the pace.
constexpr bool has_loops(dtype type) {
  return is_baseline || (vector_bytes < 64 ? !is_complex(type) : kind_of(type) == kind::real);
}

template <class T>
void select_loop(void* out, const void* const* in, int count) {
  const auto* conditions = static_cast<const unsigned char*>(in[0]);
  const auto *if_true = static_cast<const T*>(in[1]), *if_false = static_cast<const T*>(in[2]);
  // A test for an edge or a NaN is mostly the same over a whole tile, and a copy is quicker.
  if (count > 0 && __builtin_memcmp(conditions, conditions + 1, count - 1) == 0) {
    __builtin_memmove(out, conditions[0] ? if_true : if_false, count * sizeof(T));
    return;
  }
#pragma omp simd
  for (int k = 0; k < count; ++k) {
    const T a = if_true[k], b = if_false[k];
    static_cast<T*>(out)[k] = conditions[k] ? a : b;
  }
}

template <class Visitor>
CUPRIC_INLINE void for_each_type(Visitor visitor) {
#define CUPRIC_ROW(name, ...) \
  if constexpr (has_loops(dtype::name)) visitor.template operator()<dtype::name>();
  CUPRIC_ELEMENT_TYPES(CUPRIC_ROW)
#undef CUPRIC_ROW
}

template <operation Op, class Function, std::size_t... Input>
void add_operation(loop_table& table, std::index_sequence<Input...>) {
  for_each_type([&]<dtype Type>() {
    using T = formula_type<Type>;
    loop& entry = table.apply[static_cast<int>(Op)][static_cast<int>(Type)];
    if constexpr (operand_type(Op, Type) != Type ||
                  (is_short_float(Type) && !facts_of(Op).takes.keeps_short_floats)) {
      entry = nullptr;
    } else if constexpr (sleef<Function>::exists && math::real_type<T>) {
      entry = sleef_loop<Function, T, Input...>;
    } else if constexpr (is_complex(Type) && (Op == operation::divide || Op == operation::quotient ||
                                              Op == operation::reciprocal)) {
      entry = complex_division_loop<Function, type_of<real_part(Type)>, Input...>;
    } else {
      entry = formula_loop<Function, T, Input...>;
    }
  });
}

template <dtype Type>
void add_type(loop_table& table) {
  using T = formula_type<Type>;
  constexpr int index = static_cast<int>(Type);
  for_each_type([&]<dtype To>() {
    loop& entry = table.convert[index][static_cast<int>(To)];
    if constexpr (rounds_once_through_float<T, type_of<To>>) {
      entry = convert_through_float<Type, To>;
    } else if constexpr (Type == dtype::boolean && kind_of(To) == kind::real) {
      entry = formula_loop<zero_or_one<type_of<To>>, std::uint8_t, 0>;
    } else if constexpr (To != Type) {
      entry = formula_loop<conversion<formula_type<To>>, T, 0>;
    }
  });
  table.select[index] = select_loop<in_memory<std::conditional_t<is_short_float(Type), std::uint16_t, T>>>;
  if constexpr (Type != dtype::boolean && !is_complex(Type) && !is_short_float(Type)) add_totals<T, T>(table);
  if constexpr (is_baseline && !is_short_float(Type)) {
    table.scan[static_cast<int>(reduce_op::sum)][index] = scan_elements<math::sum_of<T>>;
    table.scan[static_cast<int>(reduce_op::prod)][index] = scan_elements<math::unscaled_prod_of<T>>;
  }
  if constexpr (Type == dtype::uint64 || (is_floating(Type) && !is_short_float(Type)))
    table.add_taps[index] = add_taps<T>;
  if constexpr (std::is_floating_point_v<T>) {
    table.distances[index] = distance_loops_of<T>;
    table.nan_extremes[index][0] = {nan_extreme<T, false>::of_lines, nan_extreme<T, false>::of_columns};
    table.nan_extremes[index][1] = {nan_extreme<T, true>::of_lines, nan_extreme<T, true>::of_columns};
  }
  if constexpr (is_floating(Type) && !is_short_float(Type)) {
    using scaled = math::scaled_number<T>;
    table.scaled_products[index] = {formula_loop<cast_to<scaled>, T, 0>,
                                    formula_loop<combination<math::prod_of<T>>, scaled, 0, 1>,
                                    formula_loop<cast_to<T>, scaled, 0>, scan_elements<math::prod_of<T>>};
  }
  if constexpr (is_baseline && !is_complex(Type) && !is_short_float(Type)) {
    table.scan[static_cast<int>(reduce_op::min)][index] = scan_elements<math::min_of<T>>;
    table.scan[static_cast<int>(reduce_op::max)][index] = scan_elements<math::max_of<T>>;
    using least = math::position_of<math::min_of<T>, std::int64_t>;
    using greatest = math::position_of<math::max_of<T>, std::int64_t>;
    table.extremes[index] = {locate<T>, formula_loop<combination<least>, typename least::value, 0, 1>,
                             formula_loop<combination<greatest>, typename greatest::value, 0, 1>};
  }
}

}  // namespace

void add_loops(loop_table& table) {
#define CUPRIC_ROW(name, arity, ...) \
  add_operation<operation::name, math::name##_op>(table, std::make_index_sequence<arity>());
  CUPRIC_SIMD_OPERATIONS(CUPRIC_ROW)
#undef CUPRIC_ROW
  for_each_type([&]<dtype Type>() { add_type<Type>(table); });
  add_division_loops(table);
  add_exponential_loops(table);
  add_gram_loops(table);
  add_half_loops(table);
  add_integer_loops(table);
  add_copy_loops(table);
  add_philox_loops(table);
  add_widening_totals(table);
}

}  // namespace cupric::detail::cpu::CUPRIC_INSTRUCTIONS
