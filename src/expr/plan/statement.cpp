#include "expr/plan/statement.hpp"

#include <algorithm>
#include <vector>

#include "expr/graph/graph.hpp"

namespace cupric::detail {
namespace {

constexpr int slot_bits = 8;

struct record {
  std::vector<std::int64_t> words;
  step work{device::cpu(), std::pmr::new_delete_resource()};
  /// For each operand: the position of its array in the statement, or past those that of its goal.
  std::vector<std::size_t> sources;
  std::vector<std::size_t> constants;
};

/// A statement has one slot, and pushes out what was there.
record& record_at(std::size_t slot) {
  static auto& records = *new std::array<record, 1 << slot_bits>;
  return records[slot];
}

}  // namespace

statement::statement(std::span<const goal> goals, device place)
    : goals_(goals), place_(place), walk_(begin_walk()) {
  is_small_ = goals.size() <= most_goals;
  for (const goal& wanted : goals) {
    is_small_ &= wanted.value->depth < static_cast<int>(most_nodes);
    if (!is_small_) return;
    put(2 * describe(*wanted.value) + (wanted.destination != nullptr));
    if (wanted.destination) describe_memory(*wanted.destination);
  }
}

void statement::put(std::int64_t word) {
  is_small_ &= word_count_ < most_words;
  if (!is_small_) return;
  words_[word_count_++] = word;
  hash_ = (hash_ + static_cast<std::uint64_t>(word)) * 0x9e3779b97f4a7c15;
}

/// Gives the node's number. Each word says how many follow it, so different graphs never read alike.
int statement::describe(node& value) {
  if (value.last_walk == walk_) return value.note;
  is_small_ &= node_count_ < most_nodes;
  if (!is_small_) return 0;
  value.last_walk = walk_;
  value.note = static_cast<int>(node_count_++);

  std::uint64_t facts = 0;
  const auto pack = [&](auto field, int bits) { facts = facts << bits | static_cast<std::uint64_t>(field); };
  pack(value.is, 5), pack(value.mode, 2), pack(value.type, 12), pack(value.op, 8), pack(value.reduction, 4),
      pack(value.arity, 4);
  pack(value.extents.size(), 4), pack(value.reduced.to_ulong(), 8), pack(value.flattens, 1);
  // These two decide whether it outlives the plan.
  if (!value.is_leaf()) pack(std::min(value.handle_count, 2), 2), pack(std::min(value.user_count, 1023), 10);
  put(static_cast<std::int64_t>(facts << 1 | value.is_leaf()));
  for (const std::int64_t extent : value.extents) put(extent);

  if (value.is == node_kind::constant) constants_[constant_count_++] = &value;
  if (value.is == node_kind::stored || value.is == node_kind::counter) describe_memory(value);
  if (value.function >= 0 || value.is == node_kind::field) put(value.function + value.offset);
  for (int axis = 0; value.is == node_kind::view && axis < max_rank; ++axis) {
    put(value.map.axis[axis]), put(value.map.step[axis]), put(value.map.start[axis]);
  }
  for (const edge& input : value.inputs()) put(-1 - describe(*input.source));
  return value.note;
}

void statement::describe_memory(const node& array) {
  is_small_ &= array_count_ < most_nodes;
  if (!is_small_) return;
  arrays_[array_count_++] = &array;
  const auto shares = [&](const node* other) { return other->data == array.data; };
  put(std::find_if(arrays_.data(), arrays_.data() + array_count_, shares) - arrays_.data());
  put(array.layout.offset);
  for (int axis = 0; axis < array.extents.size(); ++axis) put(array.layout.strides[axis]);
}

std::size_t statement::slot() const { return hash_ >> (64 - slot_bits); }

step* statement::recall() {
  record& known = record_at(slot());
  if (!is_small_ || goals_.empty() ||
      !std::equal(known.words.begin(), known.words.end(), words_.data(), words_.data() + word_count_)) {
    return nullptr;
  }
  for (std::size_t index = 0; index < goals_.size(); ++index) {
    const node& value = *goals_[index].value;
    if (!goals_[index].destination) results_[index] = graph::storage_for(value.type, value.size, place_);
  }
  known.work.place = place_;
  for (std::size_t index = 0; index < known.sources.size(); ++index) {
    const std::size_t source = known.sources[index];
    known.work.operands[index].data =
        source < array_count_ ? arrays_[source]->data : results_[source - array_count_];
  }
  for (std::size_t index = 0; index < known.constants.size(); ++index) {
    known.work.constants[index] = constants_[known.constants[index]]->constant_bytes();
  }
  return &known.work;
}

void statement::remember(const plan& planned) const {
  const auto is_extra = [](const plan::result& result) { return result.goal_index < 0; };
  if (!is_small_ || planned.steps.size() != 1 ||
      std::any_of(planned.results.begin(), planned.results.end(), is_extra))
    return;
  record& known = record_at(slot());
  known.words.clear();
  known.work = planned.steps[0];
  known.sources.clear();
  known.constants.clear();
  for (step_operand& operand : known.work.operands) {
    const auto holds = [&](const node* array) { return array->data == operand.data; };
    std::size_t source = std::find_if(arrays_.data(), arrays_.data() + array_count_, holds) - arrays_.data();
    for (const plan::result& result : planned.results) {
      if (result.data == operand.data) source = array_count_ + result.goal_index;
    }
    known.sources.push_back(source);
    operand.data = nullptr;
  }
  for (const std::byte* bytes : known.work.constants) {
    const auto holds = [&](const node* constant) { return constant->constant_bytes() == bytes; };
    known.constants.push_back(std::find_if(constants_.data(), constants_.data() + constant_count_, holds) -
                              constants_.data());
  }
  known.words.assign(words_.data(), words_.data() + word_count_);
}

}  // namespace cupric::detail
