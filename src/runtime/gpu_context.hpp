#pragma once

#include <deque>
#include <vector>

#include "cupric/device.hpp"
#include "runtime/device_pool.hpp"
#include "runtime/driver_api.hpp"
#include "runtime/stream.hpp"

namespace cupric::detail {

/// One GPU's primary context, with its streams and its pool. It is never destroyed, because arrays in
/// static objects outlive any order of destruction. Use it under the library lock.
class gpu_context {
 public:
  /// Opened on first use.
  static gpu_context& of(device gpu);
  static const std::vector<gpu_context*>& all_open();

  /// The calling thread's own stream.
  stream& current_stream();
  /// Hands a finished thread's stream to the next new thread.
  void recycle(stream& idle) { idle_streams_.push_back(&idle); }
  std::deque<stream>& streams() { return streams_; }

  device_pool& pool() { return pool_; }
  device place() const { return place_; }
  cuda::context native() const { return native_; }
  int attribute(int which) const;
  int multiprocessors() const { return multiprocessors_; }
  /// The driver's number for it.
  int ordinal() const { return ordinal_; }

 private:
  explicit gpu_context(device gpu);

  device place_;
  int ordinal_;
  cuda::context native_;
  int multiprocessors_;
  device_pool pool_;
  std::deque<stream> streams_;
  std::vector<stream*> idle_streams_;
};

/// Makes a GPU current for driver calls. A context that other code made current comes back afterwards.
class context_scope {
 public:
  explicit context_scope(const gpu_context& gpu);
  ~context_scope();
  context_scope(const context_scope&) = delete;
  context_scope& operator=(const context_scope&) = delete;

 private:
  bool pushed_ = false;
};

/// Throws in the forked child of a process that had started the driver.
void refuse_after_fork();
/// Call it before starting the driver.
void watch_for_fork();

}  // namespace cupric::detail
