// cupric-embed: writes the C++ file that carries .cuh files' text into a program, for NVRTC to compile.
#include <CLI/CLI.hpp>
#include <filesystem>
#include <iostream>
#include <map>

#include "base/folders.hpp"
#include "base/text.hpp"
#include "cupric/detail/device_source.hpp"
#include "jit/outline.hpp"
#include "jit/tokens.hpp"

namespace {

namespace fs = std::filesystem;
using namespace cupric::detail;

struct embedded_file {
  std::string text;
  /// From the `"name"` in each `#include` to the file's path.
  std::map<std::string, std::string> includes;
};

struct unit_facts {
  std::vector<std::string> macros, includes;
};

std::string read(const std::string& name) {
  const auto text = os::is_regular_file(name) ? os::read_text(name) : std::nullopt;
  if (!text) throw std::runtime_error(concat("cannot read ", name, "; check its name and permissions"));
  if (text->find('\0') != std::string::npos)
    throw std::runtime_error(concat(name, " is not plain text; save it as UTF-8"));
  // A byte-order mark is valid only at the very start, where NVRTC will not find this text.
  return text->substr(text->starts_with("\xef\xbb\xbf") ? 3 : 0);
}

std::string literals(const std::vector<std::string>& texts) {
  std::string list;
  for (const std::string& text : texts) list += quoted_literal(text) + ", ";
  return list + "nullptr";
}

/// It runs before the program's own static objects, which may launch kernels.
std::string registration(int number, std::string_view text, std::string_view path, int line,
                         std::string_view definitions) {
  return concat("__attribute__((init_priority(101))) const cupric::detail::source_registration source_",
                number, "({\n", quoted_literal(text), ",\n", quoted_literal(path), ", ", line,
                ", CUPRIC_ASSERTS, cupric::detail::this_unit, nullptr, ", definitions, ", includes_", number,
                "});\n");
}

class embedder {
 public:
  explicit embedder(std::vector<std::string> include_folders)
      : include_folders_(std::move(include_folders)) {}

  /// With the files that it includes. Gives its real path.
  std::string add(const std::string& name) {
    std::string path = os::real_path(name);
    if (files_.contains(path)) return path;
    std::string text = read(name);
    embedded_file& file = files_[path];
    file.text = std::move(text);
    dependencies_.insert(path);
    const jit::outline names = jit::outline_of(file.text);
    words_.insert(names.mentions.begin(), names.mentions.end());
    shared_symbols_.insert(names.shared_symbols.begin(), names.shared_symbols.end());
    for (const std::string_view spelling : names.includes) {
      // What is not found may be the toolkit's, or behind a false #if. The compilers will tell.
      const std::string found = find(spelling, fs::path(name).parent_path());
      if (!found.empty()) file.includes[std::string(spelling)] = add(found);
    }
    return path;
  }

  /// Notes which files a translation unit includes, and the macros that it defines for them. Add those first.
  void add_unit(const std::string& name) {
    // It may be generated later, or be no C++ at all.
    static const jit::name_set extensions{".cpp", ".cc", ".cxx", ".c++", ".C"};
    if (!os::is_regular_file(name) || !extensions.contains(fs::path(name).extension().string())) return;
    unit_reader reader{units_[fs::absolute(name).lexically_normal()]};
    follow(name, reader);
  }

  std::string source(const std::string& anchor) const {
    std::string text = "// Written by cupric-embed.\n" + definitions();
    text += "#include <cupric/detail/device_source.hpp>\n\nnamespace {\n";
    int number = 0;
    for (const auto& [path, file] : files_) {
      std::vector<std::string> includes;
      for (const auto& [spelling, included] : file.includes)
        includes.insert(includes.end(), {spelling, included});
      text += concat("const char* const includes_", ++number, "[] = {", literals(includes), "};\n");
      text += registration(number, file.text, path, whole_file, "cupric_definitions");
    }
    for (const auto& [path, unit] : units_) {
      ++number;
      text += concat("const char* const macros_", number, "[] = {", literals(unit.macros),
                     "};\nconst char* const includes_", number, "[] = {", literals(unit.includes), "};\n",
                     registration(number, "", path, unit_summary, concat("macros_", number)));
    }
    text += "}\n" + shared_arrays();
    if (!anchor.empty()) text += concat("extern \"C\" {\nchar ", anchor, ";\n}\n");
    return text;
  }

  /// In Make's syntax.
  std::string dependencies(const std::string& output) const {
    const auto escaped = [](const std::string& path) {
      std::string text;
      for (const char c : path) text += concat(c == ' ' || c == '#' ? "\\" : c == '$' ? "$" : "", c);
      return text;
    };
    std::string text = escaped(output) + ':';
    for (const std::string& path : dependencies_) text += ' ' + escaped(path);
    return text + '\n';
  }

 private:
  struct unit_reader {
    unit_facts& facts;
    jit::name_set visited = {};
    std::vector<std::string> pending_macros = {};
  };

