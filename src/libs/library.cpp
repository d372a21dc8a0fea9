#include "libs/library.hpp"

#include <algorithm>

#include "base/log.hpp"
#include "cupric/error.hpp"
#include "toolkit/choose/releases.hpp"
#include "toolkit/compiler.hpp"

namespace cupric::detail::libs {

std::string library_file(const char* name) { return toolkit::library(name).path(); }

bool library::available() {
  if (presence_ == presence::unknown) {
    try {
      toolkit::library(name_);
      presence_ = presence::loaded;
    } catch (const toolkit_error& cause) {
      log(topic::toolkit, "falling back, because ", cause.what());
      presence_ = presence::missing;
    }
  }
  return presence_ == presence::loaded;
}

void library::warn_of_slow_fallback(std::string_view call) {
  if (has_warned_.exchange(true)) return;
  try {
    toolkit::library(name_);
  } catch (const toolkit_error& cause) {
    warn(concat(call, " is several times slower than it could be, because ", cause.what()));
  }
}

void* library::symbol_or_null(const char* function) const { return toolkit::library(name_).symbol(function); }

void* library::symbol(const char* function) const {
  if (void* address = symbol_or_null(function)) return address;
  throw toolkit_error(concat(library_file(name_), " lacks ", function,
                             "; run `cupric toolkit install` for a newer ",
                             toolkit::find_library_kind(name_)->title));
}

bool library::should_retry(int status) const {
  return status == out_of_memory_status_ && release_idle_memory != nullptr && release_idle_memory.load()();
}

void library::fail(int status, const char* function) const {
  const auto known = std::ranges::find(statuses_, status, &named_status::value);
  const std::string failure =
      concat(function, " failed with ", known != statuses_.end() ? known->name : concat("status ", status));
  if (status == out_of_memory_status_) {
    throw out_of_memory(
        concat(failure, ": the GPU is full; free some arrays, or stop another program on it"));
  }
  throw error(concat(failure, " in ", library_file(name_),
                     "; cupric::synchronize() reports an earlier kernel's fault, and `cupric doctor` checks "
                     "the toolkit"));
}

}  // namespace cupric::detail::libs
