// Random arrays. A generator's draws are expressions: they fuse, and take their counters when written.
#pragma once

#include "cupric/detail/erased.hpp"
#include "cupric/indexing.hpp"
#include "cupric/random/philox.hpp"

namespace cupric {
namespace random {

struct uniform_options {
  double low = 0;
  double high = 1;
};

struct normal_options {
  double loc = 0;
  double scale = 1;
};

/// Those of the normal distribution that its logarithm has.
struct lognormal_options {
  double mean = 0;
  double sigma = 1;
};

struct exponential_options {
  double scale = 1;
};

struct integers_options {
  /// Whether `high` itself can be drawn.
  detail::flag endpoint = false;
};

struct choice_options {
  detail::flag replace = true;
};

}  // namespace random

namespace detail {

enum class distribution : std::uint8_t { uniform, normal, lognormal, exponential };

/// A generator's seed and its first unused stream. A graph that draws from it moves it on at each launch.
class CUPRIC_API random_state {
 public:
  explicit random_state(std::uint64_t seed);
  random_state(const random_state& other);
  random_state(random_state&& other) noexcept;
  random_state& operator=(const random_state& other);
  ~random_state() = default;

 private:
  friend class random_state_access;

  /// Once a capture has met it, the value is in `shared_`, which graphs hold too.
  random::streams value_{};
  mutable any_owner shared_;
};

// Each moves `unused` past the streams that it takes.
CUPRIC_API random::streams reserved_streams(random_state& unused, std::int64_t count);
CUPRIC_API handle drawn(random_state& unused, distribution from, dtype type, const shape& extents,
                        double first, double second);
CUPRIC_API handle drawn_integers(random_state& unused, dtype type, const shape& extents, const scalar& low,
                                 const scalar& high, bool endpoint);
CUPRIC_API handle drawn_poisson(random_state& unused, const shape& extents, const argument& mean);
CUPRIC_API handle drawn_bernoulli(random_state& unused, const shape& extents, const argument& chance);
/// Indices below `count`. `weights` may be null.
CUPRIC_API handle drawn_choice(random_state& unused, const shape& extents, std::int64_t count,
                               const argument* weights, bool replace);

CUPRIC_API handle global_draw(distribution from, dtype type, const shape& extents);

template <class T>
concept floating = number<T> && is_floating(dtype_of<T>);

template <class T>
concept real_floating = floating<T> && real_number<T>;

template <class X>
concept real_operand_or_number = real_number<scalar_t<X>>;

}  // namespace detail

namespace random {

/// Philox4x32-10. Its integers and uniform numbers are the same on every device. Draws are made on the
/// current device, or on their operand's. A copy repeats the original's draws, and threads need one each.
class generator {
 public:
  explicit generator(std::uint64_t seed) : unused_(seed) {}

  /// From `low` up to, but not including, `high`. A complex number has two such parts.
  template <detail::floating T = float>
  [[nodiscard]] expr<T> uniform(const shape& extents, const uniform_options& options = {}) {
    return draw<T>(detail::distribution::uniform, extents, options.low, options.high);
  }

  /// A complex number's parts have half the variance each.
  template <detail::floating T = float>
  [[nodiscard]] expr<T> normal(const shape& extents, const normal_options& options = {}) {
    return draw<T>(detail::distribution::normal, extents, options.loc, options.scale);
  }

  template <detail::real_floating T = float>
  [[nodiscard]] expr<T> lognormal(const shape& extents, const lognormal_options& options = {}) {
    return draw<T>(detail::distribution::lognormal, extents, options.mean, options.sigma);
  }

  template <detail::real_floating T = float>
  [[nodiscard]] expr<T> exponential(const shape& extents, const exponential_options& options = {}) {
    return draw<T>(detail::distribution::exponential, extents, 0, options.scale);
  }

  /// From `low` up to, but not including, `high`, without bias.
  template <detail::integer T = std::int64_t>
  [[nodiscard]] expr<T> integers(const shape& extents, detail::integer auto low, detail::integer auto high,
                                 const integers_options& options = {}) {
    return detail::access::make<expr<T>>(
        detail::drawn_integers(unused_, detail::dtype_of<T>, extents, low, high, options.endpoint.value));
  }

