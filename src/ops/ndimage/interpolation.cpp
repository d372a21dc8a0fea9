#include "cupric/ndimage/interpolation.hpp"

#include <cmath>
#include <numbers>

#include "cupric/rearranging.hpp"
#include "device/kernels/ndimage/resample.cuh"
#include "ops/ndimage/tiles.hpp"
#include "ops/ndimage/window.hpp"

namespace cupric::detail::ndimage {
namespace {

/// The inverse of sampling a cubic B-spline. Its recursive form is serial along a line, but its response
/// falls below a double's precision within 28 elements, so it is a filter like any other.
std::vector<double> cubic_prefilter() {
  constexpr int radius = 28;
  std::vector<double> weights;
  for (int at = -radius; at <= radius; ++at)
    weights.push_back(std::numbers::sqrt3 * std::pow(std::numbers::sqrt3 - 2, std::abs(at)));
  return weights;
}

/// `sample_types`, without code for each pair of types.
struct any_sample_types {
  decltype(&sample_types<double, double>::read) read;
  decltype(&sample_types<double, double>::write) write;
};

/// The spline through an array along some of its axes. The caller sets where each axis is sampled.
class spline {
 public:
  spline(handle x, const axes& sampled, const spline_options& options)
      : coefficients_(std::move(x)),
        sampled_(sampled),
        order_(options.order),
        prefilters_(options.prefilter),
        mode_(options.mode) {
    if (order_ != 0 && order_ != 1 && order_ != 3)
      throw error(concat("a spline cannot have an .order of ", order_, "; use 0, 1 or 3"));
    layout_.coordinate_rule = layout_.tap_rule = extension_of(mode_);
    if (mode_ == mode::constant || mode_ == mode::wrap) layout_.tap_rule = extension::mirror;
    layout_.ends_overlap = mode_ == mode::wrap;
    layout_.fill = options.cval;
    for (sampled_axis& each : layout_.axes) each.limit = HUGE_VAL;
  }

  sampled_axis& axis(int number) { return layout_.axes[number]; }

  /// How much the coordinate along a sampled axis grows with an index of the result, which has `rank` axes.
  double& scale(int number, int result_axis, int rank) {
    return part(axis(number).scales, result_axis, rank);
  }

  handle on_grid(const shape& extents, dtype type) {
    // Tiles that are nearly square read nearby elements, however the array is turned.
    return evaluate(extents, as_triple(extents, 1LL), 64, {}, type);
  }

  handle at(const handle& coordinates, dtype type) {
    const bool is_float = coordinates->type == dtype::float32;
    layout_.source = is_float ? coordinate_source::floats : coordinate_source::doubles;
    const shape extents = build::splice(coordinates->extents, 0, 1, {});
    return evaluate(extents, {1, 1, checked_size(extents)}, tile_size,
                    as_contiguous(pass(coordinates), is_float ? dtype::float32 : dtype::float64), type);
  }

 private:
  static constexpr int tile_size = 16 * block_size;

  template <class T>
  static T& part(triple<T>& values, int axis, int rank) {
    return axis == rank - 1 ? values.x : axis == rank - 2 ? values.y : values.z;
  }

  bool is_separable() {
    const int rank = coefficients_->extents.size();
    if (layout_.source != coordinate_source::affine || sampled_.size() != rank) return false;
    for (int number = 0; number < rank; ++number) {
      for (int other = 0; other < rank; ++other) {
        if (other != number && scale(number, other, rank) != 0) return false;
      }
    }
    return true;
  }

  void prefilter() {
    handle& x = coefficients_;
    // These two have no exact rule for the coefficients, so the array is extended first, as far as in SciPy.
    if (mode_ == mode::nearest || mode_ == mode::grid_constant) {
      constexpr int padding = 12;
      layout_.padding = padding;
      std::vector<pad_width> widths(x->extents.size(), {0, 0});
      for (const std::int64_t axis : sampled_) widths[axis] = {padding, padding};
      const pad_options how = mode_ == mode::nearest ? pad_options{pad_mode::edge}
                                                     : pad_options{pad_mode::constant, layout_.fill};
      x = padded(pass(graph::as_type(x, dtype::float64)), widths, how);
    }
    const mode rule = mode_ == mode::grid_wrap                           ? mode::wrap
                      : mode_ == mode::reflect || mode_ == mode::nearest ? mode::reflect
                                                                         : mode::mirror;
    const std::vector<double> weights = cubic_prefilter();
    for (const std::int64_t axis : sampled_) {
      x = weighted_sums(
          x, window::along(x->extents, static_cast<int>(axis), std::ssize(weights), weights, rule, 0, 0),
          dtype::float64);
    }
  }

