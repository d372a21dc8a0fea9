// Element-wise operations, and fields of structs.
#include "cupric/elementwise.hpp"

#include "base/text.hpp"
#include "cupric/error.hpp"
#include "cupric/field.hpp"
#include "expr/graph/graph.hpp"
#include "ops/algorithms/masks.hpp"
#include "ops/array/comparing.hpp"

namespace cupric::detail {
namespace {

bool takes_bounds(operation op) { return op == operation::minimum || op == operation::maximum; }

handle applied(operation op, dtype type, std::span<const argument> given) {
  if (is_comparison(op) && given[0].type != given[1].type) return compared(op, given[0], given[1], type);
  const auto take = [&](const argument& x) {
    if (!x.is_scalar()) return graph::take_operand_as(x, type);
    return takes_bounds(op) ? graph::constant(bound_in(type, op, x.value), type)
                            : graph::constant(x.value, type);
  };
  std::array inputs{take(given[0]), given.size() > 1 ? take(given[1]) : handle(),
                    given.size() > 2 ? take(given[2]) : handle()};
  return graph::apply(op, {inputs.data(), given.size()});
}

/// `build(operands)`, which stays a selection if they are selections by one mask.
template <class Build>
handle elementwise(std::span<const argument> operands, Build build) {
  if (std::ranges::any_of(operands, is_selection)) {
    if (handle result = elementwise_through_mask(operands, build); result.get()) return result;
  }
  return build(operands);
}

[[gnu::noinline]] handle apply_to_any(operation op, dtype type, std::span<const argument> operands) {
  return elementwise(operands, [=](std::span<const argument> given) { return applied(op, type, given); });
}

}  // namespace

handle apply(operation op, dtype type, arguments operands) {
  const argument* const x = operands.begin();
  // These two take care over operands of another type.
  if (operands.size() == 2 && (x[0].type == x[1].type || !(is_comparison(op) || takes_bounds(op)))) {
    if (handle made = graph::try_apply(op, type, x[0], x[1]); made.get()) return made;
  }
  return apply_to_any(op, type, operands);
}

handle select(const argument& condition, const argument& if_true, const argument& if_false, dtype type) {
  return elementwise(std::array{condition, if_true, if_false}, [=](std::span<const argument> given) {
    return graph::select(graph::take_operand_as(given[0], dtype::boolean),
                         graph::take_operand_as(given[1], type), graph::take_operand_as(given[2], type));
  });
}

handle convert(const argument& x, dtype type) {
  return elementwise({&x, 1}, [=](std::span<const argument> given) {
    return graph::as_expression(graph::take_operand_as(given[0], type));
  });
}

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
