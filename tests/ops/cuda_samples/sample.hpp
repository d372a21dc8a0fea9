// Runs the kernels of a CUDA file that was written without cupric in mind.
#pragma once

#include <cupric/kernel.hpp>
#include <functional>
#include <string>

#include "ops/kernel/kernel_checks.hpp"

namespace cupric::test {

struct agreement {
  /// Between the CPU and a GPU, as a share of an array's greatest magnitude. nvcc's build gets no allowance.
  double tolerance = 0;
  /// Threads race for places in the results, so arrays are compared as sorted.
  bool in_any_order = false;
};

using values = std::vector<double>;

values values_of(const any_operand& x);
/// Numbers from `low` to `high` in steps of `step`, the same on every run.
values draws(std::size_t count, double low, double high, double step = 1, unsigned seed = 1);
values tabulated(std::size_t count, const std::function<double(std::size_t)>& value);
/// `tolerance` is a share of the greatest magnitude in `wanted`.
testing::AssertionResult near(const any_operand& got, const values& wanted, double tolerance = 0);

template <class T>
array<T> array_of(const values& elements) {
  return astype<T>(from_host(elements));
}

class sample {
 public:
  /// `file` is relative to this folder.
  explicit sample(std::string file, agreement allowed = {}) : file_(std::move(file)), allowed_(allowed) {}

  /// Launches on the current device. On a GPU, it also runs the kernel on the CPU, and nvcc's build of it,
  /// each on copies of the arrays, and expects the same results from all three. With no nvcc, the test is
  /// reported as skipped. An argument that cannot be copied between devices is given as a function that makes
  /// it.
  template <auto Kernel, class... Arguments>
  void run(const launch_config& config, const Arguments&... arguments) const {
    const auto by_cupric = [&](const auto&... given) { launch<Kernel>(config, made(given)...); };
    if (!on_gpu()) return by_cupric(arguments...);

    const auto results_on = [&](device place, const auto& launcher) {
      const device_scope on(place);
      return [&](const Arguments&... copies) {
        launcher(copies...);
        return results(copies...);
      }(copied(arguments, place)...);
    };
    const std::string name = inspect<Kernel>().name;
    const std::vector<values> from_cpu = results_on(device::cpu(), by_cupric);
    std::vector<values> from_nvcc;
    if (has_nvcc()) {
      const auto built = built_by_nvcc(name).template kernel<std::remove_pointer_t<decltype(Kernel)>>(name);
      from_nvcc =
          results_on(current_device(), [&](const auto&... given) { built.launch(config, made(given)...); });
    }
    by_cupric(arguments...);
    compare(name, results(arguments...), from_cpu, from_nvcc);
  }

  static bool has_nvcc();

 private:
  template <class X>
  static decltype(auto) made(const X& x) {
    if constexpr (!operand<X> && std::invocable<X>) {
      return x();
    } else {
      return x;
    }
  }

  template <class X>
  static X copied(const X& x, device place) {
    if constexpr (operand<X>) {
      return copy(x).to(place);
    } else {
      return x;
    }
  }

  template <class... Arguments>
  static std::vector<values> results(const Arguments&... arguments) {
    return {[&] {
      if constexpr (operand<Arguments>) return values_of(arguments);
      return values();
    }()...};
  }

  kernel_module built_by_nvcc(const std::string& kernel) const;
  void compare(const std::string& kernel, const std::vector<values>& from_gpu,
               const std::vector<values>& from_cpu, const std::vector<values>& from_nvcc) const;

  std::string file_;
  agreement allowed_;
};

/// False if kernels go to an NVRTC that was installed without this header.
bool can_include(const std::string& header);

}  // namespace cupric::test
