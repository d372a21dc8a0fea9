// The routines that are not made of element-wise steps. Each is a struct of its options, whose comment lists
// its inputs and, after the arrow, its outputs. An output marked "in place" starts as an input. No input is
// empty.
//
// To add one: write its struct, list it in `any`, and give it a `run` in gpu/routines/ and in cpu/routines/.
#pragma once

#include <functional>
#include <mutex>
#include <variant>

#include "backend/gemm_layout.hpp"
#include "cupric/fft.hpp"
#include "device/kernels/signal/convolution.cuh"

namespace cupric::spatial {
enum class metric : std::uint8_t;
}

namespace cupric::detail {
enum class scatter_mode : std::uint8_t;
struct step;
namespace gpu {
class prologue;
}

namespace primitives {

/// The CPU has none of these, and the caller then takes another route.
struct gpu_only {};
/// Likewise, a GPU has none of these.
struct cpu_only {};

/// Row-major keys -> those in order, the int64 position that each came from, or both. Each row of at least
/// two keys is sorted stably.
struct sort {
  static constexpr const char* name = "sort";
  bool gives_keys, gives_order;
  bool descending = false;
  /// The number of a user's function, without which the keys are real numbers.
  int comparison = -1;
  /// What it captures, packed. Its arrays are the inputs after the keys.
  handle captured = {};
};

/// Row-major rows of real numbers of 4 or 8 bytes -> for each row, the element that a sort would put at
/// `rank` and the next, or the last again. Both are NaN if the row has one.
struct selection : cpu_only {
  static constexpr const char* name = "select";
  std::int64_t rank;
};

/// Row-major floats or doubles -> the greatest or least that is not NaN along the middle axis of shape
/// (outer, length, inner), or NaN if there is none.
struct nan_extreme : cpu_only {
  static constexpr const char* name = "nan extreme";
  bool is_max;
  std::int64_t outer, length, inner;
};

/// Row-major indices, int32 or int64, and as many values or one -> a dense vector in place. The values are
/// real numbers of 4 or 8 bytes and of its type, or floats to add to doubles. It checks the indices.
struct accumulate_at : cpu_only {
  static constexpr const char* name = "scatter";
  scatter_mode mode;
};

/// Row-major points, ascending coordinates, the samples at those, and the values to the left and to the right
/// -> the linear interpolant at the points. All are floats or all doubles, with at least two samples.
struct interpolation : cpu_only {
  static constexpr const char* name = "interp";
};

/// Two row-major matrices of floats or doubles -> the distance from each row of one to each of the other.
struct pair_distances : cpu_only {
  static constexpr const char* name = "cdist";
  spatial::metric metric;
};

/// Row-major signal -> its unscaled transform over the middle axes of shape (outer, points..., inner). A
/// complex one may be in place. One to real has its input as a second output, since it ruins it.
struct fft {
  static constexpr const char* name = "fft";
  static constexpr int max_axes = 3;

  dtype complex_type() const { return promote(precision, dtype::complex64); }
  dtype input_type() const { return kind == fft_kind::from_real ? precision : complex_type(); }
  dtype output_type() const { return kind == fft_kind::to_real ? precision : complex_type(); }
  friend bool operator==(const fft&, const fft&) = default;

