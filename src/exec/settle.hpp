#pragma once

#include <span>

#include "expr/graph/node.hpp"
#include "expr/graph/pinned_graph.hpp"

namespace cupric::detail::exec {

/// The capture whose graph this thread is launching, or 0. Its expressions go on naming the graph's results.
inline constinit thread_local std::uint32_t launching_capture_number = 0;

/// Before a write to an array: makes every live expression that reads those elements independent of them,
/// except the ones being written. It waits for threads that are evaluating one.
/// Given `to_save`, it leaves alone readers that the write's own kernel might compute, and lists them there.
void settle_readers(const node& array, std::span<const handle> being_written = {},
                    std::vector<handle>* to_save = nullptr);

/// For a graph of writes, and of those readers as goals with no destination: whether each reader needs only
/// the elements that its own thread overwrites. If so, it locks them until the graph is unpinned.
bool can_save_while_writing(pinned_graph& graph);

/// The same before a write to all of some storage.
void settle_all_readers(storage& data);

/// Its elements in fresh storage. A broadcast view gives a broadcast view.
handle copy_of_view(const node& view);

/// Whether no expression that someone holds will read the storage once the goals are computed.
bool is_read_only_for(storage& data, std::span<const goal> goals);

/// While it lives, other code may write an array through a pointer, and so new expressions read copies of it.
class write_loan {
 public:
  /// `on` is as in `outside_writer`.
  write_loan(const node& array, std::optional<stream*> on);
  ~write_loan();
  write_loan(const write_loan&) = delete;
  write_loan& operator=(const write_loan&) = delete;

 private:
  std::weak_ptr<buffer> data_;
};

}  // namespace cupric::detail::exec
