// Users' kernels: the record that the library keeps of each, and the external modules that some come from.
#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <span>

#include "cupric/detail/kernel_arguments.hpp"
#include "jit/compile/kernel_cache.hpp"
#include "jit/compile/module.hpp"

namespace cupric::detail::jit {

/// A module that a user gives as source text, PTX, a cubin or a fatbin.
class external_module {
 public:
  /// `origin` names it in errors. Both load it on the current device at once, so that errors come early.
  static external_module& from_source(std::string_view source, const std::string& origin);
  static external_module& from_image(std::string_view bytes, const std::string& origin);

  /// Throws unless it has that kernel, with parameters of those sizes.
  loaded_kernel kernel(gpu_context& gpu, const std::string& name,
                       std::span<const kernel_parameter> parameters);
  std::span<std::byte> variable(gpu_context& gpu, const std::string& name);

 private:
  external_module(std::string origin, program code, std::string image)
      : origin_(std::move(origin)), code_(std::move(code)), image_(std::move(image)) {}

  static external_module& check_and_register(external_module made);
  const loaded_module& on(gpu_context& gpu);
  std::string symbol_of_kernel(const std::string& image, const std::string& name) const;

  std::string origin_;
  program code_;
  /// Empty for source.
  std::string image_;
  std::map<const gpu_context*, loaded_module> loaded_;
  /// Threads that need this module wait for one to load it.
  std::unique_ptr<std::mutex> loading_ = std::make_unique<std::mutex>();
};

/// The size of a parameter in a kernel's argument list.
std::size_t size_as_argument(const kernel_parameter& parameter);

struct user_function;

/// How a user's kernel may round. Each mode is compiled apart.
struct math_mode {
  bool contract, fast;
};

struct kernel_record {
  kernel_record(std::string name, external_module* from);

  std::string name;
  /// Null unless it comes from an external module.
  external_module* from;
  /// These two are set for a kernel that is generated around a lambda.
  std::function<program()> write;
  const user_function* lambda = nullptr;
  std::atomic<bool> is_known_to_run_on_cpu = false;
  /// As in `cpu::grid`, from earlier launches.
  std::atomic<bool> takes_steps_on_cpu = false;

  /// In the kernel cache. A module is compiled once, so its kernels have one key.
  const std::string& key(math_mode math) const { return keys_[from ? 0 : math.contract + 2 * math.fast]; }

 private:
  std::array<std::string, 4> keys_;
};

kernel_record& record_of(kernel_description& kernel);

/// Not for a kernel of an external module.
kernel_spec spec_of(kernel_description& kernel, math_mode math);

/// Returns the same object for the same arguments.
kernel_description& describe_external(external_module& from, const std::string& name,
                                      std::span<const kernel_parameter> parameters);

}  // namespace cupric::detail::jit
