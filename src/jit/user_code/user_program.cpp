#include "jit/user_code/user_program.hpp"

#include <algorithm>
#include <deque>
#include <map>

#include "base/text.hpp"
#include "base/threads/lock.hpp"
#include "cupric/error.hpp"
#include "jit/compile/disk_cache.hpp"
#include "jit/user_code/demangle.hpp"
#include "jit/user_code/scanner.hpp"
#include "jit/user_code/strip_kernels.hpp"
#include "jit/user_code/translation_unit.hpp"
#include "jit/user_code/user_functions.hpp"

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

/// NVRTC gets files under generated names, so that it never reads another version from the disk.
std::string header_name(const source& file) { return concat("cupric/user/", digest(file.file), ".cuh"); }

/// Of `#define NAME value` or `#undef NAME`.
std::string_view macro_name(std::string_view directive) { return tokenize(directive.substr(1)).at(1).text; }

/// Skips function-like `-D` macros, which expand to their own name here and so cannot be passed on.
std::vector<std::string> flag_directives(const std::vector<std::string>& flags) {
  std::vector<std::string> directives;
  for (const std::string& flag : flags) {
    const std::string_view name = tokenize(flag).at(0).text;
    if (flag != concat(name, ' ', name)) directives.push_back("#define " + flag);
  }
  return directives;
}

std::string layout_checks(translation_unit& unit, std::span<const type_facts> types) {
  std::string checks = line_directive(1, "layout checks");
  for (const type_facts& type : types) {
    if (type.name == nullptr) continue;
    const std::string name = demangled_name(*type.name);
    unit.guess_files(index_symbols(name));
    const std::string message =
        concat(name, " is laid out differently on the GPU than on the host, where it has size ", type.size,
               " and alignment ", type.alignment, "; give it the same fields on both, and no long double");
    const std::string check =
        concat("static_assert(::cupric::detail::has_layout<", name, ", ", type.size, ", ", type.alignment,
               ", ", type.fields, "U>,\n              ", quoted_literal(message), ");\n");
    if (checks.find(check) == std::string::npos) checks += check;
  }
  return checks;
}

class program_writer {
 public:
  /// What is written in place of a lambda's source, by that source.
  using lambda_texts = std::map<const source*, std::string>;

  explicit program_writer(program& code) : code_(code) {
    code_.has_user_code = true;
    code_.source += "\n#include <cupric/kernel.hpp>\n";
  }

  /// Adds a unit and those that it links to. Kernels other than `kernel` may be left undefined.
  void add(const translation_unit& unit, std::string_view kernel, const lambda_texts& lambdas = {}) {
    std::vector<translation_unit> units = unit.linked_units();
    units.insert(units.begin(), unit);
    kernel_ = kernel;
    if (!kernel.empty()) code_.source += concat("#define CUPRIC_LAUNCHES_", kernel, " , CUPRIC_KEEP\n");
    for (const translation_unit& each : units) collect_macros(each);
    for (const translation_unit& each : units) write_unit(each, lambdas);
  }

  void add_text(std::string_view text, const std::string& file) {
    const source whole({.text = std::string(text).c_str(), .file = file.c_str(), .line = whole_file});
    code_.is_module = true;
    add_header(whole);
    code_.source += concat(assertion_setting(true), "#include \"", header_name(whole), "\"\n");
  }

 private:
  void collect_macros(const translation_unit& unit) {
    for (const source* code : unit.sources()) {
      may_strip_ &= !has_unsafe_macros(code->text);
      macros_.insert(code->symbols().macros.begin(), code->symbols().macros.end());
      for (const auto& [identifier, count] : code->symbols().occurrences) identifiers_.insert(identifier);
      for (const std::string& flag : flag_directives(code->definitions)) macros_.emplace(macro_name(flag));
    }
    std::vector<std::string> directives = flag_directives(unit.flags());
    for (const translation_unit::piece& each : unit.pieces()) {
      if (!each.code) directives.push_back(each.directive);
    }
    // The unit's macros that its device code uses, directly or through others.
    for (std::size_t known = 0; known != identifiers_.size();) {
      known = identifiers_.size();
      for (const std::string& directive : directives) {
        if (!identifiers_.contains(macro_name(directive))) continue;
        may_strip_ &= !has_unsafe_macros(directive);
        macros_.emplace(macro_name(directive));
        for (const token& identifier : tokenize(std::string_view(directive).substr(1)))
          identifiers_.emplace(identifier.text);
      }
    }
  }

