#include "gpu/routines/routine_context.hpp"

#include <algorithm>

#include "base/process_state.hpp"
#include "expr/graph/graph.hpp"
#include "libs/cublas.hpp"
#include "runtime/stream/deferred.hpp"

namespace cupric::detail::gpu {
namespace {

/// Each stream has its own, so that their products overlap. It is an ordinary array, so a graph that uses it
/// keeps it, and it is safe to drop.
handle cublas_workspace_of(stream& on) {
  constexpr std::size_t most_kept = 8;
  struct recent_workspaces : std::vector<std::pair<const stream*, handle>> {};
  auto& recent = process_state<recent_workspaces>();
  const stream_order_lock lock;
  const auto known =
      std::find_if(recent.rbegin(), recent.rend(), [&](const auto& kept) { return kept.first == &on; });
  if (known != recent.rend()) {
    std::rotate(recent.rbegin(), known, known + 1);
    return recent.back().second;
  }
  if (recent.size() == most_kept) recent.erase(recent.begin());
  // The sizes that NVIDIA recommends.
  const device gpu = on.gpu().place();
  const int bytes = gpu.capability().major >= 9 ? 32 << 20 : 4 << 20;
  return recent.emplace_back(&on, graph::allocate(dtype::uint8, bytes, gpu)).second;
}

}  // namespace

routine_context::routine_context(routine_call& call)
    : call_(call), stream_(gpu_context::of(call.place).current_stream()), current_(stream_.gpu()) {
  const stream_order_lock lock;
  stream_.gpu().pool().leave_room();
  order_arrays();
  for (const handle& array : call_.inputs) inputs_.add(array->data()->origin);
  // Many routines work in place, so what is written counts as read too.
  for (const handle& array : call_.outputs) {
    if (array.get()) inputs_.add(array->data()->origin);
  }
}

routine_context::~routine_context() {
  const stream_order_lock lock;
  ignoring_errors([&] {
    // Again, to cover what has been queued since.
    order_arrays();
    const provenance made = inputs_.after_launch(stream_, true);
    for (const handle& array : call_.outputs) {
      if (made.record && array.get()) array->data()->origin = made;
    }
  });
}

void routine_context::order_arrays() {
  for (const handle& array : call_.inputs) array->data()->will_use(stream_, false);
  for (const handle& array : call_.outputs) {
    if (array.get()) array->data()->will_use(stream_, true);
  }
  for (const auto& [data, writes] : others_) data->will_use(stream_, writes);
}

void* routine_context::allocate_output(int position, dtype type, std::int64_t size) {
  call_.outputs[position] = graph::allocate(type, size, call_.place);
  return scratch(call_.outputs[position]);
}

void* routine_context::workspace(std::size_t bytes) {
  return scratch(graph::allocate(dtype::uint8, bytes, call_.place));
}

void* routine_context::scratch(const handle& array) {
  const stream_order_lock lock;
  others_.emplace_back(array->data(), true).first->will_use(stream_, true);
  return array->first_element();
}

void routine_context::also_read(const std::shared_ptr<storage>& data) {
  const stream_order_lock lock;
  others_.emplace_back(data, false).first->will_use(stream_, false);
  inputs_.add(data->origin);
}

kept_handle& routine_context::library_handle(const handle_kind& kind) {
  if (!handles_) handles_.emplace(stream_);
  return handles_->get(kind);
}

void* routine_context::cublas() {
  namespace cublas = libs::cublas;
  kept_handle& kept = library_handle(cublas_kind);
  const handle memory = cublas_workspace_of(stream_);
  if (scratch(memory) != kept.workspace) {
    cublas::cublasSetMathMode(kept.native, cublas::no_reduced_precision_reduction);
    cublas::cublasSetWorkspace_v2(kept.native, memory->first_element(), memory->size);
    kept.workspace = memory->first_element();
  }
  return kept.native;
}

}  // namespace cupric::detail::gpu
