#pragma once

#include <cstdio>
#include <cstdlib>

inline void expect(bool holds, const char* claim) {
  std::printf("%s: %s\n", holds ? "ok" : "WRONG", claim);
  if (!holds) std::exit(1);
}
