// Choosing the route that every rank can take.
#pragma once

#include "cupric/detail/ranks.hpp"

namespace cupric::detail::ranks {

struct chosen_route {
  mpi::route route;
  /// Null unless that is the route.
  std::unique_ptr<transport> nccl = {};
};

/// All ranks call it together, and all throw if one does.
chosen_route choose_route(messenger& host, device own, const mpi::options& wanted);

}  // namespace cupric::detail::ranks
