#include "exec/launch.hpp"

#include <algorithm>
#include <bit>
#include <deque>
#include <list>
#include <map>

#include "base/text.hpp"
#include "cpu/emulator/grid.hpp"
#include "cpu/thread_pool.hpp"
#include "cupric/error.hpp"
#include "exec/capturing.hpp"
#include "gpu/user_kernel.hpp"
#include "jit/compile/build.hpp"
#include "jit/user_code/external_module.hpp"
#include "jit/user_code/names.hpp"
#include "jit/user_code/user_program.hpp"
#include "runtime/driver/devices.hpp"
#include "runtime/profile/profiler.hpp"

namespace cupric::detail::exec {
namespace {

// The same on every card that CUDA 12 supports.
constexpr dimensions largest_block(1024, 1024, 64), largest_grid(2147483647, 65535, 65535);

struct known_kernel {
  std::string name;
  /// Null unless it is a module's.
  jit::external_module* from = nullptr;
  std::list<gpu::user_kernel> on_gpus = {};
  /// Without and with contraction.
  std::array<bool, 2> ready_for_cpu = {};
};

known_kernel& known(kernel_description& kernel) {
  static auto& all = *new std::deque<known_kernel>;
  if (kernel.state == nullptr)
    kernel.state = &all.emplace_back(known_kernel{jit::tagged_name(*kernel.name.tag)});
  return *static_cast<known_kernel*>(kernel.state);
}

gpu::user_kernel& on_gpu(kernel_description& kernel, device place, bool contract) {
  known_kernel& state = known(kernel);
  for (gpu::user_kernel& each : state.on_gpus) {
    if (each.is_for(place, contract)) return each;
  }
  gpu_context& gpu = gpu_context::of(place);
  const std::span parameters(kernel.parameters, kernel.parameter_count);
  return state.on_gpus.emplace_back(gpu,
                                    state.from
                                        ? state.from->kernel(gpu, state.name, parameters)
                                        : jit::loaded_kernel(gpu, jit::kernel_program(kernel, contract)),
                                    contract);
}

void prepare_for_cpu(kernel_description& kernel, bool contract) {
  bool& ready = known(kernel).ready_for_cpu[contract];
  if (ready) return;
  if (known(kernel).from != nullptr) {
    throw kernel_error(concat("kernel ", name_of(kernel),
                              " runs only on a GPU, since it comes from a module; ",
                              "run it there, or write it in CUPRIC_DEVICE_CODE"));
  }
  if (const toolkit::compiler* compiler = jit::verifying_compiler())
    jit::build(*compiler, jit::kernel_program(kernel, contract));
  if (kernel.run_on_cpu == nullptr || jit::is_gpu_only(kernel)) {
    throw kernel_error(
        concat("kernel ", name_of(kernel), " runs only on a GPU, since ",
               kernel.run_on_cpu ? "its whole body is behind a guard for CUDA" : "nvcc built it",
               "; run it there, or give it a version for the CPU"));
  }
  ready = true;
}

std::int64_t volume(const dimensions& counts) { return counts.x * counts.y * counts.z; }
std::string text_of(const dimensions& counts) {
  return concat('(', counts.x, ", ", counts.y, ", ", counts.z, ')');
}

bool is_within(const dimensions& counts, std::int64_t least, const dimensions& most) {
  return std::min({counts.x, counts.y, counts.z}) >= least && counts.x <= most.x && counts.y <= most.y &&
         counts.z <= most.z;
}

template <class... Pieces>
[[noreturn]] void refuse(kernel_description& kernel, device place, const Pieces&... pieces) {
  throw kernel_error(concat("cannot launch kernel ", name_of(kernel), " on ", place, " with ", pieces...));
}

void check_block(kernel_description& kernel, device place, const launch_config& config) {
  int most_threads = cpu::most_threads, most_shared_bytes = detail::most_shared_bytes;
  if (place.is_gpu()) {
    const gpu::user_kernel& loaded = on_gpu(kernel, place, config.contract);
    most_threads = loaded.most_threads();
    most_shared_bytes = loaded.most_shared_bytes();
  } else {
    prepare_for_cpu(kernel, config.contract);
  }
  if (!is_within(config.threads, 1, largest_block) || volume(config.threads) > most_threads) {
    refuse(kernel, place, text_of(config.threads), " threads: a block takes from 1 to ", most_threads,
           most_threads < largest_block.x ? " with this kernel's launch bounds and registers" : "",
           ", and at most ", largest_block.z, " along z; use more blocks instead");
  }
  if (config.shared_bytes.value < 0 || config.shared_bytes.value > most_shared_bytes) {
    refuse(kernel, place, config.shared_bytes.value, " bytes of dynamic shared memory: the limit is ",
           most_shared_bytes, "; use smaller tiles");
  }
}

std::array<unsigned, 3> narrowed(const dimensions& counts) {
  return {static_cast<unsigned>(counts.x), static_cast<unsigned>(counts.y), static_cast<unsigned>(counts.z)};
}

}  // namespace

kernel_description& describe_external(jit::external_module& from, const std::string& name,
                                      std::span<const kernel_parameter> parameters) {
  struct external_kernel {
    kernel_description description;
    known_kernel state;
  };
  static auto& all = *new std::map<std::tuple<const void*, const void*, std::string>, external_kernel>;
  external_kernel& kernel = all[{&from, parameters.data(), name}];
  if (kernel.state.from == nullptr) {
    kernel = {{{}, nullptr, parameters.data(), static_cast<int>(parameters.size()), nullptr, &kernel.state},
              {name, &from}};
  }
  if (current_device().is_gpu()) on_gpu(kernel.description, current_device(), true);
  return kernel.description;
}

const std::string& name_of(kernel_description& kernel) { return known(kernel).name; }

void check_launch(kernel_description& kernel, device place, const launch_config& config) {
  check_block(kernel, place, config);
  if (!is_within(config.blocks, 0, largest_grid)) {
    refuse(kernel, place, text_of(config.blocks), " blocks: a grid takes from 0 to ", text_of(largest_grid),
           "; let each thread loop over more");
  }
  if (!config.cooperative) return;
  if (place.is_gpu() && !gpu_context::of(place).has_cooperative_launch()) {
    refuse(kernel, place, "cooperative blocks: Maxwell cards, and Pascal under MPS, have no such launch; ",
           "split the kernel where it calls sync_grid");
  }
  const std::int64_t most = place.is_gpu()
                                ? resident_blocks(kernel, place, config)
                                : cpu::most_cooperative_blocks(static_cast<int>(volume(config.threads)));
  if (volume(config.blocks) > most) {
    refuse(kernel, place, volume(config.blocks), " cooperative blocks: at most ", most,
           " of that size run at once; ask cupric::resident_blocks");
  }
}

launch_config covering(kernel_description& kernel, device place, const cover& domain) {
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
  check_block(kernel, place, config);
  if (options.threads.x == 0) {
    std::int64_t left =
        place.is_gpu()
            ? on_gpu(kernel, place, config.contract).best_threads(static_cast<int>(config.shared_bytes.value))
            : 256;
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

std::int64_t resident_blocks(kernel_description& kernel, device place, const launch_config& config) {
  check_block(kernel, place, config);
  const auto threads = static_cast<int>(volume(config.threads));
  if (place.is_cpu())
    return std::min<std::int64_t>(cpu::worker_count(), cpu::most_cooperative_blocks(threads));
  return on_gpu(kernel, place, config.contract)
      .resident_blocks(threads, static_cast<int>(config.shared_bytes.value));
}

void launch(kernel_description& kernel, const launch_config& config, const bound_arguments& arguments) {
  if (volume(config.blocks) == 0) return;
  const jit::launch_shape shape{narrowed(config.blocks), narrowed(config.threads),
                                static_cast<unsigned>(config.shared_bytes.value), config.cooperative};
  if (arguments.place.is_cpu()) {
    for (const bound_arguments::array_use& use : arguments.arrays)
      is_capturing() ? use.array->data->note_for_graph(use.writes)
                     : use.array->data->will_use_on_host(use.writes);
    if (is_capturing()) return record_kernel(kernel, name_of(kernel), shape, arguments.addresses);
    cpu::grid grid(name_of(kernel), shape, kernel.run_on_cpu, arguments.addresses);
    const profiler::scope timed(activity::kernel, device::cpu(),
                                [&] { return profiler::description{grid.name}; });
    return cpu::run_kernel(grid);
  }
  gpu::user_kernel& loaded = on_gpu(kernel, arguments.place, config.contract);
  stream& on = loaded.gpu().current_stream();
  launch_inputs inputs;
  for (const bound_arguments::array_use& use : arguments.arrays) {
    use.array->data->will_use(on, use.writes, bytes_ordered(*use.array, on));
    inputs.add(use.array->data->origin, use.writes);
  }
  loaded.launch(on, shape, arguments.addresses);
  const provenance made = inputs.after_launch(on, false);
  for (const bound_arguments::array_use& use : arguments.arrays) {
    if (made.record && use.writes) use.array->data->origin = made;
  }
}

}  // namespace cupric::detail::exec
