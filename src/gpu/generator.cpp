#include "gpu/generator.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "jit/user_program.hpp"

namespace cupric::detail::gpu {
namespace {

constexpr std::array template_names{"map", "tiled_map", "reduce_rows", "reduce_columns"};
constexpr std::array access_names{"vector", "uniform", "strided", "crosswise", "counter"};
constexpr std::array<std::string_view, number_type_count> type_names{"bool",
                                                                     "signed char",
                                                                     "short",
                                                                     "int",
                                                                     "long long",
                                                                     "unsigned char",
                                                                     "unsigned short",
                                                                     "unsigned",
                                                                     "unsigned long long",
                                                                     "cupric::half",
                                                                     "cupric::bfloat16",
                                                                     "float",
                                                                     "double",
                                                                     "cupric::detail::math::complex<float>",
                                                                     "cupric::detail::math::complex<double>"};

std::string device_type(dtype type) {
  if (is_struct(type))
    return concat("cupric::detail::kernels::opaque<", byte_size(type), ", ", alignment_of(type), '>');
  return std::string(type_names.at(static_cast<int>(type)));
}

/// The users' functions of a step, named by their order in it so that the source is the same in every run.
std::vector<jit::function_call> calls_of(const step& work) {
  std::vector<jit::function_call> calls;
  for (const instruction& value : work.code) {
    const auto is_same = [&](const jit::function_call& call) { return call.number == value.which; };
    if (!value.runs_users_code() || std::any_of(calls.begin(), calls.end(), is_same)) continue;
    calls.push_back({value.which, concat("cupric_function_", calls.size()), {device_type(value.type)}});
    for (const int input : value.operands()) calls.back().types.push_back(device_type(work.code[input].type));
    if (value.does == instruction::reduce) calls.back().types.push_back(device_type(value.type));
  }
  return calls;
}

class generator {
 public:
  generator(const step& work, const variant& form)
      : work_(work), form_(form), calls_(calls_of(work)), held_(work.code.size()) {
    std::vector<int> passes_using(work.code.size());
    for (int pass = 0; pass < work.passes; ++pass) {
      for (const int index : passes_.emplace_back(instructions_of_pass(work, pass))) ++passes_using[index];
    }
    for (const int index :
         select([&](const instruction& value) { return is_load(value) && !value.per_row; })) {
      // Several rows are in flight only if all their loads come first.
      held_[index] = form.resident && (passes_using[index] > 1 || form.rows_each > 1);
    }
  }

  jit::program program() {
    jit::program code{.name = name(), .source = source()};
    if (!calls_.empty()) jit::append_functions(code, calls_);
    return code;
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
    line("#include \"device/kernels/", kernel, ".cuh\"");
    if (!select([](const instruction& value) { return is_complex(value.type); }).empty()) {
      line("#include \"device/math/complex_functions.cuh\"");
    }
    for (const jit::function_call& call : calls_) line(call.signature(), ';');
    line("namespace cupric::detail::kernels {\nstruct form {");
    write_settings();
    write_struct(
        "constants", [](const instruction& value) { return value.does == instruction::constant; }, 'c');
    write_struct("row", is_row_value, 'v');
    if (work_.reduces()) write_row_functions();
    std::vector<std::string> passes;
    for (int pass = 0; pass < work_.passes; ++pass) {
      write_pass(pass);
      passes.push_back(concat("pass", pass));
    }
    line("  using passes = list<", join(passes, ", "), ">;\n};");
    line("extern \"C\" __global__ void __launch_bounds__(",
         form_.large_blocks ? 1024 : kernels::usual_block_size, ") ", name(),
         "(\n    const addressing<form> memory, const form::constants constants, const geometry<form::index> "
         "grid) {\n  ",
         kernel, "(memory, constants, grid);\n}\n}");
    return std::move(text_);
  }

  std::string function_of(const instruction& value) const {
    return "::" + std::find_if(calls_.begin(), calls_.end(), [&](const auto& call) {
                    return call.number == value.which;
                  })->name;
  }

  static bool is_load(const instruction& value) { return value.does == instruction::load; }
  static bool is_row_value(const instruction& value) {
    return value.per_row && value.does != instruction::constant;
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
      if (operand.is_store() && work_.is_per_row(operand) == per_row) slots.push_back(static_cast<int>(slot));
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
      const char* how = access_names.at(static_cast<int>(access_of(work_, operand, form_)));
      items.push_back(concat("operand<", slot, ", ", device_type(operand.type), ", access::", how, '>'));
    }
    return concat("list<", join(items, ", "), '>');
  }

  std::string variable(int index) const {
    const instruction& value = work_.code[index];
    return concat(value.does == instruction::constant ? "c.c" : value.per_row ? "r.v" : "v", index);
  }

