// A staged step's shared-memory buffers, and the tile in which it moves the fewest bytes for each element.
#include <cmath>
#include <numeric>

#include "gpu/codegen/arguments.hpp"
#include "gpu/schedule/staged.hpp"

namespace cupric::detail::gpu {
namespace {

using kernels::chunk_bytes;
using kernels::sector_bytes;

bool suits_buffer(const step& work, const step_operand& operand) {
  if (!operand.data || is_struct(operand.type) || work.is_per_row(operand)) return false;
  const std::span strides(operand.layout.strides.data(), work.rank);
  const int fastest = work.fastest_axis(operand);
  if (fastest < 0 || std::ranges::min(strides) < (operand.is_store() ? 1 : 0)) return false;
  return operand.is_store() ? strides[fastest] == 1
                            : strides[fastest] * byte_size(operand.type) <= sector_bytes;
}

/// The small shift of `from` that gives `to`, if there is one.
std::optional<axis_values> shift_between(const step& work, const step_operand& from, const step_operand& to) {
  if (from.is_store() || to.is_store() || from.data != to.data || from.type != to.type ||
      from.layout.strides != to.layout.strides)
    return std::nullopt;
  std::array<int, max_rank> order{};
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, std::greater(),
                    [&](int axis) { return axis < work.rank ? from.stride(axis) : 0; });
  axis_values shift{};
  std::int64_t left = to.layout.offset - from.layout.offset;
  for (const int axis : order) {
    if (axis >= work.rank || from.stride(axis) == 0) break;
    shift[axis] = std::llround(static_cast<double>(left) / static_cast<double>(from.stride(axis)));
    left -= shift[axis] * from.stride(axis);
  }
  return left == 0 ? std::optional(shift) : std::nullopt;
}

/// Adds an operand to a buffer, and the axes of its halo to the tile.
bool try_to_share(const step& work, int slot, shared_buffer& shared, tile_shape& tile) {
  const step_operand& owner = work.operands[shared.owner()];
  const auto shift = shift_between(work, owner, work.operands[slot]);
  if (!shift) return false;
  shared_buffer joined = shared;
  tile_shape grown = tile;
  joined.members.push_back({slot, {}});
  std::int64_t lowest = owner.layout.offset, span = 1;
  for (int axis = 0; axis < work.rank; ++axis) {
    const std::int64_t own = joined.members.back().shift[axis] =
        shared.members[0].shift[axis] + (*shift)[axis];
    const std::int64_t raised = std::max<std::int64_t>(-own, 0);
    for (shared_buffer::member& each : joined.members) each.shift[axis] += raised;
    const std::int64_t halo = joined.halo[axis] = std::max(shared.halo[axis], own) + raised;
    if (halo > tuning::staged.max_halo || (halo > 0 && !grown.add(work, axis))) return false;
    lowest -= joined.members[0].shift[axis] * owner.stride(axis);
    span += (work.extents[axis] - 1 + halo) * owner.stride(axis);
  }
  // The halo's corners need not be any member's elements, so they may lie outside the array.
  if (lowest < 0 || (lowest + span) * byte_size(owner.type) > static_cast<std::int64_t>(owner.data->bytes()))
    return false;
  shared = std::move(joined), tile = grown;
  return true;
}

/// The least pitch that keeps segments in chunks of their own and has the stride's alignment. An odd number
/// of chunks spreads a column over the banks.
std::int64_t pitch_for(std::int64_t span, std::int64_t stride_bytes) {
  std::int64_t pitch = span + (stride_bytes % chunk_bytes == 0 ? chunk_bytes : chunk_bytes - 1);
  pitch += (stride_bytes - pitch) & (chunk_bytes - 1);
  return pitch + ((pitch + chunk_bytes / 2) / chunk_bytes % 2 == 0 ? chunk_bytes : 0);
}

/// A greedy search, which doubles the tile along the axis that saves the most traffic while it fits.
class tile_search {
 public:
  tile_search(const step& work, const tiling& start, int max_bytes, bool stages_stores)
      : work_(work),
        buffers_(start.buffers),
        tile_(start.tile),
        max_bytes_(max_bytes),
        stages_stores_(stages_stores) {
    while (const auto next = best_doubling()) tile_ = *next;
  }

  std::int64_t bytes() const { return bytes_of(tile_); }
  double traffic() const { return traffic_of(tile_); }

