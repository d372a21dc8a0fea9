#include "cupric/creation.hpp"

#include <cmath>

#include "base/text.hpp"
#include "cupric/error.hpp"
#include "exec/evaluate.hpp"
#include "exec/pending.hpp"
#include "ops/building.hpp"

namespace cupric::detail {
namespace {

/// An array whose elements are `of_position(their positions)`.
template <class Formula>
handle counted(dtype type, std::int64_t count, Formula of_position) {
  return exec::pending_array(type, count, current_device(), exec::computed_by::first_statement,
                             [=](const shape& extents, const strided_layout& layout) {
                               return of_position(graph::iota(extents, layout));
                             });
}

/// An iota counts by any step at no cost.
handle scaled_iota(const shape& extents, strided_layout layout, std::int64_t start, std::int64_t step) {
  for (std::int64_t& stride : layout.strides) stride *= step;
  layout.offset = start + layout.offset * step;
  return graph::iota(extents, layout);
}

/// `start + position * step`, in the type of the scalars.
handle progression(const handle& position, const scalar& start, const scalar& step) {
  const handle steps = build::multiply(graph::as_type(position, step.type), graph::constant(step, step.type));
  return build::add(steps, graph::constant(start, step.type));
}

/// How far a bound or step may lie from the number that was meant. Whole numbers, and short fractions such as
/// 0.75, were not rounded.
double uncertainty_of(const scalar& value) {
  if (!is_floating(value.type)) return 0;
  const int digits = significant_bits(value.type);
  int exponent = 0;
  const double leading = std::ldexp(std::frexp(value.real, &exponent), digits / 2);
  const bool is_exact =
      leading == std::trunc(leading) || (exponent <= digits && value.real == std::trunc(value.real));
  return is_exact ? 0 : std::abs(value.real) * epsilon_of(value.type);
}

/// 2 if the distance between the ends overflows, so that a progression must be computed at half its size.
double overflow_scale(double first, double last) { return std::isinf(last - first) ? 2 : 1; }

}  // namespace

handle make_empty(dtype type, const shape& extents, device on) { return graph::allocate(type, extents, on); }

handle make_full(dtype type, const shape& extents, device on, const scalar& value) {
  return exec::stored_value(graph::filled(value, type, extents, on));
}

handle make_constant(dtype type, const shape& extents, device on, const scalar& value) {
  return exec::pending_array(
      type, extents, on, exec::computed_by::uses_of_temporary,
      [element = graph::constant(value, type)](const shape&, const strided_layout&) { return element; });
}

handle make_range(dtype type, const scalar& start, const scalar& stop, const scalar& step) {
  const composite call("arange");
  const auto refuse = [&](const char* reason) {
    return shape_error(concat("arange from ", start, " to ", stop, " by ", step, reason));
  };
  if (step.real == 0) throw refuse(" never ends; use a step that is not 0");
  const double scale = overflow_scale(start.real, stop.real);
  const double steps = (stop.real / scale - start.real / scale) / step.real * scale;
  if (!(steps < 0x1p59))
    throw refuse(" has too many elements, or no count at all; use finite bounds and a larger step");

  if (is_floating(start.type) || is_floating(stop.type) || is_floating(step.type)) {
    // A value that is `stop` but for rounding is left out.
    const double slack =
        (uncertainty_of(start) + uncertainty_of(stop) + steps * uncertainty_of(step)) / std::abs(step.real);
    const double nearest = std::round(steps);
    const double count = nearest >= 1 && steps - nearest <= slack ? nearest : std::max(std::ceil(steps), 0.0);
    const double first = start.real / scale, stride = step.real / scale;
    if (count > 0) encode(std::max(std::abs(first), std::abs(first + (count - 1) * stride)) * scale, type);
    return counted(type, static_cast<std::int64_t>(count), [=](const handle& position) {
      return build::scaled_by(progression(position, first, stride), scale);
    });
  }
  const int128 first = exact_integer(start), stride = exact_integer(step);
  const auto count = static_cast<std::int64_t>(
      std::max<int128>((exact_integer(stop) - first + stride - (stride > 0 ? 1 : -1)) / stride, 0));
  if (count > 0) {
    encode(start, type);
    encode(integer_scalar(first + (count - 1) * stride), type);
  }
  const auto is_small = [](int128 value) { return value > -(int128{1} << 60) && value < int128{1} << 60; };
  if (is_small(first) && is_small(stride * count) && is_small(stride)) {
    return exec::pending_array(
        type, count, current_device(), exec::computed_by::all_uses,
        [first = static_cast<std::int64_t>(first), stride = static_cast<std::int64_t>(stride)](
            const shape& extents, const strided_layout& layout) {
          return scaled_iota(extents, layout, first, stride);
        });
  }
  // Wrapping arithmetic is exact here, since both ends are in range.
  return counted(type, count, [=, is_unsigned = first >= 0 && stride > 0](const handle& position) {
    if (is_unsigned) return progression(position, start.bits, step.bits);
    return progression(position, static_cast<std::int64_t>(start.bits), static_cast<std::int64_t>(step.bits));
  });
}

handle make_linspace(dtype type, const scalar& start, const scalar& stop, std::int64_t count, bool endpoint) {
  const composite call("linspace");
  encode(start, type);
  encode(stop, type);
  checked_size(count);
  const std::int64_t intervals = std::max<std::int64_t>(count - endpoint, 1);
  const double scale =
      std::max(overflow_scale(start.real, stop.real), overflow_scale(start.imaginary, stop.imaginary));
  const auto first = std::complex(start.real, start.imaginary) / scale,
             last = std::complex(stop.real, stop.imaginary) / scale;
  const std::complex<double> step = (last - first) / static_cast<double>(intervals);
  return counted(type, count, [=](const handle& position) {
    const handle spaced =
        build::scaled_by(is_complex(type) ? progression(position, first, step)
                                          : progression(position, first.real(), step.real()),
                         scale);
    // Rounding must not move the end.
    return graph::select(build::equal(position, intervals), graph::constant(stop, spaced->type), spaced);
  });
}

handle make_eye(dtype type, const shape& extents, std::int64_t diagonal) {
  const composite call("eye");
  return exec::pending_array(type, extents, current_device(), exec::computed_by::all_uses,
                             [=](const shape& seen, const strided_layout& layout) {
                               if (seen != extents || layout != row_major(extents)) return handle();
                               return build::equal(build::diagonal_offsets(extents[0], extents[1]), diagonal);
                             });
}

handle make_from_host(dtype type, const void* elements, std::size_t count, const shape& extents) {
  handle array = make_empty(type, fit_to_size(extents, to_int64(count)), current_device());
  copy_from_host({array, type}, elements, count);
  return array;
}

}  // namespace cupric::detail
