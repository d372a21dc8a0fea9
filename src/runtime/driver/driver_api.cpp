#include "runtime/driver/driver_api.hpp"

#include "base/scoped_value.hpp"
#include "base/text.hpp"
#include "base/threads/background.hpp"
#include "base/threads/exit_guard.hpp"
#include "cupric/error.hpp"
#include "runtime/stream/faults.hpp"
#include "toolkit/discover/driver.hpp"

namespace cupric::detail::cuda {
namespace {

template <class Signature>
void load(Signature*& function, const char* name) {
  function = toolkit::driver().library.function<Signature>(name);
  if (function == nullptr) {
    throw driver_error(concat("the NVIDIA driver lacks ", name, "; update it to 525 or later"));
  }
}

/// The statuses with which the driver reports, on any later call, that a kernel died.
bool is_kernel_fault(int status) {
  return status == 226 || status == 700 || status == 702 || status == 710 ||
         (status >= 714 && status <= 719) || status == 721;
}

struct unexplained_failure : std::exception {
  unexplained_failure(int status, const char* call) : status(status), call(call) {}
  const char* what() const noexcept override { return call; }

  int status;
  const char* call;
};

bool is_ready(int status, const char* call) {
  if (status != error_not_ready) check(status, call);
  return status == success;
}

}  // namespace

const driver_functions& driver() {
  static const driver_functions loaded = [] {
    driver_functions functions{};
#define CUPRIC_ROW(name, ...) load(functions.name, #name);
    CUPRIC_DRIVER_FUNCTIONS(CUPRIC_ROW)
#undef CUPRIC_ROW
    if (toolkit::driver().version >= toolkit::release{12, 3})
      load(functions.cuGraphAddDependencies_v2, "cuGraphAddDependencies_v2");
    return functions;
  }();
  return loaded;
}

void fail(int status, const char* call) {
  if (in_background_work) throw unexplained_failure(status, call);
  if (status == error_deinitialized) {
    exit_guard::stop_thread();
    throw driver_error(
        "the NVIDIA driver has shut down as the process exits; a static object that computes in its "
        "destructor must be made after the first array");
  }
  const std::string cause = toolkit::describe_driver_status(status);
  if (is_kernel_fault(status)) {
    throw kernel_error(
        concat("a kernel faulted and ruined the context, so this process can no longer use the GPU: ", cause,
               ". ", kernels_in_flight(),
               " To find the line, run with CUPRIC_DEVICE=cpu under gdb or AddressSanitizer, or run under "
               "compute-sanitizer."));
  }
  if (status == error_out_of_memory) {
    throw out_of_memory(
        concat(call, " found the GPU full: ", cause, "; free some arrays, or stop another program on it"));
  }
  throw driver_error(concat(call, " failed: ", cause));
}

void as_background_work(const std::function<void()>& work) try {
  const scoped_value taking_over(in_background_work, true);
  work();
} catch (const unexplained_failure& failure) {
  fail(failure.status, failure.call);
}

event make_event(unsigned flags) {
  event made = nullptr;
  CUPRIC_DRIVER(cuEventCreate, &made, flags);
  return made;
}

bool is_complete(event recorded) { return is_ready(driver().cuEventQuery(recorded), "cuEventQuery"); }
bool is_idle(stream queue) { return is_ready(driver().cuStreamQuery(queue), "cuStreamQuery"); }

double seconds_between(event earlier, event later) {
  float milliseconds = 0;
  CUPRIC_DRIVER(cuEventElapsedTime, &milliseconds, earlier, later);
  return milliseconds * 1e-3;
}

}  // namespace cupric::detail::cuda
