#include "support/any_operand.hpp"

namespace cupric::test {
namespace {

/// The library takes initializer lists, whose length is fixed when they are compiled.
template <class Item, std::size_t Count = 1>
void with_list(const std::vector<Item>& items, const std::function<void(std::initializer_list<Item>)>& use) {
  if constexpr (Count > max_together) {
    throw std::logic_error("a list must have 1 to max_together items");
  } else if (items.size() != Count) {
    with_list<Item, Count + 1>(items, use);
  } else {
    [&]<std::size_t... Index>(std::index_sequence<Index...>) {
      use({items[Index]...});
    }(std::make_index_sequence<Count>());
  }
}

void with_arguments(const any_operands& operands, const std::function<void(detail::arguments)>& use) {
  with_list<detail::argument>({operands.begin(), operands.end()}, use);
}

template <class T>
any_operand upload_as(const host_array& x) {
  std::vector<T> elements;
  elements.reserve(x.values.size());
  for (const number value : x.values) {
    if constexpr (is_complex(detail::dtype_of<T>)) {
      elements.emplace_back(value);
    } else {
      elements.push_back(static_cast<T>(value.real()));
    }
  }
  return from_host(elements, x.shape);
}

template <class T>
host_array download_as(const any_operand& x) {
  const auto typed = detail::access::make<expr<T>>(detail::handle(x.value));
  const std::vector<T> elements = typed.to_vector();
  return {x.type, typed.shape(), std::vector<number>(elements.begin(), elements.end())};
}

}  // namespace

any_operand upload(const host_array& x) {
#define ROW(name, type, kind) upload_as<type>,
  constexpr any_operand (*by_type[])(const host_array&) = {CUPRIC_ELEMENT_TYPES(ROW)};
#undef ROW
  return by_type[static_cast<int>(x.type)](x);
}

host_array download(const any_operand& x) {
#define ROW(name, type, kind) download_as<type>,
  constexpr host_array (*by_type[])(const any_operand&) = {CUPRIC_ELEMENT_TYPES(ROW)};
#undef ROW
  return by_type[static_cast<int>(x.type)](x);
}

any_operand applied(operation op, dtype type, const any_operands& operands) {
  detail::handle result;
  with_arguments(operands, [&](detail::arguments list) { result = detail::apply(op, type, list); });
  return {result, result_type(op, type)};
}

any_operand converted(const any_operand& x, dtype to) { return {detail::convert(x, to), to}; }

any_operand reduced(reduce_op how, const any_operand& x, const integers& axes, bool keepdims) {
  const bool gives_index = how == reduce_op::argmin || how == reduce_op::argmax;
  const dtype type = how == reduce_op::all || how == reduce_op::any ? dtype::boolean : x.type;
  return {detail::reduced(how, x, type, {.axis = axes, .keepdims = keepdims}),
          gives_index ? dtype::int64 : type};
}

any_operand subscripted(const any_operand& x, int axis, detail::subscript index) {
  std::vector<detail::subscript> subscripts(axis, slice());
  subscripts.push_back(index);
  detail::handle result;
  with_list<detail::subscript>(subscripts, [&](auto list) { result = detail::subscripted(x, list); });
  return {result, x.type};
}

any_operands eval_together(const any_operands& values) {
  std::vector<detail::handle> results(values.size());
  with_arguments(values, [&](detail::arguments list) { detail::evaluate(list, results.data()); });
  any_operands arrays;
  for (std::size_t i = 0; i < values.size(); ++i) arrays.emplace_back(results[i], values[i].type);
  return arrays;
}

void assign_together(const any_operands& destinations, const any_operands& values) {
  with_arguments(destinations, [&](detail::arguments into) {
    with_arguments(values, [&](detail::arguments from) { detail::write(into, from); });
  });
}

}  // namespace cupric::test
