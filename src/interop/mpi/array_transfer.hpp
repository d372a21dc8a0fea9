// Copies arrays into memory that the route can reach, and sends them in pieces that an `int` can count.
#pragma once

#include <vector>

#include "expr/graph/node.hpp"
#include "interop/mpi/routes.hpp"

namespace cupric::detail::ranks {

/// An array or expression, and the rank that it goes to or comes from.
struct message {
  handle value;
  int peer;
};

class array_transfer {
 public:
  array_transfer(messenger& host, device own, const mpi::options& wanted)
      : host_(host), own_(own), chosen_(choose_route(host, own, wanted)) {}

  mpi::route route() const { return chosen_.route; }

  /// As if all that is sent were read before anything is received.
  void exchange(const std::vector<message>& sent, const std::vector<message>& received) const;
  void broadcast(const handle& x, int root) const;
  /// Its type is one that transports reduce, or a complex one to add.
  handle all_reduce(const handle& x, mpi::op op) const;
  /// `rows` has each rank's first extent.
  handle all_gather(const handle& x, const std::vector<std::int64_t>& rows) const;

 private:
  transport& active_transport() const { return chosen_.nccl ? *chosen_.nccl : host_; }
  device transfer_device(device of_array) const;
  bool needs_message_buffer(device place) const {
    return route() == mpi::route::cuda_aware && place.is_gpu();
  }
  bool needs_no_copy(const node& x) const;
  /// Contiguous memory that the route reaches, for elements that belong on `home`.
  handle transfer_buffer(dtype type, const shape& extents, device home) const;
  handle copy_for_transfer(const handle& x) const;
  /// What arrived in a `transfer_buffer`, as an ordinary array of `home`.
  handle moved_to(device home, const handle& x) const;

  /// A row-major GPU array for a CUDA-aware MPI, whose legacy IPC refuses the memory of a stream-ordered
  /// pool.
  handle message_buffer(dtype type, const shape& extents, device gpu) const;
  handle block_of_at_least(std::int64_t bytes, device gpu) const;

  messenger& host_;
  device own_;
  chosen_route chosen_;
  /// Message buffers are reused, since `cuMemAlloc` is slow and MPI registers each new block.
  mutable std::vector<handle> cached_;
};

}  // namespace cupric::detail::ranks
