#include "base/shapes.hpp"

#include <algorithm>
#include <ostream>

#include "base/text.hpp"
#include "cupric/error.hpp"

namespace cupric::detail {

void refuse_rank(std::size_t rank) {
  throw shape_error(
      concat("rank ", rank, " is above the limit of ", max_rank, "; merge some axes with reshape"));
}

void refuse_size(std::uint64_t size) {
  throw shape_error(concat("the size or index ", size, " does not fit a signed 64-bit integer; ",
                           "was a negative number converted to an unsigned type?"));
}

void refuse_position(std::int64_t position, int rank) {
  throw shape_error(concat("axis ", position, " is out of range for rank ", rank,
                           rank == 0 ? ", which has no axes" : concat("; use ", -rank, " to ", rank - 1)));
}

std::string to_text(const per_axis& values) {
  return concat('(', join(values, ", "), values.size() == 1 ? ",)" : ")");
}

std::ostream& operator<<(std::ostream& out, const per_axis& values) { return out << to_text(values); }

void refuse_extents(const shape& extents) {
  if (*std::min_element(extents.begin(), extents.end()) < 0)
    throw shape_error(concat("shape ", extents, " has a negative extent; use 0 or more"));
  throw shape_error(concat("shape ", extents, " is too large; an array has fewer than 2^59 elements"));
}

shape fit_to_size(const shape& requested, std::int64_t size) {
  const auto unknowns = std::count(requested.begin(), requested.end(), -1);
  if (unknowns > 1)
    throw shape_error(concat("shape ", requested, " has more than one -1; give all extents but one"));
  shape fitted = requested;
  if (unknowns == 1) {
    const auto axis = std::find(requested.begin(), requested.end(), -1) - requested.begin();
    fitted[axis] = 1;
    const std::int64_t known = checked_size(fitted);
    if (known == 0) throw shape_error(concat("the -1 in shape ", requested, " could be any extent; give it"));
    fitted[axis] = size / known;
  }
  if (checked_size(fitted) != size) {
    throw shape_error(concat("cannot arrange ", size, " elements in shape ", requested,
                             "; the extents must multiply to the size"));
  }
  return fitted;
}

shape broadcast_shapes(const shape& a, const shape& b) {
  shape both = a.size() >= b.size() ? a : b;
  for (int axis = -std::min(a.size(), b.size()); axis < 0; ++axis) {
    if (a[axis] != b[axis] && a[axis] != 1 && b[axis] != 1) {
      throw shape_error(concat("shapes ", a, " and ", b, " do not broadcast: axis ", axis, " has ", a[axis],
                               " and ", b[axis], "; extents must match from the right, or be 1"));
    }
    both[axis] = a[axis] == 1 ? b[axis] : a[axis];
  }
  return both;
}

bool broadcasts_to(const shape& from, const shape& to) {
  return from.size() <= to.size() &&
         std::equal(from.begin(), from.end(), to.end() - from.size(),
                    [](std::int64_t have, std::int64_t want) { return have == want || have == 1; });
}

int checked_axis(std::int64_t axis, int rank) {
  if (axis < -rank || axis >= rank) refuse_position(axis, rank);
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

axis_set checked_axes(const axes& listed, int rank) {
  axis_set chosen(listed.is_all() ? (1U << rank) - 1 : 0);
  for (const std::int64_t axis : listed) {
    const int position = checked_axis(axis, rank);
    if (chosen[position])
      throw shape_error(concat("axes ", listed, " name axis ", position, " twice; name it once"));
    chosen[position] = true;
  }
  return chosen;
}

}  // namespace cupric::detail
