// Least significant byte first, with one read and one write for each byte (Adinets and Merrill's Onesweep,
// 2022). Between the passes, keys are their `sort_code`s.
//
// `row_scratch` has for each row a flag that it holds a special number, and the count of each digit in each
// pass. `tile_scratch` has for each pass, tile and digit what `digit_status` describes.
#pragma once

#include "device/kernels/common/tile_ticket.cuh"
#include "device/kernels/scan/block_scan.cuh"
#include "device/kernels/sort/sort_pass.cuh"
#include "device/math/order.cuh"

namespace cupric::detail::kernels {

template <class Config>
struct radix {
  using bits = typename Config::bits;
  using offset = typename Config::offset;
  using code = sort_code<typename Config::key, bits>;
  static constexpr int passes = sizeof(bits);

  struct row_counts {
    offset has_special;
    offset digits[passes][digit_count];
  };

  static __device__ __forceinline__ unsigned byte_of(bits value, int number) {
    if constexpr (passes == 4) return __byte_perm(value, 0, 0x4440 + number);
    return static_cast<unsigned>(value >> 8 * number) & 255;
  }
};

/// `tiles` blocks share each row.
template <class Config>
__device__ __forceinline__ void count_digits(const sort_pass& work) {
  using sort = radix<Config>;
  using bits = typename sort::bits;
  // Lanes spread over several copies of each counter, and so over the banks.
  constexpr int copies = 32 / sort::passes, threads = digit_counting_threads, unroll = 8;
  constexpr int counters = sort::passes * digit_count;
  __shared__ unsigned counts[counters * copies];
  for (int k = threadIdx.x; k < counters * copies; k += threads) counts[k] = 0;
  __syncthreads();

  const unsigned row = blockIdx.x / work.tiles, part = blockIdx.x % work.tiles;
  const bits* keys = static_cast<const bits*>(work.keys) + row * work.length;
  const typename sort::code code(work.descending);
  bool has_special = false;
  const auto count = [&](bits number) {
    has_special |= code.is_special(number);
    const bits rank = code.rank(number);
#pragma unroll
    for (int pass = 0; pass < sort::passes; ++pass)
      atomicAdd(counts + (pass * digit_count + sort::byte_of(rank, pass)) * copies + threadIdx.x % copies, 1);
  };
  long long first = 1LL * part * threads * unroll + threadIdx.x;
  for (; first + (unroll - 1) * threads < work.length; first += 1LL * work.tiles * threads * unroll) {
    bits loaded[unroll];
#pragma unroll
    for (int u = 0; u < unroll; ++u) loaded[u] = keys[first + u * threads];
#pragma unroll
    for (int u = 0; u < unroll; ++u) count(loaded[u]);
  }
  for (; first < work.length; first += threads) count(keys[first]);
  __syncthreads();

  auto& totals = static_cast<typename sort::row_counts*>(work.row_scratch)[row];
  if (has_special) totals.has_special = 1;
  for (int k = threadIdx.x; k < counters; k += threads) {
    typename sort::offset total = 0;
    for (int copy = 0; copy < copies; ++copy) total += counts[k * copies + (copy + k) % copies];
    if (total != 0) atomicAdd(&totals.digits[0][0] + k, total);
  }
}

/// A tile's count of a digit, or once it knows them, all that come before the next tile's in the result.
template <class Offset>
struct digit_status {
  static constexpr Offset own = Offset(1) << (8 * sizeof(Offset) - 2), inclusive = 2 * own;

