#include "base/index_map.hpp"

namespace cupric::detail {

index_map index_map::then(const index_map& next) const {
  index_map both{.start = next.start};
  for (int a = 0; a < max_rank; ++a) {
    if (moves(a) && next.moves(axis[a])) both.follow(a, next.axis[axis[a]], step[a] * next.step[axis[a]]);
    both.start[next.axis[a]] += next.step[a] * start[a];
  }
  return both;
}

strided_layout index_map::place(const strided_layout& source) const {
  strided_layout layout{.offset = source.offset};
  for (int a = 0; a < max_rank; ++a) {
    layout.strides[a] = step[a] * source.strides[axis[a]];
    layout.offset += start[a] * source.strides[a];
  }
  return layout;
}

index_map broadcast_map(const shape& to, const shape& source) {
  index_map map;
  for (int axis = 0; axis < source.size(); ++axis) {
    if (source[axis] != 1) map.follow(axis + to.size() - source.size(), axis);
  }
  return map;
}

}  // namespace cupric::detail
