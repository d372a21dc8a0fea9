// Looks for cliffs: times seeded awkward work as a share of the device's copy rate, and checks each answer.
//
// usage: cupric_sweep [--log2-size N] [--batch-seconds S] [--list] [FAMILY ...]
// The size is each input's, in bytes.
#include <numeric>
#include <random>
#include <sstream>

#include "harness.hpp"

namespace bench {
namespace {

/// Past this a row fits neither the registers nor the shared memory of a multiprocessor.
constexpr index_t bytes_on_chip = 256 << 10;
constexpr index_t row_lengths[] = {3, 10, 33, 127, 1001, 4099, 50021, 1000003};

struct measured {
  std::string name;
  double share;
};
std::vector<measured> results;

double copy_rate(trial& t) {
  static const double rate = [&] {
    const floats source = cu::ones(t.n / 4);
    t.time([&] { return cu::copy(source); });
    return 2.0 * t.n / t.seconds;
  }();
  return rate;
}

index_t prime_from(index_t number) {
  const auto is_prime = [&] {
    for (index_t factor = 2; factor * factor <= number; ++factor) {
      if (number % factor == 0) return false;
    }
    return number > 2;
  };
  while (!is_prime()) ++number;
  return number;
}

index_t size_of(const cu::shape& shape) {
  return std::accumulate(shape.begin(), shape.end(), index_t{1}, std::multiplies());
}

cu::shape position_of(index_t flat, const cu::shape& shape) {
  cu::shape position = shape;
  for (int axis = shape.size(); axis-- > 0; flat /= shape[axis]) position[axis] = flat % shape[axis];
  return position;
}

index_t flat_index(const cu::shape& position, const cu::shape& shape) {
  index_t flat = 0;
  for (int axis = 0; axis < shape.size(); ++axis) flat = flat * shape[axis] + position[axis];
  return flat;
}

/// The cases for one element type. Inputs are whole numbers below 8, which every type holds exactly.
template <class T>
class cases {
 public:
  cases(trial& t, const char* type_name) : t_(t), type_name_(type_name) {}

  void offsets() {
    const index_t n = prime_from(count_);
    const auto x = filled(n + 16), y = filled(n + 16);
    const index_t from_x = 1 + 2 * below(8), from_y = below(16), to = 1 + 2 * below(8);
    const auto sum = [&] { return x(S(from_x, from_x + n)) + y(S(from_y, from_y + n)); };
    const auto want = [&](index_t i) { return value(i + from_x) + value(i + from_y); };
    run("add of misaligned slices", n, 3 * n, want, sum);
    const auto target = cu::empty<T>(n + 16)(S(to, to + n));
    run("add into a misaligned slice", n, 3 * n, want, [&] { return target.assign(sum()), target; });
    run(
        "max of a misaligned slice", n, n, [](index_t) { return 7.0; },
        [&] { return cu::max(x(S(from_x, from_x + n))); });
  }

  void broadcasts() {
    for (const index_t length : {3, 33, 1001, 50021}) {
      if (length > count_) continue;
      const cu::shape shape = extents_before({length}, 1);
      const index_t n = size_of(shape);
      const auto x = filled(shape), row = filled(length), column = filled({shape[0], 1});
      run(
          "x * row + column", shape, 2 * n + shape[0],
          [&](index_t i) { return value(i) * value(i % length) + value(i / length); },
          [&] { return x * row + column; });
      run(
          "x(:, 1:) - x(:, :-1) + 8", shape, 2 * n - shape[0],
          [&](index_t i) {
            const index_t left = i + i / (length - 1);
            return value(left + 1) - value(left) + 8;
          },
          [&] { return x(S(), S(1, {})) - x(S(), S({}, -1)) + 8; });
    }
  }

  void row_totals() {
    for (const index_t length : row_lengths) {
      if (length <= count_) total(extents_before({length}, 1), 1);
    }
  }