  handle evaluate(const shape& extents, triple<long long> space, int tile_width, const handle& coordinates,
                  dtype type) {
    const device place = *coefficients_->place;
    if (checked_size(extents) == 0) return graph::allocate(type, extents, place);
    if (coefficients_->size == 0) {
      throw shape_error(concat("an array of shape ", coefficients_->extents,
                               " has nothing to interpolate; give it at least one element"));
    }
    if (order_ == 3 && prefilters_) prefilter();
    coefficients_ = in_memory(coefficients_);
    const shape& stored = coefficients_->extents;
    for (int each = 0, number = 0; each < stored.size(); ++each) {
      const long long stride = around_axis(stored, each).x;
      if (number < sampled_.size() && sampled_[number] == each) {
        axis(number).extent = stored[each];
        axis(number).length = static_cast<double>(stored[each]);
        axis(number++).stride = stride;
      } else {
        part(layout_.carried, each, stored.size()) = stride;
      }
    }
    layout_.grid = plain_tiles(space, tile_size, tile_width);
    handle result = graph::allocate(type, extents, place);
    const handle& listed = coordinates.get() ? coordinates : coefficients_;
    switch (sampled_.size()) {
      case 1: run<1>(listed, result); break;
      case 2: run<2>(listed, result); break;
      default: run<3>(listed, result);
    }
    return result;
  }

  template <int Rank>
  void run(const handle& coordinates, const handle& result) {
    const dtype from = coefficients_->type, to = result->type;
    any_sample_types types{};
    types.read =
        visit_real_type<decltype(types.read)>(from, []<class T>() { return &sample_types<T, double>::read; });
    types.write =
        visit_real_type<decltype(types.write)>(to, []<class T>() { return &sample_types<double, T>::write; });
    const auto run_as = [&]<template <int, int, class> class Job, int Order>(const char* name,
                                                                             int buffer_bytes) {
      using general = resample<Rank, Order, sample_types<double, double>>;
      using general_on_cpu = resample<Rank, Order, any_sample_types>;
      run_job({"resample",
               concat(name, '<', Rank, ", ", Order, ", image::sample_types<", gpu::device_type(from), ", ",
                      gpu::device_type(to), ">>"),
               layout_.grid.counts.volume(), buffer_bytes},
              Job<Rank, Order, sample_types<double, double>>{general{layout_, {}}},
              Job<Rank, Order, any_sample_types>{general_on_cpu{layout_, types}},
              {coefficients_, coordinates}, {result});
    };
    const auto with_order = [&]<int Order>() {
      if constexpr (Rank > 1) {
        const int bytes = separable_resample<Rank, Order, any_sample_types>::buffer_bytes(layout_.grid.tile);
        if (is_separable() && bytes <= shared_buffer_bytes)
          return run_as.template operator()<separable_resample, Order>("separable_resample", bytes);
      }
      run_as.template operator()<resample, Order>("resample", 0);
    };
    if (order_ == 0) with_order.template operator()<0>();
    if (order_ == 1) with_order.template operator()<1>();
    if (order_ == 3) with_order.template operator()<3>();
  }

