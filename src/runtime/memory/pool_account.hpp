// What every pool counts, and how it refuses.
#pragma once

#include <algorithm>
#include <cstdint>

#include "base/text.hpp"
#include "cupric/error.hpp"
#include "cupric/pool.hpp"
#include "runtime/driver/devices.hpp"

namespace cupric::detail {

[[noreturn]] inline void refuse_allocation(device on, std::uint64_t asked, std::uint64_t held,
                                           std::uint64_t free, std::uint64_t capacity) {
  throw out_of_memory(concat("out of memory on ", to_text(on), ": asked for ", format_bytes(asked), " (",
                             asked, " bytes), with ", format_bytes(held), " held by arrays and ",
                             format_bytes(free), " free of ", format_bytes(capacity),
                             " after emptying the pool; free some arrays, or work in smaller pieces"));
}

struct pool_account {
  std::size_t used = 0, peak = 0, limit = SIZE_MAX;

  void check_limit(device on, std::size_t size) const {
    if (size > limit - std::min(limit, used)) refuse_past_limit(on, size);
  }
  void add(std::size_t size) { peak = std::max(peak, used += size); }

  pool_statistics statistics(std::size_t held) const {
    return {static_cast<std::int64_t>(used), static_cast<std::int64_t>(held), static_cast<std::int64_t>(peak),
            limit == SIZE_MAX ? std::nullopt : std::optional(static_cast<std::int64_t>(limit))};
  }

  [[noreturn]] void refuse_past_limit(device on, std::size_t size) const {
    throw out_of_memory(concat("out of memory on ", to_text(on), ": asked for ", format_bytes(size), " with ",
                               format_bytes(used), " held by arrays, but the pool's limit is ",
                               format_bytes(limit), "; free some arrays, or raise it with set_limit"));
  }
};

}  // namespace cupric::detail
