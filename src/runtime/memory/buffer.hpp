#pragma once

#include <cstddef>
#include <memory>

#include "cupric/detail/erased.hpp"
#include "cupric/pool.hpp"
#include "runtime/stream/pending_work.hpp"

namespace cupric::detail {

class captured_work;
struct graph_memory;

/// A block of one device's memory, which remembers the work pending on it. Call `will_use` and `is_private`,
/// and use `origin`, under the stream order lock.
class buffer {
 public:
  /// Takes no memory yet, so that a plan can name its temporaries before it runs.
  buffer(device place, std::size_t bytes, memory_kind kind = memory_kind::ordinary)
      : place_(place), bytes_(bytes), block_{.kind = kind} {}
  /// Memory that another part of the library owns.
  buffer(device place, std::size_t bytes, std::byte* data, bool is_private = false)
      : place_(place),
        bytes_(bytes),
        block_{.data = data, .from = source::library, .is_exposed = !is_private} {}
  /// A user's memory. It follows the work on the default stream, which follows its last use in turn.
  buffer(device place, std::size_t bytes, std::byte* data, memory_kind kind, any_owner& owner);
  ~buffer();
  buffer(const buffer&) = delete;
  buffer& operator=(const buffer&) = delete;

  /// Does nothing the second time.
  void allocate() {
    if (block_.data == nullptr && bytes_ > 0) take_memory();
  }

  device place() const { return place_; }
  std::size_t bytes() const { return bytes_; }
  std::byte* data() const { return block_.data; }
  memory_kind kind() const { return block_.kind; }
  bool owned() const { return block_.from == source::pool; }
  /// Ordinary memory from the pool, which no graph will touch when it is launched.
  bool is_plain() const { return owned() && kind() == memory_kind::ordinary && block_.in_graphs.expired(); }

  /// Whether only cupric can reach it, so that work on it may wait in a queue.
  bool is_private() const { return kind() == memory_kind::ordinary && !block_.is_exposed; }
  /// Call it before giving out a pointer. Work on it then reaches the driver before its statement returns.
  void expose();

  /// Orders the work about to be queued on a stream after any that conflicts with it.
  void will_use(stream& on, bool writes) {
    on.only_captures() ? note_for_graph(writes) : block_.pending.will_use(on, writes);
  }
  /// The same for some of it, which takes longer to track but lets work on other parts overlap.
  void will_use(stream& on, bool writes, byte_range part);

  /// Waits until the host may use it.
  void will_use_on_host(bool writes, byte_range part = {}) {
    if (block_.kind != memory_kind::ordinary) wait_for_streams(writes, part);
  }

  /// For a user's host memory. The lock ends after the last copy to or from it.
  void keep_pages_locked(std::shared_ptr<const void> pages) { block_.page_lock = std::move(pages); }

  /// Makes it part of the graph that this thread is capturing.
  void note_for_graph(bool writes);

  /// For a write that cannot fail.
  void note_overwritten();
  provenance origin;
  /// Kernels reach it through texture and surface objects, so no copy can stand in for it.
  bool holds_texels = false;

  /// Null unless arrays share it. Unlike `std::enable_shared_from_this`, it costs nothing until it is called.
  std::weak_ptr<buffer> weak() const { return self_; }

 protected:
  /// Stands for all the arrays that share it.
  std::shared_ptr<buffer> self_;

 private:
  friend captured_work;

  enum class source : std::uint8_t { pool, library, user };

  /// All that passes to a graph when it outlives the buffer.
  struct block {
    std::byte* data = nullptr;
    /// As it was asked of the pool, which is more than the buffer's if a graph has reused it.
    std::size_t bytes = 0;
    memory_kind kind = memory_kind::ordinary;
    source from = source::pool;
    bool is_exposed = false;
    pending_work pending = {};
    any_owner owner = {};
    std::shared_ptr<const void> page_lock = {};
    std::weak_ptr<graph_memory> in_graphs = {};
  };

  void take_over(buffer& other);
  void take_memory();
  void take_from_pool();
  void give_back();
  void release_to_user();
  void wait_for_streams(bool writes, byte_range part);

  device place_;
  std::size_t bytes_;
  block block_;
};

/// Memory that graphs use.
struct graph_memory {
  buffer* holder = nullptr;
  /// The holder, while arrays share it.
  std::weak_ptr<buffer> named = {};
  /// The holder, once the buffer that had it is gone.
  std::unique_ptr<buffer> retained = {};
};

}  // namespace cupric::detail
