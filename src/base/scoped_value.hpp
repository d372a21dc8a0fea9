#pragma once

#include <type_traits>
#include <utility>

namespace cupric::detail {

/// Gives a variable another value until the end of the scope.
template <class T>
class scoped_value {
 public:
  scoped_value(T& variable, std::type_identity_t<T> value)
      : variable_(variable), before_(std::exchange(variable, std::move(value))) {}
  ~scoped_value() { variable_ = std::move(before_); }
  scoped_value(const scoped_value&) = delete;
  scoped_value& operator=(const scoped_value&) = delete;

 private:
  T& variable_;
  T before_;
};

}  // namespace cupric::detail
