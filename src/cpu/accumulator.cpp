#include "cpu/accumulator.hpp"

#include <bit>
#include <cstring>

#include "cpu/thread_exit.hpp"

namespace cupric::detail::cpu {
namespace {

/// A `math::located` value of any type: the extreme, then its position.
constexpr int located_size = 16, position_offset = 8;

}  // namespace

total_loop total_loop_for(const step& work, const instruction& value) {
  if (value.runs_users_code()) return nullptr;
  const operation combining = combining_operation(value.how);
  const reduction plain = combining == operation::minimum   ? reduction::min
                          : combining == operation::maximum ? reduction::max
                                                            : value.how;
  return loops().total[static_cast<int>(plain)][static_cast<int>(work.code[value.inputs[0]].type)];
}

accumulator::accumulator(const step& work, int index, int capacity, int width, std::int64_t additions)
    : index_(index),
      reduction_(work.code[index]),
      element_size_(byte_size(work.code[reduction_.inputs[0]].type)),
      total_size_(reduction_.locates() ? located_size : element_size_),
      level_bytes_(divide_up(width * total_size_, 64) * 64),
      levels_(std::bit_width(static_cast<std::uint64_t>(additions)) * level_bytes_),
      folded_(static_cast<std::size_t>(capacity) * element_size_),
      located_(level_bytes_),
      positions_(reduction_.locates() ? capacity * sizeof(std::int64_t) : 0) {
  if (reduction_.runs_users_code()) {
    custom_ = &jit::function_numbered(reduction_.which);
    combine_totals_ = custom_->description.run_on_cpu;
    return;
  }
  const int type = static_cast<int>(work.code[reduction_.inputs[0]].type);
  combine_totals_ = combine_elements_ =
      loops().apply[static_cast<int>(combining_operation(reduction_.how))][type];
  total_of_lines_ = total_loop_for(work, reduction_);
  if (!reduction_.locates()) return;
  const extreme_loops& extremes = loops().extremes[type];
  locate_ = extremes.locate;
  combine_totals_ = reduction_.how == reduction::argmin ? extremes.combine_least : extremes.combine_greatest;
}

void accumulator::combine(loop run, void* out, const void* a, const void* b, int count) const {
  const auto call = [&] { run(out, std::array{a, b}.data(), count); };
  custom_ ? run_guarded(custom_->name, call) : call();
}

/// Combines the top half of the tile with the bottom half until one line is left. Both halves are dense,
/// so this vectorises at any width. A user's operator goes down in order instead.
const void* accumulator::fold(const void* values, int height, int width) {
  if (custom_) {
    run_guarded(custom_->name,
                [&] { custom_->description.fold_on_cpu(folded_.data(), values, height, width); });
    return folded_.data();
  }
  if (width == 1 && total_of_lines_ && height >= shortest_run) {
    total_of_lines_(folded_.data(), values, 1, height);
    return folded_.data();
  }
  const std::size_t line = static_cast<std::size_t>(width) * element_size_;
  const auto* from = static_cast<const std::byte*>(values);
  for (; height > 1; from = folded_.data()) {
    const int pairs = height / 2;
    height -= pairs;
    combine(combine_elements_, folded_.data(), from, from + height * line, pairs * width);
    if (height > pairs && from != folded_.data())
      std::memcpy(folded_.data() + pairs * line, from + pairs * line, line);
  }
  return from;
}

/// Whether an earlier tile of a single column has a better extreme, wherever this one lies.
bool accumulator::is_beaten(const void* best) const {
  if (count_ == 0) return false;
  constexpr std::int64_t before_all = -1;
  alignas(located_size) std::array<std::byte, located_size> rival{};
  std::memcpy(rival.data(), best, element_size_);
  std::memcpy(&rival[position_offset], &before_all, sizeof before_all);
  combine(combine_totals_, rival.data(), rival.data(), level(std::countr_zero(count_)), 1);
  return std::memcmp(&rival[position_offset], &before_all, sizeof before_all) != 0;
}

void accumulator::add_tile(const machine& values, const tile& area) {
  const void* elements = values.value(reduction_.inputs[0]);
  const void* totals = fold(elements, area.height, area.width);
  if (locate_) {
    if (area.width == 1 && is_beaten(totals)) return;
    const std::int64_t* positions = values.positions(reduction_.inputs[1], area, positions_.data());
    locate_(located_.data(), totals, elements, positions, area.height, area.width);
    totals = located_.data();
  }
  add_totals(totals, area.width);
}

void accumulator::add_lines(const machine& values, const tile& area) {
  total_of_lines_(folded_.data(), values.value(reduction_.inputs[0]), area.height, area.width);
  add_totals(folded_.data(), area.height);
}

void accumulator::add_totals(const void* totals, int width) {
  const int carries = std::countr_one(count_++);
  if (carries == 0) std::memcpy(level(0), totals, static_cast<std::size_t>(width) * total_size_);
  for (int number = 0; number < carries; ++number) {
    combine(combine_totals_, level(carries), level(number), number == 0 ? totals : level(carries), width);
  }
}

const std::byte* accumulator::take_totals(int width) {
  std::byte* totals = level(std::countr_zero(count_));
  while ((count_ &= count_ - 1) != 0)
    combine(combine_totals_, totals, level(std::countr_zero(count_)), totals, width);
  return totals;
}

void accumulator::finish(machine& values, int width) {
  const std::byte* totals = take_totals(width);
  if (!locate_) {
    std::memcpy(values.slot(index_), totals, static_cast<std::size_t>(width) * total_size_);
    return;
  }
  for (int column = 0; column < width; ++column) {
    std::memcpy(values.slot(index_) + column * sizeof(std::int64_t),
                totals + column * located_size + position_offset, sizeof(std::int64_t));
  }
}

}  // namespace cupric::detail::cpu
