#include "expr/plan/survey.hpp"

#include <algorithm>

#include "expr/plan/step.hpp"

namespace cupric::detail {
namespace {

constexpr int load_cost = 4;
constexpr int cost_ceiling = 1 << 20;

surveyed_node describe(node& value, std::span<surveyed_node> earlier) {
  surveyed_node facts{.value = &value};
  for (const edge& use : value.inputs()) ++earlier[use.source->note].users_here;
  if (value.is == node_kind::constant) return facts;
  if (value.is_leaf() || value.combines()) {
    facts.work = load_cost;
    facts.reduction = value.is == node_kind::reduce ? &value : nullptr;
    facts.dense = !value.is_leaf() || is_row_major(value.extents, value.layout);
    return facts;
  }
  facts.arithmetic = facts.work = cost_of(value);
  for (const edge& use : value.inputs().subspan(value.indexed_inputs())) {
    const surveyed_node& input = earlier[use.source->note];
    facts.arithmetic = std::min(facts.arithmetic + input.arithmetic, cost_ceiling);
    facts.work = std::min(facts.work + input.work, cost_ceiling);
    const bool same_size = use.source->size == value.size;
    if (same_size && input.reduction) facts.reduction = input.reduction;
    facts.dense &= use.source->size == 1 || (same_size && input.dense);
  }
  if (value.is == node_kind::view) {
    facts.dense &= is_row_major(value.extents, value.map.place(row_major(value.input(0).extents)));
  }
  return facts;
}

}  // namespace

std::pmr::vector<surveyed_node> survey(std::span<const goal> goals, std::pmr::memory_resource* memory) {
  const std::uint64_t walk = begin_walk();
  std::pmr::vector<surveyed_node> order(memory);
  std::pmr::vector<node*> path(memory);
  order.reserve(16);
  path.reserve(16);
  // The planner, reading backwards, then meets a reduction before the larger results that can share its step.
  std::pmr::vector<const goal*> largest_first(memory);
  for (const goal& wanted : goals) largest_first.push_back(&wanted);
  std::ranges::sort(largest_first, {}, [](const goal* each) { return std::pair(-each->value->size, each); });
  for (const goal* next_goal : largest_first) {
    const goal& wanted = *next_goal;
    if (wanted.value->last_walk != walk) path.push_back(wanted.value);
    while (!path.empty()) {
      node& value = *path.back();
      // The deepest input goes first, so that the planner, reading backwards, finishes the small branches
      // of a long chain as it meets them.
      node* next = nullptr;
      for (const edge& use : value.inputs()) {
        if (use.source->last_walk != walk && (!next || use.source->depth > next->depth)) next = use.source;
      }
      if (next) {
        path.push_back(next);
        continue;
      }
      value.last_walk = walk;
      value.note = static_cast<int>(order.size());
      order.push_back(describe(value, order));
      path.pop_back();
    }
    order[wanted.value->note].wanted = &wanted;
  }
  return order;
}

}  // namespace cupric::detail
