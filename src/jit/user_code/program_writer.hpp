// Writes a translation unit's device code into a program for NVRTC.
#pragma once

#include <map>
#include <span>

#include "cupric/detail/type_facts.hpp"
#include "jit/compile/nvrtc.hpp"
#include "jit/user_code/translation_unit.hpp"

namespace cupric::detail::jit {

/// What is written in place of a lambda's source, by that source.
using lambda_texts = std::map<const source*, std::string>;

/// Adds a unit and those that it links to. Kernels other than `kernel` may be left undefined.
void write_unit(program& code, const translation_unit& unit, std::string_view kernel,
                const lambda_texts& lambdas = {});
/// Adds all of some source text. `file` names it in errors.
void write_module(program& code, std::string_view text, const std::string& file);

/// The preprocessor made a macro's text one line. Each statement gets a line of its own with that same
/// number, so that an error shows the macro's place and only the offending text.
std::string statement_lines(std::string_view text, int line, std::string_view file);

/// Assertions that the GPU lays the types out as the host does. Adds the files that declare them to the unit.
std::string layout_checks(translation_unit& unit, std::span<const type_facts> types);

/// Throws `compile_error` if no device code defines the name.
translation_unit unit_defining(const device_name& name);

}  // namespace cupric::detail::jit
