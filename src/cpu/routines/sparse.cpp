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

template <class Dense, class Rows, class T>
void multiply(const Rows& a, bool transposes, const T* x, T* y, std::int64_t width) {
  const std::int64_t lines = a.row_count, length = a.columns;
  const Eigen::Map<const Dense> input(x, transposes ? lines : length, width);
  if (transposes) {
    Eigen::Map<Dense>(y, length, width).noalias() = a.whole().transpose() * input;
    return;
  }
  // Each row is summed by one task, so any number of cores gives the same bits.
  const std::int64_t tasks = std::clamp<std::int64_t>(a.entries / divide_up(1 << 15, width), 1, lines);
  const std::int64_t step = divide_up(lines, tasks);
  parallel_for(divide_up(lines, step), [&](std::int64_t task, int /*worker*/) {
    const std::int64_t first = task * step, count = std::min(step, lines - first);
    Eigen::Map<Dense>(y + first * width, count, width).noalias() = a.rows(first, count) * input;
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
