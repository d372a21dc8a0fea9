#include "exec/settle.hpp"

#include <algorithm>
#include <vector>

#include "exec/capturing.hpp"
#include "exec/evaluate.hpp"
#include "expr/graph/graph.hpp"

namespace cupric::detail::exec {
namespace {

/// Its shape without the repeats of a broadcast view.
shape distinct_extents(const node& value) {
  shape extents = value.extents;
  for (int axis = 0; axis < extents.size() && value.is == node_kind::stored; ++axis) {
    if (value.layout.strides[axis] == 0) extents[axis] = 1;
  }
  return extents;
}

double bytes_of(const std::vector<handle>& values) {
  double bytes = 0;
  for (const handle& value : values)
    bytes += static_cast<double>(checked_size(distinct_extents(*value))) * byte_size(value->type);
  return bytes;
}

/// A view that has been checked more often than copying it would cost. Settling those keeps the list of
/// readers short, where a loop that leaves a reader on each row would take quadratic time.
bool is_stale(const node& read) { return read.writes_missed > 256 + read.size * byte_size(read.type) / 64; }

void count_missed_write(const storage& data) {
  constexpr int readers_checked_freely = 64;
  int position = 0;
  for (const edge* use = data.readers; use; use = use->next)
    use->source->writes_missed += ++position > readers_checked_freely;
}

bool is_endangered(const node& read, const footprint& written) {
  return read.size > 0 && (is_stale(read) || footprint_of(read).may_overlap(written));
}

/// The nearest expressions above the endangered reads that someone holds. Those above them then read their
/// results.
std::vector<handle> held_readers(const storage& data, const footprint& written,
                                 std::span<const handle> exempt) {
  const std::uint64_t walk = begin_walk();
  std::array<std::byte, 512> room;
  std::pmr::monotonic_buffer_resource memory(room.data(), room.size());
  std::pmr::vector<node*> pending(&memory);
  const auto reach = [&](node* user) {
    if (std::exchange(user->last_walk, walk) != walk) pending.push_back(user);
  };
  for (const handle& value : exempt) value->last_walk = walk;
  for (const edge* use = data.readers; use; use = use->next) {
    if (is_endangered(*use->source, written)) reach(use->user);
  }
  std::vector<handle> held;
  while (!pending.empty()) {
    node* reader = pending.back();
    pending.pop_back();
    const bool follows_graph = launching_capture_number != 0 && reader->capture == launching_capture_number;
    if (follows_graph && reader->in_graph == graph_result::captured)
      reader->in_graph = graph_result::launched;
    if (reader->handle_count > 0 && !follows_graph) {
      held.push_back(share(*reader));
    } else {
      for (const edge* use = reader->users; use; use = use->next) reach(use->user);
    }
  }
  return held;
}

std::vector<handle> endangered_views(const storage& data, const footprint& written) {
  const std::uint64_t walk = begin_walk();
  std::vector<handle> views;
  for (const edge* use = data.readers; use; use = use->next) {
    node& view = *use->source;
    if (std::exchange(view.last_walk, walk) != walk && is_endangered(view, written))
      views.push_back(share(view));
  }
  return views;
}

/// Points everything that reads a view at a copy of it.
void detach_readers(const handle& view) {
  const handle copy = copy_of_view(*view);
  for (edge *use = view->data->readers, *next = nullptr; use; use = next) {
    next = use->next;
    if (use->source == view.get()) replace_source(*use, *copy);
  }
}

std::vector<handle> held_readers_of_all(const storage& data, std::span<const handle> exempt) {
  const auto bytes = static_cast<std::int64_t>(data.bytes());
  return held_readers(data, footprint(&bytes, 1, {.strides = {1}}, 1), exempt);
}

void compute_in_place(const std::vector<handle>& readers) {
  std::vector<handle> arrays = readers;
  compute(arrays);
  for (std::size_t index = 0; index < readers.size(); ++index)
    become_computed(*readers[index], *arrays[index]);
}

}  // namespace

handle copy_of_view(const node& view) {
  handle copy = graph::stored(view.data, view.type, distinct_extents(view), view.layout);
  compute({&copy, 1});
  return graph::view(copy, view.extents, broadcast_map(view.extents, copy->extents));
}

void settle_readers(const node& array, std::span<const handle> being_written) {
  if (array.size == 0 || array.data->readers == nullptr) return;
  count_missed_write(*array.data);
  const footprint written = footprint_of(array);
  std::vector<handle> readers = held_readers(*array.data, written, being_written);
  if (is_capturing()) {
    compute_older_expressions(readers);
    readers.clear();
    readers = held_readers(*array.data, written, being_written);
  }
  if (readers.empty()) return;

  // Readers much larger than what they read, such as an outer product, stay lazy over a copy of it.
  const std::vector<handle> views = endangered_views(*array.data, written);
  if (!is_capturing() && bytes_of(readers) > 4 * bytes_of(views)) {
    for (const handle& view : views) detach_readers(view);
    return;
  }
  compute_in_place(readers);
}

void settle_all_readers(const storage& data) {
  if (data.readers == nullptr) return;
  const std::vector<handle> readers = held_readers_of_all(data, {});
  if (!readers.empty()) compute_in_place(readers);
}

bool is_read_only_for(const storage& data, std::span<const goal> goals) {
  std::vector<handle> values;
  for (const goal& wanted : goals) values.push_back(share(*wanted.value));
  return held_readers_of_all(data, values).empty();
}

}  // namespace cupric::detail::exec
