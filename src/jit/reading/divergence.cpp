#include "jit/reading/divergence.hpp"

namespace cupric::detail::jit::reading {
namespace {

enum class verdict { harmless, needs_one_core, diverges };

words without_qualifiers(word_span code) {
  words kept;
  for (std::size_t at = 0; at < code.size(); ++at) {
    const bool has_next = at + 1 < code.size();
    if (has_next && code[at + 1] == "(" && takes_parentheses(code[at]) && code[at] != "decltype") {
      at = past_group(code, at + 1) - 1;
    } else if (has_next && code[at] == "[" && code[at + 1] == "[") {
      at = past_group(code, at) - 1;
    } else if (has_next && code[at] == "extern" && code[at + 1].kind == token::literal) {
      ++at;
    } else if (!is_any(code[at], {"__host__", "__device__", "__global__", "__constant__", "__managed__",
                                  "__forceinline__", "__noinline__", "__inline__", "__inline", "inline",
                                  "static", "const", "constexpr", "noexcept", "__restrict__", "__restrict",
                                  "__grid_constant__"})) {
      kept.push_back(code[at]);
    }
  }
  return kept;
}

/// Whether each statement is a check, a message, a hint, or starts with one of `also_allowed`.
bool computes_nothing(word_span code, std::initializer_list<std::string_view> also_allowed = {}) {
  for (std::size_t at = 0; at < code.size();) {
    const word_span rest = code.subspan(at);
    const bool has_group = rest.size() > 1 && rest[1] == "(";
    if (is_any(rest[0], {"if", "while"}) && has_group) {
      const word_span condition = inside_group(rest, 1);
      if (rest[0] == "while" && !(condition.size() == 1 && is_any(condition[0], {"0", "false"})))
        return false;
      at += past_group(rest, 1);
    } else if (is_any(rest[0], {";", "{", "}", "do", "else", "std", "cupric", "cu", "::"})) {
      ++at;
    } else {
      const word_span statement = rest.first(std::ranges::find(rest, ";", &word::text) - rest.begin());
      const bool is_discarded =
          is_any(rest[0], {"(", "static_cast"}) &&
          has_any(statement.first(std::min<std::size_t>(statement.size(), 3)), {"void"}) &&
          !has_any(statement, {"="});
      if (!is_discarded && !is_any(rest[0], also_allowed) &&
          !is_any(rest[0], {"assert", "printf", "fprintf", "puts", "cout", "cerr", "using", "namespace",
                            "__builtin_assume", "__builtin_prefetch", "__builtin_unreachable"}))
        return false;
      at += statement.size();
    }
  }
  return true;
}

bool is_constant(word_span code) {
  return std::ranges::all_of(code, [](const word& each) {
    return !each.is_identifier() || is_any(each, {"true", "false", "nullptr", "return"});
  });
}

/// It ends by returning a constant, and does nothing else.
bool is_stub(word_span code) {
  const auto found = std::ranges::find(code, "return", &word::text);
  return found != code.end() && computes_nothing({code.begin(), found}) && is_constant({found, code.end()});
}

bool is_atomic(std::string_view name) { return name.find("atomic") != std::string_view::npos; }

/// It shows that the code knows itself to be one thread of many.
bool is_about_threads(std::string_view name) {
  const auto has = [&](std::string_view part) { return name.find(part) != std::string_view::npos; };
  return name == "threadIdx" || name == "blockIdx" || name == "__activemask" || name.starts_with("__shfl") ||
         name.starts_with("__sync") || name.ends_with("_sync") || name == "sync" || name == "sync_grid" ||
         name == "warp_shuffle" ||
         ((name.starts_with("warp_") || name.starts_with("block_")) && (has("_reduce") || has("_scan")));
}

class judge {
 public:
  judge(const read_code& code, const outline& parts) : code_(code), parts_(parts) {}

