// Arrays of any element type on the host, for expected values.
#pragma once

#include <gtest/gtest.h>

#include <complex>
#include <cupric/cupric.hpp>
#include <functional>
#include <vector>

namespace cupric::test {

using detail::dtype;
using detail::operation;
using detail::reduce_op;

/// Holds an element of any type exactly.
using number = std::complex<long double>;
using integers = std::vector<std::int64_t>;

/// The elements in row-major order.
struct host_array {
  dtype type = dtype::none;
  cupric::shape shape;
  std::vector<number> values;
};

std::vector<dtype> all_types();
std::string name_of(dtype type);
/// Names a test that is parameterised by type.
std::string type_test_name(const testing::TestParamInfo<dtype>& info);
std::int64_t count_of(const shape& extents);

/// The gap between 1 and the next value of a floating type, and the least and greatest magnitudes.
struct float_limits {
  long double epsilon, smallest, largest;
};
float_limits limits_of(dtype type);

/// The least and greatest values of bool or an integer type.
std::pair<long double, long double> range_of(dtype type);

/// What `astype` gives.
number converted(number value, dtype from, dtype to);
host_array converted(const host_array& x, dtype to);

/// An array of that shape, whose element at each index is the one of `x` at `source(index)`.
host_array gathered(const host_array& x, const shape& extents,
                    const std::function<integers(const integers&)>& source);
host_array broadcast(const host_array& x, const shape& extents);
host_array permuted(const host_array& x, const integers& order);
/// `count` elements along an axis.
host_array sliced(const host_array& x, int axis, std::int64_t first, std::int64_t step, std::int64_t count);

/// Whether `got` is within that many epsilons of `want`, relative to its modulus. NaN matches NaN.
bool is_near(number got, number want, dtype type, double epsilons);

/// The same type, the same shape, and every element near.
testing::AssertionResult same(const host_array& got, const host_array& want, double epsilons = 0);

}  // namespace cupric::test
