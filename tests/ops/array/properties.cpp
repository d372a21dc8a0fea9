// Random expression graphs over random layouts, against the scalar reference. They use only operations
// whose every bit is specified, so the results must be equal.
#include <algorithm>
#include <numeric>
#include <random>

#include "support/checks.hpp"

namespace cupric::test {
namespace {

using op = operation;

/// One value, built twice.
struct twin {
  any_operand ours;
  host_array expected;

  const cupric::shape& shape() const { return expected.shape; }
  int rank() const { return expected.shape.size(); }
  dtype type() const { return expected.type; }
};

/// Whether every partial sum is exact, in whatever order they are taken.
bool sums_exactly(const host_array& x) {
  long double total = 0;
  for (const number value : x.values) {
    if (16.0L * value != number(std::round(16 * value.real()), std::round(16 * value.imag()))) return false;
    total += std::abs(value.real()) + std::abs(value.imag());
  }
  return total < 0x1p20L;
}

class graph_maker {
 public:
  explicit graph_maker(int seed) : random_(seed) {}

  /// The steps so far, for the report of a failure.
  std::string story() const { return story_.str(); }

  // The standard's distributions differ between libraries, and a seed should mean one case everywhere.
  int below(std::int64_t limit) { return static_cast<int>(random_() % limit); }
  template <class T>
  T one_of(const std::vector<T>& choices) {
    return choices[below(choices.size())];
  }

  shape any_shape() {
    integers extents(one_of<int>({0, 1, 1, 2, 2, 2, 3, 3, 4, 6}));
    std::int64_t budget = 6000;
    for (std::int64_t& extent : extents) {
      const int large = one_of<int>({8, 16, 31, 32, 33, 64, 65, 130, 517, 1024, 2051});
      extent = below(50) == 0 ? 0 : large <= budget && below(3) > 0 ? large : 1 + below(budget > 4 ? 5 : 1);
      budget /= std::max<std::int64_t>(extent, 1);
    }
    shuffle(extents);
    return extents;
  }

  twin dense(dtype type, const shape& extents) {
    host_array x{type, extents, std::vector<number>(count_of(extents))};
    const bool has_nans = is_floating(type) && below(8) == 0;
    const long double unit = is_floating(type) ? 0.25 : 1;
    for (number& value : x.values) {
      const long double real = has_nans && below(100) == 0 ? NAN : unit * (below(41) - 20);
      value = type == dtype::boolean ? below(2) : converted({real, unit * below(9)}, type, type);
    }
    story_ << "\narray of " << name_of(type) << ' ' << extents;
    return {upload(x), x};
  }

  /// A way to see part of a larger array as one of some shape.
  struct layout {
    shape storage;
    integers firsts, steps, counts, order;
  };

  layout any_layout(const shape& extents) {
    layout chosen;
    chosen.order = below(3) == 0 ? any_order(extents.size()) : in_order(extents.size());
    chosen.counts.resize(extents.size());
    for (int axis = 0; axis < extents.size(); ++axis) chosen.counts[chosen.order[axis]] = extents[axis];
    for (const std::int64_t count : chosen.counts) {
      const bool plain = below(2) == 0 || count_of(chosen.storage) > 2000;
      const int step = plain ? 1 : one_of<int>({1, 1, 2, -1, -2}), margin = plain ? 0 : below(5);
      const std::int64_t span = std::max<std::int64_t>(0, (count - 1) * std::abs(step) + 1);
      chosen.storage.push_back(margin + span + (plain ? 0 : below(4)));
      chosen.firsts.push_back(step > 0 ? margin : margin + span - 1);
      chosen.steps.push_back(step);
    }
    return chosen;
  }

  twin seen_through(twin x, const layout& how) {
    for (int axis = 0; axis < x.rank(); ++axis) {
      x = slice_of(x, axis, how.firsts[axis], how.steps[axis], how.counts[axis]);
    }
    return permutation_of(x, how.order);
  }

  twin strided(dtype type, const shape& extents) {
    const layout how = any_layout(extents);
    return seen_through(dense(type, how.storage), how);
  }

