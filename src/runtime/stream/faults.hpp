// Threads that failed in kernels on a GPU, and the wording that both devices report them in.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>

#include "device/kernels/common/geometry.cuh"
#include "runtime/stream/provenance.hpp"

namespace cupric::detail {

class gpu_context;

/// Connects a module's `fault_channel`. Call it under the stream order lock, with the GPU current.
std::shared_ptr<fault_source> connect_fault_channel(gpu_context& gpu, const std::string& kernel,
                                                    std::byte* channel);

/// The kernels launched since their streams were last waited for, as a sentence.
std::string kernels_in_flight();

using triple = std::array<unsigned, 3>;

std::string describe_fault(std::string_view kernel, const triple& block, const triple& thread,
                           std::string_view cause);
std::string describe_bad_index(long long index, long long extent, int axis);
std::string describe_failed_assertion(std::string_view condition, std::string_view file, int line);
inline constexpr std::string_view grid_barrier_misuse =
    "sync_grid() needs all blocks to run at once; launch with .cooperative = true";

// Indices from arrays that turn out to be out of range.

/// A bad index that no array could cause. A kernel reports it for the least or greatest of no elements.
inline constexpr kernels::bad_index empty_selection{INT64_MIN, INT64_MAX};

[[noreturn]] void refuse_array_index(std::int64_t index, std::int64_t extent);

/// Where the next launch on that stream puts one. Call it under the stream order lock, with the GPU current.
kernels::bad_index* bad_index_report(stream& on);

}  // namespace cupric::detail
