#include "expr/graph/node.hpp"

#include <algorithm>
#include <mutex>
#include "base/sanitizer.hpp"

namespace cupric::detail {
namespace {

struct free_list {
  std::array<void*, 128> blocks;
  /// The capacity is 0 until the thread makes a node, and again once it is ending.
  int count, capacity;
};
constinit thread_local free_list free_nodes{};

struct free_list_owner {
  free_list_owner() { free_nodes.capacity = free_nodes.blocks.size(); }
  ~free_list_owner() {
    free_nodes.capacity = 0;
    for (void* block : std::span(free_nodes.blocks).first(std::exchange(free_nodes.count, 0))) {
      unpoison(block, sizeof(node));
      ::operator delete(block);
    }
  }
};

/// Null for a scalar or an iota, which never change, so that nothing asks who uses them.
inline use_list* uses_of(node& source) {
  return !source.is_leaf() ? &source.users : source.is_array() ? &source.data()->readers : nullptr;
}

/// Whether it was the last. No list leads to a leaf that has no users, so its only holder needs no atomic
/// write.
inline bool drop_reference(node& held) {
  return (held.is_leaf() && held.is_unique()) || held.references.fetch_add(-1) == 1;
}

/// The edge takes over a count of the source.
inline void attach(edge& use, node& source) {
  use.source = &source;
  use_list* const uses = uses_of(source);
  if (uses == nullptr) return;
  const std::lock_guard lock(uses->lock);
  use.next = uses->first;
  use.link = &uses->first;
  if (uses->first) uses->first->link = &use.next;
  uses->first = &use;
}

/// Whether that was the source's last reference.
inline bool detach(edge& use) {
  if (use_list* const uses = uses_of(*use.source)) {
    const std::lock_guard lock(uses->lock);
    *use.link = use.next;
    if (use.next) use.next->link = use.link;
  }
  return drop_reference(*use.source);
}

void* allocate_node() {
  static thread_local const free_list_owner owner;
  return ::operator new(sizeof(node));
}

/// Without recursion, since graphs can be very deep, and without allocating.
void destroy(node* dead) {
  while (dead) {
    node* next = dead->next_dead;
    for (edge& use : dead->inputs()) {
      if (detach(use)) use.source->next_dead = std::exchange(next, use.source);
    }
    delete std::exchange(dead, next);
  }
}

}  // namespace

void* node::operator new(std::size_t bytes) {
  if (free_nodes.count == 0) [[unlikely]]
    return allocate_node();
  unpoison(free_nodes.blocks[--free_nodes.count], bytes);
  return free_nodes.blocks[free_nodes.count];
}

void node::operator delete(void* memory) noexcept {
  if (free_nodes.count >= free_nodes.capacity) return ::operator delete(memory);
  poison(free_nodes.blocks[free_nodes.count++] = memory, sizeof(node));
}

int node::users_function() const {
  return std::visit(
      [](const auto& own) {
        if constexpr (requires { own.function; }) return own.function;
        return -1;
      },
      kind);
}

bool node_lock::try_upgrade() {
  std::uint32_t only_ours = 1;
  return state_.compare_exchange(only_ours, locked);
}

void node_lock::lock() {
  for (backoff waiting;; waiting.pause()) {
    std::uint32_t seen = state_.load();
    const bool is_free = (seen & ~wanted) == 0;
    if ((seen & locked) == 0 && state_.compare_exchange(seen, is_free ? locked : seen | wanted) && is_free)
      return;
  }
}

node_pin::node_pin(node& value) {
  if (value.is_leaf()) return;
  pinned_ = &value;
  for (backoff waiting; !value.access.try_pin(pin_scopes > 0);) waiting.pause();
  ++pin_scopes;
}

node_pin::~node_pin() {
  if (!pinned_) return;
  pinned_->access.unpin();
  --pin_scopes;
}

void retain(node* held) noexcept { held->references.fetch_add(1); }

void release(node* held) noexcept {
  if (drop_reference(*held)) destroy(held);
}

void storage_ptr::destroy(storage& data) noexcept {
  const std::shared_ptr<storage> last = std::move(data.self_);
}

handle array_named_by(const handle& value) {
  if (!value->is_computed()) return value->is_array() ? value : handle();
  const node_pin pin(*value);
  return share(value->input(0));
}

void link_inputs(node& user, std::span<handle> inputs) {
  if (inputs.size() > user.few_edges.size()) [[unlikely]] {
    user.many_edges = std::make_unique<edge[]>(inputs.size());
    user.edges = user.many_edges.get();
  }
  int depth = 0;
  for (handle& input : inputs) {
    // An expression means the values that its operands have now, and a write through a pointer comes
    // unannounced.
    if (const auto snapshot = input->is_array() ? input->data()->snapshot.load() : nullptr) [[unlikely]] {
      if (handle copy = user.is_sink() ? handle() : snapshot(*input); copy.get()) input = std::move(copy);
    }
    depth = std::max<int>(depth, input->depth);
  }
  user.depth.store(depth + 1, std::memory_order_relaxed);
  if (const node& first = *inputs[0];
      user.is<convert_node>() && first.is_array() && first.type == user.type && first.extents == user.extents)
    user.names_array.store(true, std::memory_order_relaxed);
  user.arity = static_cast<std::uint8_t>(inputs.size());
  // The inputs' lists lead other threads to it, so it stays locked until it is whole.
  user.access.lock_unshared();
  for (edge* use = user.edges; handle & input : inputs) {
    use->user = &user;
    attach(*use++, *input.release());
  }
  user.access.unlock();
}

void replace_source(edge& use, node& source) {
  detach(use);
  attach(use, *share(source).release());
}

std::vector<handle> become_computed(node& expression, node& array) {
  std::vector<handle> operands;
  operands.reserve(expression.arity);
  for (const edge& use : expression.inputs()) operands.push_back(share(*use.source));
  for (edge& use : expression.inputs()) detach(use);
  expression.arity = 1;
  expression.kind = convert_node{};
  expression.depth.store(1, std::memory_order_relaxed);
  expression.names_array.store(true, std::memory_order_relaxed);
  attach(expression.edges[0], *share(array).release());
  return operands;
}

}  // namespace cupric::detail
