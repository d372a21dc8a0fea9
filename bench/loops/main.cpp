// Times loops as a user would first write them, and prints a JSON line for each.
//
// usage: cupric_loop_bench [--small] [--runs N] [--list] [--floors] [WORKLOAD ...]
//
// A time is the median of N runs, after one that compiles. --small checks each answer at a small size. --list
// prints the rows and their sizes, for twins.py. --floors runs the loops that have a floor instead of twins,
// and times one step.
#include "loops.hpp"

namespace bench {
namespace {

struct size {
  index_t n;
  int steps;
};

struct loop {
  const char* name;
  answer (*run)(problem&);
  size full, small;
  /// What NumPy gives at the small size.
  double small_checksum;
  /// How far, relatively, checksums may differ by rounding.
  double tolerance = 1e-9;
  const char* peer = "cupric";
};

constexpr double in_float = 1e-4;

// A name is that of the twins, and may add "_large".
constexpr loop loops[] = {
    {"jacobi_1d", jacobi_1d, {1000, 2000}, {50, 3}, 0.289200296168},
    {"jacobi_1d_large", jacobi_1d, {100'000'000, 10}, {5000, 2}, 0.384152984368},
    {"jacobi_2d", jacobi_2d, {256, 2000}, {20, 4}, 0.4188582, in_float},
    {"jacobi_2d_large", jacobi_2d, {16384, 20}, {70, 3}, 0.3854534, in_float},
    {"jacobi_3d", jacobi_3d, {40, 500}, {8, 2}, 0.438649852703},
    {"jacobi_3d_large", jacobi_3d, {400, 10}, {20, 2}, 0.403474976359},
    {"red_black", red_black, {1024, 250}, {20, 3}, 0.386639894849},
    {"fdtd", fdtd, {1000, 500}, {20, 5}, 0.624702, in_float},
    {"wave", wave, {4096, 120}, {20, 6}, 0.4685859, in_float},
    {"life", life, {2048, 300}, {20, 4}, 0.37543125},
    {"multigrid", multigrid, {1025, 10}, {9, 2}, 0.000343181990244},
    {"cavity", cavity, {101, 40}, {17, 4}, 0.00224055824431},
    {"channel", channel, {128, 50}, {16, 3}, 0.00126647820238},
    {"shallow_water", shallow_water, {100'000, 400}, {100, 5}, 0.391944600895},
    {"boltzmann", boltzmann, {512, 60}, {16, 3}, 0.003679229, in_float},
    {"adi", adi, {256, 3}, {10, 2}, 0.071068421604},
    {"tridiagonal", tridiagonal, {16384, 1000}, {16, 10}, 0.0296326599689},
    {"triangular_solve", triangular_solve, {2000, 0}, {10, 0}, 0.0120226180634},
    {"gram_schmidt", gram_schmidt, {500, 0}, {8, 0}, 0.0470350734342},
    {"lu", lu, {1500, 0}, {10, 0}, 5.20878832798},
    {"cholesky", cholesky, {1000, 0}, {10, 0}, 0.994603289119},
    {"levinson_durbin", levinson_durbin, {1000, 0}, {10, 0}, 0.0196660427527},
    {"floyd_warshall", floyd_warshall, {2000, 0}, {12, 0}, 676878.943625},
    {"knapsack", knapsack, {50'000, 2000}, {300, 10}, 34567.8456111},
    // Rounding decides when the points nearest the edge of the set escape.
    {"mandelbrot", mandelbrot, {1000, 100}, {21, 10}, 52.3332819144, 1e-4},
    {"n_body", n_body, {1000, 50}, {10, 3}, 0.000660536426152},
    {"sigma_clipping", sigma_clipping, {20'000'000, 20}, {1000, 3}, 1.92988800675},
    {"runge_kutta", runge_kutta, {1000, 300}, {20, 3}, 24.7493598329},
    {"runge_kutta_large", runge_kutta, {10'000'000, 20}, {5000, 2}, 31.1650359969},
    {"conjugate_gradient", conjugate_gradient, {2000, 200}, {30, 5}, 358.733120482},
    {"power_iteration", power_iteration, {4096, 300}, {20, 3}, 0.07615043, in_float},
    {"decode", decode, {256, 150}, {16, 4}, 0.4925152, in_float},
};

constexpr loop floors[] = {
    {"independent_statement", independent_statements, {1024, 20'000}, {16, 50}, 1.390548, in_float},
    {"independent_statement", independent_replayed, {1024, 20'000}, {16, 50}, 1.390548, in_float, "replayed"},
    {"dependent_statement", dependent_statements, {1024, 20'000}, {16, 50}, 2.101337, in_float},
    {"dependent_statement", dependent_replayed, {1024, 20'000}, {16, 50}, 2.101337, in_float, "replayed"},
    {"stencil_step", stencil_steps, {16384, 48}, {20, 4}, 0.4099418, in_float},
    {"stencil_step", copies, {16384, 48}, {20, 4}, 0.5015626, in_float, "copy"},
    {"leapfrog_step", leapfrog_steps, {8192, 60}, {20, 4}, 0.5165114, in_float},
    {"leapfrog_step", copies, {8192, 60}, {20, 4}, 0.5015626, in_float, "copy"},
    {"boltzmann_where", boltzmann_with_where, {1024, 40}, {16, 3}, 0.003679229, in_float},
    {"boltzmann_where", boltzmann_by_hand, {1024, 40}, {16, 3}, 0.003679229, in_float, "hand kernel"},
    {"boltzmann_masks", boltzmann, {1024, 40}, {16, 3}, 0.003679229, in_float},
    {"boltzmann_masks", boltzmann_by_hand, {1024, 40}, {16, 3}, 0.003679229, in_float, "hand kernel"},
};

struct options {
  bool small = false, list = false, floors = false;
  int runs = 3;
  std::vector<std::string_view> names;
};

/// The mean square, weighted so that it also depends on where each value is.
double checksum_of(const answer& result) {
  const doubles flat = cu::reshape(cu::eval(result), -1);
  return cu::mean(flat * flat * (1 + cu::arange<double>(flat.size()) / flat.size())).item();
}

void report(const loop& row, const options& chosen) {
  const size at = chosen.small ? row.small : row.full;
  if (chosen.list) {
    std::printf("{\"workload\": \"%s\", \"n\": %td, \"steps\": %d}\n", row.name,
                static_cast<std::ptrdiff_t>(at.n), at.steps);
    return;
  }
  std::vector<double> times;
  double checksum = 0;
  for (int run = 0; run <= chosen.runs; ++run) {
    problem p{at.n, at.steps};
    const answer result = row.run(p);
    times.push_back(p.seconds());
    if (run == chosen.runs) checksum = checksum_of(result);
  }
  const double first = times[0];
  if (chosen.runs > 0) times.erase(times.begin());
  std::ranges::sort(times);
  std::printf(R"({"peer": "%s", "workload": "%s", "us": %.3f, "first_call_ms": %.0f, "checksum": %.15g, )"
              R"("tolerance": %g, "device": "%s"})"
              "\n",
              row.peer, row.name, times[times.size() / 2] * 1e6 / (chosen.floors ? at.steps : 1), first * 1e3,
              checksum, row.tolerance, cu::current_device().name().c_str());
  std::fflush(stdout);
  if (chosen.small) require_close(checksum / row.small_checksum, 1, row.tolerance);
}

options parse(int argc, char** argv) {
  options chosen;
  for (int i = 1; i < argc; ++i) {
    const std::string_view word = argv[i];
    if (word == "--small") {
      chosen.small = true;
    } else if (word == "--list") {
      chosen.list = true;
    } else if (word == "--floors") {
      chosen.floors = true;
    } else if (word == "--runs" && i + 1 < argc) {
      chosen.runs = std::max(0, std::atoi(argv[++i]));
    } else {
      chosen.names.push_back(word);
    }
  }
  return chosen;
}

int run(const options& chosen) {
  const std::span<const loop> rows = chosen.floors ? std::span<const loop>(floors) : loops;
  for (const std::string_view name : chosen.names) {
    if (std::ranges::find(rows, name, &loop::name) != rows.end()) continue;
    std::fprintf(stderr, "%s is neither an option nor a workload; --list names the workloads\n",
                 std::string(name).c_str());
    return 2;
  }
  int status = 0;
  for (const loop& row : rows) {
    if (!chosen.names.empty() && std::ranges::count(chosen.names, row.name) == 0) continue;
    try {
      report(row, chosen);
    } catch (const std::exception& failure) {
      std::fprintf(stderr, "%s: %s\n", row.name, failure.what());
      status = 1;
    }
  }
  return status;
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) { return bench::run(bench::parse(argc, argv)); }
