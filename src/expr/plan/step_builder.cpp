#include "expr/plan/step_builder.hpp"

#include <algorithm>
#include <cstdlib>
#include <numeric>

#include "jit/compile/build.hpp"

namespace cupric::detail::emit {
namespace {

int add(step& work, detail::opcode opcode, dtype type, int immediate, std::span<const int> inputs = {},
        reduce_op reduction = reduce_op::sum, std::uint8_t mode = 0, int captures = -1) {
  instruction value{.opcode = opcode,
                    .arity = static_cast<std::uint8_t>(inputs.size()),
                    .type = type,
                    .immediate = static_cast<std::uint16_t>(immediate),
                    .captures = static_cast<std::int16_t>(captures),
                    .mode = mode,
                    .reduction = reduction};
  std::copy(inputs.begin(), inputs.end(), value.inputs.begin());
  auto known = std::find_if(work.code.begin(), work.code.end(), [&](const instruction& other) {
    return other.opcode == opcode && other.immediate == value.immediate && other == value;
  });
  const auto number = static_cast<int>(known - work.code.begin());
  if (known == work.code.end()) work.code.push_back(value);
  return number;
}

int convert(step& work, int value, dtype type) {
  return work.code[value].type == type ? value : add(work, opcode::convert, type, 0, std::array{value});
}

/// Back ends compute 16-bit floats as float, and round after each operation.
int apply(step& work, operation op, dtype result, std::span<const int> inputs) {
  const dtype given = work.code[inputs[0]].type;
  const dtype computed = facts_of(op).takes.keeps_short_floats ? given : arithmetic_type(given);
  std::array<int, 3> widened{};
  std::transform(inputs.begin(), inputs.end(), widened.begin(),
                 [&](int input) { return convert(work, input, computed); });
  const int value = add(work, opcode::apply, result_type(op, computed), static_cast<int>(op),
                        {widened.data(), inputs.size()});
  return convert(work, value, result);
}

/// The first inputs are operands, not values.
int index_into(step& work, detail::opcode opcode, const node& computed, std::span<const int> inputs,
               std::uint8_t mode = 0) {
  const int indexed = computed.indexed_inputs();
  const int value =
      add(work, opcode, computed.type, inputs[0], inputs.subspan(indexed), reduce_op::sum, mode);
  if (!computed.is_sink()) return value;
  for (const int slot : inputs.first(indexed)) work.operands[slot].stored_value = value;
  return work.sink = value;
}

int add_captures(step& work, const node& packed, std::span<const int> arrays) {
  const std::byte* const bytes = packed.as<constant_node>()->bytes();
  // One call of a lambda has one constant, however many instructions it becomes.
  const auto known =
      std::ranges::find(work.captures, bytes, [&](const auto& each) { return work.constants[each.packed]; });
  const auto number = static_cast<int>(known - work.captures.begin());
  if (known != work.captures.end()) return number;
  work.captures.push_back(
      {static_cast<int>(work.constants.size()), byte_size(packed.type), {arrays.begin(), arrays.end()}});
  work.constants.push_back(bytes);
  return number;
}

int slot_for(step& work, const step_operand& wanted) {
  const auto known =
      std::find_if(work.operands.begin(), work.operands.end(), [&](const step_operand& operand) {
        return operand.data == wanted.data && operand.type == wanted.type && !operand.is_store() &&
               operand.layout == wanted.layout && operand.indexed_size == wanted.indexed_size &&
               operand.shift < 0;
      });
  const auto slot = static_cast<int>(known - work.operands.begin());
  if (known == work.operands.end()) work.operands.push_back(wanted);
  return slot;
}

/// For an axis of the shift that is to be the next instruction.
void find_equal_axis(const step& work, int mode, int position, shift::axis& own) {
  for (const instruction& earlier : work.code) {
    if (!earlier.shifts() || earlier.mode != mode || jit::ships_kernels()) continue;
    const shift& how = work.shift_of(earlier);
    for (const shift::axis& other : std::span(how.axes).first(how.count)) {
      if (other.numbers() == own.numbers()) return void(own = other);
    }
  }
  own.first_instruction = static_cast<std::int16_t>(work.code.size());
  own.first_axis = static_cast<std::int16_t>(position);
}

/// `extents` are the memory's.
int add_shift(step& work, detail::opcode opcode, const node& own, const shift_node& how, const shape& extents,
              const shifted_memory& memory, const index_map& map, int value) {
  // Leaves headroom for the sums and doublings of indices.
  constexpr std::int64_t most_for_int32 = std::int64_t{1} << 29;
  const footprint reach(extents.begin(), extents.size(), memory.layout, 1);
  shift moves{.origin = memory.layout.offset - reach.first};
  std::int64_t largest = reach.last - reach.first;
  strided_layout rest{.strides = memory.layout.strides};
  std::array<int, max_function_arity> inputs{};
  // The iotas all start at 0, so that slices of one shift share them.
  const auto add_iota = [&](const strided_layout& own_layout, int& input) {
    strided_layout layout = map.place(own_layout);
    const std::int64_t first = std::exchange(layout.offset, 0);
    input = load(work, nullptr, dtype::int64, layout);
    return first;
  };
  for (int axis = 0; axis < extents.size(); ++axis) {
    if (!how.moved[axis]) continue;
    strided_layout counting;
    counting.strides[axis] = 1;
    const std::int64_t first = add_iota(counting, inputs[moves.count]);
    moves.axes[moves.count++] = {how.before[axis] - first, extents[axis],
                                 std::exchange(rest.strides[axis], 0)};
    largest = std::max(largest, own.extents[axis]);
  }
  std::size_t arity = moves.count;
  moves.origin += add_iota(rest, inputs[arity++]);
  if (value >= 0) inputs[arity++] = value;
  work.operands.push_back({.data = memory.data,
                           .type = own.type,
                           .layout = {.offset = reach.first},
                           .shift = static_cast<int>(work.shifts.size()),
                           .indexed_size = reach.last - reach.first + 1});
  const int mode = static_cast<int>(how.rule) | (largest > most_for_int32 ? instruction::wide_shift : 0);
  for (int axis = 0; axis < moves.count; ++axis) find_equal_axis(work, mode, axis, moves.axes[axis]);
  work.shifts.push_back(moves);
  return add(work, opcode, own.type, static_cast<int>(work.operands.size()) - 1, {inputs.data(), arity},
             reduce_op::sum, static_cast<std::uint8_t>(mode));
}

using axis_order = std::array<int, max_rank>;

/// New axis `a` is old axis `order[a]`.
void rearrange(step& work, const axis_order& order, int rank) {
  const auto rearranged = [&](const axis_values& values) {
    axis_values result{};
    for (int axis = 0; axis < rank; ++axis) result[axis] = values[order[axis]];
    return result;
  };
  work.extents = rearranged(work.extents);
  for (step_operand& operand : work.operands) operand.layout.strides = rearranged(operand.layout.strides);
  work.rank = rank;
}

/// The operand whose order in memory the loops follow: a map's fullest result, or a reduction's fullest
/// operand.
const step_operand& leading_operand(const step& work, bool reduces) {
  const auto weight = [&](const step_operand& operand) {
    const auto& strides = operand.layout.strides;
    return operand.data && (reduces || operand.is_store())
               ? static_cast<long>(max_rank - std::count(strides.begin(), strides.end(), 0))
               : -1L;
  };
  return *std::max_element(work.operands.begin(), work.operands.end(),
                           [&](const auto& a, const auto& b) { return weight(a) < weight(b); });
}

void sort_axes(step& work, axis_set reduced) {
  const step_operand& leader = leading_operand(work, reduced.any());
  const auto key = [&](int axis) {
    const std::int64_t stride = work.ordered && reduced[axis] ? 0 : std::abs(leader.stride(axis));
    return std::tuple(static_cast<bool>(reduced[axis]), stride != 0, -stride, axis);
  };
  axis_order order{};
  for (int axis = 0; axis < work.rank; ++axis) {
    int position = axis;
    for (; position > 0 && key(axis) < key(order[position - 1]); --position)
      order[position] = order[position - 1];
    order[position] = axis;
  }
  rearrange(work, order, work.rank);
}

void merge_axes(step& work) {
  axis_order order{};
  int rank = 0, kept_axes = 0;
  for (int axis = 0; axis < work.rank; ++axis) {
    const int next = axis + 1;
    const auto runs_on = [&](const step_operand& operand) {
      return operand.stride(axis) == operand.stride(next) * work.extents[next];
    };
    if (next < work.rank && next != work.kept_axes &&
        std::all_of(work.operands.begin(), work.operands.end(), runs_on)) {
      work.extents[next] *= work.extents[axis];
    } else {
      order[rank++] = axis;
      if (axis < work.kept_axes) kept_axes = rank;
    }
  }
  rearrange(work, order, rank);
  work.kept_axes = kept_axes;
}

/// Back ends tile a map over its last two axes, so a transposed input's own last axis goes next to last.
void pair_transposed_axes(step& work) {
  const int last = work.rank - 1;
  for (const step_operand& operand : work.operands) {
    const int fastest = work.fastest_axis(operand);
    if (!operand.data || operand.is_store() || operand.stride(last) == 0 || fastest == last) continue;
    axis_order order{};
    std::iota(order.begin(), order.end(), 0);
    std::rotate(order.begin() + fastest, order.begin() + fastest + 1, order.begin() + last);
    rearrange(work, order, work.rank);
    return;
  }
}

void find_passes(step& work) {
  work.passes = 1, work.may_repeat_last_pass = false, work.cacheable.clear();
  for (instruction& value : work.code) {
    value.passes_before = 0;
    value.per_row = value.opcode != opcode::load || work.is_per_row(work.operands[value.immediate]);
    for (const int input : value.operands()) {
      value.per_row &= work.code[input].per_row;
      value.passes_before = std::max(value.passes_before, work.code[input].passes_before);
    }
    if (value.combines()) {
      value.per_row = value.opcode == opcode::reduce;
      work.passes = std::max<int>(work.passes, ++value.passes_before);
    }
  }
  for (const step_operand& operand : work.operands) {
    if (!operand.is_store() || work.is_per_row(operand)) continue;
    work.passes = std::max(work.passes, work.code[operand.stored_value].passes_before + 1);
  }
  for (const instruction& value : work.code)
    work.may_repeat_last_pass |= is_power_sum(value.reduction) && value.passes_before == work.passes;
}

void find_cacheable_values(step& work) {
  constexpr int cost_of_caching = 4;
  const int last = work.passes - 1;
  const auto with_given = [&](int given) {
    cacheable_value value{given, 0, 0};
    for (int slot = 0;
         given >= 0 && slot < std::min<int>(work.operands.size(), cacheable_value::max_operands); ++slot)
      value.free_operands |= std::uint32_t{work.operands[slot].type == work.code[given].type} << slot;
    for (const int index : instructions_of_pass(work, last, given)) {
      const instruction& needed = work.code[index];
      if (index != given) value.cost += cost_of(work, needed);
      if (needed.opcode == opcode::load && needed.immediate < cacheable_value::max_operands)
        value.free_operands &= ~(1U << needed.immediate);
    }
    return value;
  };
  const int cost_to_beat = with_given(-1).cost - cost_of_caching;
  for (const int given : instructions_of_pass(work, last - 1)) {
    const cacheable_value value = with_given(given);
    if (value.cost < cost_to_beat && value.free_operands != 0)
      work.cacheable.insert(std::ranges::upper_bound(work.cacheable, value.cost, {}, &cacheable_value::cost),
                            value);
  }
}

}  // namespace

int load(step& work, const storage_ptr& data, dtype type, const strided_layout& layout) {
  return add(work, opcode::load, type, slot_for(work, {data, type, layout}));
}

int indexed(step& work, const storage_ptr& data, dtype type, std::int64_t offset, std::int64_t size) {
  return slot_for(work, {.data = data, .type = type, .layout = {.offset = offset}, .indexed_size = size});
}

int constant(step& work, dtype type, const std::byte* value) {
  // Equal constants stay apart, so that the kernel does not depend on their values.
  work.constants.push_back(value);
  return add(work, opcode::constant, type, static_cast<int>(work.constants.size() - 1));
}

int compute(step& work, const node& computed, std::span<const int> inputs, std::span<const int> captured) {
  const dtype type = computed.type;
  const auto operands = static_cast<int>(inputs.size());
  const int captures =
      operands < computed.arity ? add_captures(work, computed.input(operands), captured) : -1;
  const auto reduce = [&](const reduce_node& kind) {
    work.ordered |= kind.reduction == reduce_op::custom;
    // Means of one value along one row have the same divisor, although their constants are apart.
    for (int index = 0; kind.reduction == reduce_op::mean && index < std::ssize(work.code); ++index)
      if (work.code[index].reduction == kind.reduction && work.code[index].inputs[0] == inputs[0])
        return index;
    return add(work, opcode::reduce, type, std::max(kind.function, 0), inputs, kind.reduction, 0, captures);
  };
  const auto scan = [&](const scan_node& kind) {
    return work.scan = add(work, opcode::scan, type, std::max(kind.function, 0), inputs, kind.reduction,
                           kind.is_exclusive, captures);
  };
  return std::visit(
      overloaded{reduce, scan, [&](const apply_node& kind) { return apply(work, kind.op, type, inputs); },
                 [&](const select_node&) { return add(work, opcode::select, type, 0, inputs); },
                 [&](const call_node& kind) {
                   return add(work, opcode::call, type, kind.function, inputs, reduce_op::sum, 0, captures);
                 },
                 [&](const field_node& kind) { return add(work, opcode::field, type, kind.offset, inputs); },
                 [&](const check_index_node&) { return add(work, opcode::check_index, type, 0, inputs); },
                 [&](const gather_node&) { return index_into(work, opcode::gather, computed, inputs); },
                 [&](const search_node& kind) {
                   return index_into(work, opcode::search, computed, inputs, kind.after_equals);
                 },
                 [&](const scatter_node& kind) {
                   return index_into(work, opcode::scatter, computed, inputs,
                                     static_cast<std::uint8_t>(kind.mode));
                 },
                 [&](const compact_node&) { return index_into(work, opcode::compact, computed, inputs); },
                 [&](const auto& /*conversion or view*/) { return convert(work, inputs[0], type); }},
      computed.kind);
}

int combine(step& work, reduce_op reduction, std::span<const int> terms) {
  if (terms.size() == 1) return terms[0];
  const std::size_t half = terms.size() / 2;
  const std::array halves{combine(work, reduction, terms.first(half)),
                          combine(work, reduction, terms.subspan(half))};
  return apply(work, combining_operation(reduction), work.code[terms[0]].type, halves);
}

int select(step& work, int condition, int if_true, int if_false) {
  return add(work, opcode::select, work.code[if_true].type, 0, std::array{condition, if_true, if_false});
}

int repeat(step& work, const step& other, int value, const index_map& map) {
  const instruction& own = other.code[value];
  if (own.opcode == opcode::constant) return constant(work, own.type, other.constants[own.immediate]);
  if (own.opcode == opcode::load) {
    const step_operand& operand = other.operands[own.immediate];
    return load(work, operand.data, own.type, map.place(operand.layout));
  }
  std::array<int, max_function_arity> inputs{};
  for (int position = 0; position < own.arity; ++position)
    inputs[position] = repeat(work, other, own.inputs[position], map);
  return add(work, own.opcode, own.type, own.immediate, {inputs.data(), own.arity});
}

void store(step& work, storage_ptr data, const strided_layout& layout, int value) {
  work.operands.push_back({std::move(data), work.code[value].type, layout, value});
}

int shifted_load(step& work, const node& shifted, const shifted_memory& source, const index_map& map,
                 int fill) {
  return add_shift(work, opcode::shift, shifted, *shifted.as<shift_node>(), shifted.input(0).extents, source,
                   map, fill);
}

void store_part(step& work, const node& part, const shifted_memory& whole, const index_map& map, int value) {
  const part_node& kind = *part.as<part_node>();
  const shifted_memory place{whole.data, kind.place(part.extents.size()).place(whole.layout)};
  if (kind.rotation.moved.none()) return store(work, place.data, map.place(place.layout), value);
  // Each element goes to where the opposite rotation would read it from.
  shift_node opposite = kind.rotation;
  for (int axis = 0; axis < part.extents.size(); ++axis)
    opposite.before[axis] = (part.extents[axis] - opposite.before[axis]) % part.extents[axis];
  const int stored = add_shift(work, opcode::shifted_store, part, opposite, part.extents, place, map, value);
  work.operands.back().stored_value = stored;
}

void finish(step& work, axis_set reduced) {
  if (work.rank == 0) {
    // One element runs as a contiguous array does, and so needs no kernel of its own.
    work.rank = 1;
    work.extents[0] = 1;
    for (step_operand& operand : work.operands) operand.layout.strides[0] = 1;
  }
  work.kept_axes = work.rank - (reduced.any() ? static_cast<int>(reduced.count()) : 0);
  if (work.rank > 1) {
    // A sink takes its elements in row-major order.
    if (work.sink < 0) sort_axes(work, reduced);
    merge_axes(work);
  }
  if (work.reduces()) {
    find_passes(work);
    if (work.passes > 1 && work.scan < 0 && !work.may_repeat_last_pass) find_cacheable_values(work);
  } else if (work.rank > 2 && work.sink < 0) {
    pair_transposed_axes(work);
  }
}

}  // namespace cupric::detail::emit
