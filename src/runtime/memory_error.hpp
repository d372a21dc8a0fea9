#pragma once

#include <cstdint>

#include "base/text.hpp"
#include "cupric/error.hpp"
#include "runtime/devices.hpp"

namespace cupric::detail {

[[noreturn]] inline void refuse_allocation(device on, std::uint64_t asked, std::uint64_t held,
                                           std::uint64_t free, std::uint64_t capacity) {
  throw out_of_memory(concat("out of memory on ", to_text(on), ": asked for ", format_bytes(asked), " (",
                             asked, " bytes), with ", format_bytes(held), " held by arrays and ",
                             format_bytes(free), " free of ", format_bytes(capacity),
                             " after emptying the pool; free some arrays, or work in smaller pieces"));
}

}  // namespace cupric::detail
