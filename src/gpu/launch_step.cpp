// From a step to a launch: its schedule, its kernel, its arguments, and its place in the stream's order.
#include <algorithm>
#include <atomic>
#include <set>

#include "base/process_state.hpp"
#include "gpu/backend.hpp"
#include "gpu/codegen/arguments.hpp"
#include "gpu/merge/merger.hpp"
#include "gpu/routines/routine_context.hpp"
#include "gpu/schedule/drift.hpp"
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

void fit_to_kernel(schedule& plan, jit::loaded_kernel& kernel) {
  if (!plan.depends_on_occupancy()) return;
  const int threads =
      plan.staged || plan.config.large_blocks ? plan.threads_x * plan.threads_y : tuning::block_size;
  fit_to_occupancy(plan, kernel.resident_blocks(threads, plan.shared_bytes));
}

launch_shape shape_of(const schedule& plan) {
  return {.blocks = {static_cast<unsigned>(plan.blocks()), 1, 1},
          .threads = {static_cast<unsigned>(plan.threads_x), static_cast<unsigned>(plan.threads_y), 1},
          .shared_bytes = static_cast<unsigned>(plan.shared_bytes),
          .cooperative = plan.config.cooperative};
}

bool uses_private_memory(const step& work) {
  const auto passes_addresses = [&](const instruction& value) {
    return value.runs_users_code() && std::ranges::any_of(value.operands(), [&](int input) {
             return may_hold_addresses(work.code[input].type);
           });
  };
  if (std::ranges::any_of(work.code, passes_addresses)) return false;
  return std::ranges::all_of(
      work.operands, [](const step_operand& operand) { return !operand.data || operand.data->is_private(); });
}

/// Only where a failure is unlikely, since the statement could no longer report it.
bool may_run_on_while_compiling(gpu_context& gpu, const step& work, const schedule& plan) {
  if (current_queue_mode() == queue_mode::off || !launching_thread::is_alone() || plan.config.cooperative ||
      work.runs_users_code() || !jit::has_compiled_for(gpu) || jit::collects_for_shipping())
    return false;
  const stream_order_lock lock;
  return gpu.current_stream().may_queue() && uses_private_memory(work) && !gpu.pool().is_card_nearly_full();
}

/// Starts to compile the kernels that a step will need if its sizes go on drifting. A process that has found
/// all its kernels in the cache will probably find those too.
void prefetch_for_drift(gpu_context& gpu, const step& work, card_limits card) {
  // The search for a staged schedule is too slow to repeat for a guess.
  const auto is_small = [&](const step& each) { return each.size(0, each.rank) < card.min_staged_size; };
  std::vector<step> coming;
  if (const kernel_cache_lock lock; jit::has_compiled_for(gpu) && current_queue_mode() != queue_mode::off &&
                                    is_small(work) && !work.runs_users_code())
    coming = process_state<drift_predictor>().steps_after(work);
  if (coming.empty() || jit::collects_for_shipping()) return;
  kernel_specs specs;
  add_kernels(specs, {coming.begin(), std::ranges::find_if_not(coming, is_small)}, card);
  std::set<std::string_view> started;
  for (const jit::kernel_spec& spec : specs) {
    if (std::ssize(started) == tuning::drift.max_new_kernels) break;
    if (!jit::find_kernel(gpu, spec.key) && started.insert(spec.key).second) jit::prefetch_kernel(gpu, spec);
  }
}

/// All of a launch but its arguments. A step that recurs keeps one.
class prepared_launch {
 public:
  void update(gpu_context& gpu, const step& work, std::span<const step> later_steps) {
    const card_limits card = card_limits_of(gpu);
    const bool is_same_card = gpu_ == &gpu && card_ == card && kernel;
    if (!note_memory(work, card) && is_same_card && revision_ == work.revision) return;
    static thread_local const launching_thread counted;
    jit::loaded_kernel* const last_kernel = std::exchange(kernel, nullptr);
    gpu_ = &gpu, card_ = card, revision_ = work.revision;
    plan = schedule_step(work, card);
    write_kernel_key(work, plan.config, next_key_);
    const bool is_same_kernel = is_same_card && next_key_ == key_;
    key_.swap(next_key_);
    jit::loaded_kernel* const found = is_same_kernel ? last_kernel : find_or_compile(work, later_steps);
    if (found && plan.depends_on_occupancy()) {
      const context_scope current(gpu);
      fit_to_kernel(plan, *found);
    }
    if (found && !is_same_kernel) mergeable = describe_for_merging(*found, work, plan.config);
    kernel = found;
    prefetch_for_drift(gpu, work, card);
  }

  schedule plan;
  /// Null while it compiles.
  jit::loaded_kernel* kernel = nullptr;
  std::shared_ptr<const jit::kernel_spec> compiling;
  const mergeable_kernel* mergeable = nullptr;

 private:
  /// A schedule depends on the operands' alignment, and a staged one also on which of them are views of one
  /// array, and where they lie in it. True if any of that has changed.
  bool note_memory(const step& work, card_limits card) {
    const bool may_be_staged = work.size(0, work.rank) >= card.min_staged_size;
    memory_.resize(work.operands.size());
    bool has_changed = false;
    for (std::size_t slot = 0; slot < memory_.size(); ++slot) {
      const step_operand& operand = work.operands[slot];
      memory_facts facts{
          (operand.data ? reinterpret_cast<std::int64_t>(operand.first_element()) : operand.layout.offset) &
          15};
      if (may_be_staged && operand.data) {
        const auto first = std::ranges::find(work.operands, operand.data, &step_operand::data);
        facts = {facts[0], first - work.operands.begin(), operand.layout.offset,
                 static_cast<std::int64_t>(operand.data->bytes())};
      }
      has_changed |= std::exchange(memory_[slot], facts) != facts;
    }
    return has_changed;
  }

