// The state of users' generators, and of the global one behind `rand` and `randn`.
#include "ops/random/random_state.hpp"

#include <map>
#include <random>

#include "base/text.hpp"
#include "base/threads/lock.hpp"
#include "base/threads/process_state.hpp"
#include "cupric/error.hpp"
#include "exec/evaluate.hpp"
#include "exec/routines.hpp"
#include "ops/building.hpp"
#include "runtime/stream/captured_work.hpp"

namespace cupric::detail {
namespace {

/// Any thread may launch a graph that advances it, so it is under `global_random_lock`.
using shared_streams = std::shared_ptr<random::streams>;

/// A generator's value at the start of a launch, and the arrays in which the graph finds it.
struct launch_start {
  shared_streams source;
  random::streams value = {};
  std::array<handle, 2> arrays = {};

  void write_arrays() {
    if (!arrays[0].get()) return;
    std::array words{graph::constant(value.seed, dtype::uint64), graph::constant(value.first, dtype::uint64)};
    exec::write(arrays, words);
  }
};

/// What a generator holds at some point of a capture: `value`, or `value.first` streams past `start`.
struct captured_state {
  std::shared_ptr<launch_start> start;
  random::streams value = {};
};

/// A capture leaves generators as they are, and each launch makes the changes that it noted.
class captured_generators {
 public:
  static captured_generators& of_active_capture() {
    static constinit thread_local std::pair<std::uint32_t, captured_generators*> latest{0, nullptr};
    if (latest.first == active_capture_number) return *latest.second;
    const auto made = std::make_shared<captured_generators>();
    active_capture->before_launch.emplace_back([made] { made->advance(); });
    latest = {active_capture_number, made.get()};
    return *made;
  }

  captured_state& state_of(const shared_streams& generator) {
    if (!states_.contains(generator))
      states_[generator] = {starts_.emplace_back(std::make_shared<launch_start>(launch_start{generator}))};
    return states_[generator];
  }

 private:
  void advance() {
    std::optional<global_random_lock> lock(std::in_place);
    for (const std::shared_ptr<launch_start>& start : starts_) start->value = *start->source;
    for (const auto& [generator, state] : states_) {
      *generator =
          state.start ? random::streams{state.start->value.seed, state.start->value.first + state.value.first}
                      : state.value;
    }
    lock.reset();
    for (const std::shared_ptr<launch_start>& start : starts_) start->write_arrays();
  }

  std::vector<std::shared_ptr<launch_start>> starts_;
  std::map<shared_streams, captured_state> states_;
};

/// Under `global_random_lock`.
struct global_random_state {
  std::uint64_t seed =
      std::uniform_int_distribution<std::uint64_t>()(*std::make_unique<std::random_device>());
  std::uint64_t restarts = 0;
  random_state generator{seed};
};

global_random_state& global_random() {
  const capture_pause outlives_the_capture;
  return process_state<global_random_state>();
}

/// cuRAND keeps its position on the host, so a graph would repeat its numbers. They depend on nothing in the
/// graph, and can be drawn just before it.
void run_now_or_before_launch(std::function<void()> work) {
  is_capturing() ? void(active_capture->before_launch.push_back(std::move(work))) : work();
}

handle draw_from_generator(distribution from, dtype type, const shape& extents) {
  const global_random_lock lock;
  random_state& generator = global_random().generator;
  if (is_floating(type)) return drawn(generator, from, type, extents, 0, 1);
  const bool is_bool = type == dtype::boolean;
  return graph::as_type(
      drawn_integers(generator, dtype::uint64, extents, 0, is_bool ? 1 : ~std::uint64_t{0}, true), type);
}

void fill_from_curand(const handle& numbers, bool is_uniform) {
  primitives::random_fill op{{}, is_uniform, 0, 0};
  {
    const global_random_lock lock;
    op.seed = global_random().seed, op.restarts = global_random().restarts;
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
    const capture_pause outside_capture;
    // Its normal numbers come in pairs.
    numbers = graph::allocate(type, is_uniform ? count : count + count % 2, gpu);
  }
  numbers->data()->note_for_graph(true);
  run_now_or_before_launch([=] { fill_from_curand(numbers, is_uniform); });
  return build::reshape(build::narrow(numbers, 0, 0, count), extents);
}

}  // namespace

class random_state_access {
 public:
  /// A generator that was never used in a capture needs no lock.
  static std::optional<global_random_lock> lock_for(const random_state& state) {
    return state.shared_.get() ? std::optional<global_random_lock>(std::in_place) : std::nullopt;
  }

