// CUDA code reads memory as any type, so g++ must not assume strict aliasing. CMake says so with a flag, and
// this pragma serves other builds.
//
// g++ does not inline a function from after the pragma into one before it, so it must precede the templates
// that call users' code. It also slows the parsing of every later function, so all else precedes it.
#pragma once

#if !defined(__clang__) && defined(__OPTIMIZE__)
#pragma GCC optimize("no-strict-aliasing")
#pragma GCC diagnostic ignored "-Wstrict-aliasing"
#endif
