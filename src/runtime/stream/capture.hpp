// What the rest of the library must know about `cupric::capture`.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string_view>
#include <utility>

namespace cupric::detail {

class captured_work;

/// What this thread is capturing, or null.
inline constinit thread_local captured_work* active_capture = nullptr;
/// Its number, which no other capture has, or 0.
inline constinit thread_local std::uint32_t active_capture_number = 0;

inline bool is_capturing() { return active_capture != nullptr; }

[[noreturn]] void fail_in_capture(std::string_view what);

/// For whatever waits for a result on the host. `what` is its name, such as "nonzero".
inline void refuse_in_capture(std::string_view what) {
  if (is_capturing()) fail_in_capture(what);
}

/// For a graph on the CPU to run at each launch.
void record_on_host(std::function<void()> work);

/// Keeps something that captured work uses, such as a library's plan, for as long as the graph. Does
/// nothing outside a capture.
void keep_for_graph(std::shared_ptr<const void> needed);

}  // namespace cupric::detail
