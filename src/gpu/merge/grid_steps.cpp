#include "gpu/merge/grid_steps.hpp"

#include <algorithm>
#include <cstdlib>

namespace cupric::detail::gpu {
namespace {

/// Offsets have 32 bits.
constexpr std::int64_t max_storage_size = 1 << 30;

/// The grid's axes as parts of a step's: moving by 1 along one moves by `multiple` along `step_axis`.
struct axis_split {
  grid_point extents{1, 1, 1}, step_axis{}, multiple{};

  grid_point strides_of(const queued_step& step, int slot) const {
    grid_point strides{};
    for (int axis = 0; axis < 3; ++axis) strides[axis] = step.stride(slot, step_axis[axis]) * multiple[axis];
    return strides;
  }
};

grid_point extents_of(const grid_storage& storage) {
  return {static_cast<int>(divide_up(storage.size, storage.pitch[0])), storage.pitch[0] / storage.pitch[1],
          storage.pitch[1]};
}

/// Gives a storage the pitches with which an operand covers a box of every axis, if there are such.
void infer_pitch(grid_storage& storage, int rank, const grid_point& extents, grid_point strides) {
  if (rank == 1) strides[0] = static_cast<int>(storage.size);
  if (rank < 3) strides[1] = strides[0];
  if (storage.pitch[2] == 0 && strides[2] == 1 && strides[1] >= extents[2] &&
      strides[0] / strides[1] >= extents[1] && strides[0] % strides[1] == 0)
    storage.pitch = strides;
}

/// By the pitches of one operand's storage.
std::optional<axis_split> split_axes(const queued_step& step, int slot, const grid_storage& storage) {
  const grid_point room = extents_of(storage);
  axis_split split;
  for (int own = 0; own < step.kernel.rank; ++own) {
    int axis = 2;
    while (axis >= 0 && (storage.pitch[axis] != step.stride(slot, own) || room[axis] == 1)) --axis;
    for (int left = step.extent(own), multiple = 1; left > 1; --axis) {
      if (axis < 0 || split.extents[axis] > 1 || (left > room[axis] && left % room[axis] != 0)) return {};
      split.extents[axis] = std::min(left, room[axis]);
      if (room[axis] > 1) split.step_axis[axis] = own, split.multiple[axis] = multiple;
      left /= split.extents[axis], multiple *= split.extents[axis];
    }
  }
  return split;
}

/// Nothing unless the operand is a box of its storage.
std::optional<box> place_of(const queued_step& step, int slot, const grid_storage& storage,
                            const axis_split& split) {
  if (storage.pitch[2] == 0 || storage.type != step.kernel.operands[slot].type) return {};
  const grid_point room = extents_of(storage), strides = split.strides_of(step, slot);
  auto offset = static_cast<int>((step.first(slot) - step.storage_of(slot).start) / byte_size(storage.type));
  box place;
  for (int axis = 0; axis < 3; ++axis) {
    place.low[axis] = offset / storage.pitch[axis], offset %= storage.pitch[axis];
    place.high[axis] = place.low[axis] + split.extents[axis];
    if (place.high[axis] > room[axis] || (split.extents[axis] > 1 && strides[axis] != storage.pitch[axis]))
      return {};
  }
  return place;
}

class grid_builder {
 public:
  grid_builder(std::span<const queued_step> queued, grid_steps& grid) : queued_(queued), grid_(grid) {}

  void infer_pitches(int number) {
    const queued_step& step = queued_[number];
    if (step.kernel.rank != grid_.rank) return;
    axis_split split;
    for (int own = 0; own < grid_.rank; ++own) {
      const int axis = own == grid_.rank - 1 ? 2 : own;
      split.extents[axis] = step.extent(own), split.step_axis[axis] = own, split.multiple[axis] = 1;
    }
    infer_pitches(number, split);
  }

