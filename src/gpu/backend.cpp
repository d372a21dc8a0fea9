// Runs steps, routines and users' kernels on a GPU. A step's path starts at `launch_step`.
#include "gpu/backend.hpp"

#include <algorithm>
#include <atomic>
#include <map>

#include "base/process_state.hpp"
#include "cupric/detail/statistics.hpp"
#include "gpu/codegen/arguments.hpp"
#include "gpu/codegen/generator.hpp"
#include "gpu/routines/routines.hpp"
#include "jit/user_code/user_program.hpp"
#include "runtime/memory/transfer.hpp"
#include "toolkit/choose/releases.hpp"

namespace cupric::detail::gpu {
namespace {

constinit std::atomic<bool> allows_cooperative_launch = true;
constinit std::atomic<std::int64_t> min_staged_size = tuning::staged.min_size;

card_limits card_limits_of(const gpu_context& gpu) {
  return {gpu.max_shared_bytes(), gpu.multiprocessors(),
          allows_cooperative_launch && gpu.has_cooperative_launch(), min_staged_size};
}

void add_kernels(kernel_specs& specs, std::span<const step> steps, card_limits card) {
  for (const step& work : steps) {
    if (work.routine) continue;
    const kernel_config config = schedule_step(work, card).config;
    specs.push_back({kernel_key(work, config), [&work, config] { return generate(work, config); }});
  }
}

/// All of a launch but its arguments.
struct prepared_launch {
  const gpu_context* gpu;
  card_limits card;
  schedule plan;
  jit::loaded_kernel* kernel;
};

prepared_launch prepare(gpu_context& gpu, card_limits card, const step& work,
                        std::span<const step> later_steps) {
  schedule plan = schedule_step(work, card);
  jit::loaded_kernel* kernel = jit::find_kernel(gpu, kernel_key(work, plan.config));
  if (kernel == nullptr) {
    kernel_specs specs;
    for (const auto steps : {std::span(&work, 1), later_steps}) add_kernels(specs, steps, card);
    kernel = &jit::load_kernel(gpu, specs);
  }
  if (plan.depends_on_occupancy()) {
    const int threads =
        plan.staged || plan.config.large_blocks ? plan.threads_x * plan.threads_y : tuning::block_size;
    fit_to_occupancy(plan, kernel->resident_blocks(threads, plan.shared_bytes));
  }
  return {&gpu, card, std::move(plan), kernel};
}

/// Null unless the step's schedule is the same at each launch. A schedule depends on the operands' alignment,
/// and a staged one also on whether a result was donated an input's memory.
const prepared_launch* prepare_once(gpu_context& gpu, card_limits card, const step& work) {
  const auto is_aligned = [](const step_operand& operand) {
    return !operand.data || reinterpret_cast<std::uintptr_t>(operand.data->data()) % 256 == 0;
  };
  if (!work.is_cached || work.size(0, work.rank) >= card.min_staged_size ||
      !std::ranges::all_of(work.operands, is_aligned))
    return nullptr;
  const auto* known = static_cast<const prepared_launch*>(work.prepared.get());
  if (known == nullptr || known->gpu != &gpu || known->card != card)
    work.prepared = std::make_shared<prepared_launch>(prepare(gpu, card, work, {}));
  return static_cast<const prepared_launch*>(work.prepared.get());
}

jit::loaded_kernel& loaded(const user_kernel& kernel, gpu_context& gpu) {
  const jit::kernel_record& record = jit::record_of(kernel.description);
  const std::string& key = record.keys[kernel.contract];
  if (jit::loaded_kernel* known = jit::find_kernel(gpu, key)) return *known;
  if (!record.from)
    return jit::load_kernel(gpu, std::array{jit::spec_of(kernel.description, kernel.contract)});
  const std::span parameters(kernel.description.parameters, kernel.description.parameter_count);
  return jit::add_kernel(gpu, key, record.from->kernel(gpu, record.name, parameters));
}

device_variable& loaded(const variable_description& variable, gpu_context& gpu) {
  struct loaded_variables : std::map<std::pair<gpu_context*, void*>, std::atomic<device_variable*>> {};
  std::atomic<device_variable*>& known = *[&] {
    const kernel_cache_lock lock;
    return &process_state<loaded_variables>()[{&gpu, variable.on_cpu}];
  }();
  if (known == nullptr) known = &jit::load_variable(gpu, jit::variable_program(variable));
  return *known;
}

class gpu_backend final : public backend {
 public:
  void run(const step& work, std::span<const step> later_steps) override { launch_step(work, later_steps); }

  bool supports(const routine_call& call) override {
    return std::visit([&](const auto& op) { return gpu::supports(op, call); }, call.op.options);
  }

  std::string_view library_of(const primitive& op) override {
    return std::visit([](const auto& options) { return gpu::library_of(options); }, op.options);
  }

  void run(routine_call& call) override {
    routine_context on(call);
    std::visit([&](const auto& op) { gpu::run(op, on); }, call.op.options);
  }

  kernel_limits limits_of(const user_kernel& kernel) override {
    gpu_context& gpu = gpu_context::of(kernel.place);
    const jit::loaded_kernel& own = loaded(kernel, gpu);
    return {own.max_threads(), gpu.max_shared_bytes() - own.static_shared_bytes()};
  }

  int best_threads(const user_kernel& kernel, int shared_bytes) override {
    gpu_context& gpu = gpu_context::of(kernel.place);
    const context_scope current(gpu);
    return loaded(kernel, gpu).best_threads(shared_bytes);
  }

  std::int64_t resident_blocks(const user_kernel& kernel, int threads, int shared_bytes) override {
    gpu_context& gpu = gpu_context::of(kernel.place);
    const context_scope current(gpu);
    return loaded(kernel, gpu).resident_blocks(threads, shared_bytes);
  }

