// `nanmin` and `nanmax` of an array. A long axis is cut into parts, whose extremes are reduced in turn.
#include "cpu/interpreter/loops.hpp"
#include "cpu/routines/routines.hpp"
#include "cpu/thread_pool.hpp"

namespace cupric::detail::cpu {
namespace {

void find_nan_extremes(const primitives::nan_extreme& op, dtype type, const std::byte* in, std::byte* out) {
  constexpr std::int64_t widest = 2048, shortest = 256;
  const nan_extreme_loops& run = loops().nan_extremes[static_cast<int>(type)][op.is_max];
  const std::int64_t size = byte_size(type), width = std::min(op.inner, widest),
                     bands = divide_up(op.inner, width);
  const std::int64_t height = std::min(op.length, std::max(elements_per_task / width, shortest)),
                     parts = divide_up(op.length, height),
                     per_task = divide_up(elements_per_task, height * width);
  if (op.inner == 1 && parts == 1) {
    return parallel_for(divide_up(op.outer, per_task), [&](std::int64_t task, int /*worker*/) {
      const std::int64_t first = task * per_task;
      run.of_lines(out + first * size, in + first * op.length * size, std::min(per_task, op.outer - first),
                   op.length);
    });
  }
  std::vector<std::byte> partials(parts > 1 ? op.outer * parts * op.inner * size : 0);
  std::byte* const results = parts > 1 ? partials.data() : out;
  for_each_item(
      op.outer * parts * bands, per_task, [] { return 0; },
      [&](int /*state*/, std::int64_t item) {
        const std::int64_t part = item / bands, line = part % parts * height, column = item % bands * width;
        const std::int64_t lines = std::min(height, op.length - line);
        const std::byte* from = in + ((part / parts * op.length + line) * op.inner + column) * size;
        std::byte* to = results + (part * op.inner + column) * size;
        if (op.inner == 1) return run.of_lines(to, from, 1, lines);
        run.of_columns(to, from, lines, op.inner, static_cast<int>(std::min(width, op.inner - column)));
      });
  if (parts > 1) find_nan_extremes({{}, op.is_max, op.outer, parts, op.inner}, type, results, out);
}

}  // namespace

void run(const primitives::nan_extreme& op, routine_call& call) {
  find_nan_extremes(op, call.input(0).type, call.input(0).first_element(), call.output(0).first_element());
}

}  // namespace cupric::detail::cpu
