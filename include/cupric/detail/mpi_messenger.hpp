// Compiled into the program, since no two MPIs agree on what a communicator or a datatype is.
#pragma once

#include <mpi.h>
#if defined(OPEN_MPI) && __has_include(<mpi-ext.h>)
#include <mpi-ext.h>
#endif

#include <exception>
#include <string>
#include <vector>

#include "cupric/detail/ranks.hpp"
#include "cupric/error.hpp"

namespace cupric::detail::ranks {

inline void check_mpi(int status, const char* call) {
  if (status == MPI_SUCCESS) return;
  char text[MPI_MAX_ERROR_STRING];
  int length = 0;
  MPI_Error_string(status, text, &length);
  throw error(std::string(call) + " failed: " + std::string(text, length));
}

inline bool mpi_has_started() {
  int started = 0;
  MPI_Initialized(&started);
  return started != 0;
}

inline bool mpi_has_ended() {
  int ended = 0;
  MPI_Finalized(&ended);
  return ended != 0;
}

inline void require_mpi() {
  if (!mpi_has_started() || mpi_has_ended())
    throw error("MPI is not running; make a cupric::mpi::session first, or call MPI_Init");
}

/// Starts and ends MPI, unless the program has started it.
class mpi_lifetime {
 public:
  mpi_lifetime() : is_ours_(!mpi_has_started()) {
    int provided = 0;
    if (is_ours_)
      check_mpi(MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided), "MPI_Init_thread");
  }
  ~mpi_lifetime() {
    // MPI_Finalize would wait for ranks that wait for this one. Leaving without it ends the job.
    if (is_ours_ && std::uncaught_exceptions() == 0 && !mpi_has_ended()) MPI_Finalize();
  }
  mpi_lifetime(const mpi_lifetime&) = delete;
  mpi_lifetime& operator=(const mpi_lifetime&) = delete;

 private:
  bool is_ours_;
};

class mpi_messenger final : public messenger {
 public:
  /// Its messages go through a duplicate, and so never meet the program's own.
  explicit mpi_messenger(MPI_Comm of) {
    require_mpi();
    if (of == MPI_COMM_NULL) throw error("the communicator is MPI_COMM_NULL; give one that this rank is in");
    check_mpi(MPI_Comm_dup(of, &own_), "MPI_Comm_dup");
    MPI_Comm_set_errhandler(own_, MPI_ERRORS_RETURN);
    MPI_Comm_rank(own_, &rank);
    MPI_Comm_size(own_, &size);
#if (defined(MPIX_CUDA_AWARE_SUPPORT) && MPIX_CUDA_AWARE_SUPPORT) || defined(MPIX_GPU_SUPPORT_CUDA)
    reaches_gpu_memory = MPIX_Query_cuda_support() == 1;
#endif
  }
  ~mpi_messenger() override {
    if (!mpi_has_ended() && std::uncaught_exceptions() == 0) MPI_Comm_free(&own_);
  }
  mpi_messenger(const mpi_messenger&) = delete;
  mpi_messenger& operator=(const mpi_messenger&) = delete;

  void exchange(std::span<const piece> sent, std::span<const piece> received) override {
    std::vector<MPI_Request> requests;
    requests.reserve(sent.size() + received.size());
    for (const piece& each : received)
      check_mpi(MPI_Irecv(each.data, count_of(each), MPI_BYTE, each.peer, 0, own_, &requests.emplace_back()),
                "MPI_Irecv");
    for (const piece& each : sent)
      check_mpi(MPI_Isend(each.data, count_of(each), MPI_BYTE, each.peer, 0, own_, &requests.emplace_back()),
                "MPI_Isend");
    // Every request must end before its memory may go, even if one fails.
    int failure = MPI_SUCCESS;
    for (MPI_Request& request : requests) {
      if (const int status = MPI_Wait(&request, MPI_STATUS_IGNORE); status != MPI_SUCCESS) failure = status;
    }
    check_mpi(failure, "MPI_Wait");
  }

  void broadcast(const piece& data) override {
    check_mpi(MPI_Bcast(data.data, count_of(data), MPI_BYTE, data.peer, own_), "MPI_Bcast");
  }

  void all_reduce(void* data, int count, dtype type, mpi::op reduction) override {
    const MPI_Op operations[] = {MPI_SUM, MPI_PROD, MPI_MAX, MPI_MIN};
    check_mpi(MPI_Allreduce(MPI_IN_PLACE, data, count, datatype(type),
                            operations[static_cast<int>(reduction)], own_),
              "MPI_Allreduce");
  }

  void all_gather(std::span<const piece> parts) override {
    std::vector<int> counts, starts;
    for (const piece& each : parts) {
      counts.push_back(count_of(each));
      starts.push_back(static_cast<int>(each.data - parts[0].data));
    }
    check_mpi(MPI_Allgatherv(MPI_IN_PLACE, 0, MPI_BYTE, parts[0].data, counts.data(), starts.data(), MPI_BYTE,
                             own_),
              "MPI_Allgatherv");
  }

 private:
  static int count_of(const piece& each) { return static_cast<int>(each.bytes); }

  static MPI_Datatype datatype(dtype type) {
    switch (type) {
      case dtype::int32: return MPI_INT32_T;
      case dtype::int64: return MPI_INT64_T;
      case dtype::uint32: return MPI_UINT32_T;
      case dtype::uint64: return MPI_UINT64_T;
      case dtype::float32: return MPI_FLOAT;
      case dtype::float64: return MPI_DOUBLE;
      default: return MPI_UINT8_T;
    }
  }

  MPI_Comm own_ = MPI_COMM_NULL;
};

}  // namespace cupric::detail::ranks
