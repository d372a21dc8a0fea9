// Sparse products, sums and solves by cuSPARSE, and by device/kernels/sparse/ for matrices with short rows or
// few diagonals, on which cuSPARSE's load balancing is wasted.
#include <climits>

#include "base/text.hpp"
#include "device/kernels/sparse/diagonal_layout.cuh"
#include "expr/graph/graph.hpp"
#include "gpu/routines/routines.hpp"
#include "libs/cusparse.hpp"

namespace cupric::detail::gpu {
namespace {

using namespace libs::cusparse;
using libs::data_type;
using libs::for_type;

struct destroyer {
  const libs::function<void*>* destroy = nullptr;
  void operator()(void* native) const { destroy->status(native); }
};
using descriptor = std::unique_ptr<void, destroyer>;

descriptor make_descriptor(const auto& create, const libs::function<void*>& destroy, auto... arguments) {
  void* native = nullptr;
  create(&native, arguments...);
  return {native, {&destroy}};
}

/// Three of a call's inputs.
struct csr_arrays {
  csr_arrays(std::span<const handle> arrays, std::int64_t columns) : arrays(arrays), columns(columns) {}

  descriptor describe() const {
    const int width = arrays[0]->type == dtype::int32 ? index32 : index64;
    return make_descriptor(cusparseCreateCsr, cusparseDestroySpMat, rows, columns, entries, offsets, indices,
                           values, width, width, index_base_zero, data_type(type));
  }

