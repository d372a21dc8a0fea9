#include "jit/user_program.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "cupric/error.hpp"
#include "jit/digest.hpp"
#include "jit/names.hpp"
#include "jit/sources.hpp"
#include "jit/tokens.hpp"
#include "jit/user_functions.hpp"

namespace cupric::detail::jit {
namespace {

std::string line_directive(int line, std::string_view file) {
  return concat("#line ", line, ' ', quoted_literal(file), '\n');
}

std::string assertion_setting(bool asserts) {
  return concat("#undef NDEBUG\n", asserts ? "" : "#define NDEBUG\n", "#include <cassert>\n");
}

/// The preprocessor made a macro's text one line. Each statement gets a line of its own with that same
/// number, so that an error shows the macro's place and only the offending text.
std::string statement_lines(std::string_view text, int line, std::string_view file) {
  std::string lines;
  const char* start = text.data();
  int parentheses = 0;
  for (const token& piece : tokenize(text)) {
    parentheses += (piece == "(") - (piece == ")");
    const char* end = piece.text.data() + piece.text.size();
    if (end != text.data() + text.size() && (parentheses > 0 || (piece != ";" && piece != "{"))) continue;
    lines += concat(line_directive(line, file), std::string_view(start, end), '\n');
    start = end;
  }
  return lines;
}

/// NVRTC gets files under names of ours, so that it never reads another version from the disk.
std::string header_name(const source& file) { return concat("cupric/user/", digest(file.file), ".cuh"); }

class program_writer {
 public:
  explicit program_writer(program& code) : code_(code) {
    code_.is_users = true;
    code_.source += "\n#include <cupric/kernel.hpp>\n";
  }

  /// Gives the namespace that its blocks went into, as `name::`, if they had to be kept apart.
  std::string add(const source_selection& selection) {
    const auto files = selection.files();
    for (const source* file : files) add_header(*file);
    for (const source* file : files) {
      if (!is_included_by(files, *file) && !has(*file)) write_include(*file, selection.unit_macros());
    }
    const auto blocks = selection.blocks();
    if (!blocks.empty()) code_.source += "namespace cu = ::cupric;\n";
    const bool apart =
        std::any_of(blocks.begin(), blocks.end(), [&](const source* block) { return clashes(*block); });
    std::string scope = apart ? concat("cupric_apart_", ++scopes_, "::") : "";
    if (apart) code_.source += concat("namespace cupric_apart_", scopes_, " {\n");
    for (const source* block : blocks) {
      if (has(*block) && !apart) continue;
      code_.source +=
          assertion_setting(block->asserts) + statement_lines(block->text, block->line, block->file);
      note_variables(*block, scope);
    }
    if (apart) code_.source += "}\n";
    written_.insert(written_.end(), files.begin(), files.end());
    if (!apart) written_.insert(written_.end(), blocks.begin(), blocks.end());
    return scope;
  }

  void add_text(std::string_view text, const std::string& file) {
    const source whole({.text = std::string(text).c_str(), .file = file.c_str(), .line = whole_file});
    add_header(whole);
    write_include(whole, {});
  }

  static std::string layout_check(const type_facts& type) {
    if (type.name == nullptr) return "";
    const std::string name = spelling_of(*type.name);
    const std::string message =
        concat(name, " is laid out differently on the GPU than on the host, where it has size ", type.size,
               " and alignment ", type.alignment, "; give it the same fields on both, and no long double");
    return concat("static_assert(::cupric::detail::has_layout<", name, ", ", type.size, ", ", type.alignment,
                  ", ", type.fields, "U>,\n              ", quoted_literal(message), ");\n");
  }

 private:
  bool has(const source& code) const {
    return std::any_of(written_.begin(), written_.end(),
                       [&](const source* other) { return other->is_same_text(code); });
  }

  static bool includes(const source& file, const source& other, int depth = 0) {
    return depth < 64 &&
           std::any_of(file.included_files.begin(), file.included_files.end(), [&](const auto& entry) {
             const source* next = embedded_file(entry.second, file);
             return next && (next->file == other.file || includes(*next, other, depth + 1));
           });
  }

  /// Of files that include each other, the first is the one to include.
  static bool is_included_by(const std::vector<const source*>& files, const source& file) {
    bool is_earlier = true;
    for (const source* other : files) {
      is_earlier &= other != &file;
      if (other != &file && includes(*other, file) && (is_earlier || !includes(file, *other))) return true;
    }
    return false;
  }