  static random::streams& value_of(const random_state& state) {
    auto* shared = static_cast<shared_streams*>(state.shared_.get());
    return shared ? **shared : const_cast<random::streams&>(state.value_);
  }

  static captured_state& captured(const random_state& state) {
    if (!state.shared_.get()) state.shared_ = std::make_shared<random::streams>(state.value_);
    return captured_generators::of_active_capture().state_of(
        *static_cast<shared_streams*>(state.shared_.get()));
  }
};

random_state::random_state(std::uint64_t seed) : value_{seed, 0} {
  if (is_capturing()) random_state_access::captured(*this) = {nullptr, value_};
}

random_state::random_state(const random_state& other) {
  const global_random_lock lock;
  value_ = random_state_access::value_of(other);
  *this = other;
}

random_state::random_state(random_state&& other) noexcept {
  const global_random_lock lock;
  value_ = other.value_ = random_state_access::value_of(other);
  shared_ = std::move(other.shared_);
}

random_state& random_state::operator=(const random_state& other) {
  if (this == &other) return *this;
  const global_random_lock lock;
  if (is_capturing()) {
    random_state_access::captured(*this) = random_state_access::captured(other);
  } else {
    random_state_access::value_of(*this) = random_state_access::value_of(other);
  }
  return *this;
}

stream_range take_streams(random_state& generator, std::int64_t count) {
  const auto word = [](std::uint64_t value) { return graph::constant(value, dtype::uint64); };
  if (!is_capturing() || !random_state_access::captured(generator).start) {
    const random::streams own = reserved_streams(generator, count);
    return {word(own.seed), word(own.first)};
  }
  captured_state& state = random_state_access::captured(generator);
  auto& arrays = state.start->arrays;
  if (!arrays[0].get()) {
    const device place = active_capture->place();
    const capture_pause outside_capture;
    arrays = {graph::allocate(dtype::uint64, {}, place), graph::allocate(dtype::uint64, {}, place)};
    // Now, so that the first launch waits for no compiler.
    state.start->write_arrays();
  }
  return {arrays[0], build::add(arrays[1], std::exchange(state.value.first, state.value.first + count))};
}

random::streams reserved_streams(random_state& generator, std::int64_t count) {
  if (count < 0) throw error(concat("cannot reserve ", count, " streams; use a count from 0 up"));
  const auto lock = random_state_access::lock_for(generator);
  if (is_capturing() && random_state_access::captured(generator).start) {
    throw error(
        "cannot reserve streams inside cupric::capture, since every launch would get the same ones; draw an "
        "array there, such as integers<std::uint64_t>, and seed each thread's random::philox from it");
  }
  random::streams& next = is_capturing() ? random_state_access::captured(generator).value
                                         : random_state_access::value_of(generator);
  return std::exchange(next, {next.seed, next.first + count});
}

/// Uses cuRAND where it has the type, and otherwise the global generator.
handle global_draw(distribution from, dtype type, const shape& extents) {
  const device place = current_device();
  const bool curand_has_type =
      type == dtype::float32 || type == dtype::float64 || (is_integer(type) && byte_size(type) == 4);
  if (curand_has_type && checked_size(extents) > 0 && exec::supports(primitives::random_fill{}, place))
    return draw_from_curand(from, type, extents, place);
  return exec::stored_value(draw_from_generator(from, type, extents));
}

}  // namespace cupric::detail

void cupric::seed(std::uint64_t value) {
  const detail::global_random_lock lock;
  detail::global_random().generator = detail::random_state(value);
  detail::run_now_or_before_launch([value] {
    const detail::global_random_lock again;
    detail::global_random().seed = value;
    ++detail::global_random().restarts;
  });
}
