#include "interop/mpi/message_buffers.hpp"

#include <algorithm>
#include <bit>

#include "cupric/borrow.hpp"
#include "expr/graph/graph.hpp"
#include "runtime/driver/gpu_context.hpp"
#include "runtime/stream/deferred.hpp"

namespace cupric::detail::ranks {
namespace {

constexpr std::int64_t smallest_message_buffer = 64 << 10, most_bytes_kept = 256 << 20;

handle allocate_outside_pool(std::int64_t bytes, device place) {
  gpu_context& gpu = gpu_context::of(place);
  const context_scope current(gpu);
  void* block = nullptr;
  CUPRIC_DRIVER(cuMemAlloc_v2, &block, in_whole_chunks(bytes));
  const auto give_back = [&gpu](void* memory) {
    ignoring_errors([&] {
      const context_scope its(gpu);
      CUPRIC_DRIVER(cuMemFree_v2, memory);
    });
  };
  pointer_options options{.device = place,
                          .owner = std::unique_ptr<void, decltype(give_back)>(block, give_back)};
  return wrap_memory(dtype::uint8, block, bytes, options);
}

}  // namespace

handle message_buffers::take(dtype type, const shape& extents, device gpu) {
  const auto bytes = static_cast<std::int64_t>(graph::storage_for(type, checked_size(extents), gpu)->bytes());
  return graph::stored(block_of_at_least(bytes, gpu)->data(), type, extents, row_major(extents));
}

handle message_buffers::block_of_at_least(std::int64_t bytes, device gpu) {
  const auto is_idle = [](const handle& block) { return block->data().use_count() == 1; };
  for (const handle& block : kept_) {
    if (is_idle(block) && *block->place == gpu && block->size >= bytes) return block;
  }
  std::erase_if(kept_, is_idle);
  // Powers of two, so that messages that grow seldom need a new one.
  const auto rounded =
      static_cast<std::int64_t>(std::bit_ceil<std::uint64_t>(std::max(bytes, smallest_message_buffer)));
  std::int64_t spare = most_bytes_kept;
  for (const handle& block : kept_) spare -= block->size;
  if (bytes > spare || rounded > spare) return allocate_outside_pool(std::max<std::int64_t>(bytes, 1), gpu);
  return kept_.emplace_back(allocate_outside_pool(rounded, gpu));
}

}  // namespace cupric::detail::ranks
