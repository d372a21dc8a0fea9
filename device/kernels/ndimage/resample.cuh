// Evaluates a B-spline of an array at coordinates that are listed, or are an affine function of the index.
#pragma once

#include "device/kernels/ndimage/boundary.cuh"
#include "device/kernels/ndimage/tile_layout.cuh"
#include "device/math/basics.cuh"

namespace cupric::detail::kernels::image {

struct sampled_axis {
  long long extent, stride;
  /// The extent again, since a GPU converts numbers slowly.
  double length;
  /// The coordinate is `scales` times the result's index with `before` added, plus `after`, up to `limit`.
  triple<double> scales;
  double before, after, limit;
};

enum class coordinate_source : int { affine, floats, doubles };

struct resample_layout {
  tile_grid grid;
  sampled_axis axes[3];
  /// The input's strides along the result's axes that are not resampled.
  triple<long long> carried;
  coordinate_source source;
  /// For a coordinate outside the array, and for the spline's coefficients there.
  extension coordinate_rule, tap_rule;
  /// With `wrap`: the first and last elements are at the same place.
  bool ends_overlap;
  /// How far the input has been extended at each end.
  double padding;
  double fill;
};

/// Applies the boundary rule to a coordinate. NaN stands for the constant.
CUPRIC_INLINE double folded(double at, double extent, const resample_layout& layout) {
  const double last = extent - 1;
  if (!(at < 0 || at > last)) return at;
  const extension rule = layout.coordinate_rule;
  if (rule == extension::constant) {
    constexpr double reach = 3;
    const bool is_near = layout.tap_rule == extension::constant && at > -reach && at < last + reach;
    return is_near ? at : math::limits<double>::not_a_number;
  }
  // The taps are clamped, so the coordinate need only fit an integer.
  if (rule == extension::nearest) return ::fmin(::fmax(at, -0x1p52), 0x1p52);
  if (last == 0) return 0;
  const double period = rule == extension::wrap ? extent - layout.ends_overlap
                                                : 2 * (rule == extension::mirror ? last : extent);
  const double rest = fabs(at) < period ? fabs(at) : ::fmod(fabs(at), period);
  if (rule == extension::wrap) return at > 0 ? rest : period - rest;
  if (rule == extension::mirror) return (at < 0 ? rest > last : rest >= extent) ? period - rest : rest;
  if (at < 0) return rest > extent ? period - rest : rest - 1;
  return rest >= extent ? period - rest - 1 : rest;
}

/// The coefficients along one axis that a coordinate needs.
template <int Order>
struct spline_taps {
  CUPRIC_INLINE void locate(double at, const sampled_axis& axis, const resample_layout& layout) {
    constexpr int before = Order / 2, after = Order / 2 + 1;
    constexpr double rounding = Order == 0 ? 0.5 : 0;
    long long whole = 0;
    is_outside = false;
    if (at >= before && at < axis.length - after) {
      whole = static_cast<long long>(at + rounding);
      for (int k = 0; k <= Order; ++k) offsets[k] = (whole - before + k) * axis.stride;
    } else {
      at = folded(at, axis.length, layout);
      if (math::is_nan(at)) {
        for (int k = 0; k <= Order; ++k) offsets[k] = no_element, weights[k] = 0;
        is_outside = true;
        return;
      }
      whole = static_cast<long long>(::floor(at + rounding));
      for (int k = 0; k <= Order; ++k) {
        const long long index = extended(whole - before + k, axis.extent, layout.tap_rule);
        offsets[k] = index < 0 ? no_element : index * axis.stride;
      }
    }
    const double t = at - static_cast<double>(whole), u = 1 - t;
    if constexpr (Order == 1) weights[0] = u;
    if constexpr (Order == 3) {
      constexpr double sixth = 1.0 / 6;
      weights[0] = u * u * u * sixth;
      weights[1] = (t * t * (t - 2) * 3 + 4) * sixth;
      weights[2] = (u * u * (u - 2) * 3 + 4) * sixth;
    }
    weights[Order] = 1;
    for (int k = 0; k < Order; ++k) weights[Order] -= weights[k];
  }

  /// The constant's offset, which stays negative when the other axes' are added.
  static constexpr long long no_element = -(1LL << 61);

  long long offsets[Order + 1];
  double weights[Order + 1];
  /// The value there is the constant itself.
  bool is_outside;
};

template <class In, class Out>
struct sample_types {
  /// A negative offset gives `fill`.
  static CUPRIC_INLINE void read(const void* in, const long long* offsets, double* values, int count,
                                 double fill) {
    CUPRIC_GPU_UNROLL
    for (int k = 0; k < count; ++k)
      values[k] = offsets[k] < 0 ? fill : math::converted<double>(static_cast<const In*>(in)[offsets[k]]);
  }

