// Which frequency each bin holds.
#include "base/shapes.hpp"
#include "base/text.hpp"
#include "cupric/error.hpp"
#include "cupric/fft.hpp"
#include "expr/graph/node.hpp"

namespace cupric::detail {

handle fourier_frequencies(dtype type, std::int64_t points, double spacing, bool halved) {
  checked_size(points);
  if (spacing == 0) throw error("samples with a spacing of 0 have no frequencies; give another .d");
  const array<double> bin = arange<double>(halved ? points / 2 + 1 : points);
  const double period = static_cast<double>(std::max<std::int64_t>(points, 1)) * spacing;
  const std::int64_t first_negative = halved ? bin.size() : (points + 1) / 2;
  return to_fresh_array(access::pass(where(bin < first_negative, bin, bin - points) * (1 / period)), type);
}

handle fourier_shift(const argument& x, const axes& which, bool inverse) {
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