  void column_totals() {
    for (const index_t width : {3, 33, 1001, 1000003}) {
      if (width <= count_) total(extents_before({width}, 1), 0);
    }
  }

  void inner_totals() {
    total(extents_before({}, 3), 1);
    total(extents_before({7, 5}, 1), 1);
    total(extents_before({3}, 2), 1);
    total(extents_before({}, 3), {0, 2});
    total(extents_before({}, 4), {1, 3});
    total(extents_before({}, 4), {0, 2});
  }

  void softmaxes() {
    if constexpr (!std::is_integral_v<T>) {
      for (const index_t length : row_lengths) {
        // The longest row's sum would overflow a half.
        if (length > count_ || (sizeof(T) == 2 && length > 65504)) continue;
        const cu::shape shape = extents_before({length}, 1);
        const auto x = filled(shape);
        const auto want = [&](index_t i) {
          const auto term = [&](index_t j) { return std::exp(value(i - i % length + j) - value(i)); };
          return 1 / host_sum(length, term);
        };
        run("softmax", shape, x.size() * (length * index_t{sizeof(T)} > bytes_on_chip ? 3 : 2), want, [&] {
          const auto e = exp(x - cu::max(x, {.axis = 1, .keepdims = true}));
          return e / cu::sum(e, {.axis = 1, .keepdims = true});
        });
      }
    }
  }

  void permutations() {
    permuted(extents_before({}, 2), {1, 0});
    permuted(extents_before({}, 3), {2, 1, 0});
    permuted(extents_before({}, 3), {0, 2, 1});
    permuted(extents_before({}, 3), {1, 0, 2});
    permuted(extents_before({3}, 2), {2, 0, 1});
    permuted(extents_before({}, 4), {3, 1, 0, 2});
    permuted(extents_before({}, 4), {0, 3, 1, 2});
  }

 private:
  static double value(index_t i) { return hash_to_24_bits(static_cast<std::uint32_t>(i)) >> 21U; }

  static cu::array<T> filled(const cu::shape& shape) {
    const auto values = hash_to_24_bits(cu::arange<std::uint32_t>(size_of(shape))) >> 21U;
    return cu::reshape(cu::eval(cu::astype<T>(values)), shape);
  }

  index_t below(index_t limit) { return static_cast<index_t>(draws_() % limit); }

  /// So many primes of about one size, and then `last`, which together have about the usual count.
  cu::shape extents_before(const cu::shape& last, int drawn) {
    cu::shape shape;
    for (double left = static_cast<double>(count_) / size_of(last); drawn > 0; --drawn) {
      const double spread = drawn == 1 ? 1 : 0.75 + below(64) / 128.0;
      shape.push_back(prime_from(static_cast<index_t>(spread * std::pow(left, 1.0 / drawn))));
      left /= shape[-1];
    }
    for (const index_t extent : last) shape.push_back(extent);
    return shape;
  }

  /// In 32 bits at least. A half would overflow, and 64 bits for bytes would mostly time the results.
  void total(const cu::shape& shape, const cu::axes& axes) {
    using wide = std::conditional_t<std::is_integral_v<T>, std::uint32_t, decltype(T{} + 0.0f)>;
    const auto x = filled(shape);
    cu::shape kept = shape, summed = shape;
    for (int axis = 0; axis < shape.size(); ++axis) summed[axis] = 1;
    for (const index_t axis : axes) std::swap(kept[axis], summed[axis]);
    const auto want = [&](index_t i) {
      const index_t start = flat_index(position_of(i, kept), shape);
      return host_sum(size_of(summed),
                      [&](index_t j) { return value(start + flat_index(position_of(j, summed), shape)); });
    };
    // The host would take seconds over the longest, whose mean is known closely enough.
    const bool is_long = size_of(summed) > 1 << 20;
    const auto about = [&](index_t) { return 3.5 * size_of(summed); };
    run(
        described("sum over ", axes), shape,
        x.size() + size_of(kept) * index_t{sizeof(wide)} / index_t{sizeof(T)},
        is_long ? std::function<double(index_t)>(about) : want,
        [&] { return cu::sum<wide>(x, {.axis = axes}); },
        is_long ? 16 * sampling_error(size_of(summed)) / 3.5 : 1e-6);
  }

