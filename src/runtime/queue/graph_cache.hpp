// A batch of kernels that recurs is replayed as a CUDA graph whose arguments are updated. On an H100 the host
// pays 2.6 µs for a launch, 0.3 µs for a node with new arguments, 1.4 µs for one with a new grid, and 7 µs to
// add a node to a graph.
#pragma once

#include <memory>
#include <unordered_map>

#include "runtime/queue/command.hpp"

namespace cupric::detail {

/// A longer batch makes the GPU wait longer for its first kernel, and a shorter one costs more a kernel.
inline constexpr std::size_t first_batch_size = 6, min_batch_size = 8, max_batch_size = 24;

/// For a kernel whose further blocks do nothing: a small grid that changes less often as sizes drift.
unsigned rounded_grid(unsigned blocks);

/// Equal for launches that can cheaply take each other's node.
std::uint64_t node_signature(const kernel_launch& launch);

/// How many of `max_batch_size` launches make the next batch. The cut depends on the launches around it, as
/// in content-defined chunking, so a loop falls into the same few batches wherever the first began.
std::size_t batch_size(std::span<const std::uint64_t> signatures);

/// The GPU idles for a few microseconds around a graph. Between calls of a library, a few large kernels lose
/// more by that than the host gains.
bool is_worth_a_graph_before_a_call(std::span<kernel_launch* const> batch);

class graph_cache {
 public:
  graph_cache();
  ~graph_cache();
  graph_cache(const graph_cache&) = delete;
  graph_cache& operator=(const graph_cache&) = delete;

  /// False if nothing was launched, as when the batch is new. The GPU must be current.
  bool replay(std::span<kernel_launch* const> batch, std::span<const std::uint64_t> signatures,
              cuda::stream on);

 private:
  class kernel_chain;
  struct known_batch {
    int sightings = 0;
    std::unique_ptr<kernel_chain> graph;
  };

  std::unordered_map<std::uint64_t, known_batch> batches_;
  int graphs_ = 0;
};

}  // namespace cupric::detail
