// Random numbers one at a time, for kernels, for users' functions and for the host. This is device code too.
#pragma once

#ifndef __CUDACC_RTC__
#include "cupric/detail/global_math.hpp"
#endif

#include "cupric/detail/portable.hpp"

namespace cupric::detail {

struct philox_block {
  unsigned words[4];
};

inline constexpr int philox_rounds = 10;
inline constexpr unsigned long long philox_first_factor = 0xD2511F53U, philox_second_factor = 0xCD9E8D57U;
inline constexpr unsigned philox_first_key_step = 0x9E3779B9U, philox_second_key_step = 0xBB67AE85U;

/// Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011). The counter's halves and the key are little-endian.
CUPRIC_INLINE philox_block philox_at(unsigned long long low, unsigned long long high,
                                     unsigned long long key) {
  philox_block block{{unsigned(low), unsigned(low >> 32), unsigned(high), unsigned(high >> 32)}};
  auto first_key = unsigned(key), second_key = unsigned(key >> 32);
  for (int round = 0; round < philox_rounds;
       ++round, first_key += philox_first_key_step, second_key += philox_second_key_step) {
    const unsigned long long a = philox_first_factor * block.words[0],
                             b = philox_second_factor * block.words[2];
    block = {{unsigned(b >> 32) ^ block.words[1] ^ first_key, unsigned(b),
              unsigned(a >> 32) ^ block.words[3] ^ second_key, unsigned(a)}};
  }
  return block;
}

CUPRIC_INLINE unsigned long long high_product(unsigned long long a, unsigned long long b) {
#ifdef __CUDA_ARCH__
  return __umul64hi(a, b);
#else
  return static_cast<unsigned long long>(static_cast<__uint128_t>(a) * b >> 64);
#endif
}

/// Stirling's series, from where it is exact to double. `lgamma` writes a global on the host.
CUPRIC_INLINE double log_factorial(double k) {
  double n = k + 1, skipped = 1;
  while (n < 16) skipped *= n++;
  const double r = 1 / (n * n);
  const double series = (1.0 / 12 - r * (1.0 / 360 - r * (1.0 / 1260 - r / 1680))) / n;
  return (n - 0.5) * ::log(n) - n + 0.91893853320467274178 + series - ::log(skipped);
}

inline constexpr double largest_poisson_mean = 1e12;

}  // namespace cupric::detail

namespace cupric::random {

/// One of a seed's 2^64 independent streams. Making one costs nothing.
class philox {
 public:
  CUPRIC_INLINE philox(unsigned long long seed, unsigned long long stream) : seed_(seed), stream_(stream) {}

  /// The next 32 bits.
  CUPRIC_INLINE unsigned operator()() {
    if (drawn_ % 4 == 0) block_ = detail::philox_at(stream_, drawn_ / 4, seed_);
    ++drawn_;
    // Shifting keeps the words in registers, where indexing would not.
    const unsigned word = block_.words[0];
    block_ = {{block_.words[1], block_.words[2], block_.words[3], 0}};
    return word;
  }

  /// A float or double from 0 up to, but not including, 1.
  template <class T = float>
  CUPRIC_INLINE T uniform() {
    static_assert(T(0.5) != T(1) && T(0.5) != T(0) && (sizeof(T) == 4 || sizeof(T) == 8), "float or double");
    if constexpr (sizeof(T) == 4) {
      return T((*this)() >> 8) * 0x1p-24f;
    } else {
      return T(two_words() >> 11) * 0x1p-53;
    }
  }

  /// With mean 1.
  template <class T = float>
  CUPRIC_INLINE T exponential() {
    if constexpr (sizeof(T) == 4) {
      return 0 - ::logf((T((*this)()) + 0.5f) * 0x1p-32f);
    } else {
      return 0 - ::log((T(two_words()) + 0.5) * 0x1p-64);
    }
  }

  /// With mean 0 and variance 1.
  template <class T = float>
  CUPRIC_INLINE T normal() {
    const T squared_radius = 2 * exponential<T>(), angle = T(6.283185307179586477) * uniform<T>();
    if constexpr (sizeof(T) == 4) {
      return ::sqrtf(squared_radius) * ::cosf(angle);
    } else {
      return ::sqrt(squared_radius) * ::cos(angle);
    }
  }

  /// From 0 to `count - 1`, without bias (Lemire, 2019). A count of 0 stands for 2^64.
  CUPRIC_INLINE unsigned long long below(unsigned long long count) {
    for (;;) {
      const unsigned long long bits = two_words(), low = bits * count;
      if (count == 0) return bits;
      if (low >= count || low >= (0 - count) % count) return detail::high_product(bits, count);
    }
  }

  /// -1 unless the mean is from 0 to 10^12.
  CUPRIC_INLINE long long poisson(double mean) {
    if (!(mean >= 0 && mean <= detail::largest_poisson_mean)) return -1;
    return mean < 10 ? small_poisson(mean) : large_poisson(mean);
  }

 private:
  CUPRIC_INLINE unsigned long long two_words() {
    const unsigned long long low = (*this)();
    return low | static_cast<unsigned long long>((*this)()) << 32;
  }

  /// Walks up the distribution function.
  CUPRIC_INLINE long long small_poisson(double mean) {
    double left = uniform<double>(), chance = ::exp(-mean);
    int count = 0;
    // Rounding may leave a sliver that no term uses up.
    while (left >= chance && chance > 0x1p-60) {
      left -= chance;
      chance *= mean / ++count;
    }
    return count;
  }

  /// Transformed rejection with a squeeze, with the constants of Hörmann (1993).
  CUPRIC_INLINE long long large_poisson(double mean) {
    const double b = 0.931 + 2.53 * ::sqrt(mean), a = 0.02483 * b - 0.059;
    for (;;) {
      const double u = uniform<double>() - 0.5, v = uniform<double>(), edge = 0.5 - ::fabs(u);
      const double count = ::floor((2 * a / edge + b) * u + mean + 0.43);
      if (edge >= 0.07 && v <= 0.9277 - 3.6224 / (b - 2)) return static_cast<long long>(count);
      if (!(count >= 0) || (edge < 0.013 && v > edge)) continue;
      const double hat = v * (1.1239 + 1.1328 / (b - 3.4)) / (a / (edge * edge) + b);
      if (::log(hat) <= count * ::log(mean) - mean - detail::log_factorial(count))
        return static_cast<long long>(count);
    }
  }

  unsigned long long seed_, stream_, drawn_ = 0;
  detail::philox_block block_{};
};

/// Streams that a generator has set aside. Pass it to a kernel, and give each thread its own.
struct streams {
  CUPRIC_INLINE philox operator[](unsigned long long index) const { return {seed, first + index}; }

  unsigned long long seed, first;
};

}  // namespace cupric::random
