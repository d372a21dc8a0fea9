#include "gpu/merge/merger.hpp"

#include <algorithm>
#include <atomic>
#include <bit>
#include <map>

#include "base/library_info.hpp"
#include "base/small_vector.hpp"
#include "base/threads/background.hpp"
#include "gpu/merge/small_steps.hpp"
#include "gpu/merge/stencil_plan.hpp"
#include "jit/compile/kernel_cache.hpp"

namespace cupric::detail::gpu {
namespace {

using member_list = std::vector<const mergeable_kernel*>;

struct merged_kernel {
  /// Null while it compiles, and for good if that failed.
  std::atomic<jit::loaded_kernel*> loaded = nullptr;
  member_list members;
  /// The latest that it is expected.
  std::chrono::steady_clock::time_point due = std::chrono::steady_clock::now() + std::chrono::seconds(5);
  std::atomic<bool> has_failed = false;

  bool is_coming() const { return !loaded && !has_failed && std::chrono::steady_clock::now() < due; }
};

/// Entries are added under the kernel cache's lock, and never change once they are loaded.
struct merged_kernels {
  std::array<merged_kernel, tuning::max_small_step_kernels> of_small_steps;
  int small_count = 0;
  /// By source.
  std::map<std::pair<const gpu_context*, std::string>, merged_kernel> of_stencils;
};

bool merges_eagerly() { return current_queue_mode() == queue_mode::always; }

void load_merged(gpu_context& gpu, jit::program code, merged_kernel& own, std::uint64_t members_bit = 0) {
  const auto load = [&gpu, &own, members_bit, code = std::move(code)] {
    try {
      own.loaded = &jit::load_kernel(gpu, std::array{jit::kernel_spec{code.source, [&] { return code; }}});
    } catch (const std::exception&) {
      own.has_failed = true;
      throw;
    }
    for (const mergeable_kernel* member : own.members) member->member_of |= members_bit;
  };
  merges_eagerly() ? load() : run_in_background(load);
}

/// Makes the first `count` commands one launch, and leaves the rest of them with nothing to do.
void replace(const command_window& commands, std::size_t count, const jit::loaded_kernel& kernel,
             const launch_shape& shape, std::span<const std::byte> argument) {
  kernel_launch& launch = commands[0].launch;
  launch.set_arguments({&argument, 1});
  launch.function = kernel.function(), launch.shape = shape;
  for (std::size_t position = 1; position < count; ++position)
    commands[position].kind = command::form::merged;
  counters.steps_merged.fetch_add(static_cast<std::int64_t>(count), std::memory_order_relaxed);
}

class small_step_merger {
 public:
  explicit small_step_merger(gpu_context& gpu) : gpu_(gpu) {}

  std::size_t merge(const command_window& commands) {
    // While it waits for more commands, it keeps those that it has seen.
    if (std::exchange(first_, {}) != commands.first() || run_.steps().size() > commands.size()) run_.clear();
    std::size_t size = run_.steps().size();
    while (size < commands.size() && commands[size].mergeable && run_.try_add(queued_step(commands[size])))
      ++size;
    if (size == commands.size() && commands.may_grow()) return first_ = commands.first(), 0;
    if (size < 2) return 1;
    if (const std::size_t known = served_steps().first; known < size) note_unserved(known);
    const auto [count, kernel] = served_steps();
    if (count < 2) return size;
    const small_run::launch merged = run_.lay_out(count, kernel->members);
    replace(commands, count, *kernel->loaded,
            {{rounded_grid(merged.blocks), 1, 1}, {tuning::block_size, 1, 1}}, bytes_in(merged.list));
    return count;
  }

 private:
  /// The most steps from the first that one kernel has code for, and the newest such kernel.
  std::pair<std::size_t, const merged_kernel*> served_steps() const {
    std::uint64_t kernels = ~std::uint64_t{0};
    std::size_t count = 0;
    for (const queued_step& step : run_.steps()) {
      const std::uint64_t fewer = kernels & step.kernel.member_of.load(std::memory_order_acquire);
      if (fewer == 0) break;
      kernels = fewer, ++count;
    }
    return {count, &process_state<merged_kernels>().of_small_steps[std::bit_width(kernels) - 1]};
  }

  void note_unserved(std::size_t served) {
    constexpr auto& tuned = tuning::small_steps;
    if (jit::collects_for_shipping()) return;
    for (const queued_step& step : run_.steps()) ++uses_[&step.kernel];
    unserved_ += run_.steps().size() - served;
    if (unserved_ < tuned.steps_before_compiling && !merges_eagerly()) return;
    member_list members;
    // What ran before the loop began is left out, so that every run of the program makes the same kernel.
    for (const auto& [kernel, uses] : uses_) {
      if (uses > 2 || merges_eagerly()) members.push_back(kernel);
    }
    std::ranges::sort(members, std::greater(), [&](const mergeable_kernel* each) { return uses_[each]; });
    members.resize(std::min<std::size_t>(members.size(), tuned.max_members));
    std::ranges::sort(members, {}, &mergeable_kernel::config_source);
    uses_.clear(), unserved_ = 0;
    if (!members.empty()) request(members);
  }