  void write_unit(const translation_unit& unit, const lambda_texts& lambdas) {
    source_list unwritten = unit.sources();
    std::erase_if(unwritten, [&](const source* code) { return is_written(*code); });
    const std::string renaming = written_.empty() ? "" : concat("_cupric", ++linked_, '_');
    name_set defined;
    const auto write_directive = [&](const std::string& directive) {
      if (!identifiers_.contains(macro_name(directive))) return;
      code_.source += directive + '\n';
      defined.emplace(macro_name(directive));
    };
    for (const std::string& name : clashing_names(unit, unwritten))
      write_directive(concat("#define ", name, ' ', name, renaming));
    for (const std::string& flag : flag_directives(unit.flags())) write_directive(flag);
    for (const source* code : unwritten) {
      if (code->is_file()) add_header(*code);
      code_.variables.add(code->symbols(), unit.number(), unit.binary(), renaming);
    }
    for (const auto& [code, directive] : unit.pieces()) {
      if (!code) {
        write_directive(directive);
      } else if (const auto lambda = lambdas.find(code); lambda != lambdas.end()) {
        code_.source += assertion_setting(code->asserts) + lambda->second;
      } else if (code->is_file() && !is_written(*code)) {
        write_include(*code, defined);
      } else if (!is_written(*code)) {
        code_.source += concat(assertion_setting(code->asserts), "namespace cu = ::cupric;\n",
                               statement_lines(stripped(*code), code->line, code->file));
      }
    }
    for (const std::string& name : defined) code_.source += concat("#undef ", name, '\n');
    written_.insert(written_.end(), unwritten.begin(), unwritten.end());
  }

  bool is_written(const source& code) const { return has_text_of(written_, code); }

  /// What a linked unit defines, and an earlier one defines too in code that the two do not share.
  name_set clashing_names(const translation_unit& unit, const source_list& unwritten) const {
    name_set earlier, clashing;
    const source_list shared = unit.sources();
    for (const source* code : written_) {
      if (has_text_of(shared, *code)) continue;
      for (const declaration& each : code->symbols().declarations) {
        if (each.is_definition) earlier.insert(each.qualified_name());
      }
    }
    for (const source* code : unwritten) {
      for (const declaration& each : code->symbols().declarations) {
        if (each.is_definition && each.name != "operator" && earlier.contains(each.qualified_name()))
          clashing.insert(each.name);
      }
    }
    return clashing;
  }

  std::string stripped(const source& code) const {
    return may_strip_ && !code_.is_module ? strip_other_kernels(code.text, kernel_, macros_) : code.text;
  }

  std::string add_toolkit_header(const source& includer, int line, std::string_view spelling) {
    if (is_empty_stub_header(spelling.substr(1, spelling.size() - 2))) return "cupric/kernel.hpp";
    std::string name = concat("cupric/toolkit/", code_.headers.size(), ".cuh");
    // A header that is not installed stops only the code that uses it.
    const bool is_optional = !code_.is_module && !includer.symbols().occurrences.contains(kernel_);
    code_.headers.push_back(
        {name, concat("#include \"device/language/before_toolkit_header.cuh\"\n", "#if ",
                      is_optional ? concat("__has_include(", spelling, ')') : "1", '\n',
                      line_directive(line, includer.file), "#include ", spelling,
                      "\n#endif\n#include \"device/language/after_toolkit_header.cuh\"\n")});
    return name;
  }

  void add_header(const source& file) {
    const std::string kept = stripped(file);
    std::string text = line_directive(1, file.file);
    const char* copied = kept.data();
    for (const token& piece : tokenize(kept)) {
      const std::string_view spelling = included_name(directive_tokens(piece));
      if (spelling.empty()) continue;
      const auto path =
          std::ranges::find_if(file.includes, [&](const auto& entry) { return entry.first == spelling; });
      const source* included = path == file.includes.end() ? nullptr : embedded_file(path->second, file);
      const auto line = static_cast<int>(1 + std::count(kept.data(), spelling.data(), '\n'));
      const std::string name = included ? header_name(*included) : add_toolkit_header(file, line, spelling);
      text += concat(std::string_view(copied, spelling.data()), '"', name, '"');
      copied = spelling.data() + spelling.size();
    }
    code_.headers.push_back({header_name(file), concat(text, copied, '\n')});
  }

