// The same bytes as elements of another type.
#include "base/text.hpp"
#include "cupric/error.hpp"
#include "cupric/manipulation.hpp"
#include "exec/evaluate.hpp"
#include "ops/operands.hpp"

namespace cupric::detail {
namespace {

template <class... Pieces>
[[noreturn]] void refuse_reinterpreting(const node& x, dtype type, const Pieces&... pieces) {
  throw shape_error(
      concat("cannot reinterpret shape ", x.extents, " of ", x.type, " as ", type, ": ", pieces...));
}

shape reinterpreted_shape(const node& x, dtype type) {
  shape extents = x.extents;
  if (extents.empty()) refuse_reinterpreting(x, type, "it has no axis to scale; reshape it to (1,)");
  const int last = extents.size() - 1, size = byte_size(type);
  const int128 bytes = int128{extents[last]} * byte_size(x.type);
  if (bytes > INT64_MAX) refuse_reinterpreting(x, type, "its last axis would be too long; slice it first");
  if (bytes % size != 0) {
    refuse_reinterpreting(x, type, "its last axis has ", static_cast<std::int64_t>(bytes),
                          " bytes, which is no multiple of ", size, "; slice or pad that axis");
  }
  extents[last] = static_cast<std::int64_t>(bytes / size);
  checked_size(extents);
  return extents;
}

/// Layouts count whole elements, so the start and every stride must be a multiple of the new size.
strided_layout reinterpreted_layout(const node& array, dtype type, const shape& extents) {
  const int last = extents.size() - 1, old_size = byte_size(array.type), size = byte_size(type);
  const strided_layout& given = array.layout();
  if (array.extents[last] > 1 && given.strides[last] != 1) {
    refuse_reinterpreting(array, type, "its last axis has stride ", given.strides[last],
                          ", not 1; reinterpret a cupric::copy");
  }
  const auto in_new_elements = [&](std::int64_t count, const char* what) {
    if (count * old_size % size != 0) {
      refuse_reinterpreting(array, type, what, count * old_size, " bytes, which is no multiple of ", size,
                            "; reinterpret a cupric::copy");
    }
    return count * old_size / size;
  };
  strided_layout layout{.offset = in_new_elements(given.offset, "the view has an offset of ")};
  for (int axis = 0; axis < last; ++axis)
    layout.strides[axis] = in_new_elements(given.strides[axis], "an axis has a stride of ");
  layout.strides[last] = extents[last] > 1 ? 1 : 0;
  return layout;
}

handle view_as(const node& array, dtype type, const shape& extents) {
  if (array.size == 0) return graph::stored(array.data(), type, extents, {});
  const strided_layout layout =
      byte_size(type) == byte_size(array.type) ? array.layout() : reinterpreted_layout(array, type, extents);
  check_alignment(array.first_element(), type, *array.place);
  return graph::stored(array.data(), type, extents, layout);
}

}  // namespace

handle reinterpreted(const argument& x, dtype type) {
  handle source = graph::take(x);
  if (source->type == type) return source;
  const bool has_same_size = byte_size(type) == byte_size(source->type);
  const shape extents = has_same_size ? source->extents : reinterpreted_shape(*source, type);
  if (source->is_array()) return view_as(*source, type, extents);
  if (has_same_size) return graph::field(source, type, 0);
  // A kernel's thread holds one element, so it cannot regroup them. The expression is pinned until the result
  // is among the array's readers.
  const exec::pinned_value stored(std::move(source), true);
  handle array = stored.array();
  if (const std::int64_t size = byte_size(type); array->layout().offset * byte_size(array->type) % size != 0)
    exec::compute({&array, 1});
  return graph::as_expression(view_as(*array, type, extents));
}

}  // namespace cupric::detail
