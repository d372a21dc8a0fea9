#include "interop/mpi/array_transfer.hpp"

#include <algorithm>
#include <atomic>
#include <deque>

#include "cupric/borrow.hpp"
#include "cupric/memory.hpp"
#include "exec/settle.hpp"
#include "ops/building.hpp"
#include "runtime/memory/transfer.hpp"

namespace cupric::detail::ranks {
namespace {

using build::pass;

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
    // MPI knows no streams.
    if (!is_queued_ && x->place->is_gpu()) current_stream(*x->place).synchronize();
    return {static_cast<char*>(lent.first_element()), x->size * byte_size(x->type), peer};
  }

 private:
  bool is_queued_;
  std::deque<byte_loan> loans_;
};

std::vector<piece> cut_up(const std::vector<piece>& wholes) {
  const std::int64_t most = largest_piece;
  std::vector<piece> pieces;
  for (const piece& whole : wholes) {
    for (std::int64_t done = 0; done < whole.bytes; done += most)
      pieces.push_back({whole.data + done, std::min(most, whole.bytes - done), whole.peer});
  }
  return pieces;
}

/// False unless both lie in order on one GPU, where a plain copy spares compiling a kernel.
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

std::int64_t set_largest_piece(std::int64_t bytes) { return largest_piece.exchange(bytes); }

handle allocated(dtype type, const shape& extents, device place) {
  return graph::allocate(type, extents, place);
}

handle part_of(const handle& x, int axis, std::int64_t first, std::int64_t count) {
  return build::narrow(x, axis, first, count);
}

device array_transfer::carrying_place(device of_array) const {
  return route() == mpi::route::nccl ? own_ : route() == mpi::route::staged ? device::cpu() : of_array;
}

bool array_transfer::can_travel_as_it_is(const node& x) const {
  return x.is_array() && *x.place == carrying_place(*x.place) && !needs_message_buffer(*x.place) &&
         is_row_major(x.extents, x.layout());
}

handle array_transfer::transfer_buffer(dtype type, const shape& extents, device home) const {
  const device place = carrying_place(home);
  if (needs_message_buffer(place)) return buffers_.take(type, extents, place);
  if (place.is_gpu() || home.is_cpu()) return allocated(type, extents, place);
  const device_scope its(home);
  return make_special(type, extents, memory_kind::pinned);
}

handle array_transfer::copy_for_transfer(const handle& x) const {
  handle copy = transfer_buffer(x->type, x->extents, *x->place);
  copy_between(copy, x);
  return copy;
}

handle array_transfer::brought_to(device home, const handle& x) const {
  if (*x->place == home && !needs_message_buffer(home)) return x;
  handle there = allocated(x->type, x->extents, home);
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
  std::vector<message> leaving = sent, arriving = received;
  for (auto& [x, peer] : leaving) {
    if (!can_travel_as_it_is(*x) || (x->size > 0 && is_overwritten(*x))) x = copy_for_transfer(x);
  }
  for (auto& [x, peer] : arriving) {
    if (!can_travel_as_it_is(*x)) x = transfer_buffer(x->type, x->extents, *x->place);
  }
  {
    lent_arrays lent(route());
    std::vector<piece> out, in;
    for (const auto& [x, peer] : leaving) out.push_back(lent.lend(x, false, peer));
    for (const auto& [x, peer] : arriving) in.push_back(lent.lend(x, true, peer));
    carrier().exchange(cut_up(out), cut_up(in));
  }
  for (std::size_t index = 0; index < received.size(); ++index)
    copy_between(received[index].value, arriving[index].value);
}

void array_transfer::broadcast(const handle& x, int root) const {
  const bool sends = root == host_.rank;
  const handle carried = can_travel_as_it_is(*x) ? x
                         : sends                 ? copy_for_transfer(x)
                                                 : transfer_buffer(x->type, x->extents, *x->place);
  {
    lent_arrays lent(route());
    for (const piece& each : cut_up({lent.lend(carried, !sends, root)})) carrier().broadcast(each);
  }
  if (!sends) copy_between(x, carried);
}

handle array_transfer::all_reduce(const handle& x, mpi::op how) const {
  const handle carried = copy_for_transfer(x);
  {
    lent_arrays lent(route());
    const dtype type = real_part(x->type);
    for (const piece& each : cut_up({lent.lend(carried, true, 0)}))
      carrier().all_reduce(each.data, static_cast<int>(each.bytes / byte_size(type)), type, how);
  }
  return brought_to(*x->place, carried);
}

handle array_transfer::all_gather(const handle& x, const std::vector<std::int64_t>& rows) const {
  shape extents = x->extents;
  extents[0] = 0;
  std::vector<std::int64_t> starts;
  starts.reserve(rows.size());
  for (const std::int64_t count : rows) starts.push_back(std::exchange(extents[0], extents[0] + count));
  const handle carried = transfer_buffer(x->type, extents, *x->place);
  copy_between(part_of(carried, 0, starts[host_.rank], rows[host_.rank]), x);
  if (carried->size > 0) {
    lent_arrays lent(route());
    const piece whole = lent.lend(carried, true, 0);
    const std::int64_t row_bytes = whole.bytes / extents[0];
    std::vector<piece> parts;
    parts.reserve(host_.size);
    for (int rank = 0; rank < host_.size; ++rank)
      parts.push_back({whole.data + starts[rank] * row_bytes, rows[rank] * row_bytes, rank});
    if (whole.bytes <= largest_piece) {
      carrier().all_gather(parts);
    } else {
      for (const piece& each : cut_up(parts)) carrier().broadcast(each);
    }
  }
  return brought_to(*x->place, carried);
}

}  // namespace cupric::detail::ranks
