// Running products of floats. Only totals that pass between threads have an exponent of their own: a thread
// keeps its factors, and multiplies them plainly unless that leaves a safe range.
#pragma once

#include "device/kernels/common/block_reduce.cuh"

namespace cupric::detail::kernels {

/// `mantissa` times 2 to the `exponent`, for the products within one tile, whose exponents fit an int. A
/// warp can multiply a normalised one from each lane without leaving the range.
template <class T>
struct split_number {
  using wide = scaled_number<T>;
  using real = typename wide::real;
  static constexpr bool is_float = is_same<real, float>;
  static constexpr int bias = is_float ? 127 : 1023;
  /// Two powers of two take a product within these bounds out of the range either way.
  static constexpr real most_plain = real(is_float ? 0x1p100 : 0x1p900);

  T mantissa;
  int exponent;

  /// The mantissa's largest part comes to lie from 1 to 2, or near if it was at an end of the range.
  __device__ __forceinline__ split_number normalised() const {
    const real size = wide::max_component(mantissa);
    const int biased = is_float ? __float_as_int(size) >> 23 & 255 : __double2hiint(size) >> 20 & 2047;
    const int shift = clamped(biased - bias);
    return {wide::multiply(mantissa, two_to(-shift)), exponent + shift};
  }

  static __device__ __forceinline__ split_number of(const wide& number) {
    // No tile's own factors come back from further out.
    const int steps = static_cast<int>(fmin(fmax(number.steps, real(-0x1p16)), real(0x1p16)));
    return {number.fraction, steps * wide::step_bits};
  }

  __device__ __forceinline__ wide widened() const {
    const split_number own = normalised();
    const int steps = own.exponent / wide::step_bits;
    return {wide::multiply(own.mantissa, two_to(own.exponent - steps * wide::step_bits)), real(steps)};
  }

  /// Of a mantissa from 1 / `most_plain` to a few times `most_plain`.
  __device__ __forceinline__ T rounded() const {
    const int half = exponent >> 1;
    return wide::multiply(wide::multiply(mantissa, two_to(clamped(half))), two_to(clamped(exponent - half)));
  }

  __device__ __forceinline__ split_number operator*(const split_number& other) const {
    return {mantissa * other.mantissa, exponent + other.exponent};
  }

  static __device__ __forceinline__ int clamped(int power) { return max(min(power, bias - 1), 1 - bias); }
  static __device__ __forceinline__ real two_to(int power) {
    return is_float ? __int_as_float((power + bias) << 23) : real(__hiloint2double((power + bias) << 20, 0));
  }
};

template <class T>
struct split_prod_of {
  using value = split_number<T>;
  static __device__ __forceinline__ value identity() { return {T{1}, 0}; }
  static __device__ __forceinline__ value combine(const value& a, const value& b) { return a * b; }
};

/// A thread's neighbouring factors, or their running products if those stay within a safe range.
template <class T, bool Exclusive, int Count>
struct product_run {
  using split = split_number<T>;
  T of[Count];
  /// The product before the run. The exponent is doubled, and its last bit says whether `of` holds products.
  split before;

  /// Gives the run's product, normalised.
  __device__ __forceinline__ split scan() {
    T plain[Count];
    const bool is_plain = multiply_plainly(of, plain, split::most_plain) || is_safe_up_to_a_zero(plain);
    before = {T{1}, is_plain};
    if (!is_plain) return multiply_carefully<false>({T{1}, 0});
#pragma unroll
    for (int k = 0; k < Count; ++k) of[k] = k < Exclusive ? T{1} : plain[k - Exclusive];
    return split{plain[Count - 1], 0}.normalised();
  }

  __device__ __forceinline__ void follow(const split& total) {
    before = {total.mantissa, before.exponent + 2 * total.exponent};
  }

  __device__ __forceinline__ void finish(const scaled_number<T>& prefix) {
    const split earlier = (split::of(prefix) * split{before.mantissa, before.exponent >> 1}).normalised();
    if (before.exponent & 1) {
#pragma unroll
      for (T& product : of) product = (earlier * split{product, 0}).rounded();
    } else {
      multiply_carefully<true>(earlier);
    }
  }

 private:
  __device__ __forceinline__ bool is_safe_up_to_a_zero(const T (&products)[Count]) const {
    bool is_safe = true, has_zero = false;
#pragma unroll
    for (int k = 0; k < Count; ++k) {
      const auto size = split::wide::max_component(products[k]);
      has_zero |= of[k] == T{};
      is_safe &= (has_zero | (size >= 1 / split::most_plain)) & (size <= split::most_plain);
    }
    return is_safe;
  }

  /// Rotating the factors keeps them in registers without unrolling this rare case.
  template <bool Writes>
  __device__ __forceinline__ split multiply_carefully(split total) {
#pragma unroll 1
    for (int done = 0; done < Count; ++done) {
      const T factor = of[0];
      const split next = (total * split{factor, 0}.normalised()).normalised();
#pragma unroll
      for (int k = 1; k < Count; ++k) of[k - 1] = of[k];
      of[Count - 1] = Writes ? (Exclusive ? total : next).rounded() : factor;
      total = next;
    }
    return total;
  }
};

}  // namespace cupric::detail::kernels