  void request(const member_list& members) const {
    auto& all = process_state<merged_kernels>();
    int number = 0;
    {
      const kernel_cache_lock lock;
      const auto has_them = [&](const merged_kernel& known) {
        return std::ranges::all_of(
            members, [&](const auto* each) { return std::ranges::count(known.members, each) > 0; });
      };
      if (all.small_count == tuning::max_small_step_kernels ||
          std::ranges::any_of(std::span(all.of_small_steps).first(all.small_count), has_them))
        return;
      number = all.small_count++;
      all.of_small_steps[number].members = members;
    }
    load_merged(gpu_, small_steps_program(members), all.of_small_steps[number], std::uint64_t{1} << number);
  }

  gpu_context& gpu_;
  small_run run_;
  /// The number of its first command, while it may grow.
  std::optional<std::uint64_t> first_;
  /// Since the last request for a kernel.
  std::map<const mergeable_kernel*, int> uses_;
  std::size_t unserved_ = 0;
};

class stencil_merger {
 public:
  explicit stencil_merger(stream& on) : on_(on) {}

  /// Nothing if the first step is no part of a pass. Without `allows_halo`, only element-wise steps are.
  std::optional<std::size_t> merge(const command_window& commands, bool allows_halo) {
    constexpr auto& tuned = tuning::stencil;
    if (!gather(commands, allows_halo)) return 0;
    const bool is_elementwise = !allows_halo || !may_read_neighbours(steps_);
    if (is_elementwise && allows_halo) gather(commands, false);
    if (is_elementwise && !may_pass_results_on(steps_)) return {};
    known_pass& pass = find_pass();
    // Element-wise steps are common and may be short, so they are planned only if they recur.
    if (++pass.sightings == (is_elementwise && !merges_eagerly() ? 2 : 1))
      pass.plan = plan_stencil(steps_, on_.gpu().max_shared_bytes());
    if (!pass.plan) return {};
    const std::size_t count = pass.plan->grid.steps.size();
    // A few steps earn a kernel only if they recur.
    if (!pass.is_requested &&
        (pass.sightings > 1 || std::ssize(steps_) >= tuned.steps_before_compiling || merges_eagerly()))
      pass.kernel = request(*pass.plan), pass.is_requested = true;
    if (!pass.kernel) return count;
    if (jit::loaded_kernel* kernel = pass.kernel->loaded) {
      launch(commands, pass, *kernel);
    } else if (pass.kernel->is_coming() && launching_thread::is_alone()) {
      commands[count - 1].kind = command::form::launch_and_call;
      commands[count - 1].action = [this, &awaited = *pass.kernel](kernel_launch&, cuda::stream on) {
        keep_pace(awaited, on);
      };
    }
    return count;
  }

 private:
  struct known_pass {
    std::optional<stencil_plan> plan;
    std::int64_t sightings = 0;
    bool is_requested = false;
    const merged_kernel* kernel = nullptr;
    std::optional<stencil_launch> launch = {};
  };

  /// Fills `steps_` with those that a pass might take. False if more may come.
  bool gather(const command_window& commands, bool allows_halo) {
    constexpr auto& tuned = tuning::stencil;
    steps_.clear();
    // Two more large steps than a pass takes show which of its results are overwritten.
    for (int large = 0; std::ssize(steps_) < tuned.max_steps && large < tuned.max_large_steps + 2;) {
      if (steps_.size() == commands.size()) return !commands.may_grow();
      if (!commands[steps_.size()].mergeable) break;
      const queued_step next(commands[steps_.size()]);
      // A pass rewrites the elements between its slices.
      if (next.reduces() || commands[steps_.size()].is_on_chosen_stream ||
          std::ranges::any_of(next.kernel.operands, &mergeable_kernel::operand::is_shifted))
        break;
      if (!allows_halo && (next.size() != queued_step(commands[0]).size() || reads_beside_its_result(next)))
        break;
      steps_.push_back(next);
      large += is_large_beside(next, steps_[0]);
    }
    return true;
  }

  /// Lets the driver have only two passes' steps at a time. It would otherwise get a whole loop in a
  /// millisecond, before the kernel is ready for any of it.
  void keep_pace(const merged_kernel& awaited, cuda::stream on) {
    std::swap(ends_[0], ends_[1]);
    if (!ends_[1]) ends_[1] = cuda::make_event(cuda::event_without_timing);
    CUPRIC_DRIVER(cuEventRecord, ends_[1], on);
    wait_until([&] { return !ends_[0] || !awaited.is_coming() || cuda::is_complete(ends_[0]); });
  }

