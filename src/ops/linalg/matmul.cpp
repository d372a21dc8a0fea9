// Checks a matrix product's shapes, and chooses the primitive that computes it.
#include "base/text.hpp"
#include "cupric/error.hpp"
#include "cupric/products.hpp"
#include "exec/capture/capturing.hpp"
#include "exec/evaluate.hpp"
#include "exec/pending.hpp"
#include "exec/products.hpp"
#include "exec/routines.hpp"
#include "gpu/routines/gemm_kernels.hpp"
#include "jit/compile/build.hpp"
#include "ops/linalg/tensor.hpp"

namespace cupric::detail::dense_ops {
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

/// A layout with the two arrays that it describes.
struct product : gemm_layout {
  product(handle left, handle right, const shape& batch_axes)
      : gemm_layout(left, right, batch_axes), a(std::move(left)), b(std::move(right)) {}

  handle a, b;
};

/// An inner product, or many tiny matrices, run at memory speed as one reduction.
bool suits_reduction(const product& work) {
  return (work.left.lines == 1 && work.right.lines == 1) ||
         (work.count >= 256 && work.terms_per_matrix() <= 512);
}

/// Tiles would be mostly empty, or too few to fill a GPU for long.
bool wastes_tiles(const product& work) {
  const std::int64_t results = work.count * work.left.lines * work.right.lines;
  return std::min(work.left.lines, work.right.lines) <= 4 || work.depth > 16 * results || gpu::is_tiny(work);
}

handle multiply_by_reduction(const product& work, const shape& extents) {
  const int rank = work.batch.size();
  const auto spread = [&](const handle& array, const factor& x, int line_axis) {
    shape own = with_batch(work.batch, {1, 1, work.depth});
    strided_layout layout{{}, array->layout().offset};
    std::copy_n(x.batch_strides.begin(), rank, layout.strides.begin());
    own[line_axis] = x.lines;
    layout.strides[line_axis] = x.between_lines;
    layout.strides[rank + 2] = x.along_line;
    return tensor(graph::stored(array->data(), work.type, own, layout)).as(arithmetic_type(work.type));
  };
  const handle sums = to_fresh_array(
      sum(spread(work.a, work.left, rank) * spread(work.b, work.right, rank + 1), {.axis = -1}), work.type);
  return graph::stored(sums->data(), work.type, extents, row_major(extents));
}

/// A run that collects the kernels to ship leaves to a library only what a GPU would.
bool library_takes(const gemm_layout& work, bool tf32, device place) {
  return exec::supports(primitives::matmul{work, tf32}, place) &&
         (gpu::suits_cublas(work) || !jit::collects_for_shipping());
}

/// Whether it has a vector for each matrix, so that each of a matrix's elements is used once, and whether no
/// library is worth calling for that.
bool suits_vector_product(const node& a, const node& b, const shape& extents) {
  constexpr std::int64_t always_fused_size = 4096;
  const std::int64_t depth = a.extents[-1], rows = a.extents.size() > 1 ? a.extents[-2] : 1,
                     columns = b.extents.size() > 1 ? b.extents[-1] : 1, size = (rows == 1 ? b : a).size;
  if (std::min(rows, columns) > 1 || size / depth != checked_size(extents) || extents.size() + 3 > max_rank)
    return false;
  return rows == columns || size <= always_fused_size ||
         !library_takes({a.type, rows, depth, columns}, false, *a.place);
}

handle with_new_axis(const handle& x, int position) {
  index_map map;
  for (int axis = 0; axis < x->extents.size(); ++axis) map.follow(axis + (axis >= position), axis);
  return graph::view(x, build::splice(x->extents, position, 0, 1), map);
}

/// For a product that is an expression of its factors, and so computes those that have no name. Gives whether
/// it may wait to fuse with what uses it.
bool prepare_factors(handle& a, handle& b) {
  bool may_wait = true;
  for (handle* factor : {&a, &b}) {
    if (!(*factor)->is_unique() && !(*factor)->is_computed())
      *factor = exec::stored_value(std::move(*factor));
    may_wait = may_wait && exec::may_be_read_later(*factor);
  }
  return may_wait;
}

handle as_result(handle value, bool may_wait) {
  const dtype type = value->type;
  return may_wait ? exec::pending_result(std::move(value)) : to_fresh_array(pass(std::move(value)), type);
}

handle product_of_terms(handle a, handle b) {
  const dtype type = arithmetic_type(a->type);
  return build::multiply(graph::as_type(std::move(a), type), graph::as_type(std::move(b), type));
}

/// One reduction.
handle vector_product(handle a, handle b, const shape& extents) {
  const dtype type = a->type;
  const bool has_columns = b->extents.size() > 1;
  if (has_columns && a->extents.size() > 1) b = with_new_axis(b, b->extents.size() - 2);
  if (has_columns) a = with_new_axis(a, a->extents.size());
  handle terms = product_of_terms(std::move(a), std::move(b));
  if (const int axis = terms->extents.size() - (has_columns ? 2 : 1); terms->extents[axis] > 1)
    terms =
        graph::reduce(type == dtype::boolean ? reduce_op::max : reduce_op::sum, terms, axis_set().set(axis));
  return graph::reshape(graph::as_type(std::move(terms), type), extents);
}

/// Whether it is narrow, and no library is worth calling for it. BLAS is, for a few matrices that are stored.
bool suits_unrolling(const node& a, const node& b, const shape& batch) {
  constexpr std::int64_t min_unrolled_batch = 256;
  if (std::min(a.extents.size(), b.extents.size()) < 2 || a.type == dtype::boolean) return false;
  const gemm_layout work(a.type, a.extents[-2], a.extents[-1], b.extents[-1]);
  return gpu::has_few_terms_and_lines(work) &&
         (!is_floating(a.type) || !a.is_array() || !b.is_array() ||
          checked_size(batch) >= min_unrolled_batch || !library_takes(work, false, *a.place));
}

/// Whether it is tiny, and no library is worth calling for it.
bool suits_one_reduction(const node& a, const node& b, const shape& extents) {
  if (extents.size() != 2 || a.extents.size() != 2 || b.extents.size() != 2) return false;
  const gemm_layout work(a.type, extents[0], a.extents[1], extents[1]);
  return gpu::is_tiny(work) && !gpu::has_few_terms_and_lines(work) && !library_takes(work, false, *a.place);
}

/// An element-wise expression.
handle unrolled_product(const handle& a, const handle& b) {
  handle sum;
  for (std::int64_t k = 0; k < a->extents[-1]; ++k) {
    handle term = product_of_terms(build::narrow(a, a->extents.size() - 1, k, 1),
                                   build::narrow(b, b->extents.size() - 2, k, 1));
    sum = k == 0 ? std::move(term) : build::add(sum, term);
  }
  return graph::as_type(std::move(sum), a->type);
}

/// Whether it is a large expression that has no name times a few vectors, so that storing it would cost more
/// than the product.
bool suits_joined_reductions(const node& a, const node& b, const shape& extents) {
  constexpr std::int64_t max_lines = 8, min_depth = 32, min_size = 1 << 16;
  if (std::min(a.extents.size(), b.extents.size()) < 2 || extents.size() + 3 > max_rank) return false;
  const auto [few, many] = std::minmax({a.extents[-2], b.extents[-1]});
  const node& large = a.extents[-2] == many ? a : b;
  return few <= max_lines && a.extents[-1] >= min_depth && large.size >= min_size && !large.is_leaf() &&
         !large.is_computed() && large.is_unique() &&
         large.size / a.extents[-1] * few == checked_size(extents);
}

/// A reduction for each vector. They share a kernel, and so each element of the large factor.
handle joined_reductions(const handle& a, const handle& b, const shape& extents) {
  const bool has_few_columns = a->extents[-2] >= b->extents[-1];
  const handle& few = has_few_columns ? b : a;
  const int from_end = has_few_columns ? 1 : 2, axis = extents.size() - from_end;
  std::vector<handle> parts;
  for (std::int64_t line = 0; line < extents[axis]; ++line) {
    const handle vector = build::narrow(few, few->extents.size() - from_end, line, 1);
    parts.push_back(vector_product(has_few_columns ? a : vector, has_few_columns ? vector : b,
                                   build::splice(extents, axis, 1, 1)));
  }
  return graph::join(parts, axis, false, extents);
}

bool is_skinny(const product& work, bool tf32) {
  return work.batch.empty() &&
         gpu::suits_skinny(work.type, work.left.lines, work.depth, work.right.lines, tf32);
}

/// By a library or the tiled GEMM. Unless it is small, it waits for the statement that uses it.
handle large_product(product_node how, const handle& a, const handle& b, const product& work,
                     const shape& extents) {
  // A smaller one would never earn back the compiling of a kernel for its epilogue.
  constexpr std::int64_t min_pending_size = 1 << 15;
  // The CPU and a GPU take different routes for the others. What follows must be planned alike on both, since
  // a run on the CPU collects the kernels to ship.
  const bool may_fuse = is_floating(work.type) && gpu::suits_cublas(work) && !is_skinny(work, how.tf32);
  handle value = graph::product(how, a, b, extents);
  if (may_fuse && value->size >= min_pending_size && exec::may_be_read_later(a) && exec::may_be_read_later(b))
    return exec::pending_result(std::move(value));
  return exec::stored_value(std::move(value));
}

/// A row-major copy, without what a broadcast repeats along the batch.
handle dense_copy(const handle& x) {
  shape distinct = x->extents;
  for (int axis = 0; axis < distinct.size() - 2; ++axis) {
    if (x->layout().strides[axis] == 0) distinct[axis] = 1;
  }
  return scratch_copy(pass(graph::stored(x->data(), x->type, distinct, x->layout())), x->type);
}

handle with_dense_rows(const handle& x) {
  return x->layout().strides[x->extents.size() - 1] == 1 ? x : dense_copy(x);
}

/// Hopper's tensor cores take TF32 only K-major, so cuBLAS is half as fast if neither factor is.
bool gains_from_transposing(const product& work) {
  const auto [fewer, more] = std::minmax(work.left.lines, work.right.lines);
  return work.type == dtype::float32 && work.left.along_line != 1 && work.right.along_line != 1 &&
         work.batch.empty() && more >= 1024 && std::min(fewer, work.depth) >= 512 &&
         jit::target_capability(*work.a->place).major == 9;
}

handle multiply_with_library(const handle& a, const handle& b, const shape& batch, const shape& extents,
                             bool tf32) {
  const product work(a, b, batch);
  if (tf32 && gains_from_transposing(work)) {
    if (work.left.lines <= work.right.lines)
      return multiply_with_library(dense_copy(a), b, batch, extents, tf32);
    return multiply_with_library(a, transposed(dense_copy(transposed(b).node())).node(), batch, extents,
                                 tf32);
  }
  const bool left_suits = layout_for_blas(work.left, work.depth).has_value();
  if (left_suits && layout_for_blas(work.right, work.depth))
    return large_product({.tf32 = tf32, .by_library = true}, a, b, work, extents);
  // A dense copy always suits, so this recurs at most once for each operand.
  const handle& unsuitable = left_suits ? work.b : work.a;
  const handle copy = dense_copy(unsuitable);
  return multiply_with_library(unsuitable.get() == a.get() ? copy : a, unsuitable.get() == b.get() ? copy : b,
                               batch, extents, tf32);
}

/// The matrix whose rows are its lines.
handle rows_of(const handle& array, const factor& x, std::int64_t depth) {
  return graph::stored(array->data(), array->type, {x.lines, depth},
                       {{x.between_lines, x.along_line}, array->layout().offset});
}

/// Of two matrices, the larger of which may be an expression. Null if the kernel cannot read that in aligned
/// packs, or the device has no such kernel. In the second case an expression is replaced by a copy of its
/// value, so that it stays an expression for later statements, as it does on a GPU.
handle try_skinny(handle& left, handle& right, const shape& extents, bool tf32) {
  const bool left_is_large = left->extents[0] >= right->extents[1];
  handle& large = left_is_large ? left : right;
  const std::int64_t lines = large->extents[left_is_large ? 0 : 1];
  exec::compute_older_expressions({&large, 1});
  // What follows a product then costs nothing as a prologue, where as an epilogue it might take a kernel.
  for (const handle& earlier : exec::products_in(large)) exec::stored_value(earlier);
  handle small_factor = exec::stored_value(left_is_large ? right : left);
  // The kernel goes along the small factor with the large factor's index, which may have 32 bits.
  if (std::abs(small_factor->layout().strides[left_is_large ? 0 : 1]) > lines)
    small_factor = scratch_copy(pass(small_factor), small_factor->type);
  for (const bool is_untransposed : {true, false}) {
    const handle matrix = is_untransposed ? large : transposed(large).node();
    if (matrix->extents[1] % 4 != 0 || (matrix->is_array() && matrix->layout().strides[1] > 1)) continue;
    {
      const gpu::prologue prologue(matrix);
      // An expression may be used again, so it must read no more than its result would take.
      if (!prologue.gives_packs_of(4) || prologue.bytes_read() > byte_size(large->type)) continue;
      const primitives::matmul_skinny op{{},    &prologue, left_is_large, left_is_large == is_untransposed,
                                         lines, tf32};
      if (handle result = exec::try_routine(op, {small_factor}, small_factor->type, extents); result.get())
        return result;
    }
    if (!large->is_array() && !large->is_computed()) large = scratch_copy(pass(large), large->type);
    break;
  }
  return {};
}

/// Takes the first method that suits the shapes and that the device supports.
handle multiply(const handle& a, const handle& b, const shape& batch, const shape& extents, bool tf32) {
  const product work(a, b, batch);
  const dtype type = work.type;
  const bool can_reduce = work.batch.size() + 3 <= max_rank;
  if (can_reduce && suits_reduction(work)) return multiply_by_reduction(work, extents);
  if (is_skinny(work, tf32)) {
    handle left = rows_of(work.a, work.left, work.depth),
           right = transposed(rows_of(work.b, work.right, work.depth)).node();
    if (handle result = try_skinny(left, right, extents, tf32); result.get()) return result;
  }
  if (is_floating(type) && library_takes(work, tf32, *a->place))
    return multiply_with_library(a, b, batch, extents, tf32);
  if (can_reduce && wastes_tiles(work)) return multiply_by_reduction(work, extents);
  if (exec::supports(primitives::matmul_tiled{{}, work, tf32}, *a->place, {work.a, work.b}))
    return large_product({.tf32 = tf32, .by_library = false}, a, b, work, extents);

  if (!can_reduce) {
    // Dense operands of the whole batch leave one batch axis.
    const auto expanded = [&](const handle& x) {
      if (x->extents.size() == 1) return x;
      return scratch_copy(pass(broadcast(pass(x), with_batch(batch, {x->extents[-2], x->extents[-1]}))),
                          type);
    };
    return multiply(expanded(a), expanded(b), batch, extents, tf32);
  }
  if (work.depth < 64) return multiply_by_reduction(work, extents);
  // Every line is read many times, so it pays to lay each one out along memory.
  const handle right = b->extents.size() == 1 ? b : transposed(with_dense_rows(transposed(b).node())).node();
  return multiply_by_reduction(product(with_dense_rows(a), right, batch), extents);
}

}  // namespace
}  // namespace cupric::detail::dense_ops

