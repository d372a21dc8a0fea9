// Headers of one minor version neither link nor load with the library of another.
#pragma once

#include "cupric/detail/api.hpp"
#include "cupric/version.hpp"

#define CUPRIC_PASTE_VERSION(major, minor) cupric_library_must_be_version_##major##_##minor
#define CUPRIC_VERSION_SYMBOL(major, minor) CUPRIC_PASTE_VERSION(major, minor)
#define CUPRIC_MATCHING_LIBRARY CUPRIC_VERSION_SYMBOL(CUPRIC_VERSION_MAJOR, CUPRIC_VERSION_MINOR)

extern "C" CUPRIC_API const char CUPRIC_MATCHING_LIBRARY;

namespace cupric::detail {

// Data is bound when a program loads, where a function would be only at its first call.
[[gnu::used]] static const char* const matching_library = &CUPRIC_MATCHING_LIBRARY;

}  // namespace cupric::detail
