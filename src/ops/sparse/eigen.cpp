// Sparse arithmetic and triangular solves on the CPU.
#define EIGEN_MPL2_ONLY
#define EIGEN_DONT_PARALLELIZE
#include <Eigen/SparseCore>

#include "base/lock.hpp"
#include "cpu/thread_pool.hpp"
#include "ops/libraries/session.hpp"
#include "ops/sparse/routes.hpp"
#include "runtime/stream/capture.hpp"

namespace cupric::detail::vendor::sparse {
namespace {

template <class T>
using eigen_vector = Eigen::Matrix<T, Eigen::Dynamic, 1>;
template <class T>
using eigen_matrix = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

/// A matrix's arrays, lent for reading. One stored by columns appears as its transpose.
template <class T, class Index>
struct lent_rows {
  using map = Eigen::Map<const Eigen::SparseMatrix<T, Eigen::RowMajor, Index>>;

  lent_rows(session& on, const sparse_matrix& a, const handle& offsets)
      : pattern(*a.pattern),
        offsets(static_cast<const Index*>(on.read(offsets))),
        indices(static_cast<const Index*>(on.read(pattern.indices))),
        values(static_cast<const T*>(on.read(a.values))) {}

  map rows(std::int64_t first, std::int64_t count) const {
    return {count, pattern.line_length, offsets[first + count] - offsets[first], offsets + first, indices,
            values};
  }
  map whole() const { return rows(0, pattern.line_count); }

