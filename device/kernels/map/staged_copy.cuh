// Copying a tile between global memory and its shared-memory buffers. A load reads the whole of every chunk
// that it touches, which cannot fault. A store changes only the operand's elements.
//
// The config also has:
//   tma_operands   a bit for each operand whose segments are worth a TMA copy each
//   overlaps       tiles share elements along the last axis, so that each can write whole sectors
#pragma once

#include "device/kernels/map/staged_tile.cuh"

namespace cupric::detail::kernels {

__device__ __forceinline__ int thread_in_block() { return threadIdx.y * blockDim.x + threadIdx.x; }

template <class Config, int Slot, class T, class Tma>
struct buffer_copier {
  static constexpr bool uses_tma = Tma::available && (Config::tma_operands >> Slot & 1) != 0;

  const staged_tile<Config>& tile;
  const staged_operand& own = tile.layout.operands[Slot];
  T* first = tile.template first_element<Slot, T>() - own.global_shift;
  int start = tile.template buffer_start<Slot, T>(), segment_bytes = tile.value_of(own.segment_bytes);
  int minor_end = tile.value_of(own.minor.count), major_end = tile.value_of(own.major.count);

  __device__ __forceinline__ char* global_segment(int minor, int major) const {
    return reinterpret_cast<char*>(first + (minor * own.minor.stride + major * own.major.stride));
  }
  __device__ __forceinline__ int shared_segment(int minor, int major) const {
    return start + minor * own.minor.pitch + major * own.major.pitch;
  }

  /// Calls `visit` with a segment's address in each memory, unless it lies past the edge.
  template <class Visit>
  __device__ __forceinline__ void with_segment(int segment, Visit visit) const {
    const int major = divide(segment, own.minor_segments), minor = segment - major * own.minor_segments.value;
    if (minor < minor_end && major < major_end)
      visit(global_segment(minor, major), shared_segment(minor, major));
  }

  template <class Visit>
  __device__ __forceinline__ void for_each_segment_of_lane(Visit visit) const {
#pragma unroll 1
    for (int segment = thread_in_block(); segment < own.segment_count; segment += warp_size)
      with_segment(segment, visit);
  }

  /// `visit` also gets how far into its segment the chunk starts, which for the first may be negative.
  template <class Visit>
  __device__ __forceinline__ void for_each_chunk(Visit visit) const {
    const int first_segment = divide(thread_in_block(), own.threads_per_segment),
              first_chunk = thread_in_block() - first_segment * own.threads_per_segment.value;
    if (first_segment >= own.segments_at_once) return;
#pragma unroll 1
    for (int major = 0; major < major_end; ++major) {
#pragma unroll 1
      for (int byte = first_chunk * chunk_bytes; byte < segment_bytes + chunk_bytes;
           byte += own.threads_per_segment.value * chunk_bytes) {
        char* global = global_segment(first_segment, major) + byte;
        int shared = shared_segment(first_segment, major) + byte;
#pragma unroll 1
        for (int minor = first_segment; minor < minor_end; minor += own.segments_at_once) {
          const int before = shared & chunk_bytes - 1;
          visit(global - before, shared - before, byte - before);
          global += own.global_step, shared += own.shared_step;
        }
      }
    }
  }

  __device__ __forceinline__ void begin_fetching_chunks() const {
    if constexpr (!uses_tma) {
      for_each_chunk([&](const char* global, int shared, int into) {
        if (into < segment_bytes) begin_fetching_chunk(shared, global, -into, segment_bytes - into);
      });
    }
  }

  /// Calls `visit` with the whole chunks of each of this lane's segments.
  template <class Visit>
  __device__ __forceinline__ void for_each_span_of_lane(Visit visit) const {
    for_each_segment_of_lane([&](const char* global, int shared) {
      const int before = shared & chunk_bytes - 1;
      visit(shared - before, global - before, before + segment_bytes + chunk_bytes - 1 & -chunk_bytes);
    });
  }

  __device__ __forceinline__ void begin_fetching_segments() const {
    if constexpr (uses_tma)
      for_each_span_of_lane(
          [](int to, const char* from, int bytes) { Tma::begin_fetching(to, from, bytes); });
  }

  __device__ __forceinline__ void prefetch_segments() const {
    if constexpr (uses_tma)
      for_each_span_of_lane([](int, const char* from, int bytes) { Tma::prefetch(from, bytes); });
  }

  /// Where in a segment this tile's share starts and ends, and where the whole chunks of that share do.
  struct share {
    int start, end, body_start, body_end;
  };

  __device__ __forceinline__ bool starts_rows() const { return tile.corner.along[Config::rank - 1] == 0; }
  __device__ __forceinline__ bool ends_rows() const {
    return tile.corner.along[Config::rank - 1] + segment_bytes / int{sizeof(T)} ==
           tile.memory.extent[Config::rank - 1].value;
  }

