// Matrix products by cuBLAS, and by the skinny and small-k GEMMs for shapes that leave its tiles or its
// pipeline mostly empty.
#include "base/text.hpp"
#include "device/kernels/gemm/gemm_layout.cuh"
#include "expr/graph/graph.hpp"
#include "gpu/codegen/arguments.hpp"
#include "gpu/routines/gemm_kernels.hpp"
#include "gpu/routines/routines.hpp"
#include "gpu/schedule/families.hpp"
#include "libs/cublas.hpp"

namespace cupric::detail::gpu {
namespace {

namespace cublas = libs::cublas;

/// cuBLAS takes one batch axis at a call.
bool takes_many_small_calls(const gemm_layout& work) {
  if (work.batch.size() < 2) return false;
  const std::int64_t per_call = work.batch[longest_axis(work.batch)];
  return work.count > tuning::gemm.max_small_calls * per_call &&
         work.terms_per_matrix() * per_call < tuning::gemm.small_call_terms;
}

/// False if cuBLAS does not take the type or the size. It is column-major, so the right factor goes first.
bool multiply_with_cublas(void* native, const gemm_layout& work, bool tf32, void* a, void* b, void* out) {
  const dtype type = work.type;
  const blas_layout left = *layout_for_blas(work.left, work.depth),
                    right = *layout_for_blas(work.right, work.depth);
  const int left_op = left.lines_are_columns ? cublas::op_n : cublas::op_t;
  const int right_op = right.lines_are_columns ? cublas::op_t : cublas::op_n;
  const std::int64_t rows = work.left.lines, columns = work.right.lines;
  const void *one = blas_scale(type, true), *zero = blas_scale(type, false);
  const int elements = data_type(type);
  const int sums = real_part(type) == dtype::float64 ? cublas::compute_64f
                   : tf32                            ? cublas::compute_tf32
                                                     : cublas::compute_32f;

  const auto succeeds = [](const auto& function, auto... arguments) {
    const int status = function.status(arguments...);
    if (status == cublas::not_supported || status == cublas::arch_mismatch) return false;
    function.check(status);
    return true;
  };
  if (work.batch.empty()) {
    return succeeds(cublas::cublasGemmEx_64, native, right_op, left_op, columns, rows, work.depth, one, b,
                    elements, right.leading, a, elements, left.leading, zero, out, elements, columns, sums,
                    cublas::gemm_default);
  }

  const int axis = longest_axis(work.batch);
  shape results = work.batch;
  results.push_back(rows * columns);
  const axis_values result_strides = row_major(results).strides;
  shape others = work.batch;
  const std::int64_t per_call = std::exchange(others[axis], 1);
  for (std::int64_t call = 0; call < work.count / per_call; ++call) {
    const auto start = [&](void* first, const axis_values& strides) {
      return static_cast<std::byte*>(first) + offset_of_entry(others, strides, call) * byte_size(type);
    };
    if (!succeeds(cublas::cublasGemmStridedBatchedEx_64, native, right_op, left_op, columns, rows, work.depth,
                  one, start(b, work.right.batch_strides), elements, right.leading,
                  work.right.batch_strides[axis], start(a, work.left.batch_strides), elements, left.leading,
                  work.left.batch_strides[axis], zero, start(out, result_strides), elements, columns,
                  result_strides[axis], per_call, sums, cublas::gemm_default))
      return false;
  }
  return true;
}

/// Old cards lack the 16-bit types, and some sizes are past every kernel.
bool cublas_may_decline(const gemm_layout& work, device gpu) {
  return (byte_size(work.type) == 2 && gpu.capability().major < 8) || work.count > UINT16_MAX ||
         std::max({work.left.lines, work.right.lines, work.depth}) > 1 << 20;
}

std::int64_t small_k_tiles(const gemm_layout& work) {
  return divide_up(work.left.lines, kernels::small_k_tile_rows) *
         divide_up(work.right.lines, kernels::small_k_tile_columns);
}

}  // namespace

bool has_few_terms_and_lines(const gemm_layout& work) {
  return work.depth <= tuning::gemm.max_unrolled_terms &&
         std::min(work.left.lines, work.right.lines) <= tuning::gemm.max_unrolled_lines;
}

bool is_tiny(const gemm_layout& work) {
  return work.terms_per_matrix() * static_cast<double>(work.count) <= tuning::gemm.max_tiny_terms;
}

bool suits_cublas(const gemm_layout& work) {
  // With a vector, a fused reduction reads the matrix as fast, and costs the host a quarter as much.
  return !takes_many_small_calls(work) && !has_few_terms_and_lines(work) && !is_tiny(work) &&
         std::min(work.left.lines, work.right.lines) > 1;
}

bool supports(const primitives::matmul& op, const routine_call& call) {
  if (!suits_cublas(op.work)) return false;
  if (cublas::api.available()) return true;
  // Our kernels keep up with cuBLAS in float and double, and with `wgmma` in 16 bits.
  const bool keeps_up = is_short_float(op.work.type) ? call.place.capability() == compute_capability{9, 0}
                                                     : !op.tf32 && op.work.type != dtype::complex128;
  if (op.work.is_large() && !keeps_up)
    cublas::api.warn_of_slow_fallback(concat("a large ", op.work.type, " matmul"));
  return false;
}

void run(const primitives::matmul& op, routine_context& on) {
  const auto multiply = [op, a = on.input(0), b = on.input(1), out = on.output(0)](void* native) {
    return multiply_with_cublas(native, op.work, op.tf32, a, b, out);
  };
  if (!cublas_may_decline(op.work, on.call().place)) {
    const auto must_multiply = [multiply](void* native) {
      if (!multiply(native)) cublas::cublasGemmEx_64.check(cublas::not_supported);
    };
    return on.submit_to_cublas(must_multiply, false);
  }
  bool is_done = false;
  on.submit_to_cublas([&](void* native) { is_done = multiply(native); }, true);
  if (!is_done) run(primitives::matmul_tiled{{}, op.work, op.tf32}, on);
}

prologue::prologue(const handle& value)
    : value_(graph::convert(value, value->type, value->extents)),
      goal_{value_.get()},
      graph_({&goal_, 1}),
      planned_(graph_, *value->place) {
  if (planned_.steps.size() == 1 && !work().is_routine && !work().reduces())
    scheduled_ = schedule_unstaged(work(), resource_needs(work()), {});
  // The GEMM has loops of its own.
  scheduled_.config.unroll = 1, scheduled_.config.unrolls_rows = false;
}

bool prologue::gives_packs_of(int width) const {
  if (scheduled_.config.width != width || scheduled_.config.flat || planned_.results.size() != 1)
    return false;
  if (work().rank > 2 || (work().rank == 2 && work().extents[1] != value_->extents[1])) return false;
  const resource_needs needs(work());
  return needs.loads <= tuning::gemm.max_prologue_loads && needs.cost <= tuning::gemm.max_prologue_cost &&
         std::ranges::none_of(work().code, &instruction::is_irregular) &&
         work().is_contiguous_over_axes(*std::ranges::find_if(work().operands, &step_operand::is_store));
}

int prologue::bytes_read() const {
  int bytes = 0;
  for (const step_operand& operand : work().operands) {
    if (operand.data && !operand.is_store() && !work().is_broadcast(operand))
      bytes += byte_size(operand.type);
  }
  return bytes;
}

bool suits_skinny(dtype type, std::int64_t rows, std::int64_t depth, std::int64_t columns, bool tf32) {
  constexpr auto& tuned = tuning::gemm;
  const auto [few, many] = std::minmax(rows, columns);
  if (type != dtype::float32 || few < 2 || few > tuned.max_skinny_lines ||
      many < kernels::skinny_block_lines || depth < 2 * kernels::skinny_tile_k ||
      many * depth < tuned.min_size)
    return false;
  return few <= tuned.always_skinny_lines || many <= tuned.always_large_lines ||
         many * depth <= (tf32 ? tuned.max_tf32_terms : tuned.max_terms) / few;
}

kernel_specs kernels_of(const primitives::matmul_skinny& op, const routine_call& call) {
  const std::int64_t few = call.input(0).extents[op.left_is_large ? 1 : 0];
  const auto write = [&op, few] {
    const char* precision = op.tf32 ? "_tf32" : "";
    return program_of(
        {.name = concat("matmul_skinny_", few, op.along_lines ? "_along" : "_across", precision),
         .header = concat("gemm/skinny_gemm", precision, ".cuh"),
         .definitions = generate_config(op.large->work(), op.large->scheduled().config),
         .launch_bounds = "skinny_block_size, 1",
         .parameters =
             "const addressing<config> memory, const config::constants constants, const skinny_layout work",
         .body = concat("skinny_gemm", precision, '<', few, ", ", op.along_lines,
                        ">(prologue<config>{memory, constants}, work);"),
         .dependent_launch = true});
  };
  const std::string of_prologue = kernel_key(op.large->work(), op.large->scheduled().config);
  return {{concat(op.name, few, ' ', int{op.along_lines}, int{op.tf32}, of_prologue), write}};
}

void run(const primitives::matmul_skinny& op, routine_context& on) {
  const node& skinny = on.call().input(0);
  const int line_axis = op.left_is_large ? 1 : 0;
  const std::int64_t few = skinny.extents[line_axis], depth = skinny.size / few;
  jit::loaded_kernel& kernel = on.kernel(kernels_of(op, on.call()));
  // Split-k, as far as it takes to give each multiprocessor a block.
  const std::int64_t groups = divide_up(op.lines, kernels::skinny_block_lines);
  const std::int64_t splits = std::clamp<std::int64_t>(on.stream().gpu().multiprocessors() / groups, 1,
                                                       divide_up(depth, kernels::skinny_tile_k));
  const std::int64_t partials = splits > 1 ? groups * splits * kernels::skinny_block_lines * few : 0;
  const stream_order_lock lock;
  kernels::skinny_layout layout{.skinny = static_cast<const float*>(on.input(0)),
                                .result = static_cast<float*>(on.output(0)),
                                .partials = static_cast<float*>(on.workspace(partials * sizeof(float))),
                                .arrivals = on.stream().arrival_counters(),
                                .lines = op.lines,
                                .depth = depth,
                                .skinny_between = skinny.layout().strides[line_axis],
                                .skinny_along = skinny.layout().strides[1 - line_axis],
                                .result_per_large = op.left_is_large ? few : 1,
                                .result_per_skinny = op.left_is_large ? 1 : op.lines,
                                .splits = static_cast<int>(splits)};
  for (const step_operand& operand : op.large->work().operands) {
    if (operand.data && !operand.is_store()) on.also_read(operand.data);
  }
  // The layout takes the place of a generated kernel's geometry.
  kernel_arguments arguments;
  arguments.lay_out(op.large->work(), op.large->scheduled());
  arguments.bind(op.large->work());
  on.launch(kernel, {{static_cast<unsigned>(groups * splits), 1, 1}, {kernels::skinny_block_size, 1, 1}},
            std::array{arguments.launch.argument(0), arguments.launch.argument(1), bytes_in(layout)});
}

bool suits_small_k(const gemm_layout& work) {
  const std::int64_t rows = work.left.lines, columns = work.right.lines;
  return work.type == dtype::float32 && work.batch.empty() && work.depth <= tuning::gemm.max_small_k &&
         rows >= kernels::small_k_tile_rows && columns >= kernels::small_k_tile_columns && columns % 4 == 0 &&
         rows * columns >= tuning::gemm.min_size && small_k_tiles(work) <= INT_MAX;
}

kernel_specs kernels_of(const primitives::matmul_small_k& op, const routine_call& /*call*/) {
  const auto write = [depth = op.work.depth] {
    return program_of({.name = concat("matmul_small_k_", depth),
                       .header = "gemm/small_k_gemm.cuh",
                       .launch_bounds = "small_k_tile_rows",
                       .parameters = "const small_k_layout work",
                       .body = concat("small_k_gemm<", depth, ">(work);"),
                       .dependent_launch = true});
  };
  return {{concat(op.name, op.work.depth), write}};
}

void run(const primitives::matmul_small_k& op, routine_context& on) {
  const gemm_layout& work = op.work;
  const auto factor_at = [&](const factor& x, int position) {
    return kernels::small_k_factor{static_cast<const float*>(on.input(position)), x.lines, x.between_lines,
                                   x.along_line};
  };
  const kernels::small_k_layout layout{
      factor_at(work.left, 0), factor_at(work.right, 1), static_cast<float*>(on.output(0)),
      static_cast<unsigned>(divide_up(work.right.lines, kernels::small_k_tile_columns))};
  const std::int64_t tiles = small_k_tiles(work);
  on.launch(on.kernel(kernels_of(op, on.call())), tiles, kernels::small_k_tile_rows, layout);
}

}  // namespace cupric::detail::gpu
