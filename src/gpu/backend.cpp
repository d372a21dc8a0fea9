#include "gpu/backend.hpp"

#include <unordered_map>
#include <unordered_set>

#include "gpu/arguments.hpp"
#include "gpu/generator.hpp"
#include "jit/build.hpp"

namespace cupric::detail::gpu {
namespace {

cuda::function kernel_for(const gpu_context& gpu, const step& work, const variant& form) {
  static auto& loaded = *new std::unordered_map<std::string, cuda::function>;
  static auto& key = *new std::string;
  write_kernel_key(key, work, form);
  key.push_back(static_cast<char>(gpu.place().index()));
  const auto known = loaded.find(key);
  if (known != loaded.end()) return known->second;
  return loaded.emplace(key, jit::load(gpu, generate(work, form))).first->second;
}

}  // namespace

void run(const step& work) {
  gpu_context& gpu = gpu_context::of(work.place);
  const context_scope current(gpu);
  const schedule plan = schedule_step(work, gpu.multiprocessors());
  const cuda::function kernel = kernel_for(gpu, work, plan.form);

  stream& on = gpu.current_stream();
  buffer partials(work.place, plan.partial_bytes);
  partials.allocate();
  kernel_arguments arguments(work, plan, partials.data(), partials.data() ? on.arrival_counters() : nullptr);
  for (const step_operand& operand : work.operands) {
    if (operand.data) operand.data->will_use(on, operand.is_store());
  }
  CUPRIC_DRIVER(cuLaunchKernel, kernel, plan.block_rows * plan.splits, 1, 1, plan.threads_x, plan.threads_y,
                1, 0, on.native(), arguments.pointers(), nullptr);
}

void verify(const step& work) {
  const toolkit::compiler* compiler = jit::verifying_compiler();
  if (compiler == nullptr) return;
  static auto& verified = *new std::unordered_set<std::string>;
  const variant form = schedule_step(work, 1).form;
  std::string key;
  write_kernel_key(key, work, form);
  if (verified.contains(key)) return;
  jit::build(*compiler, generate(work, form));
  verified.insert(std::move(key));
}

}  // namespace cupric::detail::gpu
