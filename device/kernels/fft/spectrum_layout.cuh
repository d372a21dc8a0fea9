// What the host tells hermitian_edges.cuh. Both sides compile this header.
#pragma once

namespace cupric::detail::kernels {

/// Half spectra as `lines` of `bins`. Each spectrum has `planes` of `rows` lines.
struct spectrum_layout {
  long long lines, planes, rows, bins;
};

}  // namespace cupric::detail::kernels
