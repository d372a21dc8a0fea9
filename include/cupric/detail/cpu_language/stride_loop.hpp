// What cupric-embed writes in place of a grid-stride loop that ends a kernel.
//
// A thread that ran such a loop to its end would miss the cache at every step. So along the grid's rows, a
// call of the kernel takes only one step, and the library calls all threads again for the next. That is one
// of the orders that a GPU may choose, provided that a step hands nothing but the counter to the next.
#pragma once

#include <limits>
#include <type_traits>

#include "cupric/detail/closure.hpp"
#include "cupric/detail/cpu_language/threads.hpp"

namespace cupric::detail::cpu {

/// As a step's result, it makes a `return` that a macro hides an error.
struct step_end {};

/// Whether `counter + offset < bound`, with no overflow. It is one test in the counter's own type, at which
/// the compiler can split a loop over threads.
template <class Counter, class Bound>
CUPRIC_INLINE bool is_below(Counter counter, uint64 offset, Bound bound) {
  using compared = decltype(counter + bound);
  using tested = std::conditional_t<std::is_signed_v<compared>, Counter, std::make_unsigned_t<Counter>>;
  constexpr auto least = static_cast<compared>(std::numeric_limits<tested>::min());
  constexpr auto most = static_cast<compared>(std::numeric_limits<Counter>::max());
  const auto given = static_cast<compared>(bound), end = given < least ? least : given > most ? most : given;
  const uint64 room = static_cast<uint64>(end) - static_cast<uint64>(least);
  const auto limit = static_cast<tested>(static_cast<uint64>(end) - (offset < room ? offset : room));
  return static_cast<tested>(counter) < limit;
}

/// Stands for `for (; counter < bound; counter += stride) step();`.
template <class Counter, class Bound, class Stride, class Step>
CUPRIC_INLINE void stride_loop(Counter& counter, Bound bound, Stride stride, Step step) {
  if constexpr (std::is_integral_v<Counter> && sizeof(Counter) >= sizeof(int) && std::is_integral_v<Bound> &&
                std::is_integral_v<Stride>) {
    const bool takes_one_step = cupric_stride.takes_one_step;
    if (!takes_one_step && cupric_stride.has_failed &&
        cupric_stride.has_failed[threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z)])
      return;
    const uint64 offset = cupric_stride.steps_done * static_cast<uint64>(stride);
    if (!is_below(counter, offset, bound)) return;
    counter += static_cast<Counter>(offset);
    if (takes_one_step) cupric_stride.has_stepped = true;
    do step();
    while (!takes_one_step && is_below(counter += static_cast<Counter>(stride), 0, bound));
  } else {
    for (; counter < bound; counter += stride) step();
  }
}

}  // namespace cupric::detail::cpu

// The body goes between these. The inner lambda's copies of the kernel's variables are constant, so a body
// that changes one does not compile, and cupric-embed then leaves the loop as it was.
#define CUPRIC_STRIDE_LOOP(counter, bound, stride) \
  return ::cupric::detail::cpu::stride_loop(counter, bound, stride, [&] CUPRIC_FLATTENED() { \
    [=] CUPRIC_FLATTENED() -> ::cupric::detail::cpu::step_end { do
#define CUPRIC_END_STRIDE_LOOP \
  while (false)                \
    ;                          \
  return {};                   \
  }                            \
  ();                          \
  });
