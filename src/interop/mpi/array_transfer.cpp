#include "interop/mpi/array_transfer.hpp"

#include <algorithm>
#include <atomic>
#include <bit>
#include <deque>

#include "cupric/borrow.hpp"
#include "cupric/memory.hpp"
#include "exec/settle.hpp"
#include "ops/building.hpp"
#include "runtime/driver/gpu_context.hpp"
#include "runtime/memory/transfer.hpp"
#include "runtime/stream/deferred.hpp"

namespace cupric::detail::ranks {
namespace {

constexpr std::int64_t smallest_message_buffer = 64 << 10, max_bytes_cached = 256 << 20;

handle allocate_outside_pool(std::int64_t bytes, device place) {
  gpu_context& gpu = gpu_context::of(place);
  const context_scope current(gpu);
  void* block = nullptr;
  CUPRIC_DRIVER(cuMemAlloc_v2, &block, in_whole_chunks(bytes));
  const auto give_back = [&gpu](void* memory) {
    ignoring_errors([&] {
      const context_scope its(gpu);
      CUPRIC_DRIVER(cuMemFree_v2, memory);
    });
  };
  pointer_options options{.device = place,
                          .owner = std::unique_ptr<void, decltype(give_back)>(block, give_back)};
  return wrap_memory(dtype::uint8, block, bytes, options);
}

constinit std::atomic<std::int64_t> largest_piece = 1 << 30;

struct byte_loan : loan {
  using loan::first_element;
  using loan::loan;
};

/// The memory of the arrays in one call.
class lent_arrays {
 public:
  explicit lent_arrays(mpi::route route) : is_queued_(route == mpi::route::nccl) {}

  piece lend(const handle& x, bool writes, int peer) {
    const byte_loan& lent = loans_.emplace_back(pass(x), writes);
    // MPI is not stream-ordered.
    if (!is_queued_ && x->place->is_gpu()) current_stream(*x->place).synchronize();
    return {static_cast<char*>(lent.first_element()), x->size * byte_size(x->type), peer};
  }

