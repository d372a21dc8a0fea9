#pragma once

#include <algorithm>
#include <memory_resource>
#include <unordered_map>

#include "expr/graph/node.hpp"

namespace cupric::detail {

/// A value to compute. The caller holds one handle to each, and names no node twice.
struct goal {
  node* value;
  /// The array to write, of the same shape, or null for fresh storage. Nothing else uses such a value.
  const node* destination = nullptr;
};

/// Numbers the nodes that a walk meets. Most walks meet few, and then a search beats a hash.
class node_numbers {
 public:
  /// -1 if it has none.
  int find(const node* value) const {
    for (int number = std::min(count_, few); number-- > 0;) {
      if (few_[number] == value) return number;
    }
    if (!many_) return -1;
    const auto found = many_->find(value);
    return found == many_->end() ? -1 : found->second;
  }
  int add(const node* value) {
    if (count_ == few) many_ = std::make_unique<std::unordered_map<const node*, int>>();
    count_ < few ? void(few_[count_] = value) : void(many_->emplace(value, count_));
    return count_++;
  }
  void clear() { count_ = 0, many_.reset(); }

 private:
  static constexpr int few = 24;
  std::array<const node*, few> few_;
  std::unique_ptr<std::unordered_map<const node*, int>> many_;
  int count_ = 0;
};

/// Every node under some goals, inputs first. While it lives none of them changes, and a write to an array
/// that they read waits.
class pinned_graph {
 public:
  struct entry {
    node* value;
    const goal* wanted;
    /// Where its inputs start in the list of all.
    int first_input;
    int users_here;
    /// An expression that something besides the goals holds.
    bool is_held_elsewhere, is_locked;
  };

  explicit pinned_graph(std::span<const goal> goals);
  ~pinned_graph();
  pinned_graph(const pinned_graph&) = delete;
  pinned_graph& operator=(const pinned_graph&) = delete;

  std::span<const goal> goals() const { return goals_; }
  std::span<const entry> entries() const { return entries_; }
  /// Their positions among the entries.
  std::span<const int> inputs_of(const entry& user) const {
    return {inputs_.data() + user.first_input, user.value->arity};
  }

  /// Keeps other threads from reading an expression too. Fails if one is reading it now.
  bool try_lock(const node& value);
  /// Makes an expression name the array that holds its value, unless another thread is reading it.
  void keep_result(node& value, node& array);

 private:
  bool try_add(const goal& wanted);
  void add_entry(node& value);
  void unpin_all();

  std::array<std::byte, 1536> inline_memory_;
  std::pmr::monotonic_buffer_resource memory_{inline_memory_.data(), inline_memory_.size()};
  std::span<const goal> goals_;
  std::pmr::vector<entry> entries_{&memory_};
  std::pmr::vector<int> inputs_{&memory_};
  /// Pinned, and waiting for their inputs.
  std::pmr::vector<node*> path_{&memory_};
  node_numbers positions_;
  /// Operands that computed expressions let go of, which are still pinned.
  std::vector<std::vector<handle>> dropped_;
};

}  // namespace cupric::detail