  std::vector<divergence> run() {
    const auto& all = code_.differences;
    for (std::size_t index = 0; index < all.size(); ++index) {
      const difference *gpu_side = &all[index], *cpu_side = gpu_side;
      // `#ifdef X ... #endif #ifndef X ... #endif` is an `#else`.
      if (index + 1 < all.size() &&
          all[index + 1].position == all[index].position + all[index].on_cpu.size()) {
        const difference *first = &all[index], *second = &all[index + 1];
        if (first->on_gpu.empty()) std::swap(first, second);
        if (first->on_cpu.empty() && second->on_gpu.empty() && !first->on_gpu.empty() &&
            !second->on_cpu.empty())
          gpu_side = first, cpu_side = second, ++index;
      }
      consider(*gpu_side, *cpu_side);
    }
    return std::move(found_);
  }

 private:
  void consider(const difference& gpu_side, const difference& cpu_side) {
    const word_span on_gpu = gpu_side.on_gpu, on_cpu = cpu_side.on_cpu;
    if (have_same_text(without_qualifiers(on_gpu), without_qualifiers(on_cpu))) return;
    const definition* around = parts_.definition_at(cpu_side.position);
    const auto is_whole = [](word_span code) { return code.empty() || is_any(code.back(), {";", "}", "{"}); };
    const bool is_at_start = around && around->code.data() == code_.on_cpu.data() + cpu_side.position;
    if (around == nullptr || (is_at_start && is_whole(on_gpu) && is_whole(on_cpu)))
      return compare_definitions(gpu_side, cpu_side);
    add(gpu_side, around, compare(on_gpu, on_cpu, cpu_side, !cpu_side.macro.empty() || !around->is_function));
  }

  void add(const difference& cause, const definition* inside, verdict outcome) {
    if (outcome != verdict::harmless)
      found_.push_back(
          {.cause = &cause, .inside = inside, .needs_one_core = outcome == verdict::needs_one_core});
  }

  void compare_definitions(const difference& gpu_side, const difference& cpu_side) {
    const outline gpu_parts(gpu_side.on_gpu, parts_.class_at(cpu_side.position));
    const word* first = code_.on_cpu.data() + cpu_side.position;
    std::vector<const definition*> own, others;
    for (const definition& each : parts_.definitions()) {
      const bool is_own = each.code.data() >= first && each.code.data() < first + cpu_side.on_cpu.size();
      (is_own ? own : others).push_back(&each);
    }
    const auto has_namesake = [&](const definition& wanted) {
      return std::ranges::any_of(others, [&](const definition* each) {
        return std::ranges::find_first_of(each->known_as, wanted.known_as) != each->known_as.end();
      });
    };
    divergence lacking{.cause = &gpu_side};
    for (const definition& theirs : gpu_parts.definitions()) {
      const auto twin = std::ranges::find(own, theirs.known_as, &definition::known_as);
      if (twin == own.end()) {
        // Calls would quietly go to another overload, or a template would not be specialised.
        if (theirs.is_function ? !theirs.body.empty() : has_namesake(theirs))
          lacking.missing.push_back(theirs);
        continue;
      }
      const definition& ours = **twin;
      own.erase(twin);
      add(gpu_side, &ours,
          ours.is_function ? compare(theirs.body, ours.body, cpu_side, false)
                           : compare(value_of(theirs), value_of(ours), cpu_side, true));
    }
    if (!lacking.missing.empty()) found_.push_back(std::move(lacking));
    for (const definition* extra : own) {
      if (extra->is_device_only() && has_namesake(*extra) && !cpu_side.is_for_supported_gpu)
        add(cpu_side, extra, verdict::diverges);
    }
  }

  static word_span value_of(const definition& variable) {
    const auto equals = std::ranges::find(variable.code, "=", &word::text);
    return equals == variable.code.end() ? variable.code : word_span(equals, variable.code.end());
  }