  void permuted(const cu::shape& shape, const cu::axes& order) {
    const auto x = filled(shape);
    const auto view = cu::permute_dims(x, order);
    const auto want = [&](index_t i) {
      const cu::shape at = position_of(i, view.shape());
      cu::shape source = shape;
      for (int axis = 0; axis < shape.size(); ++axis) source[order[axis]] = at[axis];
      return value(flat_index(source, shape));
    };
    run(described("permute to ", order), shape, 2 * x.size(), want, [&] { return cu::copy(view); });
  }

  static std::string described(const char* before, const auto& list) {
    std::ostringstream text;
    text << before << list;
    return text.str();
  }

  /// `moved` is the least traffic, in elements.
  template <class Work>
  void run(const std::string& what, const cu::shape& shape, index_t moved,
           const std::function<double(index_t)>& want, Work work,
           double tolerance = sizeof(T) == 2 ? 2e-3 : 1e-6) {
    const double full_rate = copy_rate(t_);
    const auto result = t_.time([&]() -> cu::array<cu::element_t<decltype(work())>> { return work(); });
    const double rate = static_cast<double>(moved) * sizeof(T) / t_.seconds;
    results.push_back({what + ", " + described(type_name_, shape), rate / full_rate});
    std::printf("%4.0f%% %6.0f GB/s  %s\n", 100 * rate / full_rate, rate / 1e9, results.back().name.c_str());
    const auto flat = cu::reshape(result, -1);
    for (index_t part = 0; part <= 7; ++part) {
      const index_t i = (flat.size() - 1) * part / 7;
      const double right = want(i), smallest_half = 0x1p-24;
      require(std::abs(flat(i).item() - right) <= tolerance * right + (sizeof(T) == 2 ? smallest_half : 0),
              (results.back().name + " is wrong").c_str());
    }
  }

  trial& t_;
  const char* type_name_;
  index_t count_ = t_.n / index_t{sizeof(T)};
  std::mt19937_64 draws_{sizeof(T)};
};

#define FAMILY(name)                                                             \
  workload {                                                                     \
    #name, 0, [](trial& t) {                                                     \
      cases<std::uint8_t>(t, "uint8").name(), cases<cu::half>(t, "half").name(); \
      cases<float>(t, "float").name(), cases<double>(t, "double").name();        \
    }                                                                            \
  }
constexpr workload families[] = {FAMILY(offsets),       FAMILY(broadcasts),   FAMILY(row_totals),
                                 FAMILY(column_totals), FAMILY(inner_totals), FAMILY(softmaxes),
                                 FAMILY(permutations)};

void report(const workload& family, const settings& chosen) {
  trial t{index_t{1} << chosen.log2_size, 0, chosen.batch_seconds};
  if (results.empty())
    std::printf("%s copies %.0f GB/s\n", cu::current_device().name().c_str(), copy_rate(t) / 1e9);
  family.run(t);
}

void summarise() {
  if (results.empty()) return;
  const double goal = cu::current_device().is_gpu() ? 0.8 : 0.3;
  std::ranges::sort(results, {}, &measured::share);
  std::printf("%td of %zu cases reach %.0f%%, and the median is %.0f%%. The worst:\n",
              std::ranges::count_if(results, [&](const measured& each) { return each.share >= goal; }),
              results.size(), 100 * goal, 100 * results[results.size() / 2].share);
  for (const measured& each : std::span(results).first(std::min<std::size_t>(5, results.size())))
    std::printf("%4.0f%%  %s\n", 100 * each.share, each.name.c_str());
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  const int status = bench::run_workloads(argc, argv, bench::families,
                                          {.log2_size = 30, .batch_seconds = 0.002}, bench::report);
  bench::summarise();
  return status;
}
