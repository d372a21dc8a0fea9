// The NCCL route. NCCL is loaded on first use.

#include <algorithm>

#include "base/text.hpp"
#include "cupric/error.hpp"
#include "cupric/raw.hpp"
#include "cupric/stream.hpp"
#include "interop/mpi/routes.hpp"
#include "runtime/driver/gpu_context.hpp"
#include "runtime/stream/deferred.hpp"

namespace cupric::detail::ranks {
namespace {

struct nccl_id {
  char bytes[128];
};

/// `ncclDataType_t`. `ncclRedOp_t` counts as `mpi::op` does.
constexpr int nccl_type(dtype type) {
  switch (type) {
    case dtype::int32: return 2;
    case dtype::uint32: return 3;
    case dtype::int64: return 4;
    case dtype::uint64: return 5;
    case dtype::float32: return 7;
    case dtype::float64: return 8;
    default: return 1;
  }
}

constexpr int nccl_byte = nccl_type(dtype::uint8);

template <class Function>
Function* nccl_symbol(const char* name) {
  return reinterpret_cast<Function*>(load_raw(name).address);
}

template <class... Parameters>
struct nccl_function {
  const char* name;
  int (*address)(Parameters...) = nccl_symbol<int(Parameters...)>(name);

  void operator()(Parameters... arguments) const {
    if (const int status = address(arguments...)) {
      throw driver_error(concat(name,
                                " failed: ", nccl_symbol<const char*(int)>("ncclGetErrorString")(status),
                                "; NCCL_DEBUG=WARN says more, and CUPRIC_MPI_ROUTE=staged avoids NCCL"));
    }
  }
};

struct nccl_api {
  using comm = void*;
  using queue = CUstream_st*;
  nccl_function<nccl_id*> unique_id{"ncclGetUniqueId"};
  nccl_function<comm*, int, nccl_id, int> join{"ncclCommInitRank"};
  nccl_function<comm> leave{"ncclCommDestroy"}, abort{"ncclCommAbort"};
  nccl_function<> group_start{"ncclGroupStart"}, group_end{"ncclGroupEnd"};
  nccl_function<void*, std::size_t, int, int, comm, queue> send{"ncclSend"}, receive{"ncclRecv"};
  nccl_function<void*, void*, std::size_t, int, int, comm, queue> broadcast{"ncclBroadcast"},
      all_reduce{"ncclAllReduce"};
  nccl_function<void*, void*, std::size_t, int, comm, queue> all_gather{"ncclAllGather"};
};

class nccl_transport final : public transport {
 public:
  nccl_transport(messenger& host, device card) : card_(card), rank_(host.rank) {
    // The status goes with the id, so that all know of a failure before any waits in NCCL.
    struct bootstrap {
      nccl_id id;
      int status;
    } own{};
    const context_scope current(gpu());
    if (rank_ == 0) own.status = api_.unique_id.address(&own.id);
    host.broadcast(piece_of(own, 0));
    if (own.status != 0)
      throw driver_error(concat("ncclGetUniqueId failed on rank 0 with status ", own.status));
    api_.join(&comm_, host.size, own.id, rank_);
  }

  ~nccl_transport() override {
    // After an exception, the other ranks may never finish what is queued.
    ignoring_errors([&] { std::uncaught_exceptions() > 0 ? api_.abort(comm_) : api_.leave(comm_); });
  }
  nccl_transport(const nccl_transport&) = delete;
  nccl_transport& operator=(const nccl_transport&) = delete;

  void exchange(std::span<const piece> sent, std::span<const piece> received) override {
    as_group([&](CUstream_st* on) {
      for (const piece& each : sent) api_.send(each.data, each.bytes, nccl_byte, each.peer, comm_, on);
      for (const piece& each : received) api_.receive(each.data, each.bytes, nccl_byte, each.peer, comm_, on);
    });
  }

  void broadcast(const piece& data) override {
    as_group([&](CUstream_st* on) { queue_broadcast(data, on); });
  }

  void all_reduce(void* data, int count, dtype type, mpi::op op) override {
    as_group([&](CUstream_st* on) {
      api_.all_reduce(data, data, count, nccl_type(type), static_cast<int>(op), comm_, on);
    });
  }

  void all_gather(std::span<const piece> parts) override {
    const piece& own = parts[rank_];
    as_group([&](CUstream_st* on) {
      if (std::all_of(parts.begin(), parts.end(), [&](const piece& each) { return each.bytes == own.bytes; }))
        return api_.all_gather(own.data, parts[0].data, own.bytes, nccl_byte, comm_, on);
      for (const piece& each : parts) queue_broadcast(each, on);
    });
  }

 private:
  gpu_context& gpu() const { return gpu_context::of(card_); }

  void queue_broadcast(const piece& data, CUstream_st* on) const {
    if (data.bytes > 0) api_.broadcast(data.data, data.data, data.bytes, nccl_byte, data.peer, comm_, on);
  }

  template <class Calls>
  void as_group(const Calls& calls) const {
    CUstream_st* const on = current_stream(card_).native();
    const context_scope current(gpu());
    api_.group_start();
    try {
      calls(on);
    } catch (const error&) {
      api_.group_end.address();
      throw;
    }
    api_.group_end();
  }

  nccl_api api_;
  device card_;
  int rank_;
  nccl_api::comm comm_ = nullptr;
};

}  // namespace

std::string problem_with_nccl() try {
  [[maybe_unused]] const nccl_api loaded;
  return {};
} catch (const error& lack) {
  return lack.what();
}

std::unique_ptr<transport> start_nccl(messenger& host, device card) {
  return std::make_unique<nccl_transport>(host, card);
}

}  // namespace cupric::detail::ranks