  std::optional<tiling> result(int shared_limit) const {
    tiling chosen{tile_, {}};
    for (const shared_buffer& shared : buffers_) {
      const buffer_layout layout = lay_out(work_, shared, tile_);
      if (is_staged(shared) && layout.is_copyable && layout.segment_bytes >= sector_bytes)
        chosen.buffers.push_back(shared);
    }
    const bool is_too_small = tile_.volume() < std::min<std::int64_t>(max_volume_ / 4, 2 * block_size);
    if (chosen.buffers.empty() || is_too_small || bytes() > shared_limit) return std::nullopt;
    return chosen;
  }

 private:
  bool is_staged(const shared_buffer& shared) const {
    return stages_stores_ || !work_.operands[shared.owner()].is_store();
  }

  /// Where tiles do not hold whole rows, a thread takes several lines only if that makes a tile one segment.
  std::int64_t max_streamed_lines() const {
    constexpr int several = tuning::staged.max_lines_per_thread * block_size;
    if (work_.row_count() <= several) return several;
    const std::int64_t adjacent_rows = work_.extents[work_.kept_axes - 1];
    return adjacent_rows <= several ? std::max<std::int64_t>(adjacent_rows, block_size) : block_size;
  }

  std::optional<tile_shape> best_doubling() const {
    std::optional<tile_shape> best;
    double best_gain = -1;
    for (int axis = work_.rank; axis-- > 0;) {
      const auto next = doubled(axis);
      if (!next) continue;
      const double growth =
          std::log(static_cast<double>(next->volume()) / static_cast<double>(tile_.volume()));
      // Ties go to an axis that the tile has already, and then to a later one.
      const double gain = (traffic() - traffic_of(*next)) / growth + (tile_.has(axis) ? 1e-6 : 0);
      if (gain > best_gain + 1e-9) best = next, best_gain = gain;
    }
    return best;
  }

  std::optional<tile_shape> doubled(int axis) const {
    const std::int64_t extent = work_.extents[axis], now = tile_.extents[axis],
                       tiles = divide_up(extent, 2 * now);
    tile_shape next = tile_;
    if (now == extent || !next.add(work_, axis)) return std::nullopt;
    next.extents[axis] = tiles < tuning::staged.min_uneven_tiles
                             ? divide_up(extent, std::min(tiles, divide_up(extent, now) - 1))
                             : 2 * now;
    if (bytes_of(next) > max_bytes_ || next.volume() > max_volume_) return std::nullopt;
    if (!next.holds_rows(work_) && next.lines() > max_streamed_lines()) return std::nullopt;
    return next;
  }

  std::int64_t bytes_of(const tile_shape& tile) const {
    std::int64_t total = 0;
    for (const shared_buffer& shared : buffers_)
      total += is_staged(shared) ? lay_out(work_, shared, tile).bytes : 0;
    return total;
  }

  /// In bytes for each element, with a charge for each segment.
  double traffic_of(const tile_shape& tile) const {
    std::int64_t total = 0;
    for (const shared_buffer& shared : buffers_) {
      const step_operand& owner = work_.operands[shared.owner()];
      // In a transposition, longer stores mean shorter loads, which pays only for single bytes.
      const bool is_costly = owner.is_store() && (byte_size(owner.type) == 1 || !transposes_);
      const int charge = is_costly ? tuning::staged.store_segment_bytes : tuning::staged.load_segment_bytes;
      const buffer_layout layout = lay_out(work_, shared, tile);
      total += layout.segments * (layout.segment_bytes + charge);
    }
    return static_cast<double>(total) / static_cast<double>(tile.volume());
  }

