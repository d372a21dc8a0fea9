#pragma once

#include <climits>

#include "backend/gemm_layout.hpp"
#include "base/text.hpp"
#include "cupric/error.hpp"

namespace cupric::detail {

/// Where one of `count` equal parts of a row-major array starts.
inline void* part_of(const node& array, std::int64_t part, std::int64_t count) {
  return array.first_element() + array.size / count * part * byte_size(array.type);
}

/// Column-major matrices, one after another, as LAPACK and cuSOLVER take them: a row-major array of their
/// transposes.
struct matrix_batch {
  explicit matrix_batch(const node& array)
      : array(array),
        type(array.type),
        rows(static_cast<int>(array.extents[-1])),
        columns(static_cast<int>(array.extents[-2])),
        batch(std::span(array.extents.begin(), array.extents.end() - 2)),
        count(checked_size(batch)) {}

  void* operator[](std::int64_t entry) const { return part_of(array, entry, count); }
  /// That matrix's part of an array with as many entries.
  void* part(const node& other, std::int64_t entry) const { return part_of(other, entry, count); }

  /// How many matrices apart neighbours lie along each axis of a batch that this one broadcasts to.
  axis_values steps_in(const shape& wider) const {
    return broadcast_map(wider, batch).place(row_major(batch)).strides;
  }
  /// The matrix that serves an entry of such a batch.
  void* serving(const shape& wider, std::int64_t entry) const {
    return (*this)[wider == batch ? entry : offset_of_entry(wider, steps_in(wider), entry)];
  }

  const node& array;
  dtype type;
  int rows, columns;
  shape batch;
  std::int64_t count;
};

/// Throws `shape_error` if a size is past the 32 bits that `routine` takes.
inline int size_for(std::string_view routine, std::int64_t size) {
  if (size <= INT_MAX) return static_cast<int>(size);
  throw shape_error(concat(routine, " takes sizes up to ", INT_MAX, ", but this one is ", size,
                           "; split the problem into smaller ones"));
}

}  // namespace cupric::detail
