// The handles that cuBLAS, cuSOLVER and cuSPARSE take. One can hold 64 MiB of a GPU's memory, so threads
// share a few.
#pragma once

#include "libs/library.hpp"
#include "runtime/stream/stream.hpp"

namespace cupric::detail::vendor {

struct handle_kind {
  const function<void**>& create;
  const function<void*>& destroy;
  const function<void*, cuda::stream>& set_stream;
};

struct kept_handle {
  void* native = nullptr;
  /// Of the GPU's memory.
  std::size_t bytes = 0;
  cuda::stream bound_to = nullptr;
  /// The workspace that it was given since it was last bound.
  void* workspace = nullptr;
};

struct handle_set;

/// The use of one handle of each kind. Making one waits while other threads have them all.
class handle_lease {
 public:
  explicit handle_lease(stream& on);
  ~handle_lease();
  handle_lease(const handle_lease&) = delete;
  handle_lease& operator=(const handle_lease&) = delete;

  /// Bound to the stream.
  kept_handle& get(const handle_kind& kind) const;

 private:
  stream& on_;
  handle_set* set_ = nullptr;
};

/// For `CUPRIC_RAW`: the calling thread's own, since a user may change its settings. Throws on the CPU.
void* handle_for_user(const handle_kind& kind, const char* title);

}  // namespace cupric::detail::vendor
