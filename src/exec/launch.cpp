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

void check_block(const user_kernel& kernel, const launch_config& config) {
  const kernel_limits most = backend_for(kernel.place).limits_of(kernel);
  if (!is_within(config.threads, 1, largest_block) || volume(config.threads) > most.threads) {
    refuse(kernel, text_of(config.threads), " threads: a block takes from 1 to ", most.threads,
           most.threads < largest_block.x ? " with this kernel's launch bounds and registers" : "",
           ", and at most ", largest_block.z, " along z; use more blocks instead");
  }
  if (config.shared_bytes.value < 0 || config.shared_bytes.value > most.shared_bytes)
    refuse(kernel, config.shared_bytes.value, " bytes of dynamic shared memory: the limit is ",
           most.shared_bytes, "; use smaller tiles");
}

int threads_in(const launch_config& config) { return static_cast<int>(volume(config.threads)); }
int shared_bytes_in(const launch_config& config) { return static_cast<int>(config.shared_bytes.value); }

std::array<unsigned, 3> narrowed(const dimensions& counts) {
  return {static_cast<unsigned>(counts.x), static_cast<unsigned>(counts.y), static_cast<unsigned>(counts.z)};
}

}  // namespace

void check_launch(kernel_description& description, device place, const launch_config& config) {
  const user_kernel kernel{description, place, config.contract};
  check_block(kernel, config);
  if (!is_within(config.blocks, 0, largest_grid))
    refuse(kernel, text_of(config.blocks), " blocks: a grid takes from 0 to ", text_of(largest_grid),
           "; let each thread loop over more");
  if (!config.cooperative) return;
  const std::int64_t most =
      backend_for(place).cooperative_blocks(kernel, threads_in(config), shared_bytes_in(config));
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
                       .contract = options.contract};
  const user_kernel kernel{description, place, config.contract};
  check_block(kernel, config);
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
  config.blocks = {divide_up(extent(0), config.threads.x), divide_up(extent(1), config.threads.y),
                   divide_up(extent(2), config.threads.z)};
  return config;
}

std::int64_t resident_blocks(kernel_description& description, device place, const launch_config& config) {
  const user_kernel kernel{description, place, config.contract};
  check_block(kernel, config);
  return backend_for(place).resident_blocks(kernel, threads_in(config), shared_bytes_in(config));
}

void launch(kernel_description& kernel, device place, const launch_config& config,
            std::span<const kernel_call::array_use> arrays, void** arguments) {
  if (volume(config.blocks) == 0) return;
  const launch_shape shape{narrowed(config.blocks), narrowed(config.threads),
                           static_cast<unsigned>(config.shared_bytes.value), config.cooperative};
  backend_for(place).launch({{kernel, place, config.contract}, shape, arrays, arguments});
}

}  // namespace cupric::detail::exec
