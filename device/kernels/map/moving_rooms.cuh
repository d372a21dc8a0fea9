// Filling and emptying the rooms of a box. A fetch reads the whole of every chunk that it touches, and a
// write changes only the operand's elements.
//
// The form also has:
//   long_runs   a bit for each operand whose runs are worth a bulk copy each
//   overlaps    boxes share elements along the last axis, so that each can write whole sectors
#pragma once

#include "device/kernels/map/staging.cuh"

namespace cupric::detail::kernels {

__device__ __forceinline__ int thread_in_block() { return threadIdx.y * blockDim.x + threadIdx.x; }

template <class Form, int Slot, class T, class Bulk>
struct room_mover {
  static constexpr bool is_bulk = Bulk::exist && (Form::long_runs >> Slot & 1) != 0;

  const box<Form>& part;
  const staged_operand& own = part.layout.operands[Slot];
  T* first = part.template first_element<Slot, T>() - own.lead;
  int start = part.template room_start<Slot, T>(), run_bytes = part.value_of(own.run_bytes);
  int near_end = part.value_of(own.near.count), far_end = part.value_of(own.far.count);

  __device__ __forceinline__ char* global_run(int near, int far) const {
    return reinterpret_cast<char*>(first + (near * own.near.stride + far * own.far.stride));
  }
  __device__ __forceinline__ int shared_run(int near, int far) const {
    return start + near * own.near.pitch + far * own.far.pitch;
  }

  /// Calls `visit` with a run's address in each memory, unless it lies past the edge.
  template <class Visit>
  __device__ __forceinline__ void with_run(int run, Visit visit) const {
    const int far = divide(run, own.near_runs), near = run - far * own.near_runs.value;
    if (near < near_end && far < far_end) visit(global_run(near, far), shared_run(near, far));
  }

  template <class Visit>
  __device__ __forceinline__ void for_each_run_of_lane(Visit visit) const {
#pragma unroll 1
    for (int run = thread_in_block(); run < own.run_count; run += warp_size) with_run(run, visit);
  }

  /// `visit` also gets how far into its run the chunk starts, which for the first may be negative.
  template <class Visit>
  __device__ __forceinline__ void for_each_chunk(Visit visit) const {
    const int team = divide(thread_in_block(), own.run_team),
              member = thread_in_block() - team * own.run_team.value;
    if (team >= own.teams) return;
#pragma unroll 1
    for (int far = 0; far < far_end; ++far) {
#pragma unroll 1
      for (int byte = member * chunk_bytes; byte < run_bytes + chunk_bytes;
           byte += own.run_team.value * chunk_bytes) {
        char* global = global_run(team, far) + byte;
        int shared = shared_run(team, far) + byte;
#pragma unroll 1
        for (int near = team; near < near_end; near += own.teams) {
          const int before = shared & chunk_bytes - 1;
          visit(global - before, shared - before, byte - before);
          global += own.team_stride_bytes, shared += own.team_pitch;
        }
      }
    }
  }

  __device__ __forceinline__ void begin_fetching_chunks() const {
    if constexpr (!is_bulk) {
      for_each_chunk([&](const char* global, int shared, int into) {
        if (into < run_bytes) begin_fetching_chunk(shared, global, -into, run_bytes - into);
      });
    }
  }

  /// Calls `visit` with the whole chunks of each of this lane's runs.
  template <class Visit>
  __device__ __forceinline__ void for_each_span_of_lane(Visit visit) const {
    for_each_run_of_lane([&](const char* global, int shared) {
      const int before = shared & chunk_bytes - 1;
      visit(shared - before, global - before, before + run_bytes + chunk_bytes - 1 & -chunk_bytes);
    });
  }

  __device__ __forceinline__ void begin_fetching_runs() const {
    if constexpr (is_bulk)
      for_each_span_of_lane(
          [](int to, const char* from, int bytes) { Bulk::begin_fetching(to, from, bytes); });
  }

  __device__ __forceinline__ void prefetch_runs() const {
    if constexpr (is_bulk)
      for_each_span_of_lane([](int, const char* from, int bytes) { Bulk::prefetch(from, bytes); });
  }

  /// Where in a run this box's share starts and ends, and where the whole chunks of that share do.
  struct share {
    int start, end, body_start, body_end;
  };

  __device__ __forceinline__ bool starts_rows() const { return part.corner.along[Form::rank - 1] == 0; }
  __device__ __forceinline__ bool ends_rows() const {
    return part.corner.along[Form::rank - 1] + run_bytes / int{sizeof(T)} ==
           part.memory.extent[Form::rank - 1].value;
  }

