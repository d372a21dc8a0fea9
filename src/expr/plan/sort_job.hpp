// A sort, as the back ends take it.
#pragma once

#include "expr/graph/node.hpp"

namespace cupric::detail {

/// Sorts each row of a contiguous array, stably. Rows have at least two elements.
struct sort_job {
  std::byte* first_key() const { return keys->data() + offset * byte_size(type); }

  std::shared_ptr<storage> keys;
  std::int64_t offset;
  /// A real number type, unless there is a comparison.
  dtype type;
  std::int64_t rows, length;
  bool descending;
  /// The number of a user's function, or -1.
  int comparison;
  /// The keys in order, and the int64 position in its row that each came from. One may be null.
  std::shared_ptr<storage> sorted, order;
};

}  // namespace cupric::detail