  /// False if it does not fit.
  bool add(int number) {
    const queued_step& step = queued_[number];
    const std::optional<axis_split> split = find_split(number);
    if (!split) return false;
    infer_pitches(number, *split);
    grid_step made{&step.kernel, {}, {}, is_large_beside(step, queued_[0])};
    std::vector<std::optional<box>> places;
    std::optional<box> stored;
    for (int slot = 0; slot < step.operand_count(); ++slot) {
      const int storage = storage_of(number, slot);
      made.operands.push_back({.storage = storage, .strides = split->strides_of(step, slot)});
      places.push_back(storage < 0 ? std::nullopt : place_of(step, slot, grid_.storages[storage], *split));
      if (!step.kernel.operands[slot].is_store) continue;
      if (!places.back() || (stored && stored != places.back())) return false;
      stored = places.back();
    }
    made.place = *stored;
    for (int slot = 0; slot < step.operand_count(); ++slot) {
      grid_access& access = made.operands[slot];
      for (int axis = 0; axis < 3 && places[slot]; ++axis)
        access.shift[axis] = places[slot]->low[axis] - stored->low[axis];
      access.is_on_grid = places[slot] && std::ranges::all_of(access.shift, [](int shift) {
                            return std::abs(shift) <= tuning::stencil.max_shift;
                          });
      if (access.storage < 0) continue;
      // What is read straight from memory must not change meanwhile.
      use& own = uses_[access.storage];
      own.is_fetched |= !access.is_on_grid, own.is_written |= step.kernel.operands[slot].is_store;
      if (own.is_fetched && own.is_written) return false;
    }
    grid_.steps.push_back(std::move(made));
    return true;
  }

 private:
  struct use {
    std::intptr_t start;
    bool is_fetched = false, is_written = false;
  };

  int storage_of(int number, int slot) {
    const mergeable_kernel::operand& operand = queued_[number].kernel.operands[slot];
    if (operand.is_iota) return -1;
    const storage_extent memory = queued_[number].storage_of(slot);
    const std::int64_t size = memory.bytes / byte_size(operand.type);
    const auto known =
        static_cast<std::size_t>(std::ranges::find(uses_, memory.start, &use::start) - uses_.begin());
    if (known == uses_.size()) {
      uses_.push_back({memory.start});
      grid_.storages.push_back({number, slot, operand.type, size});
    }
    return static_cast<int>(known);
  }

  void infer_pitches(int number, const axis_split& split) {
    const queued_step& step = queued_[number];
    if (!is_large_beside(step, queued_[0])) return;
    for (int slot = 0; slot < step.operand_count(); ++slot) {
      const int storage = storage_of(number, slot);
      if (storage >= 0 && grid_.storages[storage].size <= max_storage_size)
        infer_pitch(grid_.storages[storage], grid_.rank, split.extents, split.strides_of(step, slot));
    }
  }

  std::optional<axis_split> find_split(int number) {
    const queued_step& step = queued_[number];
    // Results come last.
    for (int slot = step.operand_count(); slot-- > 0;) {
      const int storage = storage_of(number, slot);
      if (storage < 0 || grid_.storages[storage].pitch[2] == 0) continue;
      if (auto split = split_axes(step, slot, grid_.storages[storage])) return split;
    }
    return {};
  }

  std::span<const queued_step> queued_;
  grid_steps& grid_;
  std::vector<use> uses_;
};

}  // namespace

box box::moved(const grid_point& by) const {
  box result = *this;
  for (int axis = 0; axis < 3; ++axis) result.low[axis] += by[axis], result.high[axis] += by[axis];
  return result;
}

box box::hull_with(const box& other) const {
  if (volume() == 0 || other.volume() == 0) return volume() == 0 ? other : *this;
  box result;
  for (int axis = 0; axis < 3; ++axis) {
    result.low[axis] = std::min(low[axis], other.low[axis]);
    result.high[axis] = std::max(high[axis], other.high[axis]);
  }
  return result;
}

box box::intersection_with(const box& other) const {
  box result;
  for (int axis = 0; axis < 3; ++axis) {
    result.low[axis] = std::max(low[axis], other.low[axis]);
    result.high[axis] = std::min(high[axis], other.high[axis]);
    if (result.extent(axis) <= 0) return {};
  }
  return result;
}

grid_steps::grid_steps(std::span<const queued_step> queued) {
  for (const queued_step& step : queued) {
    if (is_large_beside(step, queued[0]) && step.kernel.rank <= 3) rank = std::max(rank, step.kernel.rank);
  }
  grid_builder builder(queued, *this);
  const int count = static_cast<int>(queued.size());
  for (int number = 0; number < count; ++number) builder.infer_pitches(number);
  for (int number = 0; number < count && builder.add(number);) ++number;
}

}  // namespace cupric::detail::gpu