  std::int64_t cooperative_blocks(const user_kernel& kernel, int threads, int shared_bytes) override {
    if (!gpu_context::of(kernel.place).has_cooperative_launch()) return 0;
    return resident_blocks(kernel, threads, shared_bytes);
  }

  void launch(const kernel_call& call) override {
    gpu_context& gpu = gpu_context::of(call.kernel.place);
    jit::loaded_kernel& kernel = loaded(call.kernel, gpu);
    const context_scope current(gpu);
    const stream_order_lock lock;
    stream& on = gpu.current_stream();
    launch_inputs inputs;
    for (const kernel_call::array_use& use : call.arrays) {
      use.array->data()->will_use(on, use.writes, bytes_ordered(*use.array, on));
      inputs.add(use.array->data()->origin, use.writes);
    }
    kernel.launch(on, call.shape, call.arguments);
    const provenance made = inputs.after_launch(on, false);
    for (const kernel_call::array_use& use : call.arrays) {
      if (made.record && use.writes) use.array->data()->origin = made;
    }
  }

  void copy_variable(const variable_description& variable, device place, void* value, bool writes) override {
    gpu_context& gpu = gpu_context::of(place);
    buffer& copy = loaded(variable, gpu).for_host(gpu.current_stream(), writes);
    writes ? upload(copy, 0, value, variable.type.size) : download(copy, 0, value, variable.type.size);
  }
};

}  // namespace

void allocate_zeros(buffer& scratch, stream& on) {
  const stream_order_lock lock;
  scratch.allocate();
  scratch.will_use(on, true);
  CUPRIC_DRIVER(cuMemsetD32Async, scratch.data(), 0U, scratch.bytes() / 4, on.native());
}

void launch_step(const step& work, std::span<const step> later_steps) {
  gpu_context& gpu = gpu_context::of(work.place);
  const context_scope current(gpu);
  const card_limits card = card_limits_of(gpu);
  std::optional<prepared_launch> fresh;
  const prepared_launch* prepared = prepare_once(gpu, card, work);
  if (prepared == nullptr) prepared = &fresh.emplace(prepare(gpu, card, work, later_steps));
  const schedule& plan = prepared->plan;

  const stream_order_lock lock;
  stream& on = gpu.current_stream();
  const std::int64_t partial_bytes = plan.splits > 1 ? plan.rows * plan.splits * plan.partial_bytes : 0;
  std::optional<buffer> partials;
  if (partial_bytes + plan.status_bytes > 0) {
    partials.emplace(work.place, partial_bytes + plan.status_bytes);
    plan.status_bytes > 0 ? allocate_zeros(*partials, on) : partials->allocate();
  }
  const bool takes_tickets =
      plan.config.pipelined || (plan.config.kind == kernel_template::scan_columns && plan.splits > 1);
  kernel_arguments arguments(work, plan, on, partials ? partials->data() : nullptr,
                             partial_bytes > 0 || takes_tickets ? on.arrival_counters() : nullptr);
  launch_inputs inputs;
  for (const step_operand& operand : work.operands) {
    if (!operand.data) continue;
    inputs.add(operand.data->origin, operand.is_store());
    // On streams that the user chose, work on different slices of an array is meant to overlap.
    on.is_attached() ? operand.data->will_use(on, operand.is_store(), work.bytes_reached(operand))
                     : operand.data->will_use(on, operand.is_store());
  }
  prepared->kernel->launch(
      on,
      {.blocks = {static_cast<unsigned>(plan.blocks()), 1, 1},
       .threads = {static_cast<unsigned>(plan.threads_x), static_cast<unsigned>(plan.threads_y), 1},
       .shared_bytes = static_cast<unsigned>(plan.shared_bytes),
       .cooperative = plan.config.cooperative},
      arguments.pointers());
  // A scatter skips a bad index, where a gather makes up a value.
  const provenance made =
      inputs.after_launch(on, work.sink < 0 || work.code[work.sink].opcode != opcode::scatter);
  for (const step_operand& operand : work.operands) {
    if (made.record && operand.is_store()) operand.data->origin = made;
  }
}

kernel_specs kernels_for_any_card(const step& work, std::span<const step> later_steps) {
  const compute_capability capability = jit::verifying_compiler()->capability;
  const int shared_bytes = toolkit::shared_bytes_per_block(capability);
  kernel_specs specs;
  // A long plan's later steps are compiled in their own turn.
  for (const auto steps :
       {std::span(&work, 1), later_steps.first(std::min<std::size_t>(later_steps.size(), 16))}) {
    // Large and small cards of one architecture take long rows differently.
    for (const int multiprocessors : {INT_MAX, 1})
      add_kernels(specs, steps, {shared_bytes, multiprocessors, allows_cooperative_launch, min_staged_size});
    // Maxwell has no cooperative launch, and neither has Pascal under MPS.
    if (capability.major < 7) add_kernels(specs, steps, {shared_bytes, INT_MAX, false, min_staged_size});
  }
  return specs;
}

backend& the_backend() {
  static constinit gpu_backend instance;
  return instance;
}

std::vector<jit::kernel_spec> kernels_of(const routine_call& call) {
  return std::visit([&](const auto& op) { return kernels_of(op, call); }, call.op.options);
}

}  // namespace cupric::detail::gpu

bool cupric::detail::allow_cooperative_launch(bool allowed) {
  return gpu::allows_cooperative_launch.exchange(allowed);
}

std::int64_t cupric::detail::set_min_staged_size(std::int64_t elements) {
  return gpu::min_staged_size.exchange(elements);
}
