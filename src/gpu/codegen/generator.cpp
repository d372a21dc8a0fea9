#include "gpu/codegen/generator.hpp"

#include <algorithm>

#include "base/os/environment.hpp"
#include "base/text.hpp"
#include "gpu/codegen/device_type.hpp"
#include "jit/user_code/user_program.hpp"

namespace cupric::detail::gpu {
namespace {

constexpr std::array template_names{"map",          "tiled_map", "reduce_rows", "reduce_columns", "scan_rows",
                                    "scan_columns", "scatter",   "compact",     "staged"};
constexpr std::array access_names{"vector",  "uniform",         "strided", "crosswise",
                                  "counter", "aligned_counter", "staged",  "staged_beside"};

/// The users' functions of a step, named by their order in it so that the source is the same in every run.
std::vector<jit::function_call> calls_of(const step& work) {
  std::vector<jit::function_call> calls;
  for (const instruction& value : work.code) {
    const auto is_same = [&](const jit::function_call& call) { return call.number == value.which; };
    if (!value.runs_users_code() || std::any_of(calls.begin(), calls.end(), is_same)) continue;
    calls.push_back({value.which, concat("cupric_function_", calls.size()), {device_type(value.type)}});
    for (int position = 0; position < (value.combines() ? 2 : value.arity); ++position)
      calls.back().types.push_back(
          device_type(value.combines() ? value.type : work.code[value.inputs[position]].type));
  }
  return calls;
}

class generator {
 public:
  generator(const step& work, const variant& form)
      : work_(work), form_(form), calls_(calls_of(work)), held_(work.code.size()) {
    std::vector<int> passes_using(work.code.size());
    for (int pass = 0; pass < work.passes; ++pass) {
      for (const int index : passes_.emplace_back(instructions_of_pass(work, pass, carried_into(pass))))
        ++passes_using[index];
    }
    for (const int index :
         select([&](const instruction& value) { return is_load(value) && !value.per_row; })) {
      // Several rows are in flight, and a short one waits for memory once, only if all loads come first.
      held_[index] = form.kind == kernel_template::reduce_rows && form.resident &&
                     (passes_using[index] > 1 || work.code[index].which == form.carrier ||
                      form.rows_each > 1 || form.width * form.unroll <= 4);
    }
  }

  jit::program program() {
    // The compiler may move a load of read-only memory, such as a gather's, above the wait for its writer.
    const bool starts_early = calls_.empty() && select(has_address).empty();
    jit::program code{.name = name(), .source = source(), .starts_early = starts_early};
    if (!calls_.empty()) jit::append_functions(code, calls_);
    return code;
  }

  std::string form_alone() {
    write_form();
    return std::move(text_);
  }

 private:
  /// Its template and its first operations, so that a profile shows which statement it is.
  std::string name() const {
    std::vector<std::string_view> words{template_names.at(static_cast<int>(form_.kind))};
    for (const instruction& value : work_.code) {
      const bool is_new = std::find(words.begin(), words.end(), name_of(value)) == words.end();
      if (value.arity > 0 && is_new && words.size() < 7) words.push_back(name_of(value));
    }
    if (words.size() == 1) words.emplace_back(work_.constants.empty() ? "copy" : "fill");
    return join(words, "_");
  }

  std::string source() {
    const char* kernel = template_names.at(static_cast<int>(form_.kind));
    if (!calls_.empty()) line("#define CUPRIC_RUNS_USERS_CODE");
    if (is_staged() && os::environment_count("CUPRIC_PLAIN_COPIES", 0, 1) == 1)
      line("#define CUPRIC_PLAIN_COPIES");
    line("#include \"device/kernels/", kernel, ".cuh\"\n#include \"device/kernels/common/launch_order.cuh\"");
    write_form();
    line("namespace cupric::detail::kernels {\nextern \"C\" __global__ void __launch_bounds__(",
         most_threads(), ") ", name(),
         "(\n    const addressing<form> memory, const form::constants constants, const geometry<form::index> "
         "grid",
         is_staged() ? ", const staging<form> layout" : "", ") {\n  await_earlier_kernels();\n  ", kernel,
         "(memory, constants, grid", is_staged() ? ", layout" : "", ");\n}\n}");
    return std::move(text_);
  }

