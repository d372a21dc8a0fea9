#pragma once

#include <span>

#include "expr/node.hpp"

namespace cupric::detail::exec {

/// Before a write to an array: makes every live expression that reads those elements independent of them,
/// except the ones being written. Call it under the library lock.
void settle_readers(const node& array, std::span<const handle> being_written = {});

}  // namespace cupric::detail::exec
