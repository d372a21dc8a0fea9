// Choosing how GPU arrays are sent: by NCCL, by a CUDA-aware MPI, or staged through the host.
#pragma once

#include <string>
#include <vector>

#include "cupric/detail/ranks.hpp"

namespace cupric::detail::ranks {

struct chosen_route {
  mpi::route route;
  /// Null unless that is the route.
  std::unique_ptr<transport> nccl = {};
};

/// All ranks call it together, and all throw if one does.
chosen_route choose_route(messenger& host, device own, const mpi::options& wanted);

template <class Record>
piece piece_of(Record& record, int peer) {
  static_assert(std::is_trivially_copyable_v<Record>);
  return {reinterpret_cast<char*>(&record), sizeof(Record), peer};
}

template <class Record>
std::vector<Record> gather_records(messenger& host, const Record& own) {
  std::vector<Record> all(host.size, own);
  std::vector<piece> parts;
  parts.reserve(all.size());
  for (int rank = 0; rank < host.size; ++rank) parts.push_back(piece_of(all[rank], rank));
  host.all_gather(parts);
  return all;
}

/// Why this rank cannot load NCCL, or nothing.
std::string problem_with_nccl();

/// Queues its work on the card's current stream. All ranks call this together, and it throws on those where
/// NCCL does not start.
std::unique_ptr<transport> start_nccl(messenger& host, device card);

}  // namespace cupric::detail::ranks
