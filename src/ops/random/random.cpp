// Each distribution is an expression over Philox's words, so it fuses as any other does.
#include "cupric/random.hpp"

#include <cmath>
#include <numbers>

#include "base/text.hpp"
#include "cupric/error.hpp"
#include "cupric/scans.hpp"
#include "cupric/sorting.hpp"
#include "exec/evaluate.hpp"
#include "ops/algorithms/sorting.hpp"
#include "ops/building.hpp"
#include "ops/random/random_state.hpp"
#include "runtime/stream/capture.hpp"

namespace cupric::detail {
namespace {

/// The streams of one array of draws.
class random_source {
 public:
  /// `per_stream` elements share each.
  random_source(random_state& generator, const shape& extents, int per_stream)
      : element_(graph::as_type(build::positions(extents), dtype::uint64)),
        own_(take_streams(generator, divide_up(element_->size, per_stream))) {}

  const handle& element() const { return element_; }

  /// 32 or 64 bits, by their number among those of the streams.
  handle bits(int count, const handle& number) const {
    std::array operands{number, own_.first, own_.seed};
    return graph::apply(count == 32 ? operation::random_word : operation::random_pair, operands);
  }

  /// For what takes a whole stream each.
  handle draw(operation op, const handle& parameter) const {
    std::array operands{build::add(element_, own_.first), own_.seed, parameter};
    return graph::apply(op, operands);
  }

