// `rand` and `randn`: cuRAND where it has the type, and otherwise one generator for the whole process.
#include "cupric/random.hpp"

#include <random>

#include "base/lock.hpp"
#include "base/process_state.hpp"
#include "exec/evaluate.hpp"
#include "exec/routines.hpp"
#include "ops/building.hpp"
#include "runtime/stream/captured_work.hpp"

namespace cupric::detail {
namespace {

/// Under the shorthands lock.
struct shorthand_state {
  std::uint64_t seed =
      std::uniform_int_distribution<std::uint64_t>()(*std::make_unique<std::random_device>());
  std::uint64_t restarts = 0;
  random_state unused{seed};
};

shorthand_state& shorthands() {
  const capture_pause outlives_the_capture;
  return process_state<shorthand_state>();
}

/// cuRAND keeps its position on the host, so a graph would repeat its numbers. They depend on nothing in the
/// graph, and can be drawn just before it.
void run_now_or_before_launch(std::function<void()> work) {
  is_capturing() ? void(active_capture->before_launch.push_back(std::move(work))) : work();
}

handle draw_from_generator(distribution from, dtype type, const shape& extents) {
  const shorthands_lock lock;
  random_state& unused = shorthands().unused;
  if (is_floating(type)) return drawn(unused, from, type, extents, 0, 1);
  const bool is_bool = type == dtype::boolean;
  return graph::as_type(
      drawn_integers(unused, dtype::uint64, extents, 0, is_bool ? 1 : ~std::uint64_t{0}, true), type);
}

void fill_from_curand(const handle& numbers, bool is_uniform) {
  primitives::random_fill op{{}, is_uniform, 0, 0};
  {
    const shorthands_lock lock;
    op.seed = shorthands().seed, op.restarts = shorthands().restarts;
  }
  exec::run_routine(op, {}, {numbers});
  if (is_uniform && is_floating(numbers->type)) {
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
  numbers->data()->note_for_graph(true);
  run_now_or_before_launch([=] { fill_from_curand(numbers, is_uniform); });
  return build::reshape(build::narrow(numbers, 0, 0, count), extents);
}

}  // namespace

handle shorthand_draw(distribution from, dtype type, const shape& extents) {
  const device place = current_device();
  const bool curand_has_type =
      type == dtype::float32 || type == dtype::float64 || (is_integer(type) && byte_size(type) == 4);
  if (curand_has_type && checked_size(extents) > 0 && exec::supports(primitives::random_fill{}, place))
    return draw_from_curand(from, type, extents, place);
  return exec::stored_value(draw_from_generator(from, type, extents));
}

}  // namespace cupric::detail

void cupric::seed(std::uint64_t value) {
  const detail::shorthands_lock lock;
  detail::shorthands().unused = detail::random_state(value);
  detail::run_now_or_before_launch([value] {
    const detail::shorthands_lock again;
    detail::shorthands().seed = value;
    ++detail::shorthands().restarts;
  });
}
