#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <string>

namespace cupric::test {

/// Where it does not, a killed writer's draft stays until the next one comes.
inline bool has_unnamed_files(const std::string& folder) {
  const int descriptor = open(folder.c_str(), O_TMPFILE | O_WRONLY, 0600);
  return descriptor >= 0 && close(descriptor) == 0;
}

}  // namespace cupric::test
