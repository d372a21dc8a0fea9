#include "cpu/interpreter/shifts.hpp"

namespace cupric::detail::cpu {
namespace {

/// A stretch of an axis, before, within or after the source, along which the source's index is linear.
struct stretch {
  stretch(edge_rule rule, std::int64_t at, std::int64_t extent) : at(at), index(at), last(extent - 1) {
    if (at >= 0 && at < extent) return;
    const bool is_before = at < 0;
    first = is_before ? -endless : extent, last = is_before ? -1 : endless;
    is_filled = rule == edge_rule::fill;
    if (rule == edge_rule::wrap || rule == edge_rule::rotate) {
      index += is_before ? extent : -extent;
    } else if (rule == edge_rule::reflect || rule == edge_rule::symmetric) {
      const int repeats_edge = rule == edge_rule::symmetric;
      index = (is_before ? -repeats_edge : 2 * (extent - 1) + repeats_edge) - at, direction = -1;
    } else {
      index = is_before ? 0 : extent - 1, direction = 0;
    }
  }

  /// How many of `count` positions, `step` apart, lie in it.
  int holds(int count, std::int64_t step) const {
    const std::int64_t end = at + (count - 1) * step;
    if (end >= first && end <= last) return count;
    return static_cast<int>(((step > 0 ? last : first) - at) / step + 1);
  }

  static constexpr std::int64_t endless = INT64_MAX;
  std::int64_t at, index, first = 0, last;
  int direction = 1;
  bool is_filled = false;
};

/// An iota over a rectangle.
struct coordinate {
  std::int64_t at(int row, int column) const { return first + row * down + column * across; }

  std::int64_t first, down, across;
};

/// The tile is the target of its axes, and the shifted memory their source.
struct piece {
  int start;
  std::int64_t offset;
  copy_axis down, across;
  bool is_filled = false;
};

/// The rectangle's coordinates are those of the instruction: one for each moved axis, and then the offset.
template <class Visit>
void cut_rectangle(const shift& how, edge_rule rule, const coordinate* along, int start, int height,
                   int width, Visit visit) {
  const coordinate& rest = along[how.count];
  for (int row = 0, rows = 0; row < height; row += rows) {
    rows = height - row;
    for (int axis = 0; axis < how.count && rows > 1; ++axis) {
      const coordinate& own = along[axis];
      if (own.down == 0) continue;
      const auto [before, extent, stride] = how.axes[axis].numbers();
      const stretch left(rule, own.at(row, 0) - before, extent),
          right(rule, own.at(row, width - 1) - before, extent);
      // In a window, each row may be cut at another column.
      rows = left.first == right.first ? right.holds(left.holds(rows, own.down), own.down) : 1;
    }
    for (int column = 0; column < width;) {
      piece part{start + row * width + column,
                 how.origin + rest.at(row, column),
                 {rows, width, rest.down},
                 {width - column, 1, rest.across}};
      for (int axis = 0; axis < how.count; ++axis) {
        const coordinate& own = along[axis];
        const auto [before, extent, stride] = how.axes[axis].numbers();
        const stretch here(rule, own.at(row, column) - before, extent);
        part.across.count = here.holds(part.across.count, own.across);
        part.offset += here.index * stride;
        part.down.from_step += here.direction * own.down * stride;
        part.across.from_step += here.direction * own.across * stride;
        part.is_filled |= here.is_filled;
      }
      visit(part);
      column += part.across.count;
    }
  }
}

template <class Visit>
void for_each_piece(const step& work, const instruction& value, const tile& area, Visit visit) {
  const shift& how = work.shift_of(value);
  // A line that is made of runs is a rectangle itself.
  const bool has_runs = area.run > 1;
  const int down = has_runs ? area.across_axis : area.down_axis, across = area.across_axis + has_runs;
  std::array<coordinate, max_rank + 1> along;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  for (int line = 0; line < (has_runs ? area.height : 1); ++line) {
    for (int position = 0; position <= how.count; ++position) {
      const step_operand& iota = work.operands[work.code[value.inputs[position]].immediate];
      along[position] = {offset_of(iota, area) + line * iota.stride(area.down_axis), iota.stride(down),
                         iota.stride(across)};
    }
    cut_rectangle(how, value.edge(), along.data(), line * area.width,
                  has_runs ? area.width / area.run : area.height, has_runs ? area.run : area.width, visit);
  }
}

}  // namespace

const std::byte* load_shifted(const step& work, const instruction& value, const tile& area, std::byte* out,
                              const void* fill) {
  const std::byte *first = work.operands[value.immediate].first_element(), *result = out;
  const int size = byte_size(value.type);
  for_each_piece(work, value, area, [&](piece part) {
    if (part.is_filled) {
      part.down.from_step = part.down.to_step, part.across.from_step = 1;
      if (fill != out) {
        copy_2d(out + part.start * size, static_cast<const std::byte*>(fill) + part.start * size, part.down,
                part.across, size);
      }
    } else if (part.down.count * part.across.count == area.size() && part.across.from_step == 1 &&
               (part.down.count == 1 || part.down.from_step == part.across.count)) {
      result = first + part.offset * size;
    } else {
      copy_2d(out + part.start * size, first + part.offset * size, part.down, part.across, size);
    }
  });
  return result;
}

void store_shifted(const step& work, const instruction& value, const tile& area, const void* values) {
  std::byte* const first = work.operands[value.immediate].first_element();
  const int size = byte_size(value.type);
  for_each_piece(work, value, area, [&](const piece& part) {
    copy_2d(first + part.offset * size, static_cast<const std::byte*>(values) + part.start * size,
            reversed(part.down), reversed(part.across), size);
  });
}

}  // namespace cupric::detail::cpu
