#include "exec/run_steps.hpp"

#include <algorithm>

#include "exec/backends.hpp"
#include "exec/donation.hpp"
#include "expr/graph/graph.hpp"

namespace cupric::detail::exec {
namespace {

void allocate_results(const step& work) {
  for (const step_operand& operand : work.operands) {
    if (operand.is_store()) operand.data->allocate();
  }
}

bool writes_existing_array(const step& work) {
  return std::any_of(work.operands.begin(), work.operands.end(), [](const step_operand& operand) {
    return operand.is_store() && operand.data->data() != nullptr;
  });
}

handle array_of(const pinned_graph& graph, const step& work, std::size_t position) {
  const routine_array& own = work.routine_arrays[position];
  node& value = *graph.entries()[own.node].value;
  if (value.is_array()) return share(value);
  return graph::stored(work.operands[own.slot].data, value.type, value.extents, row_major(value.extents));
}

product_call product_of(const pinned_graph& graph, const step& work) {
  return {routine_of(graph, work), array_of(graph, work, 0), array_of(graph, work, 1)};
}

void run_routine_step(const pinned_graph& graph, const step& work) {
  const auto* routine = routine_of(graph, work).as<routine_node>();
  if (!routine) return product_of(graph, work).store(array_of(graph, work, 2));
  std::vector<handle> arrays;
  arrays.reserve(work.routine_arrays.size());
  while (arrays.size() < work.routine_arrays.size()) arrays.push_back(array_of(graph, work, arrays.size()));
  routine_call call{*routine->op, work.place, std::span(arrays).first(arrays.size() - 1),
                    std::span(arrays).last(1)};
  backend_for(work.place).run(call);
  arrays.back()->data()->made_by = routine->op->name();
}

struct operand_release {
  step& work;
  ~operand_release() {
    for (step_operand& operand : work.operands) operand.data = nullptr;
  }
};

}  // namespace

const node& routine_of(const pinned_graph& graph, const step& work) {
  return *graph.entries()[work.routine_arrays.back().node].value;
}

bool waiting_products::try_add(std::span<const step> steps) {
  if (!steps[0].is_routine || !routine_of(graph_, steps[0]).is<product_node>()) return false;
  product_call product = product_of(graph_, steps[0]);
  const step* epilogue = product.find_epilogue(steps, results_);
  const auto has_it = [&](const auto& other) { return other.first == epilogue; };
  if (!epilogue || std::ranges::any_of(waiting_, has_it)) return false;
  waiting_.emplace_back(epilogue, std::move(product));
  return true;
}

std::optional<product_call> waiting_products::take_for(const step& epilogue) {
  const auto own = std::ranges::find_if(waiting_, [&](const auto& each) { return each.first == &epilogue; });
  if (own == waiting_.end()) return {};
  product_call product = std::move(own->second);
  waiting_.erase(own);
  return product;
}

void run_steps(const pinned_graph& graph, std::span<step> steps, std::span<plan::result> results) {
  if (steps.size() == 1 && !steps[0].is_routine) [[likely]] {
    const operand_release afterwards{steps[0]};
    allocate_results(steps[0]);
    return backend_for(steps[0].place).run(steps[0], {});
  }
  // Running out of memory must not leave some destinations written and others not.
  const auto first_write = std::ranges::find_if(steps, writes_existing_array);
  waiting_products products(graph, results);
  for (auto next = steps.begin(); next != steps.end(); ++next) {
    const operand_release afterwards{*next};
    if (next == first_write) std::for_each(next, steps.end(), allocate_results);
    if (products.try_add({next, steps.end()})) continue;
    const std::optional<product_call> product = products.take_for(*next);
    if (!product) donate_temporaries({next, steps.end()}, results);
    allocate_results(*next);
    if (next->is_routine) {
      run_routine_step(graph, *next);
    } else if (product) {
      product->run_with_epilogue();
    } else {
      backend_for(next->place).run(*next, {next + 1, steps.end()});
    }
  }
}

}  // namespace cupric::detail::exec
