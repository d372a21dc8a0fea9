#include "gpu/codegen/generator.hpp"

#include <algorithm>

#include "base/os/environment.hpp"
#include "base/text.hpp"
#include "gpu/codegen/branch.hpp"
#include "jit/functions/function_program.hpp"

namespace cupric::detail::gpu {
namespace {

constexpr std::array template_paths{
    "map/map",        "map/tiled_map",     "reduce/reduce_rows", "reduce/reduce_columns",
    "scan/scan_rows", "scan/scan_columns", "scan/scatter",       "scan/compact",
    "map/staged"};
constexpr std::array access_names{"vector",       "uniform", "strided",      "transposed", "iota",
                                  "aligned_iota", "staged",  "staged_alias", "addressed",  "single"};
constexpr std::array edge_names{"fill", "clamp", "reflect", "symmetric", "wrap", "rotate"};
constexpr const char* function_prefix = "static __device__ __forceinline__ ";

/// The users' functions of a step, named by their order in it so that the source is the same in every run.
std::vector<jit::function_call> calls_of(const step& work) {
  std::vector<jit::function_call> calls;
  for (const instruction& value : work.code) {
    if (!value.runs_users_code() ||
        std::ranges::count(calls, value.immediate, &jit::function_call::number) > 0)
      continue;
    calls.push_back({value.immediate, concat("cupric_function_", calls.size()), {device_type(value.type)}});
    for (int position = 0; position < (value.combines() ? 2 : value.arity); ++position)
      calls.back().types.push_back(
          device_type(value.combines() ? value.type : work.code[value.inputs[position]].type));
  }
  return calls;
}

class generator {
 public:
  generator(const step& work, const kernel_config& config)
      : work_(work), config_(config), calls_(calls_of(work)), held_(work.code.size()) {
    if (config.checks_once) checked_once_ = uniform_checks(work);
    std::vector<int> passes_using(work.code.size());
    for (int pass = 0; pass < work.passes; ++pass) {
      for (const int index : passes_.emplace_back(instructions_of_pass(work, pass, cached_for(pass))))
        ++passes_using[index];
    }
    for (const int index : select(is_load)) {
      // Loading first also keeps several rows in flight, and lets a short row wait for memory only once.
      held_[index] = config.kind == kernel_template::reduce_rows && config.resident &&
                     !work.code[index].per_row &&
                     (passes_using[index] > 1 || work.code[index].immediate == config.cache_operand ||
                      config.rows_per_thread > 1 || config.width * config.unroll <= 4);
    }
  }

  jit::program program() {
    const std::string_view path = template_paths.at(static_cast<int>(config_.kind)),
                           kernel = path.substr(path.find('/') + 1);
    line("#include \"device/kernels/common/dependent_launch.cuh\"");
    jit::program code = program_of(
        {.name = name(kernel),
         .header = concat(path, ".cuh"),
         .definitions = config_source(),
         .launch_bounds = config_.min_blocks > 0 ? concat(max_threads(), ", ", int{config_.min_blocks})
                                                 : to_text(max_threads()),
         .parameters = concat("const addressing<config> memory, const config::constants constants, ",
                              "const geometry<config::index> grid",
                              is_staged() ? ", const staged_layout<config> layout" : ""),
         .body = concat("grid_dependency_sync();\n  ", sharing_of_captures(), kernel,
                        "(memory, constants, grid", is_staged() ? ", layout);" : ");"),
         // The compiler could hoist a read-only load, such as a gather's, above the wait for its writer.
         .dependent_launch = calls_.empty() && !has(has_address)});
    if ((is_staged() || config_.guard >= 0) && os::environment_count("CUPRIC_PLAIN_COPIES", 0, 1) == 1)
      code.source.insert(0, "#define CUPRIC_PLAIN_COPIES\n");
    if (calls_.empty()) return code;
    code.source.insert(0, "#define CUPRIC_RUNS_USERS_CODE\n");
    jit::append_functions(code, calls_);
    return code;
  }