  /// `is_setting` says that it is a macro or a constant, and not statements that the author wrote for the
  /// CPU.
  verdict compare(word_span gpu_code, word_span cpu_code, const difference& cpu_side, bool is_setting) const {
    const words on_gpu = without_qualifiers(gpu_code), on_cpu = without_qualifiers(cpu_code);
    const auto unless = [](bool is_harmless) { return is_harmless ? verdict::harmless : verdict::diverges; };
    if (have_same_text(on_gpu, on_cpu)) return verdict::harmless;
    const std::initializer_list<std::string_view> stops{"gpu_only", "__trap", "abort", "throw"};
    if (has_any(on_cpu, stops) && (!computes_nothing(on_gpu) || computes_nothing(on_cpu, stops)))
      return verdict::harmless;
    if (computes_nothing(on_gpu))
      return unless(
          computes_nothing(on_cpu, {"__syncthreads", "__syncwarp", "__threadfence", "__threadfence_block"}));
    if (computes_nothing(on_cpu) || (is_stub(on_cpu) && !is_stub(on_gpu))) return verdict::diverges;
    if (is_setting && is_constant(on_cpu))
      return unless(cpu_side.is_for_supported_gpu && is_constant(on_gpu));

    const names gpu_names = parts_.used_by({on_gpu}).identifiers,
                cpu_names = parts_.used_by({on_cpu}).identifiers;
    const auto only_gpu_has = [&](auto test) {
      return std::ranges::any_of(gpu_names, test) && std::ranges::none_of(cpu_names, test);
    };
    // The CPU's version is for a host that works alone.
    if (only_gpu_has(is_about_threads) && std::ranges::none_of(cpu_names, is_atomic))
      return verdict::diverges;
    // No GPU runs this branch any more, so nothing says that it still agrees with the other.
    if (cpu_side.is_for_obsolete_gpu && !cpu_side.is_for_supported_gpu &&
        !only_gpu_has([](std::string_view name) { return name == "__ldg"; }))
      return verdict::diverges;
    return only_gpu_has(is_atomic) ? verdict::needs_one_core : verdict::harmless;
  }

  const read_code& code_;
  const outline& parts_;
  std::vector<divergence> found_;
};

/// The manual's way to say that a kernel is only for a GPU.
bool guards_whole_kernel(const divergence& found) {
  return found.inside && found.inside->is_kernel() && !found.cause->is_for_obsolete_gpu &&
         found.inside->body.size() == 2;
}

bool is_only_for_devices(const divergence& found) {
  if (found.inside) {
    const bool is_whole = has_any(found.cause->on_gpu, {"__host__"});
    return found.inside->is_device_only() && !is_whole;
  }
  // Definitions behind `__CUDACC__` are there to be kept from the host's compiler.
  return found.cause->is_for_obsolete_gpu && !found.cause->gpu_defines && found.cause->on_cpu.empty() &&
         !has_any(found.cause->on_gpu, {"__host__"}) &&
         std::ranges::all_of(found.missing, &definition::is_device_only);
}

}  // namespace

bool divergence::affects(const outline::usage& used) const {
  if (inside) return used.definitions.contains(inside);
  return std::ranges::any_of(missing, [&](const definition& each) { return used.reaches(each); });
}

std::vector<divergence> divergences_of(const read_code& code, const outline& parts) {
  return judge(code, parts).run();
}

chosen_branches branches_to_share(const read_code& code, const outline& parts) {
  chosen_branches chosen;
  const std::vector<divergence> all = divergences_of(code, parts);
  for (const divergence& each : all) {
    if (each.cause->macro.empty() && is_only_for_devices(each) && !guards_whole_kernel(each))
      chosen.emplace(each.cause->where, each.cause->gpu_branch);
  }
  // What a file defines for older cards, such as `atomicAdd` of doubles, the CPU has built in.
  for (const difference& each : code.differences) {
    const outline fallbacks(each.on_cpu);
    if (each.macro.empty() && each.is_for_obsolete_gpu && each.on_gpu.empty() && !each.on_cpu.empty() &&
        std::ranges::all_of(fallbacks.definitions(), &definition::is_device_only))
      chosen.emplace(each.where, each.gpu_branch);
  }
  // The chosen branches may need the headers that the same architectures include.
  for (const difference& each : code.differences) {
    const bool only_includes =
        each.gpu_includes && !each.gpu_defines && each.on_gpu.empty() && each.on_cpu.empty();
    const bool is_needed =
        std::ranges::any_of(chosen, [&](const auto& entry) { return entry.first.file == each.where.file; });
    if (only_includes && each.tests_architecture && is_needed) chosen.emplace(each.where, each.gpu_branch);
  }
  return chosen;
}

}  // namespace cupric::detail::jit::reading
