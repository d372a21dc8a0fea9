#pragma once

#include <map>
#include <mutex>
#include <unordered_map>

#include "base/scoped_value.hpp"
#include "runtime/memory/buffer.hpp"
#include "runtime/stream/capture.hpp"

namespace cupric::detail {

class device_variable;

/// A graph. On a GPU, the driver captures a stream that is this graph's alone, so that its scratch memory
/// is too. On the CPU it is a list of things to do.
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

  // The next four are under the stream order lock.
  void note_use(buffer& memory, bool writes);
  void adopt(buffer& allocated);
  /// Call it when the buffer that had this memory is gone.
  void offer_for_reuse(graph_memory& memory) noexcept;
  /// Gives a buffer the memory of one of the capture's own that is gone, if one fits.
  bool reuse_for(buffer& wanting);

  void launch();

  device place() const { return place_; }
  std::uint32_t number() const { return number_; }
  std::int64_t size() const { return size_; }
  cuda::graph native() const { return native_; }
  /// What it writes that arrays still share.
  std::vector<std::shared_ptr<buffer>> named_results() const;

  /// What really runs at the start of each launch, such as moving a generator on.
  std::vector<std::function<void()>> before_launch;
  std::vector<std::function<void()>> host_work;
  std::vector<std::shared_ptr<const void>> kept;
  std::map<device_variable*, variable_use> variables;

 private:
  memory_use& use_of(buffer& memory);
  int stop_capturing();
  /// Of pinned memory that a graph for the CPU uses.
  void wait_for_copies() const;

  device place_;
  std::uint32_t number_;
  stream* stream_ = nullptr;
  cuda::graph native_ = nullptr;
  cuda::executable_graph executable_ = nullptr;
  std::int64_t size_ = 0;
  std::vector<memory_use> uses_;
  std::unordered_map<const graph_memory*, std::size_t> positions_;
  /// Its own memory that no array has any longer, by size.
  std::multimap<std::size_t, graph_memory*> spare_;
  std::vector<std::shared_ptr<fault_source>> fault_sources_;
  /// Launches take turns, since they share scratch memory.
  pending_work launches_;
  std::mutex launching_;
};

/// While it lives, this thread's work really runs.
class capture_pause {
  scoped_value<captured_work*> capture_{active_capture, nullptr};
  scoped_value<std::uint32_t> number_{active_capture_number, 0};
};

}  // namespace cupric::detail
