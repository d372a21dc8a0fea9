#include "runtime/memory/page_lock.hpp"

#include <map>

#include "base/text.hpp"
#include "base/threads/lock.hpp"
#include "base/threads/process_state.hpp"
#include "cupric/error.hpp"
#include "runtime/stream/deferred.hpp"
#include "toolkit/discover/driver.hpp"

namespace cupric::detail {
namespace {

struct locked_range {
  gpu_context* gpu;
  const std::byte* end;
  int holders = 0;
};

/// By their first byte. Under the stream order lock.
struct locked_ranges : std::map<const std::byte*, locked_range> {};

void release_range(const std::byte* first) {
  const stream_order_lock lock;
  auto& all = process_state<locked_ranges>();
  const auto range = all.find(first);
  if (--range->second.holders > 0) return;
  ignoring_errors([&] {
    const context_scope current(*range->second.gpu);
    CUPRIC_DRIVER(cuMemHostUnregister, first);
  });
  all.erase(range);
}

void register_range(gpu_context& gpu, const std::byte* first, std::size_t bytes) {
  const context_scope current(gpu);
  const int status = cuda::driver().cuMemHostRegister_v2(first, bytes, cuda::host_memory_portable);
  if (status == cuda::success) return;
  const std::string failure = concat("cannot pin ", format_bytes(bytes), " of host memory: ");
  if (status == cuda::error_already_registered) {
    throw error(failure + "a part of it is pinned already; pin all of it first, and slice that array");
  }
  const std::string cause = toolkit::describe_driver_status(status);
  if (status == cuda::error_out_of_memory)
    throw out_of_memory(concat(failure, cause, "; pin less at a time"));
  if (status != cuda::error_invalid_value && status != cuda::error_operating_system &&
      status != cuda::error_not_supported)
    cuda::fail(status, "cuMemHostRegister");
  throw error(concat(failure, cause,
                     "; it must be writable, and mapped from no file on a disk, or else copy it into ",
                     "cupric::pinned"));
}

}  // namespace

std::shared_ptr<const void> lock_pages(gpu_context& gpu, const std::byte* first, std::size_t bytes) {
  const stream_order_lock lock;
  auto& all = process_state<locked_ranges>();
  auto range = all.upper_bound(first);
  const bool starts_in_own = range != all.begin() && first < std::prev(range)->second.end;
  if (starts_in_own && first + bytes <= std::prev(range)->second.end) {
    --range;
  } else if (!starts_in_own && pointer_attributes_of(first).is_known &&
             pointer_attributes_of(first + bytes - 1).is_known) {
    return nullptr;
  } else {
    register_range(gpu, first, bytes);
    range = all.emplace(first, locked_range{&gpu, first + bytes}).first;
  }
  ++range->second.holders;
  return {range->first, release_range};
}

}  // namespace cupric::detail
