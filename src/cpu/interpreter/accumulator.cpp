#include "cpu/interpreter/accumulator.hpp"

#include <bit>
#include <cstring>

#include "cpu/interpreter/loops.hpp"

namespace cupric::detail::cpu {
namespace {

/// A `math::located` value of any type: the extreme, then its position.
constexpr int located_size = 16, position_offset = 8;
constexpr int bands = 8;

dtype folded_type(const step& work, const instruction& value) {
  return value.locates() ? work.code[value.inputs[0]].type : value.type;
}

const reduce_loops* find_reduce_loops(reduce_op reduction, dtype from, dtype to) {
  const operation combining = combining_operation(reduction);
  const reduce_op plain = combining == operation::minimum   ? reduce_op::min
                          : combining == operation::maximum ? reduce_op::max
                          : is_power_sum(reduction)         ? reduce_op::sum
                                                            : reduction;
  const reduce_loops& found =
      loops().totals[static_cast<int>(plain)][static_cast<int>(from)][static_cast<int>(to)];
  return found.of_lines ? &found : nullptr;
}

void apply(operation op, dtype type, void* out, std::array<const void*, 2> inputs, int count) {
  loops().apply[static_cast<int>(op)][static_cast<int>(type)](out, inputs.data(), count);
}

}  // namespace

const reduce_loops* reduce_loops_for(const step& work, const instruction& value) {
  if (value.runs_users_code()) return nullptr;
  return find_reduce_loops(value.reduction, work.code[value.inputs[0]].type, folded_type(work, value));
}

accumulator::accumulator(const step& work, tile_evaluator& values, int index, int capacity, int width,
                         std::int64_t additions)
    : index_(index),
      reduction_(work.code[index]),
      element_size_(byte_size(work.code[reduction_.inputs[0]].type)),
      folded_size_(byte_size(folded_type(work, reduction_))),
      total_size_(reduction_.locates()
                      ? located_size
                      : folded_size_ + exponent_bytes(reduction_.reduction, reduction_.type)),
      level_bytes_(divide_up(width * total_size_, 64) * 64),
      levels_(std::bit_width(static_cast<std::uint64_t>(additions)) * level_bytes_),
      slot_(values.slot(index)),
      first_level_(additions == 1 && total_size_ == folded_size_ ? slot_ : levels_.data()),
      folded_(static_cast<std::size_t>(capacity) * (reduction_.locates() ? folded_size_ : total_size_)),
      widened_(reduction_.locates()                                                  ? level_bytes_
               : total_size_ > folded_size_ || raises_elements(reduction_.reduction) ? capacity * total_size_
                                                                                     : 0),
      positions_(reduction_.locates() ? capacity * sizeof(std::int64_t) : 0) {
  if (reduction_.runs_users_code()) {
    custom_ = user_call::of(work, reduction_);
    return;
  }
  const dtype folded = folded_type(work, reduction_);
  const int type = static_cast<int>(folded);
  combine_totals_ = combine_elements_ =
      loops().apply[static_cast<int>(combining_operation(reduction_.reduction))][type];
  first_totals_ = reduce_loops_for(work, reduction_);
  later_totals_ = find_reduce_loops(reduction_.reduction, folded, folded);
  if (exponent_bytes(reduction_.reduction, reduction_.type) > 0) {
    plain_products_ = scratch(level_bytes_);
    next_products_ = scratch(level_bytes_);
    scaled_ = &loops().scaled_products[type];
    combine_totals_ = scaled_->multiply;
  }
  if (is_power_sum(reduction_.reduction)) parameter_ = values.value(reduction_.inputs[1]);
  if (!reduction_.locates()) return;
  const arg_reduce_loops& extremes = loops().extremes[type];
  locate_ = extremes.locate;
  combine_totals_ =
      reduction_.reduction == reduce_op::argmin ? extremes.combine_least : extremes.combine_greatest;
}

void accumulator::combine(loop run, void* out, const void* a, const void* b, int count) const {
  custom_ ? custom_->combine(out, a, b, count) : run(out, std::array{a, b}.data(), count);
}

/// Cuts the tile into bands and combines those, until one line is left. A band is dense, so this vectorises
/// at any width. A user's operator goes down in order instead.
const void* accumulator::fold(const void* values, int height, int width) {
  if (custom_) {
    custom_->fold(folded_.data(), values, height, width);
    return folded_.data();
  }
  if (!first_totals_) return fold_in_halves(combine_elements_, element_size_, values, height, width);
  if (width == 1 && height >= shortest_run) {
    first_totals_->of_lines(next_totals(), values, 1, height);
    return next_totals();
  }
  const reduce_loops* totals = first_totals_;
  const auto* from = static_cast<const std::byte*>(values);
  int size = element_size_, ahead = height * width * size;
  while (height > max_folded_lines) {
    // The last band may be shorter, with only `last_lines`.
    const int lines = divide_up(height, bands), whole = height / lines, last_lines = height % lines;
    const int band = lines * width, longer = last_lines * width;
    totals->of_columns({folded_.data(), from, longer, whole + 1, band, ahead});
    totals->of_columns(
        {folded_.data() + longer * folded_size_, from + longer * size, band - longer, whole, band, ahead});
    totals = later_totals_, from = folded_.data(), size = folded_size_, height = lines, ahead = 0;
  }
  totals->of_columns({next_totals(), from, width, height, width, ahead});
  return next_totals();
}

/// The same with two bands, for a reduction that has no loops of its own.
const void* accumulator::fold_in_halves(loop run, int size, const void* values, int height, int width) {
  const std::size_t line = static_cast<std::size_t>(width) * size;
  const auto* from = static_cast<const std::byte*>(values);
  for (; height > 1; from = folded_.data()) {
    const int pairs = height / 2;
    height -= pairs;
    combine(run, folded_.data(), from, from + height * line, pairs * width);
    if (height > pairs && from != folded_.data())
      std::memcpy(folded_.data() + pairs * line, from + pairs * line, line);
  }
  return from;
}

/// For a single column: whether an earlier tile has a better extreme, so that this one need not be located.
bool accumulator::has_better_extreme(const void* best) const {
  if (count_ == 0) return false;
  constexpr std::int64_t before_all = -1;
  alignas(located_size) std::array<std::byte, located_size> candidate{};
  std::memcpy(candidate.data(), best, element_size_);
  std::memcpy(&candidate[position_offset], &before_all, sizeof before_all);
  combine(combine_totals_, candidate.data(), candidate.data(), level(std::countr_zero(count_)), 1);
  return std::memcmp(&candidate[position_offset], &before_all, sizeof before_all) != 0;
}

/// Only a tile whose plain product leaves the type's range is scaled element by element.
void accumulator::add_factors(const void* elements, int height, int width) {
  const auto multiply = [&] {
    const void* products = fold(elements, height, width);
    if (has_plain_products_)
      return combine(combine_elements_, next_products_.data(), plain_products_.data(), products, width);
    std::memcpy(next_products_.data(), products, static_cast<std::size_t>(width) * folded_size_);
  };
  if (stays_in_range(multiply)) {
    std::swap(plain_products_, next_products_);
    has_plain_products_ = true;
  } else {
    add_scaled(elements, height, width);
  }
}

void accumulator::add_scaled(const void* elements, int height, int width) {
  scaled_->widen(widened_.data(), &elements, height * width);
  add_totals(fold_in_halves(scaled_->multiply, total_size_, widened_.data(), height, width), width);
}

void accumulator::add_tile(const tile_evaluator& values, const tile& area) {
  const void* elements = terms(values, area.size());
  if (scaled_) return add_factors(elements, area.height, area.width);
  const void* totals = fold(elements, area.height, area.width);
  if (locate_) {
    if (area.width == 1 && has_better_extreme(totals)) return;
    const std::int64_t* positions = values.positions(reduction_.inputs[1], area, positions_.data());
    locate_(widened_.data(), totals, elements, positions, area.height, area.width);
    totals = widened_.data();
  }
  add_totals(totals, area.width);
}

void accumulator::add_lines(const tile_evaluator& values, const tile& area) {
  first_totals_->of_lines(next_totals(), terms(values, area.size()), area.height, area.width);
  add_totals(next_totals(), area.height);
}

void accumulator::add_in_place(const step_operand& operand, const tile& area) {
  const int width = area.run == 1 ? area.width : area.run, planes = area.width / width;
  const std::int64_t line_pitch = operand.stride(area.down_axis),
                     plane_pitch = operand.stride(area.across_axis),
                     ahead = area.run == 1 ? area.height * line_pitch : planes * plane_pitch;
  first_totals_->of_columns({next_totals(), corner_of(operand, area), width, area.height, line_pitch,
                             ahead * element_size_, planes, plane_pitch});
  add_totals(next_totals(), area.width);
}

void accumulator::add_totals(const void* totals, int width) {
  const int carries = std::countr_one(count_++);
  if (carries == 0 && totals != level(0))
    std::memcpy(level(0), totals, static_cast<std::size_t>(width) * total_size_);
  for (int number = 0; number < carries; ++number) {
    combine(combine_totals_, level(carries), level(number), number == 0 ? totals : level(carries), width);
  }
}

const std::byte* accumulator::take_totals(int width) {
  if (std::exchange(has_plain_products_, false)) add_scaled(plain_products_.data(), 1, width);
  std::byte* totals = level(std::countr_zero(count_));
  while ((count_ &= count_ - 1) != 0)
    combine(combine_totals_, totals, level(std::countr_zero(count_)), totals, width);
  return totals;
}

void accumulator::finish(int width) {
  if (count_ == 0 && std::exchange(has_plain_products_, false)) {
    std::memcpy(slot_, plain_products_.data(), static_cast<std::size_t>(width) * folded_size_);
    return;
  }
  const std::byte* totals = take_totals(width);
  if (scaled_) return scaled_->narrow(slot_, std::array<const void*, 1>{totals}.data(), width);
  if (!locate_) {
    if (totals != slot_) std::memcpy(slot_, totals, static_cast<std::size_t>(width) * total_size_);
    return;
  }
  for (int column = 0; column < width; ++column) {
    std::memcpy(slot_ + column * sizeof(std::int64_t), totals + column * located_size + position_offset,
                sizeof(std::int64_t));
  }
}

const void* accumulator::terms(const tile_evaluator& values, int count) const {
  const void* elements = values.value(reduction_.inputs[0]);
  if (!raises_elements(reduction_.reduction)) return elements;
  apply(reduction_.reduction == reduce_op::norm ? operation::pow : operation::square, reduction_.type,
        widened_.data(), {elements, parameter_}, count);
  return widened_.data();
}

void accumulator::finish_power_sum(int width) const {
  const dtype real = real_part(reduction_.type);
  if (reduction_.reduction == reduce_op::norm) {
    apply(operation::reciprocal, real, widened_.data(), {parameter_}, width);
    return apply(operation::pow, real, slot_, {slot_, widened_.data()}, width);
  }
  for (std::byte* part = slot_; part < slot_ + width * folded_size_; part += width * byte_size(real))
    apply(operation::divide, real, part, {part, parameter_}, width);
  if (takes_root(reduction_.reduction)) apply(operation::sqrt, real, slot_, {slot_}, width);
}

}  // namespace cupric::detail::cpu
