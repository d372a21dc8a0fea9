#include "ops/kernel/kernel_arrays.hpp"

#include "base/text.hpp"
#include "cupric/error.hpp"
#include "cupric/kernel/adapt.hpp"
#include "exec/settle.hpp"
#include "jit/user_code/demangle.hpp"
#include "ops/operands.hpp"

namespace cupric::detail {

const node& kernel_arrays::add(const argument& operand, bool writes, bool any_layout) {
  // The caller's handle keeps an array alive.
  node* value = operand.kept ? operand.kept->get() : nullptr;
  if (value == nullptr || !value->is_array() || value->is_pending_array())
    value = held_.emplace_back(graph::take(operand)).get();
  if (place_ != value->place) place_ = graph::common_place(place_, value->place);
  given_.push_back({value, writes, any_layout});
  return *value;
}

std::span<const kernel_call::array_use> kernel_arrays::prepare() {
  // First, so that an expression among the arguments keeps its value while the kernel writes what it read.
  for (const given& each : given_) {
    if (each.writes) exec::settle_readers(*each.value);
  }
  for (const given& each : given_) {
    const node* array = each.value->is_array()
                            ? each.value
                            : pinned_.emplace_front(share(*each.value), !each.any_layout).array().get();
    uses_.push_back({array, each.writes});
  }
  return {uses_.data(), uses_.size()};
}

void check_array(const node& array, const kernel_parameter& parameter,
                 const std::function<std::string()>& which) {
  if (parameter.passed_as == kernel_parameter::form::span && parameter.rank != array.extents.size()) {
    throw shape_error(concat(which(), " has shape ", array.extents, ", but the parameter is a span of rank ",
                             parameter.rank, "; reshape it, or change the span's rank"));
  }
  if (!array.is_array() || is_row_major(array.extents, array.layout())) return;
  if (parameter.writes) check_writable(array);
  if (parameter.passed_as == kernel_parameter::form::pointer) {
    throw error(
        concat(which(), " is a strided view of shape ", array.extents,
               ", but a pointer needs contiguous elements; take a cupric::span, or pass a cupric::copy"));
  }
}

void check_member(const handle& array, const kernel_parameter& member, const std::type_info& owner,
                  int position) {
  check_array(*array, member, [&] {
    return concat("argument ", position + 1, " of adapt<", jit::demangled_name(owner), '>');
  });
}

}  // namespace cupric::detail
