#include "expr/plan/plan_cache.hpp"

#include <algorithm>
#include <vector>

#include "base/hash.hpp"
#include "expr/graph/graph.hpp"
#include "expr/plan/plan_key.hpp"
#include "expr/plan/step_builder.hpp"

namespace cupric::detail {

struct cached_plan {
  /// Where an operand or a result gets its memory: from one of the key's arrays, or past those from one of
  /// the plan's own storages. An array's operand starts `offset` after the array.
  struct source {
    int number;
    std::int64_t offset;
  };
  static constexpr int no_memory = -1;

  std::vector<std::int64_t> structure, geometry, distances;
  /// False once it has been laid out again, which leaves `distances` and `sources` behind.
  bool has_sources = true;

  std::pmr::vector<step> steps{std::pmr::new_delete_resource()};
  std::vector<plan::result> results;
  /// For each operand of each step in turn, and then for each result.
  std::vector<source> sources;
  std::vector<std::size_t> storage_bytes;
  /// Positions among the key's constants for each step in turn, and among the graph's entries for each
  /// result.
  std::vector<int> constants, result_nodes;

  /// Empty unless it is resizable. The extents of the loops are positions among the key's.
  std::vector<plan::step_loops> loops;
  std::vector<plan::operand_use> uses;

  std::vector<std::shared_ptr<storage>> own_storages;
};

namespace {

/// A statement has one slot by its structure and geometry, and one more by its structure alone.
constexpr std::size_t exact_slots = 1024, resizable_slots = 256;

struct plan_slots {
  std::array<std::unique_ptr<cached_plan>, exact_slots + resizable_slots> plans;
  /// The last statements that missed each pair of exact slots.
  std::array<std::uint64_t, exact_slots> missed{};
  std::uint32_t revisions = 0;
};

// A plain pointer, so that destructors of static objects can still compute after the thread's own have run.
constinit thread_local plan_slots* own_slots = nullptr;

plan_slots& slots() {
  if (own_slots) return *own_slots;
  struct thread_end {
    ~thread_end() { delete std::exchange(own_slots, nullptr); }
  };
  static thread_local const thread_end watcher;
  return *(own_slots = new plan_slots);
}

void mark_changed(step& work) { work.revision = std::max(++slots().revisions, 1U); }

bool equal(plan_key::words a, plan_key::words b) { return std::ranges::equal(a, b); }

int position_of(const auto& items, const auto& item, auto projection) {
  return static_cast<int>(std::ranges::find(items, item, projection) - std::ranges::begin(items));
}

void forget_memory(cached_plan& known) {
  for (step& work : known.steps) {
    for (step_operand& operand : work.operands) operand.data = nullptr;
  }
  for (plan::result& result : known.results) result.data = nullptr;
  known.own_storages.clear();
}

std::unique_ptr<cached_plan> copy_for_cache(const plan& planned, const plan_key& key,
                                            const pinned_graph& graph) {
  auto known = std::make_unique<cached_plan>();
  known->structure.assign(key.structure().begin(), key.structure().end());
  known->geometry.assign(key.geometry().begin(), key.geometry().end());
  known->distances.assign(key.distances().begin(), key.distances().end());
  const auto add_source = [&](const std::shared_ptr<storage>& data, std::int64_t offset) {
    if (!data) return known->sources.push_back({cached_plan::no_memory, 0});
    const int array =
        position_of(key.arrays(), data.get(), [](const node* each) { return each->data().get(); });
    if (array < std::ssize(key.arrays()))
      return known->sources.push_back({array, offset - key.arrays()[array]->layout().offset});
    const int own = position_of(known->own_storages, data, std::identity());
    if (own == std::ssize(known->own_storages))
      known->own_storages.push_back(data), known->storage_bytes.push_back(data->bytes());
    known->sources.push_back({array + own, 0});
  };
  known->steps.reserve(planned.steps.size());
  for (const step& work : planned.steps) {
    mark_changed(known->steps.emplace_back(work.place, std::pmr::new_delete_resource()) = work);
    for (const step_operand& operand : work.operands) add_source(operand.data, operand.layout.offset);
    for (const std::byte* bytes : work.constants)
      known->constants.push_back(position_of(key.constants(), bytes, std::identity()));
  }
  for (const plan::result& result : planned.results) {
    add_source(known->results.emplace_back(result).data, 0);
    known->result_nodes.push_back(position_of(graph.entries(), result.value, &pinned_graph::entry::value));
  }
  known->own_storages.clear();
  if (!key.is_resizable()) return known;
  known->uses.assign(planned.uses.begin(), planned.uses.end());
  for (const plan::step_loops& loops : planned.loops) {
    shape positions;
    for (const std::int64_t extent : loops.extents)
      positions.push_back(position_of(key.extents(), extent, std::identity()));
    known->loops.emplace_back(loops).extents = positions;
  }
  return known;
}

void bind_constants(cached_plan& known, const plan_key& key) {
  const int* position = known.constants.data();
  for (step& work : known.steps) {
    for (const std::byte*& bytes : work.constants) bytes = key.constants()[*position++];
  }
}

void bind_memory(cached_plan& known, const plan_key& key, device place) {
  const auto arrays = static_cast<int>(key.arrays().size());
  for (const std::size_t bytes : known.storage_bytes)
    known.own_storages.push_back(graph::storage_for(dtype::uint8, static_cast<std::int64_t>(bytes), place));
  const cached_plan::source* source = known.sources.data();
  for (step& work : known.steps) {
    for (step_operand& operand : work.operands) {
      if (source->number >= arrays) {
        operand.data = known.own_storages[source->number - arrays];
      } else if (source->number != cached_plan::no_memory) {
        const node& array = *key.arrays()[source->number];
        operand.data = array.data(), operand.layout.offset = array.layout().offset + source->offset;
      }
      ++source;
    }
  }
  for (plan::result& result : known.results)
    result.data = std::move(known.own_storages[source++->number - arrays]);
}

/// Repeats the part of planning that follows from layouts. False if views that were one operand now differ.
bool lay_out_again(cached_plan& known, const plan_key& key, const pinned_graph& graph, device place) {
  const bool had_copies = known.steps.size() > known.loops.size();
  bool has_changed = had_copies || !equal(known.geometry, key.geometry());
  known.has_sources = false;
  known.geometry.assign(key.geometry().begin(), key.geometry().end());
  const std::shared_ptr<void> prepared_copy = had_copies ? known.steps.back().prepared : nullptr;
  known.steps.erase(known.steps.begin() + std::ssize(known.loops), known.steps.end());
  bind_constants(known, key);

  // The uses of one node follow each other.
  int last_node = -1;
  for (const plan::operand_use& use : known.uses) {
    const pinned_graph::entry& entry = graph.entries()[use.node];
    const node& value = *entry.value;
    const node* existing = value.is_array() ? &value : entry.wanted ? entry.wanted->destination : nullptr;
    const strided_layout* given = own_layout(value, entry.wanted);
    if (!given && std::exchange(last_node, use.node) != use.node) {
      known.own_storages.push_back(graph::storage_for(value.type, value.size, place));
      const int result = position_of(known.result_nodes, use.node, std::identity());
      if (result < std::ssize(known.results)) known.results[result].data = known.own_storages.back();
    }
    const strided_layout layout = use.map.place(given ? *given : row_major(value.extents));
    step_operand& operand = known.steps[use.step].operands[use.slot];
    if (use.is_repeat && operand.layout != layout) return false;
    operand.layout = layout;
    if (existing || !given) operand.data = existing ? existing->data() : known.own_storages.back();
  }
  for (std::size_t index = 0; index < known.loops.size(); ++index) {
    const plan::step_loops& loops = known.loops[index];
    step& work = known.steps[index];
    work.stores_only_chosen = false, work.rank = loops.extents.size();
    for (int axis = 0; axis < work.rank; ++axis) work.extents[axis] = key.extents()[loops.extents[axis]];
    emit::finish(work, loops.reduced);
  }
  protect_inputs(known.steps, graph.goals());
  if (known.steps.size() > known.loops.size())
    has_changed = true, known.steps.back().prepared = prepared_copy;
  if (has_changed) std::ranges::for_each(known.steps, mark_changed);
  return true;
}

/// Gives it this graph's memory, scalars and nodes. False if it cannot serve.
bool bind(cached_plan& known, const plan_key& key, const pinned_graph& graph, device place) {
  if (known.has_sources && equal(known.geometry, key.geometry()) && equal(known.distances, key.distances())) {
    bind_memory(known, key, place);
    bind_constants(known, key);
  } else if (known.loops.empty() || !lay_out_again(known, key, graph, place)) {
    return false;
  }
  known.own_storages.clear();
  for (std::size_t index = 0; index < known.results.size(); ++index)
    known.results[index].value = graph.entries()[known.result_nodes[index]].value;
  return true;
}

}  // namespace

reusable_plan::reusable_plan(const pinned_graph& graph, device place) {
  const plan_key key(graph, place);
  if (key.is_complete()) find_or_add(key, graph, place);
  if (cached_) {
    steps = cached_->steps, results = cached_->results;
  } else {
    fresh_.emplace(graph, place);
    steps = fresh_->steps, results = fresh_->results;
  }
}

void reusable_plan::find_or_add(const plan_key& key, const pinned_graph& graph, device place) {
  plan_slots& all = slots();
  const auto take = [&](std::size_t slot, bool needs_geometry) {
    std::unique_ptr<cached_plan>& kept = all.plans[slot];
    if (!kept || !equal(kept->structure, key.structure()) ||
        (needs_geometry && !equal(kept->geometry, key.geometry())))
      return false;
    // Dropped if this fails or throws halfway.
    std::unique_ptr<cached_plan> known = std::move(kept);
    if (bind(*known, key, graph, place)) cached_ = std::move(known), slot_ = slot;
    return cached_ != nullptr;
  };
  const std::uint64_t hash = key.exact_hash();
  const std::size_t exact = hash % exact_slots,
                    resizable = exact_slots + key.structure_hash() % resizable_slots;
  // Slots come in pairs, so that two statements of a loop seldom push each other out.
  if (take(exact, true) || take(exact ^ 1, true)) return;
  // Only what comes back gets a plan of its own, which keeps its schedule.
  const bool is_new = all.missed[exact] != hash && all.missed[exact ^ 1] != hash;
  if (is_new) all.missed[exact ^ 1] = std::exchange(all.missed[exact], hash);
  if (is_new && (!key.is_resizable() || take(resizable, false) || take(resizable ^ 1, false))) return;
  cached_ = copy_for_cache(plan(graph, place), key, graph);
  slot_ = is_new ? resizable : exact;
  if (all.plans[slot_] && (!all.plans[slot_ ^ 1] || all.revisions % 2 == 0)) slot_ ^= 1;
}

reusable_plan::~reusable_plan() {
  if (!cached_) return;
  forget_memory(*cached_);
  if (own_slots) own_slots->plans[slot_] = std::move(cached_);
}

}  // namespace cupric::detail
