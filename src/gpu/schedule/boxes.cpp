#include "gpu/schedule/boxes.hpp"

#include <algorithm>
#include <cmath>

namespace cupric::detail::gpu {
namespace {

using kernels::sector_bytes;

/// Starting a run costs about as much as moving so many bytes.
constexpr int cost_of_a_fetched_run = 128, cost_of_a_written_run = 512;
constexpr int line_bytes = 128;
/// Boxes enough to fill a device, unless that leaves a thread with nothing to do.
constexpr int least_boxes = 512, least_volume = kernels::usual_block_size;
/// The same for boxes that fill much of a multiprocessor.
constexpr std::int64_t least_long_boxes = 256;
/// What the driver keeps of a multiprocessor's shared memory for each block.
constexpr int reserved_shared_bytes = 1024;
/// A box of twice the usual size must cut the traffic to this share.
constexpr double worthwhile_share = 0.9;

class box_grower {
 public:
  box_grower(const step& work, const std::vector<room>& rooms, const box_shape& least, int budget,
             bool stages_stores)
      : work_(&work), rooms_(&rooms), box_(least), budget_(budget), stages_stores_(stages_stores) {
    while (const auto next = best_doubling()) box_ = *next;
  }

  std::int64_t bytes() const { return bytes_of(box_); }
  double traffic() const { return traffic_of(box_); }

  std::optional<box_choice> result() const {
    box_choice chosen{box_, {}};
    for (const room& shared : *rooms_) {
      const room_layout laid = lay_out(*work_, shared, box_);
      if (is_staged(shared) && laid.is_movable && laid.run_bytes >= sector_bytes)
        chosen.rooms.push_back(shared);
    }
    if (chosen.rooms.empty() || box_.volume() < std::min<std::int64_t>(most_volume() / 4, 2 * least_volume))
      return std::nullopt;
    return chosen;
  }

 private:
  bool is_store(const room& shared) const { return work_->operands[shared.members[0].slot].is_store(); }
  bool is_staged(const room& shared) const { return stages_stores_ || !is_store(shared); }
  std::int64_t most_volume() const {
    return std::max<std::int64_t>(work_->size(0, work_->rank) / least_boxes, least_volume);
  }

  /// A thread takes several only if that makes the box one run of memory.
  std::int64_t most_streamed_lines() const {
    constexpr int several = 4 * kernels::usual_block_size;
    if (work_->row_count() <= several) return several;
    const std::int64_t side_by_side = work_->extents[work_->kept_axes - 1];
    return side_by_side <= several ? std::max<std::int64_t>(side_by_side, kernels::usual_block_size)
                                   : kernels::usual_block_size;
  }

  std::optional<box_shape> best_doubling() const {
    std::optional<box_shape> best;
    double best_gain = -1;
    for (int axis = work_->rank; axis-- > 0;) {
      const auto next = doubled(axis);
      if (!next) continue;
      const double growth =
          std::log(static_cast<double>(next->volume()) / static_cast<double>(box_.volume()));
      // Of equals, an axis that the box has already is best, and then a later one.
      const double gain = (traffic() - traffic_of(*next)) / growth + (box_.has(axis) ? 1e-6 : 0);
      if (gain > best_gain + 1e-9) best = next, best_gain = gain;
    }
    return best;
  }

  std::optional<box_shape> doubled(int axis) const {
    const std::int64_t extent = work_->extents[axis], now = box_.extents[axis];
    box_shape next = box_;
    if (now == extent || !next.add(*work_, axis)) return std::nullopt;
    // A power of two keeps whatever alignment there is, but a few boxes must share the axis evenly.
    const std::int64_t boxes = divide_up(extent, 2 * now);
    next.extents[axis] = boxes < 8 ? divide_up(extent, std::min(boxes, divide_up(extent, now) - 1)) : 2 * now;
    if (bytes_of(next) > budget_ || next.volume() > most_volume()) return std::nullopt;
    if (!next.holds_rows(*work_) && next.lines() > most_streamed_lines()) return std::nullopt;
    return next;
  }

  std::int64_t bytes_of(const box_shape& box) const {
    std::int64_t total = 0;
    for (const room& shared : *rooms_) total += is_staged(shared) ? lay_out(*work_, shared, box).bytes : 0;
    return total;
  }

  /// In a transposition, longer written runs mean shorter fetched ones, which pays only for single bytes.
  int cost_of_a_run(const room& shared) const {
    const bool is_of_bytes = byte_size(work_->operands[shared.members[0].slot].type) == 1;
    return is_store(shared) && (is_of_bytes || !transposes_) ? cost_of_a_written_run : cost_of_a_fetched_run;
  }

  double traffic_of(const box_shape& box) const {
    std::int64_t total = 0;
    for (const room& shared : *rooms_) {
      const room_layout laid = lay_out(*work_, shared, box);
      total += laid.runs * (laid.run_bytes + cost_of_a_run(shared));
    }
    return static_cast<double>(total) / static_cast<double>(box.volume());
  }

