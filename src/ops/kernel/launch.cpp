#include "exec/launch.hpp"

#include <algorithm>
#include <cstring>
#include <forward_list>
#include <vector>

#include "base/text.hpp"
#include "cupric/error.hpp"
#include "exec/evaluate.hpp"
#include "exec/settle.hpp"
#include "ops/operands.hpp"

namespace cupric::detail {
namespace {

/// A launch's arguments on their way to the kernel. Nothing is computed until all have been checked.
class argument_binder {
 public:
  argument_binder(kernel_description& kernel, const kernel_argument* given) {
    for (int position = 0; position < kernel.parameter_count; ++position) {
      addresses_[position] = const_cast<void*>(given[position].value);
      if (addresses_[position]) continue;
      const argument& operand = given[position].operand;
      // The caller's handle keeps an array alive.
      node* array = operand.kept ? operand.kept->get() : nullptr;
      if (array == nullptr || !array->is_array() || array->is_pending_array())
        array = hold(graph::take(operand));
      if (place_ != array->place) place_ = graph::common_place(place_, array->place);
      check(kernel, position, *array);
      operands_[count_++] = {array, &kernel.parameters[position], &addresses_[position]};
    }
  }

  device place() const { return place_ ? *place_ : current_device(); }

  void launch(kernel_description& kernel, const launch_config& config) {
    exec::check_launch(kernel, place(), config);
    // First, so that an expression among the arguments keeps its value while the kernel writes what it read.
    for (const bound& each : std::span(operands_).first(count_)) {
      if (each.parameter->writes) exec::settle_readers(*each.array);
    }
    std::int64_t* words = words_.data();
    for (std::size_t index = 0; index < count_; ++index) {
      const bound& each = operands_[index];
      const bool is_span = each.parameter->passed_as == kernel_parameter::form::span;
      const node& array = each.array->is_array() ? *each.array : *computed(*each.array, is_span);
      uses_[index] = {&array, each.parameter->writes};

      // A `span_layout`, which begins as a pointer does.
      *each.address = words;
      *words++ = reinterpret_cast<std::int64_t>(array.first_element());
      const int slots = is_span ? std::max(each.parameter->rank, 1) : 0;
      words = std::copy_n(array.layout().strides.begin(), slots,
                          std::copy_n(array.extents.begin(), slots, words));
    }
    exec::launch(kernel, place(), config, std::span(uses_).first(count_), addresses_.data());
  }

 private:
  struct bound {
    node* array;
    const kernel_parameter* parameter;
    void** address;
  };

  static void check(kernel_description& kernel, int position, const node& array) {
    const kernel_parameter& parameter = kernel.parameters[position];
    const auto which = [&] {
      return concat("argument ", position + 1, " of kernel ", jit::record_of(kernel).name);
    };
    if (parameter.passed_as == kernel_parameter::form::span && parameter.rank != array.extents.size()) {
      throw shape_error(concat(which(), " has shape ", array.extents,
                               ", but the parameter is a span of rank ", parameter.rank,
                               "; reshape it, or change the span's rank"));
    }
    if (!array.is_array() || is_row_major(array.extents, array.layout())) return;
    if (parameter.writes) check_writable(array);
    if (parameter.passed_as == kernel_parameter::form::pointer) {
      throw error(
          concat(which(), " is a strided view of shape ", array.extents,
                 ", but a pointer needs contiguous elements; take a cupric::span, or pass a cupric::copy"));
    }
  }

  node* hold(handle value) { return held_.emplace_back(std::move(value)).get(); }

  node* computed(node& expression, bool any_layout) {
    return pinned_.emplace_front(share(expression), !any_layout).array().get();
  }

  // Left uninitialised, since a launch uses only the start of each.
  std::array<void*, max_kernel_parameters> addresses_;
  std::array<bound, max_kernel_parameters> operands_;
  std::array<kernel_call::array_use, max_kernel_parameters> uses_;
  std::array<std::int64_t, largest_kernel_parameters / sizeof(std::int64_t)> words_;
  std::size_t count_ = 0;
  std::vector<handle> held_;
  std::forward_list<exec::pinned_value> pinned_;
  std::optional<device> place_;
};

}  // namespace

void launch_kernel(kernel_description& kernel, const launch_config& config,
                   const kernel_argument* arguments) {
  argument_binder(kernel, arguments).launch(kernel, config);
}

void launch_kernel(kernel_description& kernel, const cover& domain, const kernel_argument* arguments) {
  argument_binder binder(kernel, arguments);
  binder.launch(kernel, exec::covering(kernel, binder.place(), domain));
}

std::int64_t count_resident_blocks(kernel_description& kernel, const launch_config& config) {
  return exec::resident_blocks(kernel, current_device(), config);
}

void encode_number(const scalar& value, dtype type, void* element) {
  std::memcpy(element, encode(value, type).data(), byte_size(type));
}

}  // namespace cupric::detail
