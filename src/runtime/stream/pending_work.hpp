#pragma once

#include <cstdint>
#include <vector>

#include "runtime/stream/stream.hpp"

namespace cupric::detail {

/// Part of a buffer. By default all of it.
struct byte_range {
  std::size_t first = 0, end = SIZE_MAX;

  bool is_whole() const { return end == SIZE_MAX; }
  bool overlaps(const byte_range& other) const { return first < other.end && other.first < end; }
  bool covers(const byte_range& other) const { return first <= other.first && other.end <= end; }
};

/// The uses of some memory that streams may not have finished. Use it under the stream order lock.
class pending_work {
 public:
  /// Orders the work about to be queued on a stream after any that conflicts with it.
  void will_use(stream& on, bool writes) {
    if (!others_.empty() || (first_read_.on != &on && first_read_.on != nullptr))
      return will_use(on, writes, {});
    on.wait_for(whole_write_);
    if (writes) first_read_ = {};
    (writes ? whole_write_ : first_read_) = on.mark();
  }
  void will_use(stream& on, bool writes, byte_range part);

  /// What such a use must come after.
  std::vector<stream_mark> conflicts(bool writes, byte_range part = {}) const;
  /// A stream that has used it lately, made to wait for all the others. Null if there is none.
  stream* join();

 private:
  struct use {
    stream_mark mark;
    byte_range part;
    bool writes;
  };

  template <class Visit>
  void for_each_conflict(bool writes, byte_range part, Visit visit) const;
  void merge_two_oldest();

  /// The last write of all of it, and since then one stream's last read of all of it. These are apart to
  /// spare most buffers an allocation.
  stream_mark whole_write_, first_read_;
  /// Since that write too, oldest first.
  std::vector<use> others_;
};

}  // namespace cupric::detail
