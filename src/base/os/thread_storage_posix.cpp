#include <link.h>

#include <array>

#include "base/os/thread_storage.hpp"

/// Of the ELF ABI. It takes a module and an offset, and allocates a plugin's region on first use.
extern "C" void* __tls_get_addr(const std::array<unsigned long, 2>* variable);

namespace cupric::detail::os {

std::vector<std::span<std::byte>> thread_local_storage() {
  std::vector<std::span<std::byte>> regions;
  const auto add = [](dl_phdr_info* module, std::size_t /*size*/, void* context) {
    auto& found = *static_cast<std::vector<std::span<std::byte>>*>(context);
    for (const auto& segment : std::span(module->dlpi_phdr, module->dlpi_phnum)) {
      if (segment.p_type != PT_TLS || module->dlpi_tls_modid == 0) continue;
      const std::array<unsigned long, 2> first{module->dlpi_tls_modid, 0};
      void* start = module->dlpi_tls_data ? module->dlpi_tls_data : __tls_get_addr(&first);
      if (found.size() < first[0]) found.resize(first[0]);
      found[first[0] - 1] = {static_cast<std::byte*>(start), segment.p_memsz};
    }
    return 0;
  };
  dl_iterate_phdr(add, &regions);
  return regions;
}

}  // namespace cupric::detail::os
