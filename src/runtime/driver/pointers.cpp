#include "runtime/driver/pointers.hpp"

#include <array>

#include "runtime/driver/gpu_context.hpp"

namespace cupric::detail {

pointer_facts ask_driver_about(const void* address) {
  constexpr int memory_type = 2, is_managed = 8, device_ordinal = 9, host_memory = 1;
  std::array<int, 3> questions{memory_type, is_managed, device_ordinal};
  int type = 0, managed = 0, ordinal = -1;
  std::array<void*, 3> answers{&type, &managed, &ordinal};
  CUPRIC_DRIVER(cuPointerGetAttributes, 3, questions.data(), answers.data(), address);
  if (type == 0) return {};
  if (managed != 0) return {true, memory_kind::managed, ordinal};
  if (type == host_memory) return {true, memory_kind::pinned};
  return {true, memory_kind::ordinary, ordinal};
}

void wait_for_host_access_to_managed() {
  for (const gpu_context* gpu : gpu_context::all_open()) {
    if (gpu->attribute(cuda::attribute_concurrent_managed_access) != 0) continue;
    const context_scope current(*gpu);
    cuda::check(cuda::driver().cuCtxSynchronize(), "cuCtxSynchronize");
  }
}

}  // namespace cupric::detail
