#include "expr/graph/node.hpp"

#include <algorithm>

#include "base/lock.hpp"

namespace cupric::detail {
namespace {

void attach(edge& use, node& source) {
  edge*& first = source.is == node_kind::stored ? source.data->readers : source.users;
  use.source = &source;
  use.next = first;
  use.link = &first;
  if (first) first->link = &use.next;
  first = &use;
  ++source.user_count;
}

bool is_dead(const node& n) { return n.handle_count == 0 && n.user_count == 0; }

void detach(edge& use) {
  *use.link = use.next;
  if (use.next) use.next->link = use.link;
  --use.source->user_count;
}

/// Without recursion, since graphs can be very deep, and without allocating: the dead wait in a list made
/// of their own first edges.
void destroy(node* doomed) {
  node* waiting = nullptr;
  while (doomed) {
    for (edge& use : doomed->inputs()) {
      detach(use);
      if (is_dead(*use.source)) use.source->edges[0].user = std::exchange(waiting, use.source);
    }
    delete doomed;
    doomed = waiting;
    if (waiting) waiting = waiting->edges[0].user;
  }
}

}  // namespace

void retain(node* held) noexcept {
  const library_lock lock;
  ++held->handle_count;
}

void release(node* held) noexcept {
  const library_lock lock;
  --held->handle_count;
  if (is_dead(*held)) destroy(held);
}

std::uint64_t begin_walk() {
  static constinit std::uint64_t walks = 0;
  return ++walks;
}

handle share(node& held) {
  ++held.handle_count;
  return handle(&held);
}

void add_input(node& user, node& source) {
  edge& use = user.edges[user.arity++];
  use.user = &user;
  attach(use, source);
  user.depth = std::max(user.depth, source.depth + 1);
}

void replace_source(edge& use, node& source) {
  const handle old_source = share(*use.source);
  detach(use);
  attach(use, source);
}

void become_computed(node& expression, node& array) {
  for (; expression.arity > 0; --expression.arity) {
    edge& use = expression.edges[expression.arity - 1];
    const handle operand = share(*use.source);
    detach(use);
  }
  expression.is = node_kind::convert;
  expression.depth = 0;
  add_input(expression, array);
}

}  // namespace cupric::detail
