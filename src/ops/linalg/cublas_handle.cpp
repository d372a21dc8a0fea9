#include "ops/linalg/cublas_handle.hpp"

#include <algorithm>

#include "base/lock.hpp"
#include "cupric/handles.hpp"
#include "ops/libraries/handles.hpp"
#include "ops/operands.hpp"

namespace cupric::detail::vendor::dense {
namespace {

constexpr handle_kind cublas_kind{cublas::cublasCreate_v2, cublas::cublasDestroy_v2,
                                  cublas::cublasSetStream_v2};

/// Each stream has its own, so that their products overlap. It is an ordinary array, so a graph that uses
/// it keeps it, and it is safe to drop.
const handle& workspace_of(detail::stream& on) {
  constexpr std::size_t most_kept = 8;
  static auto& recent = *new std::vector<std::pair<const detail::stream*, handle>>;
  const auto known =
      std::find_if(recent.rbegin(), recent.rend(), [&](const auto& kept) { return kept.first == &on; });
  if (known != recent.rend()) {
    std::rotate(recent.rbegin(), known, known + 1);
    return recent.back().second;
  }
  if (recent.size() == most_kept) recent.erase(recent.begin());
  // The sizes that NVIDIA recommends.
  const device gpu = on.gpu().place();
  const int bytes = gpu.capability().major >= 9 ? 32 << 20 : 4 << 20;
  return recent.emplace_back(&on, fresh(dtype::uint8, bytes, gpu)).second;
}

}  // namespace

void* cublas_for(session& on) {
  kept_handle& kept = on.library_handle(cublas_kind);
  const library_lock lock;
  const handle& room = workspace_of(on.stream());
  if (void* workspace = on.scratch(room); workspace != kept.workspace) {
    cublas::cublasSetMathMode(kept.native, cublas::sums_stay_wide);
    cublas::cublasSetWorkspace_v2(kept.native, workspace, room->size);
    kept.workspace = workspace;
  }
  return kept.native;
}

const void* blas_scale(dtype type, bool is_one) {
  // A real number is the first half of a complex one.
  static constexpr std::complex<float> narrow[] = {0, 1};
  static constexpr std::complex<double> wide[] = {0, 1};
  return real_part(type) == dtype::float64 ? static_cast<const void*>(&wide[is_one]) : &narrow[is_one];
}

}  // namespace cupric::detail::vendor::dense

cublasContext* cupric::cublas_handle() {
  return static_cast<cublasContext*>(
      detail::vendor::handle_for_user(detail::vendor::dense::cublas_kind, "cuBLAS"));
}
