#include "runtime/texture/gpu_texels.hpp"

#include "base/text.hpp"
#include "base/threads/lock.hpp"
#include "cupric/error.hpp"
#include "device/language/texture_pair.cuh"
#include "runtime/stream/deferred.hpp"

namespace cupric::detail {
namespace {

/// Of linear memory under a texture, on every card.
constexpr std::uintptr_t texture_alignment = 512;
/// The widest that any card gathers from.
constexpr int max_gathered_extent = 16384;

/// A CUarray_format.
int array_format(dtype channel) {
  if (is_floating(channel)) return channel == dtype::float16 ? 0x10 : 0x20;
  const int by_size = byte_size(channel) / 2;
  return by_size + (kind_of(channel) == kind::signed_integer ? 8 : 1);
}

unsigned array_flags(const texel_grid& grid) {
  unsigned flags = grid.is_surface ? cuda::array_surface : 0;
  if (grid.layout != texture_layout::plain)
    return flags | (grid.layout == texture_layout::layered ? cuda::array_layered : cuda::array_cubemap);
  if (!grid.is_surface && grid.rank == 2 && std::max(grid.width, grid.height) <= max_gathered_extent)
    flags |= cuda::array_gather;
  return flags;
}

}  // namespace

gpu_texels::gpu_texels(gpu_context& gpu, const texel_grid& grid) : gpu_(gpu), grid_(grid) {
  const context_scope current(gpu_);
  try {
    if (grid_.can_fetch()) linear_.emplace(gpu_.place(), grid_.bytes() + texture_alignment).allocate();
    if (grid_.can_sample()) make_array();
    const cuda::resource_description memory{.type = cuda::resource_array, .memory = array_};
    if (grid_.is_surface) CUPRIC_DRIVER(cuSurfObjectCreate, &surface_, &memory);
  } catch (...) {
    release();
    throw;
  }
}

void gpu_texels::make_array() {
  const auto size = [](bool is_used, int extent) { return is_used ? static_cast<std::size_t>(extent) : 0; };
  const cuda::array_description wanted{size(true, grid_.width),
                                       size(grid_.axes() > 1, grid_.height),
                                       size(grid_.rank == 3 || grid_.axes() < grid_.rank, grid_.depth),
                                       array_format(grid_.format.channel),
                                       static_cast<unsigned>(grid_.format.channels),
                                       array_flags(grid_)};
  const stream_order_lock lock;
  device_pool& pool = gpu_.pool();
  pool.account().check_limit(gpu_.place(), grid_.bytes());
  cuda::array made = nullptr;
  const int status = CUPRIC_DRIVER_STATUS(cuArray3DCreate_v2, &made, &wanted);
  if (status == cuda::error_invalid_value) {
    throw shape_error(concat(gpu_.place(), " (", gpu_.place().name(), ") has no textures of ", grid_.width,
                             " by ", grid_.height, " by ", grid_.depth,
                             " texels; split it, or use an array"));
  }
  cuda::check(status, "cuArray3DCreate");
  array_ = made;
  pool.count_as_used(grid_.bytes());
}

void gpu_texels::release() {
  ignoring_errors([&] {
    const context_scope current(gpu_);
    for (const std::uint64_t texture : natives_) cuda::driver().cuTexObjectDestroy(texture);
    if (surface_ != 0) cuda::driver().cuSurfObjectDestroy(surface_);
    if (array_) cuda::driver().cuArrayDestroy(array_);
  });
  const stream_order_lock lock;
  if (array_) gpu_.pool().count_as_freed(grid_.bytes());
}

std::byte* gpu_texels::linear_memory() const {
  return linear_->data() + -reinterpret_cast<std::uintptr_t>(linear_->data()) % texture_alignment;
}

std::uint64_t gpu_texels::make_texture(const texture_options& options, bool fetches) {
  cuda::resource_description memory{.type = cuda::resource_array, .memory = array_};
  cuda::texture_description sampling{.flags = options.normalized_values ? 0 : cuda::texture_reads_integers};
  if (fetches) {
    memory = {cuda::resource_linear, linear_memory(), array_format(grid_.format.channel),
              static_cast<unsigned>(grid_.format.channels), grid_.bytes()};
  } else {
    // The others stay clamped: a filter would blend in the border along an axis that the texture lacks.
    const std::array modes{options.address.x, options.address.y, options.address.z};
    for (int axis = 0; axis < grid_.axes(); ++axis) sampling.address[axis] = static_cast<int>(modes[axis]);
    sampling.filter = static_cast<int>(options.filter);
    if (options.normalized || grid_.layout == texture_layout::cubemap)
      sampling.flags |= cuda::texture_normalized;
  }
  natives_.reserve(natives_.size() + 1);
  std::uint64_t made = 0;
  CUPRIC_DRIVER(cuTexObjectCreate, &made, &memory, &sampling, nullptr);
  return natives_.emplace_back(made);
}

std::uint64_t gpu_texels::texture_object(const texture_options& options) {
  const stream_order_lock lock;
  for (const auto& [known, object] : textures_) {
    if (known == options) return object;
  }
  const context_scope current(gpu_);
  if (grid_.rank > 1) return textures_.emplace_back(options, make_texture(options, false)).second;

  // A kernel that nvcc compiled sees only the lower half, so that is the one that the options suggest.
  const bool fetches =
      grid_.can_fetch() &&
      (!grid_.can_sample() || options == texture_options{.normalized_values = options.normalized_values});
  const bool has_both = grid_.can_fetch() && grid_.can_sample();
  const std::uint64_t lower = make_texture(options, fetches),
                      other = has_both ? make_texture(options, !fetches) : texture_pair::object_bits;
  if (std::max(lower, other) > texture_pair::object_bits)
    throw driver_error(
        "this driver's texture objects have over 30 bits; give the texture a second axis of extent 1");
  const std::uint64_t upper = texture_pair::is_pair | (fetches ? texture_pair::lower_fetches : 0) | other;
  return textures_.emplace_back(options, upper << 32 | lower).second;
}

void gpu_texels::copy_array(const std::byte* row_major, bool writes, stream& on) {
  const auto height = static_cast<std::size_t>(grid_.height);
  const cuda::copy_side rows{
      .type = cuda::memory_of_device, .device = row_major, .pitch = grid_.row_bytes(), .height = height};
  const cuda::copy_side texels{.type = cuda::memory_of_array, .texels = array_};
  const cuda::copy_3d copy{writes ? rows : texels, writes ? texels : rows, grid_.row_bytes(), height,
                           static_cast<std::size_t>(grid_.depth)};
  CUPRIC_DRIVER(cuMemcpy3DAsync_v2, &copy, on.native());
}

void gpu_texels::write(const std::byte* from, stream& on) {
  if (array_) copy_array(from, true, on);
  if (linear_) CUPRIC_DRIVER(cuMemcpyDtoDAsync_v2, linear_memory(), from, grid_.bytes(), on.native());
}

void gpu_texels::read(std::byte* into, stream& on) { copy_array(into, false, on); }

}  // namespace cupric::detail
