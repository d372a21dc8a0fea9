// A texture's or surface's owner is an array of its texels' type and shape, whose storage orders the work on
// them and ends them after the last. On a GPU that storage has no elements that a pointer could reach.

#include "base/text.hpp"
#include "cpu/texture/cpu_texels.hpp"
#include "cupric/error.hpp"
#include "cupric/kernel/texture.hpp"
#include "exec/evaluate.hpp"
#include "exec/settle.hpp"
#include "ops/operands.hpp"
#include "runtime/profile/profiler.hpp"
#include "runtime/stream/captured_work.hpp"
#include "runtime/texture/gpu_texels.hpp"

namespace cupric::detail {
namespace {

/// The attachment of an owner's storage.
struct texel_memory {
  texel_memory(const texel_grid& grid, device place) : grid(grid) {
    // The graph keeps the owner, so it need not adopt what that holds.
    const capture_pause now;
    place.is_gpu() ? void(on_gpu.emplace(gpu_context::of(place), grid)) : void(on_cpu.emplace(grid));
  }

  static texel_memory& of(const handle& owner) {
    return *static_cast<texel_memory*>(owner->data()->attachment.get());
  }

  std::uint64_t texture_object(const texture_options& options) {
    return on_gpu ? on_gpu->texture_object(options) : on_cpu->object(options);
  }
  std::uint64_t surface_object() { return on_gpu ? on_gpu->surface_object() : on_cpu->object({}); }

  const texel_grid grid;
  std::optional<gpu_texels> on_gpu;
  std::optional<cpu::cpu_texels> on_cpu;
};

std::shared_ptr<texel_memory> allocate_texels(const texel_grid& grid, device place) {
  try {
    return std::make_shared<texel_memory>(grid, place);
  } catch (const out_of_memory&) {
    if (place.is_cpu() || is_capturing()) throw;
  }
  // Textures that were dropped keep their memory until the host sees their last kernel end.
  synchronize();
  return std::make_shared<texel_memory>(grid, place);
}

handle make_texel_owner(const texel_grid& grid, dtype type, const shape& extents, device place) {
  const std::shared_ptr<texel_memory> memory = allocate_texels(grid, place);
  any_owner kept(memory);
  std::byte* data = memory->on_cpu ? memory->on_cpu->data() : reinterpret_cast<std::byte*>(memory.get());
  auto storage = storage_ptr::make(place, grid.bytes(), data, memory_kind::ordinary, kept);
  storage->attachment = memory;
  storage->holds_texels = true;
  return graph::stored(std::move(storage), type, extents, row_major(extents));
}

/// The shape of the texels, without an axis of channels.
shape texel_shape(const node& values, dtype type, texel_format format, int rank) {
  const shape& given = values.extents;
  // One channel may have an axis too, as an image's or a reinterpreted array's has.
  const int channels = values.type == type ? 1 : format.channels;
  if (given.size() == rank && channels == 1) return given;
  if (given.size() != rank + 1 || given[rank] != channels) {
    throw shape_error(concat("a texture or surface of rank ", rank, " cannot take shape ", given, " of ",
                             values.type, "; give it ", rank, rank == 1 ? " axis" : " axes",
                             channels > 1 ? concat(" and a last one of ", channels, " channels") : ""));
  }
  shape extents;
  for (int axis = 0; axis < rank; ++axis) extents.push_back(given[axis]);
  return extents;
}

/// Between the texels and a row-major array, on a GPU.
void copy_texels(const handle& owner, const node& array, bool writes_texels) {
  storage &from = writes_texels ? *array.data() : *owner->data(),
          &into = writes_texels ? *owner->data() : *array.data();
  gpu_texels& texels = *texel_memory::of(owner).on_gpu;
  const stream_order_lock lock;
  stream& on = gpu_context::of(*owner->place).current_stream();
  const context_scope current(on.gpu());
  from.will_use(on, false), into.will_use(on, true);
  {
    const profiler::scope timed(activity::copy, *owner->place, [&] {
      return profiler::description{writes_texels ? "array to texture" : "surface to array",
                                   static_cast<std::int64_t>(bytes_of(array))};
    });
    writes_texels ? texels.write(array.first_element(), on) : texels.read(array.first_element(), on);
  }
  if (!is_capturing()) {
    launch_inputs inputs;
    inputs.add(from.origin);
    inputs.add(into.origin, true);
    into.origin = inputs.after_launch(on, false);
  }
  on.checkpoint();
}

void write_texels(const handle& owner, handle values) {
  // A value that reads these texels is computed first, like any other reader.
  values = exec::contiguous_value(std::move(values));
  exec::settle_all_readers(*owner->data());
  if (owner->place->is_gpu()) return copy_texels(owner, *values, true);
  const handle destination =
      graph::stored(owner->data(), values->type, values->extents, row_major(values->extents));
  exec::write({&destination, 1}, {&values, 1});
}

}  // namespace

texel_object::texel_object(const argument& values, dtype type, texel_format format, int rank,
                           texture_layout layout, const texture_options* options) {
  handle source = graph::take(values);
  const cupric::shape extents = texel_shape(*source, type, format, rank);
  const texel_grid grid(extents, format, layout, options == nullptr);
  if (options) grid.check(*options);
  handle owner = make_texel_owner(grid, type, extents, *source->place);
  write_texels(owner, std::move(source));
  texel_memory& memory = texel_memory::of(owner);
  bound_ = {options ? memory.texture_object(*options) : memory.surface_object(), std::move(owner),
            options == nullptr};
}

texel_object::texel_object(const texel_object& surface, const texture_options& options) {
  handle owner = surface.resource().owner;
  texel_memory& memory = texel_memory::of(owner);
  memory.grid.check(options);
  bound_ = {memory.texture_object(options), std::move(owner), false};
}

bound_resource texel_object::resource() const {
  if (!bound_.owner.get())
    throw error(
        "this texture or surface has no texels, since it was never given any or was moved from; make it from "
        "an array");
  return bound_;
}

void texel_object::write(const argument& values) const {
  const handle owner = resource().owner;
  handle source = graph::take(values);
  graph::common_place(owner->place, source->place);
  if (texel_shape(*source, owner->type, texel_memory::of(owner).grid.format, owner->extents.size()) !=
      owner->extents) {
    throw shape_error(concat("cannot assign shape ", source->extents, " to texels of shape ", owner->extents,
                             "; make a new texture or surface for another size"));
  }
  write_texels(owner, std::move(source));
}

handle texel_object::read() const {
  const handle owner = resource().owner;
  if (owner->place->is_cpu()) return exec::copy_of_view(*owner);
  handle copy = graph::allocate(owner->type, owner->extents, *owner->place);
  copy_texels(owner, *copy, false);
  return copy;
}

}  // namespace cupric::detail
