// Users' kernels on a GPU. Call these under the library lock.
#pragma once

#include "jit/compile/module.hpp"

namespace cupric::detail::gpu {

/// One kernel, compiled one way, on one GPU.
class user_kernel {
 public:
  user_kernel(gpu_context& gpu, jit::loaded_kernel loaded, bool contract);

  bool is_for(device place, bool contract) const { return gpu_.place() == place && contract_ == contract; }
  gpu_context& gpu() const { return gpu_; }

  /// Lower than the card's if the kernel has launch bounds or needs many registers.
  int most_threads() const { return most_threads_; }
  int most_shared_bytes() const { return most_shared_bytes_; }
  /// A block size with the best occupancy.
  int best_threads(int shared_bytes);
  std::int64_t resident_blocks(int threads, int shared_bytes);

  /// The caller has ordered the arguments' memory on the stream.
  void launch(stream& on, const jit::launch_shape& shape, void** arguments);

 private:
  gpu_context& gpu_;
  bool contract_;
  jit::loaded_kernel loaded_;
  int most_threads_ = 0, most_shared_bytes_ = 0;
  int best_threads_ = 0, best_threads_shared_bytes_ = -1;
};

}  // namespace cupric::detail::gpu
