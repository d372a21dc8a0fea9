#include "gpu/schedule/carrying.hpp"

#include <algorithm>
#include <bit>

namespace cupric::detail::gpu {
namespace {

/// In instructions.
constexpr int cost_of_carrying = 4;

}  // namespace

void choose_carried(const step& work, unsigned places, variant& form) {
  const int last = work.passes - 1;
  const auto cost_of_last_pass = [&](int given) {
    int cost = 0;
    for (const int index : instructions_of_pass(work, last, given))
      cost += index == given ? 0 : cost_of(work, work.code[index]);
    return cost;
  };
  int least_cost = cost_of_last_pass(-1) - cost_of_carrying;
  for (const int given : instructions_of_pass(work, last - 1)) {
    const int cost = cost_of_last_pass(given);
    if (cost >= least_cost) continue;
    unsigned free = places;
    for (const int index : instructions_of_pass(work, last, given)) {
      const instruction& value = work.code[index];
      if (value.opcode == opcode::load && value.which < most_carriers) free &= ~(1U << value.which);
    }
    for (; free != 0; free &= free - 1) {
      const int slot = std::countr_zero(free);
      if (work.operands[slot].type != work.code[given].type) continue;
      form.carried = static_cast<std::int16_t>(given), form.carrier = static_cast<std::int8_t>(slot);
      least_cost = cost;
      break;
    }
  }
}

}  // namespace cupric::detail::gpu
