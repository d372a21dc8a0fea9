// cupric-embed: writes the C++ file that carries .cuh files' text into a program, for NVRTC to compile.
#include <CLI/CLI.hpp>
#include <filesystem>
#include <iostream>
#include <map>

#include "base/os/files.hpp"
#include "base/os/terminal.hpp"
#include "base/os/utf8_path.hpp"
#include "base/text.hpp"
#include "compile.hpp"
#include "cupric/detail/device_source.hpp"
#include "jit/reading/read_code.hpp"
#include "jit/user_code/scanner.hpp"
#include "source_files.hpp"
#include "unit_summary.hpp"

namespace {

namespace fs = std::filesystem;
using namespace cupric::detail;

struct embedded_file {
  std::string text;
  /// From the `"name"` in each `#include` to the file's path.
  std::map<std::string, std::string> includes;
  /// Only includes behind a test for CUDA lead to it.
  bool is_guarded = true;
};

std::string literals(const std::vector<std::string>& texts) {
  std::string list;
  for (const std::string& text : texts) list += quoted_literal(text) + ", ";
  return list + "nullptr";
}

/// It runs before the program's own static objects, which may launch kernels.
std::string registration(int number, std::string_view text, std::string_view path, int line) {
  return concat("__attribute__((init_priority(101))) const cupric::detail::source_registration source_",
                number, "({\n", quoted_literal(text), ",\n", quoted_literal(path), ", ", line,
                ", CUPRIC_ASSERTS, cupric::detail::this_unit, nullptr, cupric_definitions, includes_", number,
                "});\n");
}

class embedder {
 public:
  explicit embedder(std::vector<std::string> include_folders)
      : include_folders_(std::move(include_folders)) {}

  /// Adds a file and those that it includes. Returns its real path.
  std::string add(const std::string& name, bool is_guarded = false) {
    std::string path = os::real_path(name);
    if (files_.contains(path) && (is_guarded || !files_[path].is_guarded)) return path;
    std::string text = embed::read_source(name);
    embedded_file& file = files_[path];
    file.text = text;
    file.is_guarded = is_guarded;
    dependencies_.insert(path);
    const jit::symbol_index names = jit::index_symbols(text);
    for (const auto& [identifier, count] : names.occurrences) identifiers_.insert(identifier);
    shared_symbols_.insert(names.shared_symbols.begin(), names.shared_symbols.end());
    for (const embed::directive& each : embed::directives_of(text)) {
      if (each.keyword.starts_with("if") || each.keyword.starts_with("elif"))
        tested_.insert(each.identifiers.begin(), each.identifiers.end());
      // What is not found may be the toolkit's, or behind a false #if. The compilers will tell.
      const std::string found = embed::find_included(each.included, name, include_folders_);
      if (!found.empty()) file.includes[each.included] = add(found, is_guarded || each.is_behind_cuda_test);
    }
    return path;
  }

  /// Records a translation unit's includes and the macros that it defines for them. Call `add` first.
  void add_unit(const std::string& name) {
    // It may be generated later, or be no C++ at all.
    static const jit::name_set extensions{".cpp", ".cc", ".cxx", ".c++", ".C"};
    if (!os::is_regular_file(name) || !extensions.contains(os::utf8_path(name).extension().string())) return;
    units_[fs::absolute(os::utf8_path(name)).lexically_normal().generic_string()] = read_with_includes(name);
  }

  std::string source(const std::string& anchor) const {
    const embed::unit_summaries summaries(project_, identifiers_);
    std::string text = "// Written by cupric-embed.\n" + definitions(summaries.identifiers());
    int number = 0;
    for (const auto& [name, path] : units_)
      text += concat("static const char* const includes_", ++number, "[] = {\n", summaries.list_for(path),
                     "nullptr};\n");
    text += "#include <cupric/detail/device_source.hpp>\n\nnamespace {\n";
    number = 0;
    for (const auto& [name, path] : units_) text += registration(++number, "", name, unit_summary);
    for (const auto& [path, file] : files_) {
      std::vector<std::string> includes;
      for (const auto& [spelling, included] : file.includes)
        includes.insert(includes.end(), {spelling, included});
      text += concat("const char* const includes_", ++number, "[] = {", literals(includes), "};\n");
      text += registration(number, file.text, path, file.is_guarded ? guarded_file : whole_file);
    }
    text += "}\n" + shared_arrays();
    if (!anchor.empty()) text += concat("extern \"C\" {\nchar ", anchor, ";\n}\n");
    return text;
  }

  /// For `--compile`.
  std::string manifest() const {
    std::string paths;
    for (const auto& [path, file] : files_) paths += path + '\n';
    return paths;
  }

  /// In Make's syntax.
  std::string dependencies(const std::string& output) const {
    std::string text = embed::escaped_for_make(output) + ':';
    for (const std::string& path : dependencies_) text += ' ' + embed::escaped_for_make(path);
    return text + '\n';
  }

 private:
  std::string read_with_includes(const std::string& name) {
    std::string path = os::real_path(name);
    if (project_.contains(path)) return path;
    dependencies_.insert(path);
    embed::project_file& file =
        project_.try_emplace(path, path, embed::read_source(name), files_.contains(path)).first->second;
    for (embed::directive& each : file.directives) {
      const std::string found = embed::find_included(each.included, name, include_folders_);
      each.included = found.empty() ? "" : read_with_includes(found);
    }
    return path;
  }

