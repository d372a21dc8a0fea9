#include "cpu/interpreter/loops.hpp"

namespace cupric::detail::cpu {

const loop_table& loops() {
  static const loop_table best = [] {
    loop_table table{};
    baseline::add_loops(table);
#ifdef __x86_64__
    __builtin_cpu_init();
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) avx2::add_loops(table);
    if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
        __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl")) {
      avx512::add_loops(table);
    }
#endif
    return table;
  }();
  return best;
}

}  // namespace cupric::detail::cpu
