// Expression graphs, which threads may share.
//
// Arrays, scalars and every node's type, shape and device never change. An expression's kind and inputs
// change when it is computed, so read them only while it is pinned.
#pragma once

#include <array>
#include <optional>
#include <span>
#include <vector>

#include "base/lock.hpp"
#include "expr/graph/composite.hpp"
#include "expr/graph/node_kinds.hpp"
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

struct use_list {
  spin_lock lock;
  edge* first = nullptr;
};

/// Code outside cupric that has a pointer into some storage, and may write through it at any time.
struct outside_writer {
  const void* loan;
  footprint written;
  /// Work on that stream, the host if it is null, or with neither, code that keeps its own order.
  std::optional<stream*> on;
};

/// Elements that follow from their positions, and that have not been written to their storage yet.
struct pending_elements {
  virtual ~pending_elements() = default;
  /// An expression for a view of them that reads no memory, or null if they should be stored.
  virtual handle expression_for(const node& view, bool is_temporary) = 0;
  virtual void fill(const std::shared_ptr<storage>& data) = 0;
};

/// What arrays share.
struct storage : buffer {
  using buffer::buffer;
  /// The expressions that read any view of it. Its lock guards `outside_writers` too.
  use_list readers;
  std::vector<outside_writer> outside_writers;
  /// While there are some: gives the copy of an array that a new expression must read instead, or null.
  std::atomic<handle (*)(node&)> snapshot = nullptr;
  /// Anything that must end with it.
  std::shared_ptr<void> attachment;
  /// The routine that filled it, for `explain`, until it is written again.
  std::atomic<const char*> made_by = nullptr;
  /// Until it is filled, no expression reads it. `graph::take` sees to that.
  std::atomic<bool> is_pending = false;
  std::unique_ptr<pending_elements> pending;
};

/// Whether an expression is what a capture assigned to a variable, so that each launch gives it new values.
enum class graph_result : std::uint8_t { no, captured, launched };

/// A readers-writer lock. Whoever evaluates an expression pins it, and computing it for good locks it.
class node_lock {
 public:
  /// Fails while it is locked, and while a writer waits unless it `overtakes_writers`.
  bool try_pin(bool overtakes_writers);
  void unpin() { state_.fetch_sub(1, std::memory_order_release); }
  /// Turns the caller's pin into the lock, if it is the only one.
  bool try_upgrade();
  void lock();
  /// For a node that no other thread can reach yet.
  void lock_unshared() { state_.store(locked, std::memory_order_relaxed); }
  void unlock() { state_.store(0, std::memory_order_release); }

 private:
  static constexpr std::uint32_t locked = 1U << 31, wanted = 1U << 30;
  /// The lower bits count pins. Nothing changes it while it is locked.
  std::atomic<std::uint32_t> state_ = 0;
};

struct node {
  template <class Kind>
  node(Kind&& kind, dtype type, const shape& extents, std::int64_t size)
      : kind(std::forward<Kind>(kind)),
        type(type),
        extents(extents),
        size(size),
        is_array_(std::is_same_v<Kind, array_node>),
        is_deferred_(std::is_same_v<Kind, deferred_node>),
        is_leaf_(is_array_ || is_deferred_ || std::is_same_v<Kind, constant_node> ||
                 std::is_same_v<Kind, iota_node>) {}

  /// Every statement makes and drops a few nodes, so each thread keeps a short free list.
  static void* operator new(std::size_t bytes);
  static void operator delete(void* memory) noexcept;

  bool is_array() const { return is_array_; }
  bool is_pending_array() const { return is_array_ && data()->is_pending.load(std::memory_order_acquire); }
  bool is_leaf() const { return is_leaf_; }
  /// Whether it is an expression that only names an array.
  bool is_computed() const { return names_array.load(std::memory_order_relaxed); }
  /// Null unless it is deferred.
  deferred_value* deferred() const { return is_deferred_ ? as<deferred_node>()->value.get() : nullptr; }

  // Of an array.
  const std::shared_ptr<storage>& data() const { return array().data; }
  const strided_layout& layout() const { return array().layout; }
  std::byte* first_element() const { return data()->data() + layout().offset * byte_size(type); }
  bool is_contiguous_array() const { return is_array() && is_row_major(extents, layout()); }

  int reference_count() const { return references.load(std::memory_order_acquire); }
  /// Whether the caller's handle is all that holds it.
  bool is_unique() const { return reference_count() == 1; }