  /// Integers are rounded to the nearest, and saturate.
  static CUPRIC_INLINE void write(void* out, long long first, long long step, const double* values,
                                  int count) {
    for (int k = 0; k < count; ++k) {
      double value = values[k];
      if constexpr (math::is_same<Out, bool>) {
        value = ::trunc(value);
      } else if constexpr (math::integer_type<Out>) {
        value += value > 0 ? 0.5 : -0.5;
      }
      static_cast<Out*>(out)[first + k * step] = math::converted<Out>(value);
    }
  }
};

/// Coefficients, and any listed coordinates -> values.
template <int Rank, int Order, class Types>
struct resample {
  template <class Block>
  CUPRIC_INLINE double coordinate(const Block& block, int number, long long z, long long y,
                                  long long x) const {
    const long long listed = number * layout.grid.extents.x + x;
    if (layout.source == coordinate_source::floats) return block.template array<const float>(1)[listed];
    if (layout.source == coordinate_source::doubles) return block.template array<const double>(1)[listed];
    const sampled_axis& axis = layout.axes[number];
    const double at = (static_cast<double>(z) + axis.before) * axis.scales.z +
                      (static_cast<double>(y) + axis.before) * axis.scales.y +
                      (static_cast<double>(x) + axis.before) * axis.scales.x + axis.after;
    return at > axis.limit ? axis.limit : at;
  }

  static constexpr int side = Order + 1, terms = side * (Rank > 1 ? side : 1) * (Rank > 2 ? side : 1);
  using point_taps = spline_taps<Order>[Rank];

  /// Terms are in SciPy's order, on which the rounding of a tie to an integer depends.
  static CUPRIC_INLINE unsigned tap_of(unsigned term, int axis) {
    return term / (axis == Rank - 1 ? 1 : axis == Rank - 2 ? side : side * side) % side;
  }
  static CUPRIC_INLINE long long offset_of(const point_taps& taps, int term, long long offset) {
    for (int axis = 0; axis < Rank; ++axis) offset += taps[axis].offsets[tap_of(term, axis)];
    return offset;
  }
  static CUPRIC_INLINE double weighted(const point_taps& taps, int term, double value) {
    for (int axis = 0; axis < Rank; ++axis) value *= taps[axis].weights[tap_of(term, axis)];
    return value;
  }

  /// Finds the taps of `count` points along x. Unless `is_first`, `taps` has those of an earlier row. Where a
  /// coordinate does not depend on x or on y, as in a zoom, its taps are not found again.
  template <int Batch, class Block>
  CUPRIC_INLINE void locate(const Block& block, point_taps (&taps)[Batch], triple<long long> first, int count,
                            bool is_first) const {
    const bool is_listed = layout.source != coordinate_source::affine;
    CUPRIC_GPU_UNROLL
    for (int axis = 0; axis < Rank; ++axis) {
      const triple<double> scales = layout.axes[axis].scales;
      if (!is_first && !is_listed && scales.y == 0) continue;
      const int distinct = is_listed || scales.x != 0 ? count : 1;
      double at[Batch];
      for (int point = 0; point < distinct; ++point)
        at[point] = coordinate(block, axis, first.z, first.y, first.x + point) + layout.padding;
      for (int point = 0; point < distinct; ++point)
        taps[point][axis].locate(at[point], layout.axes[axis], layout);
      for (int point = distinct; point < count; ++point) taps[point][axis] = taps[0][axis];
    }
  }

  /// The first point's offset along the carried axes is `from`, and its position in the result is `to`. The
  /// others follow it `step` apart.
  template <int Batch, class Block>
  CUPRIC_INLINE void evaluate(const Block& block, const point_taps (&taps)[Batch], long long from,
                              long long to, long long step, int count) const {
    long long offsets[Batch * terms]{};
    double values[Batch * terms], totals[Batch];
    for (int point = 0; point < count; ++point) {
      const long long corner = from + point * layout.carried.x;
      CUPRIC_GPU_UNROLL
      for (int term = 0; term < terms; ++term)
        offsets[point * terms + term] = offset_of(taps[point], term, corner);
    }
    types.read(block.template array<const void>(0), offsets, values, count * terms, layout.fill);
    for (int point = 0; point < count; ++point) {
      double total = 0;
      CUPRIC_GPU_UNROLL
      for (int term = 0; term < terms; ++term)
        total += weighted(taps[point], term, values[point * terms + term]);
      bool is_outside = false;
      for (int axis = 0; axis < Rank; ++axis) is_outside |= taps[point][axis].is_outside;
      totals[point] = is_outside ? layout.fill : total;
    }
    types.write(block.template array<void>(2), to, step, totals, count);
  }

