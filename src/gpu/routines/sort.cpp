// Launches the kernels of device/kernels/sort/.
#include <algorithm>
#include <bit>

#include "backend/sort_job.hpp"
#include "base/text.hpp"
#include "device/kernels/sort/sort_pass.cuh"
#include "gpu/codegen/device_type.hpp"
#include "gpu/launch_step.hpp"
#include "gpu/routines/routines.hpp"
#include "gpu/schedule/demands.hpp"
#include "jit/user_code/user_program.hpp"

namespace cupric::detail::gpu {
namespace {

using kernels::digit_count;
using kernels::merge_stage;

/// A tile's status keeps two bits for itself, and the last tile counts its padding.
constexpr std::int64_t longest_narrow_row = (1 << 30) - (1 << 16);
constexpr int tile_bytes = 36 << 10;

enum class sort_template : std::uint8_t { count_digits, radix_sort, merge_sort };
constexpr std::array sort_template_names{"count_digits", "radix_sort", "merge_sort"};

/// What a sorting kernel is specialised on.
struct sort_form {
  int tile() const { return threads * items; }
  int offset_bytes() const { return is_wide ? 8 : 4; }

  sort_template kind;
  dtype type;
  bool has_positions, is_wide;
  int threads = usual_block_size, items = 1;
  /// Only a merge sort has these.
  int comparison = -1;
  bool descending = false, merges = false;
};

sort_form form_for(const sort_job& job) {
  sort_form form{sort_template::merge_sort,
                 job.type == dtype::boolean && job.comparison < 0 ? dtype::uint8 : job.type, job.gives_order,
                 job.length > longest_narrow_row};
  const int position_bytes = form.has_positions ? form.offset_bytes() : 0;
  const int alignment = std::max(alignment_of(job.type), position_bytes);
  const auto item_bytes =
      static_cast<int>(divide_up(byte_size(job.type) + position_bytes, alignment) * alignment);
  form.threads = power_of_two_within(tile_bytes / item_bytes, warp_size, usual_block_size);
  // An odd count spreads neighbouring threads over the banks.
  form.items = (std::clamp(tile_bytes / (form.threads * item_bytes), 1, 15) - 1) | 1;
  if (job.comparison >= 0 || job.length <= form.tile()) {
    form.comparison = job.comparison;
    form.descending = job.descending;
    form.merges = job.length > form.tile();
    return form;
  }
  form.kind = sort_template::radix_sort;
  form.threads = usual_block_size;
  form.items = std::min(tile_bytes / (form.threads * (byte_size(job.type) + position_bytes)), 24);
  return form;
}

sort_form counting_form(const sort_form& radix) {
  return {sort_template::count_digits, radix.type, false, radix.is_wide, kernels::digit_counting_threads};
}

jit::program program_for(const sort_form& form) {
  const char* kernel = sort_template_names.at(static_cast<int>(form.kind));
  const bool compares = form.kind == sort_template::merge_sort;
  const std::string key = device_type(form.type);
  const jit::function_call less{form.comparison, "cupric_comparison", {"bool", key, key}};
  jit::program code{.name = concat(kernel, '_', is_struct(form.type) ? "struct" : to_text(form.type))};
  std::string& text = code.source;
  text = concat("#include \"device/kernels/", compares ? "merge" : "radix", "_sort.cuh\"\n");
  if (form.comparison >= 0) text += less.signature() + ";\n";
  text += concat("namespace cupric::detail::kernels {\nstruct form {\n  using key = ", key,
                 ";\n  using offset = ", form.is_wide ? "unsigned long long" : "unsigned",
                 ";\n  static constexpr int threads = ", form.threads, ", items = ", form.items,
                 ";\n  static constexpr bool has_positions = ", form.has_positions,
                 ", merges = ", form.merges, ";\n");
  if (compares) {
    text += concat("  static __device__ __forceinline__ bool before(const key& a, const key& b) { return ",
                   form.comparison < 0 ? concat("comes_before<", form.descending, ">(a, b)")
                                       : concat("::", less.name, form.descending ? "(b, a)" : "(a, b)"),
                   "; }\n");
  } else {
    text += concat("  using bits = ", device_type(find_dtype(kind::unsigned_integer, byte_size(form.type))),
                   ";\n");
  }
  text += concat("};\nextern \"C\" __global__ void __launch_bounds__(", form.threads, ", ",
                 form.kind == sort_template::radix_sort ? 3 : 1, ") ", code.name,
                 "(const sort_pass work) {\n  ", kernel, "<form>(work);\n}\n}\n");
  if (form.comparison >= 0) jit::append_functions(code, {&less, 1});
  return code;
}

/// The kernel of the passes, and for a radix sort then the one that counts digits.
kernel_specs sort_kernels(const sort_form& of_passes) {
  kernel_specs specs;
  const auto add = [&](const sort_form& form) {
    specs.push_back(
        {concat("sort ", static_cast<int>(form.kind), ' ', static_cast<int>(form.type), ' ', form.comparison,
                ' ', int{form.has_positions}, int{form.is_wide}, int{form.descending}, int{form.merges}),
         [form] { return program_for(form); }});
  };
  add(of_passes);
  if (of_passes.kind == sort_template::radix_sort) add(counting_form(of_passes));
  return specs;
}

/// Passes go back and forth between two places, so that the last ends in the results.
class sorter {
 public:
  sorter(const sort_job& job, routine_context& on)
      : job_(job),
        form_(form_for(job)),
        gpu_(on.stream().gpu()),
        on_(on.stream()),
        kernel_(on.kernel(sort_kernels(form_))),
        counting_kernel_(form_.kind == sort_template::radix_sort ? &on.kernel({sort_kernels(form_)[1]})
                                                                 : nullptr),
        tiles_(divide_up(job.length, form_.tile())),
        passes_(form_.kind == sort_template::radix_sort
                    ? byte_size(job.type)
                    : 1 + static_cast<int>(std::bit_width(static_cast<std::uint64_t>(tiles_ - 1)))),
        spare_keys_(gpu_.place(), passes_ > 1 ? bytes_for(byte_size(job.type)) : 0),
        other_keys_(gpu_.place(), passes_ > 2 && !job.sorted ? bytes_for(byte_size(job.type)) : 0),
        spare_positions_(gpu_.place(), passes_ > 1 && job.order ? bytes_for(form_.offset_bytes()) : 0),
        bookkeeping_(gpu_.place(), bytes_for_tickets() + bytes_for_rows() + bytes_for_tiles()) {}

