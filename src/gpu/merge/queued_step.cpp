#include "gpu/merge/queued_step.hpp"

#include <algorithm>
#include <map>

#include "base/text.hpp"
#include "base/threads/process_state.hpp"
#include "gpu/codegen/generator.hpp"

namespace cupric::detail {

const mergeable_kernel* mergeable_kernel::of(const step& work, const gpu::kernel_config& config) {
  using gpu::kernel_template;
  const bool is_map =
      !work.reduces() && (config.kind == kernel_template::map || config.kind == kernel_template::staged);
  const bool is_reduction =
      config.kind == kernel_template::reduce_rows && !config.cooperative && !config.large_blocks;
  if (!(is_map || is_reduction) || config.wide_index ||
      work.operands.size() > gpu::kernel_arguments::max_storage_extents)
    return nullptr;
  int cost = 0;
  for (const instruction& value : work.code) {
    if ((value.is_irregular() && !value.shifts()) || is_struct(value.type)) return nullptr;
    if (value.arity > 0) cost += cost_of(work, value);
  }
  if (cost > gpu::tuning::small_steps.max_cost) return nullptr;
  const auto is_aligned_iota = [&](const step_operand& each) {
    return access_of(work, each, config) == kernels::access::aligned_iota;
  };
  if (std::ranges::any_of(work.operands, is_aligned_iota)) return nullptr;
  gpu::kernel_config general = config;
  if (config.kind == kernel_template::map) general.width = general.unroll = 1, general.unrolls_rows = false;
  struct all_kernels : std::map<std::pair<int, std::string>, mergeable_kernel> {};
  mergeable_kernel& made = process_state<all_kernels>()[{work.place.index(), gpu::kernel_key(work, general)}];
  if (!made.config_source.empty()) return &made;
  made.kind = config.kind, made.rank = work.rank, made.cost = cost, made.operands.clear();
  for (const step_operand& each : work.operands)
    made.operands.push_back({each.type, each.is_store(), !each.data, each.shift >= 0});
  made.config_source = gpu::generate_config(work, general);
  return &made;
}

std::string mergeable_kernel::config_named(std::string_view name) const {
  constexpr std::string_view opening = "struct config {";
  return std::string(config_source)
      .replace(config_source.find(opening), opening.size(), concat("struct ", name, " {"));
}

}  // namespace cupric::detail
