// The loops of the special functions. They branch too much to vectorise, so they are built only once.
#include "cpu/interpreter/loops.hpp"
#include "cpu/special/bessel.hpp"
#include "cupric/detail/special_numbers.hpp"
#include "device/math/basics.cuh"
#include "device/math/special.cuh"

namespace cupric::detail::math {
namespace {

#define CUPRIC_ROW(name, arity, domain, result, cost, sleef, ...) CUPRIC_OPERATION(name, arity, __VA_ARGS__)
CUPRIC_SPECIAL_OPERATIONS(CUPRIC_ROW)
#undef CUPRIC_ROW

}  // namespace
}  // namespace cupric::detail::math

namespace cupric::detail::cpu {
namespace {

template <class Function, class T, std::size_t... Input>
loop scalar_loop(std::index_sequence<Input...>) {
  return [](void* out, const void* const* in, int count) {
    for (int k = 0; k < count; ++k)
      static_cast<T*>(out)[k] = Function::apply(static_cast<const T*>(in[Input])[k]...);
  };
}

template <class Function, int Arity>
void add_real_loops(loop (&by_type)[number_type_count]) {
  by_type[static_cast<int>(dtype::float32)] = scalar_loop<Function, float>(std::make_index_sequence<Arity>());
  by_type[static_cast<int>(dtype::float64)] =
      scalar_loop<Function, double>(std::make_index_sequence<Arity>());
}

template <class T>
T apply_once(operation op, T a, T b, T c) {
  const void* const operands[] = {&a, &b, &c};
  T result = 0;
  loops().apply[static_cast<int>(op)][static_cast<int>(dtype_of<T>)](&result, operands, 1);
  return result;
}

}  // namespace

void add_special_loops(loop_table& table) {
#define CUPRIC_ROW(name, arity, ...) \
  add_real_loops<math::name##_op, arity>(table.apply[static_cast<int>(operation::name)]);
  CUPRIC_SPECIAL_OPERATIONS(CUPRIC_ROW)
#undef CUPRIC_ROW
}

float special_of(operation op, float a, float b, float c) noexcept { return apply_once(op, a, b, c); }
double special_of(operation op, double a, double b, double c) noexcept { return apply_once(op, a, b, c); }

}  // namespace cupric::detail::cpu
