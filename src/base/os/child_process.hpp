#pragma once

#include <map>
#include <string>
#include <vector>

namespace cupric::detail::os {

using variable_map = std::map<std::string, std::string, std::less<>>;

/// This process's whole environment.
variable_map all_variables();

struct child_result {
  /// The exit code, or 128 plus the signal that ended it.
  int status = 0;
  std::string errors;
};

/// Runs the program at `command[0]` without a shell, and waits. Its stderr is returned. Its stdout goes
/// to our stderr if `show_output`, else to `output_file`. Throws `std::system_error` if it cannot start.
child_result run_child(const std::vector<std::string>& command, const variable_map& variables,
                       bool show_output, const std::string& output_file = "/dev/null");

/// Runs the command in place of this process, searching `PATH`. Throws `std::system_error` if it cannot
/// start.
[[noreturn]] void replace_process(const std::vector<std::string>& command);

/// False if stdout is a file or a pipe.
bool output_is_terminal();

/// Lets a command clean up: from now on, an interrupt that comes while a child runs ends only the child.
void pass_interrupts_to_children();

}  // namespace cupric::detail::os
