#include "cpu/backend.hpp"

#include <algorithm>
#include <cstring>
#include <map>

#include "base/os/host.hpp"
#include "base/text.hpp"
#include "base/threads/exit_guard.hpp"
#include "base/threads/lock.hpp"
#include "base/threads/process_state.hpp"
#include "cpu/emulator/grid.hpp"
#include "cpu/interpreter/interpreter.hpp"
#include "cpu/routines/routines.hpp"
#include "cpu/thread_pool.hpp"
#include "cupric/error.hpp"
#include "jit/user_code/cpu_verdict.hpp"

namespace cupric::detail::cpu {
namespace {

template <class Op>
constexpr bool is_gpu_only = std::is_base_of_v<primitives::gpu_only, Op>;

/// A GPU may still be copying to or from pinned memory, so each call first waits for its operands.
class cpu_backend final : public backend {
 public:
  void run(const step& work, std::span<const step> /*follow*/) override {
    for (const step_operand& operand : work.operands) {
      if (operand.data && operand.data->kind() != memory_kind::ordinary)
        operand.data->will_use_on_host(operand.is_store(), work.bytes_reached(operand));
    }
    run_step(work);
  }

  bool supports(const routine_call& call) override {
    return std::visit([]<class Op>(const Op& op) { return !is_gpu_only<Op> && cpu::supports(op); },
                      call.op.options);
  }

  std::string_view library_of(const primitive& op) override {
    return std::visit([](const auto& options) { return cpu::library_of(options); }, op.options);
  }

  void run(routine_call& call) override {
    for (const handle& input : call.inputs) input->data()->will_use_on_host(false);
    const exit_guard calling(teardown::at_unload);
    const auto run_it = [&]<class Op>(const Op& op) {
      if constexpr (is_gpu_only<Op>) {
        throw std::logic_error(concat(op.name, " was run on the CPU without asking `supports` first"));
      } else {
        cpu::run(op, call);
      }
    };
    std::visit(run_it, call.op.options);
  }

  /// A panel stays in the last level of the cache.
  std::int64_t product_panel_bytes() override { return 4 << 20; }

  kernel_limits limits_of(const user_kernel& kernel) override {
    const jit::cpu_verdict verdict = verdict_on(kernel.description);
    if (!verdict.refusal.empty()) refuse(kernel, verdict.refusal);
    return {max_threads, max_shared_bytes, verdict.cluster, verdict.needs_cluster};
  }

  int best_threads(const user_kernel& /*kernel*/, int /*shared_bytes*/) override { return 256; }

  std::int64_t resident_blocks(const user_kernel& /*kernel*/, int threads, int /*shared_bytes*/) override {
    return std::min<std::int64_t>(worker_count(), max_cooperative_blocks(threads));
  }

  std::int64_t cooperative_blocks(const user_kernel& /*kernel*/, int threads, int /*shared_bytes*/) override {
    return max_cooperative_blocks(threads);
  }

  void launch(const kernel_call& call) override {
    for (const kernel_call::array_use& use : call.arrays) use.array->data()->will_use_on_host(use.writes);
    const jit::cpu_verdict verdict = verdict_on(call.kernel.description);
    launch_shape shape = call.shape;
    if (verdict.cluster[0] != 0) shape.cluster = verdict.cluster;
    cpu_kernel kernel = call.kernel.description.on_cpu;
    if (kernel.run_rows && points_to_variable(call)) kernel.run_rows = nullptr;
    grid blocks(call.kernel.name(), shape, kernel, call.arguments);
    blocks.lone_lane_functions = verdict.lone_lane_functions;
    if (!verdict.missing_atomics.empty()) {
      if (shape.cooperative || shape.has_cluster()) refuse(call.kernel, verdict.missing_atomics);
      return run_kernel_on_one_core(blocks);
    }
    std::atomic<bool>& takes_steps = jit::record_of(call.kernel.description).takes_steps_on_cpu;
    blocks.takes_steps = takes_steps.load();
    run_kernel(blocks);
    if (blocks.takes_steps) takes_steps = true;
  }

  void copy_variable(const variable_description& variable, device /*place*/, void* value,
                     bool writes) override {
    std::memcpy(writes ? variable.on_cpu : value, writes ? value : variable.on_cpu, variable.type.size);
  }

 private:
  /// Whether an argument has the address of a static variable, which the kernel may also use by name.
  static bool points_to_variable(const kernel_call& call) {
    const kernel_description& kernel = call.kernel.description;
    for (int index = 0; index < kernel.parameter_count; ++index) {
      if (kernel.parameters[index].passed_as == kernel_parameter::form::value) continue;
      // A span begins with its address.
      const void* address = *static_cast<void* const*>(call.arguments[index]);
      const bool is_allocated = std::ranges::any_of(call.arrays, [&](const kernel_call::array_use& use) {
        return use.array->first_element() == address && use.array->data()->owned();
      });
      if (!is_allocated && os::binary_base_address(address)) return true;
    }
    return false;
  }

  [[noreturn]] static void refuse(const user_kernel& kernel, const std::string& cause) {
    throw kernel_error(concat("cannot run kernel ", kernel.name(), " on the CPU: ", cause));
  }

  static jit::cpu_verdict verdict_on(kernel_description& kernel) {
    struct verdicts : std::map<const jit::kernel_record*, jit::cpu_verdict> {};
    jit::kernel_record& record = jit::record_of(kernel);
    if (record.is_known_to_run_on_cpu) return {};
    const user_code_lock lock;
    auto& known = process_state<verdicts>();
    if (!known.contains(&record)) known[&record] = judge(kernel, record);
    record.is_known_to_run_on_cpu = known[&record] == jit::cpu_verdict();
    return known[&record];
  }

  static jit::cpu_verdict judge(const kernel_description& kernel, const jit::kernel_record& record) {
    if (record.from != nullptr)
      return {
          "it comes from a module, so it runs only on a GPU; run it there, or write it in "
          "CUPRIC_DEVICE_CODE"};
    if (kernel.on_cpu.run_threads == nullptr)
      return {"nvcc built it, so it runs only on a GPU; run it there, or build it with a host compiler"};
    return record.lambda ? jit::judge_for_cpu(*record.lambda) : jit::judge_for_cpu(kernel.name);
  }
};

}  // namespace

backend& the_backend() {
  static constinit cpu_backend instance;
  return instance;
}

}  // namespace cupric::detail::cpu
