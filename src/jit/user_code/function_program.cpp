#include "jit/user_code/function_program.hpp"

#include <algorithm>
#include <deque>

#include "base/text.hpp"
#include "base/threads/lock.hpp"
#include "jit/user_code/demangle.hpp"
#include "jit/user_code/program_writer.hpp"
#include "jit/user_code/scanner.hpp"
#include "jit/user_code/user_functions.hpp"

namespace cupric::detail::jit {
namespace {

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
  lambda_texts texts;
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
  write_unit(generated, *unit, "", texts);
  generated.source += checks + definitions;
}

}  // namespace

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
