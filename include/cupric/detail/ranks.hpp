// The part of <cupric/mpi.hpp> that needs no MPI. The library reaches the user's through a `messenger`.
#pragma once

#include <memory>
#include <optional>
#include <span>

#include "cupric/detail/core.hpp"

namespace cupric::mpi {

/// How the elements of GPU arrays travel.
enum class route : std::uint8_t {
  /// As `CUPRIC_MPI_ROUTE` says, or else the first of the others that works on every rank.
  automatic,
  /// Queued on the current stream. Each rank needs a card of its own.
  nccl,
  /// MPI reads and writes GPU memory itself.
  cuda_aware,
  /// Through pinned host memory.
  staged,
};

enum class op : std::uint8_t { sum, prod, max, min };

/// All ranks must give the same.
struct options {
  mpi::route route = mpi::route::automatic;
  /// Compares the ranks' calls, types and shapes before any element travels.
  bool check = true;
};

struct halo_options {
  int axis = 0;
  /// How many cells at each end of the axis belong to the neighbour.
  std::int64_t width = 1;
  /// Makes the first and last ranks neighbours.
  bool periodic = false;
  /// For a grid of ranks, as `MPI_Cart_shift` gives them. A negative one is none.
  std::optional<int> lower = {}, upper = {};
};

/// Rows from `first` up to, but not including, `end`.
struct share {
  std::int64_t first = 0, end = 0;
};

/// Prints it as `CUPRIC_MPI_ROUTE` spells it.
CUPRIC_API std::ostream& operator<<(std::ostream& out, route chosen);

}  // namespace cupric::mpi

namespace cupric::detail::ranks {

/// Memory, and the rank that it goes to or comes from.
struct piece {
  char* data;
  std::int64_t bytes;
  int peer;
};

/// No call moves more bytes in one piece, or gathers more in all, than an `int` counts.
class transport {
 public:
  virtual ~transport() = default;
  /// All at once. Pieces between two ranks arrive in order.
  virtual void exchange(std::span<const piece> sent, std::span<const piece> received) = 0;
  virtual void broadcast(const piece& data) = 0;
  /// In place, on uint8 or a real or integer type of 32 or 64 bits.
  virtual void all_reduce(void* data, int count, dtype type, mpi::op reduction) = 0;
  /// The parts follow each other in memory, one for each rank.
  virtual void all_gather(std::span<const piece> parts) = 0;
};

class messenger : public transport {
 public:
  int rank = 0, size = 1;
  bool reaches_gpu_memory = false;
};

CUPRIC_API device device_for_local_rank(int local_rank);
CUPRIC_API mpi::share share_of(std::int64_t count, int rank, int size);
/// For tests: sets the most bytes in a piece, and returns what that was.
CUPRIC_API std::int64_t set_largest_piece(std::int64_t bytes);

class array_transfer;

class CUPRIC_API communicator {
 public:
  communicator(std::unique_ptr<messenger> host, const mpi::options& wanted);
  ~communicator();

  int rank() const { return host_->rank; }
  int size() const { return host_->size; }
  mpi::route route() const;

  /// Either array may be null.
  void send_receive(const argument* sent, int to, const argument* into, int from) const;
  void broadcast(const argument& x, int root) const;
  handle all_reduce(const argument& x, mpi::op reduction) const;
  handle all_gather(const argument& x) const;
  handle scatter(const argument& x, int root) const;
  void exchange_halos(const argument& x, const mpi::halo_options& halo) const;

 private:
  std::unique_ptr<messenger> host_;
  std::unique_ptr<array_transfer> transfer_;
  bool checks_;
};

}  // namespace cupric::detail::ranks
