#pragma once

#include <string>

#include "cupric/detail/ranks.hpp"

namespace cupric::detail::ranks {

/// Why this rank cannot load NCCL, or nothing.
std::string problem_with_nccl();

/// Queues its work on the card's current stream. All ranks call this together, and it throws on those where
/// NCCL does not start.
std::unique_ptr<transport> start_nccl(messenger& host, device card);

}  // namespace cupric::detail::ranks
