// What the library opens around its work, so that `cupric::profile` and Nsight can name it.
#pragma once

#include <atomic>
#include <concepts>
#include <string>
#include <string_view>

#include "base/threads/background.hpp"
#include "cupric/profile.hpp"

namespace cupric::detail::profiler {

/// The profiles being recorded, and one more if a tool takes NVTX ranges.
inline constinit std::atomic<int> listeners = 0;

inline bool is_on() { return listeners.load(std::memory_order_relaxed) != 0 && !in_background_work; }

struct description {
  std::string name;
  std::int64_t bytes = 0;
};

struct interval;

/// Times the work that this thread queues on a GPU's current stream while it lives, or else the thread
/// itself. It costs one branch when nobody listens. It takes the stream order lock when it needs it.
class scope {
 public:
  /// `describe` runs only if someone listens. On a GPU, a kernel's scope times only its `launch_scope`s.
  template <std::invocable Describe>
  scope(activity kind, device place, Describe describe) {
    if (is_on()) [[unlikely]]
      open(kind, place, describe());
  }

  ~scope() {
    if (open_) [[unlikely]]
      close();
  }
  scope(const scope&) = delete;
  scope& operator=(const scope&) = delete;

 private:
  friend class launch_scope;
  scope() = default;

  void open(activity kind, device place, description what);
  void open_launch(const std::string& kernel, device place);
  void close() noexcept;

  interval* open_ = nullptr;
};

/// Around one launch. It counts towards the kernel's scope that it is in, or else goes by its own name.
class launch_scope {
 public:
  launch_scope(const std::string& kernel, device gpu) {
    if (is_on()) [[unlikely]]
      timed_.open_launch(kernel, gpu);
  }

 private:
  scope timed_;
};

}  // namespace cupric::detail::profiler
