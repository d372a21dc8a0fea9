#pragma once

#include <boost/container/small_vector.hpp>

namespace cupric::detail {

/// For the lists of a statement, which are mostly too short to be worth an allocation.
using boost::container::small_vector;

}  // namespace cupric::detail