  /// A file of another CMake target also gets that target's flags, where the unit has none of their name.
  void write_include(const source& file, const name_set& defined) {
    std::string undefinitions;
    code_.source += assertion_setting(file.asserts);
    for (const std::string& flag : flag_directives(file.definitions)) {
      if (defined.contains(macro_name(flag)) || !identifiers_.contains(macro_name(flag))) continue;
      code_.source += flag + '\n';
      undefinitions += concat("#undef ", macro_name(flag), '\n');
    }
    code_.source += concat("#include \"", header_name(file), "\"\n", undefinitions);
  }

  program& code_;
  std::string_view kernel_;
  bool may_strip_ = true;
  name_set macros_, identifiers_;
  source_list written_;
  int linked_ = 0;
};

translation_unit unit_defining(const device_name& name) {
  const std::string spelled = tagged_name(*name.tag);
  if (spelled.find("{lambda") != std::string::npos || spelled.find(")[") != std::string::npos) {
    throw compile_error(concat("the GPU cannot name ", spelled,
                               ", whose template arguments include a lambda or a floating-point "
                               "value; pass a struct from device code, or the value as an argument"));
  }
  std::optional<translation_unit> unit = translation_unit::defining(name);
  if (!unit) {
    throw compile_error(concat("the GPU has no source for ", spelled,
                               "; define it inside CUPRIC_DEVICE_CODE(...), or in a .cuh "
                               "file that is named in CMake's cupric_device_code(target file)"));
  }
  unit->guess_files(index_symbols(spelled.substr(without_template_arguments(spelled).size())));
  return std::move(*unit);
}

/// The innermost namespace of device code around a lambda, as `a::b::`.
std::string enclosing_namespace(const std::type_info& lambda, const source_list& sources) {
  const std::string place = demangled_name(lambda);
  std::string enclosing;
  for (const source* code : sources) {
    for (const declaration& each : code->symbols().declarations) {
      // An anonymous namespace cannot be opened by name.
      for (std::size_t end = 0;
           !each.is_internal && (end = each.scope.find("::", end)) != std::string::npos;) {
        const std::string scope = each.scope.substr(0, end += 2);
        const auto is_class = [&](const source* other) {
          return definition_in(*other, scope.substr(0, end - 2));
        };
        if (end > enclosing.size() && place.starts_with(scope) && std::ranges::none_of(sources, is_class))
          enclosing = scope;
      }
    }
  }
  return enclosing;
}

/// Host code may have using-directives, which are needed for the names that a lambda cannot otherwise see.
std::string using_directives(const source& lambda, const std::string& enclosing, const source_list& sources) {
  name_set unqualified_names, directives;
  const std::vector<token> tokens = tokenize(lambda.text);
  for (std::size_t at = 1; at < tokens.size(); ++at) {
    if (!is_any(tokens[at - 1], {"::", "."})) unqualified_names.emplace(tokens[at].text);
  }
  std::vector<const declaration*> named;
  for (const source* code : std::span(sources.begin(), std::ranges::find(sources, &lambda))) {
    for (const declaration& each : code->symbols().declarations) {
      if (!each.is_kernel && unqualified_names.contains(each.name)) named.push_back(&each);
    }
  }
  for (const declaration* each : named) {
    const auto is_visible = [&](const declaration* other) {
      return other->name == each->name && enclosing.starts_with(other->scope);
    };
    if (std::ranges::none_of(named, is_visible))
      directives.insert(concat("using namespace ::", each->scope.substr(0, each->scope.size() - 2), ";\n"));
  }
  return join(directives, "");
}

/// A function that returns the lambda, so that its names are looked up at this point of the source.
std::string lambda_definition(const source& lambda, const std::string& scope_name,
                              const std::string& enclosing, const source_list& sources) {
  const std::string scope = enclosing + scope_name;
  return concat("namespace ", scope, " {\nnamespace cu = ::cupric;\n__device__ inline auto make() {\n",
                using_directives(lambda, enclosing, sources), "return []\n",
                statement_lines(lambda.text, lambda.line, lambda.file), ";\n}\n}\n");
}

std::string function_definition(const function_call& call, const std::string& callee) {
  const function_description& described = user_function_at(call.number).description;
  std::vector<std::string> arguments;
  for (int position = 1; position <= described.arity; ++position) {
    arguments.push_back(concat("::cupric::detail::repack<", demangled_name(*described.types[position].name),
                               ">(cupric_", position, ')'));
  }
  return concat(call.signature(), " {\n  const ", demangled_name(*described.types[0].name),
                " cupric_result = ", callee, '(', join(arguments, ", "),
                ");\n  return ::cupric::detail::repack<", call.types[0], ">(cupric_result);\n}\n");
}

