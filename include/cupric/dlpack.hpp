// Sharing arrays with PyTorch, CuPy, JAX and others, with no copy. It works with any version of
// <dlpack/dlpack.h>, or with none.
#pragma once

#include "cupric/borrow.hpp"

struct DLManagedTensor;
struct DLManagedTensorVersioned;

namespace cupric {

struct dlpack_options {
  /// The consumer's stream, as `__dlpack__` gets it: a `CUstream` as a number, 1 for the default stream,
  /// 2 for the per-thread one, or -1 if the consumer will see to the order itself. The CPU ignores it.
  std::intptr_t stream = 1;
};

/// What `__dlpack_device__` returns.
struct dlpack_place {
  int device_type;
  int device_id;
};

namespace detail {

CUPRIC_API void export_tensor(const argument& x, const dlpack_options& options, DLManagedTensor*& tensor);
CUPRIC_API void export_tensor(const argument& x, const dlpack_options& options,
                              DLManagedTensorVersioned*& tensor);
CUPRIC_API handle import_tensor(DLManagedTensor* tensor, dtype type, bool writable);
CUPRIC_API handle import_tensor(DLManagedTensorVersioned* tensor, dtype type, bool writable);

}  // namespace detail

/// A tensor that shares the array's data and keeps it alive until its deleter is called. The consumer's
/// stream waits for the work pending on it. `Tensor` may also be the older `DLManagedTensor`.
template <class Tensor = DLManagedTensorVersioned, detail::number T>
[[nodiscard]] Tensor* to_dlpack(const array<T>& x, const dlpack_options& options = {}) {
  Tensor* tensor = nullptr;
  detail::export_tensor(CUPRIC_PASS(x), options, tensor);
  return tensor;
}

/// Takes the tensor over, unless it throws. `from_dlpack<const T>` takes a read-only one too, and gives an
/// expression.
template <detail::number T, class Tensor>
[[nodiscard]] auto from_dlpack(Tensor* tensor) {
  using element = std::remove_const_t<T>;
  using result = std::conditional_t<std::is_const_v<T>, expr<element>, array<element>>;
  return result(detail::access::make<array<element>>(
      detail::import_tensor(tensor, detail::stored_dtype<element>, !std::is_const_v<T>)));
}

inline dlpack_place dlpack_device(device on) { return {on.is_cpu() ? 1 : 2, on.is_cpu() ? 0 : on.index()}; }

/// What to give a producer as `__dlpack__(stream=...)` for a tensor on a GPU: the current stream.
inline std::intptr_t dlpack_stream(device on = current_device()) {
  const auto native = reinterpret_cast<std::intptr_t>(current_stream(on).native());
  return native == 0 ? 1 : native;
}

}  // namespace cupric
