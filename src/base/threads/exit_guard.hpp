// Other libraries tear themselves down while the process exits, and a thread that is inside one then crashes.
// So the exit waits for the calls in progress, and other threads start no more.
#pragma once

#include <cstdint>
#include <functional>

namespace cupric::detail {

enum class teardown : std::uint8_t {
  /// Among the program's own static objects, as NVIDIA's libraries do.
  with_statics,
  /// After all of those, as BLAS does.
  at_unload,
};

/// Hold one around the loading of a library, and around calls into it. They nest.
class exit_guard {
 public:
  explicit exit_guard(teardown when = teardown::with_statics) {
    if (depth_ == 0) enter(when);
    ++depth_;
  }
  ~exit_guard() {
    if (--depth_ == 0) leave();
  }
  exit_guard(const exit_guard&) = delete;
  exit_guard& operator=(const exit_guard&) = delete;

  /// For work that can be left undone. Runs it inside a guard, or gives false if the exit has begun.
  static bool unless_exiting(const std::function<void()>& work);

  /// Call it inside a guard, after loading a library.
  static void note_load();

  /// For a thread that cannot go on because the process is exiting. Returns only on the one that runs the
  /// exit.
  static void stop_thread();

 private:
  explicit exit_guard(std::nullptr_t /*already_counted*/) { ++depth_; }

  static void enter(teardown when);
  static void leave();
  static void begin_stage(int stage);

  static inline constinit thread_local int depth_ = 0;
  static const bool watches_exit_;
};

}  // namespace cupric::detail
