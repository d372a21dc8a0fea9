// What cupric-embed writes in place of `kernel<<<blocks, threads, shared_bytes, stream>>>(arguments...)`.
#pragma once

#include <string>
#include <type_traits>

#include "cupric/kernel.hpp"

namespace cupric::detail {

/// Picks a kernel whose name means one function. The arguments only delay the choice, so that it may fail.
template <class... Arguments>
struct only_kernel {
  template <auto Kernel>
  static name_tag<Kernel> pick();
};

/// Picks the overload, or deduces the template's arguments, where the parameters are exactly the arguments.
template <class... Arguments>
struct kernel_taking {
  template <void (*Kernel)(Arguments...)>
  static name_tag<Kernel> pick();
};

template <auto Kernel, class... Parameters>
static void launch_converted(void (*)(Parameters...), const launch_config& config,
                             std::type_identity_t<Parameters>... arguments) {
  launch<Kernel>(config, arguments...);
}

template <auto Kernel, class... Arguments>
static void launch_tagged(name_tag<Kernel> /*tag*/, const launch_config& config,
                          const Arguments&... arguments) {
  launch_converted<Kernel>(Kernel, config, arguments...);
}

[[noreturn]] inline void refuse_chevrons(const cpu::call_site& site, const char* cause) {
  throw kernel_error(std::string("the launch at ") + site.file + ':' + std::to_string(site.line) + cause);
}

/// `find` takes the arguments, and gives the kernel's `name_tag`, or nothing.
template <class Find>
struct chevrons {
  template <class Stream = int>
  auto operator()(dim3 blocks, dim3 threads, std::size_t shared_bytes = 0, Stream stream = {}) const {
    if (stream != Stream{})
      refuse_chevrons(site, " names a stream; leave it out, and use a cupric::stream_scope");
    const launch_config config{.threads = threads, .blocks = blocks, .shared_bytes = shared_bytes};
    return [config, *this](const auto&... arguments) {
      using tag = decltype(find(arguments...));
      if constexpr (std::is_void_v<tag>) {
        refuse_chevrons(site,
                        " does not say which overload or instance it means; write the template's arguments");
      } else {
        launch_tagged(tag(), config, arguments...);
      }
    };
  }

  Find find;
  cpu::call_site site;
};

template <class Find>
chevrons<Find> chevrons_of(Find find, cpu::call_site site = {}) {
  return {find, site};
}

}  // namespace cupric::detail

#define CUPRIC_CHEVRONS(...)                                                         \
  ::cupric::detail::chevrons_of([]<class... CupricArguments>(CupricArguments...) {   \
    using cupric_any = ::cupric::detail::only_kernel<CupricArguments...>;            \
    using cupric_exact = ::cupric::detail::kernel_taking<CupricArguments...>;        \
    if constexpr (requires { cupric_any::template pick<__VA_ARGS__>(); }) {          \
      return decltype(cupric_any::template pick<__VA_ARGS__>())();                   \
    } else if constexpr (requires { cupric_exact::template pick<__VA_ARGS__>(); }) { \
      return decltype(cupric_exact::template pick<__VA_ARGS__>())();                 \
    }                                                                                \
  })
