#include "runtime/memory/transfer.hpp"

#include <cstring>

#include "base/lock.hpp"
#include "base/text.hpp"
#include "runtime/driver/devices.hpp"
#include "runtime/driver/gpu_context.hpp"
#include "runtime/memory/staging.hpp"
#include "runtime/profile/profiler.hpp"
#include "runtime/stream/capture.hpp"
#include "runtime/stream/faults.hpp"

namespace cupric::detail {
namespace {

profiler::description describe_copy(device from, device to, const char* how, std::size_t bytes) {
  return {concat(from, " to ", to, how), static_cast<std::int64_t>(bytes)};
}

void copy_and_wait(buffer& memory, std::size_t offset, std::byte* host, std::size_t bytes, bool uploads) {
  refuse_in_capture(uploads ? "copying from ordinary host memory" : "copying to ordinary host memory");
  if (bytes == 0) return;
  std::byte* const data = memory.data() + offset;
  const byte_range part{offset, offset + bytes};
  const device from = uploads ? device::cpu() : memory.place(), to = uploads ? memory.place() : device::cpu();
  if (memory.place().is_cpu()) {
    memory.will_use_on_host(uploads, part);
    const profiler::scope timed(activity::copy, to, [&] { return describe_copy(from, to, "", bytes); });
    std::memmove(uploads ? data : host, uploads ? host : data, bytes);
    return;
  }

  std::optional<stream_order_lock> lock(std::in_place);
  stream& on = gpu_context::of(memory.place()).current_stream();
  memory.will_use(on, uploads, on.is_attached() ? part : byte_range());
  if (uploads) memory.note_overwritten();
  lock.reset();
  const context_scope current(on.gpu());
  std::optional<staging_area> staging;
  if (staging_area::is_worthwhile(host, bytes)) staging.emplace(on, bytes);
  {
    const profiler::scope timed(activity::copy, memory.place(),
                                [&] { return describe_copy(from, to, staging ? " (staged)" : "", bytes); });
    if (staging) {
      uploads ? staging->upload(data, host) : staging->download(host, data);
    } else if (uploads) {
      CUPRIC_DRIVER(cuMemcpyHtoDAsync_v2, data, host, bytes, on.native());
    } else {
      CUPRIC_DRIVER(cuMemcpyDtoHAsync_v2, host, data, bytes, on.native());
    }
  }
  // After an upload too: if the host memory is pinned, the driver is still reading it.
  on.synchronize();
}

bool is_pageable(const buffer& memory) {
  return memory.place().is_cpu() && memory.kind() != memory_kind::pinned;
}

}  // namespace

void download(buffer& source, std::size_t byte_offset, void* host, std::size_t bytes) {
  copy_and_wait(source, byte_offset, static_cast<std::byte*>(host), bytes, false);
  if (source.place().is_gpu()) report_faults(source.origin);
}

void upload(buffer& destination, std::size_t byte_offset, const void* host, std::size_t bytes) {
  copy_and_wait(destination, byte_offset, static_cast<std::byte*>(const_cast<void*>(host)), bytes, true);
}

void transfer(buffer& destination, std::size_t destination_offset, buffer& source, std::size_t source_offset,
              std::size_t bytes) {
  if (bytes == 0) return;
  std::byte* const into = destination.data() + destination_offset;
  const std::byte* const out_of = source.data() + source_offset;
  if (is_pageable(destination)) return download(source, source_offset, into, bytes);
  if (is_pageable(source)) return upload(destination, destination_offset, out_of, bytes);

  const stream_order_lock lock;
  const device from = source.place(), to = destination.place();
  stream& on = gpu_context::of(to.is_gpu() ? to : from).current_stream();
  const context_scope current(on.gpu());
  source.will_use(on, false, {source_offset, source_offset + bytes});
  destination.will_use(on, true, {destination_offset, destination_offset + bytes});
  {
    const profiler::scope timed(activity::copy, on.gpu().place(), [&] {
      return describe_copy(from, to, from.is_cpu() || to.is_cpu() ? " (pinned)" : "", bytes);
    });
    if (from.is_cpu()) {
      CUPRIC_DRIVER(cuMemcpyHtoDAsync_v2, into, out_of, bytes, on.native());
    } else if (to.is_cpu()) {
      CUPRIC_DRIVER(cuMemcpyDtoHAsync_v2, into, out_of, bytes, on.native());
    } else if (from == to) {
      CUPRIC_DRIVER(cuMemcpyDtoDAsync_v2, into, out_of, bytes, on.native());
    } else {
      CUPRIC_DRIVER(cuMemcpyPeerAsync, into, on.gpu().native(), out_of, gpu_context::of(from).native(), bytes,
                    on.native());
    }
  }
  if (!is_capturing()) {
    launch_inputs inputs;
    inputs.add(source.origin);
    inputs.add(destination.origin, true);
    destination.origin = inputs.after_launch(on, false);
  }
  on.checkpoint();
}

}  // namespace cupric::detail
