// Expressions over arrays that have no memory, which is all that planning and scheduling need.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/text.hpp"
#include "expr/graph/graph.hpp"
#include "expr/plan/plan.hpp"

namespace cupric::detail::statements {

inline storage_ptr storage_of(dtype type, std::int64_t size) {
  return graph::storage_for(type, size, device::cpu());
}

inline handle dense(dtype type, const shape& extents) {
  return graph::stored(storage_of(type, checked_size(extents)), type, extents, row_major(extents));
}

inline handle add(const handle& a, const handle& b) { return graph::apply(operation::add, a, b); }

inline handle sum(const handle& x, int axis) {
  return graph::reduce(reduce_op::sum, x, axis_set().set(axis));
}

inline handle cumsum(const handle& x, int axis) { return graph::scan(reduce_op::sum, x, axis, false); }

inline handle softmax(const handle& x) {
  const handle largest = graph::reduce(reduce_op::max, x, axis_set().set(1));
  const handle powers = graph::apply(operation::exp, graph::apply(operation::subtract, x, largest));
  return graph::apply(operation::quotient, powers, sum(powers, 1));
}

inline handle plus_transposed(dtype type, std::int64_t rows, std::int64_t columns) {
  return add(dense(type, {rows, columns}),
             graph::stored(storage_of(type, rows * columns), type, {rows, columns}, {{1, rows}, 0}));
}

/// The sum of each inner element's four neighbours.
inline handle stencil(dtype type, std::int64_t rows, std::int64_t columns) {
  const std::int64_t pitch = columns + 2;
  const auto grid = storage_of(type, (rows + 2) * pitch);
  const auto at = [&](int i, int j) {
    return graph::stored(grid, type, {rows, columns}, {{pitch, 1}, i * pitch + j});
  };
  return add(add(at(0, 1), at(2, 1)), add(at(1, 0), at(1, 2)));
}

inline handle add_at(dtype type, std::int64_t size, std::int64_t bins) {
  return graph::scatter(scatter_mode::add, dense(type, {bins}), dense(type, {size}),
                        dense(dtype::int32, {size}), dense(dtype::boolean, {size}));
}

inline handle filter(dtype type, std::int64_t size) {
  return graph::compact(dense(type, {size}), dense(dtype::int64, {}), dense(type, {size}),
                        dense(dtype::boolean, {size}));
}

inline void for_each_step(const handle& value, const std::function<void(const step&)>& visit) {
  const goal wanted{value.get()};
  const pinned_graph graph({&wanted, 1});
  const plan planned(graph, device::cpu());
  for (const step& work : planned.steps) visit(work);
}

/// The steps of every kind of statement, over short, odd, aligned and very long axes.
inline void for_many_steps(const std::function<void(const std::string&, const step&)>& visit) {
  constexpr std::array<std::int64_t, 9> extents{2, 7, 32, 100, 1001, 4096, 50'257, 1 << 20, 30'000'001};
  for (const dtype type : {dtype::uint8, dtype::float32, dtype::float64}) {
    for (const std::int64_t rows : extents) {
      for (const std::int64_t columns : extents) {
        const std::int64_t size = rows * columns;
        if (size > std::int64_t{1} << 33) continue;
        const auto check = [&](const char* name, const handle& value) {
          const std::string what = concat(name, " of ", rows, " x ", columns, ' ', type);
          for_each_step(value, [&](const step& work) { visit(what, work); });
        };
        const handle x = dense(type, {rows, columns});
        check("add", add(x, dense(type, {rows, columns})));
        check("broadcast", add(x, dense(type, {1, columns})));
        check("transpose", plus_transposed(type, rows, columns));
        check("stencil", stencil(type, rows, columns));
        check("total", sum(dense(type, {size}), 0));
        check("add_at", add_at(type, size, rows));
        check("filter", filter(type, size));
        for (const int axis : {0, 1}) {
          check(axis == 0 ? "column sums" : "row sums", sum(x, axis));
          check(axis == 0 ? "column scans" : "row scans", cumsum(x, axis));
        }
        if (!is_floating(type)) continue;
        const handle normalised = softmax(x);
        check("softmax", normalised);
      }
    }
  }
}

}  // namespace cupric::detail::statements
