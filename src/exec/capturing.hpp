// What evaluation does differently inside `cupric::capture`. Call these under the library lock.
#pragma once

#include <span>

#include "cupric/kernel/launch.hpp"
#include "expr/plan/step.hpp"
#include "jit/compile/module.hpp"

namespace cupric::detail::exec {

/// An expression written before a capture keeps its value, so it cannot be left to the graph. This really
/// computes those that the values use.
void compute_older_expressions(std::span<const handle> values);

/// For the CPU: the graph keeps copies of all that these point to.
void record_step(const step& work);
void record_kernel(const kernel_description& kernel, const std::string& name, const jit::launch_shape& shape,
                   void* const* arguments);

void launch_graph(captured_work& work);

}  // namespace cupric::detail::exec