  /// Of the compiler's own macros: the platform's, and others such as `__AVX2__` that a file tests.
  bool describes_host(std::string_view name) const {
    const auto begins = [&](std::string_view start) { return name.starts_with(start); };
    const std::initializer_list<std::string_view> same_on_gpu{"__has_", "__cpp_", "__cplusplus", "__LINE__",
                                                              "__COUNTER__"};
    return jit::reading::is_platform_macro(name) ||
           (tested_.contains(name) && std::ranges::none_of(same_on_gpu, begins));
  }

  /// Before any header, an identifier is a macro only if the compiler or a `-D` flag made it one.
  std::string definitions(const jit::name_set& identifiers) const {
    static const jit::name_set not_flags{"and",   "and_eq", "bitand", "bitor",       "compl", "defined",
                                         "not",   "not_eq", "or",     "or_eq",       "xor",   "xor_eq",
                                         "linux", "unix",   "NDEBUG", "_GNU_SOURCE", "_LP64", "_Pragma"};
    std::string text =
        "#define CUPRIC_SPELLED(...) #__VA_ARGS__\n#define CUPRIC_EXPANDED(...) CUPRIC_SPELLED(__VA_ARGS__)\n"
        "static const char* const cupric_definitions[] = {\n";
    for (const std::string& identifier : identifiers) {
      const bool is_plain =
          std::all_of(identifier.begin(), identifier.end(), [](unsigned char c) { return c < 0x80; });
      if ((identifier.starts_with("__") && !describes_host(identifier)) || not_flags.contains(identifier) ||
          !is_plain)
        continue;
      text += concat("#ifdef ", identifier, "\n\"", identifier, " \" CUPRIC_EXPANDED(", identifier,
                     "),\n#endif\n");
    }
    return text + "nullptr};\n";
  }

  std::string shared_arrays() const {
    if (shared_symbols_.empty()) return "";
    std::string text = "#include <cupric/detail/extern_shared.hpp>\n";
    int number = 0;
    for (const std::string& symbol : shared_symbols_) {
      const std::string initialiser =
          symbol.starts_with("_ZN") ? "_ZTH" + symbol.substr(2) : concat("_ZTH", symbol.size(), symbol);
      text += concat("CUPRIC_EXTERN_SHARED(", ++number, ", ", quoted_literal(symbol), ", ",
                     quoted_literal(initialiser), ")\n");
    }
    return text;
  }

  std::vector<std::string> include_folders_;
  std::map<std::string, embedded_file> files_;
  /// From the name of each to its real path.
  std::map<std::string, std::string> units_;
  embed::project project_;
  jit::name_set identifiers_, tested_, shared_symbols_, dependencies_;
};

}  // namespace

int main(int argc, char** argv) try {
  std::vector<std::string> given = os::utf8_arguments(argc, argv);
  given.erase(given.begin());
  // The compiler's options must not be parsed as ours.
  if (!given.empty() && given[0] == "--compile") {
    const auto dashes = std::ranges::find(given, "--");
    if (given.end() - dashes < 2)
      throw std::runtime_error("--compile takes manifests, then --, then the compiler's command");
    return embed::compile({given.begin() + 1, dashes}, {dashes + 1, given.end()});
  }
  CLI::App command(
      "Writes a C++ file that carries device code into a program. Compile it with the program's own flags.",
      "cupric-embed");
  std::vector<std::string> files, include_folders, units;
  std::string output, dependency_file, manifest, anchor;
  command.add_option("files", files, "The .cuh files; those that they include are found")->required();
  command.add_option("-o,--output", output, "The file to write")->required();
  command.add_option("-I", include_folders, "A folder to look for included files in")
      ->allow_extra_args(false);
  command.add_option("-u,--unit", units, "A .cpp file of the program, to learn which files it includes")
      ->allow_extra_args(false);
  command.add_option("--depfile", dependency_file, "Also list the files read, for Make or Ninja");
  command.add_option("--anchor", anchor,
                     "A symbol to define, by which a linker can be told to keep the result");
  command.add_option("--manifest", manifest, "Also list the embedded files, for --compile");
  command.footer(
      "cupric-embed --compile MANIFEST... -- COMPILER ARGUMENT...\n"
      "compiles one .cpp file (-c, -o), with the GPU's branches of #if and with <<<...>>> in those files.");
  try {
    command.parse(std::vector(given.rbegin(), given.rend()));
  } catch (const CLI::ParseError& failure) {
    return command.exit(failure);
  }
  embedder embedded(include_folders);
  for (const std::string& file : files) embedded.add(file);
  for (const std::string& unit : units) embedded.add_unit(unit);
  if (!manifest.empty()) os::replace_text(os::absolute_path(manifest), embedded.manifest());
  os::replace_text(os::absolute_path(output), embedded.source(anchor));
  if (!dependency_file.empty())
    os::replace_text(os::absolute_path(dependency_file), embedded.dependencies(output));
} catch (const std::exception& failure) {
  std::cerr << "cupric-embed: " << failure.what() << '\n';
  return 1;
}