  /// Adds `steps` operations on top of `x`, and gives every value on the way.
  std::vector<twin> grow(const twin& x, int steps) {
    std::vector<twin> values{x};
    while (steps-- > 0) {
      const twin last = below(5) == 0 ? one_of(values) : values.back();
      const int choice = below(10);
      if (choice < 4) {
        values.push_back(combined(last, partner_for(last, values)));
      } else if (choice < 6) {
        values.push_back(rearranged(last));
      } else if (choice < 7) {
        values.push_back(transformed(last));
      } else {
        const bool broadcast_back = below(2) == 0;
        values.push_back(reduction_of(last, broadcast_back || below(3) == 0));
        if (broadcast_back) values.push_back(combined(last, values.back()));
      }
    }
    return values;
  }

  /// `b` broadcasts to the shape of `a`.
  twin combined(const twin& a, const twin& b) {
    const dtype common = promote(a.type(), b.type());
    std::vector<host_array> operands{converted(a.expected, common),
                                     converted(broadcast(b.expected, a.shape()), common)};
    if (below(8) == 0) return selection_of(a, b, operands);
    const op which = is_complex(common)
                         ? one_of<op>({op::add, op::subtract, op::add, op::not_equal})
                         : one_of<op>({op::add, op::add, op::subtract, op::multiply, op::quotient,
                                       op::maximum, op::minimum, op::less, op::bitwise_xor});
    // The sign of a zero from min, max or sum is unspecified, and dividing by it would show it.
    const bool divides_by_zero =
        which == op::quotient && is_floating(common) && std::ranges::count(operands[1].values, number(0)) > 0;
    if (divides_by_zero || operand_type(which, common) == dtype::none) return combined(a, b);
    story_ << "\n" << facts_of(which).name << " in " << name_of(common) << " of " << a.shape() << b.shape();
    return {applied(which, common, {a.ours, b.ours}), reference(which, operands)};
  }

  /// The same elements in another order, at the same shape.
  twin shuffled(twin x) {
    for (int axis = 0; axis < x.rank(); ++axis) {
      if (below(2) == 0) x = slice_of(x, axis, x.shape()[axis] - 1, -1, x.shape()[axis]);
    }
    integers reversed(x.shape().begin(), x.shape().end());
    std::ranges::reverse(reversed);
    return below(3) == 0 ? permutation_of(reshape_of(x, reversed), in_order(x.rank(), true)) : x;
  }

  twin conversion_of(const twin& x, dtype type) {
    if (is_complex(x.type()) && !is_complex(type)) return conversion_of(function_of(op::real, x), type);
    story_ << "\nastype " << name_of(type);
    return {converted(x.ours, type), converted(x.expected, type)};
  }

  twin reduction_of(const twin& x, bool keepdims) {
    integers axes;
    for (int axis = 0; axis < x.rank(); ++axis) {
      if (below(3) < (axis == x.rank() - 1 ? 2 : 1)) axes.push_back(axis);
    }
    using enum reduce_op;
    const reduce_op how = one_of<reduce_op>({sum, sum, sum, prod, min, max, max, argmin, argmax, all, any});
    const bool compares = how == min || how == max || how == argmin || how == argmax;
    if (compares && (is_complex(x.type()) || x.expected.values.empty())) return reduction_of(x, keepdims);
    if (is_floating(x.type()) && (how == prod || (how == sum && !sums_exactly(x.expected)))) {
      return reduction_of(x, keepdims);
    }
    const twin terms = how == sum || how == prod ? conversion_of(x, total_type(x.type())) : x;
    story_ << "\nreduction " << static_cast<int>(how) << " of " << x.shape() << " over " << shape(axes);
    return {reduced(how, terms.ours, axes, keepdims), reference(how, terms.expected, axes, keepdims)};
  }

 private:
  void shuffle(integers& values) {
    for (std::size_t left = values.size(); left > 1; --left) std::swap(values[left - 1], values[below(left)]);
  }

  static integers in_order(int rank, bool reversed = false) {
    integers order(rank);
    std::iota(order.begin(), order.end(), 0);
    if (reversed) std::ranges::reverse(order);
    return order;
  }

  integers any_order(int rank) {
    integers order = in_order(rank);
    shuffle(order);
    return order;
  }

