// A large float matrix times a few lines, for shapes that would leave most of cuBLAS's tiles empty. The large
// one may be an expression, which is then computed as it is read. Use this under the library lock.
#pragma once

#include <optional>

#include "gpu/routines/feed.hpp"

namespace cupric::detail::vendor::dense {

class thin_product {
 public:
  /// Whether the kernel beats cuBLAS at that size.
  static bool may_take(dtype type, std::int64_t rows, std::int64_t depth, std::int64_t columns, bool tf32);

  /// Takes such matrices.
  thin_product(const handle& left, const handle& right, bool tf32);

  /// Whether the kernel can read the large one in aligned packs.
  bool is_possible() const { return wide_.has_value(); }
  bool left_is_wide() const { return left_is_wide_; }

  /// On a GPU. Gives a row-major array of that shape.
  handle run(const shape& extents) const;
  /// Under `CUPRIC_VERIFY`, compiles the kernel that a GPU would need.
  void verify() const;

 private:
  bool feeds(const handle& wide);

  bool left_is_wide_, tf32_, along_lines_ = false;
  std::int64_t lines_, depth_, thin_lines_;
  handle thin_;
  std::optional<gpu::feed> wide_;
};

}  // namespace cupric::detail::vendor::dense
