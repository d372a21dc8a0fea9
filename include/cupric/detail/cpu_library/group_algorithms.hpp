// Reductions, scans and copies by a cooperative group. Within a warp, values are combined in the order that a
// GPU uses, so floats round alike.
#pragma once

#include "cupric/detail/cpu_library/groups.hpp"

namespace cooperative_groups {

// clang-format off
template <class T> struct plus { T operator()(T a, T b) const { return static_cast<T>(a + b); } };
template <class T> struct less { T operator()(T a, T b) const { return b < a ? b : a; } };
template <class T> struct greater { T operator()(T a, T b) const { return a < b ? b : a; } };
template <class T> struct bit_and { T operator()(T a, T b) const { return static_cast<T>(a & b); } };
template <class T> struct bit_or { T operator()(T a, T b) const { return static_cast<T>(a | b); } };
template <class T> struct bit_xor { T operator()(T a, T b) const { return static_cast<T>(a ^ b); } };
// clang-format on

namespace details {

template <class Group>
concept within_warp = std::is_base_of_v<lane_group, Group>;

template <class Group>
concept tile_or_coalesced = std::is_base_of_v<partition_group, Group>;

/// A GPU reduces these in one instruction, which leaves out lanes that have ended.
template <class T, class Op>
concept has_instruction =
    std::is_integral_v<T> && sizeof(T) <= 4 &&
    (std::is_same_v<Op, plus<T>> || std::is_same_v<Op, less<T>> || std::is_same_v<Op, greater<T>> ||
     std::is_same_v<Op, bit_and<T>> || std::is_same_v<Op, bit_or<T>> || std::is_same_v<Op, bit_xor<T>>);

inline thread_block_tile<32> own_warp() { return access::make<thread_block_tile<32>>(0, 1); }

/// What the warps of a large tile before the caller's add up to, combined with `value`.
template <class Group, class T, class Op>
T after_earlier_warps(const Group& group, const T& warp_total, T value, Op& op, bool has_value = true) {
  warp_values<T, Group::size()> totals(warp_total, 31);
  const unsigned own = group.thread_rank() / 32;
  for (unsigned gap = 1; gap < own; gap *= 2) {
    for (unsigned warp = own - 1; warp >= gap; --warp) totals[warp] = op(totals[warp], totals[warp - gap]);
  }
  return own == 0 ? value : has_value ? static_cast<T>(op(value, totals[own - 1])) : totals[own - 1];
}

template <class Atomic, class T, class Op>
T combine_into(Atomic& total, const T& value, Op& op) {
  T old = total.load();
  while (!total.compare_exchange_weak(old, op(old, value))) {
  }
  return old;
}

}  // namespace details

template <details::tile_or_coalesced Group, class T, class Op = plus<T>>
T inclusive_scan(const Group& group, T value, Op op = {}) {
  if constexpr (details::within_warp<Group>) {
    for (unsigned gap = 1; gap < group.size(); gap *= 2) {
      const T before = group.shfl_up(value, gap);
      if (group.thread_rank() >= gap) value = op(value, before);
    }
    return value;
  } else {
    value = cooperative_groups::inclusive_scan(details::own_warp(), value, op);
    return details::after_earlier_warps(group, value, value, op);
  }
}

/// The first thread gets `T{}`, whatever the operator.
template <details::tile_or_coalesced Group, class T, class Op = plus<T>>
T exclusive_scan(const Group& group, T value, Op op = {}) {
  if constexpr (details::within_warp<Group>) {
    const T before = group.shfl_up(cooperative_groups::inclusive_scan(group, value, op), 1);
    return group.thread_rank() == 0 ? T{} : before;
  } else {
    const auto warp = details::own_warp();
    value = cooperative_groups::inclusive_scan(warp, value, op);
    const T before = warp.shfl_up(value, 1);
    const bool is_first = warp.thread_rank() == 0;
    return details::after_earlier_warps(group, value, is_first ? T{} : before, op, !is_first);
  }
}

template <details::tile_or_coalesced Group, class T, class Op>
T reduce(const Group& group, T value, Op op) {
  if constexpr (details::within_warp<Group> && details::has_instruction<T, Op>) {
    return cupric::detail::cpu::reduce_lanes(details::access::mask_of(group), value, op);
  } else if constexpr (std::is_same_v<Group, coalesced_group>) {
    if (group.size() == 32) return cooperative_groups::reduce(details::own_warp(), value, op);
    return group.shfl(cooperative_groups::inclusive_scan(group, value, op), group.size() - 1);
  } else if constexpr (details::within_warp<Group>) {
    for (unsigned gap = Group::size() / 2; gap > 0; gap /= 2) value = op(value, group.shfl_xor(value, gap));
    return value;
  } else {
    details::warp_values<T, Group::size()> totals(cooperative_groups::reduce(details::own_warp(), value, op),
                                                  0);
    for (unsigned gap = Group::size() / 64; gap > 0; gap /= 2) {
      for (unsigned warp = 0; warp < gap; ++warp) totals[warp] = op(totals[warp], totals[warp + gap]);
    }
    return totals[0];
  }
}

template <class Group, class Atomic, class T, class Op>
void reduce_update_async(const Group& group, Atomic&& total, T value, Op op) {
  value = cooperative_groups::reduce(group, value, op);
  if (group.thread_rank() == 0) details::combine_into(total, value, op);
}

template <class Group, class Destination, class T, class Op>
void reduce_store_async(const Group& group, Destination&& total, T value, Op op) {
  value = cooperative_groups::reduce(group, value, op);
  if (group.thread_rank() != 0) return;
  if constexpr (std::is_pointer_v<std::decay_t<Destination>>) {
    *total = value;
  } else {
    total.store(value);
  }
}

/// The scan continues from what `total` held, to which the group's own total is added.
template <class Group, class Atomic, class T, class Op = plus<T>>
T inclusive_scan_update(const Group& group, Atomic&& total, T value, Op op = {}) {
  value = cooperative_groups::inclusive_scan(group, value, op);
  const unsigned last = group.size() - 1;
  const T start =
      group.shfl(group.thread_rank() == last ? details::combine_into(total, value, op) : value, last);
  return op(start, value);
}

template <class Group, class Atomic, class T, class Op = plus<T>>
T exclusive_scan_update(const Group& group, Atomic&& total, T value, Op op = {}) {
  const T before = cooperative_groups::exclusive_scan(group, value, op);
  const unsigned last = group.size() - 1;
  if (group.thread_rank() == last)
    value = details::combine_into(total, last == 0 ? value : op(value, before), op);
  const T start = group.shfl(value, last);
  return group.thread_rank() == 0 ? start : op(start, before);
}

/// `bytes` is a number or a `cuda::aligned_size_t`.
template <class Group, class T, class Size>
void memcpy_async(const Group& group, T* to, const T* from, const Size& bytes) {
  cupric::detail::cpu::copy_share(group, to, from, bytes);
}

/// Copies the lesser of two counts of elements.
template <class Group, class T, class ToCount, class FromCount>
void memcpy_async(const Group& group, T* to, const ToCount& room, const T* from, const FromCount& count) {
  const std::size_t most = room, wanted = count;
  cupric::detail::cpu::copy_share(group, to, from, (wanted < most ? wanted : most) * sizeof(T));
}

template <class Group>
void wait(const Group& group) {
  group.sync();
}
template <unsigned Stages, class Group>
void wait_prior(const Group& group) {
  group.sync();
}

}  // namespace cooperative_groups
