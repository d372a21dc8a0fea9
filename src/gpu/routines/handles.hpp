// The handles that cuBLAS, cuSOLVER and cuSPARSE take. One can hold 64 MiB of a GPU's memory, so threads
// share a few.
#pragma once

#include "libs/library.hpp"
#include "runtime/stream/stream.hpp"

namespace cupric::detail::gpu {

struct handle_kind {
  const libs::function<void**>& create;
  const libs::function<void*>& destroy;
  const libs::function<void*, cuda::stream>& set_stream;
};

extern const handle_kind cublas_kind, cusolver_kind, cusparse_kind;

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

}  // namespace cupric::detail::gpu
