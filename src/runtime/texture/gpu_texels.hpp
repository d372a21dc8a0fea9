#pragma once

#include <optional>
#include <vector>

#include "runtime/driver/gpu_context.hpp"
#include "runtime/memory/buffer.hpp"
#include "runtime/texture/texel_grid.hpp"

namespace cupric::detail {

/// A texture's or surface's memory on a GPU, with every object over it. Its owner orders the work on it, and
/// destroys it after the last.
class gpu_texels {
 public:
  gpu_texels(gpu_context& gpu, const texel_grid& grid);
  ~gpu_texels() { release(); }
  gpu_texels(const gpu_texels&) = delete;
  gpu_texels& operator=(const gpu_texels&) = delete;

  /// The same object for the same options. With one axis it is a pair, as device/language/texture_pair.cuh
  /// describes.
  std::uint64_t texture_object(const texture_options& options);
  std::uint64_t surface_object() const { return surface_; }

  /// These copy from and to row-major memory of the same GPU.
  void write(const std::byte* from, stream& on);
  void read(std::byte* into, stream& on);

 private:
  void make_array();
  void release();
  std::byte* linear_memory() const;
  std::uint64_t make_texture(const texture_options& options, bool fetches);
  void copy_array(const std::byte* row_major, bool writes, stream& on);

  gpu_context& gpu_;
  texel_grid grid_;
  cuda::array array_ = nullptr;
  /// For `tex1Dfetch`.
  std::optional<buffer> linear_;
  std::uint64_t surface_ = 0;
  /// These two are under the stream order lock.
  std::vector<std::uint64_t> natives_;
  std::vector<std::pair<texture_options, std::uint64_t>> textures_;
};

}  // namespace cupric::detail
