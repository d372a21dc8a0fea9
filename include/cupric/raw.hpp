// Any function of NVIDIA's, with nothing to link. Include that library's own header as well.
#pragma once

#include <type_traits>
#include <typeinfo>

#include "cupric/detail/api.hpp"

namespace cupric {
namespace detail {

struct raw_symbol {
  void* address;
  /// It works on whichever context is current.
  bool needs_context;
};

CUPRIC_API raw_symbol load_raw(const char* name);
CUPRIC_API void ensure_context();
[[noreturn]] CUPRIC_API void fail_raw(const std::type_info& type, int status, const char* file, int line);

template <class Signature>
Signature* pointer_to(Signature* function);

template <class Function>
Function ready_to_call(const raw_symbol& symbol) {
  if (symbol.needs_context) ensure_context();
  return reinterpret_cast<Function>(symbol.address);
}

}  // namespace detail

/// Throws, with the status's name and the caller's line, unless it is 0: success in all of NVIDIA's
/// libraries.
template <class Status>
  requires std::is_enum_v<Status>
void check(Status status, const char* file = __builtin_FILE(), int line = __builtin_LINE()) {
  if (static_cast<int>(status) != 0) detail::fail_raw(typeid(Status), static_cast<int>(status), file, line);
}

}  // namespace cupric

/// `CUPRIC_RAW(cuMemGetInfo)` is a pointer to the function that the header means by that name, here
/// `cuMemGetInfo_v2`. An overloaded name takes its C signature too: `CUPRIC_RAW(cudaMalloc,
/// cudaError_t(void**, size_t))`.
#define CUPRIC_RAW(...) CUPRIC_RAW_EXPANDED(__VA_ARGS__)
#define CUPRIC_RAW_EXPANDED(name, ...)                                                                  \
  ([] {                                                                                                 \
    static const ::cupric::detail::raw_symbol cupric_symbol = ::cupric::detail::load_raw(#name);        \
    return ::cupric::detail::ready_to_call<decltype(::cupric::detail::pointer_to<__VA_ARGS__>(&name))>( \
        cupric_symbol);                                                                                 \
  }())
