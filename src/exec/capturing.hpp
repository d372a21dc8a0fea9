// How expressions keep their values around `cupric::capture` and a graph's launch.
#pragma once

#include <span>

#include "expr/graph/node.hpp"

namespace cupric::detail::exec {

/// An expression written before a capture keeps its value, so it cannot be left to the graph. Inside a
/// capture, this really computes those that the values use.
void compute_older_expressions(std::span<const handle> values);

void launch_graph(captured_work& work);

}  // namespace cupric::detail::exec