/// Functions that need the same unit, or none.
void append_unit(program& generated, const std::vector<const function_call*>& calls) {
  std::optional<translation_unit> unit;
  std::deque<source> lambdas;
  std::string checks, definitions;
  for (const function_call* call : calls) {
    const user_function& function = user_function_at(call->number);
    const function_description& described = function.description;
    const bool is_lambda = described.text.text != nullptr;
    if (!is_lambda) {
      const translation_unit definer = unit_defining(described.name);
      if (!unit) unit = definer;
      unit->add_files_of(definer);
    } else if (!unit) {
      unit.emplace(described.text.unit);
    }
    if (is_lambda) unit->add_lambda(lambdas.emplace_back(described.text));
    checks += layout_checks(*unit, std::span(described.types, described.arity + 1));
  }
  if (!unit) return;
  const source_list sources = unit->sources();
  program_writer::lambda_texts texts;
  for (const function_call* call : calls) {
    const user_function& function = user_function_at(call->number);
    std::string callee = function.name;
    if (function.description.text.text) {
      const source& lambda = lambdas[texts.size()];
      const std::string enclosing = enclosing_namespace(*function.description.name.tag, sources),
                        scope_name = call->name + "_scope";
      texts[&lambda] = lambda_definition(lambda, scope_name, enclosing, sources);
      callee = concat("::", enclosing, scope_name, "::make()");
    }
    definitions += function_definition(*call, callee);
  }
  program_writer(generated).add(*unit, "", texts);
  generated.source += checks + definitions;
}

}  // namespace

program kernel_program(const kernel_description& kernel, bool contract) {
  const user_code_lock lock;
  program code{.name = tagged_name(*kernel.name.tag), .contract = contract};
  const std::string signature = demangled_name(*kernel.signature);
  code.entry = concat("static_cast<", signature, ">(&", code.name, ')');
  translation_unit unit = unit_defining(kernel.name);
  std::vector<type_facts> types;
  for (const kernel_parameter& parameter : std::span(kernel.parameters, kernel.parameter_count))
    types.push_back(parameter.type);
  const std::string checks = layout_checks(unit, types);
  const std::string_view qualified = without_template_arguments(code.name);
  program_writer(code).add(unit, qualified.substr(qualified.rfind(':') + 1));
  code.source += checks;
  return code;
}

bool is_gpu_only(const kernel_description& kernel) {
  const user_code_lock lock;
  const std::string name = tagged_name(*kernel.name.tag);
  const std::optional<translation_unit> unit = translation_unit::defining(kernel.name);
  for (const source* code : unit ? unit->sources() : source_list()) {
    if (const declaration* found = definition_in(*code, without_template_arguments(name)))
      return found->is_gpu_only;
  }
  return false;
}

program text_program(std::string_view text, const std::string& file) {
  program code{.name = "module", .contract = true};
  program_writer(code).add_text(text, file);
  return code;
}

program variable_program(const variable_description& variable) {
  const user_code_lock lock;
  program code{.name = tagged_name(*variable.name.tag)};
  code.entry = concat('&', code.name);
  translation_unit unit = unit_defining(variable.name);
  const std::string checks = layout_checks(unit, {&variable.type, 1});
  program_writer(code).add(unit, "");
  code.source += checks;
  return code;
}

std::string function_call::signature() const {
  std::vector<std::string> parameters;
  for (std::size_t position = 1; position < types.size(); ++position)
    parameters.push_back(concat(types[position], " cupric_", position));
  return concat("__device__ __forceinline__ ", types[0], ' ', name, '(', join(parameters, ", "), ')');
}

int unit_needed_by(const function_description& function) {
  const user_code_lock lock;
  if (function.text.text == nullptr) {
    const std::optional<translation_unit> definer = translation_unit::defining(function.name);
    return definer ? definer->number() : 0;
  }
  name_unit(function.text.unit, function.text.unit_name);
  const source lambda(function.text);
  translation_unit unit(function.text.unit);
  unit.add_lambda(lambda);
  layout_checks(unit, std::span(function.types, function.arity + 1));
  return unit.sources().size() > 1 ? unit.number() : 0;
}

void append_functions(program& generated, std::span<const function_call> calls) {
  const user_code_lock lock;
  std::vector<const function_call*> with_device_code;
  // Those that need no device code come first, where they cannot see any.
  for (const function_call& call : calls) {
    if (user_function_at(call.number).unit == 0) {
      append_unit(generated, {&call});
    } else {
      with_device_code.push_back(&call);
    }
  }
  append_unit(generated, with_device_code);
}

}  // namespace cupric::detail::jit
