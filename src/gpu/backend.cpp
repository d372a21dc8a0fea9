#include "gpu/backend.hpp"

#include <unordered_map>
#include <unordered_set>

#include "gpu/arguments.hpp"
#include "gpu/generator.hpp"
#include "jit/build.hpp"

namespace cupric::detail::gpu {
namespace {

struct loaded_kernel {
  cuda::function function;
  /// How many of its blocks the device runs at once.
  int resident_blocks;
};

loaded_kernel load(const gpu_context& gpu, const step& work, const variant& form) {
  const cuda::function function = jit::load(gpu, generate(work, form));
  int per_multiprocessor = 0;
  CUPRIC_DRIVER(cuOccupancyMaxActiveBlocksPerMultiprocessor, &per_multiprocessor, function,
                kernels::usual_block_size, 0);
  return {function, per_multiprocessor * gpu.multiprocessors()};
}

const loaded_kernel& kernel_for(const gpu_context& gpu, const step& work, const variant& form) {
  static auto& loaded = *new std::unordered_map<std::string, loaded_kernel>;
  static auto& key = *new std::string;
  write_kernel_key(key, work, form);
  key.push_back(static_cast<char>(gpu.place().index()));
  const auto known = loaded.find(key);
  return known != loaded.end() ? known->second : loaded.emplace(key, load(gpu, work, form)).first->second;
}

}  // namespace

void run(const step& work) {
  gpu_context& gpu = gpu_context::of(work.place);
  const context_scope current(gpu);
  schedule plan = schedule_step(work);
  const loaded_kernel& kernel = kernel_for(gpu, work, plan.form);
  if (plan.most_splits > 1) split_to_fill(plan, kernel.resident_blocks);

  stream& on = gpu.current_stream();
  buffer partials(work.place, plan.splits > 1 ? plan.rows * plan.splits * plan.partial_bytes : 0);
  partials.allocate();
  kernel_arguments arguments(work, plan, partials.data(), partials.data() ? on.arrival_counters() : nullptr);
  for (const step_operand& operand : work.operands) {
    if (operand.data) operand.data->will_use(on, operand.is_store());
  }
  CUPRIC_DRIVER(cuLaunchKernel, kernel.function, plan.block_rows * plan.splits, 1, 1, plan.threads_x,
                plan.threads_y, 1, 0, on.native(), arguments.pointers(), nullptr);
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