  handle coefficients_;
  axes sampled_;
  int order_;
  bool prefilters_;
  mode mode_;
  resample_layout layout_{};
};

spline_options spline_part(const auto& options) {
  return {options.order, options.mode, options.cval, options.prefilter};
}

spline along_all_axes(const handle& x, const spline_options& options, std::string_view function) {
  require_image(x->extents, function);
  axes all;
  for (int axis = 0; axis < x->extents.size(); ++axis) all.push_back(axis);
  return {x, all, options};
}

/// Exact at right angles, so that the edges of a turned array stay inside it.
std::pair<double, double> cosine_and_sine(double degrees) {
  int quadrant = 0;
  const long double rest = std::remquo(degrees, 90.0, &quadrant) * std::numbers::pi_v<long double> / 180;
  std::pair result(static_cast<double>(std::cos(rest)), static_cast<double>(std::sin(rest)));
  for (int turn = 0; turn < (quadrant & 3); ++turn) result = {-result.second, result.first};
  return result;
}

}  // namespace

handle sampled_at(const argument& given, dtype type, const argument& given_coordinates,
                  const spline_options& options) {
  const composite call("map_coordinates");
  const handle x = graph::take(given), coordinates = graph::take(given_coordinates);
  graph::common_place(x->place, coordinates->place);
  spline curve = along_all_axes(x, options, "map_coordinates");
  if (coordinates->extents.empty() || coordinates->extents[0] != x->extents.size()) {
    throw shape_error(concat("coordinates of shape ", coordinates->extents,
                             " do not go with an input of shape ", x->extents,
                             "; give their first axis an extent of ", x->extents.size()));
  }
  return curve.at(coordinates, type);
}

handle transformed(const argument& given, dtype type, const small_array& matrix,
                   const affine_options& options) {
  const composite call("affine_transform");
  const handle x = graph::take(given);
  spline curve = along_all_axes(x, spline_part(options), "affine_transform");
  const int rank = x->extents.size();
  const shape extents = options.output_shape.empty() ? x->extents : options.output_shape,
              &form = matrix.shape();
  const std::vector<double>& entries = matrix.values();
  if (extents.size() != rank) {
    throw shape_error(concat("an .output_shape of ", extents, " does not go with an input of shape ",
                             x->extents, "; give it as many axes"));
  }
  const bool is_homogeneous = form == shape{rank + 1, rank + 1},
             has_offsets = is_homogeneous || form == shape{rank, rank + 1};
  if (!has_offsets && form != shape{rank, rank} && form != shape{rank}) {
    throw shape_error(concat("a matrix of shape ", form, " cannot transform shape ", x->extents,
                             "; give it shape ", shape{rank, rank}, ", ", shape{rank}, ", ",
                             shape{rank, rank + 1}, " or ", shape{rank + 1, rank + 1}));
  }
  if (is_homogeneous &&
      (entries.back() != 1 || std::count(entries.end() - rank - 1, entries.end(), 0) != rank))
    throw error("the matrix is not affine; make its last row zeros and then a 1");
  const std::vector<double> offsets = for_axes(options.offset, x->extents, ".offset");
  require_finite(entries, "an entry of the matrix");
  require_finite(offsets, "an .offset");
  for (int row = 0; row < rank; ++row) {
    curve.axis(row).after = has_offsets ? entries[row * form[1] + rank] : offsets[row];
    if (form.size() == 1) curve.scale(row, row, rank) = entries[row];
    for (int column = 0; form.size() == 2 && column < rank; ++column)
      curve.scale(row, column, rank) = entries[row * form[1] + column];
  }
  return curve.on_grid(extents, type);
}

handle shifted(const argument& given, dtype type, const each_axis<double>& distance,
               const spline_options& options) {
  const composite call("shift");
  const handle x = graph::take(given);
  spline curve = along_all_axes(x, options, "shift");
  const std::vector<double> distances = for_axes(distance, x->extents, "the shift");
  require_finite(distances, "a shift");
  for (int axis = 0; axis < x->extents.size(); ++axis) {
    curve.scale(axis, axis, x->extents.size()) = 1;
    curve.axis(axis).after = -distances[axis];
  }
  return curve.on_grid(x->extents, type);
}

handle zoomed(const argument& given, dtype type, const each_axis<double>& factor,
              const zoom_options& options) {
  const composite call("zoom");
  const handle x = graph::take(given);
  spline curve = along_all_axes(x, spline_part(options), "zoom");
  const std::vector<double> factors = for_axes(factor, x->extents, "the zoom");
  shape extents;
  for (int axis = 0; axis < x->extents.size(); ++axis) {
    const auto from = static_cast<double>(x->extents[axis]);
    const double to = std::nearbyint(from * factors[axis]), ends = options.grid_mode ? 0 : 1;
    if (!(factors[axis] >= 0 && to < 0x1p59))
      throw error(concat("shape ", x->extents, " cannot be zoomed by ", factors[axis],
                         "; use a moderate factor from 0 up"));
    extents.push_back(static_cast<std::int64_t>(to));
    curve.scale(axis, axis, x->extents.size()) = to > ends ? (from - ends) / (to - ends) : 1;
    if (options.grid_mode) {
      curve.axis(axis).before = 0.5;
      curve.axis(axis).after = -0.5;
    } else {
      // Rounding must not put the last element outside.
      curve.axis(axis).limit = from - 1;
    }
  }
  return curve.on_grid(extents, type);
}

handle rotated(const argument& given, dtype type, double degrees, const rotate_options& options) {
  const composite call("rotate");
  const handle x = graph::take(given);
  require_image(x->extents, "rotate");
  require_finite({&degrees, 1}, "an angle");
  const int rank = x->extents.size();
  if (options.axes.size() != 2 || rank < 2)
    throw shape_error(
        concat("shape ", x->extents, " cannot turn in .axes ", options.axes, "; name two of its axes"));
  checked_axes(options.axes, rank);
  const auto [down, across] =
      std::minmax({checked_axis(options.axes[0], rank), checked_axis(options.axes[1], rank)});
  spline curve(x, {down, across}, spline_part(options));
  const auto [cosine, sine] = cosine_and_sine(degrees);
  const double matrix[2][2] = {{cosine, sine}, {-sine, cosine}};
  const int plane[] = {down, across};
  shape extents = x->extents;
  for (int row = 0; row < 2 && options.reshape; ++row) {
    extents[plane[row]] = std::llround(std::abs(matrix[row][0]) * static_cast<double>(x->extents[down]) +
                                       std::abs(matrix[row][1]) * static_cast<double>(x->extents[across]));
  }
  const auto centre = [](std::int64_t extent) { return static_cast<double>(extent - 1) / 2; };
  for (int row = 0; row < 2; ++row) {
    for (int column = 0; column < 2; ++column) curve.scale(row, plane[column], rank) = matrix[row][column];
    curve.axis(row).after = centre(x->extents[plane[row]]) - (matrix[row][0] * centre(extents[down]) +
                                                              matrix[row][1] * centre(extents[across]));
  }
  return curve.on_grid(extents, type);
}

}  // namespace cupric::detail::ndimage
