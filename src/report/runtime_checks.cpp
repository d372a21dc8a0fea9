#include "report/runtime_checks.hpp"

#include "base/os/folders.hpp"
#include "base/text.hpp"
#include "cupric/cupric.hpp"
#include "jit/compile/disk_cache.hpp"

namespace cupric::detail::report {

finding check_cache() try {
  constexpr std::uint64_t room_for_some_kernels = 4 << 20;
  const std::string without = ", so every run compiles its kernels again";
  const std::string cure = "set CUPRIC_CACHE_DIR to a folder that you can write, on a disk with room";
  const auto cache = jit::disk_cache::from_environment();
  const std::string folder = cache.folder();
  if (folder.empty()) return {"cache", status::note, "there is no home folder" + without, cure};
  if (!os::can_write_in(folder))
    return {"cache", status::note, concat(folder, " cannot be written", without), cure};

  const auto used = cache.measure();
  const auto free = os::free_bytes(folder);
  const std::string state = concat(folder, " holds ", used.entries, " kernels in ", format_bytes(used.bytes),
                                   " of ", format_bytes(cache.limit()), ", with ",
                                   free ? format_bytes(*free) : "an unknown amount", " free");
  if (free && *free < room_for_some_kernels) return {"cache", status::note, state + without, cure};
  return {"cache", status::ok, state};
} catch (const error& failure) {
  return from_message("cache", status::problem, failure.what());
}

finding check_kernel(std::optional<int> gpu) {
  const std::string where = gpu ? concat("gpu:", *gpu) : "the CPU";
  try {
    const device_scope on(gpu ? device::gpu(*gpu) : device::cpu());
    // The first n odd numbers add up to n squared.
    constexpr std::int64_t count = 100'000;
    const std::int64_t total = sum(2 * arange<std::int64_t>(count) + 1).item();
    if (total == count * count)
      return {"kernel", status::ok, concat("a fused sum ran on ", where, " and gave the right result")};
    return {"kernel", status::problem,
            concat("a sum on ", where, " gave ", total, " instead of ", count * count),
            "run `cupric cache clear`, and report a bug if it happens again"};
  } catch (const std::exception& failure) {
    return from_message("kernel", status::problem, concat("on ", where, ", ", failure.what()));
  }
}

}  // namespace cupric::detail::report
