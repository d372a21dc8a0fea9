#include "runtime/queue/graph_cache.hpp"

#include <algorithm>
#include <atomic>
#include <bit>

#include "base/hash.hpp"
#include "base/library_info.hpp"
#include "runtime/driver/driver_api.hpp"

namespace cupric::detail {
namespace {

constexpr int sightings_for_a_graph = 3, max_graphs = 128;
constexpr std::size_t max_known_batches = 1024;

}  // namespace

unsigned rounded_grid(unsigned blocks) {
  constexpr unsigned max_rounded_grid = 1024;
  const unsigned unit = std::max(std::bit_floor(blocks) / 4, 1U);
  return blocks > max_rounded_grid ? blocks : (blocks + unit - 1) / unit * unit;
}

std::uint64_t node_signature(const kernel_launch& launch) {
  // Grids of unlike sizes belong to different loops, such as the levels of a multigrid cycle.
  const std::uint64_t grid = std::bit_width(launch.shape.blocks[0]);
  // An update cannot change a node's cluster.
  const auto& [x, y, z] = launch.shape.cluster;
  return hash_combine(reinterpret_cast<std::uintptr_t>(launch.function.native),
                      grid | x << 8 | y << 16 | z << 24);
}

std::size_t batch_size(std::span<const std::uint64_t> signatures) {
  std::size_t best = 0;
  std::uint64_t least = UINT64_MAX;
  for (std::size_t size = min_batch_size; size <= signatures.size(); ++size) {
    // Three launches, since a loop may use one kernel in several places.
    const std::uint64_t cut =
        hash_combine(hash_combine(signatures[size - 3], signatures[size - 2]), signatures[size - 1]);
    if (cut <= least) least = cut, best = size;
  }
  return best;
}

bool is_worth_a_graph_before_a_call(std::span<kernel_launch* const> batch) {
  constexpr unsigned large_grid = 128;
  return batch.size() >= min_batch_size || std::ranges::all_of(batch, [](const kernel_launch* each) {
           return each->shape.blocks[0] < large_grid;
         });
}

/// A graph of kernels that each follow the last. It is built node by node, because while a stream is being
/// captured no thread may wait for the whole device.
class graph_cache::kernel_chain {
 public:
  kernel_chain() = default;
  ~kernel_chain() {
    if (executable_) cuda::driver().cuGraphExecDestroy(executable_);
    if (graph_) cuda::driver().cuGraphDestroy(graph_);
  }
  kernel_chain(const kernel_chain&) = delete;
  kernel_chain& operator=(const kernel_chain&) = delete;

  bool build(std::span<kernel_launch* const> batch) {
    const cuda::driver_functions& driver = cuda::driver();
    if (driver.cuGraphCreate(&graph_, 0) != cuda::success) return false;
    for (kernel_launch* launch : batch) {
      const cuda::graph_node previous = nodes_.empty() ? nullptr : nodes_.back().native;
      const bool starts_early = previous && launch->function.may_start_early;
      auto pointers = launch->pointers();
      const cuda::kernel_node_parameters parameters = parameters_of(*launch, pointers.data());
      cuda::graph_node added = nullptr;
      static constexpr cuda::programmatic_edge early;
      if (driver.cuGraphAddKernelNode_v2(&added, graph_, &previous, previous && !starts_early, &parameters) !=
              cuda::success ||
          (starts_early &&
           driver.cuGraphAddDependencies_v2(graph_, &previous, &added, &early, 1) != cuda::success))
        return false;
      if (const cuda::launch_attribute cluster = cluster_attribute(launch->shape);
          launch->shape.has_cluster() &&
          driver.cuGraphKernelNodeSetAttribute(added, cluster.id, cluster.value) != cuda::success)
        return false;
      nodes_.push_back({added, *launch});
    }
    return driver.cuGraphInstantiateWithFlags(&executable_, graph_, 0) == cuda::success;
  }

  /// Launches that are still running keep their arguments.
  bool launch(std::span<kernel_launch* const> batch, cuda::stream on) {
    if (batch.size() != nodes_.size()) return false;
    for (std::size_t position = 0; position < batch.size(); ++position) {
      kernel_launch &wanted = *batch[position], &current = nodes_[position].current;
      if (wanted.function != current.function || wanted.shape.cluster != current.shape.cluster) return false;
      if (wanted.shape == current.shape && wanted.has_arguments_of(current)) continue;
      auto pointers = wanted.pointers();
      const cuda::kernel_node_parameters parameters = parameters_of(wanted, pointers.data());
      current.copy(wanted);
      if (cuda::driver().cuGraphExecKernelNodeSetParams_v2(executable_, nodes_[position].native,
                                                           &parameters) != cuda::success)
        return false;
    }
    return cuda::driver().cuGraphLaunch(executable_, on) == cuda::success;
  }

 private:
  struct node {
    cuda::graph_node native;
    kernel_launch current;
  };

  static cuda::kernel_node_parameters parameters_of(const kernel_launch& launch, void** arguments) {
    return {launch.function.native, launch.shape.blocks, launch.shape.threads, launch.shape.shared_bytes,
            arguments};
  }

  cuda::graph graph_ = nullptr;
  cuda::executable_graph executable_ = nullptr;
  std::vector<node> nodes_;
};

graph_cache::graph_cache() = default;
graph_cache::~graph_cache() = default;

bool graph_cache::replay(std::span<kernel_launch* const> batch, std::span<const std::uint64_t> signatures,
                         cuda::stream on) {
  if (batch.size() < 2) return false;
  if (graphs_ > max_graphs || batches_.size() > max_known_batches) batches_.clear(), graphs_ = 0;
  std::uint64_t key = 0;
  for (const std::uint64_t signature : signatures) key = hash_combine(key, signature);
  known_batch& known = batches_[key];
  // Out of the cache unless it launches, so that a graph that failed halfway is not used again.
  std::unique_ptr<kernel_chain> graph = std::move(known.graph);
  if (!graph) {
    if (known.sightings == sightings_for_a_graph || ++known.sightings < sightings_for_a_graph) return false;
    graph = std::make_unique<kernel_chain>();
    if (!graph->build(batch)) return false;
    ++graphs_;
  }
  if (!graph->launch(batch, on)) return false;
  known.graph = std::move(graph);
  counters.launches_replayed.fetch_add(std::ssize(batch), std::memory_order_relaxed);
  return true;
}

}  // namespace cupric::detail
