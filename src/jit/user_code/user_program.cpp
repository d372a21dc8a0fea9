#include "jit/user_code/user_program.hpp"

#include "base/text.hpp"
#include "base/threads/lock.hpp"
#include "jit/user_code/demangle.hpp"
#include "jit/user_code/program_writer.hpp"

namespace cupric::detail::jit {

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
  write_unit(code, unit, qualified.substr(qualified.rfind(':') + 1));
  code.source += checks;
  return code;
}

program text_program(std::string_view text, const std::string& file) {
  program code{.name = "module", .contract = true};
  write_module(code, text, file);
  return code;
}

program variable_program(const variable_description& variable) {
  const user_code_lock lock;
  program code{.name = tagged_name(*variable.name.tag)};
  code.entry = concat('&', code.name);
  translation_unit unit = unit_defining(variable.name);
  const std::string checks = layout_checks(unit, {&variable.type, 1});
  write_unit(code, unit, "");
  code.source += checks;
  return code;
}

}  // namespace cupric::detail::jit