  std::string config_source() {
    if (has([&](const instruction& value) { return has_half_shortcut(value); }))
      line("#include \"device/kernels/common/half_results.cuh\"");
    if (has([](const instruction& value) { return is_complex(value.type); }))
      line("#include \"device/math/complex_functions.cuh\"");
    if (has([](const instruction& value) { return is_power_sum(value.reduction); }))
      line("#include \"device/math/power_sums.cuh\"");
    if (has(has_address)) line("#include \"device/kernels/common/indexing.cuh\"");
    if (has(&instruction::shifts)) line("#include \"device/kernels/common/shifts.cuh\"");
    for (const jit::function_call& call : calls_) text_ += call.declaration();
    for (const int index : select(is_users_operator))
      text_ += call_of(work_.code[index]).operator_definition(operator_of(work_.code[index]));
    line("namespace cupric::detail::kernels {\nstruct config {");
    write_settings();
    write_constants();
    line("  struct row {");
    for (const int index : select(is_row_value)) line("    ", type_of(index), " v", index, ';');
    line("  };");
    if (work_.sink >= 0) write_sink();
    if (is_staged()) write_staged_settings();
    if (work_.reduces()) write_row_functions();
    if (config_.guard >= 0) write_guard();
    if (config_.checks_once) write_uniform_checks();
    std::vector<std::string> passes;
    for (int pass = 0; pass < work_.passes; ++pass) {
      write_pass(pass);
      passes.push_back(concat("pass", pass));
    }
    line("  using passes = list<", join(passes, ", "), ">;\n};\n}");
    return std::move(text_);
  }

 private:
  /// Its template and its first operations, so that a profile shows which statement it is.
  std::string name(std::string_view kernel) const {
    std::vector<std::string_view> words{kernel};
    for (const instruction& value : work_.code) {
      const bool is_new = std::ranges::count(words, name_of(value)) == 0;
      if (value.arity > 0 && is_new && words.size() < 7) words.push_back(name_of(value));
    }
    if (words.size() == 1) words.emplace_back(work_.constants.empty() ? "copy" : "fill");
    return join(words, "_");
  }

  const jit::function_call& call_of(const instruction& value) const {
    return *std::ranges::find(calls_, value.immediate, &jit::function_call::number);
  }
  static bool is_users_operator(const instruction& value) {
    return value.combines() && value.runs_users_code();
  }
  std::string operator_of(const instruction& value) const {
    return concat("cupric_operator_", &value - work_.code.data());
  }

  std::string sharing_of_captures() const {
    std::string statements;
    for (const instruction& value : work_.code) {
      if (!value.combines() || value.captures < 0) continue;
      statements += concat("share_captures(::", operator_of(value), "_captures, constants.captures",
                           value.captures, ");\n  ");
    }
    return statements;
  }

  std::string type_of(int index) const { return device_type(work_.code[index].type); }
  int cached_for(int pass) const { return pass == work_.passes - 1 ? config_.cached_value : -1; }
  std::string cached_element(const char* staged_packs) const {
    return concat("element_of<", int{config_.cache_operand}, ">(", is_staged() ? staged_packs : "held",
                  ", k)");
  }
  int max_threads() const { return config_.large_blocks ? max_block_size : kernels::default_block_size; }
  bool is_staged() const { return config_.kind == kernel_template::staged; }
  static bool is_load(const instruction& value) { return value.opcode == opcode::load; }
  static bool has_address(const instruction& value) {
    return value.opcode == opcode::check_index || value.reads_indexed() || value.is_sink();
  }
  static bool is_row_value(const instruction& value) {
    return value.per_row && value.opcode != opcode::constant;
  }

  void line(const auto&... pieces) { text_ += concat(pieces..., '\n'); }
  bool has(auto wanted) const { return std::ranges::any_of(work_.code, wanted); }

  static std::vector<int> positions_in(const auto& items, auto wanted) {
    std::vector<int> chosen;
    for (int position = 0; position < std::ssize(items); ++position) {
      if (wanted(items[position])) chosen.push_back(position);
    }
    return chosen;
  }
  std::vector<int> select(auto wanted) const { return positions_in(work_.code, wanted); }

  std::vector<int> stores(bool per_row) const {
    return positions_in(work_.operands, [&](const step_operand& operand) {
      return operand.is_store() && (!operand.is_indexed() || operand.shift >= 0) &&
             work_.is_per_row(operand) == per_row;
    });
  }

  std::vector<int> slots_loaded_by(const std::vector<int>& instructions, bool held) const {
    std::vector<int> slots;
    for (const int index : instructions) {
      if (is_load(work_.code[index]) && held_[index] == held) slots.push_back(work_.code[index].immediate);
    }
    return slots;
  }

