#pragma once

#include <tuple>

#include "cupric/detail/kernel_arguments.hpp"

namespace cupric {

/// A count along x, y and z: `256`, `{16, 16}` or a `dim3`, from integers of any type.
struct dimensions {
  constexpr dimensions() = default;

  template <detail::integer X, detail::integer Y = int, detail::integer Z = int>
  constexpr dimensions(X x, Y y = 1, Z z = 1)
      : x(detail::to_int64(x)), y(detail::to_int64(y)), z(detail::to_int64(z)) {}

  template <class Triple>
    requires(detail::integer<decltype(Triple::x)> && detail::integer<decltype(Triple::y)> &&
             detail::integer<decltype(Triple::z)>)
  constexpr dimensions(const Triple& t) : dimensions(t.x, t.y, t.z) {}

  std::int64_t x = 1, y = 1, z = 1;
};

struct launch_config {
  /// In each block.
  dimensions threads = 1;
  dimensions blocks = 1;
  /// Dynamic shared memory for each block.
  detail::optional_index shared_bytes = 0;
  /// All blocks run at once, so the kernel may call `sync_grid`.
  bool cooperative = false;
  /// As under nvcc, the GPU may round `a * b + c` once. False gives the bits of array expressions.
  bool contract = true;
  /// Blocks in each thread block cluster. 1 leaves it to the kernel's `__cluster_dims__`, if it has them.
  dimensions cluster = 1;
  /// nvcc's `--use_fast_math`: the GPU may approximate `float` division, roots and functions such as `sinf`,
  /// and flush subnormal numbers to zero.
  bool fast_math = false;
};

struct cover_options {
  /// 0 leaves the choice to the kernel's occupancy.
  dimensions threads = 0;
  detail::optional_index shared_bytes = 0;
  bool contract = true;
  bool fast_math = false;
};

/// Enough blocks for one thread at each index of a shape of up to three axes. The last axis runs along x,
/// the one before it along y. The kernel must leave out the threads past the edges.
class cover {
 public:
  explicit cover(const shape& extents, const cover_options& options = {})
      : extents_(extents), options_(options) {}

  const shape& extents() const { return extents_; }
  const cover_options& options() const { return options_; }

 private:
  shape extents_;
  cover_options options_;
};

namespace detail {

CUPRIC_API void launch_kernel(kernel_description& kernel, const launch_config& config,
                              const kernel_argument* arguments);
CUPRIC_API void launch_kernel(kernel_description& kernel, const cover& domain,
                              const kernel_argument* arguments);
CUPRIC_API bool is_in_cpu_kernel();
CUPRIC_API void launch_child(kernel_description& kernel, const launch_config& config,
                             const kernel_argument* arguments);
CUPRIC_API void launch_child(kernel_description& kernel, const cover& domain,
                             const kernel_argument* arguments);
CUPRIC_API std::int64_t count_resident_blocks(kernel_description& kernel, const launch_config& config);

template <class Config>
void launch_from_here(kernel_description& kernel, const Config& config, const kernel_argument* arguments) {
  is_in_cpu_kernel() ? launch_child(kernel, config, arguments) : launch_kernel(kernel, config, arguments);
}

template <class... Parameters>
struct launcher {
  template <class Config, class... Arguments>
  static void launch(kernel_description& kernel, const Config& config, Arguments&&... arguments) {
    static_assert(sizeof...(Arguments) == sizeof...(Parameters),
                  "launch needs one argument for each of the kernel's parameters");
    if constexpr (sizeof...(Arguments) == sizeof...(Parameters)) {
      launch_from_here(kernel, config,
                       std::initializer_list<kernel_argument>{
                           bound<Parameters>(std::forward<Arguments>(arguments)).get()...}
                           .begin());
    }
  }
};

template <class... Parameters>
launcher<Parameters...> launcher_for(void (*)(Parameters...));

}  // namespace detail

// These are static because a kernel's name is looked up from the file that launches it.

/// Runs a kernel on the device of its arrays, or on the current device if it has none. Arrays become spans
/// or pointers, expressions are computed first, and anything else goes by value. A kernel may call it too.
template <auto Kernel, class... Arguments>
static void launch(const launch_config& config,  // an overloaded kernel? static_cast picks one
                   Arguments&&... arguments) {
  decltype(detail::launcher_for(Kernel))::launch(detail::describe_kernel<Kernel>(Kernel), config,
                                                 std::forward<Arguments>(arguments)...);
}

template <auto Kernel, class... Arguments>
static void launch(const cover& domain, Arguments&&... arguments) {
  decltype(detail::launcher_for(Kernel))::launch(detail::describe_kernel<Kernel>(Kernel), domain,
                                                 std::forward<Arguments>(arguments)...);
}

/// How many blocks of that size the current device runs at once. A cooperative launch can have so many.
template <auto Kernel>
static std::int64_t resident_blocks(const launch_config& config) {
  return detail::count_resident_blocks(detail::describe_kernel<Kernel>(Kernel), config);
}

}  // namespace cupric
