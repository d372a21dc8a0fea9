#include "cupric/creation.hpp"

#include <cmath>

#include "base/lock.hpp"
#include "base/text.hpp"
#include "cupric/error.hpp"
#include "exec/evaluate.hpp"
#include "expr/graph.hpp"
#include "ops/building.hpp"

namespace cupric::detail {
namespace {

handle computed(const handle& value, dtype type) {
  handle result = graph::convert(value, type, value->extents);
  result->place = current_device();
  exec::compute({&result, 1});
  return result;
}

/// `start + position * step`, in the type of the scalars.
handle progression(const handle& position, const scalar& start, const scalar& step) {
  const handle steps = graph::apply(operation::multiply, graph::as_type(position, step.type),
                                    graph::constant(step, step.type));
  return graph::apply(operation::add, steps, graph::constant(start, step.type));
}

}  // namespace

handle make_empty(dtype type, const shape& extents, device on) {
  const library_lock lock;
  return graph::allocate(type, extents, on);
}

handle make_full(dtype type, const shape& extents, device on, const scalar& value) {
  const library_lock lock;
  return exec::stored_value(graph::filled(value, type, extents, on));
}

handle make_range(dtype type, const scalar& start, const scalar& stop, const scalar& step) {
  const library_lock lock;
  const auto refuse = [&](const char* reason) {
    return shape_error(concat("arange from ", start, " to ", stop, " by ", step, reason));
  };
  if (step.real == 0) throw refuse(" never ends; use a step that is not 0");
  const double estimate = std::ceil((stop.real - start.real) / step.real);
  if (!(estimate < 0x1p59))
    throw refuse(" has too many elements, or no count at all; use finite bounds and a larger step");

  if (is_floating(start.type) || is_floating(stop.type) || is_floating(step.type)) {
    const double count = std::max(estimate, 0.0);
    if (count > 0)
      encode(std::max(std::abs(start.real), std::abs(start.real + (count - 1) * step.real)), type);
    return computed(progression(build::positions(static_cast<std::int64_t>(count)), start.real, step.real),
                    type);
  }
  const int128 first = exact_integer(start), stride = exact_integer(step);
  const auto count = static_cast<std::int64_t>(
      std::max<int128>((exact_integer(stop) - first + stride - (stride > 0 ? 1 : -1)) / stride, 0));
  if (count > 0) {
    encode(start, type);
    encode(integer_scalar(first + (count - 1) * stride), type);
  }
  // Wrapping arithmetic is exact here, since both ends are in range.
  if (first >= 0 && stride > 0)
    return computed(progression(build::positions(count), start.bits, step.bits), type);
  return computed(progression(build::positions(count), static_cast<std::int64_t>(start.bits),
                              static_cast<std::int64_t>(step.bits)),
                  type);
}

handle make_linspace(dtype type, const scalar& start, const scalar& stop, std::int64_t count, bool endpoint) {
  const library_lock lock;
  encode(start, type);
  encode(stop, type);
  const handle position = build::positions(count);
  const std::int64_t intervals = std::max<std::int64_t>(count - endpoint, 1);
  const std::complex<double> first(start.real, start.imaginary), last(stop.real, stop.imaginary);
  const std::complex<double> step = (last - first) / static_cast<double>(intervals);
  const handle spaced = is_complex(type) ? progression(position, first, step)
                                         : progression(position, first.real(), step.real());
  // Rounding must not move the end.
  const handle at_end = graph::apply(operation::equal, position, graph::constant(intervals, dtype::int64));
  return computed(graph::select(at_end, graph::constant(stop, spaced->type), spaced), type);
}

handle make_eye(dtype type, const shape& extents, std::int64_t diagonal) {
  const library_lock lock;
  return computed(build::equal(build::diagonal_numbers(extents), diagonal), type);
}

handle make_from_host(dtype type, const void* elements, std::size_t count, const shape& extents) {
  handle array = make_empty(type, fit_to_size(extents, to_int64(count)), current_device());
  copy_from_host({array, type}, elements, count);
  return array;
}

}  // namespace cupric::detail
