#include "expr/plan/plan_cache.hpp"

#include <algorithm>
#include <vector>

#include "base/hash.hpp"
#include "base/threads/process_state.hpp"
#include "expr/graph/graph.hpp"
#include "expr/plan/plan_key.hpp"
#include "expr/plan/step_builder.hpp"

namespace cupric::detail {

namespace {

/// `std::pmr::new_delete_resource` asks for aligned memory, which takes glibc several times as long.
std::pmr::memory_resource* heap_resource() {
  struct plain_heap final : std::pmr::memory_resource {
    void* do_allocate(std::size_t bytes, std::size_t /*alignment*/) override { return ::operator new(bytes); }
    void do_deallocate(void* block, std::size_t /*bytes*/, std::size_t /*alignment*/) override {
      ::operator delete(block);
    }
    bool do_is_equal(const memory_resource& other) const noexcept override { return this == &other; }
  };
  return &process_state<plain_heap>();
}

}  // namespace

struct cached_plan {
  /// Where an operand or a result gets its memory: from one of the key's arrays, or past those from one of
  /// the plan's own storages. An array's operand starts `offset` after the array.
  struct source {
    int number;
    std::int64_t offset;
  };
  static constexpr int no_memory = -1;

  std::vector<std::int64_t> structure, geometry, distances;
  std::uint64_t exact_hash = 0;
  /// False from when it is laid out again until that layout recurs.
  bool has_sources = true;

  std::pmr::vector<step> steps{heap_resource()};
  std::vector<plan::result> results;
  /// For each operand of each step in turn, and then for each result.
  std::vector<source> sources;
  std::vector<std::size_t> storage_bytes;
  /// Positions among the key's constants, for each step in turn.
  std::vector<int> constants;

  /// Empty unless it is resizable. The extents of the loops are positions among the key's.
  std::vector<plan::step_loops> loops;
  std::vector<plan::operand_use> uses;
  added_copies copies;

  std::vector<storage_ptr> own_storages;
};

namespace {

/// A statement has one slot by its structure and geometry, and one more by its structure alone.
constexpr std::size_t exact_slots = 1024, resizable_slots = 256;

struct plan_slots {
  // Not defaulted, or making one would clear all of the key.
  plan_slots() {}  // NOLINT(modernize-use-equals-default)