  void run() {
    const stream_order_lock lock;
    for (buffer* spare : {&spare_keys_, &other_keys_, &spare_positions_}) spare->allocate();
    if (bookkeeping_.bytes() > 0) allocate_zeros(bookkeeping_, on_);
    for (buffer* spare : {&spare_keys_, &other_keys_, &spare_positions_}) {
      if (spare->data()) spare->will_use(on_, true);
    }
    std::byte* const for_rows = bookkeeping_.data() + bytes_for_tickets();
    kernels::sort_pass pass{.keys = job_.keys,
                            .for_rows = for_rows,
                            .for_tiles = for_rows + bytes_for_rows(),
                            .tickets = reinterpret_cast<unsigned*>(bookkeeping_.data()),
                            .rows = job_.rows,
                            .length = job_.length,
                            .tiles = static_cast<int>(tiles_),
                            .descending = job_.descending};
    if (form_.kind == sort_template::radix_sort) count_digits(pass);
    for (; pass.number < passes_; ++pass.number) {
      pass.is_last = pass.number == passes_ - 1;
      const bool to_spare = (passes_ - pass.number) % 2 == 0;
      pass.sorted_keys = to_spare       ? spare_keys_.data()
                         : job_.sorted  ? job_.sorted
                         : pass.is_last ? nullptr
                                        : other_keys_.data();
      if (job_.order) pass.sorted_positions = to_spare ? spare_positions_.data() : job_.order;
      run_pass(pass);
      pass.keys = pass.sorted_keys;
      pass.positions = pass.sorted_positions;
    }
  }

 private:
  std::size_t bytes_for(int each) const { return static_cast<std::size_t>(job_.rows * job_.length) * each; }

  /// A cache line to itself, since every block writes it.
  std::size_t bytes_for_tickets() const { return form_.kind == sort_template::radix_sort ? 128 : 0; }
  // device/kernels/ has the layouts.
  std::size_t bytes_for_rows() const {
    const int each = form_.kind == sort_template::radix_sort
                         ? (1 + passes_ * digit_count) * form_.offset_bytes()
                     : form_.merges ? 4
                                    : 0;
    return divide_up(job_.rows * each, 128) * 128;
  }
  std::size_t bytes_for_tiles() const {
    const int each = form_.kind == sort_template::radix_sort ? passes_ * digit_count * form_.offset_bytes()
                     : form_.merges                          ? 8
                                                             : 0;
    return job_.rows * tiles_ * each;
  }

  jit::loaded_kernel& kernel(const sort_form& form) const {
    return form.kind == sort_template::count_digits ? *counting_kernel_ : kernel_;
  }

  void launch(const sort_form& form, std::int64_t blocks, kernels::sort_pass pass) const {
    void* argument = &pass;
    kernel(form).launch(on_,
                        {.blocks = {static_cast<unsigned>(blocks), 1, 1},
                         .threads = {static_cast<unsigned>(form.threads), 1, 1}},
                        &argument);
  }

  void count_digits(kernels::sort_pass pass) const {
    const sort_form counting = counting_form(form_);
    const std::int64_t resident = kernel(counting).resident_blocks(counting.threads, 0);
    pass.tiles =
        static_cast<int>(std::clamp<std::int64_t>(resident / job_.rows, 1, divide_up(job_.length, 16384)));
    launch(counting, job_.rows * pass.tiles, pass);
  }

  void run_pass(kernels::sort_pass pass) const {
    if (form_.kind == sort_template::merge_sort && tiles_ == 1)
      return launch(form_, divide_up(job_.rows, form_.threads / divide_up(job_.length, form_.items)), pass);
    if (form_.merges && pass.number > 0) {
      for (const merge_stage stage : {merge_stage::find_splits, merge_stage::check_splits}) {
        pass.stage = stage;
        launch(form_, divide_up(job_.rows * tiles_, form_.threads), pass);
      }
      pass.stage = merge_stage::merge;
    }
    launch(form_, job_.rows * tiles_, pass);
  }

  const sort_job& job_;
  sort_form form_;
  gpu_context& gpu_;
  stream& on_;
  jit::loaded_kernel& kernel_;
  jit::loaded_kernel* counting_kernel_;
  std::int64_t tiles_;
  int passes_;
  /// The memory of `order` is the other place for positions.
  buffer spare_keys_, other_keys_, spare_positions_;
  buffer bookkeeping_;
};

}  // namespace

void run(const primitives::sort& op, routine_context& on) {
  const sort_job job(op, on.call());
  sorter(job, on).run();
}

kernel_specs kernels_of(const primitives::sort& op, const routine_call& call) {
  return sort_kernels(form_for({op, call}));
}

}  // namespace cupric::detail::gpu
