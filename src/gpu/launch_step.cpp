#include "gpu/launch_step.hpp"

#include <algorithm>
#include <atomic>

#include "cupric/detail/statistics.hpp"
#include "gpu/backend.hpp"
#include "gpu/codegen/arguments.hpp"
#include "gpu/codegen/generator.hpp"
#include "gpu/codegen/kernel_key.hpp"
#include "gpu/schedule/teams.hpp"
#include "toolkit/choose/releases.hpp"

namespace cupric::detail::gpu {
namespace {

constinit std::atomic<bool> allows_cooperative_launch = true;

card_limits limits_of(const gpu_context& gpu) {
  return {gpu.most_shared_bytes(), gpu.multiprocessors(),
          allows_cooperative_launch && gpu.has_cooperative_launch()};
}

void add_kernels(std::vector<jit::kernel_spec>& specs, const step& first, std::span<const step> follow,
                 card_limits card) {
  const auto add = [&](const step& work) {
    if (work.routine) return;
    const variant form = schedule_step(work, card).form;
    write_kernel_key(
        specs.emplace_back(jit::kernel_spec{{}, [&work, form] { return generate(work, form); }}).key, work,
        form);
  };
  add(first);
  std::ranges::for_each(follow, add);
}

jit::loaded_kernel& kernel_for(gpu_context& gpu, const step& work, const variant& form,
                               std::span<const step> follow) {
  std::string key;
  write_kernel_key(key, work, form);
  if (jit::loaded_kernel* known = jit::find_kernel(gpu, key)) return *known;
  std::vector<jit::kernel_spec> specs;
  add_kernels(specs, work, follow, limits_of(gpu));
  return jit::load_kernel(gpu, specs);
}

}  // namespace

void allocate_zeros(buffer& scratch, stream& on) {
  const stream_order_lock lock;
  scratch.allocate();
  scratch.will_use(on, true);
  CUPRIC_DRIVER(cuMemsetD32Async, scratch.data(), 0U, scratch.bytes() / 4, on.native());
}

void launch_step(const step& work, std::span<const step> follow) {
  gpu_context& gpu = gpu_context::of(work.place);
  const context_scope current(gpu);
  schedule plan = schedule_step(work, limits_of(gpu));
  jit::loaded_kernel& kernel = kernel_for(gpu, work, plan.form, follow);
  const auto resident_blocks = [&] {
    const bool is_usual = !plan.staged && !plan.form.large_blocks;
    return is_usual ? kernel.resident_blocks(kernels::usual_block_size, 0)
                    : kernel.resident_blocks(plan.threads_x * plan.threads_y, plan.shared_bytes);
  };
  if (plan.form.cooperative) form_teams(plan, resident_blocks());
  if (plan.most_splits > 1) split_to_fill(plan, resident_blocks());

  const stream_order_lock lock;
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
  if (plan.form.pipelined) blocks = std::min<std::int64_t>(blocks, resident_blocks());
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

std::vector<jit::kernel_spec> kernels_for_any_card(const step& work, std::span<const step> follow) {
  const compute_capability capability = jit::verifying_compiler()->capability;
  const int shared_bytes = toolkit::shared_bytes_per_block(capability);
  std::vector<jit::kernel_spec> specs;
  // A long plan's later steps are compiled in their own turn.
  follow = follow.first(std::min<std::size_t>(follow.size(), 16));
  // Large and small cards of one architecture take long rows differently.
  for (const int multiprocessors : {INT_MAX, 1})
    add_kernels(specs, work, follow, {shared_bytes, multiprocessors, allows_cooperative_launch});
  // Maxwell has no cooperative launch, and neither has Pascal under MPS.
  if (capability.major < 7) add_kernels(specs, work, follow, {shared_bytes, INT_MAX, false});
  return specs;
}

}  // namespace cupric::detail::gpu

bool cupric::detail::allow_cooperative_launch(bool allowed) {
  return gpu::allows_cooperative_launch.exchange(allowed);
}
