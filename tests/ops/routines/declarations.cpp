#include "ops/routines/declarations.hpp"

#include <dlfcn.h>

#include "cupric/error.hpp"
#include "libs/library.hpp"

namespace cupric::test {

void expect_exported(const char* library, const std::vector<const char*>& functions) {
  try {
    const std::string file = detail::libs::library_file(library);
    void* loaded = dlopen(file.c_str(), RTLD_NOW | RTLD_NOLOAD);
    ASSERT_NE(loaded, nullptr) << file;
    for (const char* name : functions) EXPECT_NE(dlsym(loaded, name), nullptr) << file << " lacks " << name;
  } catch (const toolkit_error& cause) {
    GTEST_SKIP() << cause.what();
  }
}

}  // namespace cupric::test
