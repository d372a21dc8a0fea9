// The way to a raw pointer, and from one.
#pragma once

#include <optional>

#include "cupric/array.hpp"
#include "cupric/stream.hpp"

namespace cupric {

struct pointer_options {
  /// In elements. Without them the memory is contiguous and row-major.
  std::optional<cupric::strides> strides = {};
  /// Without it: the GPU that the memory is on, or the CPU if that is the current device.
  std::optional<cupric::device> device = {};
  /// Anything, such as a smart pointer, to destroy once cupric's last work on the memory is done.
  detail::any_owner owner = {};
};

namespace detail {

struct for_host {};

class CUPRIC_API loan {
 public:
  loan(const argument& array, bool writes);
  loan(const argument& array, bool writes, const cupric::stream& on);
  loan(const argument& array, bool writes, for_host);
  ~loan();
  loan(const loan&) = delete;
  loan& operator=(const loan&) = delete;

  cupric::shape shape() const { return shape_of(array_); }
  std::int64_t size() const { return size_of(array_); }
  cupric::device device() const { return device_of(array_); }
  cupric::strides strides() const;
  /// Whether the elements follow each other in row-major order.
  bool is_contiguous() const;
  /// The `CUstream`, or `cudaStream_t`, on which to queue work with the data. Null for the host.
  CUstream_st* stream() const;

 protected:
  void* first_element() const;

 private:
  void take(const argument& array);
  void allow_writes(detail::stream* on);
  void lend_on(detail::stream& on);
  void lend_to_host();

  handle array_;
  bool writes_;
  detail::stream* stream_ = nullptr;
  any_owner chosen_stream_, write_loan_;
};

/// Takes the owner only if it succeeds.
CUPRIC_API handle wrap_memory(dtype type, const void* first, const shape& extents, pointer_options& options);

}  // namespace detail

/// An array's memory, for as long as this object lives. Work queued on `stream()` meanwhile is ordered
/// with cupric's own.
template <class T>
class borrowed : public detail::loan {
 public:
  template <class... Where>
  explicit borrowed(const array<std::remove_const_t<T>>& x, const Where&... where)
      : loan(CUPRIC_PASS(x), !std::is_const_v<T>, where...) {}

  /// The element at index 0 of every axis, in the memory of `device()`.
  T* data() const { return static_cast<T*>(first_element()); }
};

/// Counts as a write: live expressions that read the array are computed first, and those written during the
/// loan read a copy of it.
template <class T>
[[nodiscard]] borrowed<T> borrow(const array<T>& x) {
  return borrowed<T>(x);
}

/// Counts as a read only, and so takes broadcast views too.
template <class T>
[[nodiscard]] borrowed<const T> borrow_const(const array<T>& x) {
  return borrowed<const T>(x);
}

/// For work on another stream than the current one.
template <class T>
[[nodiscard]] borrowed<T> borrow(const array<T>& x, const stream& on) {
  return borrowed<T>(x, on);
}

template <class T>
[[nodiscard]] borrowed<const T> borrow_const(const array<T>& x, const stream& on) {
  return borrowed<const T>(x, on);
}

/// For the host to read and write a managed array, or any on the CPU. Waits for the work pending on it.
template <class T>
[[nodiscard]] borrowed<T> borrow_on_host(const array<T>& x) {
  return borrowed<T>(x, detail::for_host());
}

/// An array over memory that cupric does not own, with no copy. `first` is the element at index 0.
template <detail::element T>
  requires(!std::is_const_v<T>)
[[nodiscard]] array<T> from_pointer(T* first, const shape& extents, pointer_options options = {}) {
  return detail::access::make<array<T>>(
      detail::wrap_memory(detail::stored_dtype<T>, first, extents, options));
}

/// Read-only memory gives an expression.
template <detail::element T>
[[nodiscard]] expr<T> from_pointer(const T* first, const shape& extents, pointer_options options = {}) {
  return from_pointer(const_cast<T*>(first), extents, std::move(options));
}

}  // namespace cupric
