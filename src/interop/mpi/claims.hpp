// What each rank is about to do, so that a disagreement is an error on both sides and not a hang.
#pragma once

#include <string>
#include <vector>

#include "cupric/detail/ranks.hpp"
#include "expr/graph/node.hpp"

namespace cupric::detail::ranks {

enum class call : std::uint8_t { send, receive, broadcast, all_reduce, all_gather, scatter, exchange_halos };

/// Travels as bytes.
struct claim {
  claim() = default;
  claim(call what, const node& x, std::int64_t setting = 0, int axis = 0)
      : what(what), type(x.type), axis(axis), setting(setting), extents(x.extents) {}
  friend bool operator==(const claim&, const claim&) = default;

  call what = call::send;
  dtype type = dtype::none;
  int axis = 0;
  /// The root, the operator or the halo's width.
  std::int64_t setting = 0;
  shape extents;
};

std::string to_text(const claim& made);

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
bool agree(const claim& a, const claim& b);
/// `shape_error` if only the shapes are at fault.
[[noreturn]] void refuse_pair(int rank, const claim& made, int other_rank, const claim& other, int more = 0);
/// Every rank's claim. Unless they agree, every rank throws.
std::vector<claim> agreed_by_all(messenger& host, const claim& own);

}  // namespace cupric::detail::ranks
