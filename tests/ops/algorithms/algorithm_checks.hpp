// What every test of the algorithms includes: sizes, layouts, seeded samples and references.
#pragma once

#include <algorithm>
#include <numeric>

#include "ops/kernel/kernel_checks.hpp"
#include "support/python.hpp"

namespace cupric::test {

using index_t = std::int64_t;
using indices = array<index_t>;
/// The elements along one axis.
using line = std::vector<number>;

/// Whether every type meets every size: with `CUPRIC_TEST_EFFORT` above 1, and by default on a GPU.
bool thorough();
/// Whether a run that is not thorough compiles its kernels, and so keeps them few.
bool frugal();

/// A test for each element type. A frugal run skips all but three.
class for_each_type : public testing::TestWithParam<dtype> {
 protected:
  void SetUp() override;
  const dtype type = GetParam();
};

/// One less than, equal to and one more than each size that a tile may have, or only a few sizes.
integers sizes_for(dtype type);

/// How a view lies in its storage. `shifted` is off any alignment, and `stepped` runs backwards by twos.
enum class placement { dense, shifted, stepped, transposed };
std::vector<placement> placements_for(dtype type);
any_operand placed(const host_array& x, placement how);

struct axis_case {
  shape extents;
  int axis = 0;
  placement placed_as = placement::dense;
};
std::ostream& operator<<(std::ostream& out, const axis_case& each);

/// One line of each size, matrices along both axes, and each axis of three in each placement.
std::vector<axis_case> axis_cases(dtype type);

/// The same values on every run and with every standard library.
class sampler {
 public:
  explicit sampler(int seed = 1) : random_(seed) {}

  index_t below(index_t limit) { return static_cast<index_t>(random_() % limit); }
  /// Whole numbers from `least` to `greatest`, in both parts of a complex one.
  host_array between(dtype type, const shape& extents, index_t least, index_t greatest);
  /// Of either sign where the type has both, and small enough that sums in `float` are exact.
  host_array small(dtype type, const shape& extents);
  /// From the type's whole range, with its extremes, zeros of both signs and many ties. Reals have NaNs too.
  host_array varied(dtype type, const shape& extents);

 private:
  long double any_real(dtype type, bool may_be_nan);

  std::mt19937_64 random_;
};

integers integers_in(const host_array& x);
host_array index_array(const integers& values);

/// Replaces each line along an axis with one of `length` elements.
host_array along(const host_array& x, int axis, dtype type, index_t length,
                 const std::function<line(const line&)>& change);

/// By `std::inclusive_scan` or `std::exclusive_scan`, with 16-bit floats accumulated in `float`.
host_array running_totals(operation op, const host_array& x, int axis, std::optional<number> initial = {},
                          bool exclusive = false);

/// The order of `sort`, with NaN last in either direction.
bool comes_before(number a, number b, bool descending = false);
/// By `std::stable_sort`.
host_array stable_order(const host_array& x, int axis, bool descending = false);
/// The indices have the other extents of `x`.
host_array taken_along(const host_array& x, const host_array& positions, int axis);

/// `same`, down to the signs of zeros and NaNs.
testing::AssertionResult identical(const any_operand& got, const host_array& want);

/// Whether writing the expression and computing it takes one kernel, and stores nothing on the way.
testing::AssertionResult is_one_kernel(const std::function<any_operand()>& write);

/// The most memory that the action takes at once, with what it leaves.
index_t peak_bytes_of(const std::function<void()>& action);

/// Collects results, and has one run of NumPy check them all.
class numpy_comparison {
 public:
  /// Names an array for the expressions that follow.
  void let(const std::string& name, const any_operand& x);
  /// The shapes must be equal, and the values within that relative tolerance.
  void expect(const std::string& expression, const any_operand& result, double tolerance = 0);
  testing::AssertionResult agrees() const;

 private:
  std::string saved(const any_operand& x);

  python_folder folder_;
  std::ostringstream script_;
  int files_ = 0;
};

}  // namespace cupric::test

/// The CPU reports a bad element of an index array at once, and a GPU by the next synchronisation.
#define EXPECT_BAD_INDEX(action, ...) \
  EXPECT_REFUSED(index_error, (static_cast<void>(action), cu::synchronize()), __VA_ARGS__)

#define FOR_EACH_TYPE(suite) INSTANTIATE_TEST_SUITE_P(, suite, testing::ValuesIn(all_types()), type_test_name)