 private:
  bool is_queued_;
  std::deque<byte_loan> loans_;
};

std::vector<piece> split_pieces(const std::vector<piece>& wholes) {
  const std::int64_t most = largest_piece;
  std::vector<piece> pieces;
  for (const piece& whole : wholes) {
    for (std::int64_t done = 0; done < whole.bytes; done += most)
      pieces.push_back({whole.data + done, std::min(most, whole.bytes - done), whole.peer});
  }
  return pieces;
}

/// False unless both are contiguous on one GPU, where a plain copy spares compiling a kernel.
bool copy_bytes(const node& destination, const node& source) {
  const auto is_dense = [](const node& x) {
    return x.is_array() && x.size > 0 && is_row_major(x.extents, x.layout());
  };
  if (!is_dense(destination) || !is_dense(source) || destination.place->is_cpu() ||
      destination.place != source.place || destination.data() == source.data())
    return false;
  exec::settle_readers(destination);
  transfer(*destination.data(), bytes_reached(destination).first, *source.data(), bytes_reached(source).first,
           source.size * byte_size(source.type));
  return true;
}

void copy_between(const handle& destination, const handle& source) {
  if (destination.get() != source.get() && !copy_bytes(*destination, *source))
    queue_copy(pass(destination), pass(source));
}

}  // namespace

handle array_transfer::message_buffer(dtype type, const shape& extents, device gpu) const {
  const auto bytes = static_cast<std::int64_t>(graph::storage_for(type, checked_size(extents), gpu)->bytes());
  return graph::stored(block_of_at_least(bytes, gpu)->data(), type, extents, row_major(extents));
}

handle array_transfer::block_of_at_least(std::int64_t bytes, device gpu) const {
  const auto is_idle = [](const handle& block) { return block->data().use_count() == 1; };
  for (const handle& block : cached_) {
    if (is_idle(block) && *block->place == gpu && block->size >= bytes) return block;
  }
  std::erase_if(cached_, is_idle);
  // Powers of two, so that messages that grow seldom need a new one.
  const auto rounded =
      static_cast<std::int64_t>(std::bit_ceil<std::uint64_t>(std::max(bytes, smallest_message_buffer)));
  std::int64_t spare = max_bytes_cached;
  for (const handle& block : cached_) spare -= block->size;
  if (bytes > spare || rounded > spare) return allocate_outside_pool(std::max<std::int64_t>(bytes, 1), gpu);
  return cached_.emplace_back(allocate_outside_pool(rounded, gpu));
}

std::int64_t set_largest_piece(std::int64_t bytes) { return largest_piece.exchange(bytes); }

device array_transfer::transfer_device(device of_array) const {
  return route() == mpi::route::nccl ? own_ : route() == mpi::route::staged ? device::cpu() : of_array;
}

bool array_transfer::needs_no_copy(const node& x) const {
  return x.is_array() && *x.place == transfer_device(*x.place) && !needs_message_buffer(*x.place) &&
         is_row_major(x.extents, x.layout());
}

handle array_transfer::transfer_buffer(dtype type, const shape& extents, device home) const {
  const device place = transfer_device(home);
  if (needs_message_buffer(place)) return message_buffer(type, extents, place);
  if (place.is_gpu() || home.is_cpu()) return graph::allocate(type, extents, place);
  const device_scope its(home);
  return make_special(type, extents, memory_kind::pinned);
}

handle array_transfer::copy_for_transfer(const handle& x) const {
  handle copy = transfer_buffer(x->type, x->extents, *x->place);
  copy_between(copy, x);
  return copy;
}

handle array_transfer::moved_to(device home, const handle& x) const {
  if (*x->place == home && !needs_message_buffer(home)) return x;
  handle there = graph::allocate(x->type, x->extents, home);
  copy_between(there, x);
  return there;
}

void array_transfer::exchange(const std::vector<message>& sent, const std::vector<message>& received) const {
  const auto is_overwritten = [&](const node& x) {
    const byte_range read = bytes_reached(x);
    return std::any_of(received.begin(), received.end(), [&](const message& each) {
      if (each.value->data() != x.data() || each.value->size == 0) return false;
      const byte_range written = bytes_reached(*each.value);
      return written.first < read.end && read.first < written.end;
    });
  };
  std::vector<message> outgoing = sent, incoming = received;
  for (auto& [x, peer] : outgoing) {
    if (!needs_no_copy(*x) || (x->size > 0 && is_overwritten(*x))) x = copy_for_transfer(x);
  }
  for (auto& [x, peer] : incoming) {
    if (!needs_no_copy(*x)) x = transfer_buffer(x->type, x->extents, *x->place);
  }
  {
    lent_arrays lent(route());
    std::vector<piece> out, in;
    for (const auto& [x, peer] : outgoing) out.push_back(lent.lend(x, false, peer));
    for (const auto& [x, peer] : incoming) in.push_back(lent.lend(x, true, peer));
    active_transport().exchange(split_pieces(out), split_pieces(in));
  }
  for (std::size_t index = 0; index < received.size(); ++index)
    copy_between(received[index].value, incoming[index].value);
}

void array_transfer::broadcast(const handle& x, int root) const {
  const bool sends = root == host_.rank;
  const handle buffer = needs_no_copy(*x) ? x
                        : sends           ? copy_for_transfer(x)
                                          : transfer_buffer(x->type, x->extents, *x->place);
  {
    lent_arrays lent(route());
    for (const piece& each : split_pieces({lent.lend(buffer, !sends, root)}))
      active_transport().broadcast(each);
  }
  if (!sends) copy_between(x, buffer);
}

handle array_transfer::all_reduce(const handle& x, mpi::op op) const {
  const handle buffer = copy_for_transfer(x);
  {
    lent_arrays lent(route());
    const dtype type = real_part(x->type);
    for (const piece& each : split_pieces({lent.lend(buffer, true, 0)}))
      active_transport().all_reduce(each.data, static_cast<int>(each.bytes / byte_size(type)), type, op);
  }
  return moved_to(*x->place, buffer);
}

handle array_transfer::all_gather(const handle& x, const std::vector<std::int64_t>& rows) const {
  shape extents = x->extents;
  extents[0] = 0;
  std::vector<std::int64_t> starts;
  starts.reserve(rows.size());
  for (const std::int64_t count : rows) starts.push_back(std::exchange(extents[0], extents[0] + count));
  const handle buffer = transfer_buffer(x->type, extents, *x->place);
  copy_between(build::narrow(buffer, 0, starts[host_.rank], rows[host_.rank]), x);
  if (buffer->size > 0) {
    lent_arrays lent(route());
    const piece whole = lent.lend(buffer, true, 0);
    const std::int64_t row_bytes = whole.bytes / extents[0];
    std::vector<piece> parts;
    parts.reserve(host_.size);
    for (int rank = 0; rank < host_.size; ++rank)
      parts.push_back({whole.data + starts[rank] * row_bytes, rows[rank] * row_bytes, rank});
    if (whole.bytes <= largest_piece) {
      active_transport().all_gather(parts);
    } else {
      for (const piece& each : split_pieces(parts)) active_transport().broadcast(each);
    }
  }
  return moved_to(*x->place, buffer);
}

}  // namespace cupric::detail::ranks
