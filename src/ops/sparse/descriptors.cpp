#include "ops/sparse/descriptors.hpp"

#include "cupric/handles.hpp"

namespace cupric::detail::vendor::cusparse {

constexpr handle_kind cusparse_kind{cusparseCreate, cusparseDestroy, cusparseSetStream};

void* own_handle(session& on) { return on.library_handle(cusparse_kind).native; }

csr_arrays::csr_arrays(session& on, const sparse_matrix& a)
    : rows(a.pattern->line_count),
      columns(a.pattern->line_length),
      entries(a.values->size),
      offsets(on.read(sparse::offsets_of(*a.pattern))),
      indices(on.read(a.pattern->indices)),
      values(on.read(a.values)),
      type(a.values->type),
      index_type(sparse::index_type_of(a)) {}

descriptor csr_arrays::describe() const {
  const int width = index_type == dtype::int32 ? index32 : index64;
  return make_descriptor(cusparseCreateCsr, cusparseDestroySpMat, rows, columns, entries, offsets, indices,
                         values, width, width, from_zero, data_type(type));
}

descriptor describe_dense(const node& array, const void* data) {
  const shape& extents = array.extents;
  const int type = data_type(array.type);
  if (array.size == extents[0])
    return make_descriptor(cusparseCreateDnVec, cusparseDestroyDnVec, array.size, data, type);
  return make_descriptor(cusparseCreateDnMat, cusparseDestroyDnMat, extents[0], extents[1], extents[1], data,
                         type, row_order);
}

}  // namespace cupric::detail::vendor::cusparse

bool cupric::detail::vendor::sparse::suits_library(const sparse_matrix& a) {
  if (!is_library_type(a.values->type)) return false;
  if (place_of(a).is_cpu() || cusparse::api.available()) return true;
  if (a.values->size >= 1 << 20) cusparse::api.warn_of_slow_fallback("work on a large sparse matrix");
  return false;
}

cusparseContext* cupric::cusparse_handle() {
  using namespace detail::vendor;
  return static_cast<cusparseContext*>(handle_for_user(cusparse::cusparse_kind, "cuSPARSE"));
}