  /// Whether another unit's block, written earlier, defines one of the same names.
  bool clashes(const source& block) const {
    for (const source* other : written_) {
      if (other->is_file() || other->unit == block.unit || has(block)) continue;
      for (const declaration& a : other->names().declarations) {
        for (const declaration& b : block.names().declarations) {
          if (a.is_definition && b.is_definition && a.name == b.name && a.scope == b.scope) return true;
        }
      }
    }
    return false;
  }

  std::string add_toolkit_header(const source& includer, std::string_view spelling) {
    std::string name = concat("cupric/toolkit/", code_.headers.size(), ".cuh");
    const auto line = static_cast<int>(1 + std::count(includer.text.data(), spelling.data(), '\n'));
    code_.headers.push_back({name, concat("#include \"device/language/before_toolkit_header.cuh\"\n",
                                          line_directive(line, includer.file), "#include ", spelling,
                                          "\n#include \"device/language/after_toolkit_header.cuh\"\n")});
    return name;
  }

  void add_header(const source& file) {
    if (has(file)) return;
    std::string text = line_directive(1, file.file);
    const char* copied = file.text.data();
    for (const std::string_view spelling : file.names().includes) {
      const auto path = std::find_if(file.included_files.begin(), file.included_files.end(),
                                     [&](const auto& entry) { return entry.first == spelling; });
      const source* included =
          path == file.included_files.end() ? nullptr : embedded_file(path->second, file);
      const std::string name = included ? header_name(*included) : add_toolkit_header(file, spelling);
      text += concat(std::string_view(copied, spelling.data()), '"', name, '"');
      copied = spelling.data() + spelling.size();
    }
    code_.headers.push_back({header_name(file), concat(text, copied, '\n')});
    note_variables(file, "");
  }

  void write_include(const source& file, std::vector<std::string> macros) {
    code_.source += assertion_setting(file.asserts);
    macros.insert(macros.begin(), file.definitions.begin(), file.definitions.end());
    std::string undefinitions;
    for (const std::string& definition : macros) {
      const std::string name(tokenize(definition).at(0).text);
      // A flag with parameters shows only its own name.
      if (definition == concat(name, ' ', name)) continue;
      code_.source += concat("#define ", definition, '\n');
      undefinitions += concat("#undef ", name, '\n');
    }
    code_.source += concat("#include \"", header_name(file), "\"\n", undefinitions);
  }

  void note_variables(const source& code, const std::string& scope) {
    const auto owner = [&](bool is_internal) {
      const void* holder = is_internal && code.is_block() ? code.unit : code.binary();
      return concat(reinterpret_cast<std::uintptr_t>(holder), ' ', code.is_file() ? code.file : "", ' ');
    };
    for (const declaration& each : code.names().declarations) {
      if (each.is_definition && (each.is_variable || each.is_fixed)) {
        code_.variables[scope + each.scope + each.name] =
            each.is_fixed ? "" : owner(each.is_internal) + each.scope + each.name;
      }
    }
    for (const std::string& word : code.names().mentions)
      code_.owners_of_words.try_emplace(word, owner(true));
  }

