#pragma once

#include <array>
#include <optional>
#include <vector>

#include "expr/graph/node.hpp"
#include "ops/libraries/handles.hpp"
#include "runtime/driver/gpu_context.hpp"
#include "runtime/profile/profiler.hpp"

namespace cupric::detail::vendor {

/// One use of a library on one device. It makes a GPU current, and lends memory as `borrow` does: work
/// queued on `stream()` while it lives is ordered with cupric's own. It does not hold the library lock, so
/// a routine that blocks leaves other threads running. On the CPU, make it inside `run_or_record`.
class session {
 public:
  /// `route` names the operation and what runs it for the profiler, such as "matmul (cuBLAS)", or is null.
  session(device place, const char* route);
  ~session();
  session(const session&) = delete;
  session& operator=(const session&) = delete;

  /// Only on a GPU.
  detail::stream& stream() const { return *stream_; }

  /// These take a stored array of this device, keep it alive, and give its element at index 0.
  const void* read(const handle& array) { return lend(array, use::read); }
  /// Live expressions that read the array are computed first.
  void* write(const handle& array) { return lend(array, use::write); }

  /// For memory whose contents no result depends on, such as a workspace that calls share.
  void* scratch(const handle& array) { return lend(array, use::scratch); }
  /// Memory from the pool, until the session ends. Null for no bytes.
  void* workspace(std::size_t bytes);

  /// A library's handle, bound to the stream.
  kept_handle& library_handle(const handle_kind& kind);
  /// For what a launch reads without its being lent.
  launch_inputs& inputs() { return inputs_; }

 private:
  enum class use : std::uint8_t { read, write, scratch };

  struct lent_array {
    handle array;
    use how = use::read;
  };

  void* lend(const handle& array, use how);

  exit_guard exit_guard_;
  device place_;
  detail::stream* stream_ = nullptr;
  std::optional<context_scope> context_;
  std::optional<profiler::scope> timed_;
  std::optional<handle_lease> handles_;
  launch_inputs inputs_;
  /// The first few are apart to spare a small product an allocation.
  std::array<lent_array, 4> first_lent_;
  std::size_t lent_count_ = 0;
  std::vector<lent_array> more_lent_;
};

}  // namespace cupric::detail::vendor
