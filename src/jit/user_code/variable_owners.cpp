#include "jit/user_code/variable_owners.hpp"

#include <cstdint>

#include "base/text.hpp"
#include "jit/user_code/demangle.hpp"

namespace cupric::detail::jit {

void variable_owners::add(const symbol_index& names, int unit, const void* binary,
                          const std::string& renaming) {
  const owner holder{unit, binary};
  for (const auto& [identifier, count] : names.occurrences) owners_.try_emplace(identifier, holder);
  if (!renaming.empty()) by_renaming_.try_emplace(renaming, holder);
  if (names.pastes_tokens) pasting_.push_back(holder);
  for (const declaration& each : names.declarations) {
    if (!each.is_definition || !(each.is_variable || each.is_constant)) continue;
    const auto [entry, is_first] = is_constant_.try_emplace(each.qualified_name(), true);
    entry->second &= each.is_constant;
    if (is_first) owners_.insert_or_assign(each.name, holder);
  }
  mutable_statics_.insert(names.mutable_statics.begin(), names.mutable_statics.end());
}

std::string variable_owners::identity(const std::string& symbol, bool is_internal) const {
  // Literals, virtual tables, and what the toolkit and cupric declare.
  for (const char* prefix : {"$", "__", "_ZT", "_ZG", "cupric_faults", "cupric_grid_arrivals"}) {
    if (symbol.starts_with(prefix)) return "";
  }
  std::string name = demangle_symbol(symbol);
  const owner* holder = nullptr;
  for (const auto& [renaming, each] : by_renaming_) {
    for (std::size_t at = 0; (at = name.find(renaming)) != std::string::npos; holder = &each)
      name.erase(at, renaming.size());
  }
  const bool is_local = symbol.starts_with("_ZZ");
  const std::string_view declared = is_local ? name : without_template_arguments(name),
                         identifier = declared.substr(declared.rfind(':') + 1);
  const auto known = is_constant_.find(declared);
  if (is_local ? !mutable_statics_.contains(identifier) : known != is_constant_.end() && known->second)
    return "";
  if (const auto found = owners_.find(identifier); !holder && found != owners_.end()) holder = &found->second;
  if (!holder && !pasting_.empty() && !name.starts_with("cuda::") && !name.starts_with("nv::"))
    holder = pasting_.data();
  if (!holder) return "";
  return is_internal ? concat("unit ", holder->unit, ' ', name)
                     : concat(reinterpret_cast<std::uintptr_t>(holder->binary), ' ', name);
}

}  // namespace cupric::detail::jit
