// Checks a matrix product's shapes, and chooses its route.
#include "base/lock.hpp"
#include "base/log.hpp"
#include "base/text.hpp"
#include "cupric/error.hpp"
#include "cupric/manipulation.hpp"
#include "cupric/products.hpp"
#include "exec/evaluate.hpp"
#include "expr/graph/graph.hpp"
#include "libs/cublas.hpp"
#include "ops/linalg/fortran.hpp"
#include "ops/linalg/product.hpp"
#include "ops/linalg/product_thin.hpp"
#include "ops/linalg/value.hpp"
#include "ops/operands.hpp"

namespace cupric::detail::vendor::dense {
namespace {

[[noreturn]] void refuse_product(const shape& a, const shape& b, std::string_view reason) {
  throw shape_error(concat("matmul cannot multiply shapes ", a, " and ", b, ": ", reason));
}

shape batch_of_product(const shape& a, const shape& b) {
  if (a.empty() || b.empty()) refuse_product(a, b, "each needs an axis; use * to scale");
  if (const std::int64_t inner = b[b.size() == 1 ? 0 : -2]; a[-1] != inner)
    refuse_product(a, b, concat("the inner extents, ", a[-1], " and ", inner, ", must be equal"));
  shape batch;
  for (int axis = -std::max(a.size(), b.size()); axis < -2; ++axis) {
    const std::int64_t of_a = axis < -a.size() ? 1 : a[axis], of_b = axis < -b.size() ? 1 : b[axis];
    if (of_a != of_b && of_a != 1 && of_b != 1)
      refuse_product(a, b, "the axes before the last two must match from the right, or be 1");
    batch.push_back(of_a == 1 ? of_b : of_a);
  }
  return batch;
}

double multiplications_per_matrix(const product& work) {
  return static_cast<double>(work.left.lines) * static_cast<double>(work.right.lines) * work.depth;
}

/// An inner product, or many tiny matrices, run at memory speed as one reduction.
bool suits_reduction(const product& work) {
  return (work.left.lines == 1 && work.right.lines == 1) ||
         (work.count >= 256 && multiplications_per_matrix(work) <= 512);
}

/// Tiles would be mostly empty, or too few to fill a GPU for long.
bool wastes_tiles(const product& work) {
  const std::int64_t results = work.count * work.left.lines * work.right.lines;
  return std::min(work.left.lines, work.right.lines) <= 4 || work.depth > 16 * results;
}

/// cuBLAS takes one batch axis at a call.
bool takes_many_small_calls(const product& work) {
  if (work.batch.size() < 2) return false;
  const std::int64_t per_call = work.batch[longest_axis(work.batch)];
  return work.count > 4 * per_call && multiplications_per_matrix(work) * per_call < 1 << 24;
}

handle multiply_by_reduction(const product& work, const shape& extents) {
  const int rank = work.batch.size();
  const auto spread = [&](const factor& x, int line_axis) {
    shape own = with_batch(work.batch, {1, 1, work.depth});
    strided_layout layout{{}, x.array->layout.offset};
    std::copy_n(x.batch_strides.begin(), rank, layout.strides.begin());
    own[line_axis] = x.lines;
    layout.strides[line_axis] = x.between_lines;
    layout.strides[rank + 2] = x.along_line;
    return value(graph::stored(x.array->data, work.type(), own, layout)).as(arithmetic_type(work.type()));
  };
  const handle sums =
      to_fresh_array(sum(spread(work.left, rank) * spread(work.right, rank + 1), {.axis = -1}), work.type());
  return graph::stored(sums->data, work.type(), extents, row_major(extents));
}

/// A row-major copy, without what a broadcast repeats along the batch.
handle dense_copy(const handle& x) {
  shape distinct = x->extents;
  for (int axis = 0; axis < distinct.size() - 2; ++axis) {
    if (x->layout.strides[axis] == 0) distinct[axis] = 1;
  }
  return scratch_copy(pass(graph::stored(x->data, x->type, distinct, x->layout)), x->type);
}

handle with_dense_rows(const handle& x) {
  return x->layout.strides[x->extents.size() - 1] == 1 ? x : dense_copy(x);
}

/// Hopper's tensor cores take TF32 only along lines, so cuBLAS is half as fast if neither factor lies so.
bool gains_from_turning(const product& work) {
  const auto [fewer, more] = std::minmax(work.left.lines, work.right.lines);
  return work.type() == dtype::float32 && work.left.along_line != 1 && work.right.along_line != 1 &&
         work.batch.empty() && more >= 1024 && std::min(fewer, work.depth) >= 512 && work.place().is_gpu() &&
         work.place().capability().major == 9;
}

bool multiply_with_library(const product& work, const shape& batch, const handle& a, const handle& b,
                           const handle& result, bool tf32) {
  if (form_for_blas(work.left, work.depth) && form_for_blas(work.right, work.depth))
    return work.place().is_gpu() ? multiply_with_cublas(work, result, tf32)
                                 : multiply_with_blas(work, result);
  const handle& awkward = (form_for_blas(work.left, work.depth) ? work.right : work.left).array;
  // A dense copy always has a form, so this recurs at most once for each operand.
  const handle copy = dense_copy(awkward);
  const handle &new_a = awkward.get() == a.get() ? copy : a, &new_b = awkward.get() == b.get() ? copy : b;
  return multiply_with_library(product(new_a, new_b, batch), batch, new_a, new_b, result, tf32);
}

/// The matrix whose rows are its lines.
handle rows_of(const factor& x, std::int64_t depth) {
  return graph::stored(x.array->data, x.array->type, {x.lines, depth},
                       {{x.between_lines, x.along_line}, x.array->layout.offset});
}

void warn_if_slow_without_library(const product& work, const shape& extents, bool tf32) {
  constexpr double least_terms = 1 << 27;
  const dtype type = work.type();
  if (!is_floating(type) ||
      static_cast<double>(checked_size(extents)) * static_cast<double>(work.depth) < least_terms)
    return;
  const std::string call = concat("a large ", type, " matmul");
  if (work.place().is_cpu()) {
    static constinit std::atomic<bool> has_warned = false;
    if (has_blas() || has_warned.exchange(true)) return;
    warn(concat(call,
                " is several times slower than it could be, because the system has no BLAS; on Debian or ",
                "Ubuntu, run `sudo apt-get install libopenblas0`"));
  } else if ((tf32 || real_part(type) != dtype::float32) && !takes_many_small_calls(work)) {
    // Our kernel keeps up with cuBLAS unless that would use tensor cores.
    cublas::api.warn_of_slow_fallback(call);
  }
}

handle multiply(const handle& a, const handle& b, const shape& batch, const shape& extents, bool tf32) {
  const product work(a, b, batch);
  const dtype type = work.type();
  const bool on_gpu = work.place().is_gpu(), can_reduce = work.batch.size() + 3 <= max_rank;
  if (can_reduce && suits_reduction(work)) return multiply_by_reduction(work, extents);
  if (work.batch.empty() &&
      thin_product::may_take(type, work.left.lines, work.depth, work.right.lines, tf32)) {
    const thin_product thin(rows_of(work.left, work.depth),
                            transposed(rows_of(work.right, work.depth)).node(), tf32);
    if (thin.is_possible() && on_gpu) return thin.run(extents);
    if (thin.is_possible()) thin.verify();
  }
  if (is_shallow(work)) {
    if (on_gpu) {
      handle result = graph::allocate(type, extents, work.place());
      multiply_shallow(work, result);
      return result;
    }
    verify_shallow(work);
  }

  const bool has_library =
      is_floating(type) && (on_gpu ? !takes_many_small_calls(work) && cublas::api.available() : has_blas());
  if (!has_library) warn_if_slow_without_library(work, extents, tf32);
  if (has_library && !on_gpu && is_short_float(type)) {
    const handle wide =
        multiply(stored(pass(a), dtype::float32), stored(pass(b), dtype::float32), batch, extents, tf32);
    return to_fresh_array(pass(wide), type);
  }
  if (has_library && tf32 && gains_from_turning(work)) {
    if (work.left.lines <= work.right.lines) return multiply(dense_copy(a), b, batch, extents, tf32);
    return multiply(a, transposed(dense_copy(transposed(b).node())).node(), batch, extents, tf32);
  }
  if (has_library) {
    handle result = graph::allocate(type, extents, work.place());
    if (multiply_with_library(work, batch, a, b, result, tf32)) return result;
  }
  if (!can_reduce && !on_gpu) {
    // Dense operands of the whole batch leave one batch axis.
    const auto expanded = [&](const handle& x) {
      if (x->extents.size() == 1) return x;
      return scratch_copy(pass(broadcast(pass(x), with_batch(batch, {x->extents[-2], x->extents[-1]}))),
                          type);
    };
    return multiply(expanded(a), expanded(b), batch, extents, tf32);
  }
  if (can_reduce && wastes_tiles(work)) return multiply_by_reduction(work, extents);
  if (!on_gpu) {
    verify_tiles(work);
    if (work.depth < 64) return multiply_by_reduction(work, extents);
    // Every line is read many times, so it pays to lay each one out along memory.
    const handle right =
        b->extents.size() == 1 ? b : transposed(with_dense_rows(transposed(b).node())).node();
    return multiply_by_reduction(product(with_dense_rows(a), right, batch), extents);
  }
  handle result = graph::allocate(type, extents, work.place());
  multiply_in_tiles(work, result);
  return result;
}

}  // namespace
}  // namespace cupric::detail::vendor::dense

