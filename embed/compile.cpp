#include "compile.hpp"

#include <filesystem>
#include <iostream>
#include <sstream>
#include <utility>

#include "adapt.hpp"
#include "base/os/child_process.hpp"
#include "base/os/files.hpp"
#include "base/os/host.hpp"
#include "base/os/utf8_path.hpp"
#include "base/text.hpp"
#include "jit/reading/divergence.hpp"
#include "source_files.hpp"

namespace cupric::detail::embed {
namespace {

namespace fs = std::filesystem;
namespace reading = jit::reading;

struct compiler_call {
  explicit compiler_call(const std::vector<std::string>& command) {
    for (std::size_t at = 1; at < command.size(); ++at) {
      const std::string& argument = command[at];
      const auto value_of = [&](std::string_view option) {
        return argument.size() > option.size() ? argument.substr(option.size())
               : ++at < command.size()         ? command[at]
                                               : "";
      };
      if (argument == "-o") {
        object = value_of("-o");
      } else if (argument == "-MF") {
        dependency_file = value_of("-MF");
      } else if (argument.starts_with("-O")) {
        optimises = argument != "-O0" && argument != "-Og";
      } else if (argument.starts_with("-D")) {
        std::string& flag = flags.emplace_back(value_of("-D"));
        flag.find('=') == std::string::npos ? flag += " 1" : flag.replace(flag.find('='), 1, " ");
      } else if (argument.starts_with("-I") || argument.starts_with("-isystem")) {
        include_folders.push_back(value_of(argument[1] == 'I' ? "-I" : "-isystem"));
      } else if (jit::is_any({jit::token::literal, os::utf8_path(argument).extension().string()},
                             {".cpp", ".cc", ".cxx", ".c++", ".C"})) {
        source_position = at;
      }
    }
  }

  /// 0 if there is none.
  std::size_t source_position = 0;
  bool optimises = false;
  std::string object, dependency_file;
  std::vector<std::string> include_folders;
  /// As `NAME value`.
  std::vector<std::string> flags;
};

class unit_adapter {
 public:
  unit_adapter(const std::vector<std::string>& command, jit::name_set embedded)
      : command_(command), call_(command), embedded_(std::move(embedded)) {
    if (call_.source_position != 0 && !call_.object.empty() &&
        os::is_regular_file(command[call_.source_position]))
      unit_ = add(command[call_.source_position]);
  }

  /// Unset if the command should run as it is.
  std::optional<int> run() {
    const bool needs_adapting =
        std::ranges::any_of(files_, [&](const auto& entry) { return is_adaptable(entry.first); });
    const reading::chosen_branches branches = needs_adapting ? shared_branches() : reading::chosen_branches();
    // A GPU's branch may use what the CPU lacks. The library then refuses the kernels that reach it.
    if (!branches.empty()) {
      if (const auto result = compile(branches); result && result->status == 0) return report(*result);
    }
    const auto result = compile({});
    return result ? std::optional(report(*result)) : std::nullopt;
  }

 private:
  struct file {
    /// As it was first reached, which is what the compiler calls it.
    std::string name, text;
    /// From each `"name"` or `<name>` to a real path.
    std::map<std::string, std::string> includes = {};
  };

  std::string add(const std::string& name) {
    std::string path = os::real_path(name);
    if (files_.contains(path)) return path;
    file& added = files_[path] = {name, read_source(name)};
    // Quicker than reading the tokens, and an include in a comment does no harm.
    const std::string_view text = added.text;
    for (std::size_t at = text.find("include"); at != std::string::npos; at = text.find("include", at + 1)) {
      const std::vector<jit::token> line = jit::tokenize(text.substr(at, text.find('\n', at) - at));
      const std::string_view spelling = jit::included_name(line);
      const std::string found = find_included(spelling, name, call_.include_folders);
      if (!found.empty()) added.includes[std::string(spelling)] = add(found);
    }
    return path;
  }

  bool is_adaptable(const std::string& path) const {
    return embedded_.contains(path) && may_need_adapting(files_.at(path).text);
  }

  /// Those files, and all that include one.
  jit::name_set with_includers(jit::name_set paths) const {
    for (std::size_t known = 0; std::exchange(known, paths.size()) != paths.size();) {
      for (const auto& [path, each] : files_) {
        if (std::ranges::any_of(each.includes,
                                [&](const auto& entry) { return paths.contains(entry.second); }))
          paths.insert(path);
      }
    }
    return paths;
  }

  /// The library reads the code again with the compiler's real macros, so a wrong choice is only refused.
  reading::chosen_branches shared_branches() const {
    const jit::name_set relevant = with_includers(embedded_);
    const auto source_at = [&](const std::string& path) {
      const auto& [key, found] = *files_.find(path);
      return reading::source_text{found.text, key};
    };
    const auto find_file = [&](std::string_view includer,
                               std::string_view name) -> std::optional<reading::source_text> {
      const auto& includes = files_.at(std::string(includer)).includes;
      const auto found = includes.find(std::string(name));
      if (found == includes.end() || !relevant.contains(includer)) return std::nullopt;
      return source_at(found->second);
    };
    reading::reading_input input{call_.flags, {source_at(unit_)}, find_file, {}};
    const bool is_for_windows =
        os::platform.is_windows || std::ranges::any_of(command_, [](const std::string& word) {
          return word.find("-w64-mingw32") != std::string::npos;
        });
    input.flags.emplace_back(is_for_windows ? "_WIN32 1" : "__linux__ 1");
    // A chosen branch may have conditionals of its own.
    for (std::size_t known = SIZE_MAX; std::exchange(known, input.chosen.size()) != input.chosen.size();) {
      const reading::read_code code(input, reading::reference_architecture);
      input.chosen.merge(branches_to_share(code, reading::outline(code.on_cpu)));
      std::erase_if(input.chosen, [&](const auto& entry) { return !embedded_.contains(entry.first.file); });
    }
    return input.chosen;
  }