  std::string operand_list(const std::vector<int>& slots) const {
    std::vector<std::string> items;
    for (const int slot : slots) {
      const step_operand& operand = work_.operands[slot];
      const char* access = access_names.at(static_cast<int>(access_of(work_, operand, config_)));
      items.push_back(concat("operand<", slot, ", ", device_type(operand.type), ", access::", access, '>'));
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
    // The last pass no longer has the inputs of a cached value.
    return wide && value.inputs[0] != config_.cached_value &&
           std::ranges::count(wide->operands(), config_.cached_value) == 0 &&
           std::ranges::count(names, name_of(*wide)) > 0;
  }

  std::string coordinates(const instruction& shifted) const {
    const shift& how = work_.shift_of(shifted);
    std::vector<std::string> axes;
    for (int position = 0; position < how.count; ++position) {
      const shift::axis& axis = how.axes[position];
      axes.push_back(concat("{c.c", axis.first_instruction, ".axes[", axis.first_axis, "], ",
                            variable(shifted.inputs[position]), '}'));
    }
    return concat('{', join(axes, ", "), "}, ", variable(shifted.inputs[how.count]));
  }

  void write_store(int slot, const char* element) {
    const int stored = work_.operands[slot].stored_value;
    line("      element_of<", slot, ">(out, ", element, ") = ", variable(stored), ';');
    if (work_.operands[slot].shift >= 0)
      line("      address_of<", slot, ">(out, ", element, ") = c.c", stored, ".address(",
           coordinates(work_.code[stored]), ");");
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
        return concat("element_of<", value.immediate, ">(", held_[index] ? "held, " : "in, ",
                      value.per_row ? "0)" : "k)");
      case opcode::convert: return concat("converted<", device_type(value.type), ">(", inputs[0], ')');
      case opcode::call:
        if (value.captures >= 0) inputs.push_back(concat("c.captures", value.captures));
        return concat("::", call_of(value).name, '(', join(inputs, ", "), ')');
      case opcode::field:
        return concat("field_at<", device_type(value.type), ", ", value.immediate, ">(", inputs[0], ')');
      case opcode::select: return concat(inputs[0], " ? ", inputs[1], " : ", inputs[2]);
      case opcode::scan:
        return concat("held", value.arity > 1 ? ".total" : "", value.runs_users_code() ? ".total" : "");
      case opcode::check_index:
        if (std::ranges::count(checked_once_, index) > 0)
          return concat("clamped_index", check_width(index), join(inputs, ", "), ')');
        return concat("checked_index", check_width(index), join(inputs, ", "), ", c.c", index, ')');
      case opcode::gather: return concat("gathered(c.c", index, ", ", inputs[0], ')');
      case opcode::shift:
        if (value.edge() != edge_rule::fill)
          return concat("*c.c", index, ".address(", coordinates(value), ')');
        return concat("c.c", index, ".load_or(", coordinates(value), ", ", inputs.back(), ')');
      case opcode::shifted_store: return inputs.back();
      case opcode::search:
        return concat("insertion_point<", value.mode != 0, ">(c.c", index, ".first, c.c", index, ".size, ",
                      inputs[0], ')');
      case opcode::scatter:
      case opcode::compact: return concat('{', join(inputs, ", "), '}');
      default: return concat(facts_of(value.op()).name, "_op::apply(", join(inputs, ", "), ')');
    }
  }

  void write_settings() {
    line("  using index = ", config_.wide_index ? "long long;" : "int;");
    line("  static constexpr int rank = ", work_.rank, ", kept_axes = ", work_.kept_axes,
         ", operand_count = ", work_.operands.size(), ';');
    line("  static constexpr int width = ", config_.width, ", pack_axis = ", config_.pack_axis,
         ", unroll = ", config_.unroll, ", tile_side = ", config_.tile_side,
         ", rows_per_thread = ", config_.rows_per_thread,
         ", row_warps = ", config_.multi_warp_rows ? max_threads() / kernels::warp_size : 1, ';');
    line("  static constexpr bool unrolls_rows = ", config_.unrolls_rows, ", flat = ", config_.flat,
         ", resident = ", config_.resident, ", pipelined = ", config_.pipelined,
         ", cooperative = ", config_.cooperative, ", ordered = ", work_.ordered, ';');
    line("  static constexpr bool gathers = ", has(&instruction::reads_indexed) || has(&instruction::shifts),
         ", guarded = ", config_.guard >= 0, ", checks_once = ", config_.checks_once,
         ", exclusive = ", work_.scan >= 0 && work_.code[work_.scan].mode != 0, ';');
  }