  twin slice_of(const twin& x, int axis, std::int64_t first, std::int64_t step, std::int64_t count) {
    const std::int64_t stop = first + step * count;
    const S range = count == 0 ? S(0, 0) : stop < 0 ? S(first, {}, step) : S(first, stop, step);
    story_ << " [axis " << axis << ": " << count << " from " << first << " by " << step << ']';
    return {subscripted(x.ours, axis, range), sliced(x.expected, axis, first, step, count)};
  }

  twin permutation_of(const twin& x, const integers& order) {
    story_ << " [permute " << shape(order) << ']';
    return {{detail::permuted(x.ours, order), x.type()}, permuted(x.expected, order)};
  }

  twin reshape_of(const twin& x, const shape& extents) {
    story_ << " [reshape " << extents << ']';
    return {{detail::reshaped(x.ours, extents), x.type()}, {x.type(), extents, x.expected.values}};
  }

  twin function_of(op which, const twin& x) {
    story_ << "\n" << facts_of(which).name;
    return {applied(which, x.type(), {x.ours}), reference(which, {x.expected})};
  }

  twin selection_of(const twin& a, const twin& b, const std::vector<host_array>& operands) {
    const twin condition = strided(dtype::boolean, a.shape());
    host_array result = operands[0];
    for (std::size_t i = 0; i < result.values.size(); ++i) {
      if (condition.expected.values[i] == number(0)) result.values[i] = operands[1].values[i];
    }
    story_ << "\nwhere of " << a.shape() << b.shape();
    return {{detail::select(condition.ours, a.ours, b.ours, result.type), result.type}, result};
  }

  twin partner_for(const twin& x, const std::vector<twin>& values) {
    const twin earlier = one_of(values);
    if (earlier.shape() == x.shape() && below(3) > 0) return below(2) == 0 ? earlier : shuffled(earlier);
    shape extents;
    for (int axis = below(4) == 0 ? below(x.rank() + 1) : 0; axis < x.rank(); ++axis) {
      extents.push_back(below(4) == 0 ? 1 : x.shape()[axis]);
    }
    return strided(below(3) == 0 ? one_of(all_types()) : x.type(), extents);
  }

  twin transformed(const twin& x) {
    const op which = one_of<op>({op::abs, op::negative, op::floor, op::sqrt, op::conj, op::imag});
    const bool inexact = is_complex(x.type()) && (which == op::abs || which == op::sqrt);
    const bool takes_it = !inexact && operand_type(which, x.type()) == x.type();
    return takes_it && below(2) == 0 ? function_of(which, x) : conversion_of(x, one_of(all_types()));
  }

  /// Other extents with the same product.
  shape regrouped(std::int64_t count) {
    shape extents;
    for (int more = below(3); more > 0; --more) {
      extents.push_back(std::gcd(count, one_of<int>({2, 3, 4, 12, 32, 1023, 4160})));
      count /= extents[-1];
    }
    extents.push_back(count);
    return extents;
  }

  twin rearranged(const twin& x) {
    const int choice = below(6);
    if (choice == 0) return permutation_of(x, any_order(x.rank()));
    if (choice == 1 && x.rank() < max_rank && count_of(x.shape()) < 3000) {
      integers extents(x.shape().begin(), x.shape().end());
      std::ranges::replace(extents, 1, count_of(x.shape()) < 100 ? 2 : 1);
      extents.insert(extents.begin(), 2 + below(3));
      story_ << " [broadcast " << shape(extents) << ']';
      return {{detail::broadcast(x.ours, extents), x.type()}, broadcast(x.expected, extents)};
    }
    if (choice <= 3 || x.rank() == 0 || x.expected.values.empty())
      return reshape_of(x, regrouped(count_of(x.shape())));
    const int axis = below(x.rank()), step = one_of<int>({1, 1, 2, 3, -1, -2});
    const std::int64_t extent = x.shape()[axis], skipped = below(extent / 3 + 1);
    const std::int64_t most = (extent - skipped - 1) / std::abs(step) + 1;
    return slice_of(x, axis, step > 0 ? skipped : extent - 1 - skipped, step,
                    below(5) == 0 ? 1 : most - below(most / 4 + 1));
  }

