#include "cpu/interpreter/run_step.hpp"

#include <algorithm>

#include "cpu/interpreter/indexed.hpp"
#include "cpu/interpreter/machine.hpp"
#include "cpu/interpreter/reducer.hpp"
#include "cpu/interpreter/scanner.hpp"
#include "cpu/interpreter/widening_loops.hpp"
#include "cpu/tasks.hpp"

namespace cupric::detail::cpu {
namespace {

constexpr int turned_scratch_bytes = 256 << 10;

void run_map(const program& code) {
  const step& work = code.work;
  const int last = work.rank - 1;
  const bool transposes = work.transposes();
  // A transposed operand needs long runs in both directions, so its tile lies in the second-level cache.
  const int turned_bytes = std::clamp(turned_scratch_bytes / code.slot_count, 16 << 10, 128 << 10);
  const int capacity = transposes ? std::max(2048, turned_bytes / code.widest_element)
                                  : std::min(code.capacity, std::max(1024, 4096 / code.widest_element));
  const int tallest = std::clamp(turned_bytes / 128 / code.widest_element, 64, 512);
  int width =
      within(work.extents[last], transposes ? capacity / within(work.extents[last - 1], tallest) : capacity);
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
    tiles.cut_down(axis, height = within(work.extents[axis], capacity / width));
  }
  for_each_item(
      tiles.count(), divide_up(elements_per_task, height * width),
      [&] { return machine(code, height * width); },
      [&](machine& values, std::int64_t piece) {
        tile area;
        tiles.move(area, piece);
        values.run_pass(0, area);
        values.store(false, area);
      });
}

}  // namespace

void run_step(const step& planned) {
  const std::optional<step> shorter = with_widening_loops(planned);
  const step& work = shorter ? *shorter : planned;
  const program code(work);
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
