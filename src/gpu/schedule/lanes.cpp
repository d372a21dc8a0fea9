// Chooses how threads share a staged box, by counting what a warp would do.
#include <algorithm>
#include <bit>
#include <cmath>

#include "gpu/schedule/staging.hpp"

namespace cupric::detail::gpu {
namespace {

constexpr int longest_unrolled_row = 16;
constexpr int bank_count = 32, bank_bytes = 4;
/// In instructions. A multiprocessor issues four in the time that its memory takes for one transaction.
constexpr int cost_of_a_transaction = 3, cost_of_a_line = 20, cost_of_a_loop = 4, cost_of_a_shuffle = 8,
              cost_of_a_barrier = 25;

/// How many transactions the first warp's first access to an operand takes.
int transactions(const step& work, const staging& staged, int slot, const lane_choice& choice) {
  const step_operand& operand = work.operands[slot];
  const box_shape& box = staged.box;
  const int* pitch = staged.operands[slot].pitch;
  const bool has_room = std::any_of(pitch, pitch + kernels::box_rank, [](int bytes) { return bytes != 0; });
  const int size = byte_size(operand.type), across = choice.lanes_adjacent ? choice.lanes : choice.slots;
  std::vector<std::int64_t> units;
  for (int thread = 0; thread < warp_size; ++thread) {
    const int x = thread % across, y = thread / across, far = (choice.lanes_adjacent ? y : x) * choice.spread;
    const int line = far % choice.slots + far / choice.slots;
    const std::array at{choice.lanes_adjacent ? x : y, line % box.extent(kernels::inner),
                        line / box.extent(kernels::inner)};
    // A staged step's operands are seldom aligned.
    std::int64_t byte = size;
    for (int side = 0; side < kernels::box_rank; ++side) {
      if (box.axes[side] >= 0)
        byte += at[side] * (has_room ? pitch[side] : std::abs(operand.stride(box.axes[side])) * size);
    }
    for (int part = 0; part < size; part += bank_bytes)
      units.push_back((byte + part) / (has_room ? bank_bytes : kernels::sector_bytes));
  }
  std::ranges::sort(units);
  units.erase(std::unique(units.begin(), units.end()), units.end());
  if (!has_room) return static_cast<int>(units.size()) * (operand.is_store() ? 2 : 1);
  std::array<int, bank_count> words{};
  for (const std::int64_t word : units) ++words[word % bank_count];
  return std::ranges::max(words);
}

double cost_of(const step& work, const demands& needs, const staging& staged, const variant& form,
               const lane_choice& choice) {
  int per_element = needs.cost / work.passes, per_line = cost_of_a_line;
  for (int slot = 0; slot < std::ssize(work.operands); ++slot) {
    const step_operand& operand = work.operands[slot];
    if (!operand.data) continue;
    const int accesses = cost_of_a_transaction * transactions(work, staged, slot, choice);
    if (operand.stride(staged.box.axes[kernels::walked]) == 0) {
      per_line += accesses;
    } else {
      per_element += accesses + 1;
      per_line += 4;
    }
  }
  if (work.reduces()) {
    const int steps = std::bit_width(static_cast<unsigned>(choice.lanes - 1));
    per_line += steps * (choice.lanes_adjacent ? cost_of_a_shuffle : cost_of_a_barrier) * form.resident;
    if (choice.lanes > warp_size && form.resident) per_line += 2 * cost_of_a_barrier;
  }
  const std::int64_t elements = divide_up(staged.box.extent(kernels::walked), choice.lanes);
  const std::int64_t loops = elements / form.unroll + elements % form.unroll;
  return static_cast<double>(divide_up(staged.box.lines(), choice.slots) *
                             (per_line + elements * per_element + loops * cost_of_a_loop));
}

}  // namespace

bool unrolls_rows(const step& work, const demands& needs, const lane_choice& choice) {
  return work.passes > 1 && choice.lanes == 1 && work.row_length() <= longest_unrolled_row &&
         work.row_length() * needs.cost <= 2 * code_budget;
}

lane_choice choose_lanes(const step& work, const demands& needs, const staging& staged, const variant& form,
                         int threads) {
  const int lines = staged.box.lines();
  lane_choice best{.cost = HUGE_VAL};
  const auto consider = [&](int lanes, int slots, bool lanes_adjacent) {
    if (!form.resident && slots * form.rows_each < lines) return;
    for (int spread = 1; spread <= 4 && slots % spread == 0; spread *= 2) {
      lane_choice choice{lanes, slots, lanes_adjacent, spread};
      choice.cost =
          cost_of(work, needs, staged, form, choice) * (unrolls_rows(work, needs, choice) ? 0.75 : 1);
      if (choice.cost < best.cost) best = choice;
    }
  };
  for (int lanes = 1; lanes <= threads; lanes *= 2) consider(lanes, threads / lanes, true);
  // Totals meet along y in an array of the usual size.
  if (work.reduces() && threads > usual_block_size) return best;
  for (int most = threads; most > 1; most /= 2) {
    const auto slots = static_cast<int>(divide_up(lines, divide_up(lines, most)));
    consider(threads / slots, slots, false);
    const auto spreadable = static_cast<int>(divide_up(slots, 4) * 4);
    consider(threads / spreadable, spreadable, false);
  }
  return best;
}

}  // namespace cupric::detail::gpu