  /// gpu/codegen/arguments.cpp writes this layout.
  void write_constants() {
    line("  struct constants {");
    for (int index = 0; const instruction& value : work_.code) {
      const std::string member = concat(" c", index++, ';');
      const std::string type =
          value.opcode == opcode::search ? type_of(value.inputs[0]) : device_type(value.type);
      if (value.opcode == opcode::constant) line("    ", type, member);
      if (value.opcode == opcode::check_index) line("    bad_index*", member);
      if (value.shifts()) {
        line("    shifted<", type, (value.mode & instruction::wide_shift) != 0 ? ", long long, " : ", int, ",
             work_.shift_of(value).count, ", edge_rule::", edge_names.at(static_cast<int>(value.edge())), '>',
             member);
      } else if (value.indexes_memory()) {
        line("    indexed<", type, '>', member);
      }
      if (value.opcode == opcode::compact) line("    long long* count;");
    }
    for (int number = 0; const step_captures& each : work_.captures)
      line("    captures<", each.bytes, ", ", each.arrays.size(), "> captures", number++, ';');
    line("  };");
  }

  void write_staged_settings() {
    line("  static constexpr int inner_axis = ", int{config_.inner_axis},
         ", outer_axis = ", int{config_.outer_axis}, ';');
    line("  static constexpr bool line_along_x = ", config_.line_along_x, ", overlaps = ", config_.overlaps,
         ", skewed = ", config_.skewed, ";\n  static constexpr int tma_operands = ", config_.tma_operands,
         ", short_row_length = ", config_.short_row_length, ';');
    std::vector<int> fetched, written;
    for (int slot = 0; slot < std::ssize(work_.operands); ++slot) {
      if (config_.buffer_owners >> slot & 1)
        (work_.operands[slot].is_store() ? written : fetched).push_back(slot);
    }
    line("  using fetched = ", operand_list(fetched), ";\n  using written = ", operand_list(written), ';');
  }

  void write_sink() {
    const instruction& sink = work_.code[work_.sink];
    line("  using sink_type = ", type_of(work_.sink), ';');
    line("  ", function_prefix, "indexed<sink_type> target(const constants& c) { return c.c", work_.sink,
         "; }");
    if (sink.opcode == opcode::scatter) line("  using scatter_op = ", name_of(sink), "_scatter<sink_type>;");
  }

  void write_guard() {
    const std::vector<int> guard = guard_of(work_);
    line("  using guard_loads = ", operand_list(slots_loaded_by(guard, false)), ';');
    line("  ", function_prefix, "bool guard(const constants& c, auto& in, int k) {");
    for (const int index : guard)
      line("    const ", type_of(index), ' ', variable(index), " = ", formula(index), ';');
    line("    return ", variable(config_.guard), ";\n  }");
  }

  /// The template argument for checking an index. If a use converts it to int32, that holds its extent too.
  const char* check_width(int index) const {
    const bool is_narrowed = has([&](const instruction& user) {
      return user.opcode == opcode::convert && user.type == dtype::int32 && user.inputs[0] == index;
    });
    return is_narrowed ? "<unsigned>(" : "<unsigned long long>(";
  }

  void write_uniform_checks() {
    line("  ", function_prefix, "void check_indices(const constants& c, auto& in, int k) {");
    for (const int index : checked_once_) {
      const instruction& check = work_.code[index];
      const instruction& given = work_.code[check.inputs[0]];
      line("    checked_index", check_width(index),
           formula(is_load(given) ? check.inputs[0] : given.inputs[0]), ", ", variable(check.inputs[1]),
           ", c.c", index, ");");
    }
    line("  }");
  }

  /// What a pass's `element` gives its template.
  std::string element_result() const {
    if (work_.sink < 0) return work_.reduces() ? "element_for<reducer>" : "reducer::value";
    const instruction& sink = work_.code[work_.sink];
    if (sink.opcode == opcode::compact) return "candidate<sink_type>";
    return concat("scattered<sink_type, ", type_of(sink.inputs[1]), '>');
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
    line("  ", function_prefix, "void begin_row(const constants& c, row& r, auto& in) {");
    write_row_values(0);
    line("  }\n  ", function_prefix, "void end_row(const constants& c, const row& r, auto& out) {");
    for (const int slot : stores(true)) write_store(slot, "0");
    line("  }");
  }