  const step& work_;
  const std::vector<shared_buffer>& buffers_;
  tile_shape tile_;
  int max_bytes_;
  bool stages_stores_, transposes_ = !work_.reduces() && work_.transposes();
  /// Leaves tiles enough to fill the device, but an element for each thread.
  std::int64_t max_volume_ =
      std::max<std::int64_t>(work_.size(0, work_.rank) / tuning::staged.min_tiles, block_size);
};

/// Lets tiles overlap by a sector, if each would otherwise write parts of sectors.
void overlap_if_worthwhile(const step& work, tiling& chosen) {
  const int last = work.rank - 1;
  std::int64_t& extent = chosen.tile.extents[last];
  int narrowest = sector_bytes;
  bool writes_whole_sectors = true;
  for (int slot = 0; slot < std::ssize(work.operands); ++slot) {
    const step_operand& operand = work.operands[slot];
    if (!operand.is_store()) continue;
    if (std::ranges::count(chosen.buffers, slot, &shared_buffer::owner) == 0 || operand.stride(last) != 1)
      return;
    const int size = byte_size(operand.type);
    narrowest = std::min(narrowest, size);
    for (int axis = 0; axis < work.rank; ++axis)
      writes_whole_sectors &= (axis == last ? extent : operand.stride(axis)) * size % sector_bytes == 0;
  }
  const int overlap = sector_bytes / narrowest;
  if (writes_whole_sectors || extent == work.extents[last] ||
      extent < tuning::staged.min_overlap_sectors * overlap ||
      extent > tuning::staged.max_overlap_sectors * overlap)
    return;
  const std::int64_t length = work.extents[last] - overlap,
                     tiles = divide_up(length, (extent / overlap - 1) * overlap);
  extent = (divide_up(length, tiles * overlap) + 1) * overlap;
  chosen.tile.overlap = overlap;
}

/// Widens tiles that store straight to global memory by a cache line, so that each warp's store can fill one.
void skew_if_worthwhile(const step& work, tiling& chosen, int shared_limit) {
  const int last = work.rank - 1;
  const step_operand& store = *std::ranges::find_if(work.operands, &step_operand::is_store);
  const auto is_store = [&](const shared_buffer& shared) { return work.operands[shared.owner()].is_store(); };
  if (is_struct(store.type) || store.stride(last) != 1 || std::ranges::any_of(chosen.buffers, is_store))
    return;
  const int overlap = cache_line_bytes / byte_size(store.type);
  tile_shape tile = chosen.tile;
  if (tile.extents[last] % overlap != 0 || tile.extents[last] < tuning::staged.min_skew_lines * overlap)
    return;
  tile.extents[last] += tile.overlap = overlap;
  std::int64_t bytes = 0;
  for (const shared_buffer& shared : chosen.buffers) bytes += lay_out(work, shared, tile).bytes;
  if (bytes <= shared_limit && tile.extents[last] < work.extents[last])
    chosen.tile = tile, chosen.skewed = true;
}

std::optional<tiling> tile_for_one_pass(const step& work, const tiling& initial, int shared_limit) {
  constexpr auto& tuned = tuning::staged;
  const tile_search usual(work, initial, std::min(tuned.tile_bytes, shared_limit), true);
  if (work.reduces()) return usual.result(shared_limit);

  const bool stages_stores =
      work.transposes() || std::ranges::any_of(work.operands, [](const step_operand& operand) {
        return operand.is_store() && byte_size(operand.type) < 4;
      });
  const tile_search large(work, initial, std::min(2 * tuned.tile_bytes, shared_limit), stages_stores);
  auto chosen =
      (large.traffic() < tuned.large_tile_traffic * usual.traffic() ? large : usual).result(shared_limit);
  // A user's function must see each element once.
  if (chosen && !work.runs_users_code()) overlap_if_worthwhile(work, *chosen);
  if (chosen) skew_if_worthwhile(work, *chosen, shared_limit);
  return chosen;
}

/// A row too long for the usual tile is stored straight to global memory, and may fill a multiprocessor.
std::optional<tiling> tile_of_whole_rows(const step& work, tiling start, int shared_limit) {
  constexpr int max_bytes = tuning::staged.tile_bytes;
  if (work.row_length() > shared_limit) return std::nullopt;
  start.tile.extents[work.rank - 1] = work.row_length();
  const tile_search with_stores(work, start, max_bytes, true);
  if (with_stores.bytes() <= max_bytes) return with_stores.result(shared_limit);
  return tile_search(work, start, max_bytes, false).result(shared_limit);
}

/// One block's part of a row that a block group shares.
std::optional<tiling> tile_for_block_groups(const step& work, tiling start, card_limits card) {
  // The driver keeps some of a multiprocessor's shared memory for each block.
  constexpr int reserved_bytes = 1024, unit = 2 * block_size;
  constexpr std::int64_t blocks_each = tuning::staged.group_blocks_per_multiprocessor;
  const auto tile_of = [&](std::int64_t length) {
    start.tile.extents[work.rank - 1] = length;
    return tile_search(work, start, 0, false);
  };
  const std::int64_t max_units =
      (card.shared_bytes / blocks_each - reserved_bytes) / std::max<std::int64_t>(tile_of(unit).bytes(), 1);
  if (max_units == 0) return std::nullopt;
  const std::int64_t units = divide_up(work.row_length(), unit), blocks = blocks_each * card.multiprocessors;
  const std::int64_t min_parts = std::max<std::int64_t>(
      {divide_up(units, max_units), tuning::staged.min_large_tiles / work.row_count(), 2});
  // A whole group must be resident at once, and each of its blocks needs a thread for each other's total.
  const std::int64_t max_parts = std::min(card.multiprocessors, block_size);
  if (min_parts > max_parts) return std::nullopt;
  // Smaller parts put the blocks to use that are too few for another group.
  return tile_of(divide_up(units, std::min(blocks / (blocks / min_parts), max_parts)) * unit).result(INT_MAX);
}

}  // namespace

