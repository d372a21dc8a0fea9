#include "cupric/evaluation.hpp"

#include <ostream>
#include <vector>

#include "cupric/map.hpp"
#include "exec/evaluate.hpp"
#include "exec/explain.hpp"
#include "ops/building.hpp"

namespace cupric::detail {
namespace {

constinit thread_local int tracing_depth = 0;

void take_assignment(const argument& target, const argument& source, handle& destination, handle& value) {
  destination = graph::take(target);
  value = graph::take_operand(source, destination->type);
  check_writable(*destination);
  graph::common_place(destination->place, value->place);
  value = fitted_to(destination->extents, std::move(value));
}

}  // namespace

shape shape_of(const handle& x) { return x.get() ? resolved(x).extents : shape(0); }
std::int64_t size_of(const handle& x) { return x.get() ? resolved(x).size : 0; }
device device_of(const handle& x) { return x.get() ? *x->place : current_device(); }

handle to_fresh_array(const argument& x, dtype type) {
  handle value = graph::take_operand_as(x, type);
  exec::compute({&value, 1});
  return value;
}

handle to_assigned_expression(const argument& x, dtype type) {
  handle value = graph::take_as(x, type);
  if (tracing_depth > 0) return graph::as_expression(std::move(value));
  if (!is_capturing()) return graph::as_expression(exec::stored_value(std::move(value)));
  // Storage that only the graph writes, since another write would detach the variable from the graph.
  value = graph::as_expression(scratch_copy(pass(std::move(value)), type));
  value->in_graph = graph_result::captured;
  return value;
}

void write(arguments destinations, arguments values) {
  const std::size_t count = values.size();
  // One destination is by far the commonest case, and needs no heap.
  std::array<handle, 2> one;
  std::vector<handle> several(count > 1 ? 2 * count : 0);
  const std::span<handle> all = count > 1 ? std::span(several) : std::span<handle>(one);
  for (std::size_t index = 0; index < count; ++index) {
    take_assignment(destinations.begin()[index], values.begin()[index], all[index], all[count + index]);
    graph::common_place(all[0]->place, all[index]->place);
  }
  exec::write(all.first(count), all.last(count));
}

handle written_value(const argument& destination, const shape& extents) {
  handle whole = graph::take(destination);
  if (whole->size == 0) return whole;
  strided_layout layout{.offset = whole->layout().offset};
  for (int back = 1; back <= std::min(extents.size(), whole->extents.size()); ++back) {
    if (extents[-back] > 1)
      layout.strides[extents.size() - back] = whole->layout().strides[whole->extents.size() - back];
  }
  return graph::stored(whole->data(), whole->type, extents, layout);
}

void evaluate(arguments values, handle* results) {
  std::vector<handle> expressions;
  std::vector<handle*> slots;
  for (const argument& x : values) {
    *results = graph::take(x);
    if (!(*results)->is_array()) {
      expressions.push_back(std::move(*results));
      slots.push_back(results);
    }
    ++results;
  }
  if (!expressions.empty()) exec::compute(expressions);
  for (std::size_t index = 0; index < slots.size(); ++index) *slots[index] = std::move(expressions[index]);
}

explanation explain_plan(arguments values) {
  std::vector<handle> taken;
  for (const argument& x : values) taken.push_back(graph::take(x));
  return exec::explain(std::move(taken));
}

trace::trace(arguments operands) {
  std::optional<device> place;
  for (const argument& x : operands) {
    const handle value = graph::take_for_view(x);
    shape_ = broadcast_shapes(shape_, value->extents);
    place = graph::common_place(place, value->place);
  }
  device_ = *place;
  ++tracing_depth;
}

trace::~trace() { --tracing_depth; }

handle trace::spread(const argument& x) const {
  const handle value = graph::take_operand(x);
  return build::broadcast_on(value, broadcast_shapes(shape_, value->extents), device_);
}

}  // namespace cupric::detail

std::ostream& cupric::operator<<(std::ostream& out, const explanation& plan) { return out << plan.text; }