  /// By all of the steps but their scalars and where their storages are.
  known_pass& find_pass() {
    constexpr std::size_t max_known_passes = 256;
    key_.clear();
    small_vector<std::intptr_t, 32> storages;
    for (const queued_step& step : steps_) {
      key_.push_back(reinterpret_cast<std::intptr_t>(&step.kernel));
      for (int axis = 0; axis < step.kernel.rank; ++axis) key_.push_back(step.extent(axis));
      for (int slot = 0; slot < step.operand_count(); ++slot) {
        const storage_extent memory = step.storage_of(slot);
        const auto number = std::ranges::find(storages, memory.start) - storages.begin();
        if (number == std::ssize(storages)) storages.push_back(memory.start);
        key_.insert(key_.end(), {number, memory.bytes, step.first(slot) - memory.start});
        for (int axis = 0; axis < step.kernel.rank; ++axis) key_.push_back(step.stride(slot, axis));
      }
    }
    if (const auto known = passes_.find(key_); known != passes_.end()) return known->second;
    if (passes_.size() == max_known_passes) {
      // Steps whose offsets drift must not push out those that recur.
      std::erase_if(passes_, [](const auto& known) { return known.second.sightings == 1; });
      if (passes_.size() > max_known_passes / 2) passes_.clear();
    }
    return passes_[key_];
  }

  const merged_kernel* request(const stencil_plan& plan) const {
    if (jit::collects_for_shipping()) return nullptr;
    jit::program code = stencil_program(plan);
    auto& all = process_state<merged_kernels>().of_stencils;
    merged_kernel* own = nullptr;
    {
      const kernel_cache_lock lock;
      const std::pair<const gpu_context*, std::string> key(&on_.gpu(), code.source);
      if (const auto known = all.find(key); known != all.end()) return &known->second;
      // Element-wise passes are common, and must leave room for stencils.
      if (all.size() >= tuning::max_stencil_kernels / (plan.has_halo() ? 1U : 2U)) return nullptr;
      own = &all[key];
    }
    load_merged(on_.gpu(), std::move(code), *own);
    return own;
  }

  void launch(const command_window& commands, known_pass& pass, jit::loaded_kernel& kernel) const {
    const stencil_plan& plan = *pass.plan;
    const std::size_t count = plan.grid.steps.size();
    if (!pass.launch)
      pass.launch.emplace(plan, std::max(kernel.resident_blocks(plan.block_size(), plan.shared_bytes()), 1));
    const stencil_launch& layout = *pass.launch;
    void* scratch = nullptr;
    if (layout.scratch_bytes > 0) {
      // The second launch and the freeing each take the place of a step.
      if (count < 3 || !(scratch = on_.gpu().pool().try_allocate_unlocked(layout.scratch_bytes, on_))) return;
    }
    const auto arguments = [&](bool copies_borders) {
      return layout.arguments(plan, steps_, static_cast<std::byte*>(scratch), copies_borders);
    };
    const std::vector<std::byte> of_copy = scratch ? arguments(true) : std::vector<std::byte>();
    replace(commands, count, kernel, layout.shape, arguments(false));
    if (!scratch) return;
    commands[1].kind = command::form::launch;
    commands[1].launch = commands[0].launch;
    commands[1].launch.set_arguments(std::array{std::span(of_copy)});
    commands[2].kind = command::form::call;
    commands[2].action = [scratch](kernel_launch&, cuda::stream on) {
      CUPRIC_DRIVER(cuMemFreeAsync, scratch, on);
    };
  }

  stream& on_;
  std::vector<queued_step> steps_;
  std::vector<std::int64_t> key_;
  std::map<std::vector<std::int64_t>, known_pass> passes_;
  /// Of the last two passes that ran as single steps.
  std::array<cuda::event, 2> ends_{};
};

class step_merger final : public command_merger {
 public:
  explicit step_merger(stream& on)
      : stencils_(on),
        small_steps_(on.gpu()),
        copies_asynchronously_(on.gpu().place().capability().major >= 8) {}

  std::size_t merge(const command_window& commands) override {
    constexpr int min_eager_stencil_size = 1024;
    const std::int64_t size = queued_step(commands[0]).size();
    const bool allows_halo = size >= (merges_eagerly() ? min_eager_stencil_size : tuning::stencil.min_size);
    if (copies_asynchronously_ && (allows_halo || size > tuning::small_steps.max_size)) {
      if (const auto count = stencils_.merge(commands, allows_halo)) return *count;
    }
    return small_steps_.merge(commands);
  }

 private:
  stencil_merger stencils_;
  small_step_merger small_steps_;
  /// Without `cp.async`, a pass would wait for each plane.
  bool copies_asynchronously_;
};

}  // namespace

const mergeable_kernel* describe_for_merging(jit::loaded_kernel& kernel, const step& work,
                                             const kernel_config& config) {
  const kernel_cache_lock lock;
  if (!kernel.mergeable) kernel.mergeable = mergeable_kernel::of(work, config);
  return *kernel.mergeable;
}

std::unique_ptr<command_merger> make_merger(stream& on) { return std::make_unique<step_merger>(on); }

}  // namespace cupric::detail::gpu
