// A stand-in is built once and copied about. Each copy reads how to behave from a file beside it.
#pragma once

#include <dlfcn.h>

#include <cstdio>
#include <cstring>

/// The caller closes it.
static inline std::FILE* open_settings(const char* name) {
  Dl_info self{};
  dladdr(reinterpret_cast<void*>(&open_settings), &self);
  char path[4096];
  const int folder_length = std::strrchr(self.dli_fname, '/') - self.dli_fname;
  std::snprintf(path, sizeof path, "%.*s/%s", folder_length, self.dli_fname, name);
  return std::fopen(path, "r");
}