  void follow(const std::string& name, unit_reader& reader) {
    const std::string path = os::real_path(name);
    if (!reader.visited.insert(path).second) return;
    dependencies_.insert(path);
    const std::string text = read(name);
    const bool is_embedded = files_.contains(path);
    if (is_embedded) reader.facts.macros = reader.pending_macros;
    reader.facts.includes.insert(reader.facts.includes.end(), {jit::file_signature(path, text), path});
    const jit::outline names = jit::outline_of(text);
    for (std::size_t position = 0; position <= names.includes.size(); ++position) {
      for (const auto& [includes_before, macro] : names.plain_macros) {
        const bool matters =
            includes_before == position && !is_embedded && words_.contains(jit::tokenize(macro)[0].text);
        if (matters) reader.pending_macros.emplace_back(macro);
      }
      const std::string found = position < names.includes.size()
                                    ? find(names.includes[position], fs::path(name).parent_path())
                                    : "";
      if (!found.empty()) follow(found, reader);
    }
  }

  /// Angle brackets lead only to the project's own folders.
  std::string find(std::string_view bracketed, const fs::path& beside) const {
    const bool is_quoted = bracketed.starts_with('"');
    const std::string_view spelling = bracketed.substr(1, bracketed.size() - 2);
    if (spelling.starts_with("cupric/")) return "";
    if (is_quoted && os::is_regular_file(beside / spelling)) return beside / spelling;
    for (const std::string& name : include_folders_) {
      const fs::path folder = name;
      const bool is_toolkit = os::is_regular_file(folder / "cuda_runtime_api.h") || name.ends_with("/cccl");
      const bool is_foreign =
          is_toolkit ||
          (!is_quoted && (name.starts_with("/usr/include") || name.starts_with("/usr/local/include")));
      if (!is_foreign && os::is_regular_file(folder / spelling)) return folder / spelling;
    }
    return "";
  }

  /// Before any header, a word is a macro only if a flag made it one, however the build gave that flag.
  std::string definitions() const {
    static const jit::name_set not_flags{"and",   "and_eq", "bitand", "bitor",       "compl", "defined",
                                         "not",   "not_eq", "or",     "or_eq",       "xor",   "xor_eq",
                                         "linux", "unix",   "NDEBUG", "_GNU_SOURCE", "_LP64", "_Pragma"};
    std::string text =
        "#define CUPRIC_SPELLED(...) #__VA_ARGS__\n#define CUPRIC_EXPANDED(...) CUPRIC_SPELLED(__VA_ARGS__)\n"
        "static const char* const cupric_definitions[] = {\n";
    for (const std::string& word : words_) {
      const bool is_plain = std::all_of(word.begin(), word.end(), [](unsigned char c) { return c < 0x80; });
      if (word.starts_with("__") || not_flags.contains(word) || !is_plain) continue;
      text += concat("#ifdef ", word, "\n\"", word, " \" CUPRIC_EXPANDED(", word, "),\n#endif\n");
    }
    return text + "nullptr};\n";
  }

  /// On the CPU, every `extern __shared__` array is one thread-local buffer. Compilers also call a function
  /// to initialise a thread-local that they cannot see, so each gets one that does nothing.
  std::string shared_arrays() const {
    if (shared_symbols_.empty()) return "";
    std::string text = concat("extern \"C\" {\nalignas(128) static __thread char cupric_shared[",
                              most_shared_bytes, "] __asm__(\"cupric_shared\");\n");
    int number = 0;
    for (const std::string& symbol : shared_symbols_) {
      const std::string initialiser =
          symbol.starts_with("_ZN") ? "_ZTH" + symbol.substr(2) : concat("_ZTH", symbol.size(), symbol);
      text += concat("extern __thread char cupric_shared_", ++number, '[', most_shared_bytes, "] __asm__(",
                     quoted_literal(symbol),
                     ") __attribute__((weak, alias(\"cupric_shared\"), visibility(\"default\")));\n");
      text += concat("__attribute__((weak, visibility(\"default\"))) void cupric_start_", number,
                     "() __asm__(", quoted_literal(initialiser), ");\nvoid cupric_start_", number, "() {}\n");
    }
    return text +
           "__attribute__((weak, visibility(\"default\"))) void* cupric_extern_shared() { return "
           "cupric_shared; }\n}\n";
  }

  std::vector<std::string> include_folders_;
  std::map<std::string, embedded_file> files_;
  std::map<std::string, unit_facts> units_;
  jit::name_set words_, shared_symbols_, dependencies_;
};

}  // namespace

int main(int argc, char** argv) {
  CLI::App command(
      "Writes a C++ file that carries device code into a program. Compile it with the program's own flags.",
      "cupric-embed");
  std::vector<std::string> files, include_folders, units;
  std::string output, dependency_file, anchor;
  command.add_option("files", files, "The .cuh files; those that they include are found")->required();
  command.add_option("-o,--output", output, "The file to write")->required();
  command.add_option("-I", include_folders, "A folder to look for included files in")
      ->allow_extra_args(false);
  command.add_option("-u,--unit", units, "A .cpp file of the program, to learn which files it includes")
      ->allow_extra_args(false);
  command.add_option("--depfile", dependency_file, "Also list the files read, for Make or Ninja");
  command.add_option("--anchor", anchor,
                     "A symbol to define, by which a linker can be told to keep the result");
  CLI11_PARSE(command, argc, argv);
  try {
    embedder embedded(include_folders);
    for (const std::string& file : files) embedded.add(file);
    for (const std::string& unit : units) embedded.add_unit(unit);
    os::replace_text(os::absolute_path(output), embedded.source(anchor));
    if (!dependency_file.empty())
      os::replace_text(os::absolute_path(dependency_file), embedded.dependencies(output));
  } catch (const std::exception& failure) {
    std::cerr << "cupric-embed: " << failure.what() << '\n';
    return 1;
  }
}
