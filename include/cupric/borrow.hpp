// The way to a raw pointer.
#pragma once

#include "cupric/array.hpp"

struct CUstream_st;

namespace cupric {
namespace detail {

class stream;

class CUPRIC_API loan {
 public:
  loan(const argument& array, bool writes);
  ~loan();
  loan(const loan&) = delete;
  loan& operator=(const loan&) = delete;

  cupric::shape shape() const { return shape_of(array_); }
  std::int64_t size() const { return size_of(array_); }
  cupric::device device() const { return device_of(array_); }
  cupric::strides strides() const;
  /// Whether the elements follow each other in row-major order.
  bool is_contiguous() const;
  /// The `CUstream`, or `cudaStream_t`, on which to queue work with the data. Null on the CPU.
  CUstream_st* stream() const;

 protected:
  void* first_element() const;

 private:
  handle array_;
  bool writes_;
  detail::stream* stream_ = nullptr;
};

}  // namespace detail

/// An array's memory, for as long as this object lives. Work queued on `stream()` meanwhile is ordered
/// with cupric's own.
template <class T>
class borrowed : public detail::loan {
 public:
  explicit borrowed(const array<std::remove_const_t<T>>& x) : loan(CUPRIC_PASS(x), !std::is_const_v<T>) {}

  /// The element at index 0 of every axis, in the memory of `device()`.
  T* data() const { return static_cast<T*>(first_element()); }
};

/// Counts as a write: live expressions that read the array are computed first.
template <class T>
[[nodiscard]] borrowed<T> borrow(const array<T>& x) {
  return borrowed<T>(x);
}

/// Counts as a read only, and so takes broadcast views too.
template <class T>
[[nodiscard]] borrowed<const T> borrow_const(const array<T>& x) {
  return borrowed<const T>(x);
}

}  // namespace cupric
