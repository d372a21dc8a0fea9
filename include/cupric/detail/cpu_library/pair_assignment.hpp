// nvcc takes `pair = {low, high}` for the toolkit's `__half2` and `__nv_bfloat162`. A host's compiler cannot
// choose between their assignments from a pair and from raw bits, and only a member can settle that. So while
// the toolkit's header is read, the class's name is a macro, which declares one before the default
// constructor.
#pragma once

#include <initializer_list>

#define CUPRIC_PAIR_NAME(Pair, ...) CUPRIC_PAIR_MEMBER##__VA_OPT__(_NONE)(Pair) Pair(__VA_ARGS__)
#define CUPRIC_PAIR_MEMBER_NONE(Pair)
#define CUPRIC_PAIR_MEMBER(Pair)                             \
  Pair& operator=(std::initializer_list<decltype(x)> both) { \
    x = both.size() > 0 ? both.begin()[0] : decltype(x)();   \
    y = both.size() > 1 ? both.begin()[1] : decltype(y)();   \
    return *this;                                            \
  }
