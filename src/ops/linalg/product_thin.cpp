#include "ops/linalg/product_thin.hpp"

#include "base/text.hpp"
#include "device/kernels/gemm/product_layout.cuh"
#include "exec/capturing.hpp"
#include "exec/evaluate.hpp"
#include "expr/graph/graph.hpp"
#include "jit/compile/kernel_family.hpp"
#include "ops/libraries/session.hpp"
#include "ops/linalg/value.hpp"
#include "ops/operands.hpp"

namespace cupric::detail::vendor::dense {
namespace {

constexpr int most_thin_lines = 16;
/// A smaller product would never earn back the compiling.
constexpr std::int64_t least_wide_size = 1 << 20;

struct thin_form {
  auto key() const { return std::tie(thin_lines, along_lines, tf32, wide_key); }
  bool operator<(const thin_form& other) const { return key() < other.key(); }
  bool operator==(const thin_form& other) const { return key() == other.key(); }

  std::int64_t thin_lines;
  bool along_lines, tf32;
  /// Only for writing the program, which its key then stands for.
  const gpu::feed* wide;
  std::string wide_key = wide->key();
};

jit::program thin_program(const thin_form& form) {
  const char* precision = form.tf32 ? "_tf32" : "";
  const std::string name =
      concat("matmul_thin_", form.thin_lines, form.along_lines ? "_along" : "_across", precision);
  return {
      .name = name,
      .source = concat(
          "#include \"device/kernels/thin_product", precision, ".cuh\"\n", form.wide->source(),
          "using namespace cupric::detail::kernels;\n"
          "extern \"C\" __global__ void __launch_bounds__(thin_block_size, 1) ",
          name,
          "(\n    const addressing<form> memory, const form::constants constants, const thin_layout work) {\n"
          "  thin_product",
          precision, '<', form.thin_lines, ", ", form.along_lines,
          ">(feed<form>{memory, constants}, work);\n}\n"),
      .starts_early = true};
}

using thin_kernels = jit::kernel_family<thin_form, thin_program>;

}  // namespace

bool thin_product::may_take(dtype type, std::int64_t rows, std::int64_t depth, std::int64_t columns,
                            bool tf32) {
  const auto [few, lines] = std::minmax(rows, columns);
  if (type != dtype::float32 || few < 2 || few > most_thin_lines || lines < kernels::thin_block_lines ||
      depth < 2 * kernels::thin_slab_depth || lines * depth < least_wide_size) {
    return false;
  }
  // cuBLAS does the arithmetic faster, once it has enough of it, in enough tiles.
  return few <= 4 || lines <= 256 || lines * depth <= (tf32 ? 3 << 24 : 1 << 27) / few;
}

thin_product::thin_product(const handle& left, const handle& right, bool tf32)
    : left_is_wide_(left->extents[0] >= right->extents[1]),
      tf32_(tf32),
      lines_(std::max(left->extents[0], right->extents[1])),
      depth_(left->extents[1]),
      thin_lines_(std::min(left->extents[0], right->extents[1])) {
  const handle& wide = left_is_wide_ ? left : right;
  thin_ = exec::stored_value(left_is_wide_ ? right : left);
  // The kernel goes along the thin lines with the wide factor's index, which may have 32 bits.
  if (std::abs(thin_->layout.strides[left_is_wide_ ? 0 : 1]) > lines_)
    thin_ = scratch_copy(pass(thin_), thin_->type);
  if (is_capturing()) exec::compute_older_expressions({&wide, 1});
  along_lines_ = left_is_wide_;
  if (feeds(wide)) return;
  along_lines_ = !left_is_wide_;
  if (!feeds(transposed(wide).node())) wide_.reset();
}

/// An expression may be used again, so it must read no more than its result would take.
bool thin_product::feeds(const handle& wide) {
  return wide->extents[1] % 4 == 0 && wide_.emplace(wide).gives_packs_of(4) &&
         wide_->bytes_read() <= byte_size(wide->type);
}

handle thin_product::run(const shape& extents) const {
  handle result = graph::allocate(dtype::float32, extents, *thin_->place);
  // The launch names the route.
  session on(*result->place, nullptr);
  gpu_context& gpu = on.stream().gpu();
  jit::loaded_kernel& kernel = thin_kernels::on(gpu, {thin_lines_, along_lines_, tf32_, &*wide_});
  const std::int64_t groups = divide_up(lines_, kernels::thin_block_lines);
  const std::int64_t splits = std::clamp<std::int64_t>(gpu.multiprocessors() / groups, 1,
                                                       divide_up(depth_, kernels::thin_slab_depth));
  const std::int64_t partials = splits > 1 ? groups * splits * kernels::thin_block_lines * thin_lines_ : 0;
  kernels::thin_layout layout{.thin = static_cast<const float*>(on.read(thin_)),
                              .result = static_cast<float*>(on.write(result)),
                              .partials = static_cast<float*>(on.workspace(partials * sizeof(float))),
                              .arrivals = on.stream().arrival_counters(),
                              .lines = lines_,
                              .depth = depth_,
                              .thin_between = thin_->layout.strides[left_is_wide_ ? 1 : 0],
                              .thin_along = thin_->layout.strides[left_is_wide_ ? 0 : 1],
                              .result_per_wide = left_is_wide_ ? thin_lines_ : 1,
                              .result_per_thin = left_is_wide_ ? 1 : lines_,
                              .splits = static_cast<int>(splits)};
  gpu::kernel_arguments of_wide = wide_->arguments(on.stream(), on.inputs());
  void* arguments[] = {of_wide.pointers()[0], of_wide.pointers()[1], &layout};
  kernel.launch(
      on.stream(),
      {.blocks = {static_cast<unsigned>(groups * splits), 1, 1}, .threads = {kernels::thin_block_size, 1, 1}},
      arguments);
  return result;
}

void thin_product::verify() const { thin_kernels::verify({thin_lines_, along_lines_, tf32_, &*wide_}); }

}  // namespace cupric::detail::vendor::dense