  /// Adds up the tiles before this one. Reading several at once hides the latency that otherwise sets the
  /// pace.
  static __device__ __forceinline__ Offset before(const volatile Offset* status, int tile) {
    constexpr int window = 4;
    Offset sum = 0;
    for (;; tile -= window) {
      Offset seen[window];
#pragma unroll
      for (int k = 0; k < window; ++k) seen[k] = status[1LL * max(tile - 1 - k, 0) * digit_count];
#pragma unroll
      for (int k = 0; k < window; ++k) {
        while (seen[k] < own) seen[k] = status[1LL * (tile - 1 - k) * digit_count];
        sum += seen[k] & (own - 1);
        if (seen[k] >= inclusive) return sum;
      }
    }
  }
};

/// The lanes of the warp that have this digit. `match.any` is several times slower.
__device__ __forceinline__ unsigned lanes_with(unsigned digit) {
  unsigned peers = ~0U;
#pragma unroll
  for (unsigned bit = 1; bit < digit_count; bit *= 2) {
    unsigned agree;
    asm volatile(
        "{ .reg .pred set; and.b32 %0, %1, %2; setp.ne.u32 set, %0, 0;"
        "  vote.sync.ballot.b32 %0, set, -1; @!set not.b32 %0, %0; }"
        : "=r"(agree)
        : "r"(digit), "r"(bit));
    peers &= agree;
  }
  return peers;
}

/// One tile's part in one pass. The first `digit_count` threads also stand for a digit each.
template <class Config>
struct radix_tile : radix<Config> {
  using typename radix<Config>::bits;
  using typename radix<Config>::offset;
  using status_of = digit_status<offset>;
  static constexpr int threads = Config::threads, items = Config::items, size = threads * items;
  static constexpr int warps = threads / warp_size;

  struct shared_memory {
    bits keys[size];
    offset positions[Config::has_positions ? size : 1];
    /// First each warp's counts, and then where in `keys` its next of each digit goes.
    unsigned next[warps][digit_count];
    /// From a place in `keys` to one in the row.
    offset shifts[digit_count];
    offset warp_totals[warps];
  };

  __device__ __forceinline__ radix_tile(const sort_pass& work, shared_memory& shared, unsigned ticket)
      : work(work), shared(shared), ticket(ticket) {}

  const sort_pass& work;
  shared_memory& shared;
  const unsigned ticket;
  const typename radix<Config>::code code{work.descending};
  const int lane = threadIdx.x % warp_size, warp = threadIdx.x / warp_size;
  const unsigned row = ticket / work.tiles, tile = ticket % work.tiles;
  const long long row_start = row * work.length;
  const int count = min(work.length - 1LL * tile * size, 1LL * size);
  const int first = warp * warp_size * items + lane;
  const typename radix<Config>::row_counts& totals =
      static_cast<typename radix<Config>::row_counts*>(work.row_scratch)[row];
  bits keys[items];
  offset positions[items];

  template <bool Special>
  __device__ __forceinline__ unsigned digit_of(bits key) const {
    return this->byte_of(Special ? code.rank(code.decode(key)) : key, work.number);
  }

  /// What lies past the row's end sorts last, and is never written.
  template <class T>
  __device__ __forceinline__ void load(T (&values)[items], const void* from, T padding) const {
    const T* source = static_cast<const T*>(from) + row_start + 1LL * tile * size + first;
    if (count == size) {
#pragma unroll
      for (int k = 0; k < items; ++k) values[k] = source[k * warp_size];
    } else {
#pragma unroll
      for (int k = 0; k < items; ++k)
        values[k] = first + k * warp_size < count ? source[k * warp_size] : padding;
    }
  }

  __device__ __forceinline__ void load() {
    load(keys, work.keys, work.number == 0 ? code.decode(code.all) : code.all);
    if (Config::has_positions && work.number > 0) load(positions, work.positions, offset(0));
    for (int digit = lane; digit < digit_count; digit += warp_size) shared.next[warp][digit] = 0;
    __syncwarp();
    if (work.number > 0) return;
#pragma unroll
    for (int k = 0; k < items; ++k) {
      keys[k] = code.encode(keys[k]);
      positions[k] = offset(tile) * size + first + k * warp_size;
    }
  }

  /// The sum of what the lower digits' threads pass. All threads call it.
  __device__ __forceinline__ offset below_digit(offset value) {
    offset through = warp_scan<sum_of<offset>>(value, warp_size);
    if (lane == warp_size - 1) shared.warp_totals[warp] = through;
    __syncthreads();
#pragma unroll
    for (int other = 0; other < digit_count / warp_size - 1; ++other)
      through += other < warp ? shared.warp_totals[other] : 0;
    return through - value;
  }

  /// Warps keep their order, and so do a warp's items and an item's lanes, which makes the sort stable.
  template <bool Special>
  __device__ __forceinline__ void order_in_shared_memory() {
    const unsigned lower_lanes = (1U << lane) - 1;
#pragma unroll
    for (int k = 0; k < items; ++k) {
      const unsigned digit = digit_of<Special>(keys[k]), peers = lanes_with(digit);
      const unsigned place = shared.next[warp][digit] + __popc(peers & lower_lanes);
      __syncwarp();
      if (peers >> lane == 1) shared.next[warp][digit] = place + 1;
      __syncwarp();
      shared.keys[place] = keys[k];
      if constexpr (Config::has_positions) shared.positions[place] = positions[k];
    }
  }

