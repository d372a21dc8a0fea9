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
  bool writes, is_in_block_0;
};

/// How many of the steps can run without waiting for another block.
std::size_t steps_without_waits(std::span<const queued_step> steps) {
  if (std::ranges::all_of(steps, is_tiny)) return steps.size();
  std::vector<memory_access> accesses;
  for (std::size_t count = 0; count < steps.size(); ++count) {
    const queued_step& step = steps[count];
    const std::size_t earlier = accesses.size();
    for (int slot = 0; slot < step.operand_count(); ++slot) {
      if (step.kernel.operands[slot].is_iota) continue;
      const memory_access own{footprint_of(step, slot), step.kernel.operands[slot].is_store, is_tiny(step)};
      const auto conflicts = [&](const memory_access& other) {
        return (own.writes || other.writes) && !(own.is_in_block_0 && other.is_in_block_0) &&
               own.reach.may_overlap(other.reach);
      };
      if (std::any_of(accesses.begin(), accesses.begin() + earlier, conflicts)) return count;
      accesses.push_back(own);
    }
  }
  return steps.size();
}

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
  for (const queued_step& step : steps.first(steps_without_waits(steps))) {
    kernels::listed_step& listed = list.steps[list.step_count++];
    listed = {static_cast<unsigned short>(std::ranges::find(members, &step.kernel) - members.begin()),
              static_cast<unsigned short>(list.word_count), 0, 1};
    if (!is_tiny(step)) {
      listed.first_block = run.blocks;
      run.blocks += listed.blocks = divide_up(step.size(), tuning::small_steps.elements_per_block);
    }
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
