#include "base/shared_library.hpp"

#include <dlfcn.h>

namespace cupric::detail::os {

shared_library::shared_library(const std::string& name)
    : handle_(dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL)) {
  if (handle_ == nullptr) problem_ = dlerror();
}

void* shared_library::symbol(const char* name) const { return handle_ ? dlsym(handle_, name) : nullptr; }

}  // namespace cupric::detail::os
