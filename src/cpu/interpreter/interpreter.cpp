#include "cpu/interpreter/interpreter.hpp"

#include <algorithm>

#include "cpu/interpreter/accumulator.hpp"
#include "cpu/interpreter/tile_evaluator.hpp"
#include "cpu/thread_pool.hpp"

namespace cupric::detail::cpu {
namespace {

bool has_loop_for_halves(const instruction& wide) {
  return !facts_of(wide.op()).takes.keeps_short_floats &&
         loops().apply[wide.immediate][static_cast<int>(dtype::float16)];
}

/// The same value straight from narrower inputs, if a loop can compute that.
std::optional<instruction> from_narrow_inputs(const step& work, const instruction& value) {
  instruction direct = value;
  if (const instruction* wide = operation_on_halves(work, value); wide && has_loop_for_halves(*wide)) {
    direct = *wide;
    direct.type = dtype::float16;
  } else if (value.opcode != opcode::reduce || value.locates() || raises_elements(value.reduction) ||
             work.code[value.inputs[0]].opcode != opcode::convert) {
    return std::nullopt;
  }
  for (int position = 0; position < (direct.opcode == opcode::reduce ? 1 : direct.arity); ++position)
    direct.inputs[position] = work.code[direct.inputs[position]].inputs[0];
  if (direct.opcode == opcode::reduce && !reduce_loops_for(work, direct)) return std::nullopt;
  return direct;
}

void drop_unused_instructions(step& work) {
  std::vector<bool> is_used(work.code.size());
  for (const step_operand& operand : work.operands) {
    if (operand.is_store()) is_used[operand.stored_value] = true;
  }
  for (std::size_t index = work.code.size(); index-- > 0;) {
    const instruction& value = work.code[index];
    if (value.opcode != opcode::convert && value.opcode != opcode::apply) is_used[index] = true;
    for (const int input : value.operands()) is_used[input] = is_used[input] || is_used[index];
  }
  std::vector<std::int16_t> numbers(work.code.size());
  std::int16_t kept = 0;
  for (std::size_t index = 0; index < work.code.size(); ++index) {
    if (!is_used[index]) continue;
    instruction& value = work.code[numbers[index] = kept++] = work.code[index];
    for (int position = 0; position < value.arity; ++position)
      value.inputs[position] = numbers[value.inputs[position]];
  }
  work.code.resize(kept);
  const auto renumber = [&](int& index) { index = index < 0 ? index : numbers[index]; };
  for (step_operand& operand : work.operands) renumber(operand.stored_value);
  renumber(work.scan);
  renumber(work.sink);
}

/// A plan widens narrow elements in an instruction of its own, and rounds halves in another. This drops them
/// wherever the loop that computes or reduces can convert too. Gives nothing if no loop can.
std::optional<step> with_widening_loops(const step& work) {
  std::optional<step> shorter;
  for (std::size_t index = 0; index < work.code.size(); ++index) {
    const std::optional<instruction> direct = from_narrow_inputs(work, work.code[index]);
    if (!direct) continue;
    if (!shorter) shorter = work;
    shorter->code[index] = *direct;
  }
  if (shorter) drop_unused_instructions(*shorter);
  return shorter;
}

constexpr int transpose_scratch_bytes = 256 << 10;

void run_map(const program& code) {
  const step& work = code.work;
  const int last = work.rank - 1;
  const bool transposes = work.transposes();
  // A transposed operand needs long runs in both directions, so its tile lies in the second-level cache.
  const int transpose_bytes = std::clamp(transpose_scratch_bytes / code.slot_count, 16 << 10, 128 << 10);
  // A tabulated function reads its captures again for each tile, and the slots of its wide indices go unused.
  const int plain_capacity = code.tabulations.empty()
                                 ? std::min(code.capacity, std::max(1024, 4096 / code.widest_element))
                                 : std::min(4 * code.capacity, 4096);
  const int capacity = transposes ? std::max(2048, transpose_bytes / code.widest_element) : plain_capacity;
  const int tallest = std::clamp(transpose_bytes / 128 / code.widest_element, 64, 512);
  int width = tile_side(work.extents[last],
                        transposes ? capacity / tile_side(work.extents[last - 1], tallest) : capacity);
  int height = 1;
  tiling tiles(work, 0, work.rank);
  tiles.cut_across(last, width);
  if (work.rank > 1) {
    int axis = axis_to_cut(work, 0, last);
    // Several whole planes share a tile, one to a line.
    if (axis == last - 1 && axis > 0 && work.size(axis, work.rank) <= capacity / 4) {
      width = tiles.cut_across_runs(static_cast<int>(work.extents[axis]));
      axis = axis_to_cut(work, 0, axis);
    }
    tiles.cut_down(axis, height = tile_side(work.extents[axis], capacity / width));
  }
  for_each_item(
      tiles.count(), divide_up(elements_per_task, height * width),
      [&] { return tile_evaluator(code, height * width); },
      [&](tile_evaluator& values, std::int64_t piece) {
        tile area;
        tiles.move(area, piece);
        if (!values.may_change(area)) return;
        values.run_pass(0, area);
        values.store(false, area);
      });
}

struct kept_program {
  std::uint32_t revision;
  program code;
};

/// A step that recurs keeps its program, unless that depends on which operands share memory.
std::shared_ptr<const kept_program> program_for(const step& work) {
  auto known = std::static_pointer_cast<kept_program>(work.prepared);
  if (known && known->revision == work.revision && &known->code.work == &work) return known;
  known = std::make_shared<kept_program>(kept_program{work.revision, program(work)});
  const bool can_keep = work.revision != 0 && known->code.guard.empty() &&
                        std::ranges::count_if(work.operands, &step_operand::is_store) == 1;
  work.prepared = can_keep ? known : nullptr;
  return known;
}

}  // namespace

void run_step(const step& planned) {
  const std::optional<step> shorter = with_widening_loops(planned);
  const step& work = shorter ? *shorter : planned;
  const std::shared_ptr<const kept_program> kept = program_for(work);
  const program& code = kept->code;
  if (work.scan >= 0) {
    run_scan(code);
  } else if (work.sink >= 0) {
    run_sink(code);
  } else if (work.reduces()) {
    run_reduction(code);
  } else {
    run_map(code);
  }
}

}  // namespace cupric::detail::cpu
