// From any axes, lengths and layout to the batches that the libraries take.
#include <algorithm>
#include <cmath>

#include "base/shapes.hpp"
#include "base/text.hpp"
#include "cupric/error.hpp"
#include "cupric/fft.hpp"
#include "exec/routines.hpp"
#include "ops/operands.hpp"

namespace cupric::detail {
namespace {

struct fft_axis {
  int axis;
  std::int64_t points;
};

/// In ascending order, except that a real transform's halved axis comes last.
using fft_axes = std::span<const fft_axis>;

std::vector<fft_axis> resolve_axes(const shape& extents, fft_kind kind, int rank,
                                   const fft::nd_options& options) {
  axes named = options.axes;
  if (named.is_all()) {
    named = {};
    const int count = rank > 0 ? rank : options.s.empty() ? extents.size() : options.s.size();
    for (int axis = -count; axis < 0; ++axis) named.push_back(axis);
  }
  checked_axes(named, extents.size());
  if (!options.s.empty() && options.s.size() != named.size()) {
    throw shape_error(
        concat("the lengths ", options.s, " do not match the axes ", named, "; give one for each"));
  }
  if (named.empty() && kind != fft_kind::complex) {
    throw shape_error(
        concat("a real transform of shape ", extents, " has no axis to halve; name at least one"));
  }
  std::vector<fft_axis> found;
  for (int index = 0; index < named.size(); ++index) {
    const std::int64_t extent = extents[named[index]];
    std::int64_t points = options.s.empty() || options.s[index] == -1 ? extent : options.s[index];
    if (points < 0) throw shape_error(concat("the lengths ", options.s, " have one below -1; use 0 or more"));
    if (kind == fft_kind::to_real && index == named.size() - 1 && options.s.empty()) {
      if (extent == 1) {
        throw shape_error(concat("axis ", named[index], " of shape ", extents,
                                 " has one bin, which implies no points; give their number in the options"));
      }
      points = 2 * std::max<std::int64_t>(extent - 1, 0);
    }
    found.push_back({checked_axis(named[index], extents.size()), points});
  }
  std::sort(found.begin(), found.end() - (kind != fft_kind::complex),
            [](fft_axis a, fft_axis b) { return a.axis < b.axis; });
  return found;
}

shape shape_with(shape extents, fft_axes along, bool halved) {
  for (const fft_axis each : along) extents[each.axis] = each.points;
  if (halved) extents[along.back().axis] = along.back().points / 2 + 1;
  return extents;
}

/// Cuts each axis or pads it with zeros, as an expression.
handle resized(handle x, const shape& extents) {
  if (x->extents == extents) return x;
  shape kept = extents;
  index_map same;
  std::vector<pad_width> widths;
  for (int axis = 0; axis < extents.size(); ++axis) {
    kept[axis] = std::min(kept[axis], x->extents[axis]);
    same.follow(axis, axis);
    widths.push_back({0, extents[axis] - kept[axis]});
  }
  x = graph::view(x, kept, same);
  return kept == extents ? std::move(x) : padded(pass(std::move(x)), widths, {});
}

/// The batch, if the axes already lie as one needs them.
std::optional<primitives::fft> batch_for(const handle& x, fft_kind kind, fft_axes along) {
  primitives::fft batch{real_part(x->type), kind, {}};
  int next = 0;
  for (int axis = 0; axis < x->extents.size(); ++axis) {
    if (next < std::ssize(along) && along[next].axis == axis) {
      if (batch.inner > 1) return std::nullopt;
      batch.points.push_back(along[next++].points);
    } else {
      (next == 0 ? batch.outer : batch.inner) *= x->extents[axis];
    }
  }
  if (next < std::ssize(along)) return std::nullopt;
  if (kind != fft_kind::complex)
    return along.back().axis == x->extents.size() - 1 ? std::optional(batch) : std::nullopt;
  // Many short runs of a plan would cost more than two transpositions.
  const bool has_few_runs = batch.inner == 1 || batch.outer <= 2 || x->size / batch.outer >= 1 << 20;
  return has_few_runs ? std::optional(batch) : std::nullopt;
}

handle run_batch(handle x, primitives::fft batch, bool inverse, fft_axes along) {
  batch.inverse = inverse;
  const dtype type = x->type;
  const device place = *x->place;
  const shape extents = shape_with(x->extents, along, batch.kind == fft_kind::from_real);
  // What has to be copied or computed anyway is ours to transform in place.
  const handle named = array_named_by(x);
  const bool is_readable = named.get() && named->is_contiguous_array();
  const bool is_ours = !is_readable || batch.kind == fft_kind::to_real;
  const handle input = is_ours ? scratch_copy(pass(std::move(x)), type)
                               : as_contiguous(pass(std::move(x)), type, byte_size(batch.complex_type()));
  handle output = is_ours && batch.kind == fft_kind::complex
                      ? input
                      : graph::allocate(batch.output_type(), extents, place);
  batch.kind == fft_kind::to_real ? exec::run_routine(batch, {input}, {output, input})
                                  : exec::run_routine(batch, {input}, {output});
  return output;
}

/// Unscaled, over at least one axis. The result is in storage of its own, in any order.
handle transform(handle x, fft_kind kind, bool inverse, fft_axes along) {
  if (along.size() > primitives::fft::max_axes) {
    const fft_axes last = along.last(primitives::fft::max_axes),
                   rest = along.first(along.size() - last.size());
    if (kind == fft_kind::to_real) {
      return transform(transform(std::move(x), fft_kind::complex, inverse, rest), kind, inverse, last);
    }
    return transform(transform(std::move(x), kind, inverse, last), fft_kind::complex, inverse, rest);
  }
  if (const auto batch = batch_for(x, kind, along)) return run_batch(std::move(x), *batch, inverse, along);

  axes from, to;
  std::vector<fft_axis> moved;
  for (const fft_axis each : along) {
    from.push_back(each.axis);
    to.push_back(x->extents.size() - std::ssize(along) + std::ssize(moved));
    moved.push_back({static_cast<int>(to[-1]), each.points});
  }
  x = transform(with_axes_moved(pass(std::move(x)), from, to), kind, inverse, moved);
  return with_axes_moved(pass(std::move(x)), to, from);
}

double scale_of(fft::norm norm, bool inverse, fft_axes along) {
  double points = 1;
  for (const fft_axis each : along) points *= static_cast<double>(each.points);
  if (norm == fft::norm::ortho) return 1 / std::sqrt(points);
  return inverse == (norm == fft::norm::backward) ? 1 / points : 1;
}

}  // namespace

handle fourier_transform(const argument& x, dtype precision, fft_kind kind, bool inverse, int rank,
                         const fft::nd_options& options) {
  const composite call(inverse ? "ifft" : "fft");
  const primitives::fft types{precision, kind, {}};
  handle value = graph::take_as(x, types.input_type());
  std::vector<fft_axis> along = resolve_axes(value->extents, kind, rank, options);
  const shape extents = shape_with(value->extents, along, kind == fft_kind::from_real);
  if (checked_size(extents) == 0 || value->size == 0 || (!along.empty() && along.back().points == 0)) {
    return make_full(types.output_type(), extents, *value->place, false);
  }

  // The libraries' real transforms go one way only, and the other is the conjugate.
  if (kind == fft_kind::to_real && !inverse) value = graph::apply(operation::conj, value);
  // Scaling comes first, where it fuses with the expression or the copy that gives the input.
  if (const double scale = scale_of(options.norm, inverse, along); scale != 1) {
    value = apply(operation::multiply, types.input_type(), {pass(std::move(value)), scalar(scale)});
  }
  const shape needed = shape_with(value->extents, along, kind == fft_kind::to_real);
  value = resized(std::move(value), needed);

  // One point is its own transform.
  const bool halves = kind != fft_kind::complex && along.back().points > 1;
  std::erase_if(along, [](fft_axis each) { return each.points == 1; });
  const bool backwards = kind == fft_kind::complex ? inverse : kind == fft_kind::to_real;
  if (kind == fft_kind::from_real && !halves) value = convert(pass(std::move(value)), types.complex_type());
  if (!along.empty())
    value = transform(std::move(value), halves ? kind : fft_kind::complex, backwards, along);
  if (kind == fft_kind::to_real && !halves) value = graph::apply(operation::real, value);
  if (kind == fft_kind::from_real && inverse) value = graph::apply(operation::conj, value);
  return along.empty() ? scratch_copy(pass(std::move(value)), types.output_type())
                       : as_contiguous(pass(std::move(value)), types.output_type());
}

fft::nd_options fourier_options(const fft::options& options) {
  if (options.n.value < 0) {
    throw shape_error(concat("a transform cannot have ", options.n.value, " points; use 0 or more"));
  }
  return {.s = options.n.given ? shape(options.n.value) : shape(),
          .axes = options.axis.given ? options.axis.value : -1,
          .norm = options.norm};
}

handle fourier_frequencies(dtype type, std::int64_t points, double spacing, bool halved) {
  const composite call(halved ? "rfftfreq" : "fftfreq");
  checked_size(points);
  if (spacing == 0) throw error("samples with a spacing of 0 have no frequencies; give another .d");
  const array<double> bin = arange<double>(halved ? points / 2 + 1 : points);
  const double period = static_cast<double>(std::max<std::int64_t>(points, 1)) * spacing;
  const std::int64_t first_negative = halved ? bin.size() : (points + 1) / 2;
  return to_fresh_array(access::pass(where(bin < first_negative, bin, bin - points) * (1 / period)), type);
}

handle fourier_shift(const argument& x, const axes& which, bool inverse) {
  const composite call(inverse ? "ifftshift" : "fftshift");
  const shape extents = shape_of(x);
  const axis_set chosen = checked_axes(which, extents.size());
  if (chosen.none()) return convert(x, x.type);
  axes listed;
  per_axis shifts;
  for (int axis = 0; axis < extents.size(); ++axis) {
    if (!chosen[axis]) continue;
    listed.push_back(axis);
    shifts.push_back(inverse ? -(extents[axis] / 2) : extents[axis] / 2);
  }
  return rolled(x, shifts, listed);
}

}  // namespace cupric::detail
