#include "expr/graph/graph.hpp"

#include <algorithm>
#include <cstring>
#include <vector>

#include "base/text.hpp"
#include "cupric/error.hpp"
#include "runtime/driver/devices.hpp"

namespace cupric::detail::graph {
namespace {

template <class Kind>
handle make(Kind kind, dtype type, const shape& extents, std::optional<device> place = {},
            std::optional<std::int64_t> size = {}) {
  handle made(new node(std::move(kind), type, extents, size ? *size : checked_size(extents)));
  made->place = place;
  return made;
}

/// Takes the operands over. Their lists lead other threads to a node, so it stays locked until it is whole.
void link_inputs(node& user, std::span<handle> operands) {
  if (operands.size() > user.few_edges.size()) {
    user.many_edges = std::make_unique<edge[]>(operands.size());
    user.edges = user.many_edges.get();
  }
  // An expression means the values that its operands have now, and a write through a pointer comes
  // unannounced.
  for (handle& operand : operands) {
    const auto snapshot = operand->is_array() && !user.is_sink() ? operand->data()->snapshot.load() : nullptr;
    if (handle copy = snapshot ? snapshot(*operand) : handle(); copy.get()) operand = std::move(copy);
  }
  user.access.lock_unshared();
  for (handle& operand : operands) add_input(user, std::move(operand));
  user.access.unlock();
}

template <class Kind>
handle make_over(Kind kind, dtype type, const shape& extents, handle input) {
  handle made = make(std::move(kind), type, extents, input->place);
  link_inputs(*made, {&input, 1});
  return made;
}

/// The first `indexed` operands have no say in the shape.
template <class Kind>
handle broadcasting(Kind kind, dtype type, auto&& operands, std::size_t indexed = 0) {
  const node& first = *operands[indexed];
  std::optional<shape> wider;
  std::optional<device> place;
  for (std::size_t index = 0; index < operands.size(); ++index) {
    const node& operand = *operands[index];
    if (index > indexed && !operand.extents.empty() && operand.extents != first.extents)
      wider = broadcast_shapes(wider.value_or(first.extents), operand.extents);
    place = common_place(place, operand.place);
  }
  handle made = wider ? make(std::move(kind), type, *wider, place)
                      : make(std::move(kind), type, first.extents, place, first.size);
  link_inputs(*made, operands);
  return made;
}

}  // namespace

std::shared_ptr<storage> storage_for(dtype type, std::int64_t size, device place) {
  std::int64_t bytes = 0;
  if (__builtin_mul_overflow(size, byte_size(type), &bytes)) {
    throw shape_error(concat(size, " elements of ", byte_size(type),
                             " bytes are too many; an array has fewer than 2^63 bytes"));
  }
  return std::make_shared<storage>(place, bytes);
}

handle stored(std::shared_ptr<storage> data, dtype type, const shape& extents, const strided_layout& layout) {
  const device place = data->place();
  const std::int64_t size = checked_size(extents);
  return make(array_node{std::move(data), size == 0 ? row_major(extents) : layout}, type, extents, place,
              size);
}

handle allocate(dtype type, const shape& extents, device place) {
  auto data = storage_for(type, checked_size(extents), place);
  data->allocate();
  return stored(std::move(data), type, extents, row_major(extents));
}

handle constant(const scalar& value, dtype type) {
  constant_node made;
  const auto size = static_cast<std::size_t>(byte_size(type));
  if (size > sizeof made.value) made.long_value = std::make_unique<std::byte[]>(size);
  if (value.object) {
    std::memcpy(made.long_value ? made.long_value.get() : made.value.data(), value.object, size);
  } else {
    made.value = encode(value, type);
  }
  return make(std::move(made), type, {});
}

handle filled(const scalar& value, dtype type, const shape& extents, device place) {
  handle made = convert(constant(value, type), type, extents);
  made->place = place;
  return made;
}

handle iota(const shape& extents, const strided_layout& layout) {
  return make(iota_node{layout}, dtype::int64, extents);
}

handle take_for_view(const argument& x) {
  if (x.is_scalar()) return constant(x.value, x.type);
  if (x.given && x.given->get()) {
    handle taken = std::move(*x.given);
    return taken->deferred() ? share(resolved(taken)) : std::move(taken);
  }
  if (x.kept && x.kept->get()) return share(resolved(*x.kept));
  return allocate(x.type, 0, current_device());
}

handle take(const argument& x, dtype scalar_type) {
  if (x.is_scalar()) return constant(x.value, scalar_type);
  handle taken = take_for_view(x);
  if (taken->is_pending_array()) taken->data()->pending->fill(taken->data());
  return taken;
}

handle take_operand(const argument& x, dtype scalar_type) {
  if (x.is_scalar()) return constant(x.value, scalar_type);
  handle taken = take_for_view(x);
  if (!taken->is_pending_array()) return taken;
  pending_elements& elements = *taken->data()->pending;
  if (handle value = elements.expression_for(*taken, x.is_temporary); value.get()) return value;
  elements.fill(taken->data());
  return taken;
}

handle take_as(const argument& x, dtype type) { return as_type(take(x, type), type); }

handle take_operand_as(const argument& x, dtype type) { return as_type(take_operand(x, type), type); }

handle convert(const handle& x, dtype type, const shape& extents) {
  return make_over(convert_node{}, type, extents, x);
}

handle as_type(handle x, dtype type) { return x->type == type ? std::move(x) : convert(x, type, x->extents); }

handle as_expression(handle x) { return x->is_array() ? convert(x, x->type, x->extents) : std::move(x); }

handle apply(operation op, std::span<handle> operands) {
  return broadcasting(apply_node{op}, result_type(op, operands[0]->type), operands);
}

handle apply(operation op, handle a) { return graph::apply(op, std::span(&a, 1)); }

handle apply(operation op, handle a, handle b) {
  std::array both{std::move(a), std::move(b)};
  return graph::apply(op, std::span(both));
}

handle call(int function, dtype result, std::span<const handle> operands) {
  return broadcasting(call_node{function}, result, std::vector(operands.begin(), operands.end()));
}

handle field(const handle& x, dtype type, int offset) {
  return make_over(field_node{offset}, type, x->extents, x);
}

handle select(const handle& condition, const handle& if_true, const handle& if_false) {
  return broadcasting(select_node{}, if_true->type, std::array{condition, if_true, if_false});
}

handle view(const handle& x, const shape& extents, index_map map, bool flattens) {
  checked_size(extents);
  for (int axis = 0; const std::int64_t extent : extents) {
    if (extent <= 1) map.follow(axis, 0, 0);
    ++axis;
  }
  if (x->is_array()) return stored(x->data(), x->type, extents, map.place(x->layout()));
  return make_over(view_node{map, flattens}, x->type, extents, x);
}

handle reduce(reduce_op reduction, const handle& x, axis_set reduced, int function, double parameter) {
  shape kept = x->extents, counted = x->extents;
  for (int axis = 0; axis < kept.size(); ++axis) {
    (reduced[axis] ? kept : counted)[axis] = 1;
    if (x->extents[axis] == 1) reduced[axis] = false;
  }
  const reduce_node kind{reduction, reduced, function};
  if (!locates(reduction) && !is_power_sum(reduction)) return make_over(kind, x->type, kept, x);
  handle made = make(kind, locates(reduction) ? dtype::int64 : x->type, kept, x->place);
  std::array inputs{
      x, locates(reduction) ? iota(x->extents, row_major(counted)) : constant(parameter, real_part(x->type))};
  link_inputs(*made, inputs);
  return made;
}

handle scan(reduce_op reduction, const handle& x, int axis, bool exclusive, int function,
            const handle& restarts) {
  const scan_node kind{reduction, axis, exclusive, function};
  return restarts.get() ? broadcasting(kind, x->type, std::array{x, restarts})
                        : make_over(kind, x->type, x->extents, x);
}

handle checked(const handle& index, std::int64_t extent) {
  return broadcasting(check_index_node{}, dtype::int64, std::array{index, constant(extent, dtype::int64)});
}

handle gather(const handle& source, const handle& position) {
  return broadcasting(gather_node{}, source->type, std::array{source, position}, 1);
}

handle search(const handle& sorted, const handle& value, bool after_equals) {
  return broadcasting(search_node{after_equals}, dtype::int64, std::array{sorted, value}, 1);
}

handle scatter(scatter_mode mode, const handle& target, const handle& value, const handle& position,
               const handle& condition) {
  return broadcasting(scatter_node{mode}, target->type, std::array{target, value, position, condition}, 1);
}

handle compact(const handle& target, const handle& count, const handle& value, const handle& condition) {
  return broadcasting(compact_node{}, target->type, std::array{target, count, value, condition}, 2);
}

handle shift(const handle& source, const shape& extents, const shift_node& how, const handle& fill) {
  handle made = make(how, source->type, extents, source->place);
  std::array inputs{source, fill};
  link_inputs(*made, std::span(inputs).first(fill.get() ? 2 : 1));
  return made;
}

handle join(std::span<handle> values, int axis, bool on_new_axis, const shape& extents) {
  std::int64_t first = 0;
  for (handle& value : values) {
    part_node part{axis, on_new_axis, first};
    first += on_new_axis ? 1 : value->extents[axis];
    handle source = value;
    // To be read rotated, an expression would have to be stored first.
    if (const node_pin pin(value);
        value->is_rotation() && value->can_be_rebuilt() && !value->input(0).is_array()) {
      part.rotation = *value->as<shift_node>();
      source = share(value->input(0));
    }
    value = make_over(part, source->type, source->extents, source);
  }
  handle made = make(join_node{}, values[0]->type, extents, values[0]->place);
  link_inputs(*made, values);
  return made;
}

handle routine(std::shared_ptr<const primitive> op, std::span<handle> inputs, dtype type,
               const shape& extents) {
  handle made = make(routine_node{std::move(op)}, type, extents, inputs[0]->place);
  link_inputs(*made, inputs);
  return made;
}

handle deferred(std::unique_ptr<deferred_value> later, dtype type, device place) {
  return make(deferred_node{std::move(later)}, type, {}, place);
}

void refuse_places(device a, device b) {
  throw error(
      concat("the operands are on different devices, ", a, " and ", b, "; move one with .to(device)"));
}

}  // namespace cupric::detail::graph
