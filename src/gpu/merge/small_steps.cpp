#include "gpu/merge/small_steps.hpp"

#include <algorithm>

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
    const storage_extent memory =
        step.has_storage_extents() ? step.storage_of(slot) : storage_extent{0, INT64_MAX};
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

struct memory_access {
  footprint reach;
  const queued_step* step;
  int slot;
  /// The first of the blocks that run it.
  unsigned first_block;

  const mergeable_kernel::operand& operand() const { return step->kernel.operands[slot]; }
};

/// Whether each thread of two maps with the same blocks reaches the same elements in both.
bool are_same_elements(const memory_access& a, const memory_access& b) {
  const queued_step &first = *a.step, &second = *b.step;
  if (a.operand().is_shifted || b.operand().is_shifted || a.operand().type != b.operand().type ||
      first.kernel.rank != second.kernel.rank || first.first(a.slot) != second.first(b.slot))
    return false;
  for (int axis = 0; axis < first.kernel.rank; ++axis) {
    if (first.extent(axis) != second.extent(axis) ||
        first.stride(a.slot, axis) != second.stride(b.slot, axis))
      return false;
  }
  return true;
}

/// Gives each step its blocks, so that none must wait for another block.
class block_assigner {
 public:
  /// Nothing if the step must be in a later launch. A step that depends on no other gets blocks from
  /// `first_free` on.
  std::optional<unsigned> first_block_of(const queued_step& step, unsigned first_free) {
    const bool takes_block_0 = is_tiny(step);
    std::optional<unsigned> shared = takes_block_0 ? std::optional(0U) : std::nullopt;
    const std::size_t earlier = accesses_.size();
    for (int slot = 0; slot < step.operand_count(); ++slot) {
      if (step.kernel.operands[slot].is_iota) continue;
      const memory_access own{footprint_of(step, slot), &step, slot, 0};
      for (const memory_access& other : std::span(accesses_).first(earlier)) {
        if ((!own.operand().is_store && !other.operand().is_store) ||
            (takes_block_0 && other.first_block == 0) || !own.reach.may_overlap(other.reach))
          continue;
        if (other.first_block == 0 || shared.value_or(other.first_block) != other.first_block ||
            !are_same_elements(own, other))
          return std::nullopt;
        shared = other.first_block;
      }
      accesses_.push_back(own);
    }
    for (memory_access& own : std::span(accesses_).subspan(earlier))
      own.first_block = shared.value_or(first_free);
    return shared.value_or(first_free);
  }

 private:
  std::vector<memory_access> accesses_;
};

}  // namespace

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

small_run plan_small_run(std::span<const queued_step> steps,
                         std::span<const mergeable_kernel* const> members) {
  small_run run;
  step_list& list = run.list;
  const auto append = [&](std::span<const std::byte> bytes) {
    std::ranges::copy(bytes, reinterpret_cast<std::byte*>(list.words + list.word_count));
    list.word_count += bytes.size() / sizeof(step_list::word);
  };
  const bool are_all_tiny = std::ranges::all_of(steps, is_tiny);
  block_assigner assigner;
  for (const queued_step& step : steps) {
    const std::optional<unsigned> first = are_all_tiny ? 0 : assigner.first_block_of(step, run.blocks);
    if (!first) break;
    const auto blocks = *first == 0 ? 1 : divide_up(step.size(), tuning::small_steps.elements_per_block);
    list.steps[list.step_count++] = {
        static_cast<unsigned short>(std::ranges::find(members, &step.kernel) - members.begin()),
        static_cast<unsigned short>(list.word_count), static_cast<unsigned short>(*first),
        static_cast<unsigned short>(blocks)};
    run.blocks = std::max<unsigned>(run.blocks, *first + blocks);
    append(step.addressing());
    if (step.reduces()) append(step.geometry());
    append(step.constants());
  }
  return run;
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
