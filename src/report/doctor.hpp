// The report behind `cupric doctor` and `versioninfo()`.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace cupric::detail::report {

/// A note is something missing or odd that does not stop programs from using the machine's cards.
enum class status { ok, note, problem };

std::string_view to_text(status level);

struct finding {
  std::string topic;
  status level = status::ok;
  std::string text;
  std::string cure = {};
};

using findings = std::vector<finding>;

bool is_healthy(const findings& result);

findings run_checks();
/// `colour` adds a terminal's escape codes.
std::string format(const findings& result, bool colour);

}  // namespace cupric::detail::report
