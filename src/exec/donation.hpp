// A result may take the storage of an operand that nothing can read afterwards, such as the product in
// `maximum(matmul(a, b) + c, 0)`. That saves its memory, and halves what the caches must hold.
#pragma once

#include "expr/graph/pinned_graph.hpp"
#include "expr/plan/plan.hpp"

namespace cupric::detail::exec {

/// Points `result`, and the store to it, at such an operand if the step has one. The step is all that the
/// goals take, and has not run.
void donate_operand(step& work, pinned_graph& graph, storage_ptr& result);

/// The same for the first of a plan's remaining steps, and the temporaries that earlier ones left it.
void donate_temporaries(std::span<step> steps, std::span<plan::result> results);

}  // namespace cupric::detail::exec