  /// The mean is a number from 0 to 10^12, or an array that broadcasts. An element out of that range gives
  /// -1.
  template <detail::real_operand_or_number Mean>
  [[nodiscard]] expr<std::int64_t> poisson(const shape& extents, Mean&& mean) {
    return detail::access::make<expr<std::int64_t>>(
        detail::drawn_poisson(unused_, extents, CUPRIC_PASS(mean)));
  }

  /// True with that chance: a number from 0 to 1, or an array that broadcasts.
  template <detail::real_operand_or_number Chance>
  [[nodiscard]] expr<bool> bernoulli(const shape& extents, Chance&& chance) {
    return detail::access::make<expr<bool>>(detail::drawn_bernoulli(unused_, extents, CUPRIC_PASS(chance)));
  }

  /// 0 to `count - 1`, shuffled.
  [[nodiscard]] array<std::int64_t> permutation(detail::integer auto count) {
    return choice(count, count, {.replace = false});
  }

  /// Shuffled along its first axis.
  template <operand X>
  [[nodiscard]] expr<element_t<X>> permutation(X&& x) {
    return choice(x.shape()[0], x, {.replace = false});
  }

  /// Integers below `count`.
  [[nodiscard]] expr<std::int64_t> choice(const shape& extents, detail::integer auto count,
                                          const choice_options& options = {}) {
    return choose(extents, detail::to_int64(count), nullptr, options);
  }

  /// In proportion to `count` weights, which need not add up to 1. Checking them waits for the device.
  template <detail::ordered_operand Weights>
  [[nodiscard]] expr<std::int64_t> choice(const shape& extents, detail::integer auto count, Weights&& weights,
                                          const choice_options& options = {}) {
    const detail::argument given = CUPRIC_PASS(weights);
    return choose(extents, detail::to_int64(count), &given, options);
  }

  /// Elements, or rows, of an array.
  template <operand X>
  [[nodiscard]] expr<element_t<X>> choice(const shape& extents, X&& x, const choice_options& options = {}) {
    const device_scope on(x.device());
    return x[choice(extents, x.shape()[0], options)];
  }

  template <operand X, detail::ordered_operand Weights>
  [[nodiscard]] expr<element_t<X>> choice(const shape& extents, X&& x, Weights&& weights,
                                          const choice_options& options = {}) {
    return x[choice(extents, x.shape()[0], std::forward<Weights>(weights), options)];
  }

  /// Sets aside so many streams, which no other draw of this generator uses. A graph could not do that anew
  /// at each launch, so it throws in a capture unless the generator was seeded there.
  [[nodiscard]] streams reserve(detail::integer auto count) {
    return detail::reserved_streams(unused_, detail::to_int64(count));
  }

 private:
  template <class T>
  expr<T> draw(detail::distribution from, const shape& extents, double first, double second) {
    return detail::access::make<expr<T>>(
        detail::drawn(unused_, from, detail::dtype_of<T>, extents, first, second));
  }

  expr<std::int64_t> choose(const shape& extents, std::int64_t count, const detail::argument* weights,
                            const choice_options& options) {
    return detail::access::make<expr<std::int64_t>>(
        detail::drawn_choice(unused_, extents, count, weights, options.replace.value));
  }

  detail::random_state unused_;
};

}  // namespace random

/// Restarts `rand` and `randn` on every device. Until it is called, each run has another seed.
CUPRIC_API void seed(std::uint64_t value);

/// A new array from 0 up to 1, or for integers and bool of any value. It comes from cuRAND where that has the
/// type, so its numbers depend on the device: a `generator`'s do not.
template <detail::number T = float>
[[nodiscard]] array<T> rand(const shape& extents) {
  return detail::access::make<array<T>>(
      detail::global_draw(detail::distribution::uniform, detail::dtype_of<T>, extents));
}

/// The same from the standard normal distribution.
template <detail::floating T = float>
[[nodiscard]] array<T> randn(const shape& extents) {
  return detail::access::make<array<T>>(
      detail::global_draw(detail::distribution::normal, detail::dtype_of<T>, extents));
}

}  // namespace cupric
