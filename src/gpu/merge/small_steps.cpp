#include "gpu/merge/small_steps.hpp"

#include <algorithm>
#include <bit>

#include "base/small_vector.hpp"
#include "base/text.hpp"
#include "gpu/codegen/generator.hpp"

namespace cupric::detail::gpu {
namespace {

using kernels::step_list;

/// Whether one block should run it.
bool is_tiny(const queued_step& step) {
  constexpr auto& tuned = tuning::small_steps;
  const std::int64_t size = step.size();
  return step.reduces() || (size <= tuned.max_tiny_size &&
                            size * (step.kernel.cost + step.operand_count()) <= tuned.max_tiny_work);
}

/// In addresses.
footprint footprint_of(const queued_step& step, int slot) {
  if (step.kernel.operands[slot].is_shifted) {
    const storage_extent memory = step.storage_of(slot);
    return {&memory.bytes, 1, {{1}, memory.start}, 1};
  }
  axis_values extents{};
  strided_layout layout;
  for (int axis = 0; axis < step.kernel.rank; ++axis) {
    extents[axis] = step.extent(axis);
    layout.strides[axis] = extents[axis] > 1 ? step.stride(slot, axis) : 0;
  }
  footprint reach(extents.data(), step.kernel.rank, layout, byte_size(step.kernel.operands[slot].type));
  reach.first += step.first(slot), reach.last += step.first(slot);
  return reach;
}

/// Of a `step_list`.
int words_of(const queued_step& step) {
  const std::size_t bytes =
      step.addressing().size() + step.constants().size() + (step.reduces() ? step.geometry().size() : 0);
  return static_cast<int>(bytes / sizeof(step_list::word));
}

bool is_small(const queued_step& step) {
  static constexpr launch_shape one_block{.threads = {tuning::block_size, 1, 1}};
  if (words_of(step) > step_list::max_words / 2) return false;
  return step.reduces()
             ? step.launch.shape == one_block
             : step.kernel.kind == kernel_template::map && step.size() <= tuning::small_steps.max_size;
}

}  // namespace

void small_run::clear() { steps_.clear(), groups_.clear(), accesses_.clear(), words_ = 0; }

bool small_run::try_add(const queued_step& step) {
  if (steps_.size() == step_list::max_steps || !is_small(step) ||
      (words_ += words_of(step)) > step_list::max_words)
    return false;
  steps_.push_back(step);
  const bool is_own_tiny = is_tiny(step);
  const std::optional<int> group = is_own_tiny && accesses_.empty() ? tiny_group : group_of_last(is_own_tiny);
  group ? groups_.push_back(*group) : steps_.pop_back();
  return group.has_value();
}

void small_run::note_accesses(int step) {
  for (int slot = 0; const mergeable_kernel::operand& operand : steps_[step].kernel.operands) {
    if (!operand.is_iota)
      accesses_.push_back({footprint_of(steps_[step], slot), step, slot, operand.is_store});
    ++slot;
  }
}

/// Whether each thread of two maps with the same blocks reaches the same elements in both.
bool small_run::are_same_elements(const memory_access& a, const memory_access& b) const {
  const queued_step &first = steps_[a.step], &second = steps_[b.step];
  if (first.kernel.operands[a.slot].is_shifted || second.kernel.operands[b.slot].is_shifted ||
      a.reach.size != b.reach.size || first.kernel.rank != second.kernel.rank ||
      first.first(a.slot) != second.first(b.slot))
    return false;
  for (int axis = 0; axis < first.kernel.rank; ++axis) {
    if (first.extent(axis) != second.extent(axis) ||
        first.stride(a.slot, axis) != second.stride(b.slot, axis))
      return false;
  }
  return true;
}

std::optional<int> small_run::group_of_last(bool is_tiny) {
  const int last = static_cast<int>(steps_.size()) - 1;
  for (int step = accesses_.empty() ? 0 : last; step < last; ++step) note_accesses(step);
  const std::size_t earlier = accesses_.size();
  note_accesses(last);
  std::optional<int> shared = is_tiny ? std::optional(tiny_group) : std::nullopt;
  for (const memory_access& own : std::span(accesses_).subspan(earlier)) {
    for (const memory_access& other : std::span(accesses_).first(earlier)) {
      const int group = groups_[other.step];
      if (!(own.writes || other.writes) || (is_tiny && group == tiny_group) ||
          !own.reach.may_overlap(other.reach))
        continue;
      if (group == tiny_group || shared.value_or(group) != group || !are_same_elements(own, other))
        return std::nullopt;
      shared = group;
    }
  }
  return shared.value_or(last);
}

std::uint32_t small_run::independent_steps(std::size_t count) const {
  struct storage_use {
    std::intptr_t start;
    std::uint32_t steps;
    bool is_written;
  };
  small_vector<storage_use, 64> uses;
  for (std::size_t number = 0; number < count; ++number) {
    const queued_step& step = steps_[number];
    for (int slot = 0; slot < step.operand_count(); ++slot) {
      const std::intptr_t start = step.storage_of(slot).start;
      auto known = std::ranges::find(uses, start, &storage_use::start);
      if (known == uses.end()) known = uses.insert(known, {start, 0, false});
      known->steps |= 1U << number, known->is_written |= step.kernel.operands[slot].is_store;
    }
  }
  std::uint32_t dependent = 0;
  for (const storage_use& use : uses)
    dependent |= use.is_written && !std::has_single_bit(use.steps) ? use.steps : 0;
  return ~dependent;
}

small_run::launch small_run::lay_out(std::size_t count,
                                     std::span<const mergeable_kernel* const> members) const {
  launch made;
  step_list& list = made.list;
  const auto append = [&](std::span<const std::byte> bytes) {
    std::memcpy(list.words + list.word_count, bytes.data(), bytes.size());
    list.word_count += bytes.size() / sizeof(step_list::word);
  };
  const std::uint32_t independent = independent_steps(count);
  for (int number = 0; const queued_step& step : steps().first(count)) {
    kernels::listed_step& listed = list.steps[list.step_count++];
    listed = {static_cast<unsigned short>(std::ranges::find(members, &step.kernel) - members.begin()),
              static_cast<unsigned short>(list.word_count), 0, 1};
    if (const int group = groups_[number];
        group == number || (!step.reduces() && (independent >> number & 1) != 0)) {
      listed.first_block = made.blocks;
      made.blocks += listed.blocks = divide_up(step.size(), tuning::small_steps.elements_per_block);
    } else if (group != tiny_group) {
      listed.first_block = list.steps[group].first_block, listed.blocks = list.steps[group].blocks;
    }
    append(step.addressing());
    if (step.reduces()) append(step.geometry());
    append(step.constants());
    ++number;
  }
  return made;
}

jit::program small_steps_program(std::span<const mergeable_kernel* const> members) {
  std::string configs, cases;
  for (int number = 0; const mergeable_kernel* member : members) {
    const std::string config = concat("config", number);
    cases += concat("      case ", number++, ": return ");
    if (member->kind == kernel_template::reduce_rows) {
      configs += "#include \"device/kernels/reduce/reduce_rows.cuh\"\n";
      cases += concat("small_reduction<", config, ", reduce_rows<", config, ">>(arguments);\n");
    } else {
      cases += concat("small_map<", config, ", ", member->cost + member->operands.size() <= 16 ? 4 : 1,
                      ">(arguments, block, blocks);\n");
    }
    configs += member->config_named(config);
  }
  return program_of(
      {.name = "small_steps",
       .header = "merge/small_steps.cuh",
       .definitions = configs,
       .launch_bounds = "default_block_size",
       .parameters = "const step_list list",
       .body = concat("small_steps(list, [](int member, const step_list::word* arguments, int block, "
                      "int blocks) {\n    switch (member) {\n",
                      cases, "    }\n  });"),
       .dependent_launch = true});
}

}  // namespace cupric::detail::gpu
