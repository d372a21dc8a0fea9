// The arrays and expressions of one launch. Nothing is computed until all have been checked.
#pragma once

#include <forward_list>

#include "backend/backend.hpp"
#include "base/small_vector.hpp"
#include "exec/evaluate.hpp"

namespace cupric::detail {

class kernel_arrays {
 public:
  /// Gives its node. An expression is computed in row-major order unless it may have `any_layout`.
  const node& add(const argument& operand, bool writes, bool any_layout);
  device place() const { return place_ ? *place_ : current_device(); }

  /// Settles the readers of what is written, and computes the expressions. The arrays are in order.
  std::span<const kernel_call::array_use> prepare();

 private:
  struct given {
    node* value;
    bool writes, any_layout;
  };

  small_vector<given, 16> given_;
  small_vector<kernel_call::array_use, 16> uses_;
  std::vector<handle> held_;
  std::forward_list<exec::pinned_value> pinned_;
  std::optional<device> place_;
};

/// Throws unless the array suits a span or a pointer. `which` names it in the message.
void check_array(const node& array, const kernel_parameter& parameter,
                 const std::function<std::string()>& which);

}  // namespace cupric::detail
