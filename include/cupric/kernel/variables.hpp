// `__device__` and `__constant__` variables, from the host. Each device has its own copy, which all kernels
// share; on the CPU it is the C++ variable itself.
#pragma once

#include <array>
#include <type_traits>

#include "cupric/detail/device_source.hpp"
#include "cupric/detail/type_facts.hpp"

namespace cupric {
namespace detail {

struct variable_description {
  device_name name;
  type_facts type;
  void* on_cpu;
};

CUPRIC_API void read_device_variable(const variable_description& variable, void* value);
CUPRIC_API void write_device_variable(const variable_description& variable, const void* value);

/// `std::array` in place of a built-in array, so that it can be returned.
template <class T>
struct as_value {
  using type = std::remove_cv_t<T>;
};
template <class T, std::size_t Count>
struct as_value<T[Count]> {
  using type = std::array<typename as_value<T>::type, Count>;
};

template <auto& Variable>
using variable_value_t = typename as_value<std::remove_reference_t<decltype(Variable)>>::type;

template <auto& Variable>
static variable_description describe_variable() {
  using type = std::remove_reference_t<decltype(Variable)>;
  static_assert(std::is_trivially_copyable_v<type>, "a device variable must be trivially copyable");
  return {{&typeid(name_tag<&Variable>), this_unit},
          facts_about<type>(),
          const_cast<void*>(static_cast<const volatile void*>(&Variable))};
}

}  // namespace detail

/// The variable on the current device, after the kernels launched so far. `T[N]` gives a `std::array`.
template <auto& Variable>
static detail::variable_value_t<Variable> read_variable() {
  detail::variable_value_t<Variable> value;
  detail::read_device_variable(detail::describe_variable<Variable>(), &value);
  return value;
}

/// Sets the variable on the current device, for the kernels launched from now on.
template <auto& Variable>
static void write_variable(const detail::variable_value_t<Variable>& value) {
  static_assert(!std::is_const_v<std::remove_reference_t<decltype(Variable)>>, "the variable is const");
  detail::write_device_variable(detail::describe_variable<Variable>(), &value);
}

}  // namespace cupric
