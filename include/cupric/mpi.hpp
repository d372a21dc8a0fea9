// Arrays across the ranks of an MPI job. A program that includes this links its own MPI.
#pragma once

#include "cupric/array.hpp"
#include "cupric/detail/mpi_messenger.hpp"

namespace cupric::mpi {

/// This rank's card: the ranks of a node take its cards in turn. `CUPRIC_DEVICE=cpu` or `gpu:N` decides
/// instead. All ranks call it together.
inline device local_device(MPI_Comm of = MPI_COMM_WORLD) {
  detail::ranks::require_mpi();
  MPI_Comm node = MPI_COMM_NULL;
  detail::ranks::check_mpi(MPI_Comm_split_type(of, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node),
                           "MPI_Comm_split_type");
  int local_rank = 0;
  MPI_Comm_rank(node, &local_rank);
  MPI_Comm_free(&node);
  return detail::ranks::device_for_local_rank(local_rank);
}

/// While it lives, MPI is running and `local_device()` is this thread's current device.
class session {
 private:
  detail::ranks::mpi_lifetime running_;
  device_scope on_{local_device()};
};

/// Each call is ordered with the other work on its arrays. All ranks make and destroy it together, and one
/// thread uses it at a time.
class communicator {
 public:
  explicit communicator(MPI_Comm of = MPI_COMM_WORLD, const options& wanted = {})
      : communicator_(std::make_unique<detail::ranks::mpi_messenger>(of), wanted) {}

  int rank() const { return communicator_.rank(); }
  int size() const { return communicator_.size(); }
  /// Never `automatic`.
  mpi::route route() const { return communicator_.route(); }
  /// This rank's part of so many rows. The first ranks take one more if they do not divide evenly.
  share share_of(std::int64_t rows) const { return detail::ranks::share_of(rows, rank(), size()); }

  /// May wait until the other rank receives. Arrays between two ranks arrive in order.
  template <operand X>
  void send(X&& x, int to) const {
    const detail::argument sent = CUPRIC_PASS(x);
    communicator_.send_receive(&sent, to, nullptr, 0);
  }

  /// Into an array or view of the sender's type and shape.
  template <class T>
  void receive(const array<T>& into, int from) const {
    const detail::argument target = CUPRIC_PASS(into);
    communicator_.send_receive(nullptr, 0, &target, from);
  }

  /// Both at once, so that a ring of ranks cannot wait on itself.
  template <operand X, class T>
  void send_receive(X&& x, int to, const array<T>& into, int from) const {
    const detail::argument sent = CUPRIC_PASS(x), target = CUPRIC_PASS(into);
    communicator_.send_receive(&sent, to, &target, from);
  }

  /// Writes the root's elements into every other rank's array.
  template <class T>
  void broadcast(const array<T>& x, int root = 0) const {
    communicator_.broadcast(CUPRIC_PASS(x), root);
  }

  /// Combines the ranks' values element by element, and keeps their type.
  template <operand X>
    requires detail::number<element_t<X>>
  [[nodiscard]] array<element_t<X>> all_reduce(X&& x, op how = op::sum) const {
    return detail::access::make<array<element_t<X>>>(communicator_.all_reduce(CUPRIC_PASS(x), how));
  }

  /// Joins the ranks' values along the first axis, whose extents may differ. Single values give one each.
  template <operand X>
  [[nodiscard]] array<element_t<X>> all_gather(X&& x) const {
    return detail::access::make<array<element_t<X>>>(communicator_.all_gather(CUPRIC_PASS(x)));
  }

  /// This rank's `share_of` the root's rows, on the current device. The others pass any array of that type.
  template <operand X>
  [[nodiscard]] array<element_t<X>> scatter(X&& x, int root = 0) const {
    return detail::access::make<array<element_t<X>>>(communicator_.scatter(CUPRIC_PASS(x), root));
  }

  /// Fills the cells at both ends of an axis from the neighbours' outermost cells of their own. An end
  /// without a neighbour stays as it is.
  template <class T>
  void exchange_halos(const array<T>& x, const halo_options& halo = {}) const {
    communicator_.exchange_halos(CUPRIC_PASS(x), halo);
  }

 private:
  detail::ranks::communicator communicator_;
};

}  // namespace cupric::mpi