namespace cupric::detail {

handle matrix_product(const argument& a, const argument& b, dtype type, product_options options) {
  const composite call("matmul");
  using namespace dense_ops;
  handle left = graph::take_as(a, type), right = graph::take_as(b, type);
  const device place = *graph::common_place(left->place, right->place);
  const shape batch = batch_of_product(left->extents, right->extents);
  shape extents = batch;
  if (left->extents.size() > 1) extents.push_back(left->extents[-2]);
  if (right->extents.size() > 1) extents.push_back(right->extents[-1]);
  if (left->size == 0 || right->size == 0) return make_full(type, extents, place, false);
  checked_size(extents);
  if (const bool reduces =
          suits_vector_product(*left, *right, extents) || suits_one_reduction(*left, *right, extents);
      reduces || suits_unrolling(*left, *right, batch)) {
    const bool may_wait = prepare_factors(left, right);
    handle value =
        reduces ? vector_product(std::move(left), std::move(right), extents) : unrolled_product(left, right);
    // The factors must not count as held elsewhere.
    left = right = {};
    return as_result(std::move(value), may_wait);
  }
  const bool tf32 = options.tf32 && real_part(type) == dtype::float32;
  const bool has_pending_factor = !left->is_array() || !right->is_array();
  if (has_pending_factor && left->extents.size() == 2 && right->extents.size() == 2 &&
      gpu::suits_skinny(type, extents[0], left->extents[1], extents[1], tf32)) {
    if (handle result = try_skinny(left, right, extents, tf32); result.get()) return result;
  }
  if (suits_joined_reductions(*left, *right, extents)) {
    const bool may_wait = prepare_factors(left, right);
    handle value = joined_reductions(left, right, extents);
    left = right = {};
    return as_result(std::move(value), may_wait);
  }
  exec::compute_older_expressions(std::array{left, right});
  const exec::pinned_value first(std::move(left)), second(std::move(right));
  return multiply(first.array(), second.array(), batch, extents, tf32);
}

}  // namespace cupric::detail
