#include "toolkit/shipped.hpp"

#include "base/library_info.hpp"
#include "base/os/files.hpp"
#include "base/os/host.hpp"
#include "base/text.hpp"
#include "base/threads/process_state.hpp"
#include "cupric/error.hpp"
#include "toolkit/discover/driver.hpp"

namespace cupric::detail::toolkit {
namespace {

// A set is the folder kernels-v1/sm_90-cuda13-cupric0.2.0.
constexpr std::string_view format_folder = "/kernels-v1/", cuda_mark = "cuda", library_mark = "cupric";

/// The kernels that came with this program.
struct shipped_kernels {
  std::optional<std::string> named = this_machine().variable("CUPRIC_SHIPPED_DIR");
  std::string root = named ? this_machine().normalize_path(*named) : os::program_path() + ".kernels";
  std::vector<shipped_set> sets = shipped_sets_in(root);
};

const shipped_kernels& own_shipped_kernels() { return process_state<shipped_kernels>(); }

std::string machine_target(int index) { return target_name("sm", driver().cards.at(index).capability); }

bool loads_on_card(const shipped_set& set, int index) {
  return set.target == machine_target(index) && set.cuda_major <= driver().version.value_or(release{}).major;
}

bool has_kernels_for_card(int index) {
  return std::ranges::any_of(own_shipped_kernels().sets, [&](const shipped_set& set) {
    return loads_on_card(set, index) && set.library_version == library_version();
  });
}

/// Empty if the program came with no kernels.
std::string why_not_shipped(int index, const std::string& kernel) {
  const auto& [named, root, sets] = own_shipped_kernels();
  if (sets.empty())
    return named ? concat("CUPRIC_SHIPPED_DIR is ", root, ", where `cupric precompile` put no kernels") : "";
  if (has_kernels_for_card(index)) {
    return concat(
        "the kernels in ", root, " lack ", kernel,
        ", which `cupric precompile` adds if its run reaches that statement with arrays like these");
  }
  strings offered;
  for (const shipped_set& set : sets)
    offered.push_back(concat(set.target, " (CUDA ", set.cuda_major, ", cupric ", set.library_version, ')'));
  return concat("the kernels in ", root, " are for ", join(offered, " and "), ", but this is ",
                machine_target(index), " with a driver for CUDA ", driver().version.value_or(release{}).major,
                " and cupric ", library_version(), ", for which `cupric precompile --arch ",
                machine_target(index), "` makes them");
}

}  // namespace

std::vector<shipped_set> shipped_sets_in(const std::string& root) {
  strings names = os::folder_entries(concat(root, format_folder));
  std::ranges::sort(names);
  std::vector<shipped_set> sets;
  for (const std::string& name : names) {
    const strings fields = split(name, '-');
    if (fields.size() != 3 || !fields[1].starts_with(cuda_mark) || !fields[2].starts_with(library_mark))
      continue;
    const std::vector<int> cuda = leading_numbers(fields[1].substr(cuda_mark.size()));
    if (!cuda.empty())
      sets.push_back(
          {concat(root, format_folder, name), fields[0], cuda[0], fields[2].substr(library_mark.size())});
  }
  return sets;
}

std::string shipped_folder_for(const std::string& root, const compiler& maker) {
  return concat(root, format_folder, maker.target, '-', cuda_mark, maker.version / 1000, '-', library_mark,
                library_version());
}

bool has_shipped_kernels() { return !own_shipped_kernels().sets.empty(); }

std::vector<shipped_set> shipped_sets_for_card(int index) {
  std::vector<shipped_set> sets = own_shipped_kernels().sets;
  std::erase_if(sets, [&](const shipped_set& set) { return !loads_on_card(set, index); });
  return sets;
}

void require_kernels_for_card(int index) {
  if (!has_kernels_for_card(index)) compiler_for_unshipped(index, "");
}

const compiler& compiler_for_unshipped(int index, const std::string& kernel) try {
  return compiler_for_card(index);
} catch (const toolkit_error& problem) {
  const std::string reason = why_not_shipped(index, kernel);
  if (reason.empty()) throw;
  throw toolkit_error(concat(reason, ". They cannot be compiled here, because ", problem.what()));
}

}  // namespace cupric::detail::toolkit
