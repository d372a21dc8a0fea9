#include "expr/plan/survey.hpp"

#include <algorithm>

#include "expr/plan/step.hpp"

namespace cupric::detail {
namespace {

constexpr int load_cost = 4;
constexpr int cost_ceiling = 1 << 20;

node_costs costs_of(const node& value, std::span<const int> inputs, std::span<const node_costs> earlier) {
  if (value.is<constant_node>()) return {};
  if (value.is_array()) return {.work = load_cost, .dense = is_row_major(value.extents, value.layout())};
  if (const auto* iota = value.as<iota_node>())
    return {.work = load_cost, .dense = is_row_major(value.extents, iota->layout)};
  if (value.combines() || value.is<routine_node>())
    return {.work = load_cost, .reduction = value.is<reduce_node>() ? &value : nullptr};
  node_costs costs{cost_of(value), cost_of(value)};
  for (int position = value.indexed_inputs(); position < value.arity; ++position) {
    const node_costs& input = earlier[inputs[position]];
    costs.arithmetic = std::min(costs.arithmetic + input.arithmetic, cost_ceiling);
    costs.work = std::min(costs.work + input.work, cost_ceiling);
    const std::int64_t size = value.input(position).size;
    if (size == value.size && input.reduction) costs.reduction = input.reduction;
    costs.dense &= size == 1 || (size == value.size && input.dense);
  }
  if (const auto* view = value.as<view_node>())
    costs.dense &= is_row_major(value.extents, view->map.place(row_major(value.input(0).extents)));
  return costs;
}

}  // namespace

std::pmr::vector<node_costs> survey(const pinned_graph& graph, std::pmr::memory_resource* memory) {
  std::pmr::vector<node_costs> costs(memory);
  costs.reserve(graph.entries().size());
  for (const pinned_graph::entry& each : graph.entries())
    costs.push_back(costs_of(*each.value, graph.inputs_of(each), costs));
  return costs;
}

}  // namespace cupric::detail