  void write_form() {
    if (!select([&](const instruction& value) { return has_half_shortcut(value); }).empty())
      line("#include \"device/kernels/common/half_results.cuh\"");
    if (!select([](const instruction& value) { return is_complex(value.type); }).empty()) {
      line("#include \"device/math/complex_functions.cuh\"");
    }
    if (!select(has_address).empty()) line("#include \"device/kernels/common/indexing.cuh\"");
    for (const jit::function_call& call : calls_) line(call.signature(), ';');
    line("namespace cupric::detail::kernels {\nstruct form {");
    write_settings();
    write_constants();
    line("  struct row {");
    for (const int index : select(is_row_value))
      line("    ", device_type(work_.code[index].type), " v", index, ';');
    line("  };");
    if (work_.sink >= 0) write_sink();
    if (is_staged()) write_staging();
    if (work_.reduces()) write_row_functions();
    std::vector<std::string> passes;
    for (int pass = 0; pass < work_.passes; ++pass) {
      write_pass(pass);
      passes.push_back(concat("pass", pass));
    }
    line("  using passes = list<", join(passes, ", "), ">;\n};\n}");
  }

  std::string function_of(const instruction& value) const {
    return "::" + std::find_if(calls_.begin(), calls_.end(), [&](const auto& call) {
                    return call.number == value.which;
                  })->name;
  }

  int carried_into(int pass) const { return pass == work_.passes - 1 ? form_.carried : -1; }
  std::string carrier_lane(const char* staged_packs) const {
    return concat("lane<", int{form_.carrier}, ">(", is_staged() ? staged_packs : "held", ", k)");
  }
  int most_threads() const { return form_.large_blocks ? largest_block : kernels::usual_block_size; }
  bool is_staged() const { return form_.kind == kernel_template::staged; }
  static bool is_load(const instruction& value) { return value.opcode == opcode::load; }
  static bool has_address(const instruction& value) {
    return value.opcode == opcode::check_index || value.indexes_memory();
  }
  static bool is_row_value(const instruction& value) {
    return value.per_row && value.opcode != opcode::constant;
  }

  template <class... Pieces>
  void line(const Pieces&... pieces) {
    text_ += concat(pieces..., '\n');
  }

  template <class Predicate>
  std::vector<int> select(Predicate wanted) const {
    std::vector<int> chosen;
    for (std::size_t index = 0; index < work_.code.size(); ++index) {
      if (wanted(work_.code[index])) chosen.push_back(static_cast<int>(index));
    }
    return chosen;
  }

  std::vector<int> stores(bool per_row) const {
    std::vector<int> slots;
    for (std::size_t slot = 0; slot < work_.operands.size(); ++slot) {
      const step_operand& operand = work_.operands[slot];
      if (operand.is_store() && !operand.is_indexed() && work_.is_per_row(operand) == per_row)
        slots.push_back(static_cast<int>(slot));
    }
    return slots;
  }

  std::vector<int> slots_loaded_by(const std::vector<int>& instructions, bool held) const {
    std::vector<int> slots;
    for (const int index : instructions) {
      if (is_load(work_.code[index]) && held_[index] == held) slots.push_back(work_.code[index].which);
    }
    return slots;
  }

  std::string operand_list(const std::vector<int>& slots) const {
    std::vector<std::string> items;
    for (const int slot : slots) {
      const step_operand& operand = work_.operands[slot];
      const char* reduction = access_names.at(static_cast<int>(access_of(work_, operand, form_)));
      items.push_back(
          concat("operand<", slot, ", ", device_type(operand.type), ", access::", reduction, '>'));
    }
    return concat("list<", join(items, ", "), '>');
  }

  std::string variable(int index) const {
    const instruction& value = work_.code[index];
    return concat(value.opcode == opcode::constant ? "c.c" : value.per_row ? "r.v" : "v", index);
  }

  /// Whether it rounds the result of an operation on halves that half_results.cuh has.
  bool has_half_shortcut(const instruction& value) const {
    const instruction* wide = operation_on_halves(work_, value);
    constexpr std::array<std::string_view, 5> names{"add", "subtract", "multiply", "divide", "exp"};
    // What a carried value was made from is gone.
    return wide && value.inputs[0] != form_.carried &&
           std::ranges::count(wide->operands(), form_.carried) == 0 &&
           std::ranges::count(names, name_of(*wide)) > 0;
  }

  std::string formula(int index) const {
    const instruction& value = work_.code[index];
    std::vector<std::string> inputs;
    if (has_half_shortcut(value)) {
      const instruction& wide = work_.code[value.inputs[0]];
      for (const int widened : wide.operands()) inputs.push_back(variable(work_.code[widened].inputs[0]));
      return concat("half_", name_of(wide), '(', join(inputs, ", "), ')');
    }
    for (const int input : value.operands()) inputs.push_back(variable(input));
    switch (value.opcode) {
      case opcode::load:
        return concat("lane<", value.which, ">(", held_[index] ? "held, " : "in, ",
                      value.per_row ? "0)" : "k)");
      case opcode::convert: return concat("converted<", device_type(value.type), ">(", inputs[0], ')');
      case opcode::call: return concat(function_of(value), '(', join(inputs, ", "), ')');
      case opcode::field:
        return concat("field_at<", device_type(value.type), ", ", value.which, ">(", inputs[0], ')');
      case opcode::select: return concat(inputs[0], " ? ", inputs[1], " : ", inputs[2]);
      case opcode::scan:
        return concat("held", value.arity > 1 ? ".total" : "", value.runs_users_code() ? ".total" : "");
      case opcode::check_index: return concat("checked_index(", join(inputs, ", "), ", c.c", index, ')');
      case opcode::gather: return concat("gathered(c.c", index, ", ", inputs[0], ')');
      case opcode::search:
        return concat("insertion_point<", value.mode != 0, ">(c.c", index, ".first, c.c", index, ".size, ",
                      inputs[0], ')');
      case opcode::scatter:
      case opcode::compact: return concat('{', join(inputs, ", "), '}');
      default: return concat(facts_of(value.op()).name, "_op::apply(", join(inputs, ", "), ')');
    }
  }

