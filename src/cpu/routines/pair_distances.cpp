// Distances between all pairs of points, in tiles whose points stay in the cache.
#include "cpu/interpreter/loops.hpp"
#include "cpu/routines/routines.hpp"
#include "cpu/thread_pool.hpp"
#include "cupric/spatial.hpp"

namespace cupric::detail::cpu {
namespace {

distance_loop distance_loop_for(spatial::metric metric, dtype type) {
  const distance_loops& all = loops().distances[static_cast<int>(type)];
  switch (metric) {
    case spatial::metric::euclidean: return all.euclidean;
    case spatial::metric::sqeuclidean: return all.sqeuclidean;
    case spatial::metric::cityblock: return all.cityblock;
    case spatial::metric::chebyshev: return all.chebyshev;
    case spatial::metric::cosine: return all.cosine;
    case spatial::metric::hamming: return all.hamming;
    case spatial::metric::jaccard: return all.jaccard;
    case spatial::metric::canberra: return all.canberra;
    case spatial::metric::braycurtis: return all.braycurtis;
    default: return nullptr;
  }
}

}  // namespace

bool supports(const primitives::pair_distances& op) {
  return distance_loop_for(op.metric, dtype::float64) != nullptr;
}

void run(const primitives::pair_distances& op, routine_call& call) {
  constexpr std::int64_t cached_bytes = 128 << 10, most_rows = 64;
  const node &a = call.input(0), &b = call.input(1);
  const std::int64_t rows = a.extents[0], columns = b.extents[0], coordinates = a.extents[1],
                     size = byte_size(a.type), point_bytes = coordinates * size;
  const std::int64_t width = std::min({columns, divide_up(cached_bytes, point_bytes),
                                       std::int64_t{distance_job::max_columns}}),
                     height = std::min(rows, most_rows), across = divide_up(columns, width);
  const distance_loop run_tile = distance_loop_for(op.metric, a.type);
  for_each_item(
      divide_up(rows, height) * across, divide_up(4 * elements_per_task, height * width * coordinates),
      [] { return 0; },
      [&](int /*state*/, std::int64_t item) {
        const std::int64_t row = item / across * height, column = item % across * width;
        run_tile({call.output(0).first_element() + (row * columns + column) * size, columns,
                  a.first_element() + row * point_bytes, b.first_element() + column * point_bytes,
                  static_cast<int>(std::min(height, rows - row)),
                  static_cast<int>(std::min(width, columns - column)), coordinates});
      });
}

}  // namespace cupric::detail::cpu