  template <bool Special, bool Last>
  __device__ __forceinline__ void store(int place) const {
    const bits key = shared.keys[place];
    const offset to = shared.shifts[digit_of<Special>(key)] + place;
    if (!Config::has_positions || !Last || work.sorted_keys != nullptr)
      (static_cast<bits*>(work.sorted_keys) + row_start)[to] = Last ? code.decode(key) : key;
    if constexpr (Config::has_positions && Last) {
      (static_cast<long long*>(work.sorted_positions) + row_start)[to] = shared.positions[place];
    } else if constexpr (Config::has_positions) {
      (static_cast<offset*>(work.sorted_positions) + row_start)[to] = shared.positions[place];
    }
  }

  template <bool Special, bool Last>
  __device__ __forceinline__ void store() const {
#pragma unroll 4
    for (int place = threadIdx.x; place < count; place += threads) store<Special, Last>(place);
  }

  /// Counting comes before ordering, so that later tiles find this one's counts waiting.
  template <bool Special>
  __device__ __forceinline__ void run() {
#pragma unroll
    for (int k = 0; k < items; ++k) atomicAdd(&shared.next[warp][digit_of<Special>(keys[k])], 1);
    __syncthreads();

    const int digit = threadIdx.x;
    const bool has_digit = threads == digit_count || digit < digit_count;
    volatile offset* status = static_cast<offset*>(work.tile_scratch) +
                              (1LL * work.number * gridDim.x + ticket - tile) * digit_count + digit;
    unsigned counts[warps], own = 0;
#pragma unroll
    for (int other = 0; other < warps; ++other)
      own += counts[other] = has_digit ? shared.next[other][digit] : 0;
    offset before = 0;
    if (tile == 0) {
      before = below_digit(has_digit ? totals.digits[work.number][digit] : 0);
      __syncthreads();
    }
    if (has_digit)
      status[1LL * tile * digit_count] = (before + own) | (tile == 0 ? status_of::inclusive : status_of::own);

    const unsigned start = below_digit(own);
    unsigned next = start;
#pragma unroll
    for (int other = 0; other < warps; next += counts[other++]) {
      if (has_digit) shared.next[other][digit] = next;
    }
    __syncthreads();
    order_in_shared_memory<Special>();

    if (has_digit && tile > 0) {
      before = status_of::before(status, tile);
      status[1LL * tile * digit_count] = (before + own) | status_of::inclusive;
    }
    if (has_digit) shared.shifts[digit] = before - start;
    __syncthreads();
    work.is_last ? store<Special, true>() : store<Special, false>();
  }
};

/// Tickets stay close to block numbers. So while blocks wait for theirs, they bring each other's keys into
/// L2.
template <class Config>
__device__ __forceinline__ void prefetch_keys(const sort_pass& work) {
  using bits = typename Config::bits;
  constexpr int size = radix_tile<Config>::size, per_sector = 32 / sizeof(bits);
  const long long first = 1LL * (blockIdx.x % work.tiles) * size;
  const bits* keys = static_cast<const bits*>(work.keys) + blockIdx.x / work.tiles * work.length + first;
  const int count = min(work.length - first, 1LL * size);
#pragma unroll
  for (int start = 0; start < size; start += Config::threads * per_sector) {
    const int at = start + threadIdx.x * per_sector;
    if (at < count) asm volatile("prefetch.global.L2 [%0];" ::"l"(__cvta_generic_to_global(keys + at)));
  }
}

template <class Config>
__device__ __forceinline__ void radix_sort(const sort_pass& work) {
  __shared__ typename radix_tile<Config>::shared_memory shared;
  prefetch_keys<Config>(work);
  radix_tile<Config> tile(work, shared, take_tile_ticket(work.tickets));
  const bool has_special = radix<Config>::code::is_float && tile.totals.has_special != 0;
  tile.load();
  has_special ? tile.template run<radix<Config>::code::is_float>() : tile.template run<false>();
}

}  // namespace cupric::detail::kernels
