#include "exec/launch.hpp"

#include <algorithm>
#include <bit>

#include "base/text.hpp"
#include "cupric/error.hpp"
#include "exec/backends.hpp"
#include "runtime/driver/devices.hpp"

namespace cupric::detail::exec {
namespace {

// The same on every card that CUDA 12 supports.
constexpr dimensions largest_block(1024, 1024, 64), largest_grid(2147483647, 65535, 65535);
// Every card with clusters takes 8 blocks, and some take this many.
constexpr std::int64_t largest_cluster = 16;

std::int64_t volume(const dimensions& counts) { return counts.x * counts.y * counts.z; }
std::string text_of(const dimensions& counts) {
  return concat('(', counts.x, ", ", counts.y, ", ", counts.z, ')');
}

bool is_within(const dimensions& counts, std::int64_t least, const dimensions& most) {
  return std::min({counts.x, counts.y, counts.z}) >= least && counts.x <= most.x && counts.y <= most.y &&
         counts.z <= most.z;
}

template <class... Pieces>
[[noreturn]] void refuse(const user_kernel& kernel, const Pieces&... pieces) {
  throw kernel_error(
      concat("cannot launch kernel ", kernel.name(), " on ", kernel.place, " with ", pieces...));
}

kernel_limits check_block(const user_kernel& kernel, const launch_config& config) {
  const kernel_limits most = backend_for(kernel.place).limits_of(kernel);
  if (!is_within(config.threads, 1, largest_block) || volume(config.threads) > most.threads) {
    refuse(kernel, text_of(config.threads), " threads: a block takes from 1 to ", most.threads,
           most.threads < largest_block.x ? " with this kernel's launch bounds and registers" : "",
           ", and at most ", largest_block.z, " along z; use more blocks instead");
  }
  if (config.shared_bytes.value < 0 || config.shared_bytes.value > most.shared_bytes)
    refuse(kernel, config.shared_bytes.value, " bytes of dynamic shared memory: the limit is ",
           most.shared_bytes, "; use smaller tiles");
  return most;
}

int threads_in(const launch_config& config) { return static_cast<int>(volume(config.threads)); }
int shared_bytes_in(const launch_config& config) { return static_cast<int>(config.shared_bytes.value); }

std::array<unsigned, 3> narrowed(const dimensions& counts) {
  return {static_cast<unsigned>(counts.x), static_cast<unsigned>(counts.y), static_cast<unsigned>(counts.z)};
}

user_kernel kernel_for(kernel_description& description, device place, const launch_config& config) {
  return {description, place, {config.contract, config.fast_math}};
}

launch_shape shape_of(const launch_config& config, const dimensions& cluster) {
  return {narrowed(config.blocks), narrowed(config.threads), static_cast<unsigned>(config.shared_bytes.value),
          config.cooperative, narrowed(cluster)};
}

/// That of the launch, or else of the kernel's `__cluster_dims__`.
dimensions cluster_of(const user_kernel& kernel, const kernel_limits& limits, const dimensions& asked) {
  const bool is_declared = limits.cluster[0] != 0;
  const dimensions declared =
      is_declared ? dimensions(limits.cluster[0], limits.cluster[1], limits.cluster[2]) : 1;
  const dimensions cluster = is_within(asked, 1, 1) ? declared : asked;
  if (!is_within(cluster, 1, largest_block) || volume(cluster) > largest_cluster)
    refuse(kernel, "clusters of ", text_of(cluster), " blocks: a cluster takes from 1 to ", largest_cluster,
           "; use more clusters instead");
  if (is_declared && narrowed(cluster) != limits.cluster)
    refuse(kernel, "clusters of ", text_of(cluster), " blocks: its __cluster_dims__ are ", text_of(declared),
           "; leave out .cluster");
  if (limits.needs_cluster && !is_declared && volume(cluster) == 1)
    refuse(kernel,
           "no cluster: its __cluster_dims__() leaves the size to the launch; set .cluster to 2 or more");
  return cluster;
}

std::int64_t blocks_in_resident_clusters(const user_kernel& kernel, const launch_config& config,
                                         const dimensions& cluster) {
  const std::int64_t clusters =
      backend_for(kernel.place).resident_clusters(kernel, shape_of(config, cluster));
  if (clusters == 0) {
    refuse(kernel, "clusters of ", text_of(cluster), " blocks: ", kernel.place.name(),
           " has no room for one; use smaller clusters, fewer threads or less shared memory");
  }
  return clusters * volume(cluster);
}

}  // namespace

void check_launch(kernel_description& description, device place, const launch_config& config) {
  const user_kernel kernel = kernel_for(description, place, config);
  const dimensions cluster = cluster_of(kernel, check_block(kernel, config), config.cluster);
  if (!is_within(config.blocks, 0, largest_grid))
    refuse(kernel, text_of(config.blocks), " blocks: a grid takes from 0 to ", text_of(largest_grid),
           "; let each thread loop over more");
  std::int64_t most = INT64_MAX;
  if (volume(cluster) > 1) {
    most = blocks_in_resident_clusters(kernel, config, cluster);
    if (config.blocks.x % cluster.x != 0 || config.blocks.y % cluster.y != 0 ||
        config.blocks.z % cluster.z != 0)
      refuse(kernel, text_of(config.blocks), " blocks: a grid must be made of whole clusters of ",
             text_of(cluster), "; round the blocks up, and let those past the edge skip their work");
  }
  if (!config.cooperative) return;
  most = std::min(most,
                  backend_for(place).cooperative_blocks(kernel, threads_in(config), shared_bytes_in(config)));
  if (most == 0) {
    refuse(kernel, "cooperative blocks: Maxwell cards, and Pascal under MPS, have no such launch; ",
           "split the kernel where it calls sync_grid");
  }
  if (volume(config.blocks) > most) {
    refuse(kernel, volume(config.blocks), " cooperative blocks: at most ", most,
           " of that size run at once; ask cupric::resident_blocks");
  }
}

launch_config covering(kernel_description& description, device place, const cover& domain) {
  const shape& extents = domain.extents();
  checked_size(extents);
  if (extents.size() > 3)
    throw shape_error(
        concat("cannot cover shape ", extents, ": a grid has at most 3 axes; cover its size instead"));
  const auto extent = [&](int from_last) { return from_last < extents.size() ? extents[-1 - from_last] : 1; };
  const cover_options& options = domain.options();
  launch_config config{.threads = options.threads.x == 0 ? 1 : options.threads,
                       .shared_bytes = options.shared_bytes,
                       .contract = options.contract,
                       .fast_math = options.fast_math};
  const user_kernel kernel = kernel_for(description, place, config);
  const dimensions cluster = cluster_of(kernel, check_block(kernel, config), 1);
  if (options.threads.x == 0) {
    std::int64_t left = backend_for(place).best_threads(kernel, shared_bytes_in(config));
    const auto take = [&](std::int64_t wanted) {
      const auto taken =
          std::min(left, static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(wanted))));
      left /= taken;
      return taken;
    };
    // A single axis keeps whole warps, however short it is.
    config.threads.x = take(extents.size() > 1 ? extent(0) : std::max<std::int64_t>(extent(0), 32));
    config.threads.y = take(extent(1));
    config.threads.z = take(std::min(extent(2), largest_block.z));
    // Tall shapes need tall blocks, since a grid is short along y.
    while (divide_up(extent(1), config.threads.y) > largest_grid.y && config.threads.x > 1) {
      config.threads.x /= 2;
      config.threads.y *= 2;
    }
  }
  config.blocks = {divide_up(extent(0), config.threads.x * cluster.x) * cluster.x,
                   divide_up(extent(1), config.threads.y * cluster.y) * cluster.y,
                   divide_up(extent(2), config.threads.z * cluster.z) * cluster.z};
  return config;
}

std::int64_t resident_blocks(kernel_description& description, device place, const launch_config& config) {
  const user_kernel kernel = kernel_for(description, place, config);
  const dimensions cluster = cluster_of(kernel, check_block(kernel, config), config.cluster);
  const std::int64_t blocks =
      backend_for(place).resident_blocks(kernel, threads_in(config), shared_bytes_in(config));
  if (volume(cluster) == 1) return blocks;
  return std::min(divide_up(blocks, volume(cluster)) * volume(cluster),
                  blocks_in_resident_clusters(kernel, config, cluster));
}

void launch(kernel_description& kernel, device place, const launch_config& config,
            std::span<const kernel_call::array_use> arrays, void** arguments) {
  if (volume(config.blocks) == 0) return;
  backend_for(place).launch(
      {kernel_for(kernel, place, config), shape_of(config, config.cluster), arrays, arguments});
}

}  // namespace cupric::detail::exec
