#include "expr/graph/node.hpp"

#include <algorithm>
#include <mutex>

namespace cupric::detail {
namespace {

use_list& uses_of(node& source) { return source.is_array() ? source.data()->readers : source.users; }

void attach(edge& use, node& source) {
  use_list& uses = uses_of(source);
  source.references.fetch_add(node::one_user, std::memory_order_relaxed);
  use.source = &source;
  const std::lock_guard lock(uses.lock);
  use.next = uses.first;
  use.link = &uses.first;
  if (uses.first) uses.first->link = &use.next;
  uses.first = &use;
}

/// Whether that was the source's last reference.
bool detach(edge& use) {
  {
    const std::lock_guard lock(uses_of(*use.source).lock);
    *use.link = use.next;
    if (use.next) use.next->link = use.link;
  }
  return use.source->references.fetch_sub(node::one_user, std::memory_order_acq_rel) == node::one_user;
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

int node::users_function() const {
  return std::visit(
      [](const auto& own) {
        if constexpr (requires { own.function; }) return own.function;
        return -1;
      },
      kind);
}

bool node_lock::try_pin(bool overtakes_writers) {
  if ((state_.fetch_add(1, std::memory_order_acquire) & (overtakes_writers ? locked : locked | wanted)) == 0)
    return true;
  unpin();
  return false;
}

bool node_lock::try_upgrade() {
  std::uint32_t only_ours = 1;
  return state_.compare_exchange_strong(only_ours, locked, std::memory_order_acquire);
}

void node_lock::lock() {
  for (backoff waiting;; waiting.pause()) {
    std::uint32_t unpinned = wanted;
    state_.fetch_or(wanted, std::memory_order_relaxed);
    if (state_.compare_exchange_strong(unpinned, locked, std::memory_order_acquire)) return;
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
  if (held->references.fetch_sub(1, std::memory_order_acq_rel) == 1) destroy(held);
}

handle share(node& held) {
  retain(&held);
  return handle(&held);
}

handle share_user(const edge& use) {
  std::uint64_t count = use.user->references.load(std::memory_order_relaxed);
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

void add_input(node& user, node& source) {
  edge& use = user.edges[user.arity++];
  use.user = &user;
  user.depth.store(std::max<int>(user.depth, source.depth + 1), std::memory_order_relaxed);
  if (user.is<convert_node>() && source.is_array() && source.type == user.type &&
      source.extents == user.extents)
    user.names_array.store(true, std::memory_order_relaxed);
  attach(use, source);
}

void replace_source(edge& use, node& source) {
  detach(use);
  attach(use, source);
}

std::vector<handle> become_computed(node& expression, node& array) {
  std::vector<handle> operands;
  for (const edge& use : expression.inputs()) operands.push_back(share(*use.source));
  for (edge& use : expression.inputs()) detach(use);
  expression.arity = 0;
  expression.kind = convert_node{};
  expression.depth = 0;
  add_input(expression, array);
  return operands;
}

}  // namespace cupric::detail
