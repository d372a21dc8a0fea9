#include "jit/compile/ptx.hpp"

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <map>
#include <set>
#include <span>

#include "base/text.hpp"

namespace cupric::detail::jit {
namespace {

/// Such as `max.s32 %r4, %r3, %r2`, without its predicate.
struct ptx_instruction {
  std::string_view text, opcode;
  std::vector<std::string_view> operands;
  bool is_predicated;

  bool is_signed_min_max() const {
    return (opcode.starts_with("min.") || opcode.starts_with("max.")) && operands.size() == 3 &&
           (opcode.find(".s32") != std::string_view::npos || opcode.find(".s16") != std::string_view::npos);
  }
};

/// Each min and max, and the instructions that ptxas can trace a value through.
std::vector<ptx_instruction> min_max_and_copies(std::string_view ptx) {
  constexpr std::string_view gaps = " \t\r\n,{}";
  std::vector<ptx_instruction> found;
  for (const std::string_view name :
       {"min.", "max.", "mov.", "cvt.", "selp.", "neg.", "st.param", "st.local"}) {
    for (std::size_t at = 1; (at = ptx.find(name, at)) != std::string_view::npos; ++at) {
      const std::size_t line = ptx.rfind('\n', at) + 1;
      const std::string_view before = ptx.substr(line, at - line),
                             text = ptx.substr(at, ptx.find(';', at) - at);
      if ((gaps.find(ptx[at - 1]) == std::string_view::npos && ptx[at - 1] != ';') ||
          before.find("//") != std::string_view::npos || before.find('"') != std::string_view::npos)
        continue;
      ptx_instruction& each = found.emplace_back(
          ptx_instruction{text,
                          text.substr(0, text.find_first_of(gaps)),
                          {},
                          before.substr(before.rfind(';') + 1).find('@') != std::string_view::npos});
      for (std::size_t start = each.opcode.size();
           (start = text.find_first_not_of(gaps, start)) != std::string_view::npos;) {
        each.operands.push_back(text.substr(start, text.find_first_of(gaps, start) - start));
        start += each.operands.back().size();
      }
    }
  }
  std::erase_if(found, [](const ptx_instruction& each) { return each.operands.size() < 2; });
  std::ranges::sort(found, {}, [](const ptx_instruction& each) { return each.text.data(); });
  return found;
}

/// The registers whose value may reach a min or max (`kind`), here or in a function that ptxas inlines.
std::set<std::string_view> registers_feeding(const std::vector<ptx_instruction>& code,
                                             std::string_view kind) {
  std::multimap<std::string_view, const ptx_instruction*> copies;
  std::vector<const ptx_instruction*> readers;
  for (const ptx_instruction& each : code) {
    const bool is_min_max = each.opcode.starts_with("min.") || each.opcode.starts_with("max.");
    if (each.opcode.starts_with("st.") || (each.is_signed_min_max() && each.opcode.starts_with(kind))) {
      readers.push_back(&each);
    } else if (!is_min_max) {
      copies.emplace(each.operands[0], &each);
    }
  }
  std::set<std::string_view> feeding;
  for (std::size_t index = 0; index < readers.size(); ++index) {
    for (const std::string_view input : std::span(readers[index]->operands).subspan(1)) {
      if (!feeding.insert(input).second) continue;
      for (auto [copy, end] = copies.equal_range(input); copy != end; ++copy) readers.push_back(copy->second);
    }
  }
  return feeding;
}

/// Whether a symbol, which is a view into the PTX, is anywhere else in it as a whole word.
bool is_used(std::string_view ptx, std::string_view symbol) {
  const auto is_word_part = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c == '$'; };
  for (std::size_t at = 1; (at = ptx.find(symbol, at)) != std::string_view::npos; ++at) {
    if (&ptx[at] != symbol.data() && !is_word_part(ptx[at - 1]) && ptx[at - 1] != '.' && ptx[at - 1] != '%' &&
        at + symbol.size() < ptx.size() && !is_word_part(ptx[at + symbol.size()]))
      return true;
  }
  return false;
}

}  // namespace

/// PTX declares a variable as `.visible .global .align 4 .u32 name = 5;`, or with `.const`.
std::vector<ptx_variable> variables_in(std::string_view ptx) {
  constexpr auto npos = std::string_view::npos;
  std::vector<ptx_variable> variables;
  for (std::size_t at = 0; (at = ptx.find("\n.", at)) != npos;) {
    ++at;
    const std::string_view line = ptx.substr(at, ptx.find('\n', at) - at);
    const std::size_t space = std::min(line.find(".const "), line.find(".global "));
    if (space == npos) continue;
    const std::size_t end = line.find_last_not_of(' ', line.find_first_of("[=;") - 1) + 1,
                      start = line.rfind(' ', end - 1) + 1;
    const std::string_view symbol = line.substr(start, end - start);
    variables.push_back({std::string(symbol), std::string(line.substr(0, space == 0 ? 0 : line.find(' '))),
                         space == line.find(".const "), is_used(ptx, symbol), line});
  }
  return variables;
}

std::string remove_unused_arrays(std::string_view ptx, std::string_view entry) {
  constexpr std::int64_t min_bytes_to_remove = 64 << 10;
  std::string kept;
  const char* copied = ptx.data();
  for (const ptx_variable& each : variables_in(ptx)) {
    const std::size_t bracket = each.line.find('[');
    if (each.is_used || each.symbol == entry || bracket == std::string_view::npos ||
        std::atoll(each.line.data() + bracket + 1) < min_bytes_to_remove)
      continue;
    kept.append(copied, each.line.data());
    copied = each.line.data() + each.line.size();
  }
  return kept.append(copied, ptx.data() + ptx.size());
}

std::string split_chained_min_max(std::string_view ptx) {
  const std::vector<ptx_instruction> code = min_max_and_copies(ptx);
  const std::set<std::string_view> feed_min = registers_feeding(code, "min."),
                                   feed_max = registers_feeding(code, "max.");
  std::string repaired;
  const char* copied = ptx.data();
  for (const ptx_instruction& each : code) {
    const bool is_max = each.opcode.starts_with("max.");
    const std::string_view type = each.opcode.substr(3);
    if (!each.is_signed_min_max() || (type != ".s32" && type != ".s16") || each.is_predicated ||
        !(is_max ? feed_max : feed_min).contains(each.operands[0]))
      continue;
    // The `selp` is untyped, since ptxas would turn a signed one back into a min or max.
    const std::string inputs = concat(each.operands[1], ", ", each.operands[2]);
    repaired += concat(std::string_view(copied, each.text.data()), "{.reg .pred cupric_first; setp.",
                       is_max ? "gt" : "lt", type, " cupric_first, ", inputs, "; selp.b", type.substr(2), ' ',
                       each.operands[0], ", ", inputs, ", cupric_first;}");
    copied = each.text.data() + each.text.size() + 1;
  }
  return concat(repaired, std::string_view(copied, ptx.data() + ptx.size()));
}

}  // namespace cupric::detail::jit
