#include "ops/random/random_state.hpp"

#include <map>

#include "base/lock.hpp"
#include "base/text.hpp"
#include "cupric/error.hpp"
#include "exec/evaluate.hpp"
#include "ops/building.hpp"
#include "runtime/stream/captured_work.hpp"

namespace cupric::detail {
namespace {

/// Any thread may launch a graph that moves it on, so it is under the shorthands lock.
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
    std::optional<shorthands_lock> lock(std::in_place);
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

}  // namespace

class random_state_access {
 public:
  /// A generator that no graph has met needs none.
  static std::optional<shorthands_lock> lock_for(const random_state& state) {
    return state.shared_.get() ? std::optional<shorthands_lock>(std::in_place) : std::nullopt;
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
  const shorthands_lock lock;
  value_ = random_state_access::value_of(other);
  *this = other;
}

random_state::random_state(random_state&& other) noexcept {
  const shorthands_lock lock;
  value_ = other.value_ = random_state_access::value_of(other);
  shared_ = std::move(other.shared_);
}

random_state& random_state::operator=(const random_state& other) {
  if (this == &other) return *this;
  const shorthands_lock lock;
  if (is_capturing()) {
    random_state_access::captured(*this) = random_state_access::captured(other);
  } else {
    random_state_access::value_of(*this) = random_state_access::value_of(other);
  }
  return *this;
}

stream_range take_streams(random_state& unused, std::int64_t count) {
  const auto word = [](std::uint64_t value) { return graph::constant(value, dtype::uint64); };
  if (!is_capturing() || !random_state_access::captured(unused).start) {
    const random::streams own = reserved_streams(unused, count);
    return {word(own.seed), word(own.first)};
  }
  captured_state& state = random_state_access::captured(unused);
  auto& arrays = state.start->arrays;
  if (!arrays[0].get()) {
    const device place = active_capture->place();
    const capture_pause really;
    arrays = {graph::allocate(dtype::uint64, {}, place), graph::allocate(dtype::uint64, {}, place)};
    // Now, so that the first launch waits for no compiler.
    state.start->write_arrays();
  }
  return {arrays[0], build::add(arrays[1], std::exchange(state.value.first, state.value.first + count))};
}

random::streams reserved_streams(random_state& unused, std::int64_t count) {
  if (count < 0) throw error(concat("cannot reserve ", count, " streams; use a count from 0 up"));
  const auto lock = random_state_access::lock_for(unused);
  if (is_capturing() && random_state_access::captured(unused).start) {
    throw error(
        "cannot reserve streams inside cupric::capture, since every launch would get the same ones; draw an "
        "array there, such as integers<std::uint64_t>, and seed each thread's random::philox from it");
  }
  random::streams& next =
      is_capturing() ? random_state_access::captured(unused).value : random_state_access::value_of(unused);
  return std::exchange(next, {next.seed, next.first + count});
}

}  // namespace cupric::detail