  __device__ __forceinline__ share share_of(const char* segment) const {
    const int to_sector = -static_cast<int>(reinterpret_cast<unsigned long long>(segment)) & sector_bytes - 1;
    share kept{0, segment_bytes};
    if (Config::overlaps && !starts_rows()) kept.start = to_sector;
    if (Config::overlaps && !ends_rows()) kept.end += to_sector - tile.layout.overlap * int{sizeof(T)};
    kept.body_start = min(kept.start + (to_sector - kept.start & chunk_bytes - 1), kept.end);
    kept.body_end = kept.body_start + (kept.end - kept.body_start & -chunk_bytes);
    return kept;
  }

  __device__ __forceinline__ void write_chunks() const {
    if constexpr (!uses_tma) {
      // Where tiles overlap, a chunk goes with the start of its sector.
      const int before_first = Config::overlaps && !starts_rows() ? chunk_bytes : 0,
                before_last = Config::overlaps && !ends_rows() ? chunk_bytes : 0;
      const int end = segment_bytes - (before_last ? tile.layout.overlap * int{sizeof(T)} : chunk_bytes - 1);
      for_each_chunk([&](char* global, int shared, int into) {
        const auto address = static_cast<int>(reinterpret_cast<unsigned long long>(global));
        if (into >= (address & before_first) && into < end + (address & before_last))
          *reinterpret_cast<uint4*>(global) = shared_at<uint4>(shared);
      });
    }
  }

  __device__ __forceinline__ void begin_writing_segments() const {
    if constexpr (uses_tma) {
      for_each_segment_of_lane([&](char* global, int shared) {
        const share kept = share_of(global);
        if (kept.body_start < kept.body_end)
          Tma::begin_writing(global + kept.body_start, shared + kept.body_start,
                             kept.body_end - kept.body_start);
      });
    }
  }

  /// Writes so many bytes within one chunk, in the widest aligned words.
  template <int Word = alignof(T)>
  static __device__ __forceinline__ void write_part(char*& global, int& shared, int& bytes) {
    if constexpr (Word < chunk_bytes) {
      const auto write_if = [&](bool is_due) {
        using moved = typename word<Word>::type;
        if (!is_due || bytes < Word) return;
        *reinterpret_cast<moved*>(global) = shared_at<moved>(shared);
        global += Word, shared += Word, bytes -= Word;
      };
      write_if((shared & Word) != 0);
      write_part<2 * Word>(global, shared, bytes);
      write_if(true);
    }
  }

  /// The last threads do it, since the first may be issuing TMA copies.
  __device__ __forceinline__ void write_ends() const {
    if (Config::overlaps && !starts_rows() && !ends_rows()) return;
    const int threads = blockDim.x * blockDim.y;
#pragma unroll 1
    for (int end = threads - 1 - thread_in_block(); end < 2 * own.segment_count; end += threads) {
      with_segment(end >> 1, [&](char* global, int shared) {
        const share kept = share_of(global);
        const int from = end & 1 ? kept.body_end : kept.start;
        int bytes = (end & 1 ? kept.end : kept.body_start) - from;
        if (bytes > 0) write_part(global += from, shared += from, bytes);
      });
    }
  }
};

/// Afterwards every thread may read them.
template <class Config, class Tma, int... Slots, class... Ts>
__device__ __forceinline__ void load_buffers(const staged_tile<Config>& tile, Tma& tma,
                                             list<operand<Slots, Ts, access::staged>...>) {
  (buffer_copier<Config, Slots, Ts, Tma>{tile}.begin_fetching_chunks(), ...);
  if constexpr ((buffer_copier<Config, Slots, Ts, Tma>::uses_tma || ...)) {
    if (thread_in_block() < warp_size) {
      tma.prepare(thread_in_block() == 0);
      (buffer_copier<Config, Slots, Ts, Tma>{tile}.begin_fetching_segments(), ...);
      tma.await_fetches();
    }
  }
  if constexpr ((!buffer_copier<Config, Slots, Ts, Tma>::uses_tma || ...)) await_chunks();
  __syncthreads();
}

template <class Config, int... Slots, class... Ts>
__device__ __forceinline__ void prefetch_buffers(const staged_tile<Config>& tile,
                                                 list<operand<Slots, Ts, access::staged>...>) {
  if (thread_in_block() < warp_size)
    (buffer_copier<Config, Slots, Ts, tma_copies>{tile}.prefetch_segments(), ...);
}

/// Waits for what every thread has put in them.
template <class Config, class Tma, int... Slots, class... Ts>
__device__ __forceinline__ void store_buffers(const staged_tile<Config>& tile, Tma&,
                                              list<operand<Slots, Ts, access::staged>...>) {
  constexpr bool any_tma = (buffer_copier<Config, Slots, Ts, Tma>::uses_tma || ...);
  if constexpr (any_tma) Tma::proxy_fence();
  if constexpr (sizeof...(Slots) > 0) __syncthreads();
  (buffer_copier<Config, Slots, Ts, Tma>{tile}.write_chunks(), ...);
  (buffer_copier<Config, Slots, Ts, Tma>{tile}.write_ends(), ...);
  if constexpr (any_tma) {
    if (thread_in_block() >= warp_size) return;
    (buffer_copier<Config, Slots, Ts, Tma>{tile}.begin_writing_segments(), ...);
    Tma::await_writes();
  }
}

}  // namespace cupric::detail::kernels
