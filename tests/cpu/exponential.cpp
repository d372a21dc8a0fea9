// Each instruction set's `exp`, against the C library's in long double.
#include <cmath>
#include <random>

#include "instruction_sets.hpp"

namespace cupric::detail::cpu {
namespace {

template <class T>
std::vector<T> exp_in_place(std::vector<T> values) {
  const void* const input = values.data();
  loops().apply[static_cast<int>(operation::exp)][static_cast<int>(dtype_of<T>)](
      values.data(), &input, static_cast<int>(values.size()));
  return values;
}

/// Any bits, the whole range of results, and the neighbours of each place where those change their kind.
template <class T>
std::vector<T> arguments() {
  using limits = std::numeric_limits<T>;
  std::vector<T> all = {0, -T{0}, limits::infinity(), -limits::infinity(), limits::max(), limits::lowest()};
  for (const long double edge : {1.0L * limits::max(), 1.0L * limits::min(), 0.5L * limits::denorm_min()}) {
    const auto middle = static_cast<T>(std::log(edge));
    for (int k = -20; k <= 20; ++k) all.push_back(middle * (1 + k * limits::epsilon() / 2));
  }
  std::mt19937_64 random(8);
  const T reach = 1 - std::log(limits::denorm_min());
  for (int k = 0; k < 30'000; ++k) {
    using bits = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;
    all.push_back(bit_cast<T>(static_cast<bits>(random())));
    all.push_back(std::uniform_real_distribution<T>(-reach, reach)(random));
    all.push_back(std::uniform_real_distribution<T>(-1, 1)(random));
  }
  return all;
}

template <class T>
void expect_close_exp() {
  const std::vector<T> given = arguments<T>(), got = exp_in_place(given);
  for (std::size_t k = 0; k < given.size(); ++k) {
    const long double exact = std::exp(static_cast<long double>(given[k]));
    const auto nearest = static_cast<T>(exact);
    if (std::isnan(nearest)) {
      ASSERT_TRUE(std::isnan(got[k]));
    } else if (std::isinf(nearest) || nearest == 0 || given[k] == 0) {
      ASSERT_EQ(got[k], nearest) << given[k];
    } else {
      const T ulp = std::nextafter(nearest, std::numeric_limits<T>::max()) - nearest;
      ASSERT_LE(std::abs(got[k] - exact), 1.1L * ulp) << given[k];
    }
    ASSERT_FALSE(got[k] == 0 && std::signbit(got[k])) << given[k];
  }
  for (const int count : extents) {
    EXPECT_EQ(exp_in_place(std::vector<T>(count, 3)), std::vector<T>(count, exp_in_place<T>({3})[0]));
  }
}

TEST_P(WideLoops, TakeExpToAboutOneUlp) {
  expect_close_exp<float>();
  expect_close_exp<double>();
}

}  // namespace
}  // namespace cupric::detail::cpu
