// What each rank is about to do, so that a disagreement is an error on both sides and not a hang.
#pragma once

#include <string>
#include <vector>

#include "cupric/detail/ranks.hpp"
#include "expr/graph/node.hpp"

namespace cupric::detail::ranks {

enum class call : std::uint8_t { send, receive, broadcast, all_reduce, all_gather, scatter, exchange_halos };

/// Travels as bytes.
struct call_signature {
  call_signature() = default;
  call_signature(call what, const node& x, std::int64_t setting = 0, int axis = 0)
      : what(what), type(x.type), axis(axis), setting(setting), extents(x.extents) {}
  friend bool operator==(const call_signature&, const call_signature&) = default;

  call what = call::send;
  dtype type = dtype::none;
  int axis = 0;
  /// The root, the operator or the halo's width.
  std::int64_t setting = 0;
  shape extents;
};

std::string to_text(const call_signature& made);

template <class Record>
piece piece_of(Record& record, int peer) {
  static_assert(std::is_trivially_copyable_v<Record>);
  return {reinterpret_cast<char*>(&record), sizeof(Record), peer};
}

template <class Record>
std::vector<Record> from_every_rank(messenger& host, const Record& own) {
  std::vector<Record> all(host.size, own);
  std::vector<piece> parts;
  parts.reserve(all.size());
  for (int rank = 0; rank < host.size; ++rank) parts.push_back(piece_of(all[rank], rank));
  host.all_gather(parts);
  return all;
}

/// Whether they match in all that their call needs.
bool agree(const call_signature& a, const call_signature& b);
/// `shape_error` if only the shapes are at fault.
[[noreturn]] void refuse_pair(int rank, const call_signature& made, int other_rank,
                              const call_signature& other, int more = 0);
/// Every rank's call_signature. Unless they agree, every rank throws.
std::vector<call_signature> agreed_by_all(messenger& host, const call_signature& own);

}  // namespace cupric::detail::ranks