  dtype precision;
  fft_kind kind;
  /// For a real transform, those of its real side. Then `inner` is 1, and the last axis is the halved one.
  shape points;
  std::int64_t outer = 1, inner = 1;
  /// Only a complex transform takes a direction.
  bool inverse = false;
};

/// Row-major real signal -> its cosine or sine transform over the middle axis of shape (outer, points,
/// inner).
struct dct : cpu_only {
  static constexpr const char* name = "dct";
  int type;
  bool is_sine, is_orthogonal;
  double scale;
  std::int64_t outer, points, inner;
};

/// -> numbers from cuRAND: bits, uniform above 0 up to 1, or an even count of normal ones.
struct random_fill : gpu_only {
  static constexpr const char* name = "rand";
  bool is_uniform;
  /// The numbers start again from `seed` whenever `restarts` changes.
  std::uint64_t seed, restarts;
};

/// Row-major signal and taps -> their convolution. Integers are uint64, so that they wrap.
struct convolution {
  static constexpr const char* name = "convolve";
  bool resamples() const { return work.up > 1 || work.down > 1; }
  kernels::convolution_layout work;
};

/// The same of two vectors. A GPU does as well with a reduction, which keeps it busy for any lengths.
struct vector_convolution : cpu_only {
  static constexpr const char* name = "convolve";
  kernels::convolution_axis work;
};

/// Real signals along the middle axis of shape (outer, length, inner), and perhaps each one's initial states
/// -> the filtered signals, which may be in place, and the final states. States are doubles.
struct recursive_filter {
  static constexpr const char* name = "recursive filter";
  int states() const { return sections * order; }
  /// As `kernels::filter_sample` takes them.
  std::vector<double> coefficients;
  int sections, order;
  std::int64_t length = 0, inner = 1;
  bool backward = false;
};

// Products: left, right -> a row-major result.

/// By BLAS or cuBLAS. Each factor has a `blas_layout`.
struct matmul {
  static constexpr const char* name = "matmul";
  gemm_layout work;
  bool tf32;
};

/// For any type.
struct matmul_tiled : gpu_only {
  static constexpr const char* name = "matmul_tiled";
  gemm_layout work;
  bool tf32 = false;
  /// It is then supported only where it is the quicker.
  bool competes_with_library = false;
  /// A step to run on the product in the same kernel, and its operand that stands for the product.
  const step* epilogue = nullptr;
  int product_slot = -1;
  /// If not, it has no output.
  bool stores_product = true;
};

/// A large float result of a few terms each.
struct matmul_small_k : gpu_only {
  static constexpr const char* name = "matmul_small_k";
  gemm_layout work;
};

/// A float matrix of a few lines -> its product with a large one, which the kernel computes as it reads it.
struct matmul_skinny : gpu_only {
  static constexpr const char* name = "matmul_skinny";
  const gpu::prologue* large;
  /// Whether the large one is the left factor, and whether the prologue goes along its lines.
  bool left_is_large, along_lines;
  std::int64_t lines;
  bool tf32;
};

// Factorisations, as LAPACK defines them, of the column-major batches of backend/matrix_batch.hpp. `batched`
// asks for the routines that suit many small matrices. A status is an int32 for each matrix.

/// -> matrices in place, and the row that each row was swapped with, from 1: int32 if batched, or else int64.
struct lu {
  static constexpr const char* name = "lu";
  bool batched;
  /// Batched, and of at most `max_small_lu_rows`.
  bool small;
};

/// Factors whose batch broadcasts, such pivots for each right side -> right sides in place.
struct lu_solve {
  static constexpr const char* name = "lu_solve";
  bool batched, small;
};

enum class transposition : std::uint8_t { none, transpose, adjoint };

/// Matrices whose batch broadcasts -> right sides in place.
struct solve_triangular {
  static constexpr const char* name = "solve_triangular";
  bool lower;
  transposition read = transposition::none;
  bool unit_diagonal = false;
  bool batched = false;
};

/// -> lower triangles in place, and the first pivot that is not positive, from 1, or 0.
struct cholesky {
  static constexpr const char* name = "cholesky";
  bool batched;
};

/// -> R and the reflectors in place, and the reflectors' scales.
struct qr {
  static constexpr const char* name = "qr";
  bool batched;
};

/// Those scales -> Q in place of the reflectors.
struct form_q {
  static constexpr const char* name = "qr";
  bool batched;
};

enum class singular_vectors : std::uint8_t { none, thin, full };

/// -> matrices of at least as many rows as columns, ruined; values, U, the adjoint of V, and a status.
struct svd {
  static constexpr const char* name = "svd";
  singular_vectors wanted;
};

/// The same for sides of at most 32, with all of U, and V itself.
struct svd_jacobi : gpu_only {
  static constexpr const char* name = "svd";
  bool with_vectors;
};

/// -> vectors in place, values, and a status.
struct eigh {
  static constexpr const char* name = "eigh";
  bool with_vectors, batched;
};

/// -> matrices ruined, complex values, vectors, and a status. A real matrix's conjugate vectors are two
/// columns: the real part, then the imaginary.
struct eig {
  static constexpr const char* name = "eig";
  bool with_vectors;
};

/// -> the diagonals below, on and above the main one, ruined, and right sides in place. Each has `size`
/// elements for a system, with 0 outside the matrix. Their shape is (systems, size), or interleaved the
/// reverse.
struct tridiagonal {
  static constexpr const char* name = "solve_tridiagonal";
  std::int64_t size;
  bool interleaved;
};

/// The same for systems that are not interleaved, in turn. Each is solved in parallel.
struct long_tridiagonal : gpu_only {
  static constexpr const char* name = "solve_tridiagonal";
  std::int64_t size;
};

// A sparse matrix is three arrays: where each row starts, each entry's column, and the values, which are
// floats, doubles or complex. Dense operands are row-major vectors or matrices.

/// What a library has learnt about one sparse matrix, for its later calls.
struct library_plan {
  std::mutex in_use;
  std::shared_ptr<void> state;
};

/// Sparse, dense -> the product of the matrix, or of its transpose.
struct sparse_matmul {
  static constexpr const char* name = "sparse matmul";
  std::int64_t columns;
  bool transposes;
  std::shared_ptr<library_plan> plan;
};

/// The same for a real vector, and rows of at most 32 entries.
struct sparse_short_rows : gpu_only {
  static constexpr const char* name = "sparse_matmul_short_rows";
};

/// The same bits, from a fifth input: for each row, a mask of the diagonals on which it has entries.
struct sparse_diagonals : gpu_only {
  static constexpr const char* name = "sparse_matmul_diagonals";
  std::vector<std::int64_t> diagonals;
};

// These three take 32-bit indices, and give a sparse matrix. The first two size their outputs as they run,
// and leave them null if they are too large.

struct sparse_product {
  static constexpr const char* name = "sparse matmul";
  std::int64_t inner, columns;
  /// The products of two entries, which bound the result's entries.
  std::int64_t terms;
};

struct sparse_sum {
  static constexpr const char* name = "sparse sum";
  std::int64_t columns;
};

struct sparse_transpose {
  static constexpr const char* name = "sparse conversion";
  std::int64_t columns;
};

/// A sparse triangle with no zero on its diagonal -> nothing but the plan for solving with it.
struct sparse_analysis : gpu_only {
  static constexpr const char* name = "sparse triangular analysis";
  bool lower;
  std::shared_ptr<library_plan> plan;
};

/// That triangle, right sides -> solutions.
struct sparse_solve {
  static constexpr const char* name = "sparse triangular solve";
  bool lower;
  std::shared_ptr<library_plan> plan;
};

/// Row-major arrays -> others, or the same in place. A job of device/kernels/ndimage/, which both devices
/// compile, is run on each of its tiles.
struct image_tiles {
  /// The public function's.
  const char* name;
  /// The job's, in that folder and without the suffix.
  const char* header;
  /// The job's type, as the GPU's compiler should see it, and its bytes.
  std::string type;
  std::vector<std::byte> job;
  std::int64_t tiles, buffer_bytes;
  /// `arrays` has the first elements of the inputs and then of the outputs.
  std::function<void(void* const* arrays, void* buffer, unsigned tile)> on_cpu;
};

// The layers of networks. Attention's operands are [..., heads, length, width], and its queries have every
// axis of its result. With `causal`, there are no more queries than keys.

/// Queries, keys, values, and perhaps a mask that broadcasts to the scores -> a result with contiguous rows.
/// `supports` needs only the first three.
struct attention : gpu_only {
  /// For a few queries; for 16-bit floats that `gpu::has_packed_rows`; and for anything.
  enum class kernel : std::uint8_t { decoding, flash, tiled } method;
  double scale;
  bool causal;
  /// None, bool or the arithmetic type.
  dtype mask;
  const char* name =
      std::array{"decoding_attention", "flash_attention", "tiled_attention"}[static_cast<int>(method)];
};

/// Queries, keys, values -> a row-major result.
struct cudnn_attention : gpu_only {
  static constexpr const char* name = "attention";
  double scale;
  bool causal;
};

/// Input, weights -> output. Or weights, the output's gradient -> the input's. Or input, the output's
/// gradient -> the weights'. All are row-major, and aligned to 16 bytes.
struct cudnn_convolution : gpu_only {
  static constexpr const char* name = "conv";
  enum class result : std::uint8_t { output, input_gradient, weight_gradient } wanted;
  shape input, weights, output;
  /// For each spatial axis.
  shape stride = {}, padding = {}, dilation = {};
  bool tf32 = false;
};

template <class Op, class... Candidates>
constexpr bool is_one_of = (std::is_same_v<Op, Candidates> || ...);

using any =
    std::variant<sort, selection, nan_extreme, accumulate_at, interpolation, pair_distances, fft, dct,
                 random_fill, matmul, matmul_tiled, matmul_small_k, matmul_skinny, lu, lu_solve,
                 solve_triangular, cholesky, qr, form_q, svd, svd_jacobi, eigh, eig, sparse_matmul,
                 sparse_short_rows, sparse_diagonals, sparse_product, sparse_sum, sparse_transpose,
                 sparse_analysis, sparse_solve, convolution, vector_convolution, recursive_filter,
                 tridiagonal, long_tridiagonal, image_tiles, attention, cudnn_attention, cudnn_convolution>;

}  // namespace primitives

struct primitive {
  primitive(std::convertible_to<primitives::any> auto op) : options(std::move(op)) {}

