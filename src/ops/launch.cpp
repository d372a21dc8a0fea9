#include "exec/launch.hpp"

#include <algorithm>
#include <cstring>
#include <memory_resource>

#include "base/lock.hpp"
#include "base/text.hpp"
#include "cupric/error.hpp"
#include "exec/evaluate.hpp"
#include "exec/settle.hpp"
#include "expr/graph.hpp"
#include "ops/checks.hpp"

namespace cupric::detail {
namespace {

/// A launch's arguments on their way to the kernel. Nothing is computed until all have been checked.
class argument_binder {
 public:
  argument_binder(kernel_description& kernel, const kernel_argument* given)
      : parameters_(kernel.parameters, kernel.parameter_count),
        operands_(parameters_.size(), &memory_),
        addresses_(parameters_.size(), &memory_) {
    for (std::size_t position = 0; position < parameters_.size(); ++position) {
      addresses_[position] = const_cast<void*>(given[position].value);
      if (addresses_[position]) continue;
      operands_[position] = graph::take(given[position].operand);
      place_ = graph::common_place(place_, operands_[position]->place);
      check(kernel, position);
    }
  }

  device place() const { return place_ ? *place_ : current_device(); }

  exec::bound_arguments bind() {
    // First, so that an expression among the arguments keeps its value while the kernel writes what it read.
    for (std::size_t position = 0; position < parameters_.size(); ++position) {
      if (operands_[position].get() && parameters_[position].writes)
        exec::settle_readers(*operands_[position]);
    }
    arrays_.reserve(parameters_.size());
    for (std::size_t position = 0; position < parameters_.size(); ++position) {
      if (operands_[position].get()) bind_array(position);
    }
    return {place(), arrays_, addresses_.data()};
  }

 private:
  void check(kernel_description& kernel, std::size_t position) const {
    const kernel_parameter& parameter = parameters_[position];
    const node& array = *operands_[position];
    const auto which = [&] {
      return concat("argument ", position + 1, " of kernel ", exec::name_of(kernel));
    };
    if (parameter.is == kernel_parameter::form::span && parameter.rank != array.extents.size()) {
      throw shape_error(concat(which(), " has shape ", array.extents,
                               ", but the parameter is a span of rank ", parameter.rank,
                               "; reshape it, or change the span's rank"));
    }
    if (array.is != node_kind::stored) return;
    if (parameter.writes) check_writable(array);
    if (parameter.is == kernel_parameter::form::pointer && !is_row_major(array.extents, array.placed)) {
      throw error(
          concat(which(), " is a strided view of shape ", array.extents,
                 ", but a pointer needs contiguous elements; take a cupric::span, or pass a cupric::copy"));
    }
  }

  void bind_array(std::size_t position) {
    const kernel_parameter& parameter = parameters_[position];
    handle& array = operands_[position];
    const bool is_span = parameter.is == kernel_parameter::form::span;
    if (array->is != node_kind::stored) {
      array = exec::stored_value(std::move(array));
      if (!is_span && !is_row_major(array->extents, array->placed)) exec::compute({&array, 1});
    }
    arrays_.push_back({array->data.get(), parameter.writes});

    // A `span_layout`, which begins as a pointer does.
    const int slots = std::max(parameter.rank, 1);
    auto* words = static_cast<std::int64_t*>(
        memory_.allocate((1 + 2 * slots) * sizeof(std::int64_t), alignof(std::int64_t)));
    const std::byte* first = array->data->data() + array->placed.offset * byte_size(array->type);
    std::memcpy(words, &first, sizeof first);
    if (is_span) {
      std::copy_n(array->extents.begin(), slots, words + 1);
      std::copy_n(array->placed.strides.begin(), slots, words + 1 + slots);
    }
    addresses_[position] = words;
  }

  std::array<std::byte, 1024> room_;
  std::pmr::monotonic_buffer_resource memory_{room_.data(), room_.size()};
  std::span<const kernel_parameter> parameters_;
  std::pmr::vector<handle> operands_;
  std::pmr::vector<void*> addresses_;
  std::pmr::vector<exec::bound_arguments::array_use> arrays_{&memory_};
  std::optional<device> place_;
};

void check_and_launch(kernel_description& kernel, const launch_config& config, argument_binder& arguments) {
  exec::check_launch(kernel, arguments.place(), config);
  exec::launch(kernel, config, arguments.bind());
}

}  // namespace

void launch_kernel(kernel_description& kernel, const launch_config& config,
                   const kernel_argument* arguments) {
  const library_lock lock;
  argument_binder binder(kernel, arguments);
  check_and_launch(kernel, config, binder);
}

void launch_kernel(kernel_description& kernel, const cover& domain, const kernel_argument* arguments) {
  const library_lock lock;
  argument_binder binder(kernel, arguments);
  check_and_launch(kernel, exec::covering(kernel, binder.place(), domain), binder);
}

std::int64_t count_resident_blocks(kernel_description& kernel, const launch_config& config) {
  const library_lock lock;
  return exec::resident_blocks(kernel, current_device(), config);
}

void encode_number(const scalar& value, dtype type, void* element) {
  std::memcpy(element, encode(value, type).data(), byte_size(type));
}

}  // namespace cupric::detail
