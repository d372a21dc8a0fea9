#include "gpu/backend.hpp"

#include <unordered_map>
#include <unordered_set>

#include "gpu/arguments.hpp"
#include "gpu/generator.hpp"
#include "jit/build.hpp"
#include "jit/module.hpp"

namespace cupric::detail::gpu {
namespace {

struct generated_kernel : jit::loaded_kernel {
  generated_kernel(gpu_context& gpu, const jit::program& code)
      : loaded_kernel(gpu, code),
        resident_blocks(blocks_per_multiprocessor(kernels::usual_block_size, 0) * gpu.multiprocessors()) {}

  /// How many of its blocks the device runs at once.
  int resident_blocks;
};

generated_kernel& kernel_for(gpu_context& gpu, const step& work, const variant& form) {
  static auto& loaded = *new std::unordered_map<std::string, generated_kernel>;
  static auto& key = *new std::string;
  write_kernel_key(key, work, form);
  key.push_back(static_cast<char>(gpu.place().index()));
  const auto known = loaded.find(key);
  return known != loaded.end() ? known->second
                               : loaded.try_emplace(key, gpu, generate(work, form)).first->second;
}

}  // namespace

void allocate_zeros(buffer& scratch, stream& on) {
  scratch.allocate();
  scratch.will_use(on, true);
  CUPRIC_DRIVER(cuMemsetD32Async, scratch.data(), 0U, scratch.bytes() / 4, on.native());
}

void run(const step& work) {
  gpu_context& gpu = gpu_context::of(work.place);
  const context_scope current(gpu);
  schedule plan = schedule_step(work);
  generated_kernel& kernel = kernel_for(gpu, work, plan.form);
  if (plan.most_splits > 1) split_to_fill(plan, kernel.resident_blocks);

  stream& on = gpu.current_stream();
  const std::int64_t partial_bytes = plan.splits > 1 ? plan.rows * plan.splits * plan.partial_bytes : 0;
  buffer partials(work.place, partial_bytes + plan.mailbox_bytes);
  plan.mailbox_bytes > 0 ? allocate_zeros(partials, on) : partials.allocate();
  kernel_arguments arguments(work, plan, partials.data(),
                             partial_bytes > 0 ? on.arrival_counters() : nullptr);
  for (const step_operand& operand : work.operands) {
    if (!operand.data) continue;
    // On streams that the user chose, work on different slices of an array is meant to overlap.
    on.is_attached() ? operand.data->will_use(on, operand.is_store(), work.bytes_reached(operand))
                     : operand.data->will_use(on, operand.is_store());
  }
  kernel.launch(
      on,
      {.blocks = {static_cast<unsigned>(plan.block_rows * plan.splits), 1, 1},
       .threads = {static_cast<unsigned>(plan.threads_x), static_cast<unsigned>(plan.threads_y), 1}},
      arguments.pointers());
}

void verify(const step& work) {
  const toolkit::compiler* compiler = jit::verifying_compiler();
  if (compiler == nullptr) return;
  static auto& verified = *new std::unordered_set<std::string>;
  const variant form = schedule_step(work).form;
  std::string key;
  write_kernel_key(key, work, form);
  if (verified.contains(key)) return;
  jit::build(*compiler, generate(work, form));
  verified.insert(std::move(key));
}

}  // namespace cupric::detail::gpu
