// Calling the driver, and turning its statuses into errors.
#pragma once

#include <functional>
#include <type_traits>

#include "libs/cuda.hpp"

namespace cupric::detail::cuda {

/// Loaded on first use. Throws if the driver lacks one.
const driver_functions& driver();

[[noreturn]] void fail(int status, const char* call);

inline void check(int status, const char* call) {
  if (status != success) fail(status, call);
}

/// Runs work that must not take the stream order lock, which explaining a failed call does. A failure is
/// explained once the work has unwound.
void as_background_work(const std::function<void()>& work);

/// Empties the current GPU's pool. False if it had nothing to give back.
bool release_idle_memory();

/// Tries again if the call lacked memory that the pool holds idle.
template <class... Parameters>
int status_of(int (*function)(Parameters...), std::type_identity_t<Parameters>... arguments) {
  const int status = function(arguments...);
  return status == error_out_of_memory && release_idle_memory() ? function(arguments...) : status;
}

/// In the current context.
event make_event(unsigned flags);
bool is_complete(event recorded);
bool is_idle(stream queue);
double seconds_between(event earlier, event later);

}  // namespace cupric::detail::cuda

#define CUPRIC_DRIVER_STATUS(name, ...) \
  ::cupric::detail::cuda::status_of(::cupric::detail::cuda::driver().name, __VA_ARGS__)

/// Calls the driver, and throws if it fails.
#define CUPRIC_DRIVER(name, ...) ::cupric::detail::cuda::check(CUPRIC_DRIVER_STATUS(name, __VA_ARGS__), #name)
