#include "jit/user_code/child_kernels.hpp"

#include <algorithm>

#include "base/threads/lock.hpp"
#include "jit/user_code/program_writer.hpp"
#include "toolkit/strings.hpp"

namespace cupric::detail::jit {
namespace {

/// Comments and host code count too. Only NVRTC can tell whether the kernel does.
bool may_launch(const std::string& text) {
  return toolkit::has_substring(text, "<<<", "launch<", "launch <");
}

}  // namespace

void add_child_kernels(program& code, const kernel_description& kernel) {
  if (!may_launch(code.source) && std::ranges::none_of(code.headers, may_launch, &program::header::text))
    return;
  const user_code_lock lock;
  // As a module, it keeps every kernel.
  program whole{.name = code.name,
                .entry = code.entry,
                .contract = code.contract,
                .fast_math = code.fast_math,
                .is_module = true};
  translation_unit unit = unit_defining(kernel.name);
  std::vector<type_facts> types;
  for (const kernel_parameter& parameter : std::span(kernel.parameters, kernel.parameter_count))
    types.push_back(parameter.type);
  const std::string checks = layout_checks(unit, types);
  write_unit(whole, unit, "");
  whole.source += checks;
  code.with_children = std::make_shared<const program>(std::move(whole));
}

}  // namespace cupric::detail::jit