  /// A thread goes down several rows. The CPU takes each step for a batch of points in a row, since one
  /// point's steps all wait for each other.
  template <class Block>
  CUPRIC_INLINE void run(const Block& block, unsigned tile) const {
    constexpr int batch = Block::is_serial ? 16 : 1, rows = Block::is_serial ? 32 : 16;
    const tile_box box = layout.grid[tile];
    const triple<int> groups{box.extents.z, (box.extents.y + rows - 1) / rows,
                             (box.extents.x + batch - 1) / batch};
    block.each(groups, [&](int z, int group, int x) {
      const int left = box.extents.x - x * batch, count = batch == 1 || left > batch ? batch : left;
      point_taps taps[batch]{};
      const triple<long long> extents = layout.grid.extents, carried = layout.carried;
      triple<long long> first{box.first.z + z, box.first.y + group, box.first.x + x * batch};
      long long from = first.z * carried.z + first.y * carried.y + first.x * carried.x;
      long long to = extents.position(first.z, first.y, first.x);
      CUPRIC_GPU_NO_UNROLL
      for (int y = group; y < box.extents.y; y += groups.y) {
        locate(block, taps, first, count, y == group);
        evaluate(block, taps, from, to, 1, count);
        first.y += groups.y, from += groups.y * carried.y, to += groups.y * extents.x;
      }
    });
  }

  resample_layout layout;
  Types types;
};

/// The same where every axis is resampled along itself, as in a zoom or a shift. A tile then finds the taps
/// of each of its planes, rows and columns once.
template <int Rank, int Order, class Types>
struct separable_resample : resample<Rank, Order, Types> {
  using base = resample<Rank, Order, Types>;
  using base::layout;

  static CUPRIC_INLINE int buffer_bytes(triple<int> tile) {
    return (tile.z + tile.y + tile.x) * static_cast<int>(sizeof(spline_taps<Order>));
  }

  template <class Index>
  static CUPRIC_INLINE Index along(triple<Index> values, int axis) {
    return axis == Rank - 1 ? values.x : axis == Rank - 2 ? values.y : values.z;
  }

  /// Of `Batch` points down a column of the tile.
  template <int Batch, class Block>
  CUPRIC_INLINE void evaluate_column(const Block& block, const tile_box& box, triple<int> first) const {
    const auto* table = static_cast<const spline_taps<Order>*>(block.buffer());
    typename base::point_taps taps[Batch];
    for (int point = 0; point < Batch; ++point) {
      const triple<int> entries{first.z, box.extents.z + first.y + point,
                                box.extents.z + box.extents.y + first.x};
      for (int axis = 0; axis < Rank; ++axis) taps[point][axis] = table[along(entries, axis)];
    }
    const triple<long long> extents = layout.grid.extents;
    const long long to =
        extents.position(box.first.z + first.z, box.first.y + first.y, box.first.x + first.x);
    base::evaluate(block, taps, 0, to, extents.x, Batch);
  }

  template <class Block>
  CUPRIC_INLINE void run(const Block& block, unsigned tile) const {
    // A GPU's thread has all the loads of a batch in flight.
    constexpr int batch = Block::is_serial || base::terms <= 4 ? 4 : 1;
    const tile_box box = layout.grid[tile];
    const triple<int> starts{0, box.extents.z, box.extents.z + box.extents.y};
    CUPRIC_GPU_UNROLL
    for (int axis = 0; axis < Rank; ++axis) {
      auto* table = static_cast<spline_taps<Order>*>(block.buffer()) + along(starts, axis);
      block.each({1, 1, along(box.extents, axis)}, [&](int, int, int entry) {
        const long long index = along(box.first, axis) + entry;
        table[entry].locate(base::coordinate(block, axis, index, index, index) + layout.padding,
                            layout.axes[axis], layout);
      });
    }
    block.sync();
    const triple<int> batches{box.extents.z, (box.extents.y + batch - 1) / batch, box.extents.x};
    block.each(batches, [&](int z, int number, int x) {
      int y = number * batch;
      if (y + batch <= box.extents.y) return evaluate_column<batch>(block, box, {z, y, x});
      CUPRIC_GPU_NO_UNROLL
      for (; y < box.extents.y; ++y) evaluate_column<1>(block, box, {z, y, x});
    });
  }
};

template <int Rank, int Order, class Types>
struct min_blocks<resample<Rank, Order, Types>> {
  static constexpr int terms = resample<Rank, Order, Types>::terms, value = terms <= 4    ? 4
                                                                            : terms <= 16 ? 2
                                                                                          : 1;
};
template <int Rank, int Order, class Types>
struct min_blocks<separable_resample<Rank, Order, Types>> : min_blocks<resample<Rank, Order, Types>> {};

}  // namespace cupric::detail::kernels::image
