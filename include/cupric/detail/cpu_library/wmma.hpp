// Warp matrix functions. Each lane holds the elements that it does on sm_80 and later cards.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <algorithm>

#include "cupric/detail/cpu_library/waiting.hpp"
#include "cupric/kernel.hpp"

namespace nvcuda::wmma {

struct row_major;
struct col_major;
struct matrix_a;
struct matrix_b;
struct accumulator;
namespace precision {
struct tf32;
}
enum layout_t { mem_row_major, mem_col_major };

/// To nearest, with ties away from zero.
inline float __float_to_tf32(float value) {
  const unsigned bits = __float_as_uint(value);
  return __uint_as_float((std::isfinite(value) ? bits + 0x1000 : bits) & ~0x1fffU);
}

// Not `detail`, which `using namespace wmma` would make ambiguous.
namespace emulation {

template <class T, class... Choices>
concept one_of = (std::is_same_v<T, Choices> || ...);

template <class Use, int M, int N, int K, class T>
constexpr bool exists() {
  constexpr bool is_sum = std::is_same_v<Use, accumulator>;
  if (M == 8 && N == 8 && K == 4) return one_of<T, double>;
  if (M == 16 && N == 16 && K == 8) return is_sum ? one_of<T, float> : one_of<T, precision::tf32>;
  return K == 16 && M * N == 256 && (M == 8 || M == 16 || M == 32) &&
         (is_sum ? one_of<T, __half, float, int>
                 : one_of<T, __half, __nv_bfloat16, signed char, unsigned char>);
}

struct place {
  int row, column;
};

/// Where element `index` of a lane lies. The matrix is cut into tiles of 8 lines by 4 runs, and a lane holds
/// one run of each tile. A line is a row of A and a column of B.
template <class Use, int M, int N, int K, class Stored>
place place_of(int lane, int index) {
  constexpr bool is_sum = std::is_same_v<Use, accumulator>;
  constexpr bool by_columns = std::is_same_v<Use, matrix_b> || (is_sum && N == 32);
  constexpr int lines = by_columns ? N : M, length = !is_sum ? K : by_columns ? M : N;
  constexpr int run = is_sum ? 2 : std::max<int>(1, 4 / sizeof(Stored));
  constexpr int down = lines / 8, across = length / (4 * run);
  const int tile = index / run % (down * across);
  int tile_line = tile % down, tile_offset = tile / down;
  if (std::is_same_v<Use, matrix_b> && lines < 32) {
    tile_line = tile / across, tile_offset = tile % across;
  } else if (down == 4 && across == 2) {
    tile_line = tile % 2 + tile / 4 * 2, tile_offset = tile / 2 % 2;
  }
  const int line = 8 * tile_line + lane / 4, offset = (4 * tile_offset + lane % 4) * run + index % run;
  return by_columns ? place{offset, line} : place{line, offset};
}

/// Waits for the warp, as every matrix function does, and gives what its first lane passed.
inline void* meet_warp(void* own = nullptr) {
  const auto lanes = cupric::detail::cpu::wait_for_warp(~0U, reinterpret_cast<std::uintptr_t>(own), 0);
  cupric::detail::cpu::require(lanes.present == ~0U, "all 32 lanes of a warp call a wmma function");
  return reinterpret_cast<void*>(lanes.value);
}

/// Calls `visit(element, offset)` for the lane's part of a matrix in memory.
template <class Fragment, class Visit>
[[gnu::noinline]] void visit_memory(Fragment& part, unsigned stride, layout_t layout, Visit visit) {
  meet_warp();
  const int lane = cupric::detail::cpu::own_lane();
  for (int index = 0; index < Fragment::num_elements; ++index) {
    const auto [row, column] = Fragment::place_of(lane, index);
    visit(part.x[index],
          layout == mem_row_major ? std::size_t{stride} * row + column : std::size_t{stride} * column + row);
  }
  __syncwarp();
}

template <class Element, class Stored>
double value_of(const Stored& stored) {
  if constexpr (std::is_same_v<Element, precision::tf32>) {
    return __uint_as_float(__float_as_uint(stored) & ~0x1fffU);
  } else if constexpr (std::is_class_v<Stored>) {
    return static_cast<float>(stored);
  } else {
    return stored;
  }
}

}  // namespace emulation

template <class Use, int M, int N, int K, class T, class Layout = void>
class fragment {
  static_assert(emulation::exists<Use, M, N, K, T>(), "WMMA has no fragment of this shape and type");
  static_assert(std::is_same_v<Use, accumulator> == std::is_void_v<Layout>,
                "matrix_a and matrix_b need row_major or col_major, and an accumulator takes neither");
  static constexpr int elements = std::is_same_v<Use, matrix_a>   ? M * K
                                  : std::is_same_v<Use, matrix_b> ? K * N
                                                                  : M * N;

