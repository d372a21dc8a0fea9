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

use_list& uses_of(node& source) { return source.is_array() ? source.data()->readers : source.users; }

/// Scalars and iotas never change, so nothing asks who uses them.
bool is_tracked(const node& source) { return source.is_array() || !source.is_leaf(); }

/// Whether it was the last. No list leads to a leaf that has no users, so its only holder needs no atomic
/// write.
bool drop_reference(node& held) {
  return (held.is_leaf() && held.is_unique()) || held.references.fetch_sub(1, std::memory_order_acq_rel) == 1;
}

void attach(edge& use, handle source) {
  use_list& uses = uses_of(*source);
  use.source = source.release();
  if (!is_tracked(*use.source)) return;
  const std::lock_guard lock(uses.lock);
  use.next = uses.first;
  use.link = &uses.first;
  if (uses.first) uses.first->link = &use.next;
  uses.first = &use;
}

/// Whether that was the source's last reference.
bool detach(edge& use) {
  if (is_tracked(*use.source)) {
    const std::lock_guard lock(uses_of(*use.source).lock);
    *use.link = use.next;
    if (use.next) use.next->link = use.link;
  }
  return drop_reference(*use.source);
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
  if (free_nodes.count == 0) {
    static thread_local const free_list_owner owner;
    return ::operator new(bytes);
  }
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

bool node_lock::try_pin(bool overtakes_writers) {
  for (std::uint32_t seen = 0; (seen & (overtakes_writers ? locked : locked | wanted)) == 0;) {
    if (state_.compare_exchange_weak(seen, seen + 1, std::memory_order_acquire)) return true;
  }
  return false;
}

bool node_lock::try_upgrade() {
  std::uint32_t only_ours = 1;
  return state_.compare_exchange_strong(only_ours, locked, std::memory_order_acquire);
}

void node_lock::lock() {
  for (backoff waiting;; waiting.pause()) {
    std::uint32_t seen = state_.load(std::memory_order_relaxed);
    const bool is_free = (seen & ~wanted) == 0;
    if ((seen & locked) == 0 &&
        state_.compare_exchange_strong(seen, is_free ? locked : seen | wanted, std::memory_order_acquire) &&
        is_free)
      return;
  }
}

node_pin::node_pin(const handle& value) {
  if (value->is_leaf()) return;
  pinned_ = value;
  for (backoff waiting; !value->access.try_pin(pin_scopes > 0);) waiting.pause();
  ++pin_scopes;
}

node_pin::~node_pin() {
  if (!pinned_.get()) return;
  pinned_->access.unpin();
  --pin_scopes;
}

void retain(node* held) noexcept { held->references.fetch_add(1, std::memory_order_relaxed); }

void release(node* held) noexcept {
  if (drop_reference(*held)) destroy(held);
}

handle share(node& held) {
  retain(&held);
  return handle(&held);
}

handle share_user(const edge& use) {
  int count = use.user->references.load(std::memory_order_relaxed);
  while (count != 0 &&
         !use.user->references.compare_exchange_weak(count, count + 1, std::memory_order_acquire)) {
  }
  return count != 0 ? handle(use.user) : handle();
}

handle array_named_by(const handle& value) {
  if (!value->is_computed()) return value->is_array() ? value : handle();
  const node_pin pin(value);
  return share(value->input(0));
}

void add_input(node& user, handle input) {
  const node& source = *input;
  edge& use = user.edges[user.arity++];
  use.user = &user;
  user.depth.store(std::max<int>(user.depth, source.depth + 1), std::memory_order_relaxed);
  if (user.is<convert_node>() && source.is_array() && source.type == user.type &&
      source.extents == user.extents)
    user.names_array.store(true, std::memory_order_relaxed);
  attach(use, std::move(input));
}

void replace_source(edge& use, node& source) {
  detach(use);
  attach(use, share(source));
}

std::vector<handle> become_computed(node& expression, node& array) {
  std::vector<handle> operands;
  for (const edge& use : expression.inputs()) operands.push_back(share(*use.source));
  for (edge& use : expression.inputs()) detach(use);
  expression.arity = 0;
  expression.kind = convert_node{};
  expression.depth = 0;
  add_input(expression, share(array));
  return operands;
}

}  // namespace cupric::detail
