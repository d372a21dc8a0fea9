#include "base/layout.hpp"

#include <numeric>

namespace cupric::detail {

strided_layout row_major(const shape& extents) {
  strided_layout layout;
  std::int64_t stride = 1;
  for (int axis = extents.size(); axis-- > 0;) {
    if (extents[axis] <= 1) continue;
    layout.strides[axis] = stride;
    stride *= extents[axis];
  }
  return layout;
}

bool is_row_major(const shape& extents, const strided_layout& layout) {
  std::int64_t stride = 1;
  for (int axis = extents.size(); axis-- > 0;) {
    const std::int64_t extent = extents.begin()[axis];
    if (extent <= 1) continue;
    if (layout.strides[axis] != stride) return false;
    stride *= extent;
  }
  return true;
}

bool repeats_elements(const shape& extents, const strided_layout& layout) {
  for (int axis = 0; axis < extents.size(); ++axis) {
    if (extents[axis] > 1 && layout.strides[axis] == 0) return true;
  }
  return false;
}

std::optional<strided_layout> reshape_layout(const shape& from, const strided_layout& layout,
                                             const shape& to) {
  strided_layout result{.offset = layout.offset};
  // Each new axis, from the last, is cut from a run of evenly spaced elements, which grows as needed.
  std::int64_t run_length = 1, run_stride = 0;
  int source = from.size();
  for (int axis = to.size(); axis-- > 0;) {
    if (to[axis] == 1) continue;
    while (run_length % to[axis] != 0) {
      if (from[--source] == 1) continue;
      if (run_length == 1) run_stride = layout.strides[source];
      if (layout.strides[source] != run_stride * run_length) return std::nullopt;
      run_length *= from[source];
    }
    result.strides[axis] = run_stride;
    run_stride *= to[axis];
    run_length /= to[axis];
  }
  return result;
}

footprint::footprint(const std::int64_t* extents, int rank, const strided_layout& layout, int element_size)
    : first(layout.offset * element_size), last(first), size(element_size), elements{0, size}, rows{0, 0} {
  std::int64_t outer_span = 0;
  // From the last axis, whose stride is usually 1 and so spares the search for a common divisor.
  for (int axis = rank; axis-- > 0;) {
    const std::int64_t stride = layout.strides[axis] * size, distance = std::abs(stride);
    (stride < 0 ? first : last) += stride * (extents[axis] - 1);
    if (elements.period != size)
      elements.period = elements.period == 0 ? distance : std::gcd(elements.period, stride);
    if (distance > rows.period) rows.period = distance, outer_span = distance * (extents[axis] - 1);
  }
  rows.length = last - first - outer_span + size;
  if (rows.length >= rows.period) rows = {0, last - first + size};
}

bool footprint::may_overlap(const footprint& other) const {
  if (last + size <= other.first || other.last + other.size <= first) return false;
  if (first == other.first) return true;
  const auto may_meet = [&](const runs& own, const runs& others) {
    const std::int64_t common =
        own.period == others.period ? own.period : std::gcd(own.period, others.period);
    if (own.length > common - others.length) return true;
    const std::int64_t ahead = ((other.first - first) % common + common) % common;
    return ahead < own.length || common - ahead < others.length;
  };
  return may_meet(elements, other.elements) && may_meet(rows, other.rows);
}

index_map index_map::then(const index_map& next) const {
  index_map both{.start = next.start};
  for (int a = 0; a < max_rank; ++a) {
    if (moves(a) && next.moves(axis[a])) both.follow(a, next.axis[axis[a]], step[a] * next.step[axis[a]]);
    both.start[next.axis[a]] += next.step[a] * start[a];
  }
  return both;
}

index_map broadcast_map(const shape& to, const shape& source) {
  index_map map;
  for (int axis = 0; axis < source.size(); ++axis) {
    if (source[axis] != 1) map.follow(axis + to.size() - source.size(), axis);
  }
  return map;
}

}  // namespace cupric::detail