  void write_settings() {
    line("  using index = ", form_.wide_index ? "long long;" : "int;");
    line("  static constexpr int rank = ", work_.rank, ", kept_axes = ", work_.kept_axes,
         ", operand_count = ", work_.operands.size(), ';');
    line("  static constexpr int width = ", form_.width, ", pack_axis = ", form_.pack_axis,
         ", unroll = ", form_.unroll, ", tile = ", form_.tile, ", rows_each = ", form_.rows_each,
         ", row_warps = ", form_.wide_rows ? most_threads() / kernels::warp_size : 1, ';');
    line("  static constexpr bool unrolls_down = ", form_.unrolls_down, ", flat = ", form_.flat,
         ", resident = ", form_.resident, ", pipelined = ", form_.pipelined,
         ", cooperative = ", form_.cooperative, ", ordered = ", work_.ordered, ';');
    const auto gathers = [](const instruction& value) { return value.reads_indexed(); };
    line("  static constexpr bool gathers = ", !select(gathers).empty(),
         ", exclusive = ", work_.scan >= 0 && work_.code[work_.scan].mode != 0, ';');
  }

  /// gpu/codegen/arguments.cpp writes this layout.
  void write_constants() {
    line("  struct constants {");
    for (const int index : select([](const instruction& value) {
           return value.opcode == opcode::constant || has_address(value);
         })) {
      const instruction& value = work_.code[index];
      const std::string type = device_type(value.type);
      line("    ",
           value.opcode == opcode::constant      ? type
           : value.opcode == opcode::check_index ? "bad_index*"
           : value.opcode == opcode::search
               ? concat("indexed<", device_type(work_.code[value.inputs[0]].type), '>')
               : concat("indexed<", type, '>'),
           " c", index, ';');
      if (value.opcode == opcode::compact) line("    long long* count;");
    }
    line("  };");
  }

  void write_staging() {
    line("  static constexpr int inner_axis = ", int{form_.inner_axis},
         ", outer_axis = ", int{form_.outer_axis}, ';');
    line("  static constexpr bool lanes_adjacent = ", form_.lanes_adjacent, ", overlaps = ", form_.overlaps,
         ", skews = ", form_.skews, ";\n  static constexpr int long_runs = ", form_.long_runs,
         ", short_length = ", form_.short_length, ';');
    std::vector<int> fetched, written;
    for (int slot = 0; slot < std::ssize(work_.operands); ++slot) {
      if (form_.staged >> slot & 1) (work_.operands[slot].is_store() ? written : fetched).push_back(slot);
    }
    line("  using fetched = ", operand_list(fetched), ";\n  using written = ", operand_list(written), ';');
  }

  void write_sink() {
    const instruction& sink = work_.code[work_.sink];
    line("  using sunk = ", device_type(sink.type), ';');
    line("  static __device__ __forceinline__ indexed<sunk> target(const constants& c) { return c.c",
         work_.sink, "; }");
    if (sink.opcode == opcode::scatter) line("  using meeting = by_", name_of(sink), "<sunk>;");
  }

  /// What a pass's `element` gives its template.
  std::string element_result() const {
    if (work_.sink < 0) return "reducer::value";
    const instruction& sink = work_.code[work_.sink];
    if (sink.opcode == opcode::compact) return "candidate<sunk>";
    return concat("scattered<sunk, ", device_type(work_.code[sink.inputs[1]].type), '>');
  }

  /// The per-row values, other than totals, that can be computed once so many passes are done.
  void write_row_values(int passes_done) {
    for (const int index : select(is_row_value)) {
      const instruction& value = work_.code[index];
      if (value.passes_before != passes_done || value.opcode == opcode::reduce) continue;
      line("      ", variable(index), " = ", formula(index), ';');
    }
  }

