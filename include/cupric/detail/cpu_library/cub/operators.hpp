// CUB's function objects. CUDA 13 has dropped the first five for those of <cuda/functional>.
#pragma once

#include <cub/util_type.cuh>
#include <cub/version.cuh>
#include <cuda/functional>
#include <cuda/std/functional>
#include <cuda/std/limits>
#include <functional>

namespace cub {

struct Sum : std::plus<> {};
struct Equality : std::equal_to<> {};
struct Inequality : std::not_equal_to<> {};

struct Max {
  template <class A, class B>
  std::common_type_t<A, B> operator()(const A& a, const B& b) const {
    return b > a ? b : a;
  }
};

struct Min {
  template <class A, class B>
  std::common_type_t<A, B> operator()(const A& a, const B& b) const {
    return b < a ? b : a;
  }
};

/// Of equal values, the one with the lesser key wins.
struct ArgMax {
  template <class K, class V>
  KeyValuePair<K, V> operator()(const KeyValuePair<K, V>& a, const KeyValuePair<K, V>& b) const {
    return b.value > a.value || (b.value == a.value && b.key < a.key) ? b : a;
  }
};

struct ArgMin {
  template <class K, class V>
  KeyValuePair<K, V> operator()(const KeyValuePair<K, V>& a, const KeyValuePair<K, V>& b) const {
    return b.value < a.value || (b.value == a.value && b.key < a.key) ? b : a;
  }
};

/// A key counts the segments that start in a run of values.
template <class Op>
struct ReduceBySegmentOp {
  template <class Pair>
  Pair operator()(const Pair& a, const Pair& b) {
    return Pair(a.key + b.key, b.key ? b.value : op(a.value, b.value));
  }

  Op op{};
};

template <class Op>
struct ReduceByKeyOp {
  template <class Pair>
  Pair operator()(const Pair& a, const Pair& b) {
    return Pair(b.key, a.key == b.key ? op(a.value, b.value) : b.value);
  }

  Op op{};
};

}  // namespace cub
