// The meeting of a warp's lanes in a shuffle, a vote or `__syncwarp`.
#pragma once

#include <array>
#include <bit>
#include <cstdint>

#include "cupric/detail/cpu_language/calls.hpp"

namespace cupric::detail::cpu {

template <class Visit>
void for_each_lane(unsigned lanes, Visit visit) {
  for (; lanes != 0; lanes &= lanes - 1) visit(std::countr_zero(lanes));
}

/// `arrive` and `end` give the lanes whose exchange they complete.
class warp {
 public:
  struct request {
    std::uint64_t value;
    unsigned mask;
    std::uint8_t source_lane;
    bool needs_matching;
  };

  void start(int lanes) { alive_ = ~0U >> (32 - lanes), waiting_ = 0; }

  unsigned arrive(int lane, const request& asked) {
    requests_[lane] = asked;
    waiting_ |= 1U << lane;
    return (asked.mask & alive_ & ~waiting_) == 0 ? complete(asked.mask) : 0;
  }

  unsigned end(unsigned lanes) {
    alive_ &= ~lanes;
    unsigned completed = 0;
    for_each_lane(waiting_, [&](int lane) {
      const unsigned mask = requests_[lane].mask;
      if ((waiting_ >> lane & 1) != 0 && (mask & alive_ & ~waiting_) == 0) completed |= complete(mask);
    });
    return completed;
  }

  const warp_exchange& result(int lane) const { return results_[lane]; }
  void cancel() { waiting_ = 0; }

 private:
  /// Every lane of the mask waits, though perhaps with another mask.
  unsigned complete(unsigned mask) {
    const unsigned present = mask & alive_;
    bool is_agreed = true, needs_matching = false;
    for_each_lane(present, [&](int lane) {
      const request& asked = requests_[lane];
      is_agreed &= asked.mask == mask;
      needs_matching |= asked.needs_matching;
      // CUDA leaves an absent lane's value undefined, but NVIDIA's own samples rely on the 0 that cards give.
      const bool has_source = (present >> asked.source_lane & 1) != 0;
      results_[lane] = {has_source ? requests_[asked.source_lane].value : 0, present, 0};
    });
    if (!is_agreed) return 0;
    for (unsigned left = needs_matching ? present : 0; left != 0;) {
      const std::uint64_t value = requests_[std::countr_zero(left)].value;
      unsigned matching = 0;
      for_each_lane(left, [&](int lane) { matching |= unsigned{requests_[lane].value == value} << lane; });
      for_each_lane(matching, [&](int lane) { results_[lane].matching = matching; });
      left &= ~matching;
    }
    waiting_ &= ~present;
    return present;
  }

  /// Lanes that have not ended, and those of them that wait for each other.
  unsigned alive_ = 0, waiting_ = 0;
  std::array<request, 32> requests_{};
  std::array<warp_exchange, 32> results_{};
};

}  // namespace cupric::detail::cpu
