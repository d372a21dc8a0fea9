// Expression graphs. Everything here but a node's shape and type is guarded by the library lock.
#pragma once

#include <array>
#include <memory>
#include <optional>
#include <span>

#include "base/element_types.hpp"
#include "base/index_map.hpp"
#include "base/shapes.hpp"
#include "cupric/detail/core.hpp"
#include "runtime/buffer.hpp"

namespace cupric::detail {

/// One node's use of another, linked into a list of all that use it.
struct edge {
  node* source = nullptr;
  node* user = nullptr;
  edge* next = nullptr;
  edge** link = nullptr;
};

/// What arrays share.
struct storage : buffer {
  using buffer::buffer;
  /// The expressions that read any view of it.
  edge* readers = nullptr;
};

enum class node_kind : std::uint8_t {
  /// An array: `data` and `placed`.
  stored,
  /// A scalar: `value`, or `long_value` if that is too short.
  constant,
  /// The int64 whose value is its own offset under `placed`.
  counter,
  /// Its input as `type`, broadcast to `extents`.
  convert,
  /// `op` of its inputs, which broadcast.
  apply,
  /// Its second input where the first is true, and its third elsewhere.
  select,
  /// The user's function number `function` of its inputs, which broadcast.
  call,
  /// The bytes of its input from `offset` on.
  field,
  /// Its input through `map`.
  view,
  /// Its input combined by `how` over the axes in `reduced`, which stay with extent 1. To locate an
  /// extreme, a second input gives each element's position.
  reduce,
};

struct node {
  node(node_kind is, dtype type, const shape& extents, std::int64_t size)
      : is(is), type(type), extents(extents), size(size) {}

  std::span<edge> inputs() const { return {edges, arity}; }
  const std::byte* constant_bytes() const { return long_value ? long_value.get() : value.data(); }
  node& input(int index) const { return *edges[index].source; }
  bool is_leaf() const { return arity == 0; }
  /// Whether its elements are just its input's, so that it costs nothing.
  bool only_rearranges() const {
    return is == node_kind::view || (is == node_kind::convert && input(0).type == type);
  }
  /// Whether it is an expression that only names an array.
  bool is_computed() const {
    return is == node_kind::convert && input(0).is == node_kind::stored && input(0).type == type &&
           input(0).extents == extents;
  }

  node_kind is;
  const dtype type;
  const shape extents;
  const std::int64_t size;
  /// None for what is made of scalars and counters alone.
  std::optional<device> place;

  std::uint8_t arity = 0;
  std::array<edge, 3> few_edges;
  std::unique_ptr<edge[]> many_edges;
  edge* edges = few_edges.data();
  /// The longest path to a leaf.
  int depth = 0;

  /// A node dies when no handle and no other node holds it.
  int handle_count = 1;
  int user_count = 0;
  /// A stored node's users are listed by its storage instead.
  edge* users = nullptr;

  operation op{};
  reduction how{};
  /// For a call or a custom reduction.
  int function = -1;
  int offset = 0;
  std::unique_ptr<std::byte[]> long_value;
  /// For a view: `map` runs past the end of an axis, which is right only for row-major data.
  bool flattens = false;
  axis_set reduced;
  std::shared_ptr<storage> data;
  union {
    layout placed;
    index_map map;
    number_bytes value{};
  };

  /// Which walk of the graph last came by, and what it noted.
  std::uint64_t last_walk = 0;
  int note = 0;
};

inline footprint footprint_of(const node& array) {
  return {array.extents.begin(), array.extents.size(), array.placed, byte_size(array.type)};
}

/// A number that no node's `last_walk` has yet.
std::uint64_t begin_walk();

/// Another handle to a live node.
handle share(node& held);

void add_input(node& user, node& source);
void replace_source(edge& use, node& source);
/// Makes an expression name the array that holds its value, and lets go of its operands.
void become_computed(node& expression, node& array);

}  // namespace cupric::detail
