// No macro says whether clang assumes strict aliasing, so each translation unit tries it when the program
// starts.
#pragma once

#if defined(__clang__) && defined(__OPTIMIZE__)
#include "cupric/detail/cpu_language/keywords.hpp"
#include "cupric/detail/device_source.hpp"

namespace cupric::detail {
namespace {

template <class Other>
[[gnu::noinline]] bool overlooks_store(int* first, Other* same_place) {
  *first = 1;
  same_place->x = 0;
  return *first == 1;
}

template <class Other>
bool is_assumed_not_to_alias() {
  alignas(Other) int memory[4] = {};
  void* volatile address = memory;
  return overlooks_store(static_cast<int*>(address), static_cast<Other*>(address));
}

[[maybe_unused]] const bool has_probed_aliasing = [] {
  struct plain {
    float x;
  };
  if (is_assumed_not_to_alias<plain>()) note_strict_aliasing(this_unit, is_assumed_not_to_alias<float4>());
  return true;
}();

}  // namespace
}  // namespace cupric::detail
#endif
