// cuSPARSE's routines with a dense result: products and triangular solves.
#include "ops/sparse/descriptors.hpp"
#include "runtime/stream/capture.hpp"

namespace cupric::detail {

/// cuSPARSE keeps its partition of the entries in the workspace, and ties that to the descriptor.
struct vector_product_plan {
  dtype type;
  vendor::cusparse::descriptor matrix;
  const void* values;
  handle workspace;
};

/// The analysis is tied to all of these.
struct triangular_plan {
  vendor::cusparse::descriptor matrix, b, x, analysis;
  handle workspace;
  std::mutex in_use;
};

namespace vendor::sparse {
namespace {

using namespace cusparse;

void multiply_vector(const sparse_matrix& a, const handle& x, const handle& y) {
  const std::lock_guard turn(a.pattern->plans_in_use);
  session on(place_of(a), "sparse matmul (cuSPARSE)");
  const csr_arrays arrays(on, a);
  const descriptor input = describe_dense(*x, on.read(x)), output = describe_dense(*y, on.write(y));
  const plain_factors factors(y->type);
  std::shared_ptr<vector_product_plan> plan = a.pattern->plans[a.by_columns];
  const auto call = [&, library = own_handle(on)](const auto& stage, auto last) {
    stage(library, a.by_columns ? as_transpose : as_is, &factors.one, plan->matrix.get(), input.get(),
          &factors.zero, output.get(), data_type(y->type), spmv_default, last);
  };
  if (!plan || plan->type != y->type) {
    plan = std::make_shared<vector_product_plan>(
        vector_product_plan{y->type, arrays.describe(), arrays.values, {}});
    std::size_t bytes = 0;
    call(cusparseSpMV_bufferSize, &bytes);
    plan->workspace = fresh(dtype::uint8, bytes, place_of(a));
    // What is captured has not run, so a later call could not build on it.
    if (!is_capturing()) {
      if (cusparseSpMV_preprocess.exists()) call(cusparseSpMV_preprocess, on.scratch(plan->workspace));
      a.pattern->plans[a.by_columns] = plan;
    }
  }
  if (std::exchange(plan->values, arrays.values) != arrays.values)
    cusparseSpMatSetValues(plan->matrix.get(), arrays.values);
  call(cusparseSpMV, on.scratch(plan->workspace));
}

descriptor describe_triangle(session& on, const triangular_system& system) {
  descriptor matrix = csr_arrays(on, system.triangle).describe();
  const int side = system.lower ? lower : upper;
  cusparseSpMatSetAttribute(matrix.get(), fill_mode, &side, sizeof side);
  return matrix;
}

template <class Stage, class... Last>
void call_spsv(const Stage& stage, session& on, const triangular_plan& plan, dtype type, Last... last) {
  const plain_factors factors(type);
  stage(own_handle(on), as_is, &factors.one, plan.matrix.get(), plan.b.get(), plan.x.get(), data_type(type),
        spsv_default, plan.analysis.get(), last...);
}

void solve_columns(const triangular_system& system, const handle& b, const handle& x) {
  refuse_in_capture("a sparse triangular solve with several right-hand sides");
  session on(*x->place, "sparse triangular solve (cuSPARSE)");
  const descriptor matrix = describe_triangle(on, system);
  const descriptor sides = describe_dense(*b, on.read(b)), solution = describe_dense(*x, on.write(x));
  const descriptor analysis = make_descriptor(cusparseSpSM_createDescr, cusparseSpSM_destroyDescr);
  const plain_factors factors(x->type);
  const auto call = [&](const auto& stage, auto... last) {
    stage(own_handle(on), as_is, as_is, &factors.one, matrix.get(), sides.get(), solution.get(),
          data_type(x->type), spsm_default, analysis.get(), last...);
  };
  std::size_t bytes = 0;
  call(cusparseSpSM_bufferSize, &bytes);
  call(cusparseSpSM_analysis, on.workspace(bytes));
  call(cusparseSpSM_solve);
}

}  // namespace

void multiply_with_cusparse(const sparse_matrix& a, const handle& x, const handle& y) {
  if (x->size == x->extents[0]) return multiply_vector(a, x, y);
  session on(place_of(a), "sparse matmul (cuSPARSE)");
  const descriptor matrix = csr_arrays(on, a).describe();
  const descriptor input = describe_dense(*x, on.read(x)), output = describe_dense(*y, on.write(y));
  const plain_factors factors(y->type);
  const auto call = [&](const auto& stage, auto last) {
    stage(own_handle(on), a.by_columns ? as_transpose : as_is, as_is, &factors.one, matrix.get(), input.get(),
          &factors.zero, output.get(), data_type(y->type), spmm_default, last);
  };
  std::size_t bytes = 0;
  call(cusparseSpMM_bufferSize, &bytes);
  call(cusparseSpMM, on.workspace(bytes));
}

std::shared_ptr<triangular_plan> analyse_with_cusparse(const triangular_system& system) {
  const device place = place_of(system.triangle);
  const dtype type = system.triangle.values->type;
  const std::int64_t rows = system.triangle.pattern->line_count;
  const handle b = fresh(type, rows, place), x = fresh(type, rows, place);
  session on(place, "sparse triangular analysis (cuSPARSE)");
  auto plan = std::make_shared<triangular_plan>();
  plan->matrix = describe_triangle(on, system);
  plan->b = describe_dense(*b, on.read(b));
  plan->x = describe_dense(*x, on.write(x));
  plan->analysis = make_descriptor(cusparseSpSV_createDescr, cusparseSpSV_destroyDescr);
  std::size_t bytes = 0;
  call_spsv(cusparseSpSV_bufferSize, on, *plan, type, &bytes);
  plan->workspace = fresh(dtype::uint8, bytes, place);
  call_spsv(cusparseSpSV_analysis, on, *plan, type, on.scratch(plan->workspace));
  return plan;
}

void solve_with_cusparse(const triangular_system& system, const handle& b, const handle& x) {
  if (x->size != x->extents[0]) return solve_columns(system, b, x);
  triangular_plan& plan = *system.plan;
  keep_for_graph(system.plan);
  const std::lock_guard turn(plan.in_use);
  session on(*x->place, "sparse triangular solve (cuSPARSE)");
  // The plan already has these addresses, but the stream must still be ordered with their other uses.
  const csr_arrays lent(on, system.triangle);
  on.scratch(plan.workspace);
  cusparseDnVecSetValues(plan.b.get(), on.read(b));
  cusparseDnVecSetValues(plan.x.get(), on.write(x));
  call_spsv(cusparseSpSV_solve, on, plan, x->type);
}

}  // namespace vendor::sparse
}  // namespace cupric::detail
