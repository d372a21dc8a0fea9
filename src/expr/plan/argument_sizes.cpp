#include "expr/plan/argument_sizes.hpp"

#include <algorithm>

namespace cupric::detail {

void argument_count::add_use(const node& value, int times) {
  if (!value.is<constant_node>()) {
    operands += times;
    return;
  }
  // A constant may need padding too.
  bytes += times * (byte_size(value.type) + alignment_of(value.type));
}

void argument_count::add_shift(const shift_node& how, axis_set new_axes, int times) {
  if (how.moved.none()) return;
  operands += static_cast<int>(new_axes.count()) + times;
  indices += times * 4 * static_cast<int>(how.moved.count());
  bytes += times * 16;
}

argument_sizes::argument_sizes(const pinned_graph& graph) {
  const auto takes_many = [](const pinned_graph::entry& each) {
    return each.value->is<shift_node, join_node>();
  };
  if (std::ranges::none_of(graph.entries(), takes_many)) return;
  std::int64_t largest = 0;
  const auto reach = [&](const shape& extents, const strided_layout& layout) {
    const footprint elements(extents.begin(), extents.size(), layout, 1);
    largest = std::max(largest, elements.last - elements.first);
  };
  for (const pinned_graph::entry& each : graph.entries()) {
    const node& value = *each.value;
    largest = std::max(largest, value.size);
    if (const auto* iota = value.as<iota_node>()) reach(value.extents, iota->layout);
    if (value.is_array()) reach(value.extents, value.layout());
    if (each.wanted && each.wanted->destination) reach(value.extents, each.wanted->destination->layout());
  }
  assumes_worst_ = false;
  if (largest < 1 << 29) index_bytes_ = 4;
}

int argument_sizes::bytes_of(const argument_count& count, int rank) const {
  const int strides = assumes_worst_ ? max_rank : std::clamp(rank, 1, max_rank);
  return count.bytes + count.operands * 8 + (count.operands * strides + count.indices) * index_bytes_;
}

}  // namespace cupric::detail
