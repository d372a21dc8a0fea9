// `rand` and `randn`: cuRAND where it has the type, and otherwise one generator for the whole process.
#include "cupric/random.hpp"

#include <map>
#include <random>

#include "base/lock.hpp"
#include "exec/evaluate.hpp"
#include "libs/curand.hpp"
#include "ops/building.hpp"
#include "ops/libraries/session.hpp"
#include "runtime/stream/captured_work.hpp"

namespace cupric::detail {
namespace {

namespace curand = vendor::curand;

/// cuRAND's on one GPU.
struct curand_generator {
  void* native = nullptr;
  bool is_seeded = false;
  /// Stands for the state that it keeps on the GPU, so that its calls on different streams take turns.
  handle state;
};

/// Under the library lock.
struct shorthand_state {
  std::uint64_t seed;
  random_state unused{seed};
  std::map<int, curand_generator> by_gpu = {};
};

shorthand_state& shorthands() {
  static auto& state = *[] {
    const capture_pause outlives_the_capture;
    return new shorthand_state{
        std::uniform_int_distribution<std::uint64_t>()(*std::make_unique<std::random_device>())};
  }();
  return state;
}

/// cuRAND keeps its position on the host, so a graph would repeat its numbers. They depend on nothing in the
/// graph, and can be drawn just before it.
void run_now_or_before_launch(std::function<void()> work) {
  is_capturing() ? void(active_capture->before_launch.push_back(std::move(work))) : work();
}

handle draw_from_generator(distribution from, dtype type, const shape& extents) {
  random_state& unused = shorthands().unused;
  if (is_floating(type)) return drawn(unused, from, type, extents, 0, 1);
  const bool is_bool = type == dtype::boolean;
  return graph::as_type(
      drawn_integers(unused, dtype::uint64, extents, 0, is_bool ? 1 : ~std::uint64_t{0}, true), type);
}

void* generator_for(vendor::session& on, device gpu) {
  curand_generator& generator = shorthands().by_gpu[gpu.index()];
  if (generator.native == nullptr) {
    generator.state = graph::allocate(dtype::uint8, 1, gpu);
    curand::curandCreateGenerator(&generator.native, curand::philox);
  }
  if (!generator.is_seeded) {
    // Apart from the generator's own key, and from that of every other card.
    random::philox keys(shorthands().seed, ~static_cast<std::uint64_t>(gpu.index()));
    curand::curandSetPseudoRandomGeneratorSeed(generator.native, keys.below(0));
    curand::curandSetGeneratorOffset(generator.native, 0);
    generator.is_seeded = true;
  }
  on.scratch(generator.state);
  curand::curandSetStream(generator.native, on.stream().native());
  return generator.native;
}

void fill_from_curand(const handle& numbers, bool is_uniform) {
  const dtype type = numbers->type;
  const device gpu = *numbers->place;
  const std::int64_t count = numbers->size;
  const bool is_double = type == dtype::float64;
  {
    vendor::session on(gpu, is_uniform ? "rand (cuRAND)" : "randn (cuRAND)");
    void* const generator = generator_for(on, gpu);
    void* const out = on.write(numbers);
    if (is_integer(type)) {
      curand::curandGenerate(generator, out, count);
    } else if (is_uniform) {
      (is_double ? curand::curandGenerateUniformDouble : curand::curandGenerateUniform)(generator, out,
                                                                                        count);
    } else if (is_double) {
      curand::curandGenerateNormalDouble(generator, out, count, 0, 1);
    } else {
      curand::curandGenerateNormal(generator, out, count, 0, 1);
    }
  }
  if (is_uniform && is_floating(type)) {
    // cuRAND includes 1 and leaves out 0.
    handle folded = build::where(build::equal(numbers, 1), 0, numbers);
    exec::write({&numbers, 1}, {&folded, 1});
  }
}

handle draw_from_curand(distribution from, dtype type, const shape& extents, device gpu) {
  const std::int64_t count = checked_size(extents);
  const bool is_uniform = from == distribution::uniform;
  handle numbers;
  {
    // Memory that no earlier part of a graph uses.
    const capture_pause really;
    // Its normal numbers come in pairs.
    numbers = graph::allocate(type, is_uniform ? count : count + count % 2, gpu);
  }
  numbers->data->note_for_graph(true);
  run_now_or_before_launch([=] { fill_from_curand(numbers, is_uniform); });
  return build::reshape(build::narrow(numbers, 0, 0, count), extents);
}

}  // namespace

handle shorthand_draw(distribution from, dtype type, const shape& extents) {
  const library_lock lock;
  const device place = current_device();
  const bool curand_has_type =
      type == dtype::float32 || type == dtype::float64 || (is_integer(type) && byte_size(type) == 4);
  if (place.is_gpu() && curand_has_type && checked_size(extents) > 0 && curand::api.available())
    return draw_from_curand(from, type, extents, place);
  return exec::stored_value(draw_from_generator(from, type, extents));
}

}  // namespace cupric::detail

void cupric::seed(std::uint64_t value) {
  const detail::library_lock lock;
  detail::shorthands().unused = detail::random_state(value);
  detail::run_now_or_before_launch([value] {
    detail::shorthands().seed = value;
    for (auto& [index, generator] : detail::shorthands().by_gpu) generator.is_seeded = false;
  });
}
