// The one kind of problem that both libraries are given.
#pragma once

#include "cupric/fft.hpp"

namespace cupric::detail::vendor {

/// Unscaled transforms over the middle axes of a row-major array of shape (outer, points..., inner).
struct fft_batch {
  static constexpr int most_axes = 3;

  dtype precision;
  fft_kind kind;
  /// For a real transform, those of its real side. Then `inner` is 1, and the last axis is the halved one.
  shape points;
  std::int64_t outer = 1, inner = 1;

  dtype complex_type() const { return promote(precision, dtype::complex64); }
  dtype input_type() const { return kind == fft_kind::from_real ? precision : complex_type(); }
  dtype output_type() const { return kind == fft_kind::to_real ? precision : complex_type(); }

  friend bool operator==(const fft_batch&, const fft_batch&) = default;
};

/// cuFFT leaves the result undefined unless bin 0 and the Nyquist bin are those of a real signal. NumPy
/// ignores the part of them that is not, and spectral derivatives rely on that.
void keep_hermitian_edges(const fft_batch& batch, const handle& spectrum);

// Only a complex transform may be in place, and only it takes a direction. One to real ruins its input.
void run_cufft(const fft_batch& batch, bool inverse, const handle& input, const handle& output);
void run_pocketfft(const fft_batch& batch, bool inverse, void* input, void* output);

}  // namespace cupric::detail::vendor
