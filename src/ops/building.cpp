#include "ops/building.hpp"

#include "base/text.hpp"
#include "cupric/error.hpp"
#include "exec/evaluate.hpp"

namespace cupric::detail::build {

handle coordinate(const shape& extents, int axis, dtype type) {
  strided_layout counting;
  counting.strides[axis] = extents[axis] > 1 ? 1 : 0;
  return graph::as_type(graph::iota(extents, counting), type);
}

handle broadcast_on(const handle& x, const shape& extents, device place) {
  handle made = graph::convert(x, x->type, extents);
  made->place = graph::common_place(place, x->place);
  return made;
}

handle narrow(const handle& x, int axis, std::int64_t first, std::int64_t count) {
  index_map map = broadcast_map(x->extents, x->extents);
  map.start[axis] = count > 0 ? first : 0;
  return graph::view(x, splice(x->extents, axis, 1, count), map);
}

handle move_axis(const handle& x, int from, int to) {
  if (from == to) return x;
  shape order;
  for (int axis = 0; axis < x->extents.size(); ++axis) {
    if (axis != from) order.push_back(axis);
  }
  return permuted(pass(x), std::span<const std::int64_t>(splice(order, to, 0, from)));
}

handle extend_to_rank(const handle& x, int rank) {
  shape extents = x->extents;
  while (extents.size() < rank) extents.push_back(1);
  return extents == x->extents ? x : reshape(x, extents);
}

shape splice(const shape& extents, int first, int count, const shape& instead) {
  if (const int rank = extents.size() - count + instead.size(); rank > max_rank) refuse_rank(rank);
  shape result = axes_between(extents, 0, first);
  for (const std::int64_t extent : instead) result.push_back(extent);
  for (int axis = first + count; axis < extents.size(); ++axis) result.push_back(extents[axis]);
  return result;
}

int required_axis(optional_index axis, const shape& extents, std::string_view function) {
  if (axis.given || extents.size() == 1) return checked_axis(axis.value, extents.size());
  throw shape_error(concat(function, " needs an axis for shape ", extents,
                           "; pass {.axis = ...}, or flatten the array with cupric::reshape(x, -1)"));
}

void require_one_axis(const node& x, std::string_view description) {
  if (x.extents.size() == 1) return;
  throw shape_error(
      concat(description, " must have one axis, not shape ", x.extents, "; use cupric::reshape(x, -1)"));
}

handle option_as(const scalar& value, dtype type, std::string_view name) {
  static constexpr std::array<std::byte, largest_struct> zeros{};
  if (value.type == dtype::none) return graph::constant({zeros.data(), type}, type);
  if (promote_with_scalar(type, value.type) == type) return graph::constant(value, type);
  throw error(concat(name, " is the ", value.type, ' ', value, ", which does not fit elements of ", type,
                     "; give a value of their kind, or convert the array with cupric::astype"));
}

template <class T>
std::pair<T, T> extremes(const handle& x) {
  const handle both = graph::allocate(dtype_of<T>, 2, *x->place);
  std::array found{reduced(reduce_op::min, pass(x), dtype_of<T>, {}),
                   reduced(reduce_op::max, pass(x), dtype_of<T>, {})};
  exec::write(std::array{narrow(both, 0, 0, 1), narrow(both, 0, 1, 1)}, found);
  std::array<T, 2> values{};
  copy_to_host(pass(both), values.data(), 2);
  return {values[0], values[1]};
}
template std::pair<std::int64_t, std::int64_t> extremes(const handle&);
template std::pair<double, double> extremes(const handle&);

}  // namespace cupric::detail::build
