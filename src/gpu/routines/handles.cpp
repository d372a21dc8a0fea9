#include "gpu/routines/handles.hpp"

#include <condition_variable>
#include <list>
#include <map>
#include <mutex>

#include "base/lock.hpp"
#include "base/os/host.hpp"
#include "base/process_state.hpp"
#include "base/text.hpp"
#include "cupric/error.hpp"
#include "cupric/handles.hpp"
#include "libs/cusolver.hpp"
#include "libs/cusparse.hpp"
#include "runtime/driver/gpu_context.hpp"
#include "runtime/stream/deferred.hpp"

namespace cupric::detail::gpu {

constinit const handle_kind cublas_kind{libs::cublas::cublasCreate_v2, libs::cublas::cublasDestroy_v2,
                                        libs::cublas::cublasSetStream_v2};
constinit const handle_kind cusolver_kind{libs::cusolver::cusolverDnCreate, libs::cusolver::cusolverDnDestroy,
                                          libs::cusolver::cusolverDnSetStream};
constinit const handle_kind cusparse_kind{libs::cusparse::cusparseCreate, libs::cusparse::cusparseDestroy,
                                          libs::cusparse::cusparseSetStream};

struct handle_set {
  gpu_context* gpu;
  std::map<const handle_kind*, kept_handle> handles = {};
  /// One thread's leases nest.
  int leases = 0;
  const void* thread = nullptr;
};

namespace {

/// Few calls block the host for long, so more threads than this seldom want a handle at once.
constexpr int most_sets_per_gpu = 4;

struct handle_sets {
  std::mutex mutex;
  std::condition_variable returned;
  std::list<handle_set> leased;
  /// Users' sets, under the stream order lock. A null `thread` has ended.
  std::list<handle_set> of_users;
};

handle_sets& all_sets() { return process_state<handle_sets>(); }

/// Its address tells threads apart.
constinit thread_local char this_thread = 0;

/// Null if other threads have them all.
handle_set* take_set(gpu_context& gpu) {
  handle_set* found = nullptr;
  int count = 0;
  for (handle_set& set : all_sets().leased) {
    if (set.gpu != &gpu) continue;
    ++count;
    // The thread's last one is still bound to its stream.
    if (set.thread == &this_thread ? !found || found->leases == 0 : !found && set.leases == 0) found = &set;
  }
  if (!found && count < most_sets_per_gpu) found = &all_sets().leased.emplace_back(handle_set{&gpu});
  if (found) ++found->leases, found->thread = &this_thread;
  return found;
}

kept_handle& handle_in(handle_set& set, const handle_kind& kind) {
  kept_handle& kept = set.handles[&kind];
  if (kept.native != nullptr) return kept;
  void* made = nullptr;
  kept.bytes = set.gpu->pool().count_growth([&] { kind.create(&made); });
  kept.native = made;
  return kept;
}

void destroy_handles(const handle_set& set) {
  const context_scope current(*set.gpu);
  for (const auto& [kind, kept] : set.handles) {
    if (kept.native != nullptr) kind->destroy(kept.native);
    set.gpu->pool().uncount(kept.bytes);
  }
}

/// Leaves a few of an ending thread's handles to later threads, since destroying one waits for the device.
struct user_thread_end {
  ~user_thread_end() {
    // Its static objects may still use them.
    if (os::is_main_thread()) return;
    const stream_order_lock lock;
    auto& sets = all_sets().of_users;
    auto idle = std::ranges::count(sets, nullptr, &handle_set::thread);
    sets.remove_if([&](handle_set& set) {
      if (set.thread != &this_thread) return false;
      set.thread = nullptr;
      if (++idle <= most_sets_per_gpu) return false;
      ignoring_errors([&] { destroy_handles(set); });
      return true;
    });
  }
};

handle_set& users_set(gpu_context& gpu) {
  static thread_local const user_thread_end watcher;
  const stream_order_lock lock;
  auto& sets = all_sets().of_users;
  for (const void* owner : std::array<const void*, 2>{&this_thread, nullptr}) {
    const auto found = std::ranges::find_if(
        sets, [&](const handle_set& set) { return set.gpu == &gpu && set.thread == owner; });
    if (found == sets.end()) continue;
    found->thread = &this_thread;
    return *found;
  }
  return sets.emplace_back(handle_set{.gpu = &gpu, .thread = &this_thread});
}

/// The calling thread's own, since a user may change its settings.
void* handle_for_user(const handle_kind& kind, const char* title) {
  if (current_device().is_cpu()) {
    throw error(concat("a ", title, " handle needs a GPU, but the current device is the CPU; ",
                       "check cupric::current_device().is_gpu() first"));
  }
  gpu_context& gpu = gpu_context::of(current_device());
  const context_scope current(gpu);
  void* native = handle_in(users_set(gpu), kind).native;
  kind.set_stream(native, gpu.current_stream().native());
  return native;
}

}  // namespace

handle_lease::handle_lease(stream& on) : on_(on) {
  std::unique_lock lock(all_sets().mutex);
  all_sets().returned.wait(lock, [&] { return (set_ = take_set(on.gpu())) != nullptr; });
}

handle_lease::~handle_lease() {
  const std::lock_guard lock(all_sets().mutex);
  if (--set_->leases == 0) all_sets().returned.notify_all();
}

kept_handle& handle_lease::get(const handle_kind& kind) const {
  kept_handle& kept = handle_in(*set_, kind);
  if (kept.bound_to != on_.native()) {
    kind.set_stream(kept.native, on_.native());
    kept.bound_to = on_.native(), kept.workspace = nullptr;
  }
  return kept;
}

}  // namespace cupric::detail::gpu

cublasContext* cupric::cublas_handle() {
  return static_cast<cublasContext*>(detail::gpu::handle_for_user(detail::gpu::cublas_kind, "cuBLAS"));
}

cusolverDnContext* cupric::cusolver_handle() {
  return static_cast<cusolverDnContext*>(
      detail::gpu::handle_for_user(detail::gpu::cusolver_kind, "cuSOLVER"));
}

cusparseContext* cupric::cusparse_handle() {
  return static_cast<cusparseContext*>(detail::gpu::handle_for_user(detail::gpu::cusparse_kind, "cuSPARSE"));
}