  program& code_;
  std::vector<const source*> written_;
  int scopes_ = 0;
};

void select_definition(source_selection& selection, const std::string& name) {
  if (name.find("{lambda") != std::string::npos || name.find(")[") != std::string::npos) {
    throw compile_error(concat("the GPU cannot name ", name,
                               ", whose template arguments include a lambda or a floating-point "
                               "value; pass a struct from device code, or the value as an argument"));
  }
  if (selection.add_definition(name)) return;
  throw compile_error(concat("the GPU has no source for ", name,
                             "; define it inside CUPRIC_DEVICE_CODE(...), or in a .cuh "
                             "file that is named in CMake's cupric_device_code(target file)"));
}

std::string select_types(source_selection& selection, std::span<const type_facts> types) {
  std::string checks = line_directive(1, "layout checks");
  for (const type_facts& type : types) {
    if (type.name) selection.add_mentions(spelling_of(*type.name));
    const std::string check = program_writer::layout_check(type);
    if (checks.find(check) == std::string::npos) checks += check;
  }
  return checks;
}

/// A lambda may stand in a namespace, whose device code it then names without a prefix.
std::string using_directives(const source_selection& selection, std::string_view lambda) {
  name_set bare_words, directives;
  const std::vector<token> tokens = tokenize(lambda);
  for (std::size_t at = 1; at < tokens.size(); ++at) {
    if (tokens[at - 1] != "::" && tokens[at - 1] != ".") bare_words.emplace(tokens[at].text);
  }
  for (const auto& sources : {selection.files(), selection.blocks()}) {
    for (const source* code : sources) {
      for (const declaration& each : code->names().declarations) {
        if (!each.scope.empty() && !each.is_kernel && bare_words.contains(each.name)) {
          directives.insert(concat("using namespace ", each.scope.substr(0, each.scope.size() - 2), ";\n"));
        }
      }
    }
  }
  return join(directives, "");
}

void append_function(program_writer& writer, program& generated, const function_call& call) {
  const user_function& function = function_numbered(call.number);
  const function_description& described = function.description;
  const device_text& lambda = described.text;
  source_selection selection(lambda.text ? lambda.unit : described.name.unit, lambda.unit_name);
  if (lambda.text) {
    selection.add_mentions(lambda.text);
  } else {
    select_definition(selection, function.name);
  }
  const std::span types(described.types, described.arity + 1);
  const std::string checks = select_types(selection, types);
  const std::string apart = writer.add(selection);

  std::vector<std::string> arguments, forwarded;
  for (int position = 1; position <= described.arity; ++position) {
    arguments.push_back(
        concat("::cupric::detail::repack<", spelling_of(*types[position].name), ">(cupric_", position, ')'));
    forwarded.push_back(concat("cupric_", position));
  }
  const std::string scope = concat(apart, call.name, "_scope");
  std::string& text = generated.source;
  text += concat("namespace ", scope, " {\nnamespace cu = ::cupric;\n", checks);
  if (lambda.text) text += using_directives(selection, lambda.text) + assertion_setting(lambda.asserts);
  text += concat(call.signature(), " {\n  const ", spelling_of(*types[0].name), " cupric_result = ");
  text +=
      lambda.text ? concat("[]\n", statement_lines(lambda.text, lambda.line, lambda.file)) : function.name;
  text += concat('(', join(arguments, ", "), ");\n  return ::cupric::detail::repack<", call.types[0],
                 ">(cupric_result);\n}\n}\n");
  text +=
      concat(call.signature(), " { return ", scope, "::", call.name, '(', join(forwarded, ", "), "); }\n");
}

}  // namespace

program kernel_program(const kernel_description& kernel, bool contract) {
  program code{.name = tagged_name(*kernel.name.tag), .contract = contract};
  const std::string signature = spelling_of(*kernel.signature);
  code.entry = concat("static_cast<", signature, ">(&", code.name, ')');
  source_selection selection(kernel.name.unit);
  select_definition(selection, code.name);
  std::vector<type_facts> types;
  for (const kernel_parameter& parameter : std::span(kernel.parameters, kernel.parameter_count))
    types.push_back(parameter.type);
  const std::string checks = select_types(selection, types);
  program_writer(code).add(selection);
  code.source += checks;
  return code;
}

bool is_gpu_only(const kernel_description& kernel) {
  source_selection selection(kernel.name.unit);
  selection.add_definition(tagged_name(*kernel.name.tag));
  return selection.definition() && selection.definition()->is_gpu_only;
}

program text_program(std::string_view text, const std::string& file) {
  program code{.name = "module", .contract = true};
  program_writer(code).add_text(text, file);
  return code;
}

program variable_program(const variable_description& variable) {
  program code{.name = tagged_name(*variable.name.tag)};
  code.entry = concat('&', code.name);
  source_selection selection(variable.name.unit);
  select_definition(selection, code.name);
  const std::string checks = select_types(selection, {&variable.type, 1});
  program_writer(code).add(selection);
  code.source += checks;
  return code;
}

std::string function_call::signature() const {
  std::vector<std::string> parameters;
  for (std::size_t position = 1; position < types.size(); ++position)
    parameters.push_back(concat(types[position], " cupric_", position));
  return concat("__device__ __forceinline__ ", types[0], ' ', name, '(', join(parameters, ", "), ')');
}

void append_functions(program& generated, std::span<const function_call> calls) {
  program_writer writer(generated);
  for (const function_call& call : calls) append_function(writer, generated, call);
}

}  // namespace cupric::detail::jit
