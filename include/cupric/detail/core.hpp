// The untyped library's entry points. The typed headers have already checked the element types.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <iosfwd>
#include <type_traits>

#include "cupric/detail/handle.hpp"
#include "cupric/detail/operations.hpp"
#include "cupric/device.hpp"
#include "cupric/shape.hpp"
#include "cupric/slice.hpp"

namespace cupric::detail {

using arguments = std::initializer_list<argument>;

/// `T`, but dependent. A template that names a `std::vector` outright instantiates it in every program.
template <class T, class Parameter>
using deferred = std::conditional_t<true, T, Parameter>;

CUPRIC_API shape shape_of(const handle& x);
CUPRIC_API std::int64_t size_of(const handle& x);
CUPRIC_API device device_of(const handle& x);

/// Converts each operand to `type` first.
CUPRIC_API handle apply(operation op, dtype type, arguments operands);
/// A new expression of that type, even for an array that already has it.
CUPRIC_API handle convert(const argument& x, dtype type);
CUPRIC_API handle subscripted(const argument& x, std::initializer_list<subscript> index);

/// One argument of an `a(...)` that has arrays among them.
struct index_part {
  subscript plain;
  /// A scalar, unless this part is an array.
  argument array = scalar();
};

/// What index arrays and masks choose. It can be written to, until it is read.
CUPRIC_API handle selection_of(const argument& x, std::initializer_list<index_part> index);
CUPRIC_API void write_selected(const argument& chosen, const argument& value);
CUPRIC_API void update_selected(operation op, const argument& chosen, const argument& value);

/// An array in fresh contiguous storage.
CUPRIC_API handle to_fresh_array(const argument& x, dtype type);
/// What `=` leaves in an `expr` variable: the value, computed unless a lambda is being traced.
CUPRIC_API handle to_assigned_expression(const argument& x, dtype type);
CUPRIC_API void write(arguments destinations, arguments values);
/// The part of a destination that holds one copy of a value of that shape, which was broadcast into it.
CUPRIC_API handle written_value(const argument& destination, const shape& extents);

CUPRIC_API void read_item(const argument& x, void* item);
CUPRIC_API void copy_to_host(const argument& x, void* elements, std::size_t count);
CUPRIC_API void copy_from_host(const argument& destination, const void* elements, std::size_t count);
CUPRIC_API handle to_device(const argument& x, device target);
CUPRIC_API void print(std::ostream& out, const argument& x);

}  // namespace cupric::detail
