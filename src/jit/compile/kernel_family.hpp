// Hand-written kernels that come in a few forms. Use this under the library lock.
#pragma once

#include <algorithm>
#include <map>
#include <set>
#include <span>
#include <vector>

#include "jit/compile/module.hpp"

namespace cupric::detail::jit {

/// A `Form` is ordered, and holds all that `Write` needs to give a kernel's program.
template <class Form, program (*Write)(const Form&)>
class kernel_family {
 public:
  /// If it is new, the kernels that `follow` are compiled beside it.
  static loaded_kernel& on(gpu_context& gpu, const Form& form, std::span<const Form> follow = {}) {
    static auto& of_each_gpu = *new std::map<int, std::map<Form, loaded_kernel>>;
    auto& loaded = of_each_gpu[gpu.place().index()];
    if (const auto known = loaded.find(form); known != loaded.end()) return known->second;
    const auto [forms, programs] = not_among(loaded, form, follow);
    std::vector<binary> built = build_together_for_card(gpu.place().index(), programs);
    for (std::size_t index = 0; index < forms.size(); ++index) {
      const loaded_module module(gpu, std::move(built[index]), programs[index].name);
      loaded.try_emplace(forms[index], gpu, module, "", programs[index]);
    }
    return loaded.at(form);
  }

  /// Under `CUPRIC_VERIFY`, compiles what `on` would.
  static void verify(const Form& form, std::span<const Form> follow = {}) {
    const toolkit::compiler* compiler = verifying_compiler();
    if (compiler == nullptr) return;
    static auto& verified = *new std::set<Form>;
    const auto [forms, programs] = not_among(verified, form, follow);
    build_together(*compiler, programs);
    verified.insert(forms.begin(), forms.end());
  }

 private:
  static auto not_among(const auto& known, const Form& first, std::span<const Form> follow) {
    std::vector<Form> forms{first};
    std::ranges::remove_copy(follow, std::back_inserter(forms), first);
    std::erase_if(forms, [&](const Form& form) { return known.contains(form); });
    std::vector<program> programs;
    programs.reserve(forms.size());
    for (const Form& form : forms) programs.push_back(Write(form));
    return std::pair(std::move(forms), std::move(programs));
  }
};

}  // namespace cupric::detail::jit