  const sparse_pattern& pattern;
  const Index *offsets, *indices;
  const T* values;
};

template <class Visitor>
auto visit_library_type(dtype type, Visitor visitor) {
  switch (type) {
    case dtype::float32: return visitor.template operator()<float>();
    case dtype::float64: return visitor.template operator()<double>();
    case dtype::complex64: return visitor.template operator()<std::complex<float>>();
    default: return visitor.template operator()<std::complex<double>>();
  }
}

/// Calls `work(on, rows)` now, or at each launch of the graph that is being captured.
template <class Work>
void with_rows(const sparse_matrix& a, const char* route, Work work) {
  run_or_record([=, offsets = offsets_of(*a.pattern)] {
    session on(device::cpu(), route);
    visit_library_type(a.values->type, [&]<class T>() {
      offsets->type == dtype::int32 ? work(on, lent_rows<T, std::int32_t>(on, a, offsets))
                                    : work(on, lent_rows<T, std::int64_t>(on, a, offsets));
    });
  });
}

/// Eigen adds terms one at a time. Past so many, the sums of floats go on in double.
constexpr std::int64_t longest_run = 4096;

template <class T>
constexpr bool is_narrow = real_part(dtype_of<T>) == dtype::float32;

/// Writes the sum of what `write_part(part)` leaves in `result`.
template <class T, class WritePart>
void sum_in_double(T* result, std::int64_t size, std::int64_t parts, WritePart write_part) {
  using wide = type_of<promote(dtype_of<T>, dtype::float64)>;
  std::vector<wide> totals(size);
  for (std::int64_t part = 0; part < parts; ++part) {
    write_part(part);
    for (std::int64_t k = 0; k < size; ++k) totals[k] += wide(result[k]);
  }
  for (std::int64_t k = 0; k < size; ++k) result[k] = T(totals[k]);
}

template <class Dense, class T, class Index>
void multiply_rows(const lent_rows<T, Index>& a, std::int64_t first, std::int64_t end,
                   const Eigen::Map<const Dense>& input, T* y) {
  const std::int64_t width = input.cols();
  const auto write = [&](std::int64_t row, const typename lent_rows<T, Index>::map& rows) {
    Eigen::Map<Dense>(y + row * width, rows.rows(), width).noalias() = rows * input;
  };
  // Every long row holds one of these entries.
  for (std::int64_t entry = a.offsets[first]; is_narrow<T> && entry < a.offsets[end]; entry += longest_run) {
    const std::int64_t row = std::upper_bound(a.offsets + first, a.offsets + end, entry) - a.offsets - 1;
    const std::int64_t start = a.offsets[row], stop = a.offsets[row + 1];
    if (row < first || stop - start <= longest_run) continue;
    write(first, a.rows(first, row - first));
    sum_in_double(y + row * width, width, divide_up(stop - start, longest_run), [&](std::int64_t part) {
      const std::int64_t from = start + part * longest_run, count = std::min(longest_run, stop - from);
      const Index ends[] = {0, static_cast<Index>(count)};
      write(row, {1, a.pattern.line_length, count, ends, a.indices + from, a.values + from});
    });
    first = row + 1;
  }
  write(first, a.rows(first, end - first));
}

template <class Dense, class Rows, class T>
void multiply(const Rows& a, bool transposes, const T* x, T* y, std::int64_t width) {
  const std::int64_t lines = a.pattern.line_count, length = a.pattern.line_length;
  const Eigen::Map<const Dense> input(x, transposes ? lines : length, width);
  if (transposes) {
    const std::int64_t parts = is_narrow<T> ? divide_up(a.pattern.indices->size / length, longest_run) : 1;
    const std::int64_t step = divide_up(lines, std::max<std::int64_t>(parts, 1));
    const auto write_part = [&](std::int64_t part) {
      const std::int64_t first = part * step, count = std::min(step, lines - first);
      Eigen::Map<Dense>(y, length, width).noalias() =
          a.rows(first, count).transpose() * Eigen::Map<const Dense>(x + first * width, count, width);
    };
    return parts > 1 ? sum_in_double(y, length * width, divide_up(lines, step), write_part) : write_part(0);
  }
  // Each row is summed by one task, so any number of cores gives the same bits.
  const std::int64_t tasks =
      std::clamp<std::int64_t>(a.pattern.indices->size / divide_up(1 << 15, width), 1, lines);
  const std::int64_t step = divide_up(lines, tasks);
  const library_lock lock;
  cpu::parallel_for(divide_up(lines, step), [&](std::int64_t task, int /*worker*/) {
    multiply_rows<Dense>(a, task * step, std::min((task + 1) * step, lines), input, y);
  });
}

/// `formula(a, b)` of their lines taken as rows, which become the result's lines.
template <class Formula>
sparse_matrix computed(const sparse_matrix& a, const sparse_matrix& b, const char* route, bool by_columns,
                       Formula formula) {
  const handle left_offsets = offsets_of(*a.pattern), right_offsets = offsets_of(*b.pattern);
  session on(device::cpu(), route);
  const auto copied = [&]<class Element>(const Element* first, std::int64_t count) {
    handle array = fresh(dtype_of<Element>, count, device::cpu());
    std::copy_n(first, count, static_cast<Element*>(on.write(array)));
    return array;
  };
  return visit_library_type(a.values->type, [&]<class T>() {
    const auto left = lent_rows<T, int>(on, a, left_offsets).whole();
    const auto right = lent_rows<T, int>(on, b, right_offsets).whole();
    Eigen::SparseMatrix<T, Eigen::RowMajor> c = formula(left, right);
    c.makeCompressed();
    return sparse_matrix{make_pattern(c.rows(), c.cols(), copied(c.innerIndexPtr(), c.nonZeros()), {},
                                      copied(c.outerIndexPtr(), c.rows() + 1)),
                         copied(c.valuePtr(), c.nonZeros()), by_columns};
  });
}

}  // namespace

void multiply_with_eigen(const sparse_matrix& a, const handle& x, const handle& y) {
  with_rows(a, "sparse matmul (Eigen)",
            [=]<class T, class Index>(session& on, const lent_rows<T, Index>& rows) {
              const std::int64_t width = x->size / x->extents[0];
              const auto* input = static_cast<const T*>(on.read(x));
              auto* output = static_cast<T*>(on.write(y));
              width == 1 ? multiply<eigen_vector<T>>(rows, a.by_columns, input, output, width)
                         : multiply<eigen_matrix<T>>(rows, a.by_columns, input, output, width);
            });
}

void solve_with_eigen(const triangular_system& system, const handle& x) {
  const bool lower = system.lower;
  with_rows(system.triangle, "sparse triangular solve (Eigen)",
            [=]<class T, class Index>(session& on, const lent_rows<T, Index>& rows) {
              Eigen::Map<eigen_matrix<T>> sides(static_cast<T*>(on.write(x)), x->extents[0],
                                                x->size / x->extents[0]);
              const auto triangle = rows.whole();
              lower ? triangle.template triangularView<Eigen::Lower>().solveInPlace(sides)
                    : triangle.template triangularView<Eigen::Upper>().solveInPlace(sides);
            });
}

sparse_matrix product_with_eigen(const sparse_matrix& a, const sparse_matrix& b) {
  return computed(a, b, "sparse matmul (Eigen)", false, [](const auto& x, const auto& y) { return x * y; });
}

sparse_matrix sum_with_eigen(const sparse_matrix& a, const sparse_matrix& b) {
  return computed(a, b, "sparse sum (Eigen)", a.by_columns,
                  [](const auto& x, const auto& y) { return x + y; });
}

sparse_matrix reorder_with_eigen(const sparse_matrix& a) {
  return computed(a, a, "sparse conversion (Eigen)", !a.by_columns,
                  [](const auto& x, const auto& /*same*/) { return x.transpose(); });
}

}  // namespace cupric::detail::vendor::sparse