  std::mt19937_64 random_;
  std::ostringstream story_;
};

/// The parameter is one of several shares of the seeds, so that the shares can run side by side. The last few
/// reach the kernels for large arrays.
class Property : public testing::TestWithParam<int> {
 protected:
  void for_each_seed(int usual_count, void (*check)(graph_maker&)) {
    std::optional<staging_small_arrays> staged;
    if (GetParam() >= shares - 3) staged.emplace();
    for (int i = 0; i < case_count(usual_count) && !HasFailure(); ++i) {
      const int seed = (i * shares + GetParam()) * 100 + usual_count;
      SCOPED_TRACE("seed " + std::to_string(seed));
      graph_maker make(seed);
      EXPECT_NO_THROW(check(make)) << make.story();
    }
  }

 public:
  static constexpr int shares = 9;
};
INSTANTIATE_TEST_SUITE_P(Random, Property, testing::Range(0, Property::shares));

TEST_P(Property, GraphsMatchTheReference) {
  for_each_seed(9, [](graph_maker& make) {
    const dtype type = make.one_of(all_types());
    const twin input = make.strided(type, make.any_shape());
    std::vector<twin> values = make.grow(input, 2 + make.below(6));
    std::vector<twin> outputs{values.back()};
    while (outputs.size() < 3 && make.below(3) == 0) outputs.push_back(make.one_of(values));
    // The planner treats values that the program still holds differently, so try both.
    if (make.below(2) == 0) values.clear();
    any_operands wanted;
    for (const twin& output : outputs) wanted.push_back(output.ours);
    const any_operands results = eval_together(wanted);
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      EXPECT_TRUE(same(download(results[i]), outputs[i].expected)) << "output " << i << make.story();
    }
    if (values.empty()) return;
    const twin later = make.one_of(values);
    EXPECT_TRUE(same(download(later.ours), later.expected)) << "a value on the way" << make.story();
  });
}

TEST_P(Property, ReductionsMatchTheReference) {
  for_each_seed(8, [](graph_maker& make) {
    const dtype type = make.one_of(all_types());
    const twin input = make.strided(type, make.any_shape());
    const twin result = make.reduction_of(input, make.below(2) == 0);
    EXPECT_TRUE(same(download(result.ours), result.expected)) << make.story();
  });
}

/// A view to write to, and where in its storage each of its elements lies.
struct destination {
  twin storage, view;
  host_array positions;
};

destination any_destination(graph_maker& make, const shape& extents) {
  const graph_maker::layout how = make.any_layout(extents);
  const twin storage = make.dense(make.one_of(all_types()), how.storage);
  twin positions = storage;
  std::iota(positions.expected.values.begin(), positions.expected.values.end(), 0);
  return {storage, make.seen_through(storage, how), make.seen_through(positions, how).expected};
}

TEST_P(Property, WritesActAsIfEveryInputWereReadFirst) {
  for_each_seed(5, [](graph_maker& make) {
    const shape extents = make.any_shape();
    std::vector<destination> targets{any_destination(make, extents)};
    if (make.below(3) == 0) targets.push_back(any_destination(make, extents));
    const twin earlier = make.grow(targets.back().view, 2).back();
    // A view of an array follows the array, where an expression keeps its meaning.
    const twin reader = make.conversion_of(earlier, earlier.type());

    any_operands views, values;
    for (destination& target : targets) {
      twin value = make.one_of(targets).view;
      if (make.below(2) == 0) value = make.shuffled(value);
      if (make.below(4) > 0) value = make.combined(value, target.view);
      if (make.below(3) == 0) value = make.combined(value, make.reduction_of(target.view, true));
      value = make.conversion_of(value, target.view.type());
      views.push_back(target.view.ours);
      values.push_back(value.ours);
      for (std::size_t i = 0; i < value.expected.values.size(); ++i) {
        const auto position = static_cast<std::size_t>(target.positions.values[i].real());
        target.storage.expected.values[position] = value.expected.values[i];
      }
    }
    assign_together(views, values);
    for (const destination& target : targets) {
      EXPECT_TRUE(same(download(target.storage.ours), target.storage.expected)) << make.story();
    }
    EXPECT_TRUE(same(download(reader.ours), reader.expected)) << "an earlier expression" << make.story();
  });
}

}  // namespace
}  // namespace cupric::test
