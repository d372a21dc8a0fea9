#include "jit/user_code/demangle.hpp"

#include <cxxabi.h>

#include <cstdlib>
#include <memory>

namespace cupric::detail::jit {
namespace {

constexpr auto npos = std::string::npos;

std::string demangled(const char* symbol) {
  const std::unique_ptr<char, void (*)(void*)> text(abi::__cxa_demangle(symbol, nullptr, nullptr, nullptr),
                                                    std::free);
  std::string name = text ? text.get() : symbol;
  constexpr std::string_view anonymous = "(anonymous namespace)::";
  for (std::size_t at = 0; (at = name.find(anonymous)) != npos;) name.erase(at, anonymous.size());
  return name;
}

int nesting(char c) { return (c == '(' || c == '<') - (c == ')' || c == '>'); }

/// `f<int>`, from `void f<int>(int*)`.
std::string_view bare_function(std::string_view signature) {
  std::size_t name_start = 0, name_end = signature.size(), word_start = 0;
  int depth = 0;
  for (std::size_t at = 0; at < signature.size() && !signature.substr(at).starts_with(" requires "); ++at) {
    if (depth == 0 && signature[at] == ' ') word_start = at + 1;
    if (depth == 0 && signature[at] == '(') name_start = word_start, name_end = at;
    depth += nesting(signature[at]);
  }
  return signature.substr(name_start, name_end - name_start);
}

/// The demangler writes a function's address with its whole signature, as `&(void f<int>(int*))`.
std::string with_plain_addresses(std::string name) {
  for (std::size_t start = 0; (start = name.find("&(", start)) != npos; ++start) {
    std::size_t end = start + 2;
    for (int depth = 1; end < name.size() && (depth += nesting(name[end])) > 0;) ++end;
    const std::string bare(bare_function(std::string_view(name).substr(start + 2, end - start - 2)));
    name.replace(start + 1, end - start, bare);
  }
  return name;
}

}  // namespace

std::string demangled_name(const std::type_info& type) {
  return with_plain_addresses(demangled(type.name()));
}

std::string tagged_name(const std::type_info& tag) {
  const std::string whole = demangled_name(tag);
  const std::size_t start = whole.find_first_not_of('&', whole.find('<') + 1);
  return whole.substr(start, whole.find_last_not_of(' ', whole.size() - 2) + 1 - start);
}

std::string demangle_symbol(const std::string& symbol) {
  // Only a mangled name may be demangled: `f` would become `float`.
  std::string name = symbol.starts_with("_Z") ? demangled(symbol.c_str()) : symbol;
  if (name.starts_with("_INTERNAL_")) name.erase(0, name.find("::") + 2);
  return name;
}

std::string name_of_function(const std::string& symbol) {
  return std::string(bare_function(demangle_symbol(symbol)));
}

std::string_view without_template_arguments(std::string_view name) { return name.substr(0, name.find('<')); }

}  // namespace cupric::detail::jit
