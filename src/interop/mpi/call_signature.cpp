#include "interop/mpi/call_signature.hpp"

#include <algorithm>
#include <array>

#include "base/element_types.hpp"
#include "base/shapes.hpp"
#include "base/text.hpp"
#include "cupric/error.hpp"

namespace cupric::detail::ranks {
namespace {

/// Without what may differ between ranks.
call_signature binding_part(call_signature made) {
  if (made.what == call::scatter) made.extents = {};
  const bool is_uneven = made.what == call::all_gather || made.what == call::exchange_halos;
  if (is_uneven && made.axis < made.extents.size()) made.extents[made.axis] = 0;
  return made;
}

}  // namespace

std::string to_text(const call_signature& made) {
  constexpr std::array operators{"sum", "prod", "max", "min"};
  const std::string data = concat(made.type, " of shape ", made.extents);
  switch (made.what) {
    case call::send: return concat("sends ", data);
    case call::receive: return concat("receives into ", data);
    case call::broadcast: return concat("broadcasts ", data, " from rank ", made.setting);
    case call::all_reduce: return concat("all-reduces ", data, " by ", operators.at(made.setting));
    case call::all_gather: return concat("all-gathers ", data);
    case call::scatter: return concat("scatters ", made.type, " from rank ", made.setting);
    default:
      return concat("exchanges halos of width ", made.setting, " along axis ", made.axis, " of ", data);
  }
}

bool agree(const call_signature& a, const call_signature& b) { return binding_part(a) == binding_part(b); }

void refuse_pair(int rank, const call_signature& made, int other_rank, const call_signature& other,
                 int more) {
  const std::string cause = concat("rank ", rank, ' ', made, ", but rank ", other_rank, ' ', other,
                                   more > 0 ? concat(", and ", more, " more differ too") : "");
  call_signature reshaped = other;
  if (made.what == call::send && other.what == call::receive) reshaped.what = call::send;
  reshaped.extents = made.extents;
  if (reshaped == made) throw shape_error(cause + "; give them matching shapes");
  throw error(cause + "; the ranks must make the same calls in the same order, with one element type");
}

std::vector<call_signature> agreed_by_all(messenger& host, const call_signature& own) {
  std::vector<call_signature> all = from_every_rank(host, own);
  const auto differs = [&](const call_signature& each) { return !agree(each, all[0]); };
  if (const auto odd = std::find_if(all.begin(), all.end(), differs); odd != all.end()) {
    refuse_pair(0, all[0], static_cast<int>(odd - all.begin()), *odd,
                static_cast<int>(std::count_if(odd + 1, all.end(), differs)));
  }
  return all;
}

}  // namespace cupric::detail::ranks
