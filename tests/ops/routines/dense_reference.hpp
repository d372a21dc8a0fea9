// Matrices on the host, in long double, that the dense routines are held to.
#pragma once

#include "support/checks.hpp"

namespace cupric::test {

inline bool uses_gpu() { return current_device().is_gpu(); }

/// The same on every run. Integers are small, and floats lie between -1 and 1.
host_array noise(dtype type, const shape& extents, unsigned seed = 1);
/// Whole numbers from -2 to 2, whose sums of products are exact in float.
host_array small_numbers(dtype type, const shape& extents, unsigned seed = 1);
/// Each element of the last two axes becomes `value(row, column, old)`.
host_array rewritten(host_array x, const std::function<number(std::int64_t, std::int64_t, number)>& value);

/// As `matmul`, with the type of `a` but unrounded.
host_array host_product(host_array a, host_array b);
host_array host_adjoint(const host_array& x);
/// Matrices of that size with these values on their diagonals.
host_array host_diagonal(const host_array& values, std::int64_t rows, std::int64_t columns);

/// Whether no element differs by more than that many epsilons of the largest that is wanted.
testing::AssertionResult near(const host_array& got, const host_array& want, double epsilons);
testing::AssertionResult has_orthonormal_columns(const host_array& x, double epsilons);

enum class placing { row_major, column_major, padded, strided, reversed };
inline constexpr placing all_placings[] = {placing::row_major, placing::column_major, placing::padded,
                                           placing::strided, placing::reversed};
/// On the current device with those strides, made without a kernel.
any_operand placed(const host_array& x, placing how);

/// The names of the rows of the action's profile, one a line.
std::string routines_run_by(const std::function<void()>& action);

}  // namespace cupric::test
