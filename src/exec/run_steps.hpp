// Hands the steps of a plan to their back end, in order.
#pragma once

#include "exec/products.hpp"

namespace cupric::detail::exec {

/// The steps give up their operands, so a temporary goes back to the pool with the last one that names it.
void run_steps(const pinned_graph& graph, std::span<step> steps, std::span<plan::result> results);

/// The node whose value a routine's step computes.
const node& routine_of(const pinned_graph& graph, const step& work);

/// The products of a plan that wait for their epilogues.
class waiting_products {
 public:
  waiting_products(const pinned_graph& graph, std::span<const plan::result> results)
      : graph_(graph), results_(results) {}

  /// Takes a step and those after it. True if it is a product that should run with one of them.
  bool try_add(std::span<const step> steps);
  /// The product that has this step as its epilogue, if any.
  std::optional<product_call> take_for(const step& epilogue);

 private:
  const pinned_graph& graph_;
  std::span<const plan::result> results_;
  std::vector<std::pair<const step*, product_call>> waiting_;
};

}  // namespace cupric::detail::exec