 private:
  handle element_;
  stream_range own_;
};

int bits_for(dtype real) { return real == dtype::float64 ? 64 : 32; }

/// The top `digits` of the bits, as a fraction.
handle fraction_of(const handle& bits, dtype type, int digits) {
  const handle top = build::apply(operation::bitwise_right_shift, bits, bits_for(type) - digits);
  // Signed integers convert fastest.
  const handle whole =
      graph::as_type(graph::as_type(top, type == dtype::float64 ? dtype::int64 : dtype::int32), type);
  return build::multiply(whole, std::ldexp(1.0, -digits));
}

/// Keeping all the bits near 0 gives the tail its length.
handle exponential_of(const handle& bits, dtype type) {
  const handle whole =
      graph::as_type(type == dtype::float64 ? bits : graph::as_type(bits, dtype::uint32), type);
  const handle fraction = build::multiply(build::add(whole, 0.5), std::ldexp(1.0, -bits_for(type)));
  return build::subtract(graph::constant(0, type), graph::apply(operation::log, fraction));
}

/// Box and Muller's method. Two neighbours share a radius, and their angles are a quarter turn apart.
handle normal_from(const random_source& source, dtype type) {
  const handle even = graph::apply(operation::first_of_pair, source.element());
  const handle odd = graph::apply(operation::second_of_pair, source.element());
  const handle radius = graph::apply(
      operation::sqrt, build::multiply(exponential_of(source.bits(bits_for(type), even), type), 2));
  const handle turns = fraction_of(source.bits(bits_for(type), odd), type, significant_bits(type));
  const handle own_turns =
      build::where(build::equal(source.element(), odd), build::subtract(turns, 0.25), turns);
  return build::multiply(radius, graph::apply(operation::cos_of_turns, own_turns));
}

/// The greatest value of a real type that is less than `high`.
handle just_below(double high, dtype type) {
  return graph::apply(operation::nextafter, graph::constant(high, type),
                      graph::constant(-CUPRIC_INFINITY, type));
}

handle drawn_real(random_state& generator, distribution from, dtype type, const shape& extents, double first,
                  double second) {
  const dtype computed = arithmetic_type(type);
  const random_source source(generator, extents, 128 / bits_for(computed));
  const auto own_bits = [&] { return source.bits(bits_for(computed), source.element()); };
  if (from == distribution::uniform) {
    const handle unit = fraction_of(own_bits(), computed, significant_bits(type));
    if (first == 0 && second == 1) return graph::as_type(unit, type);
    // A width that overflows is crossed in two halves.
    const bool is_wide = second - first > largest_finite(computed);
    const handle offset = build::multiply(unit, is_wide ? second / 2 - first / 2 : second - first);
    handle scaled = build::add(offset, first);
    scaled = graph::as_type(is_wide ? build::add(scaled, offset) : scaled, type);
    // Rounding must not reach the upper end.
    return build::apply(operation::maximum,
                        build::apply(operation::minimum, scaled, just_below(second, type)), first);
  }
  const handle standard = from == distribution::exponential ? exponential_of(own_bits(), computed)
                                                            : normal_from(source, computed);
  const handle scaled = build::add(build::multiply(standard, second), first);
  return graph::as_type(from == distribution::lognormal ? graph::apply(operation::exp, scaled) : scaled,
                        type);
}

/// A number from 0 to `most`, or an array, as doubles that broadcast to the draws.
handle take_parameter(const argument& given, const shape& extents, std::string_view name, double most) {
  if (given.is_scalar() && !(given.value.real >= 0 && given.value.real <= most))
    throw error(concat("cannot draw with ", name, " of ", given.value, "; use one from 0 to ", most));
  handle parameter = graph::take_as(given, dtype::float64);
  checked_size(extents);
  if (broadcasts_to(parameter->extents, extents)) return parameter;
  throw shape_error(concat(name, " of shape ", parameter->extents,
                           " does not broadcast to the shape of the draws, ", extents,
                           "; ask for a shape that it does"));
}

handle on_its_device(const handle& draws) {
  return build::broadcast_on(draws, draws->extents, draws->place.value_or(current_device()));
}

/// Gives how many are positive, and scales down weights whose sum could overflow.
std::int64_t check_weights(handle& weights, std::int64_t count) {
  refuse_in_capture("choice with weights");
  if (weights->extents != shape(count))
    throw shape_error(concat("choice has weights of shape ", weights->extents, " for ", count,
                             " things; give one for each"));
  const auto [least, most] = build::extremes<double>(weights);
  if (!(least >= 0 && most > 0 && std::isfinite(most)))
    throw error(concat("choice has weights from ", least, " to ", most,
                       "; they must be finite, none negative and some positive"));
  if (!std::isfinite(most * static_cast<double>(count))) weights = build::multiply(weights, 0x1p-64);
  return build::count_true(graph::as_type(weights, dtype::boolean));
}

handle weighted_choice(random_state& generator, const shape& extents, const handle& weights) {
  // In integers the totals are exact, so a weight of 0 has no width at all.
  const handle total = reduced(reduce_op::sum, pass(weights), dtype::float64, {});
  const handle shares =
      graph::apply(operation::ceil, build::multiply(graph::apply(operation::divide, weights, total), 0x1p61));
  const handle ends = exec::stored_value(scanned(reduce_op::sum, pass(shares), dtype::uint64, {}));
  const handle all = build::reshape(build::narrow(ends, 0, ends->size - 1, 1), {});
  return search_in(ends, random_source(generator, extents, 1).draw(operation::random_below, all), true);
}

}  // namespace

handle drawn(random_state& generator, distribution from, dtype type, const shape& extents, double first,
             double second) {
  const composite call(
      std::array{"uniform", "normal", "lognormal", "exponential"}.at(static_cast<int>(from)));
  const bool is_uniform = from == distribution::uniform;
  if (!std::isfinite(first) || !std::isfinite(second) || second < (is_uniform ? first : 0)) {
    throw error(
        is_uniform ? concat("cannot draw from ", first, " to ", second, "; use finite bounds with .low first")
                   : concat("cannot draw around ", first, " with a scale of ", second,
                            "; use finite numbers, and a scale from 0 up"));
  }
  if (!is_complex(type)) return on_its_device(drawn_real(generator, from, type, extents, first, second));
  if (!is_uniform) second /= std::numbers::sqrt2;
  const handle real = drawn_real(generator, from, real_part(type), extents, first, second);
  const handle imaginary =
      drawn_real(generator, from, real_part(type), extents, is_uniform ? first : 0, second);
  return on_its_device(build::add(graph::as_type(real, type), build::multiply(graph::as_type(imaginary, type),
                                                                              std::complex<double>(0, 1))));
}

handle drawn_integers(random_state& generator, dtype type, const shape& extents, const scalar& low,
                      const scalar& high, bool endpoint) {
  const composite call("integers");
  const int128 first = exact_integer(low), last = exact_integer(high) - !endpoint;
  if (last < first)
    throw error(
        concat("there are no integers to draw from ", low, " up to ", high, "; give the lower bound first"));
  const int128 end = int128{1} << significant_bits(type);
  if (last >= end || first < (kind_of(type) == kind::signed_integer ? -end : 0)) {
    throw error(concat("integers from ", low, " up to ", high, " do not all fit ", type,
                       "; name a wider type, as in integers<std::int64_t>"));
  }
  const handle count = graph::constant(static_cast<std::uint64_t>(last - first + 1), dtype::uint64);
  const handle offsets = random_source(generator, extents, 1).draw(operation::random_below, count);
  return on_its_device(graph::as_type(build::add(offsets, low.bits), type));
}

handle drawn_poisson(random_state& generator, const shape& extents, const argument& given) {
  const composite call("poisson");
  const handle mean =
      graph::field(take_parameter(given, extents, "a mean", largest_poisson_mean), dtype::uint64, 0);
  return on_its_device(graph::as_type(
      random_source(generator, extents, 1).draw(operation::random_poisson, mean), dtype::int64));
}

handle drawn_bernoulli(random_state& generator, const shape& extents, const argument& given) {
  const composite call("bernoulli");
  const handle chance = take_parameter(given, extents, "a chance", 1);
  return on_its_device(
      build::less(drawn_real(generator, distribution::uniform, dtype::float64, extents, 0, 1), chance));
}

handle drawn_choice(random_state& generator, const shape& extents, std::int64_t count, const argument* given,
                    bool replace) {
  const composite call("choice");
  const std::int64_t wanted = checked_size(extents);
  handle weights = given ? graph::take_as(*given, dtype::float64) : handle();
  const device place = given ? *weights->place : current_device();
  const std::int64_t available = given && count > 0 ? check_weights(weights, count) : count;
  if (available < (replace ? std::min<std::int64_t>(wanted, 1) : wanted)) {
    throw shape_error(concat(
        "cannot choose ", wanted, " of ", available, given ? " things with a positive weight" : " things",
        available > 0 ? " without replacement; ask for fewer, or allow it" : "; there must be some"));
  }
  if (wanted == 0) return graph::filled(0, dtype::int64, extents, place);
  if (replace)
    return given ? weighted_choice(generator, extents, weights)
                 : drawn_integers(generator, dtype::int64, extents, 0, count, false);

  // Efraimidis and Spirakis: each item draws an exponential time divided by its weight, and the least win.
  const random_source source(generator, count, 2);
  handle times = source.bits(64, source.element());
  if (given) {
    times = build::subtract(graph::apply(operation::log, exponential_of(times, dtype::float64)),
                            graph::apply(operation::log, weights));
  }
  times = build::broadcast_on(times, count, place);
  const handle earliest = wanted == count ? sort_rows(times, {false, true}).order
                                          : top_of(pass(times), wanted, {.largest = false}).second;
  return graph::as_expression(build::reshape(earliest, extents));
}

}  // namespace cupric::detail
