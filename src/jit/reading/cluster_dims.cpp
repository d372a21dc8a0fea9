#include "jit/reading/cluster_dims.hpp"

#include "jit/reading/constant_expression.hpp"

namespace cupric::detail::jit::reading {
namespace {

/// The items between the angle brackets that the code starts with.
std::vector<word_span> template_list(word_span code) {
  if (code.empty() || code[0] != "<") return {};
  const word_span inside = inside_group(code, 0);
  std::vector<word_span> items;
  std::size_t start = 0;
  for (std::size_t at = 0; at < inside.size();
       at = is_any(inside[at], {"<", "("}) ? past_group(inside, at) : at + 1) {
    if (inside[at] != ",") continue;
    items.push_back(inside.subspan(start, at - start));
    start = at + 1;
  }
  items.push_back(inside.subspan(start));
  return items;
}

/// Of the only constant with that name.
word_span initialiser_of(std::string_view name, const outline& parts) {
  word_span found;
  for (const definition& each : parts.definitions()) {
    if (each.is_function || !each.owner.empty() || !each.known_as.contains(name)) continue;
    const auto declared = std::ranges::find(each.code, name, &word::text);
    if (!found.empty() || each.code.end() - declared < 3 || declared[1] != "=") return {};
    found = {declared + 2, std::find_if(declared, each.code.end(), [](const word& end) {
               return is_any(end, {",", ";", "}"});
             })};
  }
  return found;
}

}  // namespace

std::optional<std::array<unsigned, 3>> cluster_dims_of(const definition& kernel, word_span template_arguments,
                                                       const outline& parts) {
  const word_span head = kernel.head();
  const std::size_t keyword = std::ranges::find(head, "__cluster_dims__", &word::text) - head.begin();
  if (keyword + 1 >= head.size()) return std::nullopt;
  const auto parameters = template_list(head[0] == "template" ? head.subspan(1) : word_span());
  const auto arguments = template_list(template_arguments);
  int lookups = 0;
  const name_values value_of = [&](std::string_view name) -> std::optional<std::int64_t> {
    if (++lookups > 100) return std::nullopt;
    for (std::size_t index = 0; index < std::min(parameters.size(), arguments.size()); ++index) {
      const word_span declared(parameters[index].begin(),
                               std::ranges::find(parameters[index], "=", &word::text));
      // A demangled number may follow a cast.
      if (!declared.empty() && declared.back() == name && !arguments[index].empty())
        return evaluate(arguments[index].last(1), value_of);
    }
    return evaluate(initialiser_of(name, parts), value_of);
  };
  std::array<unsigned, 3> size{1, 1, 1};
  const std::vector<word_span> given = split_at_commas(inside_group(head, keyword + 1));
  for (std::size_t axis = 0; axis < std::min(given.size(), size.size()); ++axis) {
    const std::int64_t value = evaluate(given[axis], value_of).value_or(0);
    if (value < 1) return std::array<unsigned, 3>{};
    size[axis] = static_cast<unsigned>(value);
  }
  return size;
}

}  // namespace cupric::detail::jit::reading
