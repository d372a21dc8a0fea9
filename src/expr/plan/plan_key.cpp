#include "expr/plan/plan_key.hpp"

#include <algorithm>
#include <bit>

#include "base/hash.hpp"
#include "expr/plan/loop_nest.hpp"

namespace cupric::detail {
namespace {

/// Besides its inputs: a view that has a destination takes the most.
constexpr int max_words_per_node = 8 + 3 * max_rank;

std::uint64_t hash_of(plan_key::words words, std::uint64_t seed) {
  // A rotation takes one cycle, where a multiplication for each word would take four.
  std::uint64_t folded = 0;
  for (const std::int64_t word : words) folded = std::rotl(folded, 7) + static_cast<std::uint64_t>(word);
  return hash_combine(folded, seed);
}

}  // namespace

plan_key::plan_key(const pinned_graph& graph, device place) {
  // Plans are the same everywhere, but what a back end keeps with them is its own.
  structure_.put(place.index());
  extents_[0] = 1;
  is_complete_ = !graph.goals().empty() && graph.entries().size() <= max_nodes;
  for (const pinned_graph::entry& entry : graph.entries()) {
    is_complete_ &= structure_.has_room(max_words_per_node + entry.value->arity) &&
                    geometry_.has_room(3 * max_rank) && extent_count_ + max_rank <= max_extents;
    if (!is_complete_) return;
    describe(graph, entry);
  }
  // Whether a range is stored depends on its size, and how a total is rounded on what its kernel loads.
  is_resizable_ &= !(has_iota_ && has_rounded_total_);
  structure_hash_ = hash_of(structure(), 0);
  exact_hash_ = hash_of(geometry(), is_resizable_ ? structure_hash_ : hash_of(distances(), structure_hash_));
}

/// The first word says how many follow it, so different graphs never read alike.
void plan_key::describe(const pinned_graph& graph, const pinned_graph::entry& entry) {
  const node& value = *entry.value;
  const node* destination = entry.wanted ? entry.wanted->destination : nullptr;
  std::int64_t facts = 0;
  const auto pack = [&](auto field, int bits) { facts = facts << bits | static_cast<std::int64_t>(field); };
  pack(value.kind.index(), 5), pack(value.type, 12), pack(value.arity, 8), pack(value.extents.size(), 4);
  pack(entry.is_held_elsewhere, 1), pack(entry.wanted ? entry.wanted - graph.goals().data() + 1 : 0, 9),
      pack(destination != nullptr, 1), pack(value.part_of() != nullptr, 1);
  structure_.put(facts);
  if (value.part_of()) structure_.put(reinterpret_cast<std::intptr_t>(value.part_of()));
  describe_extents(value.extents);
  for (const int input : graph.inputs_of(entry)) structure_.put(input);
  if (destination) describe_memory(*destination);
  describe_kind(value);
}

void plan_key::describe_kind(const node& value) {
  const auto view = [&](const view_node& kind) {
    structure_.put(kind.flattens);
    for (int axis = 0; axis < value.extents.size(); ++axis)
      structure_.put(kind.map.axis[axis], kind.map.step[axis]);
    for (int axis = 0; axis < value.input(0).extents.size(); ++axis) structure_.put(kind.map.start[axis]);
    is_resizable_ &= !kind.flattens && value.size == value.input(0).size;
  };
  const auto iota = [&](const iota_node& kind) {
    for (int axis = 0; axis < value.extents.size(); ++axis) geometry_.put(kind.layout.strides[axis]);
    distances_.put(kind.layout.offset);
    has_iota_ = true;
  };
  const auto reduce = [&](const reduce_node& kind) {
    structure_.put(kind.reduction, kind.axes.to_ulong(), kind.function, worth_several_passes(value));
    has_rounded_total_ |= !locates(kind.reduction);
  };
  const auto shift = [&](const shift_node& kind) {
    structure_.put(kind.moved.to_ulong(), kind.rule);
    for (int axis = 0; axis < value.extents.size(); ++axis) structure_.put(kind.before[axis]);
  };
  const auto other = [&]<class Kind>(const Kind& kind) {
    is_resizable_ = false;
    if constexpr (std::is_same_v<Kind, scan_node>) {
      structure_.put(kind.reduction, kind.axis, kind.is_exclusive, kind.function);
    } else if constexpr (std::is_same_v<Kind, search_node>) {
      structure_.put(kind.after_equals);
    } else if constexpr (std::is_same_v<Kind, scatter_node>) {
      structure_.put(kind.mode);
    } else if constexpr (std::is_same_v<Kind, shift_node>) {
      shift(kind);
    } else if constexpr (std::is_same_v<Kind, part_node>) {
      structure_.put(kind.axis, kind.is_new_axis, kind.first), shift(kind.rotation);
    } else {
      is_complete_ &= std::is_empty_v<Kind>;
    }
  };
  std::visit(overloaded{view, iota, reduce, other, [&](const array_node&) { describe_memory(value); },
                        [&](const constant_node& kind) { constants_[constant_count_++] = kind.bytes(); },
                        [&](const apply_node& kind) { structure_.put(kind.op); },
                        [&](const call_node& kind) { structure_.put(kind.function); },
                        [&](const field_node& kind) { structure_.put(kind.offset); },
                        [](const convert_node&) {}, [](const select_node&) {}},
             value.kind);
}

void plan_key::describe_extents(const shape& extents) {
  std::uint64_t numbers = 0;
  for (const std::int64_t extent : extents) {
    std::size_t number = 0;
    while (number < extent_count_ && extents_[number] != extent) ++number;
    if (number == extent_count_) extents_[extent_count_++] = extent, geometry_.put(extent);
    numbers = numbers << 8 | number;
  }
  structure_.put(numbers);
}

void plan_key::describe_memory(const node& array) {
  const strided_layout& layout = array.layout();
  arrays_[array_count_++] = &array;
  std::size_t first = 0;
  while (arrays_[first]->data() != array.data()) ++first;
  // The planner loads equal views once.
  std::size_t twin = first;
  while (arrays_[twin] != &array &&
         (arrays_[twin]->layout().offset != layout.offset || arrays_[twin]->data() != array.data() ||
          arrays_[twin]->layout() != layout))
    ++twin;
  structure_.put(first << 16 | twin);
  for (int axis = 0; axis < array.extents.size(); ++axis) geometry_.put(layout.strides[axis]);
  distances_.put(layout.offset - arrays_[first]->layout().offset);
  // An array of structs and a view of a field count their offsets in different units.
  is_complete_ &= array.type == arrays_[first]->type;
}

}  // namespace cupric::detail
