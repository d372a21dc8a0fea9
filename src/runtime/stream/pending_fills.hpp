#pragma once

#include <utility>

namespace cupric::detail {

using fill_function = void (*)();

/// Fills the arrays that this thread has left pending, as exec/pending.hpp describes them. Null if it has
/// none.
inline constinit thread_local fill_function pending_fills = nullptr;

/// Call it before waiting for a device or timing it, so that those fills are not charged to later work.
inline void run_pending_fills() {
  if (const auto fill = std::exchange(pending_fills, nullptr)) fill();
}

}  // namespace cupric::detail