  const char* name() const {
    return std::visit([](const auto& op) { return op.name; }, options);
  }

  bool is_cpu_only() const {
    return std::visit([]<class Op>(const Op&) { return std::is_base_of_v<primitives::cpu_only, Op>; },
                      options);
  }

  primitives::any options;
};

/// A primitive with its arrays.
struct routine_call {
  const node& input(int position) const { return *inputs[position]; }
  const node& output(int position) const { return *outputs[position]; }

  const primitive& op;
  device place;
  std::span<const handle> inputs;
  /// A null one is the routine's to allocate.
  std::span<handle> outputs;
};

/// A sort's call, in the terms that both devices use.
struct sort_job : primitives::sort {
  sort_job(const primitives::sort& op, const routine_call& call)
      : sort(op),
        keys(call.input(0).first_element()),
        type(call.input(0).type),
        length(call.input(0).extents[-1]),
        rows(call.input(0).size / length) {
    if (call.outputs.empty()) return;
    for (const handle& array : call.inputs.subspan(1)) captured_arrays.push_back(array->first_element());
    if (gives_keys) sorted = call.outputs.front()->first_element();
    if (gives_order) order = call.outputs.back()->first_element();
  }

  std::span<const std::byte> captured_bytes() const {
    if (!captured.get()) return {};
    return {captured->as<constant_node>()->bytes(), static_cast<std::size_t>(byte_size(captured->type))};
  }

  const std::byte* keys;
  dtype type;
  std::int64_t length, rows;
  std::byte *sorted = nullptr, *order = nullptr;
  std::vector<void*> captured_arrays;
};

}  // namespace cupric::detail
