// Checks each call, and compares it with the other ranks' before any element is sent.
#include <algorithm>
#include <array>
#include <limits>
#include <string>
#include <vector>

#include "base/element_types.hpp"
#include "base/shapes.hpp"
#include "base/text.hpp"
#include "cupric/error.hpp"
#include "exec/evaluate.hpp"
#include "interop/mpi/array_transfer.hpp"
#include "ops/building.hpp"
#include "runtime/stream/capture.hpp"

namespace cupric::detail::ranks {
namespace {

enum class call : std::uint8_t { send, receive, broadcast, all_reduce, all_gather, scatter, exchange_halos };

/// What a rank is about to do. Ranks exchange these as bytes, so that a mismatch is an error and not a hang.
struct call_signature {
  call_signature() = default;
  call_signature(call kind, const node& x, std::int64_t parameter = 0, int axis = 0)
      : kind(kind), type(x.type), axis(axis), parameter(parameter), extents(x.extents) {}
  friend bool operator==(const call_signature&, const call_signature&) = default;

  call kind = call::send;
  dtype type = dtype::none;
  int axis = 0;
  /// The root, the operator or the halo's width.
  std::int64_t parameter = 0;
  shape extents;
};

/// Without what may differ between ranks.
call_signature compared_part(call_signature own) {
  if (own.kind == call::scatter) own.extents = {};
  const bool is_uneven = own.kind == call::all_gather || own.kind == call::exchange_halos;
  if (is_uneven && own.axis < own.extents.size()) own.extents[own.axis] = 0;
  return own;
}

std::string to_text(const call_signature& own) {
  constexpr std::array operators{"sum", "prod", "max", "min"};
  const std::string data = concat(own.type, " of shape ", own.extents);
  switch (own.kind) {
    case call::send: return concat("sends ", data);
    case call::receive: return concat("receives into ", data);
    case call::broadcast: return concat("broadcasts ", data, " from rank ", own.parameter);
    case call::all_reduce: return concat("all-reduces ", data, " by ", operators.at(own.parameter));
    case call::all_gather: return concat("all-gathers ", data);
    case call::scatter: return concat("scatters ", own.type, " from rank ", own.parameter);
    default:
      return concat("exchanges halos of width ", own.parameter, " along axis ", own.axis, " of ", data);
  }
}

/// Whether they match in all that their call needs.
bool agree(const call_signature& a, const call_signature& b) { return compared_part(a) == compared_part(b); }

/// Throws `shape_error` if only the shapes differ.
[[noreturn]] void refuse_mismatch(int rank, const call_signature& own, int other_rank,
                                  const call_signature& other, int more = 0) {
  const std::string cause = concat("rank ", rank, ' ', own, ", but rank ", other_rank, ' ', other,
                                   more > 0 ? concat(", and ", more, " more differ too") : "");
  call_signature reshaped = other;
  if (own.kind == call::send && other.kind == call::receive) reshaped.kind = call::send;
  reshaped.extents = own.extents;
  if (reshaped == own) throw shape_error(cause + "; give them matching shapes");
  throw error(cause + "; the ranks must make the same calls in the same order, with one element type");
}

/// Gathers every rank's signature. Unless they agree, every rank throws.
std::vector<call_signature> gather_signatures(messenger& host, const call_signature& own) {
  std::vector<call_signature> all = gather_records(host, own);
  const auto differs = [&](const call_signature& each) { return !agree(each, all[0]); };
  if (const auto other = std::find_if(all.begin(), all.end(), differs); other != all.end()) {
    refuse_mismatch(0, all[0], static_cast<int>(other - all.begin()), *other,
                    static_cast<int>(std::count_if(other + 1, all.end(), differs)));
  }
  return all;
}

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

bool holds_its_halos(const call_signature& own) { return own.extents[own.axis] / 3 >= own.parameter; }

[[noreturn]] void refuse_narrow_slab(int rank, const call_signature& own) {
  throw shape_error(concat("rank ", rank, ' ', own, ", which leaves it fewer than ", own.parameter,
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
  std::vector<message> outgoing, incoming;
  call_signature local, expected;
  std::vector<piece> signatures_out, signatures_in;
  if (sent) {
    require_rank(to, size());
    local = {call::send, *outgoing.emplace_back(message{operand_for_ranks(*sent), to}).value};
    signatures_out = {piece_of(local, to)};
  }
  call_signature remote;
  if (into) {
    require_rank(from, size());
    expected = remote = {call::send, *incoming.emplace_back(message{operand_for_ranks(*into), from}).value};
    check_writable(*incoming[0].value);
    signatures_in = {piece_of(remote, from)};
  }
  if ((sent && to == rank()) != (into && from == rank())) {
    throw error(concat("rank ", rank(),
                       " would wait for itself; name another rank, or name this one twice in send_receive"));
  }
  if (checks_) host_->exchange(signatures_out, signatures_in);
  // What does not fit is still taken, so that the sender goes on and later arrays arrive in step.
  if (remote != expected)
    incoming[0].value = graph::allocate(remote.type, remote.extents, *incoming[0].value->place);
  if (remote.kind == call::send) transfer_->exchange(outgoing, incoming);
  if (remote == expected) return;
  expected.kind = call::receive;
  refuse_mismatch(from, remote, rank(), expected);
}

void communicator::broadcast(const argument& x, int root) const {
  const handle array = operand_for_ranks(x);
  if (checks_) gather_signatures(*host_, {call::broadcast, *array, root});
  require_rank(root, size());
  check_writable(*array);
  transfer_->broadcast(array, root);
}

handle communicator::all_reduce(const argument& x, mpi::op op) const {
  const handle value = operand_for_ranks(x);
  const dtype type = value->type;
  if (checks_) gather_signatures(*host_, {call::all_reduce, *value, static_cast<int>(op)});
  if (is_complex(type) && op != mpi::op::sum)
    throw error(concat("all_reduce can only add ", type, "; use all_gather, and reduce its result"));
  handle result = transfer_->all_reduce(graph::as_type(value, reduced_as(type)), op);
  if (is_floating(type) && (op == mpi::op::max || op == mpi::op::min)) {
    // Neither MPI nor NCCL promises to keep a NaN.
    const handle saw_nan = transfer_->all_reduce(
        graph::as_type(build::apply(operation::isnan, value), dtype::uint8), mpi::op::max);
    result = build::where(graph::as_type(saw_nan, dtype::boolean), std::numeric_limits<float>::quiet_NaN(),
                          result);
  }
  return result->is_array() && result->type == type
             ? result
             : to_fresh_array(pass(graph::as_type(result, type)), type);
}

handle communicator::all_gather(const argument& x) const {
  handle value = operand_for_ranks(x);
  std::vector<std::int64_t> rows;
  for (const call_signature& each : gather_signatures(*host_, {call::all_gather, *value}))
    rows.push_back(each.extents.empty() ? 1 : each.extents[0]);
  if (value->extents.empty()) value = build::reshape(value, 1);
  return transfer_->all_gather(value, rows);
}

handle communicator::scatter(const argument& x, int root) const {
  const handle value = operand_for_ranks(x);
  const std::vector<call_signature> signatures = gather_signatures(*host_, {call::scatter, *value, root});
  require_rank(root, size());
  shape extents = signatures[root].extents;
  if (extents.empty())
    throw shape_error(concat("rank ", root, " scatters shape (), which has no rows; broadcast it instead"));
  const std::int64_t rows = extents[0];
  std::vector<message> outgoing;
  const handle whole = rank() == root ? exec::stored_value(value) : handle();
  for (int each = 0; each < size(); ++each) {
    const auto [first, end] = share_of(rows, each, size());
    if (each == rank()) extents[0] = end - first;
    if (rank() == root) outgoing.push_back({build::narrow(whole, 0, first, end - first), each});
  }
  handle own = graph::allocate(value->type, extents, current_device());
  transfer_->exchange(outgoing, {{own, root}});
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
  std::array<call_signature, 2> remote{own, own};
  std::vector<piece> signatures_out, signatures_in;
  for (const int side : {0, 1}) {
    if (peers[side] >= 0)
      require_rank(peers[side], size()), signatures_out.push_back(piece_of(own, peers[side]));
    if (peers[1 - side] >= 0) signatures_in.push_back(piece_of(remote[1 - side], peers[1 - side]));
  }
  if (checks_) host_->exchange(signatures_out, signatures_in);

  // Both ends of a link reach the same verdict, and the valid links still get their cells.
  const auto is_valid = [&](int side) {
    return peers[side] >= 0 && agree(own, remote[side]) && holds_its_halos(own) &&
           holds_its_halos(remote[side]);
  };
  const auto band = [&](int side, int depth) {
    const std::int64_t first =
        side == 0 ? depth * halo.width : array->extents[own.axis] - (depth + 1) * halo.width;
    return message{build::narrow(array, own.axis, first, halo.width), peers[side]};
  };
  std::vector<message> outgoing, incoming;
  for (const int side : {0, 1}) {
    if (is_valid(side)) outgoing.push_back(band(side, 1));
    if (is_valid(1 - side)) incoming.push_back(band(1 - side, 0));
  }
  transfer_->exchange(outgoing, incoming);

  if (!holds_its_halos(own)) refuse_narrow_slab(rank(), own);
  for (const int side : {0, 1}) {
    if (!agree(own, remote[side])) refuse_mismatch(rank(), own, peers[side], remote[side]);
    if (!holds_its_halos(remote[side])) refuse_narrow_slab(peers[side], remote[side]);
  }
}

}  // namespace cupric::detail::ranks
