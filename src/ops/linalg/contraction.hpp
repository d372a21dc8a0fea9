// Sums of products over named axes.
#pragma once

#include <string>
#include <vector>

#include "cupric/products.hpp"
#include "ops/linalg/value.hpp"

namespace cupric::detail::routines::dense {

/// An operand with one character for each axis.
struct labelled {
  value elements;
  std::string labels;
};

/// Multiplies the operands, and sums over the labels that `result` lacks. Axes with one label have one
/// extent, or 1 if they are in different operands. Gives a fresh array.
handle contract(std::vector<labelled> operands, const std::string& result, product_options options);

}  // namespace cupric::detail::routines::dense
