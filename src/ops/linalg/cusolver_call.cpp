#include "ops/linalg/cusolver_call.hpp"

#include "base/lock.hpp"
#include "cupric/handles.hpp"
#include "expr/graph/graph.hpp"
#include "ops/libraries/handles.hpp"
#include "ops/operands.hpp"

namespace cupric::detail::vendor::dense {
namespace {

constexpr handle_kind cusolver_kind{cusolver::cusolverDnCreate, cusolver::cusolverDnDestroy,
                                    cusolver::cusolverDnSetStream};

}  // namespace

value addresses_of(const value& array, std::int64_t bytes, const shape& batch, const axis_values& steps) {
  const library_lock lock;
  const value entries = graph::iota(batch, {steps});
  const auto first = reinterpret_cast<std::intptr_t>(address_of(array, 0, 1));
  return scratch_copy(entries * bytes + filled(first, dtype::int64, {}, array.place()), dtype::int64);
}

value addresses_of(const matrices& x, const shape& wider) {
  return addresses_of(x.memory(), x.rows() * x.columns() * byte_size(x.type()), wider, x.steps_in(wider));
}

batch_session::batch_session(const char* route, const matrices& batch, arrays read, arrays written)
    : session(batch.place(), route), count_(batch.count()), type_(data_type(batch.type())) {
  for (const value& array : read) session::read(array.node());
  for (const value& array : written) write(array.node());
}

void* batch_session::cusolver() { return library_handle(cusolver_kind).native; }

void* batch_session::defaults() {
  static void* const options = [] {
    void* made = nullptr;
    cusolver::cusolverDnCreateParams(&made);
    return made;
  }();
  return options;
}

}  // namespace cupric::detail::vendor::dense

cusolverDnContext* cupric::cusolver_handle() {
  return static_cast<cusolverDnContext*>(
      detail::vendor::handle_for_user(detail::vendor::dense::cusolver_kind, "cuSOLVER"));
}