  jit::loaded_kernel* find_or_compile(const step& work, std::span<const step> later_steps) {
    if (jit::loaded_kernel* known = jit::find_kernel(*gpu_, key_)) return known;
    const bool runs_on = may_run_on_while_compiling(*gpu_, work, plan);
    kernel_specs specs;
    add_kernels(specs, {&work, 1}, card_);
    if (runs_on) return compiling = jit::prefetch_kernel(*gpu_, specs[0]), nullptr;
    add_kernels(specs, later_steps, card_);
    return &jit::load_kernel(*gpu_, specs);
  }

  using memory_facts = std::array<std::int64_t, 4>;

  gpu_context* gpu_ = nullptr;
  card_limits card_;
  std::uint32_t revision_ = 0;
  std::vector<memory_facts> memory_;
  std::string key_, next_key_;
};

/// How many blocks share a row is known only once the kernel is.
std::int64_t most_splits(const prepared_launch& prepared, const gpu_context& gpu) {
  constexpr int max_blocks_per_multiprocessor = 32;
  const schedule& plan = prepared.plan;
  if (prepared.kernel || plan.max_splits == 1) return plan.splits;
  return std::clamp<std::int64_t>(
      tuning::max_waves * max_blocks_per_multiprocessor * gpu.multiprocessors() / plan.block_rows, 1,
      plan.max_splits);
}

void launch_when_compiled(const prepared_launch& prepared, stream& on, argument_list arguments) {
  command& slot = on.queue.next_slot();
  slot.kind = command::form::launch_when_compiled;
  slot.launch.set_arguments(arguments);
  slot.action = [&on, spec = prepared.compiling, unfitted = prepared.plan](kernel_launch& launch,
                                                                           cuda::stream) {
    jit::loaded_kernel& kernel = jit::load_kernel(on.gpu(), {spec.get(), 1});
    schedule plan = unfitted;
    fit_to_kernel(plan, kernel);
    kernel.allow_shared_bytes(plan.shared_bytes);
    launch.function = kernel.function(), launch.shape = shape_of(plan);
    set_splits(launch, plan);
  };
  on.note_launch("one that had just been compiled");
  on.queue.push();
}

}  // namespace

void allocate_zeros(buffer& scratch, stream& on) {
  const stream_order_lock lock;
  scratch.allocate();
  scratch.will_use(on, true);
  on.submit(true, [data = scratch.data(), words = scratch.bytes() / 4](cuda::stream native) {
    CUPRIC_DRIVER(cuMemsetD32Async, data, 0U, words, native);
  });
}

void launch_step(const step& work, std::span<const step> later_steps) {
  refuse_after_fork();
  gpu_context& gpu = gpu_context::of(work.place);
  std::shared_ptr<void> fresh;
  std::shared_ptr<void>& kept = work.revision != 0 ? work.prepared : fresh;
  if (!kept) kept = std::make_shared<prepared_launch>();
  auto& prepared = *static_cast<prepared_launch*>(kept.get());
  prepared.update(gpu, work, later_steps);
  const schedule& plan = prepared.plan;

  const stream_order_lock lock;
  stream& on = gpu.current_stream();
  const std::int64_t splits = most_splits(prepared, gpu);
  const std::int64_t partial_bytes = splits > 1 ? plan.rows * splits * plan.partial_bytes : 0;
  std::unique_ptr<buffer> partials;
  if (partial_bytes + plan.status_bytes > 0) {
    partials = std::make_unique<buffer>(work.place, partial_bytes + plan.status_bytes);
    plan.status_bytes > 0 ? allocate_zeros(*partials, on) : partials->allocate();
  }
  const bool takes_tickets =
      plan.config.pipelined || (plan.config.kind == kernel_template::scan_columns && plan.splits > 1);
  kernel_arguments arguments(work, plan, &on, partials ? partials->data() : nullptr,
                             partial_bytes > 0 || takes_tickets ? on.arrival_counters() : nullptr);
  launch_inputs inputs;
  for (const step_operand& operand : work.operands) {
    if (!operand.data) continue;
    inputs.add(operand.data->origin, operand.is_store());
    // On streams that the user chose, work on different slices of an array is meant to overlap.
    on.is_attached() ? operand.data->will_use(on, operand.is_store(), work.bytes_reached(operand))
                     : operand.data->will_use(on, operand.is_store());
  }
  const bool is_private = uses_private_memory(work);
  if (prepared.kernel) {
    // A merged stencil rewrites the elements between its slices, which other streams may be writing.
    if (prepared.mergeable && !on.is_attached()) arguments.add_storage_extents(work);
    if (!on.queue.merger) on.queue.merger = make_merger(on);
    prepared.kernel->launch(
        on, shape_of(plan), arguments.list(),
        {is_private, prepared.mergeable,
         prepared.mergeable && !work.reduces() && work.size(0, work.rank) >= tuning::stencil.min_size});
  } else {
    launch_when_compiled(prepared, on, arguments.list());
    if (!is_private || !on.may_queue()) on.queue.flush();
  }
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

}  // namespace cupric::detail::gpu

bool cupric::detail::allow_cooperative_launch(bool allowed) {
  return gpu::allows_cooperative_launch.exchange(allowed);
}

std::int64_t cupric::detail::set_min_staged_size(std::int64_t elements) {
  return gpu::min_staged_size.exchange(elements);
}
