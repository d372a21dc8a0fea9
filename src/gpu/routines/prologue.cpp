#include "gpu/routines/prologue.hpp"

#include <algorithm>

#include "expr/graph/graph.hpp"
#include "gpu/codegen/generator.hpp"
#include "gpu/codegen/kernel_key.hpp"
#include "gpu/schedule/demands.hpp"

namespace cupric::detail::gpu {
namespace {

/// The kernel needs its registers and its time for its own work.
constexpr int most_prologue_loads = 3, most_prologue_cost = 24;

}  // namespace

prologue::prologue(const handle& value)
    : value_(graph::convert(value, value->type, value->extents)),
      goal_{value_.get()},
      graph_({&goal_, 1}),
      planned_(graph_, *value->place) {
  if (planned_.steps.size() == 1 && !work().routine && !work().reduces())
    scheduled_ = schedule_direct(work());
  // The kernel has loops of its own.
  scheduled_.form.unroll = 1, scheduled_.form.unrolls_down = false;
}

bool prologue::gives_packs_of(int width) const {
  const variant& form = scheduled_.form;
  if (form.width != width || form.flat || planned_.results.size() != 1) return false;
  if (work().rank > 2 || (work().rank == 2 && work().extents[1] != value_->extents[1])) return false;
  const demands needs = demands_of(work());
  return needs.loads <= most_prologue_loads && needs.cost <= most_prologue_cost &&
         std::ranges::none_of(work().code, &instruction::is_irregular) &&
         work().lies_in_order(*std::ranges::find_if(work().operands, &step_operand::is_store));
}

int prologue::bytes_read() const {
  int bytes = 0;
  for (const step_operand& operand : work().operands) {
    if (operand.data && !operand.is_store() && !work().is_broadcast(operand))
      bytes += byte_size(operand.type);
  }
  return bytes;
}

std::string prologue::key() const {
  std::string key;
  write_kernel_key(key, work(), scheduled_.form);
  return key;
}

std::string prologue::source() const { return generate_form(work(), scheduled_.form); }

kernel_arguments prologue::arguments(routine_context& on) const {
  for (const step_operand& operand : work().operands) {
    if (operand.data && !operand.is_store()) on.also_read(operand.data);
  }
  return {work(), scheduled_, on.stream(), nullptr, nullptr};
}

}  // namespace cupric::detail::gpu