bool tile_shape::add(const step& work, int axis) {
  if (has(axis)) return true;
  if (axis >= work.kept_axes && axis != work.rank - 1) return false;
  const auto free = std::find(axes.begin() + (work.reduces() && axis < work.kept_axes), axes.end(), -1);
  if (free == axes.end()) return false;
  *free = axis;
  return true;
}

std::int64_t tile_shape::count_along(const step& work, int axis) const {
  const int shared = axis == work.rank - 1 ? overlap : 0;
  return divide_up(work.extents[axis] - shared, extents[axis] - shared);
}

tiling initial_tiling(const step& work) {
  tiling start;
  if (work.reduces()) start.tile.add(work, work.rank - 1);
  for (int slot = 0; slot < std::ssize(work.operands); ++slot) {
    const auto takes_it = [&](shared_buffer& shared) { return try_to_share(work, slot, shared, start.tile); };
    if (suits_buffer(work, work.operands[slot]) && std::ranges::none_of(start.buffers, takes_it))
      start.buffers.push_back({.members = {{slot, {}}}});
  }
  return start;
}

std::optional<tiling> choose_tiling(const step& work, const tiling& initial, card_limits card,
                                    bool may_use_groups) {
  if (work.passes == 1) return tile_for_one_pass(work, initial, card.shared_bytes);
  if (work.kept_axes != work.rank - 1) return std::nullopt;
  if (!may_use_groups || work.row_count() >= tuning::staged.min_large_tiles) {
    if (auto whole = tile_of_whole_rows(work, initial, card.shared_bytes)) return whole;
  }
  return may_use_groups ? tile_for_block_groups(work, initial, card) : std::nullopt;
}

buffer_layout lay_out(const step& work, const shared_buffer& shared, const tile_shape& tile) {
  const step_operand& operand = work.operands[shared.owner()];
  const int size = byte_size(operand.type);
  const auto stride_of = [&](int side) { return tile.axes[side] < 0 ? 0 : operand.stride(tile.axes[side]); };
  std::array<int, kernels::tile_rank> sides{kernels::line_axis, kernels::inner, kernels::outer};
  std::ranges::sort(sides, {}, stride_of);

  buffer_layout result{.segment_bytes = size, .bytes = size};
  kernels::staged_operand& layout = result.operand;
  layout.segment_bytes.base = size;
  int segment_axes = 0;
  std::int64_t minor_segments = 1;
  for (const int side : sides) {
    if (stride_of(side) == 0) continue;
    const auto halo = static_cast<int>(shared.halo[tile.axes[side]]);
    const std::int64_t count = tile.extent(side) + halo, stride_bytes = stride_of(side) * size;
    if (count == 1) continue;
    // The axis extends the segment if it leaves no gap, or for a load one of at most a sector.
    if (segment_axes == 0 && stride_bytes <= result.segment_bytes + (operand.is_store() ? 0 : sector_bytes)) {
      layout.pitch[side] = layout.segment_bytes.step[side] = static_cast<int>(stride_bytes);
      layout.segment_bytes.base += halo * layout.pitch[side];
      result.bytes = result.segment_bytes += (count - 1) * stride_bytes;
      continue;
    }
    const std::int64_t pitch = pitch_for(result.bytes, stride_bytes);
    layout.pitch[side] = static_cast<int>(pitch);
    kernels::segment_axis& across = segment_axes == 0 ? layout.minor : layout.major;
    across = {stride_of(side), layout.pitch[side], {1 + halo, {}}};
    across.count.step[side] = 1;
    if (segment_axes++ == 0) minor_segments = count;
    result.bytes += (count - 1) * pitch;
    result.segments *= count;
  }
  const auto chunks_for = [](std::int64_t bytes) { return divide_up(bytes + chunk_bytes - 1, chunk_bytes); };
  result.bytes = chunks_for(result.bytes) * chunk_bytes;
  result.is_copyable = segment_axes <= 2;
  layout.segment_count = static_cast<int>(result.segments);
  // Every block has more than a quarter of the usual threads.
  layout.threads_per_segment =
      divisor_of<int>(std::min<std::int64_t>(chunks_for(result.segment_bytes), block_size / 4));
  layout.minor_segments = divisor_of<int>(minor_segments);
  return result;
}

}  // namespace cupric::detail::gpu
