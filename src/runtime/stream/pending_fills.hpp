#pragma once

#include <utility>

namespace cupric::detail {

using fill_function = void (*)();

/// These fill the ranges and constants, and the results, that this thread has left pending, as
/// exec/pending.hpp describes them. Each is null if there are none.
inline constinit thread_local fill_function pending_fills = nullptr, pending_results = nullptr;

/// Call it before a statement, an allocation or an event, so that results keep their order and free their
/// operands.
inline void fill_pending_results() {
  if (const auto fill = std::exchange(pending_results, nullptr)) fill();
}

/// Call it before waiting for a device or timing it, so that those fills are not charged to later work.
inline void run_pending_fills() {
  fill_pending_results();
  if (const auto fill = std::exchange(pending_fills, nullptr)) fill();
}

}  // namespace cupric::detail