  std::string formula(int index) const {
    const instruction& value = work_.code[index];
    std::vector<std::string> inputs;
    for (const int input : value.operands()) inputs.push_back(variable(input));
    switch (value.does) {
      case instruction::load:
        return concat("lane<", value.which, ">(", held_[index] ? "held, " : "in, ",
                      value.per_row ? "0)" : "k)");
      case instruction::convert: return concat("converted<", device_type(value.type), ">(", inputs[0], ')');
      case instruction::call: return concat(function_of(value), '(', join(inputs, ", "), ')');
      case instruction::field:
        return concat("field_at<", device_type(value.type), ", ", value.which, ">(", inputs[0], ')');
      case instruction::select: return concat(inputs[0], " ? ", inputs[1], " : ", inputs[2]);
      default: return concat(facts_of(value.op()).name, "_op::apply(", join(inputs, ", "), ')');
    }
  }

  void write_settings() {
    line("  using index = ", form_.wide_index ? "long long;" : "int;");
    line("  static constexpr int rank = ", work_.rank, ", kept_axes = ", work_.kept_axes,
         ", operand_count = ", work_.operands.size(), ';');
    line("  static constexpr int width = ", form_.width, ", pack_axis = ", form_.pack_axis,
         ", unroll = ", form_.unroll, ", tile = ", form_.tile, ", rows_each = ", form_.rows_each, ';');
    line("  static constexpr bool unrolls_down = ", form_.unrolls_down, ", resident = ", form_.resident,
         ", ordered = ", work_.ordered, ';');
  }

  template <class Predicate>
  void write_struct(std::string_view name, Predicate is_member, char prefix) {
    line("  struct ", name, " {");
    for (const int index : select(is_member))
      line("    ", device_type(work_.code[index].type), ' ', prefix, index, ';');
    line("  };");
  }

  /// The per-row values, other than totals, that can be computed once so many passes are done.
  void write_row_values(int passes_done) {
    for (const int index : select(is_row_value)) {
      const instruction& value = work_.code[index];
      if (value.passes_before != passes_done || value.does == instruction::reduce) continue;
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
    if (value.runs_users_code()) return concat("combined_by<", type, ", ", function_of(value), '>');
    if (!value.locates()) return concat(name_of(value), "_of<", type, '>');
    return concat("position_of<", value.how == reduction::argmin ? "min_of<" : "max_of<", type, ">, index>");
  }

  std::string contribution_to(const instruction& value) const {
    if (value.runs_users_code()) return concat('{', variable(value.inputs[0]), ", true}");
    if (!value.locates()) return variable(value.inputs[0]);
    return concat('{', variable(value.inputs[0]), ", static_cast<index>(", variable(value.inputs[1]), ")}");
  }

  void write_pass(int pass) {
    const std::vector<int> totals = select([&](const instruction& value) {
      return value.does == instruction::reduce && value.passes_before == pass + 1;
    });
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
    line("    using loads = ", operand_list(slots_loaded_by(passes_[pass], false)), ';');
    line("    using stores = ", operand_list(stored), ';');
    if (work_.reduces()) line("    using reducer = ", reducer, ';');
    line("    static __device__ __forceinline__ ", work_.reduces() ? "reducer::value" : "void",
         " element(const constants& c, const row& r, auto& held, auto& in, auto& out, int k) {");
    for (const int index : passes_[pass]) {
      line("      const ", device_type(work_.code[index].type), ' ', variable(index), " = ", formula(index),
           ';');
    }
    for (const int slot : stored)
      line("      lane<", slot, ">(out, k) = ", variable(work_.operands[slot].stored_value), ';');
    if (work_.reduces()) line("      return ", contribution, ';');
    line("    }");
    if (!totals.empty()) write_finish(pass, totals);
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

template <class T>
void append_bytes(std::string& key, const T* values, std::size_t count) {
  static_assert(std::has_unique_object_representations_v<T>);
  key.append(reinterpret_cast<const char*>(values), count * sizeof(T));
}

}  // namespace

jit::program generate(const step& work, const variant& form) { return generator(work, form).program(); }

void write_kernel_key(std::string& key, const step& work, const variant& form) {
  key.clear();
  append_bytes(key, &form, 1);
  const std::array<int, 3> counts{work.rank, work.kept_axes, static_cast<int>(work.operands.size())};
  append_bytes(key, counts.data(), counts.size());
  for (const step_operand& operand : work.operands) {
    const std::array<std::int16_t, 3> facts{static_cast<std::int16_t>(access_of(work, operand, form)),
                                            static_cast<std::int16_t>(operand.stored_value),
                                            work.is_per_row(operand)};
    append_bytes(key, facts.data(), facts.size());
  }
  append_bytes(key, work.code.data(), work.code.size());
}

}  // namespace cupric::detail::gpu
