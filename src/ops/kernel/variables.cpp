#include "cupric/kernel/variables.hpp"

#include <cstring>
#include <map>

#include "base/lock.hpp"
#include "jit/compile/build.hpp"
#include "jit/compile/module.hpp"
#include "jit/user_code/user_program.hpp"
#include "runtime/memory/transfer.hpp"

namespace cupric::detail {
namespace {

/// The variable's memory on the current device, or null on the CPU.
buffer* gpu_copy(const variable_description& variable, bool writes) {
  const library_lock lock;
  static auto& known = *new std::map<std::pair<int, void*>, device_variable*>;
  const device place = current_device();
  const std::pair key(place.index(), variable.on_cpu);
  if (place.is_cpu()) {
    const toolkit::compiler* compiler = jit::verifying_compiler();
    if (compiler && !known.contains(key)) jit::build(*compiler, jit::variable_program(variable));
    known[key] = nullptr;
    return nullptr;
  }
  gpu_context& gpu = gpu_context::of(place);
  device_variable*& loaded = known[key];
  if (loaded == nullptr) loaded = &jit::load_variable(gpu, jit::variable_program(variable));
  return &loaded->for_host(gpu.current_stream(), writes);
}

}  // namespace

void read_device_variable(const variable_description& variable, void* value) {
  if (buffer* copy = gpu_copy(variable, false)) return download(*copy, 0, value, variable.type.size);
  std::memcpy(value, variable.on_cpu, variable.type.size);
}

void write_device_variable(const variable_description& variable, const void* value) {
  if (buffer* copy = gpu_copy(variable, true)) return upload(*copy, 0, value, variable.type.size);
  std::memcpy(variable.on_cpu, value, variable.type.size);
}

}  // namespace cupric::detail
