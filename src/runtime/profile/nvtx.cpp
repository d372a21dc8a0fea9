#include "runtime/profile/nvtx.hpp"

#include <array>
#include <cstdint>

#include "base/os/environment.hpp"
#include "base/os/shared_library.hpp"

namespace cupric::detail::nvtx {
namespace {

// These numbers and layouts are those of nvtxTypes.h, version 3.
constexpr const char* tool_variable = "NVTX_INJECTION64_PATH";
constexpr int core_module = 1, push_function = 9, pop_function = 11;
constexpr std::array<unsigned, 7> functions_in_module{0, 16, 9, 15, 7, 16, 7};

struct module_table {
  std::array<void*, 17> functions;
  std::array<void**, 17> slots;
};
constinit std::array<module_table, functions_in_module.size()> module_tables{};

int give_module_table(unsigned which, void**** slots, unsigned* count) {
  if (which == 0 || which >= module_tables.size()) return 0;
  module_table& table = module_tables[which];
  for (unsigned index = 1; index < functions_in_module[which]; ++index)
    table.slots[index] = &table.functions[index];
  if (slots) *slots = table.slots.data();
  if (count) *count = functions_in_module[which];
  return 1;
}

const void* give_export_table(std::uint32_t which) {
  static constexpr struct {
    std::size_t size = 16;
    decltype(&give_module_table) function = give_module_table;
  } callbacks;
  static constexpr struct {
    std::size_t size = 24;
    std::uint32_t version = 3, reserved = 0;
    void (*tell_tool_version)(std::uint32_t) = [](std::uint32_t) {};
  } version;
  if (which == 1) return &callbacks;
  return which == 3 ? &version : nullptr;
}

template <class Signature>
Signature* tool_function(int which) {
  static const bool attached = [] {
    const os::shared_library tool(os::environment(tool_variable).value_or(""));
    auto* attach = tool.function<int(decltype(&give_export_table))>("InitializeInjectionNvtx2");
    return attach != nullptr && attach(give_export_table) != 0;
  }();
  return attached ? reinterpret_cast<Signature*>(module_tables[core_module].functions[which]) : nullptr;
}

}  // namespace

bool is_wanted() {
  static const bool wanted = os::environment(tool_variable).has_value();
  return wanted;
}

void push_range(const char* name) {
  if (auto* push = tool_function<int(const char*)>(push_function)) push(name);
}

void pop_range() {
  if (auto* pop = tool_function<int()>(pop_function)) pop();
}

}  // namespace cupric::detail::nvtx
