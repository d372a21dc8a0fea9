// Gathers results, and then has NumPy and SciPy judge them all in one process.
#pragma once

#include <cupric/io.hpp>
#include <random>

#include "support/checks.hpp"
#include "support/python.hpp"

namespace cupric::test {

class agreement {
 public:
  /// Gives a Python name to an array, for the lines that follow.
  void name(const std::string& variable, const any_operand& x) { line(variable + " = " + loading(x)); }
  void line(const std::string& python) { script_ += python + '\n'; }

  /// The result must have the shape of the Python expression, and its values but for rounding.
  void expect(const any_operand& got, const std::string& want) {
    line("check(" + loading(got) + ", " + want + ", '''" + want + " ''')");
  }

  testing::AssertionResult holds() const { return folder.run(script_ + "assert not failures, failures\n"); }

  python_folder folder;

 private:
  std::string loading(const any_operand& x) {
    const std::string file = printed(files_++);
    detail::save_npy(folder / file, x);
    return "np.load('" + file + "')";
  }

  int files_ = 0;
  std::string script_ = R"(
failures = []
def check(got, want, what):
    want = np.asarray(want)
    epsilon = np.finfo(got.dtype).eps if got.dtype.kind in "fc" else 0
    tolerance = (1 if got.dtype == "float16" else 30) * epsilon * np.abs(want).max(initial=0)
    if got.shape != want.shape or not (np.abs(got - want) <= tolerance).all():
        failures.append((what, got.dtype, got.shape, want.shape, got.ravel()[:4], want.ravel()[:4]))
)";
};

/// Small whole numbers, the same on every run. About `1 - density` of them are zero.
inline any_operand whole_numbers(dtype type, const shape& extents, unsigned seed, double density = 1) {
  std::mt19937 random(seed);
  host_array x{type, extents, std::vector<number>(count_of(extents))};
  const auto draw = [&] { return static_cast<long double>(random() % 9) - 4; };
  for (number& value : x.values) {
    if (random() % 1000 < density * 1000) value = {draw(), is_complex(type) ? draw() : 0};
  }
  return upload(x);
}

template <class T>
array<T> typed(const any_operand& x) {
  return detail::access::make<array<T>>(detail::handle(x.value));
}

/// Leaves NaNs in the pool's idle blocks, so that a result which is not written everywhere shows.
inline void poison_the_pool() {
  std::vector<array<float>> blocks;
  for (int size = 1; size <= 1 << 14; size *= 2) {
    for (int copy = 0; copy < 3; ++copy) blocks.push_back(from_host(std::vector<float>(size, NAN)));
  }
}

}  // namespace cupric::test
