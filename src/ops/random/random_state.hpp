#pragma once

#include "cupric/random.hpp"

namespace cupric::detail {

/// As operands of type uint64.
struct stream_range {
  handle seed, first;
};

/// Reserves `count` Philox streams. Inside a capture the graph reads where they start from memory, so each
/// launch draws what the statements would.
stream_range take_streams(random_state& generator, std::int64_t count);

}  // namespace cupric::detail
