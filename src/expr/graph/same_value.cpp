#include "expr/graph/same_value.hpp"

#include <cstring>

namespace cupric::detail::graph {
namespace {

constexpr int max_compared_nodes = 256;

template <class Kind>
bool same_kind(const Kind& a, const Kind& b, dtype type) {
  if constexpr (std::is_same_v<Kind, array_node>) return a.data == b.data && a.layout == b.layout;
  if constexpr (std::is_same_v<Kind, constant_node>)
    return std::memcmp(a.bytes(), b.bytes(), byte_size(type)) == 0;
  if constexpr (std::is_same_v<Kind, iota_node>) return a.layout == b.layout;
  if constexpr (std::is_same_v<Kind, apply_node>) return a.op == b.op;
  if constexpr (std::is_same_v<Kind, field_node>) return a.offset == b.offset;
  if constexpr (std::is_same_v<Kind, view_node>) return a.map == b.map && a.flattens == b.flattens;
  if constexpr (std::is_same_v<Kind, reduce_node>) return a.reduction == b.reduction && a.axes == b.axes;
  if constexpr (std::equality_comparable<Kind>) return a == b;
  return std::is_empty_v<Kind>;
}

bool only_names_input(const node& value) {
  return value.is<convert_node>() && value.input(0).type == value.type &&
         value.input(0).extents == value.extents;
}

bool is_opaque(const node& value) { return !value.is_leaf() && !value.can_be_rebuilt(); }

bool compare(const handle& a, const handle& b, int& budget) {
  if (a.get() == b.get()) return true;
  if (--budget < 0 || a->type != b->type || a->extents != b->extents) return false;
  const node_pin first(a), second(b);
  if (only_names_input(*a) && !is_opaque(*a)) return compare(share(a->input(0)), b, budget);
  if (only_names_input(*b) && !is_opaque(*b)) return compare(a, share(b->input(0)), budget);
  if (is_opaque(*a) || is_opaque(*b)) return false;
  // A user's function may read a device variable.
  if (a->kind.index() != b->kind.index() || a->arity != b->arity || a->users_function() >= 0) return false;
  const auto matches = [&]<class Kind>(const Kind& own) { return same_kind(own, *b->as<Kind>(), a->type); };
  if (!std::visit(matches, a->kind)) return false;
  for (int position = 0; position < a->arity; ++position) {
    if (!compare(share(a->input(position)), share(b->input(position)), budget)) return false;
  }
  return true;
}

}  // namespace

bool same_value(const handle& a, const handle& b) {
  int budget = max_compared_nodes;
  return compare(a, b, budget);
}

}  // namespace cupric::detail::graph
