#include <algorithm>

#include "base/text.hpp"
#include "cupric/error.hpp"
#include "expr/graph/graph.hpp"
#include "ops/checks.hpp"

namespace cupric::detail {
namespace {

struct index_range {
  std::int64_t start, step, count;
};

/// Python's rules: negative bounds count from the end, and bounds past an end are clamped.
index_range resolve(const slice& range, std::int64_t extent) {
  if (range.step.given && range.step.value == 0)
    throw index_error("a slice's step is 0; use a positive or negative one");
  // Any longer step also takes one element at most, and could overflow.
  const std::int64_t step = range.step.given ? std::clamp(range.step.value, -extent - 1, extent + 1) : 1;
  const std::int64_t lowest = step > 0 ? 0 : -1, highest = lowest + extent;
  const auto bound = [&](const optional_index& index, std::int64_t omitted) {
    return index.given ? std::clamp(index.value < 0 ? index.value + extent : index.value, lowest, highest)
                       : omitted;
  };
  const std::int64_t start = bound(range.start, step > 0 ? lowest : highest);
  const std::int64_t stop = bound(range.stop, step > 0 ? highest : lowest);
  const std::int64_t distance = step > 0 ? stop - start : start - stop;
  return distance > 0 ? index_range{start, step, divide_up(distance, std::abs(step))} : index_range{0, 1, 0};
}

std::int64_t checked_position(std::int64_t position, const shape& extents, int axis) {
  const std::int64_t extent = extents[axis];
  if (position < -extent || position >= extent) {
    throw index_error(
        concat("index ", position, " is out of range for axis ", axis, " of shape ", extents,
               extent == 0 ? ", which is empty" : concat("; use ", -extent, " to ", extent - 1)));
  }
  return position < 0 ? position + extent : position;
}

}  // namespace

handle subscripted(const argument& x, std::initializer_list<subscript> index) {
  return sliced(graph::take(x), index);
}

handle sliced(const handle& source, std::span<const subscript> index) {
  const shape& from = source->extents;
  const auto count = [&](subscript::part_kind kind) {
    return static_cast<int>(
        std::count_if(index.begin(), index.end(), [&](const subscript& part) { return part.kind == kind; }));
  };
  const int named = count(subscript::part_kind::position) + count(subscript::part_kind::range);
  if (named > from.size()) {
    throw index_error(
        concat(named, " indices are too many for shape ", from, "; give at most ", from.size()));
  }
  if (count(subscript::part_kind::ellipsis) > 1)
    throw index_error("an index has more than one ellipsis; use slice() for the others");
  const int rank =
      from.size() - count(subscript::part_kind::position) + count(subscript::part_kind::new_axis);
  if (rank > max_rank) refuse_rank(rank);

  shape extents;
  index_map map;
  int axis = 0;
  const auto take_range = [&](const slice& range) {
    const index_range taken = resolve(range, from[axis]);
    map.start[axis] = taken.start;
    map.follow(extents.size(), axis++, taken.step);
    extents.push_back(taken.count);
  };
  for (const subscript& part : index) {
    switch (part.kind) {
      case subscript::part_kind::position:
        map.start[axis] = checked_position(part.range.start.value, from, axis);
        ++axis;
        break;
      case subscript::part_kind::range: take_range(part.range); break;
      case subscript::part_kind::new_axis: extents.push_back(1); break;
      case subscript::part_kind::ellipsis:
        for (int skipped = named; skipped < from.size(); ++skipped) take_range({});
    }
  }
  while (axis < from.size()) take_range({});
  return graph::view(source, extents, map);
}

}  // namespace cupric::detail
