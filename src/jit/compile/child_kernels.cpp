#include "jit/compile/child_kernels.hpp"

#include <algorithm>

#include "base/scoped_value.hpp"
#include "toolkit/strings.hpp"

namespace cupric::detail::jit {
namespace {

/// Comments and host code count too. Only NVRTC can tell whether the device code does.
bool may_launch(const std::string& text) {
  return toolkit::has_substring(text, "<<<", "launch<", "launch <");
}

}  // namespace

program with_child_kernels(const std::function<program()>& write) {
  program code = write();
  if (code.has_user_code &&
      (may_launch(code.source) || std::ranges::any_of(code.headers, may_launch, &program::header::text))) {
    const scoped_value whole(writes_modules, true);
    code.with_children = std::make_shared<const program>(write());
  }
  return code;
}

}  // namespace cupric::detail::jit