  /// Unset if the command should run as it is.
  std::optional<os::child_result> compile(const reading::chosen_branches& branches) const {
    // The edited loops compile only if their steps are independent.
    if (call_.optimises) {
      if (auto result = compile_copies(branches, true); result && result->status == 0) return result;
    }
    return compile_copies(branches, false);
  }

  unit_names names_of_unit() const {
    unit_names all;
    for (const auto& [path, each] : files_) all.add(each.text);
    for (const std::string& flag : call_.flags) {
      const reading::words definition = reading::words_of(flag);
      if (!definition.empty()) all.macros.emplace(definition[0].text, definition);
    }
    return all;
  }

  /// Unset if no file changes, or no loop does where they should.
  std::optional<os::child_result> compile_copies(const reading::chosen_branches& branches,
                                                 bool edits_loops) const {
    std::map<std::string, adapted_file> copies;
    jit::name_set changed;
    const auto copy_of = [&](const std::string& path) -> adapted_file& {
      const file& original = files_.at(path);
      return copies.try_emplace(path, original.name, original.text).first->second;
    };
    if (edits_loops) {
      std::optional<unit_names> names;
      for (const auto& [path, original] : files_) {
        if (original.text.find("__global__") == std::string::npos) continue;
        if (!names) names = names_of_unit();
        copy_of(path).replace_stride_loops(*names, embedded_.contains(path));
        if (copy_of(path).is_changed()) changed.insert(path);
      }
      if (changed.empty()) return std::nullopt;
    }
    for (const auto& [path, original] : files_) {
      if (branches.empty() ? !is_adaptable(path) : !embedded_.contains(path)) continue;
      std::map<int, int> own;
      for (const auto& [where, branch] : branches) {
        if (where.file == path) own[where.line] = branch;
      }
      copy_of(path).choose_branches(own, path);
      copy_of(path).replace_cuda_syntax();
      if (copy_of(path).is_changed()) changed.insert(path);
    }
    if (changed.empty()) return std::nullopt;
    changed = with_includers(changed);

    const std::string folder = os::absolute_path(call_.object + ".adapted");
    os::make_folders(folder);
    const auto path_to_read = [&](const std::string& path) -> std::string {
      if (!changed.contains(path)) return os::absolute_path(files_.at(path).name);
      return concat(folder, '/', std::distance(files_.begin(), files_.find(path)), '_',
                    os::utf8_path(path).filename().string());
    };
    const std::string& source = command_[call_.source_position];
    for (const std::string& path : changed) {
      std::map<std::string, std::string> paths;
      for (const auto& [spelling, included] : files_.at(path).includes) {
        if (changed.contains(included) || spelling.starts_with('"')) paths[spelling] = path_to_read(included);
      }
      copy_of(path).redirect_includes(paths);
      // The library knows a unit by its name.
      const std::string naming =
          concat("#undef __BASE_FILE__\n#define __BASE_FILE__ ", quoted_literal(source), '\n');
      os::replace_text(path_to_read(path), (path == unit_ ? naming : "") + copy_of(path).text());
    }

    std::vector<std::string> command = command_;
    command[call_.source_position] = path_to_read(unit_);
    // With no manifest, this program only finds the compiler on PATH and runs it.
    command.insert(command.begin(), {os::program_path(), "--compile", "--"});
    command.insert(command.end(), {"-Wno-builtin-macro-redefined", "-iquote",
                                   fs::absolute(os::utf8_path(source)).parent_path().generic_string()});
    os::child_result result = os::run_child(command, os::all_variables(), true);
    if (result.status == 0) add_dependencies(changed);
    return result;
  }

  /// The compiler has listed only the copies.
  void add_dependencies(const jit::name_set& originals) const {
    std::string rules = os::read_text(call_.dependency_file).value_or("");
    const std::size_t colon = rules.find(": ");
    if (colon == std::string::npos) return;
    for (const std::string& path : originals) rules.insert(colon + 1, ' ' + escaped_for_make(path));
    os::replace_text(os::absolute_path(call_.dependency_file), rules);
  }

  static int report(const os::child_result& result) {
    std::cerr << result.errors;
    return result.status;
  }

  const std::vector<std::string>& command_;
  compiler_call call_;
  jit::name_set embedded_;
  std::string unit_;
  /// By real path.
  std::map<std::string, file> files_;
};

}  // namespace

int compile(const std::vector<std::string>& manifests, const std::vector<std::string>& command) {
  jit::name_set embedded;
  for (const std::string& manifest : manifests) {
    std::istringstream lines(read_source(manifest));
    for (std::string path; std::getline(lines, path);) embedded.insert(path);
  }
  if (!embedded.empty()) {
    if (const std::optional<int> status = unit_adapter(command, std::move(embedded)).run()) return *status;
  }
  os::replace_process(command);
}

}  // namespace cupric::detail::embed
