// cuSPARSE's routines with a sparse result: products, sums and reordering.
#include <climits>

#include "ops/sparse/descriptors.hpp"
#include "runtime/stream/capture.hpp"

namespace cupric::detail::vendor::sparse {
namespace {

/// A CSR result with 32-bit indices, whose number of entries is learnt after its offsets are allocated.
class csr_result {
 public:
  csr_result(session& on, const sparse_matrix& like, std::int64_t line_count, std::int64_t line_length)
      : on_(on),
        like_(like),
        line_length_(line_length),
        offsets_(fresh(dtype::int32, line_count + 1, place_of(like))) {
    offsets = on.write(offsets_);
  }

  sparse_matrix allocate(std::int64_t entries, bool by_columns) {
    sparse_matrix made{make_pattern(offsets_->size - 1, line_length_,
                                    fresh(dtype::int32, entries, place_of(like_)), {}, offsets_),
                       fresh(like_.values->type, entries, place_of(like_)), by_columns};
    indices = on_.write(made.pattern->indices);
    values = on_.write(made.values);
    return made;
  }

  void *offsets = nullptr, *indices = nullptr, *values = nullptr;

 private:
  session& on_;
  const sparse_matrix& like_;
  std::int64_t line_length_;
  handle offsets_;
};

}  // namespace

std::optional<sparse_matrix> product_with_cusparse(const sparse_matrix& a, const sparse_matrix& b) {
  using namespace cusparse;
  session on(place_of(a), "sparse matmul (cuSPARSE)");
  const csr_arrays left(on, a), right(on, b);
  csr_result c(on, a, left.rows, right.columns);
  const descriptor first = left.describe(), second = right.describe();
  const descriptor result =
      make_descriptor(cusparseCreateCsr, cusparseDestroySpMat, left.rows, right.columns, 0, c.offsets,
                      nullptr, nullptr, index32, index32, from_zero, data_type(left.type));
  const descriptor work = make_descriptor(cusparseSpGEMM_createDescr, cusparseSpGEMM_destroyDescr);
  const plain_factors factors(left.type);
  const auto succeeds = [&](const auto& stage, auto... last) {
    const int status =
        stage.status(own_handle(on), as_is, as_is, &factors.one, first.get(), second.get(), &factors.zero,
                     result.get(), data_type(left.type), spgemm_default, work.get(), last...);
    if (status != too_large) stage.check(status);
    return status == 0;
  };
  // Each stage is called once for the size of its workspace, and once with it.
  for (const auto* stage : {&cusparseSpGEMM_workEstimation, &cusparseSpGEMM_compute}) {
    std::size_t bytes = 0;
    if (!succeeds(*stage, &bytes, nullptr) ||
        !succeeds(*stage, &bytes, on.workspace(std::max<std::size_t>(bytes, 1))))
      return std::nullopt;
  }
  std::int64_t rows = 0, columns = 0, entries = 0;
  cusparseSpMatGetSize(result.get(), &rows, &columns, &entries);
  check_indexable({rows, columns}, entries, dtype::int32);
  sparse_matrix product = c.allocate(entries, false);
  cusparseCsrSetPointers(result.get(), c.offsets, c.indices, c.values);
  return succeeds(cusparseSpGEMM_copy) ? std::optional(product) : std::nullopt;
}

sparse_matrix sum_with_cusparse(const sparse_matrix& a, const sparse_matrix& b) {
  using namespace cusparse;
  refuse_in_capture("the sum of two sparse matrices");
  session on(place_of(a), "sparse sum (cuSPARSE)");
  const csr_arrays left(on, a), right(on, b);
  csr_result c(on, a, left.rows, left.columns);
  const descriptor general = make_descriptor(cusparseCreateMatDescr, cusparseDestroyMatDescr);
  const plain_factors factors(left.type);
  const auto call = [&](const auto& stage, auto last) {
    stage(own_handle(on), left.rows, left.columns, &factors.one, general.get(), left.entries, left.values,
          left.offsets, left.indices, &factors.one, general.get(), right.entries, right.values, right.offsets,
          right.indices, general.get(), c.values, c.offsets, c.indices, last);
  };
  std::size_t bytes = 0;
  call(CUPRIC_FOR_TYPE(left.type, cusparse, csrgeam2_bufferSizeExt), &bytes);
  void* workspace = on.workspace(bytes);
  int entries = 0;
  cusparseXcsrgeam2Nnz(own_handle(on), left.rows, left.columns, general.get(), left.entries, left.offsets,
                       left.indices, general.get(), right.entries, right.offsets, right.indices,
                       general.get(), c.offsets, &entries, workspace);
  sparse_matrix sum = c.allocate(entries, a.by_columns);
  call(CUPRIC_FOR_TYPE(left.type, cusparse, csrgeam2), workspace);
  return sum;
}

sparse_matrix reorder_with_cusparse(const sparse_matrix& a) {
  using namespace cusparse;
  session on(place_of(a), "sparse conversion (cuSPARSE)");
  const csr_arrays old(on, a);
  csr_result c(on, a, old.columns, old.rows);
  sparse_matrix reordered = c.allocate(old.entries, !a.by_columns);
  const auto call = [&](const auto& stage, auto last) {
    stage(own_handle(on), old.rows, old.columns, old.entries, old.values, old.offsets, old.indices, c.values,
          c.offsets, c.indices, data_type(old.type), with_values, from_zero, csr2csc_default, last);
  };
  std::size_t bytes = 0;
  call(cusparseCsr2cscEx2_bufferSize, &bytes);
  call(cusparseCsr2cscEx2, on.workspace(bytes));
  return reordered;
}

}  // namespace cupric::detail::vendor::sparse
