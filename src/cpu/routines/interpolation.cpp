// Linear interpolation, with the arithmetic of `on_segments` in ops/numerics/calculus.cpp.
#include <cmath>

#include "cpu/interpreter/search.hpp"
#include "cpu/routines/routines.hpp"
#include "cpu/thread_pool.hpp"

namespace cupric::detail::cpu {
namespace {

template <class T>
class interpolator {
 public:
  static constexpr int tile = 256;

  explicit interpolator(const routine_call& call)
      : xp_(elements(call.input(1))),
        fp_(elements(call.input(2))),
        samples_(call.input(1).size),
        left_(*elements(call.input(3))),
        right_(*elements(call.input(4))) {}

  static T* elements(const node& array) { return reinterpret_cast<T*>(array.first_element()); }

  void run(T* results, const T* x, int count) const {
    // Points that ascend may share a segment for a long run, which then takes one search.
    constexpr int shortest = 16;
    for (int done = shortest; done >= shortest && count > 0; results += done, x += done, count -= done)
      done = run_in_one_segment(results, x, count);
    std::array<std::int64_t, tile> after;
    search_values<true>(after.data(), xp_, samples_, x, count);
    for (int k = 0; k < count; ++k)
      results[k] = at(x[k], std::clamp<std::int64_t>(after[k], 1, samples_ - 1));
  }

 private:
  /// Gives how many of the first points lie inside the same segment.
  int run_in_one_segment(T* results, const T* x, int count) const {
    const std::int64_t after = math::insertion_point<true>(xp_, samples_, x[0]);
    if (after == 0 || after == samples_) return 0;
    const T x0 = xp_[after - 1], x1 = xp_[after], f0 = fp_[after - 1], rise = fp_[after] - f0;
    if (!std::isfinite(rise)) return 0;
    int done = 0;
    for (; done < count && x0 < x[done] && x[done] < x1; ++done)
      results[done] = f0 + rise * ((x[done] - x0) / (x1 - x0));
    return done;
  }

  T at(T x, std::int64_t after) const {
    const T x0 = xp_[after - 1], x1 = xp_[after], f0 = fp_[after - 1], f1 = fp_[after];
    if (!(x0 < x && x < x1)) [[unlikely]] {
      if (x < xp_[0]) return left_;
      if (x > xp_[samples_ - 1]) return right_;
      if (x == x1) return f1;
      if (x == x0) return f0;
    }
    const T rise = f1 - f0, share = (x - x0) / (x1 - x0);
    if (std::isfinite(rise)) [[likely]]
      return f0 + rise * share;
    return f0 * (1 - share) + f1 * share;
  }

  const T *xp_, *fp_;
  std::int64_t samples_;
  T left_, right_;
};

template <class T>
void interpolate(const routine_call& call) {
  using line = interpolator<T>;
  const std::int64_t count = call.input(0).size;
  const T* x = line::elements(call.input(0));
  T* results = line::elements(call.output(0));
  for_each_item(
      divide_up(count, line::tile), elements_per_task / line::tile, [&] { return line(call); },
      [&](const line& samples, std::int64_t item) {
        const std::int64_t first = item * line::tile;
        samples.run(results + first, x + first,
                    static_cast<int>(std::min<std::int64_t>(line::tile, count - first)));
      });
}

}  // namespace

void run(const primitives::interpolation& /*op*/, routine_call& call) {
  (call.input(0).type == dtype::float32 ? interpolate<float> : interpolate<double>)(call);
}

}  // namespace cupric::detail::cpu
