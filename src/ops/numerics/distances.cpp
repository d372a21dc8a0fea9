#include "cupric/detail/linalg.hpp"
#include "cupric/products.hpp"
#include "cupric/spatial.hpp"
#include "ops/numerics/formulas.hpp"

namespace cupric::detail {
namespace numerics {
namespace {

using spatial::metric;

/// With so few coordinates, a reduction spends most of its time starting and finishing.
constexpr std::int64_t most_unrolled = 8;

tensor cosine_distances(const tensor& a, const tensor& b, bool centres) {
  const auto unit_rows = [&](tensor x) {
    if (centres) x = x - tensor(mean_of(x, x.type(), {.axis = 1, .keepdims = true}));
    return in_memory(x / tensor(norm_of_vectors(x, x.type(), {.axis = 1, .keepdims = true})));
  };
  return clamped(1 - tensor(matrix_product(unit_rows(a), transposed(unit_rows(b)), a.type(), {})), 0, 2);
}

/// Every pair of a row of one matrix and a row of another.
class point_pairs {
 public:
  point_pairs(const tensor& a, const tensor& b)
      : u_(a.last(newaxis, slice())), v_(is_unrolled() ? transposed(in_rows(transposed(b))) : b) {}

  /// Of `term(u, v)` over the coordinates.
  template <class Term>
  tensor total(Term term) const {
    return is_unrolled() ? folded(operation::add, term) : sum(term(u_, v_), {.axis = -1});
  }

  /// Of the differences themselves. Expanding a square into products would lose the distance between close
  /// points.
  tensor norm(double order) const {
    const auto gap = [](const tensor& u, const tensor& v) { return abs(u - v); };
    if (order == 1) return total(gap);
    if (is_unrolled() && order == 2) return length_of_gaps(gap);
    if (is_unrolled() && order == HUGE_VAL) return folded(operation::maximum, gap);
    return norm_of_vectors(u_ - v_, u_.type(), {.axis = -1, .ord = order});
  }

 private:
  bool is_unrolled() const { return u_.columns() > 0 && u_.columns() <= most_unrolled; }

  static tensor in_rows(const tensor& x) { return exec::contiguous_value(x.node()); }

  template <class Term>
  tensor folded(operation op, Term term) const {
    tensor result = term(u_.last(0), v_.last(0));
    for (int k = 1; k < u_.columns(); ++k) result = each(op, result, term(u_.last(k), v_.last(k)));
    return result;
  }

  /// The gaps are scaled by a power of two where their squares could leave the range.
  template <class Gap>
  tensor length_of_gaps(Gap gap) const {
    const bool is_float = u_.type() == dtype::float32;
    const double limit = is_float ? 0x1p40 : 0x1p400, factor = is_float ? 0x1p90 : 0x1p700;
    const tensor widest = folded(operation::maximum, gap);
    const auto number = [&](double value) { return tensor(build::option_as(value, u_.type(), "the scale")); };
    const tensor scale =
        where(widest > limit, number(1 / factor), where(widest < 1 / limit, number(factor), number(1)));
    const tensor squares = total([&](const tensor& u, const tensor& v) { return square(gap(u, v) * scale); });
    return each(operation::sqrt, squares) / scale;
  }

  tensor u_, v_;
};

tensor pair_distances(const tensor& a, const tensor& b, spatial::cdist_options options) {
  const point_pairs pairs(a, b);
  const auto count = [&](operation test) {
    const dtype tested = test == operation::not_equal ? a.type() : dtype::boolean;
    return pairs.total([&](const tensor& u, const tensor& v) {
      return each(test, u.as(tested), v.as(tested)).as(a.type());
    });
  };
  switch (options.metric) {
    case metric::sqeuclidean:
      return pairs.total([](const tensor& u, const tensor& v) { return square(u - v); });
    case metric::cityblock: return pairs.norm(1);
    case metric::chebyshev: return pairs.norm(HUGE_VAL);
    case metric::minkowski: return pairs.norm(options.p);
    case metric::hamming: return count(operation::not_equal) / a.columns();
    case metric::jaccard:
      return count(operation::logical_xor) / each(operation::maximum, count(operation::logical_or), 1);
    case metric::canberra:
      return pairs.total([](const tensor& u, const tensor& v) {
        return where(equal(u, 0) && equal(v, 0), 0, abs(u - v) / (abs(u) + abs(v)));
      });
    case metric::braycurtis:
      return pairs.norm(1) / pairs.total([](const tensor& u, const tensor& v) { return abs(u + v); });
    default: return pairs.norm(2);
  }
}

/// Null where a formula is better, or the device has no routine.
handle distances_by_routine(const tensor& a, const tensor& b, spatial::cdist_options options) {
  constexpr std::int64_t few_points = 4, most_stored_pairs = 1 << 25;
  primitives::pair_distances op{{}, options.metric};
  if (op.metric == metric::minkowski) {
    op.metric = options.p == 1          ? metric::cityblock
                : options.p == 2        ? metric::euclidean
                : options.p == HUGE_VAL ? metric::chebyshev
                                        : metric::minkowski;
  }
  if (a.size() == 0 || b.size() == 0 || !exec::supports(op, *graph::common_place(a.place(), b.place())))
    return {};
  // A matrix product is quicker, once it repays normalising the points.
  if (op.metric == metric::cosine && std::min(a.rows(), b.rows()) > few_points) return {};
  // An unrolled formula fuses with a reduction that reads it, and so takes no memory.
  if (a.columns() <= most_unrolled && a.rows() > most_stored_pairs / b.rows()) return {};
  const auto between = [&](const tensor& u, const tensor& v) {
    return exec::routine(op, {row_major_input(u.node()), row_major_input(v.node())}, u.type(),
                         {u.rows(), v.rows()});
  };
  // The routine's vectors go along the rows of its result.
  return b.rows() <= few_points && a.rows() > b.rows() ? transposed(between(b, a)).node() : between(a, b);
}

}  // namespace
}  // namespace numerics

handle distances(const argument& given_a, const argument& given_b, dtype type,
                 spatial::cdist_options options) {
  const composite call("cdist");
  using namespace numerics;
  const tensor a(given_a, arithmetic_type(type)), b(given_b, arithmetic_type(type));
  if (a.rank() != 2 || b.rank() != 2 || a.columns() != b.columns()) {
    throw shape_error(concat("cdist cannot take shapes ", a.extents(), " and ", b.extents(),
                             "; give two matrices with a row for each point, and as many columns"));
  }
  if (options.metric == metric::minkowski && !(options.p > 0))
    throw error(concat("a Minkowski distance cannot have a .p of ", options.p, "; use one above 0"));
  if (const handle found = distances_by_routine(a, b, options); found.get()) return as_result(found, type);
  if (options.metric == metric::cosine || options.metric == metric::correlation)
    return as_result(cosine_distances(a, b, options.metric == metric::correlation), type);
  return as_result(pair_distances(a, b, options), type);
}

}  // namespace cupric::detail
