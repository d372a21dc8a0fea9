// Arrays and matrices as cuSPARSE is told of them.
#pragma once

#include "libs/cusparse.hpp"
#include "ops/libraries/handles.hpp"
#include "ops/sparse/routes.hpp"

namespace cupric::detail::vendor::cusparse {

struct destroyer {
  const function<void*>* destroy = nullptr;
  void operator()(void* native) const { destroy->status(native); }
};
using descriptor = std::unique_ptr<void, destroyer>;

template <class Create, class... Arguments>
descriptor make_descriptor(const Create& create, const function<void*>& destroy, Arguments... arguments) {
  void* native = nullptr;
  create(&native, arguments...);
  return {native, {&destroy}};
}

/// The calling thread's, on the session's stream.
void* own_handle(session& on);

/// A matrix's arrays, lent for reading. One stored by columns appears as its transpose.
struct csr_arrays {
  csr_arrays(session& on, const sparse_matrix& a);
  descriptor describe() const;

  std::int64_t rows, columns, entries;
  const void *offsets, *indices, *values;
  dtype type, index_type;
};

/// Takes a row-major vector or matrix, and the address of its first element.
descriptor describe_dense(const node& array, const void* data);

/// The scalars of `1 * a * b + 0 * c`.
struct plain_factors {
  explicit plain_factors(dtype type) : one(encode(true, type)) {}

  alignas(16) number_bytes one, zero{};
};

}  // namespace cupric::detail::vendor::cusparse
