// Turns mangled names back into the spelling that device code needs.
#pragma once

#include <string>
#include <string_view>
#include <typeinfo>

namespace cupric::detail::jit {

/// A type's name, without anonymous namespaces.
std::string demangled_name(const std::type_info& type);

/// The function or variable of a `name_tag`: `ns::increment<float>`.
std::string tagged_name(const std::type_info& tag);

/// A variable's name, from its symbol in PTX.
std::string demangle_symbol(const std::string& symbol);

/// `ns::increment<float>`, from its symbol.
std::string name_of_function(const std::string& symbol);

/// `ns::increment`, from `ns::increment<float>`.
std::string_view without_template_arguments(std::string_view name);

}  // namespace cupric::detail::jit
