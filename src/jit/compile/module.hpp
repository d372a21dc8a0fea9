// Modules and kernels on a GPU. They are never unloaded.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "jit/compile/build.hpp"
#include "runtime/driver/device_variable.hpp"
#include "runtime/driver/gpu_context.hpp"

namespace cupric::detail::jit {

struct launch_shape {
  std::array<unsigned, 3> blocks{1, 1, 1}, threads{1, 1, 1};
  unsigned shared_bytes = 0;
  bool cooperative = false;
};

struct loaded_module {
  /// `name` is for errors and reports of faults.
  loaded_module(gpu_context& gpu, binary code, std::string name);

  /// The GPU must be current.
  std::span<std::byte> global(const std::string& symbol) const;

  std::string name;
  binary built;
  cuda::module native = nullptr;
  /// Null if none of its kernels can fail a check.
  std::shared_ptr<fault_source> faults;
};

class loaded_kernel {
 public:
  /// An empty symbol means the module's entry.
  loaded_kernel(gpu_context& gpu, const loaded_module& module, const std::string& symbol,
                const program& code);

  cuda::function function() const { return function_; }
  int attribute(int which) const;
  /// Lower than the card's if the kernel has launch bounds or needs many registers.
  int max_threads() const { return max_threads_; }
  int static_shared_bytes() const { return static_shared_bytes_; }

  // The caller of these has made the GPU current.

  /// How many such blocks the card runs at once.
  int resident_blocks(int threads, int shared_bytes);
  /// A block size with the best occupancy.
  int best_threads(int shared_bytes);

  /// The caller has ordered the arguments' memory on the stream.
  void launch(stream& on, const launch_shape& shape, void** arguments);

 private:
  struct variable_copy {
    device_variable* shared;
    std::byte* address;
    bool is_constant;
  };

  /// A kernel must opt in to more than 48 KB of dynamic shared memory.
  void allow_shared_bytes(int bytes);
  void launch_cooperatively(stream& on, const launch_shape& shape, void** arguments);

  std::string name_;
  std::shared_ptr<fault_source> faults_;
  cuda::function function_ = nullptr;
  std::vector<variable_copy> variables_;
  /// Null unless it calls `sync_grid`.
  std::byte* grid_arrivals_ = nullptr;
  int multiprocessors_, max_threads_ = 0, static_shared_bytes_ = 0;
  /// These two are under the stream order lock. The second is by threads and shared bytes.
  int allowed_shared_bytes_ = 0;
  std::map<std::pair<int, int>, int> resident_blocks_;
  bool dependent_launch_ = false;
};

/// The variable that is a program's entry.
device_variable& load_variable(gpu_context& gpu, const program& code);

}  // namespace cupric::detail::jit
