#include "ops/routines/dense_reference.hpp"

#include <cupric/profile.hpp>
#include <random>

namespace cupric::test {
namespace {

host_array drawn(dtype type, const shape& extents, const std::function<double()>& draw) {
  host_array x{type, extents, std::vector<number>(count_of(extents))};
  for (number& value : x.values) {
    const double real = draw(), imaginary = is_complex(type) ? draw() : 0;
    value = converted({real, imaginary},
                      is_complex(type)    ? dtype::complex128
                      : is_floating(type) ? dtype::float64
                                          : dtype::int64,
                      type);
  }
  return x;
}

shape joined(shape first, const shape& last) {
  for (const std::int64_t extent : last) first.push_back(extent);
  return first;
}

shape batch_of(const shape& extents) { return std::span(extents.begin(), extents.end() - 2); }

integers last_two_swapped(int rank) {
  integers order;
  for (int axis = 0; axis < rank; ++axis) order.push_back(axis);
  if (rank > 1) std::swap(order[rank - 2], order[rank - 1]);
  return order;
}

}  // namespace

host_array small_numbers(dtype type, const shape& extents, unsigned seed) {
  std::mt19937 source(seed);
  return drawn(type, extents, [&] { return static_cast<int>(source() % 5) - 2; });
}

host_array noise(dtype type, const shape& extents, unsigned seed) {
  std::mt19937 source(seed);
  return is_floating(type) ? drawn(type, extents, [&] { return source() * 0x1p-31 - 1; })
                           : small_numbers(type, extents, seed);
}

host_array rewritten(host_array x, const std::function<number(std::int64_t, std::int64_t, number)>& value) {
  const std::int64_t rows = x.shape[-2], columns = x.shape[-1];
  for (std::int64_t i = 0; i < std::ssize(x.values); ++i)
    x.values[i] = value(i / columns % rows, i % columns, x.values[i]);
  return x;
}

host_array host_product(host_array a, host_array b) {
  const bool has_rows = a.shape.size() > 1, has_columns = b.shape.size() > 1;
  if (!has_rows) a.shape = {1, a.shape[0]};
  if (!has_columns) b.shape = {b.shape[0], 1};
  const std::int64_t rows = a.shape[-2], depth = a.shape[-1], columns = b.shape[-1];
  shape batch = batch_of(a.shape.size() > b.shape.size() ? a.shape : b.shape);
  for (const shape& own : {batch_of(a.shape), batch_of(b.shape)}) {
    for (int axis = -own.size(); axis < 0; ++axis) batch[axis] = own[axis] == 1 ? batch[axis] : own[axis];
  }
  a = broadcast(a, joined(batch, {rows, depth}));
  b = broadcast(b, joined(batch, {depth, columns}));
  host_array c{a.type, batch, std::vector<number>(count_of(batch) * rows * columns)};
  if (has_rows) c.shape.push_back(rows);
  if (has_columns) c.shape.push_back(columns);
  for (std::int64_t row = 0; row < count_of(batch) * rows; ++row) {
    const number *left = a.values.data() + row * depth,
                 *right = b.values.data() + row / rows * depth * columns;
    number* out = c.values.data() + row * columns;
    for (std::int64_t k = 0; k < depth; ++k) {
      for (std::int64_t j = 0; j < columns; ++j) out[j] += left[k] * right[k * columns + j];
    }
  }
  return c;
}

host_array host_adjoint(const host_array& x) {
  return rewritten(permuted(x, last_two_swapped(x.shape.size())),
                   [](auto, auto, number value) { return conj(value); });
}

host_array host_diagonal(const host_array& values, std::int64_t rows, std::int64_t columns) {
  const shape extents = joined(std::span(values.shape.begin(), values.shape.end() - 1), {rows, columns});
  auto next = values.values.begin();
  return rewritten({values.type, extents, std::vector<number>(count_of(extents))},
                   [&](auto i, auto j, number zero) { return i == j ? *next++ : zero; });
}

testing::AssertionResult near(const host_array& got, const host_array& want, double epsilons) {
  if (got.shape != want.shape)
    return testing::AssertionFailure() << "the shape is " << got.shape << ", not " << want.shape;
  long double largest = 0;
  for (const number value : want.values) largest = std::max(largest, std::abs(value));
  const long double unit = largest * limits_of(got.type).epsilon;
  for (std::size_t i = 0; i < got.values.size(); ++i) {
    if (const long double error = std::abs(got.values[i] - want.values[i]); !(error <= epsilons * unit)) {
      return testing::AssertionFailure()
             << "element " << i << " of " << got.shape << " is " << got.values[i] << ", not "
             << want.values[i] << ": " << error / unit << " epsilons off";
    }
  }
  return testing::AssertionSuccess();
}

testing::AssertionResult has_orthonormal_columns(const host_array& x, double epsilons) {
  const host_array gram = host_product(host_adjoint(x), x);
  return near(gram, rewritten(gram, [](auto i, auto j, number) { return i == j; }), epsilons);
}

any_operand placed(const host_array& x, placing how) {
  const int rank = x.shape.size();
  if (how == placing::row_major || x.values.empty()) return upload(x);
  if (how == placing::column_major) {
    const integers order = last_two_swapped(rank);
    return {detail::permuted(upload(permuted(x, order)), order), x.type};
  }
  const int step = how == placing::strided ? 2 : how == placing::reversed ? -1 : 1;
  shape outer = x.shape;
  for (int axis = 0; axis < rank; ++axis) outer[axis] = x.shape[axis] * std::abs(step) + 1;
  any_operand view = upload(gathered(x, outer, [&](integers index) {
    for (int axis = 0; axis < rank; ++axis) {
      const std::int64_t inner = step < 0 ? x.shape[axis] - index[axis] : (index[axis] - 1) / step;
      index[axis] = std::clamp<std::int64_t>(inner, 0, x.shape[axis] - 1);
    }
    return index;
  }));
  for (int axis = 0; axis < rank; ++axis)
    view = subscripted(view, axis, step < 0 ? S({}, 0, -1) : S(1, {}, step));
  return view;
}

std::string routines_run_by(const std::function<void()>& action) {
  const profile_report report = profile(action);
  std::string names;
  for (const profile_row& row : report.rows()) names += row.name + '\n';
  return names;
}

}  // namespace cupric::test