  void write_row_functions() {
    const std::vector<int> everything = select([](const instruction&) { return true; });
    line("  using held = ", operand_list(slots_loaded_by(everything, true)), ';');
    line("  using row_loads = ", operand_list(slots_loaded_by(select(is_row_value), false)), ';');
    line("  using row_stores = ", operand_list(stores(true)), ';');
    line("  static __device__ __forceinline__ void begin_row(const constants& c, row& r, auto& in) {");
    write_row_values(0);
    line(
        "  }\n  static __device__ __forceinline__ void end_row(const constants& c, const row& r, auto& out) "
        "{");
    for (const int slot : stores(true))
      line("      lane<", slot, ">(out, 0) = ", variable(work_.operands[slot].stored_value), ';');
    line("  }");
  }

  std::string reducer_of(const instruction& value) const {
    const std::string type = device_type(work_.code[value.inputs[0]].type);
    if (value.locates())
      return concat("position_of<", value.reduction == reduce_op::argmin ? "min_of<" : "max_of<", type,
                    ">, index>");
    const std::string reducer = value.runs_users_code()
                                    ? concat("combined_by<", type, ", ", function_of(value), '>')
                                    : concat(name_of(value.reduction), "_of<", type, '>');
    return value.arity > 1 ? concat("segmented<", reducer, '>') : reducer;
  }

  std::string contribution_to(const instruction& value) const {
    const std::string element = variable(value.inputs[0]);
    if (value.locates())
      return concat('{', element, ", static_cast<index>(", variable(value.inputs[1]), ")}");
    const std::string own = value.runs_users_code() ? concat('{', element, ", true}") : element;
    return value.arity > 1 ? concat('{', own, ", ", variable(value.inputs[1]), '}') : own;
  }

  void write_pass(int pass) {
    const std::vector<int> totals =
        select([&](const instruction& value) { return value.combines() && value.passes_before == pass + 1; });
    const std::vector<int> stored = pass == work_.passes - 1 ? stores(false) : std::vector<int>();
    // Several totals nest to the right, as both<a, both<b, c>>.
    std::string reducer = "no_reducer", contribution = "{}";
    for (auto total = totals.rbegin(); total != totals.rend(); ++total) {
      const instruction& value = work_.code[*total];
      const bool is_last = total == totals.rbegin();
      reducer = is_last ? reducer_of(value) : concat("both<", reducer_of(value), ", ", reducer, '>');
      contribution =
          is_last ? contribution_to(value) : concat('{', contribution_to(value), ", ", contribution, '}');
    }

    line("  struct pass", pass, " {");
    std::vector<int> loaded = slots_loaded_by(passes_[pass], false);
    const bool carries_on = carried_into(pass + 1) >= 0;
    if (is_staged() && carried_into(pass) >= 0) loaded.push_back(form_.carrier);
    line("    using loads = ", operand_list(loaded), ';');
    line("    using stores = ",
         operand_list(is_staged() && carries_on ? std::vector<int>{form_.carrier} : stored), ';');
    line("    using reducer = ", reducer, ';');
    line("    static __device__ __forceinline__ ", element_result(),
         " element(const constants& c, const row& r, auto& held, auto& in, auto& out, int k) {");
    for (const int index : passes_[pass]) {
      if (index == work_.sink) continue;
      line("      const ", device_type(work_.code[index].type), ' ', variable(index), " = ",
           index == carried_into(pass) ? carrier_lane("in") : formula(index), ';');
    }
    for (const int slot : stored)
      line("      lane<", slot, ">(out, k) = ", variable(work_.operands[slot].stored_value), ';');
    if (carries_on) line("      ", carrier_lane("out"), " = ", variable(form_.carried), ';');
    line("      return ", work_.sink >= 0 ? formula(work_.sink) : contribution, ';');
    line("    }");
    if (!totals.empty() && work_.scan < 0) write_finish(pass, totals);
    line("  };");
  }

  void write_finish(int pass, const std::vector<int>& totals) {
    line(
        "    static __device__ __forceinline__ void finish(const constants& c, row& r, const reducer::value& "
        "total) {");
    std::string rest = "total";
    for (const int index : totals) {
      line("      ", variable(index), " = ", rest, index == totals.back() ? "" : ".first",
           work_.code[index].locates()           ? ".position;"
           : work_.code[index].runs_users_code() ? ".total;"
                                                 : ";");
      rest += ".rest";
    }
    write_row_values(pass + 1);
    line("    }");
  }

  const step& work_;
  const variant& form_;
  std::vector<jit::function_call> calls_;
  std::vector<std::vector<int>> passes_;
  std::vector<bool> held_;
  std::string text_;
};

}  // namespace

jit::program generate(const step& work, const variant& form) { return generator(work, form).program(); }

std::string generate_form(const step& work, const variant& form) {
  return generator(work, form).form_alone();
}

}  // namespace cupric::detail::gpu
