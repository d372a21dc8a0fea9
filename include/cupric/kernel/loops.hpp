// Running a lambda at each index of a shape, or in each thread of a grid.
#pragma once

#include "cupric/detail/lambda_kernel.hpp"
#ifndef __CUDACC__
#include "cupric/detail/cpu_language/thread_loop.hpp"
#include "cupric/detail/index_loop.hpp"
#endif

namespace cupric {
namespace detail {

/// The parameters of a function of indices. Those of a generic lambda are `long`.
template <class Callable, class... Indices>
constexpr auto indices_of() {
  if constexpr (typed_callable<Callable>) {
    return parameters_t<Callable>();
  } else if constexpr (sizeof...(Indices) == max_rank) {
    // Calling it then shows what is wrong with it.
    return type_list<int64>();
  } else if constexpr (std::is_invocable_v<Callable, Indices..., int64>) {
    return type_list<Indices..., int64>();
  } else {
    return indices_of<Callable, Indices..., int64>();
  }
}

template <class... Index>
constexpr bool are_indices() {
  constexpr bool are_integers = ((std::is_integral_v<Index> && !std::is_same_v<Index, bool>)&&...);
  static_assert(are_integers, "the function's parameters are indices, so they must be integers");
  static_assert(sizeof...(Index) <= max_rank, "the function takes at most 8 indices");
  return are_integers && sizeof...(Index) <= max_rank;
}

template <class Closure, class... Index>
struct __attribute__((visibility("hidden"))) lambda_kernels {
  static lambda_kernel& for_indices(const function_source& source) {
    static lambda_kernel kernel{{source, types, sizeof...(Index), nullptr, nullptr},
                                {run_indices, nullptr, false}};
    return kernel;
  }

  static lambda_kernel& for_threads(const function_source& source) {
    static_assert(std::is_invocable_v<typename Closure::callable>,
                  "a lambda that is launched takes no parameters: capture its arguments, or use for_each");
    static lambda_kernel kernel{{source, types, 0, nullptr, nullptr}, {run_threads, run_rows}};
    return kernel;
  }

  template <class Result>
  static function_description& for_values(const function_source& source) {
    return function_loops<Closure, Result, Index...>::template describe<tabulate_row<Result>>(source);
  }

 private:
  static constexpr type_facts types[] = {{}, facts_about<Index>()...};

#ifdef __CUDACC__
  static constexpr std::nullptr_t run_indices = nullptr, run_threads = nullptr, run_rows = nullptr;
  template <class Result>
  static constexpr row_loop tabulate_row = nullptr;
#else
  template <class Result>
  static constexpr row_loop tabulate_row = index_loop<storing<Closure, Result>, Index...>::tabulate_row;

  static void run_indices(void* const* arguments) { index_loop<Closure, Index...>::run_block(arguments); }

  template <class... Captured>
  static void run_thread(const Captured&... captured) {
    typename Closure::make()(captured...)();
  }
  static void run_threads(void* const* arguments) {
    Closure::stored::unpack(arguments + 1, []<class... Captured>(const Captured&... captured) {
      cpu::thread_loop<run_thread<Captured...>, std::index_sequence_for<Captured...>, Captured...>::run_with(
          captured...);
    });
  }
  static bool run_rows(void* const* arguments, block_row blocks) {
    bool has_run = false;
    Closure::stored::unpack(arguments + 1, [&]<class... Captured>(const Captured&... captured) {
      void* const addresses[] = {const_cast<Captured*>(&captured)..., nullptr};
      has_run =
          cpu::row_loop<run_thread<Captured...>, std::index_sequence_for<Captured...>, Captured...>::run(
              addresses, blocks);
    });
    return has_run;
  }
#endif
};

}  // namespace detail

struct for_each_options {
  /// As in `launch_config`.
  bool contract = true;
  bool fast_math = false;
};

/// Calls a function once for each index of a shape, in no order and in parallel, on the device of the arrays
/// that it captures. It has an integer parameter for each axis.
template <class Closure>
void for_each(const shape& extents, const function<Closure>& body, const for_each_options& options = {}) {
  using detail::function_access;
  [&]<class... Index>(detail::type_list<Index...>) {
    if constexpr (detail::are_indices<Index...>()) {
      const detail::dtype types[] = {detail::dtype_of<Index>..., detail::dtype::none};
      detail::run_for_each(
          detail::lambda_kernels<Closure, Index...>::for_indices(function_access::source_of(body)),
          function_access::captures_of(body), types, extents, options.contract, options.fast_math);
    }
  }(detail::indices_of<typename Closure::callable>());
}

/// An expression whose element at each index is what the function returns there. It only reads its captures.
template <class Closure>
[[nodiscard]] auto tabulate(const shape& extents, const function<Closure>& formula) {
  return [&]<class... Index>(detail::type_list<Index...>) {
    constexpr bool returns = !std::is_void_v<std::invoke_result_t<typename Closure::callable, Index...>>;
    static_assert(returns, "tabulate's function must return a value; for_each runs one that only writes");
    if constexpr (returns && detail::are_indices<Index...>()) {
      using result = detail::result_of<Closure, Index...>;
      const detail::dtype types[] = {detail::stored_dtype<typename result::element>,
                                     detail::dtype_of<Index>...};
      auto& description =
          detail::lambda_kernels<Closure, Index...>::template for_values<typename result::element>(
              detail::function_access::source_of(formula));
      return result::split(
          detail::tabulated({description, detail::function_access::captures_of(formula)}, types, extents));
    }
  }(detail::indices_of<typename Closure::callable>());
}

/// Runs a lambda with no parameters as a kernel.
template <class Closure>
void launch(const launch_config& config, const function<Closure>& body) {
  detail::launch_lambda(
      detail::lambda_kernels<Closure>::for_threads(detail::function_access::source_of(body)),
      detail::function_access::captures_of(body), config);
}

template <class Closure>
void launch(const cover& domain, const function<Closure>& body) {
  detail::launch_lambda(
      detail::lambda_kernels<Closure>::for_threads(detail::function_access::source_of(body)),
      detail::function_access::captures_of(body), domain);
}

}  // namespace cupric
