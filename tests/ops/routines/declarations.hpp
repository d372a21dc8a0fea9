// Checks our declarations of a vendor library against its own header.
#pragma once

#include <gtest/gtest.h>

#include <type_traits>
#include <vector>

#include "runtime/driver/driver_api.hpp"

namespace cupric::test {

namespace cuda = detail::cuda;

/// Whether a value is passed alike as either type.
template <class Ours, class Theirs>
constexpr bool passed_alike() {
  if constexpr (std::is_same_v<Ours, Theirs>) {
    return true;
  } else if constexpr (std::is_pointer_v<Ours> && std::is_pointer_v<Theirs>) {
    using our_target = std::remove_cv_t<std::remove_pointer_t<Ours>>;
    return std::is_void_v<our_target> ||
           passed_alike<our_target, std::remove_cv_t<std::remove_pointer_t<Theirs>>>();
  } else if constexpr (std::is_integral_v<Ours> && (std::is_integral_v<Theirs> || std::is_enum_v<Theirs>)) {
    return sizeof(Ours) == sizeof(Theirs);
  } else {
    return false;
  }
}

template <class... Ours, class Status, class... Theirs>
constexpr bool called_alike(int (*)(Ours...), Status (*)(Theirs...)) {
  if constexpr (sizeof...(Ours) != sizeof...(Theirs)) {
    return false;
  } else {
    return passed_alike<int, Status>() && (passed_alike<Ours, Theirs>() && ...);
  }
}

/// Expects the library of the toolkit in use to have them all. Skips the test if it is not installed.
void expect_exported(const char* library, const std::vector<const char*>& functions);

}  // namespace cupric::test

// Rows for a library's lists. Use them in `cupric::test`.
#define EXPECT_DECLARED_FUNCTION(name, ...)                                                              \
  EXPECT_TRUE(                                                                                           \
      called_alike(static_cast<int (*)(__VA_ARGS__)>(nullptr), static_cast<decltype(&::name)>(nullptr))) \
      << #name;
#define EXPECT_DECLARED_CONSTANT(ours, theirs, value) EXPECT_EQ(static_cast<int>(theirs), value);
#define EXPECT_DECLARED_STATUS(theirs, value) EXPECT_EQ(static_cast<int>(theirs), value);
#define FUNCTION_NAME(name, ...) #name,