  const step* work_;
  const std::vector<room>* rooms_;
  box_shape box_;
  int budget_;
  bool stages_stores_;
  bool transposes_ = !work_->reduces() && work_->transposes();
};

/// Lets boxes overlap by a sector, if they would otherwise write many runs that start or end within one.
void overlap_if_worthwhile(const step& work, box_choice& chosen) {
  const int last = work.rank - 1;
  std::int64_t& extent = chosen.box.extents[last];
  int narrowest = sector_bytes;
  bool is_aligned = true;
  for (int slot = 0; slot < std::ssize(work.operands); ++slot) {
    const step_operand& operand = work.operands[slot];
    if (!operand.is_store()) continue;
    const bool has_room =
        std::ranges::any_of(chosen.rooms, [&](const room& shared) { return shared.members[0].slot == slot; });
    if (!has_room || operand.stride(last) != 1) return;
    const int size = byte_size(operand.type);
    narrowest = std::min(narrowest, size);
    for (int axis = 0; axis < work.rank; ++axis)
      is_aligned &= (axis == last ? extent : operand.stride(axis)) * size % sector_bytes == 0;
  }
  const int overlap = sector_bytes / narrowest;
  if (is_aligned || extent == work.extents[last] || extent < 4 * overlap || extent > 32 * overlap) return;
  const std::int64_t length = work.extents[last] - overlap,
                     boxes = divide_up(length, (extent / overlap - 1) * overlap);
  extent = (divide_up(length, boxes * overlap) + 1) * overlap;
  chosen.box.overlap = overlap;
}

/// Widens boxes that write straight to memory by a cache line, so that each warp's store can fill one.
void skew_if_worthwhile(const step& work, box_choice& chosen, int shared_limit) {
  const int last = work.rank - 1;
  const step_operand& store = *std::ranges::find_if(work.operands, &step_operand::is_store);
  const auto is_store = [&](const room& shared) { return work.operands[shared.members[0].slot].is_store(); };
  if (is_struct(store.type) || store.stride(last) != 1 || std::ranges::any_of(chosen.rooms, is_store)) return;
  const int overlap = line_bytes / byte_size(store.type);
  box_shape box = chosen.box;
  if (box.extents[last] % overlap != 0 || box.extents[last] < 8 * overlap) return;
  box.extents[last] += box.overlap = overlap;
  std::int64_t bytes = 0;
  for (const room& shared : chosen.rooms) bytes += lay_out(work, shared, box).bytes;
  if (bytes > shared_limit || box.extents[last] >= work.extents[last]) return;
  chosen.box = box;
  chosen.skews = true;
}

/// A row too long for the usual box is written straight to memory, and may fill a multiprocessor.
std::optional<box_choice> box_for_whole_rows(const step& work, const std::vector<room>& rooms,
                                             box_shape least, int shared_limit) {
  if (work.kept_axes != work.rank - 1 || work.row_length() > shared_limit) return std::nullopt;
  least.extents[work.rank - 1] = work.row_length();
  box_grower grown(work, rooms, least, usual_box_bytes, true);
  if (grown.bytes() > usual_box_bytes) grown = {work, rooms, least, usual_box_bytes, false};
  return grown.bytes() <= shared_limit ? grown.result() : std::nullopt;
}

}  // namespace

std::optional<box_choice> choose_box(const step& work, const std::vector<room>& rooms, const box_shape& least,
                                     int shared_limit) {
  if (work.passes > 1) return box_for_whole_rows(work, rooms, least, shared_limit);
  box_grower best(work, rooms, least, std::min(usual_box_bytes, shared_limit), true);
  if (work.reduces()) return best.bytes() <= shared_limit ? best.result() : std::nullopt;

  const bool writes_well_directly =
      !work.transposes() && std::ranges::all_of(work.operands, [](const step_operand& operand) {
        return !operand.is_store() || byte_size(operand.type) >= 4;
      });
  const box_grower large(work, rooms, least, std::min(2 * usual_box_bytes, shared_limit),
                         !writes_well_directly);
  if (large.traffic() < worthwhile_share * best.traffic()) best = large;
  auto chosen = best.bytes() <= shared_limit ? best.result() : std::nullopt;
  // A user's function must see each element once.
  if (chosen && !work.runs_users_code()) overlap_if_worthwhile(work, *chosen);
  if (chosen) skew_if_worthwhile(work, *chosen, shared_limit);
  return chosen;
}

std::optional<box_choice> choose_box_for_long_rows(const step& work, const std::vector<room>& rooms,
                                                   box_shape least, int shared_limit, int multiprocessors) {
  const int last = work.rank - 1;
  if (work.kept_axes != last) return std::nullopt;
  if (work.row_count() >= least_long_boxes) {
    if (auto whole = box_for_whole_rows(work, rooms, least, shared_limit)) return whole;
  }
  const auto box_of = [&](std::int64_t length) {
    least.extents[last] = length;
    return box_grower(work, rooms, least, 0, false);
  };
  // Two to a multiprocessor, so that one block works while the other waits for its team.
  constexpr int unit = 2 * kernels::usual_block_size;
  const std::int64_t most_bytes = shared_limit / 2 - reserved_shared_bytes, places = 2LL * multiprocessors;
  const std::int64_t most_units = most_bytes / std::max<std::int64_t>(box_of(unit).bytes(), 1);
  if (most_units == 0) return std::nullopt;
  const std::int64_t units = divide_up(work.row_length(), unit);
  const std::int64_t least_parts =
      std::max<std::int64_t>({divide_up(units, most_units), least_long_boxes / work.row_count(), 2});
  // All of a team must be on chip at once, and each of its blocks needs a thread for each other's total.
  const std::int64_t most_parts = std::min(multiprocessors, kernels::usual_block_size);
  if (least_parts > most_parts) return std::nullopt;
  // Smaller parts take up the places that are too few for another team.
  return box_of(divide_up(units, std::min(places / (places / least_parts), most_parts)) * unit).result();
}

}  // namespace cupric::detail::gpu