  std::array<std::unique_ptr<cached_plan>, exact_slots + resizable_slots> plans;
  /// The last statements that missed each pair of exact slots.
  std::array<std::uint64_t, exact_slots> missed{};
  std::uint32_t revisions = 0;
  plan_key key;
};

plan_slots& slots() { return thread_state<plan_slots>(); }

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

/// Records where the memory and the scalars that it names now came from.
void note_sources(cached_plan& known, const plan_key& key) {
  known.sources.clear(), known.constants.clear(), known.storage_bytes.clear(), known.own_storages.clear();
  const auto add_source = [&](const storage_ptr& data, std::int64_t offset) {
    if (!data) return known.sources.push_back({cached_plan::no_memory, 0});
    const int array =
        position_of(key.arrays(), data.get(), [](const node* each) { return each->data().get(); });
    if (array < std::ssize(key.arrays()))
      return known.sources.push_back({array, offset - key.arrays()[array]->layout().offset});
    const int own = position_of(known.own_storages, data, std::identity());
    if (own == std::ssize(known.own_storages))
      known.own_storages.push_back(data), known.storage_bytes.push_back(data->bytes());
    known.sources.push_back({array + own, 0});
  };
  for (const step& work : known.steps) {
    for (const step_operand& operand : work.operands) add_source(operand.data, operand.layout.offset);
  }
  for (const plan::result& result : known.results) add_source(result.data, 0);
  for (const step& work : known.steps) {
    for (const std::byte* bytes : work.constants)
      known.constants.push_back(position_of(key.constants(), bytes, std::identity()));
  }
  known.own_storages.clear();
  known.has_sources = true;
}

void note_layout(cached_plan& known, const plan_key& key) {
  known.geometry.assign(key.geometry().begin(), key.geometry().end());
  known.distances.assign(key.distances().begin(), key.distances().end());
  known.exact_hash = key.exact_hash();
}

/// Its steps are then assigned. Copying them would take the default memory resource, which users may change.
std::unique_ptr<cached_plan> with_empty_steps(std::span<const step> like) {
  auto made = std::make_unique<cached_plan>();
  made->steps.reserve(like.size());
  for (const step& work : like) made->steps.emplace_back(work.place, heap_resource());
  return made;
}

std::unique_ptr<cached_plan> copy_for_cache(const plan& planned, const plan_key& key) {
  std::unique_ptr<cached_plan> known = with_empty_steps(planned.steps);
  known->structure.assign(key.structure().begin(), key.structure().end());
  note_layout(*known, key);
  known->steps.assign(planned.steps.begin(), planned.steps.end());
  known->results.assign(planned.results.begin(), planned.results.end());
  std::ranges::for_each(known->steps, mark_changed);
  note_sources(*known, key);
  if (!key.is_resizable()) return known;
  known->copies = planned.copies;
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

/// The steps that `protect_inputs` added.
void for_each_copy(cached_plan& known, auto visit) {
  for (std::size_t index = 0; index < known.steps.size(); ++index) {
    if (index < known.copies.leading || index >= known.copies.leading + known.loops.size())
      visit(known.steps[index]);
  }
}

/// Repeats the part of planning that follows from layouts. False if views that were one operand now differ.
bool lay_out_again(cached_plan& known, const plan_key& key, const pinned_graph& graph, device place) {
  const bool has_geometry = equal(known.geometry, key.geometry());
  known.has_sources = false;
  note_layout(known, key);
  // The copies are made anew, but probably have the same kernels.
  small_vector<std::shared_ptr<void>, 4> prepared_copies;
  for_each_copy(known, [&](step& copy) { prepared_copies.push_back(std::move(copy.prepared)); });
  const added_copies former = std::exchange(known.copies, {});
  known.steps.erase(known.steps.begin(), known.steps.begin() + former.leading);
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
      const int result = position_of(known.results, use.node, &plan::result::node);
      if (result < std::ssize(known.results)) known.results[result].data = known.own_storages.back();
    }
    const strided_layout layout =
        use.map.place(given ? *given : row_major(value.extents),
                      std::max(value.extents.size(), known.loops[use.step].extents.size()));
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
  known.copies = protect_inputs(known.steps, graph.goals());
  for_each_copy(known, [&, next = prepared_copies.begin()](step& copy) mutable {
    mark_changed(copy);
    if (next != prepared_copies.end()) copy.prepared = std::move(*next++);
  });
  if (!has_geometry || known.copies != former) std::ranges::for_each(known.steps, mark_changed);
  return true;
}

/// Gives it this graph's memory and scalars. False if it cannot serve.
bool bind(cached_plan& known, const plan_key& key, const pinned_graph& graph, device place) {
  const bool has_layout = equal(known.geometry, key.geometry()) && equal(known.distances, key.distances());
  if (has_layout && known.has_sources) {
    bind_memory(known, key, place);
    bind_constants(known, key);
  } else if (known.loops.empty() || !lay_out_again(known, key, graph, place)) {
    return false;
  } else if (has_layout) {
    note_sources(known, key);
  }
  known.own_storages.clear();
  return true;
}

}  // namespace

reusable_plan::reusable_plan(const pinned_graph& graph, device place) {
  if (plan_key& key = slots().key; key.describe(graph, place)) find_or_add(key, graph, place);
  if (cached_) {
    steps = cached_->steps, results = cached_->results;
  } else {
    fresh_.emplace(graph, place);
    steps = fresh_->steps, results = fresh_->results;
  }
}

void reusable_plan::find_or_add(const plan_key& key, const pinned_graph& graph, device place) {
  plan_slots& all = slots();
  const std::uint64_t hash = key.exact_hash();
  const auto take = [&](std::size_t slot) {
    std::unique_ptr<cached_plan>& kept = all.plans[slot];
    if (!kept || !equal(kept->structure, key.structure())) return false;
    // Dropped if this fails or throws halfway.
    std::unique_ptr<cached_plan> known = std::move(kept);
    if (bind(*known, key, graph, place)) cached_ = std::move(known), slot_ = slot;
    return cached_ != nullptr;
  };
  const auto choose_slot = [&](std::size_t slot) {
    slot_ = all.plans[slot] && (!all.plans[slot ^ 1] || all.revisions % 2 == 0) ? slot ^ 1 : slot;
  };
  const std::size_t exact = hash % exact_slots,
                    resizable = exact_slots + key.structure_hash() % resizable_slots;
  // Slots come in pairs, so that two statements of a loop seldom push each other out.
  // The resizable plan serves a statement that has just had it.
  for (const std::size_t slot : {exact, exact ^ 1, resizable, resizable ^ 1}) {
    if (all.plans[slot] && all.plans[slot]->exact_hash == hash && take(slot)) return;
  }
  // Only what comes back gets a plan of its own, which keeps its schedule.
  const bool is_new = all.missed[exact] != hash && all.missed[exact ^ 1] != hash;
  if (is_new) all.missed[exact ^ 1] = std::exchange(all.missed[exact], hash);
  if (is_new && !key.is_resizable()) return;
  if (!key.is_resizable() || !(take(resizable) || take(resizable ^ 1))) {
    cached_ = copy_for_cache(plan(graph, place), key);
    return choose_slot(is_new ? resizable : exact);
  }
  if (is_new) return;
  std::unique_ptr<cached_plan> copy = with_empty_steps(cached_->steps);
  *copy = *cached_;
  for (step& work : copy->steps) work.prepared = nullptr;
  forget_memory(*cached_);
  all.plans[slot_] = std::exchange(cached_, std::move(copy));
  choose_slot(exact);
}

reusable_plan::~reusable_plan() {
  if (!cached_) return;
  forget_memory(*cached_);
  slots().plans[slot_] = std::move(cached_);
}

}  // namespace cupric::detail