  std::string reducer_of(const instruction& value) const {
    const std::string type = type_of(value.inputs[0]);
    if (value.locates())
      return concat("position_of<", value.reduction == reduce_op::argmin ? "min_of<" : "max_of<", type,
                    ">, index>");
    const std::string reducer = value.runs_users_code()
                                    ? concat("combined_by<", type, ", ::", operator_of(value), '>')
                                    : concat(name_of(value.reduction), "_of<", type, '>');
    return value.opcode == opcode::scan && value.arity > 1 ? concat("segmented<", reducer, '>') : reducer;
  }

  /// Calls a function of a power sum's reducer.
  std::string with_parameter(const instruction& value, const char* function, const std::string& first) const {
    return concat(reducer_of(value), "::", function, '(', first, ", ", variable(value.inputs[1]), ')');
  }

  std::string contribution_to(const instruction& value) const {
    const std::string element = variable(value.inputs[0]);
    if (value.locates())
      return concat('{', element, ", static_cast<index>(", variable(value.inputs[1]), ")}");
    if (is_power_sum(value.reduction)) return with_parameter(value, "term", element);
    const std::string own = value.runs_users_code() ? concat('{', element, ", true}") : element;
    return value.arity > 1 ? concat('{', own, ", ", variable(value.inputs[1]), '}') : own;
  }

  void write_branch(const branch& skipped) {
    for (const int index : skipped.selects)
      line("      ", type_of(index), ' ', variable(index), " = ", variable(work_.code[index].inputs[2]), ';');
    line("      if (", variable(skipped.condition), ") {");
    for (const int index : skipped.body)
      line("        const ", type_of(index), ' ', variable(index), " = ", formula(index), ';');
    for (const int index : skipped.selects)
      line("        ", variable(index), " = ", variable(work_.code[index].inputs[1]), ';');
    line("      }");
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
    const bool fills_cache = cached_for(pass + 1) >= 0;
    if (is_staged() && cached_for(pass) >= 0) loaded.push_back(config_.cache_operand);
    line("    using loads = ", operand_list(loaded), ';');
    line("    using stores = ",
         operand_list(is_staged() && fills_cache ? std::vector<int>{config_.cache_operand} : stored), ';');
    line("    using reducer = ", reducer, ';');
    line("    ", function_prefix, element_result(),
         " element(const constants& c, const row& r, auto& held, auto& in, auto& out, int k) {");
    // Where a thread takes several elements, it is better to have all their gathers in flight.
    const bool may_branch = config_.kind == kernel_template::map && config_.unroll == 1;
    const std::optional<branch> skipped = may_branch ? find_branch(work_, checked_once_) : std::nullopt;
    for (const int index : passes_[pass]) {
      if (skipped && index == skipped->selects.back()) write_branch(*skipped);
      if (index == work_.sink || (skipped && skipped->has(index))) continue;
      line("      const ", type_of(index), ' ', variable(index), " = ",
           index == cached_for(pass) ? cached_element("in") : formula(index), ';');
    }
    for (const int slot : stored) write_store(slot, "k");
    if (fills_cache) line("      ", cached_element("out"), " = ", variable(config_.cached_value), ';');
    line("      return ", work_.sink >= 0 ? formula(work_.sink) : contribution, ';');
    line("    }");
    if (!totals.empty() && work_.scan < 0) write_finish(pass, totals);
    line("  };");
  }

  void write_finish(int pass, const std::vector<int>& totals) {
    line("    ", function_prefix, "void finish(const constants& c, row& r, const reducer::value& total) {");
    std::string rest = "total";
    for (const int index : totals) {
      const instruction& value = work_.code[index];
      const char* member = value.locates() ? ".position" : value.runs_users_code() ? ".total" : "";
      const std::string own = concat(rest, index == totals.back() ? "" : ".first", member);
      line("      ", variable(index), " = ",
           is_power_sum(value.reduction) ? with_parameter(value, "result", own) : own, ';');
      rest += ".rest";
    }
    write_row_values(pass + 1);
    line("    }");
  }

  const step& work_;
  const kernel_config& config_;
  std::vector<jit::function_call> calls_;
  std::vector<std::vector<int>> passes_;
  /// The loads that come before the first pass, and whose values stay in registers.
  std::vector<bool> held_;
  std::vector<int> checked_once_;
  std::string text_;
};

}  // namespace

jit::program generate(const step& work, const kernel_config& config) {
  return generator(work, config).program();
}

std::string generate_config(const step& work, const kernel_config& config) {
  return generator(work, config).config_source();
}

}  // namespace cupric::detail::gpu