  // Only while it is pinned.
  /// The composite function that it is still a part of, or null.
  const char* part_of() const { return is_leaf_ || is_computed() ? nullptr : made_in; }
  template <class... Kinds>
  bool is() const {
    return (std::holds_alternative<Kinds>(kind) || ...);
  }
  template <class Kind>
  const Kind* as() const {
    return std::get_if<Kind>(&kind);
  }
  std::span<edge> inputs() const { return {edges, arity}; }
  node& input(int index) const { return *edges[index].source; }
  bool is_sink() const { return is<scatter_node, compact_node>(); }
  bool combines() const { return is<reduce_node, scan_node>(); }
  /// How many of its first inputs it takes whole, from memory.
  int indexed_inputs() const {
    return is<routine_node>()   ? arity
           : is<compact_node>() ? 2
                                : is<gather_node, search_node, scatter_node, shift_node>();
  }
  /// The number of the user's function that it calls, or -1.
  int users_function() const;
  /// Whether its elements are just its input's, so that it costs nothing.
  bool only_rearranges() const { return is<view_node>() || (is<convert_node>() && input(0).type == type); }
  bool is_rotation() const { return is<shift_node>() && as<shift_node>()->rule == edge_rule::rotate; }
  /// Whether a new expression may use its inputs in its place. A graph's launches would change those.
  bool can_be_rebuilt() const { return !is_capturing() || capture == active_capture_number; }

  node_kind kind;
  const dtype type;
  const shape extents;
  const std::int64_t size;
  /// None for what is made of scalars and iotas alone.
  std::optional<device> place;
  /// The composite function that made an expression, or null.
  const char* const made_in = composite::current();

  std::uint8_t arity = 0;
  std::array<edge, 3> few_edges;
  std::unique_ptr<edge[]> many_edges;
  edge* edges = few_edges.data();
  node_lock access;
  std::atomic<bool> names_array = false;
  /// The longest path to a leaf.
  std::atomic<int> depth = 0;

  /// Its handles and the edges that lead to it. It dies at 0.
  std::atomic<int> references = 1;
  /// An array's users are listed by its storage instead.
  use_list users;
  node* next_dead = nullptr;

  /// The number of the capture that it was written in, or 0.
  std::atomic<std::uint32_t> capture = active_capture_number;
  std::atomic<graph_result> in_graph = graph_result::no;
  /// For an array, under its readers' lock: how many writes to other elements have had to check it.
  std::int64_t writes_missed = 0;

 private:
  const array_node& array() const {
    if (!is<array_node>()) __builtin_unreachable();
    return *as<array_node>();
  }

  const bool is_array_, is_deferred_, is_leaf_;
};

/// Keeps one expression as it is, and with it the elements of an array that it names. A leaf needs none.
class node_pin {
 public:
  explicit node_pin(const handle& value);
  ~node_pin();
  node_pin(const node_pin&) = delete;
  node_pin& operator=(const node_pin&) = delete;

 private:
  handle pinned_;
};

/// The pins that this thread holds. With any, it must not wait for a writer, which may be waiting for them.
inline constinit thread_local int pin_scopes = 0;

inline footprint footprint_of(const node& array) {
  return {array.extents.begin(), array.extents.size(), array.layout(), byte_size(array.type)};
}

inline shape shape_of(const argument& x) { return shape_of(x.given ? *x.given : *x.kept); }

/// The node that a handle stands for.
inline node& resolved(const handle& x) { return x->deferred() ? *x->deferred()->value() : *x; }
inline byte_range bytes_reached(const footprint& reach) {
  return {static_cast<std::size_t>(reach.first), static_cast<std::size_t>(reach.last + reach.size)};
}
inline byte_range bytes_reached(const node& array) { return bytes_reached(footprint_of(array)); }
inline std::size_t bytes_of(const node& value) {
  return static_cast<std::size_t>(value.size) * byte_size(value.type);
}

/// What a use on that stream is ordered by. Only on streams that the user chose is work on different slices
/// of an array meant to overlap.
inline byte_range bytes_ordered(const node& array, const stream& on) {
  return on.is_attached() && array.size > 0 ? bytes_reached(array) : byte_range();
}

/// Another handle to a live node.
handle share(node& held);
/// The same for the user of an edge, under its list's lock. Null if that node is dying.
handle share_user(const edge& use);

/// The array that a value is or names, or null.
handle array_named_by(const handle& value);

/// While the user is being made. The edge takes over the handle's count.
void add_input(node& user, handle source);

// The caller has locked the expression.

/// The caller holds the old source.
void replace_source(edge& use, node& source);
/// Makes it name the array that holds its value. Gives its operands, to drop after unlocking.
std::vector<handle> become_computed(node& expression, node& array);

}  // namespace cupric::detail