  std::span<const handle> arrays;
  std::int64_t rows = arrays[0]->size - 1, columns, entries = arrays[2]->size;
  const void *offsets = arrays[0]->first_element(), *indices = arrays[1]->first_element();
  const void* values = arrays[2]->first_element();
  dtype type = arrays[2]->type;
};

descriptor describe_dense(const node& array) {
  const void* data = array.first_element();
  const shape& extents = array.extents;
  const int type = data_type(array.type);
  if (array.size == extents[0])
    return make_descriptor(cusparseCreateDnVec, cusparseDestroyDnVec, array.size, data, type);
  return make_descriptor(cusparseCreateDnMat, cusparseDestroyDnMat, extents[0], extents[1], extents[1], data,
                         type, row_order);
}

const void* one(dtype type) { return blas_scale(type, true); }
const void* zero(dtype type) { return blas_scale(type, false); }

/// What one of cuSPARSE's `bufferSize` functions answers, when `call` passes it its other arguments.
std::size_t bytes_for(const auto& call, const auto& buffer_size) {
  std::size_t bytes = 0;
  call(buffer_size, &bytes);
  return bytes;
}

/// cuSPARSE keeps its partition of the entries in the workspace, and ties that to the descriptor.
struct vector_product_plan {
  dtype type;
  descriptor matrix;
  const void* values;
  handle workspace;
};

/// The analysis is tied to all of these.
struct triangular_plan {
  descriptor matrix, b, x, analysis;
  handle workspace;
};

void multiply_vector(const primitives::sparse_matmul& op, routine_context& on) {
  const csr_arrays a(on.call().inputs, op.columns);
  const descriptor input = describe_dense(on.call().input(3)), output = describe_dense(on.call().output(0));
  void* const native = on.cusparse();
  const std::lock_guard lock(op.plan->in_use);
  auto plan = std::static_pointer_cast<vector_product_plan>(op.plan->state);
  const auto call = [&](const auto& stage, auto last) {
    stage(native, op.transposes ? op_t : op_n, one(a.type), plan->matrix.get(), input.get(), zero(a.type),
          output.get(), data_type(a.type), spmv_default, last);
  };
  if (!plan || plan->type != a.type) {
    plan = std::make_shared<vector_product_plan>(vector_product_plan{a.type, a.describe(), a.values, {}});
    plan->workspace =
        graph::allocate(dtype::uint8, bytes_for(call, cusparseSpMV_bufferSize), on.call().place);
    if (on.runs_now()) {
      if (cusparseSpMV_preprocess.exists()) call(cusparseSpMV_preprocess, on.scratch(plan->workspace));
      op.plan->state = plan;
    }
  }
  if (std::exchange(plan->values, a.values) != a.values) cusparseSpMatSetValues(plan->matrix.get(), a.values);
  call(cusparseSpMV, on.scratch(plan->workspace));
  // Again before the next caller's turn, to cover what was just queued.
  on.scratch(plan->workspace);
}

descriptor describe_triangle(const routine_call& call, bool is_lower) {
  descriptor matrix = csr_arrays(call.inputs, call.input(0).size - 1).describe();
  const int side = is_lower ? lower : upper;
  cusparseSpMatSetAttribute(matrix.get(), fill_mode, &side, sizeof side);
  return matrix;
}

void call_spsv(const auto& stage, routine_context& on, const triangular_plan& plan, auto... last) {
  const dtype type = on.call().input(2).type;
  stage(on.cusparse(), op_n, one(type), plan.matrix.get(), plan.b.get(), plan.x.get(), data_type(type),
        spsv_default, plan.analysis.get(), last...);
}

void solve_columns(const primitives::sparse_solve& op, routine_context& on) {
  on.will_wait("a sparse triangular solve with several right-hand sides");
  const dtype type = on.call().output(0).type;
  const descriptor matrix = describe_triangle(on.call(), op.lower);
  const descriptor sides = describe_dense(on.call().input(3)), solution = describe_dense(on.call().output(0));
  const descriptor analysis = make_descriptor(cusparseSpSM_createDescr, cusparseSpSM_destroyDescr);
  const auto call = [&](const auto& stage, auto... last) {
    stage(on.cusparse(), op_n, op_n, one(type), matrix.get(), sides.get(), solution.get(), data_type(type),
          spsm_default, analysis.get(), last...);
  };
  call(cusparseSpSM_analysis, on.workspace(bytes_for(call, cusparseSpSM_bufferSize)));
  call(cusparseSpSM_solve);
}

}  // namespace

bool supports(const primitives::sparse_matmul& /*op*/, const routine_call& call) {
  if (libs::cusparse::api.available()) return true;
  if (call.inputs.back()->size >= 1 << 20)
    libs::cusparse::api.warn_of_slow_fallback("work on a large sparse matrix");
  return false;
}

void run(const primitives::sparse_matmul& op, routine_context& on) {
  const node& x = on.call().input(3);
  if (x.size == x.extents[0]) return multiply_vector(op, on);
  const descriptor matrix = csr_arrays(on.call().inputs, op.columns).describe();
  const descriptor input = describe_dense(x), output = describe_dense(on.call().output(0));
  const auto call = [&](const auto& stage, auto last) {
    stage(on.cusparse(), op.transposes ? op_t : op_n, op_n, one(x.type), matrix.get(), input.get(),
          zero(x.type), output.get(), data_type(x.type), spmm_default, last);
  };
  call(cusparseSpMM, on.workspace(bytes_for(call, cusparseSpMM_bufferSize)));
}

void run(const primitives::sparse_analysis& op, routine_context& on) {
  const auto plan = std::make_shared<triangular_plan>();
  const auto any_vector = [&] {
    const handle vector =
        graph::allocate(on.call().input(2).type, on.call().input(0).size - 1, on.call().place);
    on.scratch(vector);
    return describe_dense(*vector);
  };
  plan->matrix = describe_triangle(on.call(), op.lower);
  plan->b = any_vector(), plan->x = any_vector();
  plan->analysis = make_descriptor(cusparseSpSV_createDescr, cusparseSpSV_destroyDescr);
  const auto call = [&](const auto& stage, auto last) { call_spsv(stage, on, *plan, last); };
  plan->workspace = graph::allocate(dtype::uint8, bytes_for(call, cusparseSpSV_bufferSize), on.call().place);
  call(cusparseSpSV_analysis, on.scratch(plan->workspace));
  op.plan->state = plan;
}

void run(const primitives::sparse_solve& op, routine_context& on) {
  const node& x = on.call().output(0);
  CUPRIC_DRIVER(cuMemsetD32Async, on.output(0), 0U, bytes_of(x) / 4, on.stream().native());
  if (x.size != x.extents[0]) return solve_columns(op, on);
  const auto& plan = *std::static_pointer_cast<triangular_plan>(op.plan->state);
  on.keep_alive(op.plan);
  // The handle first, as in a product, so that no thread waits for one with the plan locked.
  on.cusparse();
  const std::lock_guard lock(op.plan->in_use);
  on.scratch(plan.workspace);
  cusparseDnVecSetValues(plan.b.get(), on.input(3));
  cusparseDnVecSetValues(plan.x.get(), on.output(0));
  call_spsv(cusparseSpSV_solve, on, plan);
  on.scratch(plan.workspace);
}

void run(const primitives::sparse_product& op, routine_context& on) {
  const csr_arrays left(on.call().inputs, op.inner), right(on.call().inputs.last(3), op.columns);
  const descriptor first = left.describe(), second = right.describe();
  void* const offsets = on.allocate_output(0, dtype::int32, left.rows + 1);
  const descriptor result =
      make_descriptor(cusparseCreateCsr, cusparseDestroySpMat, left.rows, right.columns, 0, offsets, nullptr,
                      nullptr, index32, index32, index_base_zero, data_type(left.type));
  const descriptor work = make_descriptor(cusparseSpGEMM_createDescr, cusparseSpGEMM_destroyDescr);
  const auto succeeds = [&](const auto& stage, auto... last) {
    const int status =
        stage.status(on.cusparse(), op_n, op_n, one(left.type), first.get(), second.get(), zero(left.type),
                     result.get(), data_type(left.type), spgemm_default, work.get(), last...);
    if (status != insufficient_resources) stage.check(status);
    return status == 0;
  };
  // Each stage is called once for the size of its workspace, and once with it.
  for (const auto* stage : {&cusparseSpGEMM_workEstimation, &cusparseSpGEMM_compute}) {
    std::size_t bytes = 0;
    if (!succeeds(*stage, &bytes, nullptr) ||
        !succeeds(*stage, &bytes, on.workspace(std::max<std::size_t>(bytes, 1))))
      return;
  }
  std::int64_t rows = 0, columns = 0, entries = 0;
  cusparseSpMatGetSize(result.get(), &rows, &columns, &entries);
  if (entries > INT_MAX) return;
  void* const indices = on.allocate_output(1, dtype::int32, entries);
  void* const values = on.allocate_output(2, left.type, entries);
  cusparseCsrSetPointers(result.get(), offsets, indices, values);
  if (!succeeds(cusparseSpGEMM_copy)) on.call().outputs[2] = {};
}

void run(const primitives::sparse_sum& op, routine_context& on) {
  const csr_arrays left(on.call().inputs, op.columns), right(on.call().inputs.last(3), op.columns);
  void* const offsets = on.allocate_output(0, dtype::int32, left.rows + 1);
  void *indices = nullptr, *values = nullptr;
  const descriptor general = make_descriptor(cusparseCreateMatDescr, cusparseDestroyMatDescr);
  const auto call = [&](const auto& stage, auto last) {
    stage(on.cusparse(), left.rows, left.columns, one(left.type), general.get(), left.entries, left.values,
          left.offsets, left.indices, one(left.type), general.get(), right.entries, right.values,
          right.offsets, right.indices, general.get(), values, offsets, indices, last);
  };
  void* workspace =
      on.workspace(bytes_for(call, CUPRIC_FOR_TYPE(left.type, cusparse, csrgeam2_bufferSizeExt)));
  int entries = 0;
  cusparseXcsrgeam2Nnz(on.cusparse(), left.rows, left.columns, general.get(), left.entries, left.offsets,
                       left.indices, general.get(), right.entries, right.offsets, right.indices,
                       general.get(), offsets, &entries, workspace);
  indices = on.allocate_output(1, dtype::int32, entries), values = on.allocate_output(2, left.type, entries);
  call(CUPRIC_FOR_TYPE(left.type, cusparse, csrgeam2), workspace);
}

void run(const primitives::sparse_transpose& op, routine_context& on) {
  const csr_arrays old(on.call().inputs, op.columns);
  const auto call = [&](const auto& stage, auto last) {
    stage(on.cusparse(), old.rows, old.columns, old.entries, old.values, old.offsets, old.indices,
          on.output(2), on.output(0), on.output(1), data_type(old.type), action_numeric, index_base_zero,
          csr2csc_default, last);
  };
  call(cusparseCsr2cscEx2, on.workspace(bytes_for(call, cusparseCsr2cscEx2_bufferSize)));
}

kernel_specs kernels_of(const primitives::sparse_short_rows& op, const routine_call& call) {
  const dtype type = call.input(2).type, index = call.input(0).type;
  const auto write = [=] {
    return program_of(
        {.name = concat("sparse_matmul_short_rows_", type, '_', index),
         .header = "sparse/short_rows.cuh",
         .definitions =
             concat("using T = ", device_type(type), ";\nusing Index = ", device_type(index), ";\n"),
         .launch_bounds = "default_block_size, sizeof(T) + sizeof(Index) > 8 ? 4 : 6",
         .parameters =
             "const Index* offsets, const Index* columns, const T* values, const T* x, T* y, long long rows",
         .body = "multiply_short_rows(offsets, columns, values, x, y, rows);",
         .dependent_launch = true});
  };
  return {{concat(op.name, type, index), write}};
}

void run(const primitives::sparse_short_rows& op, routine_context& on) {
  const std::int64_t rows = on.call().output(0).size;
  on.launch(on.kernel(kernels_of(op, on.call())), divide_up(rows, tuning::block_size), tuning::block_size,
            on.input(0), on.input(1), on.input(2), on.input(3), on.output(0), rows);
}

kernel_specs kernels_of(const primitives::sparse_diagonals& op, const routine_call& call) {
  const dtype type = call.input(2).type, index = call.input(0).type;
  const std::size_t count = op.diagonals.size();
  const auto write = [=] {
    return program_of({.name = concat("sparse_matmul_", count, "_diagonals_", type, '_', index),
                       .header = "sparse/diagonals.cuh",
                       .launch_bounds = "diagonal_block_size",
                       .parameters = "const diagonal_layout work",
                       .body = concat("multiply_diagonals<", count, ", ", device_type(type), ", ",
                                      device_type(index), ">(work);"),
                       .dependent_launch = true});
  };
  // The second serves a matrix's first products, which a run that collects kernels for shipping skips.
  return {{concat(op.name, count, type, index), write}, kernels_of(primitives::sparse_short_rows{}, call)[0]};
}

void run(const primitives::sparse_diagonals& op, routine_context& on) {
  kernels::diagonal_layout layout{.offsets = on.input(0),
                                  .masks = static_cast<const unsigned*>(on.input(4)),
                                  .values = on.input(2),
                                  .x = on.input(3),
                                  .y = on.output(0),
                                  .rows = on.call().output(0).size,
                                  .diagonals = {}};
  std::ranges::copy(op.diagonals, layout.diagonals);
  constexpr int threads = kernels::diagonal_block_size;
  on.launch(on.kernel(kernels_of(op, on.call())), divide_up(layout.rows, threads), threads, layout);
}

}  // namespace cupric::detail::gpu
