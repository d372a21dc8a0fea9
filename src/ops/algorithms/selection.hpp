// What index arrays and masks choose from an array or an expression.
#pragma once

#include <optional>

#include "ops/algorithms/addressing.hpp"

namespace cupric::detail {

/// Each gives a node that can be read, or if the source is an array, written to instead.
handle select_by_mask(const handle& source, const handle& mask);
/// There are no addresses if the result is empty.
handle select_by_addresses(const handle& source, const shape& extents, std::optional<addresses> chosen);

}  // namespace cupric::detail
