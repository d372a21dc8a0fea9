// Sparse arithmetic and triangular solves on the CPU.
#define EIGEN_MPL2_ONLY
#define EIGEN_DONT_PARALLELIZE
#include <Eigen/SparseCore>

#include "cpu/routines/routines.hpp"
#include "cpu/thread_pool.hpp"
#include "expr/graph/graph.hpp"

namespace cupric::detail::cpu {
namespace {

template <class T>
using eigen_vector = Eigen::Matrix<T, Eigen::Dynamic, 1>;
template <class T>
using eigen_matrix = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

/// A CSR matrix over three of a call's inputs: offsets, indices and values.
template <class T, class Index>
struct csr_rows {
  using map = Eigen::Map<const Eigen::SparseMatrix<T, Eigen::RowMajor, Index>>;

  csr_rows(std::span<const handle> arrays, std::int64_t columns)
      : row_count(arrays[0]->size - 1),
        columns(columns),
        entries(arrays[2]->size),
        offsets(reinterpret_cast<const Index*>(arrays[0]->first_element())),
        indices(reinterpret_cast<const Index*>(arrays[1]->first_element())),
        values(reinterpret_cast<const T*>(arrays[2]->first_element())) {}

  map rows(std::int64_t first, std::int64_t count) const {
    return {count, columns, offsets[first + count] - offsets[first], offsets + first, indices, values};
  }
  map whole() const { return rows(0, row_count); }

  std::int64_t row_count, columns, entries;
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

/// Calls `work(rows, x, y)` with a call's matrix, its dense input and its output.
template <class Work>
void with_rows(const routine_call& call, std::int64_t columns, Work work) {
  visit_library_type(call.input(2).type, [&]<class T>() {
    const auto* x = reinterpret_cast<const T*>(call.input(3).first_element());
    auto* y = reinterpret_cast<T*>(call.output(0).first_element());
    call.input(0).type == dtype::int32 ? work(csr_rows<T, std::int32_t>(call.inputs, columns), x, y)
                                       : work(csr_rows<T, std::int64_t>(call.inputs, columns), x, y);
  });
}

/// Eigen adds terms one at a time. Past this many, partial sums of floats are added in double.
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
void multiply_rows(const csr_rows<T, Index>& a, std::int64_t first, std::int64_t end,
                   const Eigen::Map<const Dense>& input, T* y) {
  const std::int64_t width = input.cols();
  const auto write = [&](std::int64_t row, const typename csr_rows<T, Index>::map& rows) {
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
      write(row, {1, a.columns, count, ends, a.indices + from, a.values + from});
    });
    first = row + 1;
  }
  write(first, a.rows(first, end - first));
}

template <class Dense, class Rows, class T>
void multiply(const Rows& a, bool transposes, const T* x, T* y, std::int64_t width) {
  const std::int64_t lines = a.row_count, length = a.columns;
  const Eigen::Map<const Dense> input(x, transposes ? lines : length, width);
  if (transposes) {
    const std::int64_t parts = is_narrow<T> ? divide_up(a.entries / length, longest_run) : 1;
    const std::int64_t step = divide_up(lines, std::max<std::int64_t>(parts, 1));
    const auto write_part = [&](std::int64_t part) {
      const std::int64_t first = part * step, count = std::min(step, lines - first);
      Eigen::Map<Dense>(y, length, width).noalias() =
          a.rows(first, count).transpose() * Eigen::Map<const Dense>(x + first * width, count, width);
    };
    return parts > 1 ? sum_in_double(y, length * width, divide_up(lines, step), write_part) : write_part(0);
  }
  // Each row is summed by one task, so any number of cores gives the same bits.
  const std::int64_t tasks = std::clamp<std::int64_t>(a.entries / divide_up(1 << 15, width), 1, lines);
  const std::int64_t step = divide_up(lines, tasks);
  parallel_for(divide_up(lines, step), [&](std::int64_t task, int /*worker*/) {
    multiply_rows<Dense>(a, task * step, std::min((task + 1) * step, lines), input, y);
  });
}

/// Writes `formula(a, b)` to the outputs, where `b` is the call's last matrix.
template <class Formula>
void compute_sparse(routine_call& call, std::int64_t columns_of_a, std::int64_t columns_of_b,
                    Formula formula) {
  const auto write = [&]<class Element>(handle& array, const Element* first, std::int64_t count) {
    if (!array.get()) array = graph::allocate(dtype_of<Element>, count, call.place);
    std::copy_n(first, count, reinterpret_cast<Element*>(array->first_element()));
  };
  visit_library_type(call.input(2).type, [&]<class T>() {
    Eigen::SparseMatrix<T, Eigen::RowMajor> c =
        formula(csr_rows<T, int>(call.inputs, columns_of_a).whole(),
                csr_rows<T, int>(call.inputs.last(3), columns_of_b).whole());
    c.makeCompressed();
    write(call.outputs[0], c.outerIndexPtr(), c.rows() + 1);
    write(call.outputs[1], c.innerIndexPtr(), c.nonZeros());
    write(call.outputs[2], c.valuePtr(), c.nonZeros());
  });
}

}  // namespace

void run(const primitives::sparse_matmul& op, routine_call& call) {
  const std::int64_t width = call.input(3).size / call.input(3).extents[0];
  with_rows(call, op.columns, [&]<class T>(const auto& rows, const T* x, T* y) {
    width == 1 ? multiply<eigen_vector<T>>(rows, op.transposes, x, y, width)
               : multiply<eigen_matrix<T>>(rows, op.transposes, x, y, width);
  });
}

void run(const primitives::sparse_solve& op, routine_call& call) {
  const node& b = call.input(3);
  with_rows(call, b.extents[0], [&]<class T>(const auto& rows, const T* right_sides, T* x) {
    std::copy_n(right_sides, b.size, x);
    Eigen::Map<eigen_matrix<T>> sides(x, b.extents[0], b.size / b.extents[0]);
    const auto triangle = rows.whole();
    op.lower ? triangle.template triangularView<Eigen::Lower>().solveInPlace(sides)
             : triangle.template triangularView<Eigen::Upper>().solveInPlace(sides);
  });
}

void run(const primitives::sparse_product& op, routine_call& call) {
  // Eigen's indices would overflow unnoticed.
  if (op.terms > INT_MAX) return;
  compute_sparse(call, op.inner, op.columns, [](const auto& a, const auto& b) { return a * b; });
}

void run(const primitives::sparse_sum& op, routine_call& call) {
  compute_sparse(call, op.columns, op.columns, [](const auto& a, const auto& b) { return a + b; });
}

void run(const primitives::sparse_transpose& op, routine_call& call) {
  compute_sparse(call, op.columns, op.columns,
                 [](const auto& a, const auto& /*same*/) { return a.transpose(); });
}

}  // namespace cupric::detail::cpu
