// `probe ROOT ...` runs on the machine whose files lie under ROOT, either as the cupric command or as a
// program that takes the steps of `run_step`.
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <iostream>

#include "cli/command_line.hpp"
#include "cupric/cupric.hpp"
#include "cupric/versioninfo.hpp"
#include "toolkit/compiler.hpp"
#include "toolkit/discover/driver.hpp"
#include "toolkit/discover/nvrtc.hpp"

using namespace cupric::detail;

namespace {

void compile_with(const toolkit::compiler& chosen) {
  const std::string problem = toolkit::try_compiling(chosen.library, chosen.target);
  if (!problem.empty()) throw cupric::error(problem);
  std::cout << "compiled for " << chosen.target << " with " << chosen.version << '\n';
}

bool has_had_children() {
  rusage ended{};
  getrusage(RUSAGE_CHILDREN, &ended);
  return ended.ru_minflt > 0 || waitpid(-1, nullptr, WNOHANG) != -1;
}

// The steps that follow run in the child.
void continue_in_child() {
  std::cout.flush();
  int status = 0;
  if (const pid_t child = fork(); child != 0)
    _exit(waitpid(child, &status, 0) == child ? WEXITSTATUS(status) : 99);
}

void run_step(const std::string& step) {
  const std::string value = step.substr(step.find(':') + 1);
  if (step.starts_with("card:")) compile_with(toolkit::compiler_for_card(std::stoi(value)));
  if (step.starts_with("capability:"))
    compile_with(toolkit::compiler_for_capability({std::stoi(value) / 10, std::stoi(value) % 10}));
  if (step.starts_with("library:")) std::cout << toolkit::library(value).path() << '\n';
  if (step.starts_with("loaded:"))
    std::cout << value << " is at [" << os::loaded_library_path(value) << "]\n";
  if (step.starts_with("preload:")) {
    const os::shared_library loaded(value);
    if (auto* start = loaded.function<int(unsigned)>("cuInit")) start(0);
  }
  if (step == "default") {
    const auto ones = cupric::ones<int>(3);
    std::cout << cupric::sum(ones + ones).item() << " on " << cupric::current_device() << '\n';
  }
  if (step == "children") std::cout << (has_had_children() ? "had children\n" : "no children\n");
  if (step == "fork") continue_in_child();
  if (step == "versioninfo") std::cout << cupric::versioninfo();
}

}  // namespace

int main(int argc, char** argv) {
  toolkit::this_machine().root = argv[1];
  toolkit::this_machine().processor = "x86_64";
  if (argv[2] == std::string_view("cupric")) return cli::run(argc - 2, argv + 2);
  int failures = 0;
  for (int index = 2; index < argc; ++index) {
    try {
      run_step(argv[index]);
    } catch (const cupric::error& failure) {
      std::cout << "error: " << failure.what() << '\n';
      failures = 1;
    }
  }
  return failures;
}
