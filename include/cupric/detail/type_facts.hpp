#pragma once

#include <type_traits>
#include <typeinfo>

#include "cupric/detail/struct_layout.hpp"

namespace cupric::detail {

/// What the library needs to name a host type in device code, and to check that both lay it out alike.
struct type_facts {
  /// Null for void and incomplete types.
  const std::type_info* name = nullptr;
  unsigned size = 0;
  unsigned alignment = 0;
  unsigned fields = 0;
};

template <class T>
constexpr type_facts facts_about() {
  if constexpr (requires { sizeof(T); }) {
    return {&typeid(T), sizeof(T), alignof(T), field_fingerprint<std::remove_cv_t<T>>()};
  } else {
    return {};
  }
}

}  // namespace cupric::detail
