// Expression graphs. Everything here but a node's shape and type is guarded by the library lock.
#pragma once

#include <array>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "base/element_types.hpp"
#include "base/index_map.hpp"
#include "base/shapes.hpp"
#include "cupric/detail/core.hpp"
#include "runtime/memory/buffer.hpp"
#include "runtime/stream/capture.hpp"

namespace cupric::detail {

/// One node's use of another, linked into a list of all that use it.
struct edge {
  node* source = nullptr;
  node* user = nullptr;
  edge* next = nullptr;
  edge** link = nullptr;
};

/// Code outside cupric that has a pointer into some storage, and may write through it.
class writer {
 public:
  /// A copy of an array in that storage, for an expression to read instead.
  virtual handle snapshot(node& array) const = 0;

 protected:
  ~writer() = default;
};

/// What arrays share.
struct storage : buffer {
  using buffer::buffer;
  /// The expressions that read any view of it.
  edge* readers = nullptr;
  /// While there are any, its elements can change at any time.
  std::vector<const writer*> outside_writers;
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
  /// Its input's running totals by `how` along the axis in `reduced`, which are exclusive if `mode` says so.
  /// A second input is true where they start again.
  scan,
  /// Its first input as an index below its second, counted from the end if negative. One out of range is
  /// reported, and gives 0.
  checked,

  // These index their first input by row-major position, and broadcast the others.
  /// The element at a position.
  gather,
  /// Where a value would go among the ascending elements: after its equals if `mode` says so.
  search,
  /// Puts a value at a position by `mode`, where a condition holds. It is only ever a goal.
  scatter,
  /// Packs the values for which a condition holds, and writes how many to its second input. Also only a goal.
  compact,

  /// Stands for the node that `later` gives when it is first needed. It is never an input.
  deferred,
};

/// How a scattered value meets the element that is there. `count` adds 1. `add_floats` adds doubles that were
/// floats, so a block may total its own share in float first.
enum class scatter_mode : std::uint8_t { store, add, count, max, add_floats };

/// Whether an expression is what a capture assigned to a variable, so that each launch gives it new values.
enum class graph_result : std::uint8_t { no, captured, launched };

/// A value whose shape takes work to find, or that may be written to instead of being read.
struct deferred_value {
  virtual ~deferred_value() = default;
  /// The same node every time.
  virtual const handle& value() = 0;
};

struct node {
  node(node_kind is, dtype type, const shape& extents, std::int64_t size)
      : is(is), type(type), extents(extents), size(size) {}

  std::span<edge> inputs() const { return {edges, arity}; }
  const std::byte* constant_bytes() const { return long_value ? long_value.get() : value.data(); }
  /// Of a stored node.
  std::byte* first_element() const { return data->data() + layout.offset * byte_size(type); }
  node& input(int index) const { return *edges[index].source; }
  bool is_leaf() const { return arity == 0; }
  bool is_sink() const { return is == node_kind::scatter || is == node_kind::compact; }
  bool combines() const { return is == node_kind::reduce || is == node_kind::scan; }
  /// How many of its first inputs it takes whole, from memory.
  int indexed_inputs() const { return is == node_kind::compact ? 2 : is >= node_kind::gather; }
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
  reduce_op reduction{};
  std::uint8_t mode = 0;
  /// For a call, or a custom reduction or scan.
  int function = -1;
  int offset = 0;
  std::unique_ptr<std::byte[]> long_value;
  std::unique_ptr<deferred_value> later;
  /// For a view: `map` runs past the end of an axis, which is right only for row-major data.
  bool flattens = false;
  axis_set reduced;
  std::shared_ptr<storage> data;
  union {
    strided_layout layout;
    index_map map;
    number_bytes value{};
  };

  /// The number of the capture that it was written in, or 0.
  std::uint32_t capture = active_capture_number;
  graph_result in_graph = graph_result::no;
  /// For a stored node: how many writes to other elements have had to check it.
  std::int64_t writes_missed = 0;

  /// Which walk of the graph last came by, and what it noted.
  std::uint64_t last_walk = 0;
  int note = 0;
};

inline footprint footprint_of(const node& array) {
  return {array.extents.begin(), array.extents.size(), array.layout, byte_size(array.type)};
}

inline shape shape_of(const argument& x) { return shape_of(x.given ? *x.given : *x.kept); }

/// The node that a handle stands for.
inline node& resolved(const handle& x) { return x->later ? *x->later->value() : *x; }
inline byte_range bytes_reached(const footprint& reach) {
  return {static_cast<std::size_t>(reach.first), static_cast<std::size_t>(reach.last + reach.size)};
}
inline byte_range bytes_reached(const node& array) { return bytes_reached(footprint_of(array)); }

/// What a use on that stream is ordered by. Only on streams that the user chose is work on different slices
/// of an array meant to overlap.
inline byte_range bytes_ordered(const node& array, const stream& on) {
  return on.is_attached() && array.size > 0 ? bytes_reached(array) : byte_range();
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
