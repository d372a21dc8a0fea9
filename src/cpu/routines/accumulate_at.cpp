// A scatter of arrays, in one loop that checks each index as it goes.
#include "cpu/interpreter/scatter_update.hpp"
#include "cpu/routines/routines.hpp"
#include "runtime/stream/faults.hpp"

namespace cupric::detail::cpu {
namespace {

template <class T, class Value, class Index>
void accumulate_by(const routine_call& call, auto updated) {
  auto* const target = reinterpret_cast<T*>(call.output(0).first_element());
  const auto* const indices = reinterpret_cast<const Index*>(call.input(0).first_element());
  const auto* value = reinterpret_cast<const Value*>(call.input(1).first_element());
  const std::int64_t extent = call.output(0).size, count = call.input(0).size, step = call.input(1).size > 1;
#pragma GCC unroll 4
  for (std::int64_t k = 0; k < count; ++k, value += step) {
    std::int64_t index = indices[k];
    if (static_cast<std::uint64_t>(index) >= static_cast<std::uint64_t>(extent)) [[unlikely]] {
      if (index < -extent || index >= extent) refuse_array_index(index, extent);
      index += extent;
    }
    target[index] = updated(target[index], *value);
  }
}

template <class T, class Value>
void accumulate_values(scatter_mode mode, const routine_call& call) {
  with_scatter_update<T>(mode, [&](auto updated) {
    call.input(0).type == dtype::int32 ? accumulate_by<T, Value, std::int32_t>(call, updated)
                                       : accumulate_by<T, Value, std::int64_t>(call, updated);
  });
}

}  // namespace

void run(const primitives::accumulate_at& op, routine_call& call) {
  if (call.input(1).type != call.output(0).type) return accumulate_values<double, float>(op.mode, call);
  visit_number_type(call.output(0).type, [&]<class T>() {
    if constexpr (std::is_arithmetic_v<T> && sizeof(T) >= 4) accumulate_values<T, T>(op.mode, call);
  });
}

}  // namespace cupric::detail::cpu
