// Derivatives, integrals and interpolation of samples.
#include "cupric/numerics/samples.hpp"
#include "ops/array/comparing.hpp"
#include "ops/numerics/formulas.hpp"

namespace cupric::detail {
namespace numerics {
namespace {

/// `later - earlier` as floats. Integers, such as times in nanoseconds, are subtracted before they round.
tensor gap_between(const tensor& earlier, const tensor& later, dtype type) {
  if (is_floating(earlier.type()) || is_floating(later.type())) {
    const dtype common = promote(promote(mean_type(earlier.type()), mean_type(later.type())), type);
    return (later.as(common) - earlier.as(common)).as(type);
  }
  // Unsigned subtraction of the lesser from the greater cannot overflow.
  const tensor a = earlier.as(dtype::uint64), b = later.as(dtype::uint64), descends = later < earlier;
  const tensor size = where(descends, a - b, b - a).as(type);
  return where(descends, 0 - size, size);
}

/// The slope at each sample of the parabola through it and its neighbours, or through the three at an end.
/// `first_gap` and `second_gap` lie between those three.
tensor parabola_slopes(const tensor& f, int axis, const tensor& first_gap, const tensor& second_gap) {
  const std::int64_t length = f.extents()[axis];
  const auto sample = [&](int which) {
    return extended(part(f, axis, which, length - 2), axis, 1, 1, pad_mode::edge);
  };
  const tensor middle = sample(1), first = (middle - sample(0)) / first_gap,
               second = (sample(2) - middle) / second_gap;
  const tensor own = along(positions(length), axis, f.rank()), span = first_gap + second_gap;
  const tensor offset =
      where(equal(own, 0), 0 - first_gap, where(equal(own, length - 1), span + second_gap, first_gap));
  return first + (second - first) * (offset / span);
}

struct samples {
  tensor coordinates, values;
};

/// Sorted within one period, with one more sample from the period on each side.
samples made_periodic(const samples& given, double period) {
  const tensor wrapped = each(operation::remainder, given.coordinates, period);
  const auto [sorted, order] = sort_rows(wrapped.node(), {true, true});
  const std::int64_t count = wrapped.size();
  const tensor own = positions(count + 2);
  const tensor around = extended(sorted, 0, 1, 1, pad_mode::wrap);
  return {
      in_memory(where(equal(own, 0), around - period, where(equal(own, count + 1), around + period, around))),
      in_memory(extended(looked_up(given.values, order), 0, 1, 1, pad_mode::wrap))};
}

/// At an `x` between the first and the last coordinate.
tensor on_segments(const tensor& x, const samples& known) {
  const std::int64_t count = known.values.size();
  if (count == 1) return known.values.last(0);
  const tensor after = clamped(search_by_value(known.coordinates.node(), x.node(), true), 1, count - 1),
               before = after - 1;
  const tensor x0 = looked_up(known.coordinates, before), x1 = looked_up(known.coordinates, after);
  const tensor f0 = looked_up(known.values, before), f1 = looked_up(known.values, after), rise = f1 - f0;
  const dtype type = real_part(rise.type());
  // Doubles can be too far apart or too close for a float, though their ratio is not.
  const dtype wide = promote(type, promote(mean_type(x.type()), mean_type(x0.type())));
  const tensor share = (gap_between(x0, x, wide) / gap_between(x0, x1, wide)).as(type);
  // The second form suits infinities, and a rise that overflows.
  const tensor inside = where(isfinite(rise), f0 + rise * share, f0 * (1 - share) + f1 * share);
  return where(equal(x, x1), f1, where(equal(x, x0), f0, inside));
}

/// At any `x`.
tensor interpolant(const tensor& x, const samples& known, const tensor& left, const tensor& right) {
  const dtype type = known.values.type();
  const auto fits = [&](const tensor& of) {
    return is_floating(of.type()) && promote(of.type(), type) == type;
  };
  if (is_float_or_double(type) && fits(x) && fits(known.coordinates) && known.values.size() > 1 &&
      x.size() > 0 && exec::supports(primitives::interpolation{}, x.place())) {
    std::vector<handle> inputs;
    for (const tensor& each : {x, known.coordinates, known.values, left, right})
      inputs.push_back(row_major_input(build::broadcast_on(each.as(type).node(), each.extents(), x.place())));
    return exec::routine(primitives::interpolation{}, std::move(inputs), type, x.extents());
  }
  return where(x < known.coordinates.last(0), left,
               where(x > known.coordinates.last(-1), right, on_segments(x, known)));
}

}  // namespace
}  // namespace numerics

handle gradient_of(const argument& given, const argument& spacing, const gradient_options& options) {
  const composite call("gradient");
  using namespace numerics;
  const dtype type = mean_type(given.type), real_type = real_part(arithmetic_type(type));
  const tensor f = widened(given, type);
  const int axis = build::required_axis(options.axis, f.extents(), "gradient");
  const std::int64_t length = f.extents()[axis], order = options.edge_order.value;
  if (order != 1 && order != 2) throw error(concat("gradient has no .edge_order ", order, "; use 1 or 2"));
  if (length <= order) {
    throw shape_error(concat("gradient with .edge_order ", order, " cannot go along axis ", axis,
                             " of shape ", f.extents(), "; it needs at least ", order + 1, " samples"));
  }
  const tensor x = spacing.is_scalar() ? operand_as(spacing, real_type) : operand_of(spacing);
  if (x.rank() > 0 && x.extents() != shape(length)) {
    throw shape_error(concat("coordinates of shape ", x.extents(), " do not go with axis ", axis,
                             " of shape ", f.extents(), "; give one for each sample, or one spacing"));
  }
  if (f.size() == 0) return as_result(f, type);
  const auto lined_up = [&](const tensor& line) { return along(line, axis, f.rank()); };
  const tensor own = lined_up(positions(length)), is_end = equal(own, 0) || equal(own, length - 1);
  const tensor rise = following(f, axis) - preceding(f, axis);
  if (x.rank() == 0) {
    const tensor step = x.as(real_type), chords = rise / where(is_end, step, step * 2);
    return as_result(order == 1 ? chords : where(is_end, parabola_slopes(f, axis, step, step), chords), type);
  }
  // Doubles can be too far apart or too close for a float.
  const dtype gap_type = x.type() == dtype::float64 ? x.type() : real_type;
  const tensor chords = rise / lined_up(gap_between(preceding(x, 0), following(x, 0), gap_type));
  if (length == 2) return as_result(chords, type);
  const auto gap = [&](int which) {
    const tensor inner =
        gap_between(part(x, 0, which, length - 2), part(x, 0, which + 1, length - 2), gap_type);
    return lined_up(extended(inner, 0, 1, 1, pad_mode::edge));
  };
  const tensor first_gap = gap(0), second_gap = gap(1);
  // Between equal gaps a sample has no weight in its own slope, even if it is NaN.
  const tensor takes_chord = where(is_end, order == 1, equal(first_gap, second_gap));
  return as_result(where(takes_chord, chords, parabola_slopes(f, axis, first_gap, second_gap)), type);
}

handle trapezoid_sum(const argument& given, const argument& spacing, dtype type, std::int64_t named_axis) {
  const composite call("trapezoid");
  using namespace numerics;
  const tensor y = widened(given, type);
  const int axis = checked_axis(named_axis, y.rank());
  const std::int64_t length = y.extents()[axis], gaps = std::max<std::int64_t>(length - 1, 0);
  tensor widths = operand_of(spacing);
  if (spacing.is_scalar()) {
    widths = operand_as(spacing, real_part(y.type()));
  } else {
    const tensor x = widths.rank() == 1 ? along(widths, axis, y.rank()) : widths;
    if (x.rank() == 0 || (x.rank() != y.rank() && widths.rank() != 1) ||
        x.extents()[axis - y.rank()] != length) {
      throw shape_error(concat("coordinates of shape ", widths.extents(), " do not go with axis ", axis,
                               " of shape ", y.extents(), "; give one for each sample along it, or use .dx"));
    }
    const int own_axis = axis - y.rank() + x.rank();
    widths = gap_between(part(x, own_axis, 0, gaps), part(x, own_axis, 1, gaps),
                         is_complex(x.type()) ? y.type() : real_part(y.type()));
  }
  return as_result(
      sum((part(y, axis, 0, gaps) * 0.5 + part(y, axis, 1, gaps) * 0.5) * widths, {.axis = axis}), type);
}

handle interpolated(const argument& given, const argument& xp, const argument& fp, dtype type,
                    const interp_options& options) {
  const composite call("interp");
  using namespace numerics;
  samples known{graph::take(xp), tensor(fp, arithmetic_type(type))};
  const dtype coordinate_type = known.coordinates.type();
  tensor x = graph::take_operand(
      given, given.is_scalar() && rounds_to(given.value, coordinate_type) ? coordinate_type : given.type);
  x = build::broadcast_on(x.node(), x.extents(),
                          *graph::common_place(known.coordinates.place(), known.values.place()));
  if (known.coordinates.rank() != 1 || known.values.extents() != known.coordinates.extents() ||
      known.values.size() == 0) {
    throw shape_error(concat("interp has coordinates of shape ", known.coordinates.extents(),
                             " and samples of shape ", known.values.extents(),
                             "; give two vectors of one length, at least 1"));
  }
  if (options.period.type != dtype::none) {
    const double period = std::abs(options.period.real);
    if (!(period > 0) || !std::isfinite(period))
      throw error(
          concat("interp cannot have a .period of ", options.period, "; give a finite one other than 0"));
    const dtype wide = promote(arithmetic_type(mean_type(x.type())), mean_type(coordinate_type));
    known.coordinates = known.coordinates.as(wide);
    return as_result(
        on_segments(each(operation::remainder, x.as(wide), period), made_periodic(known, period)), type);
  }
  const auto beyond = [&](const scalar& value, int end, std::string_view name) {
    return value.type == dtype::none ? known.values.last(end)
                                     : tensor(build::option_as(value, known.values.type(), name));
  };
  return as_result(
      interpolant(x, known, beyond(options.left, 0, ".left"), beyond(options.right, -1, ".right")), type);
}

}  // namespace cupric::detail
