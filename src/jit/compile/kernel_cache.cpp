#include "jit/compile/kernel_cache.hpp"

#include <algorithm>
#include <map>
#include <unordered_map>

#include "base/os/host.hpp"
#include "base/threads/background.hpp"
#include "base/threads/exit_guard.hpp"
#include "base/threads/lock.hpp"
#include "base/threads/process_state.hpp"
#include "jit/compile/child_kernels.hpp"

namespace cupric::detail::jit {
namespace {

struct cached_kernel {
  /// The process in which a thread is building it, or 0. A forked child has no such thread.
  int builder = 0;
  bool is_ready = false;
  std::unique_ptr<loaded_kernel> loaded;
  /// Until it is ready.
  std::shared_ptr<const kernel_spec> prefetched = {};
};

/// By GPU. What was only verified is under null.
struct kernel_cache : std::map<const gpu_context*, std::unordered_map<std::string, cached_kernel>> {};

/// The kernels that this thread has reserved to build. Any that it does not finish are left to others.
class build_reservation {
 public:
  build_reservation(const gpu_context* gpu, std::span<const kernel_spec> specs) {
    specs_.reserve(specs.size()), entries_.reserve(specs.size());
    const kernel_cache_lock lock;
    auto& kernels = process_state<kernel_cache>()[gpu];
    // A separate loop, so that nothing throws after the first reservation.
    for (const kernel_spec& spec : specs) kernels[spec.key];
    for (const kernel_spec& spec : specs) {
      cached_kernel& entry = kernels.find(spec.key)->second;
      if (entry.is_ready || entry.builder == os::process_id()) continue;
      // A queue may wait for this one under the stream order lock, which loading a user's kernel takes.
      if (entry.prefetched && &spec != specs.data()) continue;
      entry.builder = os::process_id();
      specs_.push_back(&spec), entries_.push_back(&entry);
    }
  }
  ~build_reservation() {
    const kernel_cache_lock lock;
    for (cached_kernel* entry : entries_) entry->builder = 0;
  }
  build_reservation(const build_reservation&) = delete;
  build_reservation& operator=(const build_reservation&) = delete;

  std::vector<program> programs() const {
    std::vector<program> written;
    written.reserve(specs_.size());
    for (const kernel_spec* spec : specs_) written.push_back(with_child_kernels(spec->write));
    return written;
  }

  void finish(std::size_t index, std::unique_ptr<loaded_kernel> loaded) const {
    const kernel_cache_lock lock;
    entries_[index]->loaded = std::move(loaded);
    entries_[index]->is_ready = true;
    entries_[index]->prefetched = nullptr;
  }

 private:
  std::vector<const kernel_spec*> specs_;
  std::vector<cached_kernel*> entries_;
};

const cached_kernel* ready_kernel(const gpu_context* gpu, const std::string& key) {
  const kernel_cache_lock lock;
  auto& kernels = process_state<kernel_cache>()[gpu];
  const auto known = kernels.find(key);
  return known != kernels.end() && known->second.is_ready ? &known->second : nullptr;
}

}  // namespace

loaded_kernel* find_kernel(const gpu_context& gpu, const std::string& key) {
  const cached_kernel* known = ready_kernel(&gpu, key);
  return known ? known->loaded.get() : nullptr;
}

loaded_kernel& load_kernel(gpu_context& gpu, std::span<const kernel_spec> specs) {
  for (backoff waiting;; waiting.pause()) {
    if (loaded_kernel* known = find_kernel(gpu, specs[0].key)) return *known;
    // First, so that a thread that the exit stops has reserved nothing.
    const exit_guard building;
    const build_reservation reserved(&gpu, specs);
    const std::vector<program> programs = reserved.programs();
    std::vector<binary> built = build_for_card(gpu.place().index(), programs);
    const bool has_compiled = std::ranges::any_of(built, &binary::is_fresh);
    for (std::size_t index = 0; index < built.size(); ++index) {
      const loaded_module module(gpu, std::move(built[index]), programs[index].name);
      reserved.finish(index, std::make_unique<loaded_kernel>(gpu, module, "", programs[index]));
    }
    if (has_compiled) gpu.has_compiled = true;
  }
}

std::shared_ptr<const kernel_spec> prefetch_kernel(gpu_context& gpu, const kernel_spec& spec) {
  const auto entry = [&]() -> cached_kernel& { return process_state<kernel_cache>()[&gpu][spec.key]; };
  if (const kernel_cache_lock lock; entry().prefetched) return entry().prefetched;
  auto owning =
      std::make_shared<const kernel_spec>(kernel_spec{spec.key, [code = spec.write()] { return code; }});
  if (const kernel_cache_lock lock; !entry().is_ready) entry().prefetched = owning;
  run_in_background([&gpu, owning] { load_kernel(gpu, {owning.get(), 1}); });
  return owning;
}

loaded_kernel& add_kernel(const gpu_context& gpu, const std::string& key, loaded_kernel loaded) {
  const kernel_cache_lock lock;
  cached_kernel& entry = process_state<kernel_cache>()[&gpu][key];
  if (!entry.is_ready) entry = {0, true, std::make_unique<loaded_kernel>(std::move(loaded))};
  return *entry.loaded;
}

void verify_kernels(std::span<const kernel_spec> specs) {
  const auto is_verified = [](const kernel_spec& spec) { return ready_kernel(nullptr, spec.key) != nullptr; };
  for (backoff waiting; verifying_compiler() && !std::ranges::all_of(specs, is_verified); waiting.pause()) {
    const exit_guard building;
    const build_reservation reserved(nullptr, specs);
    const std::vector<program> programs = reserved.programs();
    build(*verifying_compiler(), programs);
    for (std::size_t index = 0; index < programs.size(); ++index) reserved.finish(index, nullptr);
  }
}

}  // namespace cupric::detail::jit
