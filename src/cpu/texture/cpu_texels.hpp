#pragma once

#include <list>
#include <optional>

#include "cpu/emulator/device_thread.hpp"
#include "cupric/detail/cpu_language/texture_calls.hpp"
#include "runtime/memory/buffer.hpp"
#include "runtime/texture/texel_grid.hpp"

namespace cupric::detail::cpu {

/// What a `cudaTextureObject_t` or `cudaSurfaceObject_t` points to.
struct texel_view {
  /// Ends the calling thread unless it is an object of that kind, which those functions can use.
  static const texel_view& of(unsigned long long object, bool is_surface, lookup kind);

  std::byte* row(int y, int z) const {
    return data + (static_cast<std::size_t>(z) * grid.height + y) * grid.row_bytes();
  }

  texel_grid grid;
  /// In row-major order.
  std::byte* data;
  /// None for a surface.
  std::optional<texture_options> options;
};

/// A texture's or surface's memory on the CPU, with every object over it.
class cpu_texels {
 public:
  explicit cpu_texels(const texel_grid& grid);

  /// The same object for the same options. Without any it is the surface.
  std::uint64_t object(const std::optional<texture_options>& options);
  std::byte* data() const { return memory_.data(); }

 private:
  texel_grid grid_;
  buffer memory_;
  /// Under the stream order lock.
  std::list<texel_view> views_;
};

/// Fails the calling thread of a kernel. `describe` gives the cause.
template <class Describe>
[[noreturn]] void fail_lookup(Describe describe) {
  if (current_exit == nullptr) throw kernel_error(describe());
  current_exit->cause = describe();
  end_thread();
}

}  // namespace cupric::detail::cpu