namespace cupric::detail {

handle matrix_product(const argument& a, const argument& b, dtype type, product_options options) {
  using namespace vendor::dense;
  const library_lock lock;
  handle left = graph::take_as(a, type), right = graph::take_as(b, type);
  const device place = *graph::common_place(left->place, right->place);
  const shape batch = batch_of_product(left->extents, right->extents);
  shape extents = batch;
  if (left->extents.size() > 1) extents.push_back(left->extents[-2]);
  if (right->extents.size() > 1) extents.push_back(right->extents[-1]);
  if (left->size == 0 || right->size == 0) return make_full(type, extents, place, false);
  checked_size(extents);
  const bool tf32 = static_cast<bool>(options.tf32);
  if (left->extents.size() == 2 && right->extents.size() == 2 &&
      thin_product::may_take(type, extents[0], left->extents[1], extents[1], tf32)) {
    const thin_product thin(left, right, tf32);
    if (thin.is_possible()) {
      if (place.is_gpu()) return thin.run(extents);
      thin.verify();
      // An expression must stay one, as on a GPU, so that later statements meet the same kernels.
      handle& wide = thin.left_is_wide() ? left : right;
      if (wide->is != node_kind::stored && !wide->is_computed())
        wide = vendor::scratch_copy(vendor::pass(wide), type);
    }
  }
  left = exec::stored_value(std::move(left));
  right = exec::stored_value(std::move(right));
  return multiply(left, right, batch, extents, tf32);
}

}  // namespace cupric::detail
