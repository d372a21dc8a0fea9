#include "cpu/loops.hpp"

namespace cupric::detail::cpu {

const loop_table& loops() {
  static const loop_table best = [] {
    loop_table table{};
    add_baseline_loops(table);
#ifdef __x86_64__
    __builtin_cpu_init();
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) add_avx2_loops(table);
    if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
        __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl")) {
      add_avx512_loops(table);
    }
#endif
    return table;
  }();
  return best;
}

}  // namespace cupric::detail::cpu
