#include <array>
#include <limits>

#include "base/shapes.hpp"
#include "base/text.hpp"
#include "cupric/error.hpp"
#include "exec/evaluate.hpp"
#include "interop/mpi/array_transfer.hpp"
#include "interop/mpi/call_signature.hpp"
#include "ops/building.hpp"
#include "ops/checks.hpp"
#include "runtime/stream/capture.hpp"

namespace cupric::detail::ranks {
namespace {

handle operand_for_ranks(const argument& x) {
  refuse_in_capture("a call of cupric::mpi");
  return graph::take(x);
}

void require_rank(int rank, int size) {
  if (rank < 0 || rank >= size)
    throw index_error(concat("there is no rank ", rank, "; they run from 0 to ", size - 1));
}

/// The type that transports reduce in its place.
dtype reduced_as(dtype type) {
  if (is_floating(type)) return arithmetic_type(type);
  return byte_size(type) >= 4 ? type : dtype::int32;
}

bool holds_its_halos(const call_signature& made) { return made.extents[made.axis] / 3 >= made.setting; }

[[noreturn]] void refuse_thin_slab(int rank, const call_signature& made) {
  throw shape_error(concat("rank ", rank, ' ', made, ", which leaves it fewer than ", made.setting,
                           " cells of its own between them; use fewer ranks or a narrower halo"));
}

}  // namespace

mpi::share share_of(std::int64_t count, int rank, int size) {
  if (count < 0) throw shape_error(concat("cannot share ", count, " rows; give a count of 0 or more"));
  return {start_of_share(count, size, rank), start_of_share(count, size, rank + 1)};
}

communicator::communicator(std::unique_ptr<messenger> host, const mpi::options& wanted)
    : host_(std::move(host)),
      transfer_(std::make_unique<array_transfer>(*host_, current_device(), wanted)),
      checks_(wanted.check) {}

communicator::~communicator() = default;

mpi::route communicator::route() const { return transfer_->route(); }

void communicator::send_receive(const argument* sent, int to, const argument* into, int from) const {
  std::vector<message> leaving, arriving;
  call_signature announced, expected;
  std::vector<piece> announcing, hearing;
  if (sent) {
    require_rank(to, size());
    announced = {call::send, *leaving.emplace_back(message{operand_for_ranks(*sent), to}).value};
    announcing = {piece_of(announced, to)};
  }
  call_signature heard;
  if (into) {
    require_rank(from, size());
    expected = heard = {call::send, *arriving.emplace_back(message{operand_for_ranks(*into), from}).value};
    check_writable(*arriving[0].value);
    hearing = {piece_of(heard, from)};
  }
  if ((sent && to == rank()) != (into && from == rank())) {
    throw error(concat("rank ", rank(),
                       " would wait for itself; name another rank, or name this one twice in send_receive"));
  }
  if (checks_) host_->exchange(announcing, hearing);
  // What does not fit is still taken, so that the sender goes on and later arrays arrive in step.
  if (heard != expected) arriving[0].value = allocated(heard.type, heard.extents, *arriving[0].value->place);
  if (heard.what == call::send) transfer_->exchange(leaving, arriving);
  if (heard == expected) return;
  expected.what = call::receive;
  refuse_pair(from, heard, rank(), expected);
}

void communicator::broadcast(const argument& x, int root) const {
  const handle array = operand_for_ranks(x);
  if (checks_) agreed_by_all(*host_, {call::broadcast, *array, root});
  require_rank(root, size());
  check_writable(*array);
  transfer_->broadcast(array, root);
}

handle communicator::all_reduce(const argument& x, mpi::op how) const {
  const handle value = operand_for_ranks(x);
  const dtype type = value->type;
  if (checks_) agreed_by_all(*host_, {call::all_reduce, *value, static_cast<int>(how)});
  if (is_complex(type) && how != mpi::op::sum)
    throw error(concat("all_reduce can only add ", type, "; use all_gather, and reduce its result"));
  handle result = transfer_->all_reduce(graph::as_type(value, reduced_as(type)), how);
  if (is_floating(type) && (how == mpi::op::max || how == mpi::op::min)) {
    // Neither MPI nor NCCL promises to keep a NaN.
    const handle saw_nan = transfer_->all_reduce(
        graph::as_type(build::apply(operation::isnan, value), dtype::uint8), mpi::op::max);
    result = build::where(graph::as_type(saw_nan, dtype::boolean), std::numeric_limits<float>::quiet_NaN(),
                          result);
  }
  return result->is_array() && result->type == type
             ? result
             : to_fresh_array(build::pass(graph::as_type(result, type)), type);
}

handle communicator::all_gather(const argument& x) const {
  handle value = operand_for_ranks(x);
  std::vector<std::int64_t> rows;
  for (const call_signature& each : agreed_by_all(*host_, {call::all_gather, *value}))
    rows.push_back(each.extents.empty() ? 1 : each.extents[0]);
  if (value->extents.empty()) value = build::reshape(value, 1);
  return transfer_->all_gather(value, rows);
}

handle communicator::scatter(const argument& x, int root) const {
  const handle value = operand_for_ranks(x);
  const std::vector<call_signature> signatures = agreed_by_all(*host_, {call::scatter, *value, root});
  require_rank(root, size());
  shape extents = signatures[root].extents;
  if (extents.empty())
    throw shape_error(concat("rank ", root, " scatters shape (), which has no rows; broadcast it instead"));
  const std::int64_t rows = extents[0];
  std::vector<message> leaving;
  const handle whole = rank() == root ? exec::stored_value(value) : handle();
  for (int each = 0; each < size(); ++each) {
    const auto [first, end] = share_of(rows, each, size());
    if (each == rank()) extents[0] = end - first;
    if (rank() == root) leaving.push_back({part_of(whole, 0, first, end - first), each});
  }
  handle own = allocated(value->type, extents, current_device());
  transfer_->exchange(leaving, {{own, root}});
  return own;
}

void communicator::exchange_halos(const argument& x, const mpi::halo_options& halo) const {
  const handle array = operand_for_ranks(x);
  check_writable(*array);
  if (halo.width < 0) throw shape_error(concat("the halo's width is ", halo.width, "; give 0 or more"));
  call_signature own(call::exchange_halos, *array, halo.width,
                     checked_axis(halo.axis, array->extents.size()));
  const auto beside = [&](int step) {
    const int other = rank() + step;
    return halo.periodic ? (other + size()) % size() : other < size() ? other : -1;
  };
  // Sends go down first and receives come from above first, so they pair up even if both are one rank.
  const std::array<int, 2> peers{halo.lower.value_or(beside(-1)), halo.upper.value_or(beside(1))};
  std::array<call_signature, 2> heard{own, own};
  std::vector<piece> announcing, hearing;
  for (const int side : {0, 1}) {
    if (peers[side] >= 0) require_rank(peers[side], size()), announcing.push_back(piece_of(own, peers[side]));
    if (peers[1 - side] >= 0) hearing.push_back(piece_of(heard[1 - side], peers[1 - side]));
  }
  if (checks_) host_->exchange(announcing, hearing);

  // Both ends of a link judge it alike, and the sound links still get their cells.
  const auto is_sound = [&](int side) {
    return peers[side] >= 0 && agree(own, heard[side]) && holds_its_halos(own) &&
           holds_its_halos(heard[side]);
  };
  const auto band = [&](int side, int depth) {
    const std::int64_t first =
        side == 0 ? depth * halo.width : array->extents[own.axis] - (depth + 1) * halo.width;
    return message{part_of(array, own.axis, first, halo.width), peers[side]};
  };
  std::vector<message> leaving, arriving;
  for (const int side : {0, 1}) {
    if (is_sound(side)) leaving.push_back(band(side, 1));
    if (is_sound(1 - side)) arriving.push_back(band(1 - side, 0));
  }
  transfer_->exchange(leaving, arriving);

  if (!holds_its_halos(own)) refuse_thin_slab(rank(), own);
  for (const int side : {0, 1}) {
    if (!agree(own, heard[side])) refuse_pair(rank(), own, peers[side], heard[side]);
    if (!holds_its_halos(heard[side])) refuse_thin_slab(peers[side], heard[side]);
  }
}

}  // namespace cupric::detail::ranks
