#include "gpu/user_kernel.hpp"

#include <algorithm>

namespace cupric::detail::gpu {

user_kernel::user_kernel(gpu_context& gpu, jit::loaded_kernel loaded, bool contract)
    : gpu_(gpu), contract_(contract), loaded_(std::move(loaded)) {
  const context_scope current(gpu_);
  most_threads_ = loaded_.attribute(cuda::function_most_threads);
  most_shared_bytes_ = gpu.most_shared_bytes() - loaded_.attribute(cuda::function_static_shared_bytes);
}

int user_kernel::best_threads(int shared_bytes) {
  if (shared_bytes == best_threads_shared_bytes_) return best_threads_;
  // On a tie the earlier wins: large blocks leave more of the device idle at the end.
  std::int64_t most_resident = -1;
  for (const int candidate : {256, 128, 512, 64, 1024, 32}) {
    const int threads = std::min(candidate, most_threads_);
    const std::int64_t resident = threads * resident_blocks(threads, shared_bytes);
    if (resident > most_resident) most_resident = resident, best_threads_ = threads;
  }
  best_threads_shared_bytes_ = shared_bytes;
  return best_threads_;
}

std::int64_t user_kernel::resident_blocks(int threads, int shared_bytes) {
  const context_scope current(gpu_);
  loaded_.allow_shared_bytes(shared_bytes);
  return std::int64_t{loaded_.blocks_per_multiprocessor(threads, shared_bytes)} * gpu_.multiprocessors();
}

void user_kernel::launch(stream& on, const jit::launch_shape& shape, void** arguments) {
  const context_scope current(gpu_);
  loaded_.allow_shared_bytes(static_cast<int>(shape.shared_bytes));
  loaded_.launch(on, shape, arguments);
}

}  // namespace cupric::detail::gpu
