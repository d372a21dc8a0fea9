// All that the planner can see of a graph, in three parts, so that a plan can be reused as far as they agree.
#pragma once

#include <array>
#include <cstdint>

#include "expr/graph/pinned_graph.hpp"

namespace cupric::detail {

class plan_key {
 public:
  using words = std::span<const std::int64_t>;

  /// It is too large for the stack, so each thread keeps one.
  plan_key();
  plan_key(const plan_key&) = delete;
  plan_key& operator=(const plan_key&) = delete;

  /// False for a graph that is too large or too unusual. Nothing else is valid then.
  bool describe(const pinned_graph& graph, device place);

  /// Whether `fusion` decides alike for all graphs of this structure.
  bool is_resizable() const { return is_resizable_; }

  /// Operations, types, which extents are equal or 1, and which arrays share storage.
  words structure() const { return structure_.used(); }
  /// The distinct extents and the strides.
  words geometry() const { return geometry_.used(); }
  /// How far each array starts from the first one of its storage, and where each iota does.
  words distances() const { return distances_.used(); }
  std::uint64_t structure_hash() const { return structure_hash_; }
  /// Also of the geometry, and of the distances unless a plan can follow those.
  std::uint64_t exact_hash() const { return exact_hash_; }

  /// The arrays that it reads and writes, and its scalars, in the graph's order.
  std::span<const node* const> arrays() const { return {arrays_.data(), array_count_}; }
  std::span<const std::byte* const> constants() const { return {constants_.data(), constant_count_}; }
  /// Each extent once. The first is 1.
  std::span<const std::int64_t> extents() const { return {extents_.data(), extent_count_}; }

 private:
  static constexpr std::size_t max_nodes = 256, max_extents = 256;
  /// A view that is a goal takes the most.
  static constexpr std::size_t max_words_per_node = 8 + 3 * max_rank;

  template <std::size_t Capacity>
  struct word_list {
    void put(auto... fields) { ((*end++ = static_cast<std::int64_t>(fields)), ...); }
    void clear() { end = all.data(); }
    words used() const { return {all.data(), end}; }

    // Left uninitialised, since most statements use little of it.
    std::array<std::int64_t, Capacity> all;
    std::int64_t* end = all.data();
  };

  void describe_node(const pinned_graph& graph, const pinned_graph::entry& entry);
  void describe_kind(const node& value);
  void describe_extents(const shape& extents);
  /// Gives which earlier arrays have its storage and its layout.
  std::uint64_t describe_memory(const node& array);

  bool is_complete_ = true, is_resizable_ = true, has_iota_ = false, has_rounded_total_ = false;
  std::uint64_t structure_hash_ = 0, exact_hash_ = 0;
  word_list<max_nodes * max_words_per_node> structure_;
  word_list<max_extents + 2 * max_nodes * max_rank> geometry_;
  word_list<2 * max_nodes> distances_;
  std::array<const node*, 2 * max_nodes> arrays_;
  /// Of each of those, side by side for a quick search.
  std::array<const storage*, 2 * max_nodes> storages_;
  std::array<const std::byte*, max_nodes> constants_;
  std::array<std::int64_t, max_extents> extents_;
  unsigned array_count_ = 0, constant_count_ = 0, extent_count_ = 1;
};

}  // namespace cupric::detail
