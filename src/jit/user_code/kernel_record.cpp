#include "jit/user_code/kernel_record.hpp"

#include <deque>
#include <map>

#include "base/lock.hpp"
#include "base/process_state.hpp"
#include "base/text.hpp"
#include "jit/user_code/demangle.hpp"
#include "jit/user_code/user_program.hpp"

namespace cupric::detail::jit {
namespace {

struct kernel_records {
  std::deque<kernel_record> all;
  std::map<std::tuple<const void*, const void*, std::string>, kernel_description> of_modules;
};

}  // namespace

// A record is never destroyed, so its address names it even after its plugin has been unloaded.
kernel_record::kernel_record(std::string name, external_module* from) : name(std::move(name)), from(from) {
  for (const bool contract : {false, true})
    keys[contract] =
        concat("user ", reinterpret_cast<std::uintptr_t>(this), contract && !from ? " fused" : "");
}

kernel_record& record_of(kernel_description& kernel) {
  const std::atomic_ref state(kernel.state);
  if (state.load(std::memory_order_acquire) == nullptr) {
    const user_code_lock lock;
    if (state == nullptr)
      state = &process_state<kernel_records>().all.emplace_back(tagged_name(*kernel.name.tag), nullptr);
  }
  return *static_cast<kernel_record*>(state.load(std::memory_order_relaxed));
}

kernel_spec spec_of(kernel_description& kernel, bool contract) {
  return {record_of(kernel).keys[contract], [&kernel, contract] { return kernel_program(kernel, contract); }};
}

kernel_description& describe_external(external_module& from, const std::string& name,
                                      std::span<const kernel_parameter> parameters) {
  const user_code_lock lock;
  auto& records = process_state<kernel_records>();
  kernel_description& kernel = records.of_modules[{&from, parameters.data(), name}];
  if (kernel.state == nullptr)
    kernel = {{},
              nullptr,
              parameters.data(),
              static_cast<int>(parameters.size()),
              nullptr,
              &records.all.emplace_back(name, &from)};
  return kernel;
}

}  // namespace cupric::detail::jit