 public:
  using element_type = T;
  using storage_element_type = std::conditional_t<std::is_same_v<T, precision::tf32>, float, T>;
  /// Operands of `__half` always have 16, of which some repeat others.
  enum { num_elements = std::is_same_v<T, __half> && !std::is_void_v<Layout> ? 16 : elements / 32 };
  enum { num_storage_elements = num_elements, distinct_elements = elements / 32 };

  static emulation::place place_of(int lane, int index) {
    return emulation::place_of<Use, M, N, K, storage_element_type>(lane, index);
  }

  alignas(8) storage_element_type x[num_elements];
};

template <class Use, int M, int N, int K, class T, class Layout>
void fill_fragment(fragment<Use, M, N, K, T, Layout>& part,
                   const typename fragment<Use, M, N, K, T, Layout>::storage_element_type& value) {
  for (auto& element : part.x) element = value;
}

template <class Use, int M, int N, int K, class T, emulation::one_of<row_major, col_major> Layout>
void load_matrix_sync(fragment<Use, M, N, K, T, Layout>& part,
                      const typename fragment<Use, M, N, K, T, Layout>::storage_element_type* from,
                      unsigned stride) {
  emulation::visit_memory(part, stride, std::is_same_v<Layout, row_major> ? mem_row_major : mem_col_major,
                          [&](auto& element, std::size_t offset) { element = from[offset]; });
}

template <int M, int N, int K, class T>
void load_matrix_sync(fragment<accumulator, M, N, K, T>& part, const std::type_identity_t<T>* from,
                      unsigned stride, layout_t layout) {
  emulation::visit_memory(part, stride, layout,
                          [&](T& element, std::size_t offset) { element = from[offset]; });
}

template <int M, int N, int K, class T>
void store_matrix_sync(std::type_identity_t<T>* to, const fragment<accumulator, M, N, K, T>& part,
                       unsigned stride, layout_t layout) {
  emulation::visit_memory(part, stride, layout,
                          [&](const T& element, std::size_t offset) { to[offset] = element; });
}

/// Each element is summed in double and rounded once. Only integers can saturate.
template <int M, int N, int K, class D, class T, class LayoutA, class LayoutB, class C>
[[gnu::noinline]] void mma_sync(fragment<accumulator, M, N, K, D>& d,
                                const fragment<matrix_a, M, N, K, T, LayoutA>& a,
                                const fragment<matrix_b, M, N, K, T, LayoutB>& b,
                                const fragment<accumulator, M, N, K, C>& c, bool saturates = false) {
  struct operands {
    double rows[M][K], columns[N][K];
  } own;
  operands& whole = *static_cast<operands*>(emulation::meet_warp(&own));
  const int lane = cupric::detail::cpu::own_lane();
  for (int index = 0; index < a.distinct_elements; ++index) {
    const auto [row, k] = a.place_of(lane, index);
    whole.rows[row][k] = emulation::value_of<T>(a.x[index]);
  }
  for (int index = 0; index < b.distinct_elements; ++index) {
    const auto [k, column] = b.place_of(lane, index);
    whole.columns[column][k] = emulation::value_of<T>(b.x[index]);
  }
  __syncwarp();
  for (int index = 0; index < d.num_elements; ++index) {
    const auto [row, column] = d.place_of(lane, index);
    double sum = emulation::value_of<C>(c.x[index]);
    for (int k = 0; k < K; ++k) {
      const double left = whole.rows[row][k], right = whole.columns[column][k];
      sum = std::is_same_v<T, double> ? std::fma(left, right, sum) : sum + left * right;
    }
    if constexpr (std::is_same_v<D, int>) {
      d.x[index] = saturates ? cupric::detail::cpu::saturated<int>(sum) : static_cast<int>(std::llround(sum));
    } else {
      d.x[index] = static_cast<D>(sum);
    }
  }
  __syncwarp();
}

}  // namespace nvcuda::wmma
