#include "expr/graph/graph.hpp"

#include <cstring>
#include <vector>

#include "base/text.hpp"
#include "cupric/error.hpp"
#include "runtime/driver/devices.hpp"

namespace cupric::detail::graph {
namespace {

handle make(node_kind is, dtype type, const shape& extents) {
  return handle(new node(is, type, extents, checked_size(extents)));
}

/// An expression means the values that its operands have now, and a write through a pointer comes
/// unannounced.
void add_operand(node& user, node& operand) {
  if (operand.is != node_kind::stored || operand.data->outside_writers.empty() || user.is_sink())
    return add_input(user, operand);
  add_input(user, *operand.data->outside_writers.back()->snapshot(operand));
}

handle make_over(node_kind is, dtype type, const shape& extents, const handle& input) {
  handle made = make(is, type, extents);
  made->place = input->place;
  add_operand(*made, *input);
  return made;
}

/// The first `indexed` operands have no say in the shape.
handle broadcasting(node_kind is, dtype type, std::span<node* const> operands, std::size_t indexed = 0) {
  shape extents = operands[indexed]->extents;
  std::optional<device> place;
  for (std::size_t index = 0; index < operands.size(); ++index) {
    const node& operand = *operands[index];
    if (index > indexed && !operand.extents.empty() && operand.extents != extents)
      extents = broadcast_shapes(extents, operand.extents);
    place = common_place(place, operand.place);
  }
  handle made = make(is, type, extents);
  made->place = place;
  if (operands.size() > made->few_edges.size()) {
    made->many_edges = std::make_unique<edge[]>(operands.size());
    made->edges = made->many_edges.get();
  }
  for (node* operand : operands) add_operand(*made, *operand);
  return made;
}

handle apply_to(operation op, std::span<node* const> operands) {
  handle made = broadcasting(node_kind::apply, result_type(op, operands[0]->type), operands);
  made->op = op;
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
  handle made = make(node_kind::stored, type, extents);
  made->place = data->place();
  made->data = std::move(data);
  made->layout = made->size == 0 ? row_major(extents) : layout;
  return made;
}

handle allocate(dtype type, const shape& extents, device place) {
  auto data = storage_for(type, checked_size(extents), place);
  data->allocate();
  return stored(std::move(data), type, extents, row_major(extents));
}

handle constant(const scalar& value, dtype type) {
  handle made = make(node_kind::constant, type, {});
  const auto size = static_cast<std::size_t>(byte_size(type));
  if (size > sizeof made->value) made->long_value = std::make_unique<std::byte[]>(size);
  if (value.object) {
    std::memcpy(made->long_value ? made->long_value.get() : made->value.data(), value.object, size);
  } else {
    made->value = encode(value, type);
  }
  return made;
}

handle filled(const scalar& value, dtype type, const shape& extents, device place) {
  handle made = convert(constant(value, type), type, extents);
  made->place = place;
  return made;
}

handle counter(const shape& extents, const strided_layout& layout) {
  handle made = make(node_kind::counter, dtype::int64, extents);
  made->layout = layout;
  return made;
}

handle take(const argument& x, dtype scalar_type) {
  if (x.is_scalar()) return constant(x.value, scalar_type);
  if (x.given && x.given->get()) {
    handle taken = std::move(*x.given);
    return taken->later ? share(resolved(taken)) : std::move(taken);
  }
  if (x.kept && x.kept->get()) return share(resolved(*x.kept));
  return allocate(x.type, 0, current_device());
}

handle take_as(const argument& x, dtype type) { return as_type(take(x, type), type); }

handle convert(const handle& x, dtype type, const shape& extents) {
  return make_over(node_kind::convert, type, extents, x);
}

handle as_type(handle x, dtype type) { return x->type == type ? std::move(x) : convert(x, type, x->extents); }

handle as_expression(handle x) {
  return x->is == node_kind::stored ? convert(x, x->type, x->extents) : std::move(x);
}

handle apply(operation op, std::span<const handle> operands) {
  std::array<node*, 3> nodes{};
  for (std::size_t index = 0; index < operands.size(); ++index) nodes[index] = operands[index].get();
  return apply_to(op, {nodes.data(), operands.size()});
}

handle apply(operation op, const handle& a) { return apply_to(op, std::array{a.get()}); }

handle apply(operation op, const handle& a, const handle& b) {
  return apply_to(op, std::array{a.get(), b.get()});
}

handle call(int function, dtype result, std::span<const handle> operands) {
  std::vector<node*> nodes;
  nodes.reserve(operands.size());
  for (const handle& operand : operands) nodes.push_back(operand.get());
  handle made = broadcasting(node_kind::call, result, nodes);
  made->function = function;
  return made;
}

handle field(const handle& x, dtype type, int offset) {
  handle made = make_over(node_kind::field, type, x->extents, x);
  made->offset = offset;
  return made;
}

handle select(const handle& condition, const handle& if_true, const handle& if_false) {
  return broadcasting(node_kind::select, if_true->type,
                      std::array{condition.get(), if_true.get(), if_false.get()});
}

handle view(const handle& x, const shape& extents, index_map map, bool flattens) {
  checked_size(extents);
  for (int axis = 0; axis < extents.size(); ++axis) {
    if (extents[axis] <= 1) map.follow(axis, 0, 0);
  }
  if (x->is == node_kind::stored) return stored(x->data, x->type, extents, map.place(x->layout));
  handle made = make_over(node_kind::view, x->type, extents, x);
  made->map = map;
  made->flattens = flattens;
  return made;
}

handle reduce(reduce_op reduction, const handle& x, axis_set reduced, int function) {
  shape kept = x->extents, counted = x->extents;
  for (int axis = 0; axis < kept.size(); ++axis) {
    (reduced[axis] ? kept : counted)[axis] = 1;
    if (x->extents[axis] == 1) reduced[axis] = false;
  }
  handle made = make_over(node_kind::reduce, locates(reduction) ? dtype::int64 : x->type, kept, x);
  if (locates(reduction)) add_input(*made, *counter(x->extents, row_major(counted)));
  made->reduction = reduction;
  made->function = function;
  made->reduced = reduced;
  return made;
}

handle scan(reduce_op reduction, const handle& x, int axis, bool exclusive, int function,
            const handle& restarts) {
  handle made = restarts.get() ? broadcasting(node_kind::scan, x->type, std::array{x.get(), restarts.get()})
                               : make_over(node_kind::scan, x->type, x->extents, x);
  made->reduction = reduction;
  made->function = function;
  made->mode = exclusive;
  made->reduced[axis] = true;
  return made;
}

handle checked(const handle& index, std::int64_t extent) {
  return broadcasting(node_kind::checked, dtype::int64,
                      std::array{index.get(), constant(extent, dtype::int64).get()});
}

handle gather(const handle& source, const handle& position) {
  return broadcasting(node_kind::gather, source->type, std::array{source.get(), position.get()}, 1);
}

handle search(const handle& sorted, const handle& value, bool after_equals) {
  handle made = broadcasting(node_kind::search, dtype::int64, std::array{sorted.get(), value.get()}, 1);
  made->mode = after_equals;
  return made;
}

handle scatter(scatter_mode mode, const handle& target, const handle& value, const handle& position,
               const handle& condition) {
  handle made = broadcasting(node_kind::scatter, target->type,
                             std::array{target.get(), value.get(), position.get(), condition.get()}, 1);
  made->mode = static_cast<std::uint8_t>(mode);
  return made;
}

handle compact(const handle& target, const handle& count, const handle& value, const handle& condition) {
  return broadcasting(node_kind::compact, target->type,
                      std::array{target.get(), count.get(), value.get(), condition.get()}, 2);
}

handle deferred(std::unique_ptr<deferred_value> later, dtype type, device place) {
  handle made = make(node_kind::deferred, type, {});
  made->place = place;
  made->later = std::move(later);
  return made;
}

std::optional<device> common_place(std::optional<device> a, std::optional<device> b) {
  if (a && b && *a != *b) {
    throw error(
        concat("the operands are on different devices, ", *a, " and ", *b, "; move one with .to(device)"));
  }
  return a ? a : b;
}

}  // namespace cupric::detail::graph
