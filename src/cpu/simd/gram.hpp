// The dot products of a few lines with each other. Without fused multiply-adds, BLAS is left to compute them.
#pragma once

#include "cpu/simd/exponential.hpp"
#include "cpu/simd/reductions.hpp"

namespace cupric::detail::cpu::CUPRIC_INSTRUCTIONS {

#if defined(__AVX2__) && defined(__FMA__) || defined(__aarch64__)
template <class T>
void add_gram(void* sums, const void* matrix, int lines, int length, int pitch) {
  using vector = typename vector_of<T>::type;
  // AVX2 has half as many registers as the others.
  constexpr int rows = gram_tile, columns = vector_bytes == 32 ? gram_tile / 2 : gram_tile;
  for (int row = 0; row < lines; row += rows) {
    for (int column = row; column < lines; column += columns) {
      const T *u = static_cast<const T*>(matrix) + row * pitch,
              *v = static_cast<const T*>(matrix) + column * pitch;
      vector totals[rows * columns] = {};
      for (const T* end = u + length; u < end; u += lanes_of<T>, v += lanes_of<T>) {
#pragma GCC unroll 16
        for (int k = 0; k < rows * columns; ++k)
          totals[k] = multiply_add(load<vector>(u + k / columns * pitch),
                                   load<vector>(v + k % columns * pitch), totals[k]);
      }
#pragma GCC unroll 16
      for (int k = 0; k < rows * columns; ++k) {
        static_cast<T*>(sums)[(row + k / columns) * lines + column + k % columns] +=
            total_of_lanes<math::sum_of<T>, lanes_of<T> / 2>(totals[k],
                                                             std::make_index_sequence<lanes_of<T>>());
      }
    }
  }
}
#endif

inline void add_gram_loops([[maybe_unused]] loop_table& table) {
#if defined(__AVX2__) && defined(__FMA__) || defined(__aarch64__)
  table.add_gram[static_cast<int>(dtype::float32)] = add_gram<float>;
  table.add_gram[static_cast<int>(dtype::float64)] = add_gram<double>;
#endif
}

}  // namespace cupric::detail::cpu::CUPRIC_INSTRUCTIONS
