#pragma once

#include <map>
#include <unordered_map>

#include "runtime/buffer.hpp"
#include "runtime/capture.hpp"

namespace cupric::detail {

class device_variable;

/// A graph. On a GPU, the driver captures a stream that is this graph's alone, so that its scratch memory
/// is too. On the CPU it is a list of things to do. Use it under the library lock.
class captured_work {
 public:
  struct memory_use {
    std::shared_ptr<graph_memory> memory;
    bool reads = false, writes = false;
    /// It was allocated in the capture, so a later array of the capture may have it next.
    bool is_own = false;
  };

  /// The copies of a device variable: the one that must be up to date at a launch, and those that are after.
  struct variable_use {
    std::byte* needed;
    std::vector<std::byte*> up_to_date;
  };

  /// Starts capturing on this thread.
  explicit captured_work(device place);
  /// Ends the capture. If this throws, or is never called, nothing can be launched.
  void finish();
  ~captured_work();
  captured_work(const captured_work&) = delete;
  captured_work& operator=(const captured_work&) = delete;

  /// Throws unless it captures on that device.
  void check_place(device used) const;
  stream& captured_stream() const { return *stream_; }

  void note_use(buffer& memory, bool writes);
  void adopt(buffer& allocated);
  /// Gives a buffer the memory of one of the capture's own that is gone, if one fits.
  bool reuse_for(buffer& wanting);

  void launch();

  std::uint32_t number() const { return number_; }
  std::int64_t size() const { return size_; }
  cuda::graph native() const { return native_; }
  const std::vector<memory_use>& memory_uses() const { return uses_; }

  std::vector<std::function<void()>> host_work;
  std::vector<std::shared_ptr<const void>> kept;
  std::map<device_variable*, variable_use> variables;

 private:
  memory_use& use_of(buffer& memory);
  int stop_capturing();
  void refuse_rebound_inputs() const;

  device place_;
  std::uint32_t number_;
  stream* stream_ = nullptr;
  cuda::graph native_ = nullptr;
  cuda::executable_graph executable_ = nullptr;
  std::int64_t size_ = 0;
  std::vector<memory_use> uses_;
  std::unordered_map<const graph_memory*, std::size_t> positions_;
  /// Launches take turns, since they share scratch memory.
  pending_work launches_;
};

/// While it lives, this thread's work really runs.
class capture_pause {
 public:
  capture_pause()
      : paused_(std::exchange(active_capture, nullptr)), number_(std::exchange(active_capture_number, 0)) {}
  ~capture_pause() { active_capture = paused_, active_capture_number = number_; }
  capture_pause(const capture_pause&) = delete;
  capture_pause& operator=(const capture_pause&) = delete;

 private:
  captured_work* paused_;
  std::uint32_t number_;
};

}  // namespace cupric::detail
