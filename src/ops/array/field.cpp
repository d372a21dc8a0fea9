#include "cupric/field.hpp"

#include "base/text.hpp"
#include "cupric/error.hpp"
#include "expr/graph/graph.hpp"

namespace cupric::detail {

handle field_of(const argument& x, dtype type, std::size_t offset) {
  const handle whole = graph::take(x);
  if (!whole->is_array()) return graph::field(whole, type, static_cast<int>(offset));

  // Strides count whole elements of the field's type.
  const int size = byte_size(type), struct_size = byte_size(whole->type);
  if (struct_size % size != 0 || offset % size != 0) {
    throw error(concat("cannot view a field of ", size, " bytes at offset ", offset, " of a struct of ",
                       struct_size,
                       " bytes, since its size must divide both; name one of its own members too, or read it "
                       "from cupric::expr(array)"));
  }
  strided_layout layout = whole->layout();
  for (std::int64_t& stride : layout.strides) stride *= struct_size / size;
  layout.offset = layout.offset * (struct_size / size) + static_cast<std::int64_t>(offset / size);
  return graph::stored(whole->data(), type, whole->extents, layout);
}

}  // namespace cupric::detail
