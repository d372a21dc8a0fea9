// The distances between two tiles of points. They are computed in double, so those of floats stay in range.
#pragma once

#include "cpu/simd/metrics.hpp"
#include "cpu/simd/reductions.hpp"

namespace cupric::detail::cpu::CUPRIC_INSTRUCTIONS {

template <class Metric, class T, class = std::make_index_sequence<Metric::totals>>
class distance_tile;

template <class Metric, class T, std::size_t... Total>
class distance_tile<Metric, T, std::index_sequence<Total...>> {
 public:
  static void run(const distance_job& given) {
    distance_tile tile(given);
    given.coordinates < fewest_along ? tile.run_across() : tile.run_along();
  }

 private:
  using vector = metrics::doubles;
  using reducer = typename Metric::reducer;
  using numbers = metrics::several<double, Metric::totals>;
  static constexpr int lanes = lanes_of<double>, max_columns = distance_job::max_columns;
  /// Every instruction set keeps the same number of partial totals, so that all give the same bits.
  static constexpr int partials = 8;
  /// With fewer coordinates, joining a vector's lanes takes longer than filling them.
  static constexpr int fewest_along = 32;

  explicit distance_tile(const distance_job& job) : job_(job) {}

  const T* row_point(int row) const {
    return static_cast<const T*>(job_.row_points) + row * job_.coordinates;
  }
  const T* column_point(int column) const {
    return static_cast<const T*>(job_.column_points) + column * job_.coordinates;
  }

  /// Each lane has a column's point.
  void run_across() {
    const int coordinates = static_cast<int>(job_.coordinates), columns = job_.columns;
    // The extra cache line keeps the lines from all falling in the same sets.
    alignas(64) double transposed[fewest_along][max_columns + 8];
    for (int k = 0; k < coordinates; ++k) {
      store(&transposed[k][(columns - 1) / lanes * lanes], vector{});
#pragma GCC unroll 4
      for (int column = 0; column < columns; ++column) transposed[k][column] = column_point(column)[k];
    }
    for (int row = 0; row < job_.rows; ++row) {
      const T* u = row_point(row);
      const auto total_columns = [&]<int Vectors>(int first) __attribute__((always_inline)) {
        vector totals[Metric::totals][Vectors] = {};
        for (int k = 0; k < coordinates; ++k) {
          const vector coordinate = static_cast<double>(u[k]) - vector{};
#pragma GCC unroll 4
          for (int j = 0; j < Vectors; ++j)
            add_terms(totals, j, coordinate, load<vector>(&transposed[k][first + j * lanes]));
        }
#pragma GCC unroll 4
        for (int j = 0; j < Vectors; ++j) (store(&totals_[Total][first + j * lanes], totals[Total][j]), ...);
      };
      int column = 0;
      for (; column + 4 * lanes <= columns; column += 4 * lanes) total_columns.template operator()<4>(column);
      for (; column < columns; column += lanes) total_columns.template operator()<1>(column);
      finish_row(row);
    }
  }

  /// The lanes have neighbouring coordinates of one pair.
  void run_along() {
    for (int row = 0; row < job_.rows; ++row) {
      const T* u = row_point(row);
      for (int column = 0; column < job_.columns; ++column) {
        const T* v = column_point(column);
        const numbers found = job_.coordinates <= longest_run ? totals_of_run(u, v, job_.coordinates)
                                                              : pairwise_totals(u, v, job_.coordinates);
        ((totals_[Total][column] = found.at[Total]), ...);
      }
      finish_row(row);
    }
  }

  template <int Vectors>
  static CUPRIC_INLINE void add_terms(vector (&totals)[Metric::totals][Vectors], int j, vector u, vector v) {
    const auto terms = Metric::terms(u, v);
    ((totals[Total][j] = combine_lanes<reducer>(totals[Total][j], terms.at[Total])), ...);
  }

  static CUPRIC_INLINE numbers totals_of_run(const T* u, const T* v, std::int64_t count) {
    constexpr int vectors = partials / lanes;
    static constexpr zeros_then_ones<double> tail_mask;
    vector totals[Metric::totals][vectors] = {};
    const std::int64_t last = count - partials;
    for (std::int64_t k = 0; k <= last; k += partials) {
#pragma GCC unroll 4
      for (int j = 0; j < vectors; ++j)
        add_terms(totals, j, widened<double>(u + k + j * lanes), widened<double>(v + k + j * lanes));
    }
    if (const std::int64_t left_over = count % partials) {
      // The last load overlaps the one before.
#pragma GCC unroll 4
      for (int j = 0; j < vectors; ++j) {
        const auto is_new =
            load<vector>(tail_mask.values + shortest_run - partials + left_over + j * lanes) > 0;
        add_terms(totals, j, is_new ? widened<double>(u + last + j * lanes) : vector{},
                  is_new ? widened<double>(v + last + j * lanes) : vector{});
      }
    }
    return {{total_of_vectors<reducer>(totals[Total])...}};
  }

  static numbers pairwise_totals(const T* u, const T* v, std::int64_t count) {
    if (count <= longest_run) return totals_of_run(u, v, count);
    const std::int64_t half = count / (2 * partials) * partials;
    const numbers first = pairwise_totals(u, v, half),
                  second = pairwise_totals(u + half, v + half, count - half);
    return {{reducer::combine(first.at[Total], second.at[Total])...}};
  }

  CUPRIC_INLINE void finish_row(int row) const {
    T* const out = static_cast<T*>(job_.out) + row * job_.out_pitch;
    const int columns = job_.columns;
    [[maybe_unused]] const auto coordinates = static_cast<double>(job_.coordinates);
#pragma omp simd
    for (int column = 0; column < columns; ++column) {
      const double distance = Metric::distance(totals_[Total][column]...);
      if constexpr (requires { Metric::is_mean; }) {
        out[column] = static_cast<T>(distance / coordinates);
      } else {
        out[column] = static_cast<T>(math::is_nan(distance) ? plain_nan<double> : distance);
      }
    }
    if constexpr (std::is_same_v<T, double> && requires { &Metric::leaves_range; }) {
      std::int64_t doubtful = 0;
#pragma omp simd reduction(+ : doubtful)
      for (int column = 0; column < columns; ++column)
        doubtful += Metric::leaves_range(totals_[Total][column]...) ? 1 : 0;
      for (int column = 0; doubtful > 0 && column < columns; ++column) {
        if (!Metric::leaves_range(totals_[Total][column]...)) continue;
        out[column] = Metric::scaled_distance(row_point(row), column_point(column), job_.coordinates,
                                              totals_[Total][column]...);
        --doubtful;
      }
    }
  }

  const distance_job job_;
  /// Of one row.
  alignas(64) double totals_[Metric::totals][max_columns];
};

template <class T>
constexpr distance_loops distance_loops_of{
    distance_tile<metrics::euclidean, T>::run, distance_tile<metrics::sqeuclidean, T>::run,
    distance_tile<metrics::cityblock, T>::run, distance_tile<metrics::chebyshev, T>::run,
    distance_tile<metrics::cosine, T>::run,    distance_tile<metrics::hamming, T>::run,
    distance_tile<metrics::jaccard, T>::run,   distance_tile<metrics::canberra, T>::run,
    distance_tile<metrics::braycurtis, T>::run};

}  // namespace cupric::detail::cpu::CUPRIC_INSTRUCTIONS
