#include "gpu/backend.hpp"

#include <algorithm>
#include <map>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "cupric/detail/statistics.hpp"
#include "gpu/codegen/arguments.hpp"
#include "gpu/codegen/generator.hpp"
#include "gpu/codegen/kernel_key.hpp"
#include "gpu/schedule/teams.hpp"
#include "jit/compile/build.hpp"
#include "jit/compile/module.hpp"
#include "toolkit/choose/releases.hpp"

namespace cupric::detail::gpu {
namespace {

struct generated_kernel : jit::loaded_kernel {
  generated_kernel(gpu_context& gpu, jit::binary built, const jit::program& code)
      : loaded_kernel(gpu, jit::loaded_module(gpu, std::move(built), code.name), {}, code),
        resident_blocks(blocks_per_multiprocessor(kernels::usual_block_size, 0) * gpu.multiprocessors()) {}

  /// How many of its blocks the device runs at once.
  int resident_blocks;
};

struct new_kernels {
  /// Takes each kernel that is not `known` once.
  template <class Known>
  new_kernels(const step& first, std::span<const step> follow, card_limits card, const Known& known) {
    const auto add = [&](const step& work) {
      const variant form = schedule_step(work, card).form;
      std::string key;
      write_kernel_key(key, work, form);
      if (known.contains(key) || std::ranges::count(keys, key) > 0) return;
      keys.push_back(std::move(key));
      programs.push_back(generate(work, form));
    };
    add(first);
    if (!keys.empty()) std::ranges::for_each(follow, add);
  }

  std::vector<std::string> keys;
  std::vector<jit::program> programs;
};

bool allows_cooperative_launch = true;

card_limits limits_of(const gpu_context& gpu) {
  return {gpu.most_shared_bytes(), gpu.multiprocessors(),
          allows_cooperative_launch && gpu.has_cooperative_launch()};
}

generated_kernel& kernel_for(gpu_context& gpu, const step& work, const variant& form,
                             std::span<const step> follow) {
  static auto& of_each_gpu = *new std::map<int, std::unordered_map<std::string, generated_kernel>>;
  static auto& key = *new std::string;
  auto& loaded = of_each_gpu[gpu.place().index()];
  write_kernel_key(key, work, form);
  if (const auto known = loaded.find(key); known != loaded.end()) return known->second;
  const new_kernels needed(work, follow, limits_of(gpu), loaded);
  std::vector<jit::binary> built = jit::build_together_for_card(gpu.place().index(), needed.programs);
  for (std::size_t index = 0; index < built.size(); ++index)
    loaded.try_emplace(needed.keys[index], gpu, std::move(built[index]), needed.programs[index]);
  return loaded.at(needed.keys[0]);
}

}  // namespace

void allocate_zeros(buffer& scratch, stream& on) {
  scratch.allocate();
  scratch.will_use(on, true);
  CUPRIC_DRIVER(cuMemsetD32Async, scratch.data(), 0U, scratch.bytes() / 4, on.native());
}

void run(const step& work, std::span<const step> follow) {
  gpu_context& gpu = gpu_context::of(work.place);
  const context_scope current(gpu);
  schedule plan = schedule_step(work, limits_of(gpu));
  generated_kernel& kernel = kernel_for(gpu, work, plan.form, follow);
  kernel.allow_shared_bytes(plan.shared_bytes);
  const auto resident_blocks = [&] {
    if (!plan.staged && !plan.form.large_blocks) return kernel.resident_blocks;
    return kernel.blocks_per_multiprocessor(plan.threads_x * plan.threads_y, plan.shared_bytes) *
           gpu.multiprocessors();
  };
  if (plan.form.cooperative) form_teams(plan, resident_blocks());
  if (plan.most_splits > 1) split_to_fill(plan, resident_blocks());

  stream& on = gpu.current_stream();
  const std::int64_t partial_bytes = plan.splits > 1 ? plan.rows * plan.splits * plan.partial_bytes : 0;
  buffer partials(work.place, partial_bytes + plan.mailbox_bytes);
  plan.mailbox_bytes > 0 ? allocate_zeros(partials, on) : partials.allocate();
  const bool takes_tickets =
      plan.form.pipelined || (plan.form.kind == kernel_template::scan_columns && plan.splits > 1);
  kernel_arguments arguments(work, plan, on, partials.data(),
                             partial_bytes > 0 || takes_tickets ? on.arrival_counters() : nullptr);
  launch_inputs inputs;
  for (const step_operand& operand : work.operands) {
    if (!operand.data) continue;
    inputs.add(operand.data->origin, operand.is_store());
    // On streams that the user chose, work on different slices of an array is meant to overlap.
    on.is_attached() ? operand.data->will_use(on, operand.is_store(), work.bytes_reached(operand))
                     : operand.data->will_use(on, operand.is_store());
  }
  std::int64_t blocks = plan.block_rows * plan.splits;
  if (plan.form.pipelined) blocks = std::min<std::int64_t>(blocks, kernel.resident_blocks);
  kernel.launch(on,
                {.blocks = {static_cast<unsigned>(blocks), 1, 1},
                 .threads = {static_cast<unsigned>(plan.threads_x), static_cast<unsigned>(plan.threads_y), 1},
                 .shared_bytes = static_cast<unsigned>(plan.shared_bytes),
                 .cooperative = plan.form.cooperative},
                arguments.pointers());
  // A scatter skips a bad index, where a gather makes up a value.
  const provenance made =
      inputs.after_launch(on, work.sink < 0 || work.code[work.sink].opcode != opcode::scatter);
  for (const step_operand& operand : work.operands) {
    if (made.record && operand.is_store()) operand.data->origin = made;
  }
}

void verify(const step& work, std::span<const step> follow) {
  const toolkit::compiler* compiler = jit::verifying_compiler();
  if (compiler == nullptr) return;
  static auto& verified = *new std::unordered_set<std::string>;
  const int shared_bytes = toolkit::shared_bytes_per_block(compiler->capability);
  const auto verify_for = [&](card_limits card) {
    const new_kernels needed(work, follow, card, verified);
    jit::build_together(*compiler, needed.programs);
    verified.insert(needed.keys.begin(), needed.keys.end());
  };
  // Large and small cards of one architecture take long rows differently.
  for (const int multiprocessors : {INT_MAX, 1})
    verify_for({shared_bytes, multiprocessors, allows_cooperative_launch});
  // Maxwell has no cooperative launch, and neither has Pascal under MPS.
  if (compiler->capability.major < 7) verify_for({shared_bytes, INT_MAX, false});
}

}  // namespace cupric::detail::gpu

bool cupric::detail::allow_cooperative_launch(bool allowed) {
  return std::exchange(gpu::allows_cooperative_launch, allowed);
}
