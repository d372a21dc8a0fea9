#include "cpu/texture/cpu_texels.hpp"

#include <algorithm>

#include "base/threads/lock.hpp"

namespace cupric::detail::cpu {
namespace {

lookup lookup_for(const texel_grid& grid) {
  if (grid.layout == texture_layout::cubemap) return lookup::cubemap;
  if (grid.layout == texture_layout::layered)
    return grid.rank == 2 ? lookup::layered_line : lookup::layered_plane;
  return grid.rank == 1 ? lookup::line : grid.rank == 2 ? lookup::plane : lookup::volume;
}

std::string function_name(bool is_surface, lookup kind) {
  static constexpr std::array families{"1D",        "2D",      "3D",      "1DLayered",
                                       "2DLayered", "Cubemap", "1Dfetch", "2Dgather"};
  const char* family = families.at(static_cast<int>(kind));
  return is_surface ? concat("surf", family, "read or surf", family, "write") : concat("tex", family);
}

}  // namespace

cpu_texels::cpu_texels(const texel_grid& grid) : grid_(grid), memory_(device::cpu(), grid.bytes()) {
  memory_.allocate();
}

std::uint64_t cpu_texels::object(const std::optional<texture_options>& options) {
  const stream_order_lock lock;
  auto known = std::ranges::find(views_, options, &texel_view::options);
  if (known == views_.end()) known = views_.insert(known, {grid_, data(), options});
  return reinterpret_cast<std::uintptr_t>(&*known);
}

const texel_view& texel_view::of(unsigned long long object, bool is_surface, lookup kind) {
  // No memory is mapped there, and it catches a forgotten object or another integer in its place.
  constexpr unsigned long long lowest_address = 1 << 16;
  if (object < lowest_address) {
    fail_lookup([&] {
      return concat(function_name(is_surface, kind), " was given object ", object,
                    "; pass a cupric::", is_surface ? "surface" : "texture", " to the launch");
    });
  }
  const texel_view& view = *reinterpret_cast<const texel_view*>(object);
  const lookup own = lookup_for(view.grid);
  // As on a GPU, a single row serves as a line.
  const bool has_shape = kind == own || (kind == lookup::fetch && own == lookup::line) ||
                         (kind == lookup::gather && own == lookup::plane) ||
                         (kind == lookup::line && own == lookup::plane && view.grid.height == 1);
  if (!has_shape || view.options.has_value() == is_surface) {
    fail_lookup([&] {
      return concat(function_name(is_surface, kind), " was given a ", view.options ? "texture" : "surface",
                    " of rank ", view.grid.rank, "; use ", function_name(!view.options, own));
    });
  }
  return view;
}

void* surface_bytes(unsigned long long surface, const surface_lookup& where, int size, int mode) {
  constexpr int zero_mode = 0, clamp_mode = 1;
  const texel_view& view = texel_view::of(surface, true, where.kind);
  const texel_grid& grid = view.grid;
  if (where.x % size != 0) {
    fail_lookup([&] {
      return concat("a surface's x counts bytes, but ", where.x, " is no multiple of the ", size,
                    " that are accessed; multiply the column by the texel's size");
    });
  }
  const int columns = static_cast<int>(grid.row_bytes()) / size;
  // A layer is unsigned.
  const int z = grid.layout != texture_layout::plain && where.z < 0 ? grid.depth : where.z;
  const int column = std::max(std::min(where.x / size, columns - 1), 0),
            row = std::clamp(where.y, 0, grid.height - 1), layer = std::clamp(z, 0, grid.depth - 1);
  const bool is_inside = column * size == where.x && row == where.y && layer == z;
  if (columns > 0 && (is_inside || mode == clamp_mode)) return view.row(row, layer) + column * size;
  if (mode == zero_mode) return nullptr;
  fail_lookup([&] {
    return concat("(", where.x, ", ", where.y, ", ", where.z, ") is outside a surface of ", grid.row_bytes(),
                  " bytes by ", grid.height, " by ", grid.depth,
                  "; check the position first, or pass cudaBoundaryModeClamp or cudaBoundaryModeZero");
  });
}

}  // namespace cupric::detail::cpu
