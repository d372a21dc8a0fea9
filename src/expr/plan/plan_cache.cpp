#include "expr/plan/plan_cache.hpp"

#include <algorithm>
#include <vector>

#include "expr/graph/graph.hpp"

namespace cupric::detail {
namespace {

constexpr int slot_bits = 8;
/// Besides its inputs: a view that has a destination takes the most.
constexpr int max_words_per_node = 5 + 5 * max_rank;

struct cached_plan {
  std::vector<std::int64_t> words;
  step work{device::cpu(), std::pmr::new_delete_resource()};
  /// For each operand: the position of its array in the statement, or past those that of its goal.
  std::vector<std::size_t> sources;
  std::vector<std::size_t> constants;
};

/// A statement has one slot, and pushes out what was there.
using plan_slots = std::array<std::unique_ptr<cached_plan>, 1 << slot_bits>;

// A plain pointer, so that destructors of static objects can still compute after the thread's own have run.
constinit thread_local plan_slots* own_slots = nullptr;

plan_slots& make_own_slots() {
  struct thread_end {
    ~thread_end() { delete std::exchange(own_slots, nullptr); }
  };
  static thread_local const thread_end watcher;
  return *(own_slots = new plan_slots);
}

}  // namespace

plan_key::plan_key(const pinned_graph& graph, device place)
    : goals_(graph.goals()),
      place_(place),
      is_small_(!goals_.empty() && goals_.size() <= max_goals && graph.entries().size() <= max_nodes) {
  for (const pinned_graph::entry& entry : graph.entries()) {
    is_small_ &= end_ + max_words_per_node + entry.value->arity <= words_.data() + words_.size();
    if (!is_small_) return;
    describe(entry, graph.inputs_of(entry));
  }
  std::uint64_t hash = 0;
  for (const std::int64_t word : words())
    hash = (hash + static_cast<std::uint64_t>(word)) * 0x9e3779b97f4a7c15;
  slot_ = hash >> (64 - slot_bits);
}

/// The first word says how many follow it, so different graphs never read alike.
void plan_key::describe(const pinned_graph::entry& entry, std::span<const int> inputs) {
  const node& value = *entry.value;
  const node* destination = entry.wanted ? entry.wanted->destination : nullptr;
  std::int64_t facts = 0;
  const auto pack = [&](auto field, int bits) { facts = facts << bits | static_cast<std::int64_t>(field); };
  pack(value.kind.index(), 5), pack(value.type, 12), pack(value.arity, 8), pack(value.extents.size(), 4);
  pack(entry.is_held_elsewhere, 1), pack(entry.wanted ? entry.wanted - goals_.data() + 1 : 0, 3),
      pack(destination != nullptr, 1), pack(value.part_of() != nullptr, 1);
  put(facts);
  if (value.part_of()) put(reinterpret_cast<std::intptr_t>(value.part_of()));
  for (const std::int64_t extent : value.extents) put(extent);
  for (const int input : inputs) put(input);
  if (destination) describe_memory(*destination);

  const auto view = [&](const view_node& kind) {
    put(kind.flattens);
    for (int axis = 0; axis < max_rank; ++axis)
      put(kind.map.axis[axis]), put(kind.map.step[axis]), put(kind.map.start[axis]);
  };
  const auto put_all = [&](auto... fields) { (put(static_cast<std::int64_t>(fields)), ...); };
  const auto shift = [&](const shift_node& kind) {
    put_all(kind.moved.to_ulong(), kind.rule);
    for (int axis = 0; axis < value.extents.size(); ++axis) put(kind.before[axis]);
  };
  const auto part = [&](const part_node& kind) {
    put_all(kind.axis, kind.is_new_axis, kind.first);
    shift(kind.rotation);
  };
  std::visit(overloaded{view, shift, part, [&](const array_node&) { describe_memory(value); },
                        [&](const constant_node& kind) { constants_[constant_count_++] = kind.bytes(); },
                        [&](const iota_node& kind) { describe_layout(kind.layout, value.extents.size()); },
                        [&](const apply_node& kind) { put_all(kind.op); },
                        [&](const call_node& kind) { put(kind.function); },
                        [&](const field_node& kind) { put(kind.offset); },
                        [&](const reduce_node& kind) {
                          put_all(kind.reduction, kind.axes.to_ulong(), kind.function);
                        },
                        [&](const scan_node& kind) {
                          put_all(kind.reduction, kind.axis, kind.is_exclusive, kind.function);
                        },
                        [&](const search_node& kind) { put(kind.after_equals); },
                        [&](const scatter_node& kind) { put_all(kind.mode); },
                        // A kind with data of its own that is not described above.
                        [&]<class Kind>(const Kind&) { is_small_ &= std::is_empty_v<Kind>; }},
             value.kind);
}

void plan_key::describe_memory(const node& array) {
  arrays_[array_count_++] = &array;
  const auto shares = [&](const node* other) { return other->data() == array.data(); };
  put(std::find_if(arrays_.data(), arrays_.data() + array_count_, shares) - arrays_.data());
  describe_layout(array.layout(), array.extents.size());
}

void plan_key::describe_layout(const strided_layout& layout, int rank) {
  put(layout.offset);
  for (int axis = 0; axis < rank; ++axis) put(layout.strides[axis]);
}

step* plan_key::find() {
  cached_plan* known = is_small_ && own_slots ? (*own_slots)[slot_].get() : nullptr;
  if (!known || !std::ranges::equal(known->words, words())) return nullptr;
  for (std::size_t index = 0; index < goals_.size(); ++index) {
    const node& value = *goals_[index].value;
    if (!goals_[index].destination) results_[index] = graph::storage_for(value.type, value.size, place_);
  }
  known->work.place = place_;
  for (std::size_t index = 0; index < known->sources.size(); ++index) {
    const std::size_t source = known->sources[index];
    step_operand& operand = known->work.operands[index];
    if (source != SIZE_MAX)
      operand.data = source < array_count_ ? arrays_[source]->data() : results_[source - array_count_];
  }
  for (std::size_t index = 0; index < known->constants.size(); ++index)
    known->work.constants[index] = constants_[known->constants[index]];
  return &known->work;
}

void plan_key::store(const plan& planned) const {
  const auto is_extra = [](const plan::result& result) { return result.goal_index < 0; };
  if (!is_small_ || planned.steps.size() != 1 || std::ranges::any_of(planned.results, is_extra)) return;
  std::unique_ptr<cached_plan>& kept = (own_slots ? *own_slots : make_own_slots())[slot_];
  // Out of its slot until it is whole.
  std::unique_ptr<cached_plan> known = kept ? std::move(kept) : std::make_unique<cached_plan>();
  known->work = planned.steps[0];
  known->work.is_cached = true;
  known->sources.clear(), known->constants.clear();
  for (step_operand& operand : known->work.operands) {
    const auto holds = [&](const node* array) { return array->data() == operand.data; };
    std::size_t source = std::find_if(arrays_.data(), arrays_.data() + array_count_, holds) - arrays_.data();
    for (const plan::result& result : planned.results) {
      if (result.data == operand.data) source = array_count_ + result.goal_index;
    }
    known->sources.push_back(operand.data ? source : SIZE_MAX);
    operand.data = nullptr;
  }
  for (const std::byte* bytes : known->work.constants)
    known->constants.push_back(std::find(constants_.data(), constants_.data() + constant_count_, bytes) -
                               constants_.data());
  known->words.assign(words().begin(), words().end());
  kept = std::move(known);
}

}  // namespace cupric::detail
