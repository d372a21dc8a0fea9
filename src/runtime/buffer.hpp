#pragma once

#include <cstddef>
#include <vector>

#include "cupric/device.hpp"
#include "runtime/stream.hpp"

namespace cupric::detail {

/// A block of one device's memory, which remembers the work pending on it. Use it, and destroy it, under
/// the library lock.
class buffer {
 public:
  /// Takes no memory yet, so that a plan can name its temporaries before it runs.
  buffer(device place, std::size_t bytes) : place_(place), bytes_(bytes) {}
  /// Memory that someone else owns.
  buffer(device place, std::size_t bytes, std::byte* data)
      : place_(place), bytes_(bytes), data_(data), owned_(false) {}
  ~buffer();
  buffer(const buffer&) = delete;
  buffer& operator=(const buffer&) = delete;

  /// Does nothing the second time.
  void allocate();

  device place() const { return place_; }
  std::size_t bytes() const { return bytes_; }
  std::byte* data() const { return data_; }
  bool owned() const { return owned_; }

  /// Orders the work about to be queued on a stream after any that conflicts with it.
  void will_use(stream& on, bool writes) { writes ? will_write(on) : will_read(on); }

 private:
  void will_read(stream& on);
  void will_write(stream& on);
  void wait_for_all(stream& on);

  device place_;
  std::size_t bytes_;
  std::byte* data_ = nullptr;
  bool owned_ = true;
  stream_mark last_write_;
  /// Since the last write, one for each stream. The first is apart to spare most buffers an allocation.
  stream_mark first_read_;
  std::vector<stream_mark> other_reads_;
};

}  // namespace cupric::detail
