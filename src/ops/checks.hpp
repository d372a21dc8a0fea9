// Checks that several public functions share.
#pragma once

#include "expr/node.hpp"

namespace cupric::detail {

/// Throws if the array is a broadcast view.
void check_writable(const node& array);

}  // namespace cupric::detail