  __device__ __forceinline__ share share_of(const char* run) const {
    const int to_sector = -static_cast<int>(reinterpret_cast<unsigned long long>(run)) & sector_bytes - 1;
    share kept{0, run_bytes};
    if (Form::overlaps && !starts_rows()) kept.start = to_sector;
    if (Form::overlaps && !ends_rows()) kept.end += to_sector - part.layout.overlap * int{sizeof(T)};
    kept.body_start = min(kept.start + (to_sector - kept.start & chunk_bytes - 1), kept.end);
    kept.body_end = kept.body_start + (kept.end - kept.body_start & -chunk_bytes);
    return kept;
  }

  __device__ __forceinline__ void write_chunks() const {
    if constexpr (!is_bulk) {
      // Where boxes overlap, a chunk goes with the start of its sector.
      const int before_first = Form::overlaps && !starts_rows() ? chunk_bytes : 0,
                before_last = Form::overlaps && !ends_rows() ? chunk_bytes : 0;
      const int end = run_bytes - (before_last ? part.layout.overlap * int{sizeof(T)} : chunk_bytes - 1);
      for_each_chunk([&](char* global, int shared, int into) {
        const auto address = static_cast<int>(reinterpret_cast<unsigned long long>(global));
        if (into >= (address & before_first) && into < end + (address & before_last))
          *reinterpret_cast<uint4*>(global) = shared_at<uint4>(shared);
      });
    }
  }

  __device__ __forceinline__ void begin_writing_runs() const {
    if constexpr (is_bulk) {
      for_each_run_of_lane([&](char* global, int shared) {
        const share kept = share_of(global);
        if (kept.body_start < kept.body_end)
          Bulk::begin_writing(global + kept.body_start, shared + kept.body_start,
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

  /// The last threads do it, since the first may be driving bulk copies.
  __device__ __forceinline__ void write_ends() const {
    if (Form::overlaps && !starts_rows() && !ends_rows()) return;
    const int threads = blockDim.x * blockDim.y;
#pragma unroll 1
    for (int end = threads - 1 - thread_in_block(); end < 2 * own.run_count; end += threads) {
      with_run(end >> 1, [&](char* global, int shared) {
        const share kept = share_of(global);
        const int from = end & 1 ? kept.body_end : kept.start;
        int bytes = (end & 1 ? kept.end : kept.body_start) - from;
        if (bytes > 0) write_part(global += from, shared += from, bytes);
      });
    }
  }
};

/// Afterwards every thread may read them.
template <class Form, class Bulk, int... Slots, class... Ts>
__device__ __forceinline__ void fetch_rooms(const box<Form>& part, Bulk& bulk,
                                            list<operand<Slots, Ts, access::staged>...>) {
  (room_mover<Form, Slots, Ts, Bulk>{part}.begin_fetching_chunks(), ...);
  if constexpr ((room_mover<Form, Slots, Ts, Bulk>::is_bulk || ...)) {
    if (thread_in_block() < warp_size) {
      bulk.prepare(thread_in_block() == 0);
      (room_mover<Form, Slots, Ts, Bulk>{part}.begin_fetching_runs(), ...);
      bulk.await_fetches();
    }
  }
  if constexpr ((!room_mover<Form, Slots, Ts, Bulk>::is_bulk || ...)) await_chunks();
  __syncthreads();
}

template <class Form, int... Slots, class... Ts>
__device__ __forceinline__ void prefetch_rooms(const box<Form>& part,
                                               list<operand<Slots, Ts, access::staged>...>) {
  if (thread_in_block() < warp_size) (room_mover<Form, Slots, Ts, bulk_copies>{part}.prefetch_runs(), ...);
}

/// Waits for what every thread has put in them.
template <class Form, class Bulk, int... Slots, class... Ts>
__device__ __forceinline__ void write_rooms(const box<Form>& part, Bulk&,
                                            list<operand<Slots, Ts, access::staged>...>) {
  constexpr bool any_bulk = (room_mover<Form, Slots, Ts, Bulk>::is_bulk || ...);
  if constexpr (any_bulk) Bulk::publish();
  if constexpr (sizeof...(Slots) > 0) __syncthreads();
  (room_mover<Form, Slots, Ts, Bulk>{part}.write_chunks(), ...);
  (room_mover<Form, Slots, Ts, Bulk>{part}.write_ends(), ...);
  if constexpr (any_bulk) {
    if (thread_in_block() >= warp_size) return;
    (room_mover<Form, Slots, Ts, Bulk>{part}.begin_writing_runs(), ...);
    Bulk::await_writes();
  }
}

}  // namespace cupric::detail::kernels
