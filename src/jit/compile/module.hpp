// Modules and kernels on a GPU. They are never unloaded.
#pragma once

#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "jit/compile/build.hpp"
#include "runtime/driver/device_variable.hpp"
#include "runtime/driver/gpu_context.hpp"

namespace cupric::detail::jit {

/// Whether a launch may wait in its stream's queue, and merge there.
struct queueing {
  /// All that it reads and writes is `buffer::is_private`.
  bool uses_private_memory = false;
  const mergeable_kernel* mergeable = nullptr;
  /// It is large enough to be a step of a merged stencil.
  bool is_long = false;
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

  kernel_function function() const { return function_; }
  int attribute(int which) const;
  /// Lower than the card's if the kernel has launch bounds or needs many registers.
  int max_threads() const { return max_threads_; }
  int static_shared_bytes() const { return static_shared_bytes_; }
  /// Its `__cluster_dims__`, or zeros.
  std::array<unsigned, 3> declared_cluster() const { return declared_cluster_; }
  bool needs_cluster() const { return needs_cluster_; }

  // The caller of these has made the GPU current.

  /// How many such blocks the card runs at once.
  int resident_blocks(int threads, int shared_bytes);
  /// The same for clusters, and 0 for a size that the card lacks.
  int resident_clusters(const launch_shape& shape);
  /// A block size with the best occupancy.
  int best_threads(int shared_bytes);

  /// A kernel must opt in to more than 48 KB of dynamic shared memory.
  void allow_shared_bytes(int bytes);

  /// The caller has ordered the arguments' memory on the stream. The GPU need not be current.
  void launch(stream& on, const launch_shape& shape, argument_list arguments, const queueing& allowed = {});
  /// The same under the stream order lock, for a launch that has this function.
  void launch(stream& on, kernel_launch& prepared, const queueing& allowed);

  /// The GPU back end sets it at the first launch, under the kernel cache's lock.
  std::optional<const mergeable_kernel*> mergeable;

 private:
  struct variable_copy {
    device_variable* shared;
    std::byte* address;
    bool is_constant;
  };

  /// Threads, shared bytes, and the cluster or zeros.
  using occupancy_key = std::tuple<int, int, std::array<unsigned, 3>>;

  template <class Ask>
  int occupancy(const occupancy_key& key, Ask ask_driver);
  /// Gives the slot of the queue that the launch should take, or null.
  command* begin_launch(stream& on, const launch_shape& shape, const queueing& allowed);
  void launch_directly(stream& on, const launch_shape& shape, void** arguments, const queueing& allowed);
  void launch_cooperatively(stream& on, const launch_shape& shape, void** arguments);

  std::string name_;
  std::shared_ptr<fault_source> faults_;
  kernel_function function_;
  std::vector<variable_copy> variables_;
  /// Null unless it calls `sync_grid`.
  std::byte* grid_arrivals_ = nullptr;
  int multiprocessors_, max_threads_ = 0, static_shared_bytes_ = 0;
  std::array<unsigned, 3> declared_cluster_{};
  bool needs_cluster_ = false;
  /// These two are under the kernel cache's lock.
  int allowed_shared_bytes_ = 0;
  std::map<occupancy_key, int> occupancies_;
  /// Under the stream order lock. A user's kernel is queued only with blocks that the driver has accepted, so
  /// that a refusal comes from the call that names it.
  std::optional<launch_shape> last_accepted_;
  bool is_users_;
};

/// The variable that is a program's entry.
device_variable& load_variable(gpu_context& gpu, const program& code);

}  // namespace cupric::detail::jit
