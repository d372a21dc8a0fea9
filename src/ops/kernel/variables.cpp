#include "cupric/kernel/variables.hpp"

#include "exec/backends.hpp"

namespace cupric::detail {

void read_device_variable(const variable_description& variable, void* value) {
  exec::backend_for(current_device()).copy_variable(variable, current_device(), value, false);
}

void write_device_variable(const variable_description& variable, const void* value) {
  exec::backend_for(current_device())
      .copy_variable(variable, current_device(), const_cast<void*>(value), true);
}

}  // namespace cupric::detail
