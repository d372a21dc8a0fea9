// Queueing and merging change no bit of any result. Each seeded loop runs with the queue off, on, and always.
#include <algorithm>
#include <cupric/fft.hpp>
#include <cupric/linalg.hpp>
#include <random>

#include "api_checks.hpp"

CUPRIC_DEVICE_CODE(__global__ void queued_nudge(cu::span<float, 1> values, float by) {
  if (threadIdx.x < values.extent(0)) values(threadIdx.x) += by;
})

namespace cupric::test {
namespace {

using detail::queue_mode;
using bits = std::vector<std::string>;

template <class T>
void add_bits(bits& all, const array<T>& values) {
  const std::vector<T> host = values.to_vector();
  all.emplace_back(reinterpret_cast<const char*>(host.data()), host.size() * sizeof(T));
}

template <class T>
array<T> noise(const shape& extents, std::mt19937& numbers) {
  std::vector<T> values(count_of(extents));
  for (T& each : values) each = static_cast<T>(std::is_integral_v<T> ? numbers() % 100 : numbers() * 0x1p-32);
  return from_host(values, extents);
}

/// Gives how many steps were merged.
std::int64_t expect_same_bits(const std::function<bits()>& program) {
  const queue_mode usual = detail::set_queue_mode(queue_mode::off);
  const bits alone = program();
  const std::int64_t before = detail::current_statistics().steps_merged;
  for (const queue_mode mode : {queue_mode::always, queue_mode::on}) {
    detail::set_queue_mode(mode);
    const bits queued = program();
    for (std::size_t each = 0; each < alone.size(); ++each) {
      const auto same = std::ranges::mismatch(alone[each], queued.at(each)).in1 - alone[each].begin();
      EXPECT_EQ(same, alone[each].size()) << "result " << each << " in mode " << static_cast<int>(mode);
    }
  }
  detail::set_queue_mode(usual);
  return detail::current_statistics().steps_merged - before;
}

/// Loops that swap two grids, rotate three, or update them in place, with edges, coefficients and ranges.
template <class T>
class stencil_loop {
 public:
  stencil_loop(int rank, unsigned seed)
      : rank_(rank), numbers_(seed), reach_(rank < 3 && seed % 3 == 0 ? 2 : 1) {
    for (int axis = 0; axis < rank; ++axis) {
      const int least = rank == 1 ? 3000 : rank == 2 ? 200 : 48;
      extents_.push_back(least + 4 * pick(10) + (seed % 2 == 0 ? 0 : pick(4)));
    }
    for (int each = 0; each < 4; ++each) grids_.push_back(noise<T>(extents_, numbers_));
    weights_ = noise<T>(extents_[-1] - 2 * reach_, numbers_);
  }

  bits run(int kind) {
    const unsigned body = numbers_();
    for (int step = 0; step < 21; ++step) {
      numbers_.seed(body);
      if (kind == 0) relax(0, 1, step), std::swap(grids_[0], grids_[1]);
      if (kind == 1) relax(0, 1, step), set_edges(1, step), std::swap(grids_[0], grids_[1]);
      if (kind == 2) relax(0, 0, step);
      if (kind == 3)
        relax(0, 1, step, 2), std::rotate(grids_.begin(), grids_.begin() + 1, grids_.begin() + 3);
      if (kind == 4) relax(0, 1, step, 1), relax(1, 0, step, 0);
      if (kind == 5) relax(0, 1, step, 3), std::swap(grids_[0], grids_[1]);
      if (kind == 6) relax(0, 1, step), copy_edges(1), std::swap(grids_[0], grids_[1]);
      if (kind == 7)
        relax(0, 1, step, 2), copy_edges(1),
            std::rotate(grids_.begin(), grids_.begin() + 1, grids_.begin() + 3);
    }
    bits all;
    for (const array<T>& each : grids_) add_bits(all, each);
    return all;
  }

 private:
  int pick(int count) { return static_cast<int>(numbers_() % count); }

  view<T> part(int grid, const std::array<slice, 3>& at) const {
    return rank_ == 1   ? grids_[grid](at[0])
           : rank_ == 2 ? grids_[grid](at[0], at[1])
                        : grids_[grid](at[0], at[1], at[2]);
  }

  view<T> inner(int grid, const std::array<int, 3>& shift = {}) const {
    std::array<slice, 3> at;
    for (int axis = 0; axis < rank_; ++axis)
      at[axis] = {reach_ + shift[axis], extents_[axis] - reach_ + shift[axis]};
    return part(grid, at);
  }

  expr<T> neighbour(int grid) {
    std::array<int, 3> shift{};
    for (int axes = 1 + pick(4) / 3; axes > 0; --axes)
      shift[pick(rank_)] = (1 + pick(reach_)) * (2 * pick(2) - 1);
    return inner(grid, shift);
  }

  void relax(int from, int to, int step, int also = -1) {
    const auto with_neighbours = [&](const auto& self, int count) -> expr<T> {
      if (count == 0) return inner(from);
      const expr<T> fewer = self(self, count - 1);
      return fewer + neighbour(from);
    };
    const expr<T> total = with_neighbours(with_neighbours, 1 + pick(4));
    const T scale = static_cast<T>(std::is_integral_v<T> ? 3 + step : 0.2 + step / 1000.0);
    if (also >= 0) return inner(to).assign(total * scale - inner(also));
    pick(4) > 0 ? inner(to).assign(total * scale) : inner(to).assign(total * scale + weights_);
  }

  void set_edges(int grid, int step) {
    for (int edges = 1 + pick(3); edges > 0; --edges) {
      std::array<slice, 3> edge, beside;
      const int axis = pick(rank_), last = static_cast<int>(extents_[axis]) - 1, place = pick(2) * last;
      edge[axis] = {place, place + 1}, beside[axis] = place == 0 ? slice(1, 2) : slice(last - 1, last);
      pick(3) == 0 ? part(grid, edge).assign(part(grid, beside))
                   : part(grid, edge).fill(static_cast<T>(step));
    }
  }

  void copy_edges(int grid) {
    for (int axis = 0; axis < rank_; ++axis) {
      for (const int place : {0, static_cast<int>(extents_[axis]) - 1}) {
        const int source = place + (place == 0 ? 1 : -1) * (1 + pick(reach_));
        std::array<slice, 3> edge, inside;
        edge[axis] = {place, place + 1}, inside[axis] = {source, source + 1};
        part(grid, edge).assign(part(grid, inside));
      }
    }
  }

  int rank_;
  std::mt19937 numbers_;
  int reach_;
  shape extents_;
  std::vector<array<T>> grids_;
  array<T> weights_;
};

class QueuedStencils : public testing::TestWithParam<std::tuple<int, int>> {};

TEST_P(QueuedStencils, GiveTheSameBits) {
  NEEDS_GPU();
  const auto [rank, kind] = GetParam();
  std::int64_t merged = 0;
  for (int seed = kind; seed < kind + case_count(3); ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    const auto check = [&, rank = rank, kind = kind]<class T>(T) {
      merged +=
          expect_same_bits([&] { return stencil_loop<T>(rank, 10 * seed + rank + seed / 2).run(kind); });
    };
    seed % 3 == 0   ? check(0.F)
    : seed % 3 == 1 ? check(0.0)
    : seed % 2 == 0 ? check(0U)
                    : check(std::uint8_t{});
  }
  // In three dimensions, the other kinds keep too many planes.
  if (rank < 3 || kind == 0) {
    EXPECT_GT(merged, 0);
  }
}

INSTANTIATE_TEST_SUITE_P(RanksAndKinds, QueuedStencils,
                         testing::Combine(testing::Range(1, 4), testing::Range(0, 8)));

/// Grids of several types and sizes in turn, whose temporaries reuse each other's memory.
bits stencils_of_mixed_grids() {
  std::mt19937 numbers(1);
  const S inner(1, -1), before({}, -2), after(2, {});
  bits all;
  for (const int side : {128, 126, 130}) {
    array<float> narrow = noise<float>({side, side}, numbers);
    const array<double> wide = noise<double>({side, side}, numbers);
    narrow(9, 9) = NAN, narrow(60, 5) = INFINITY, wide(90, 90) = -std::nan("5");
    for (int turn = 0; turn < 12; ++turn) {
      narrow(inner, inner) =
          astype<float>(wide(before, inner) - wide(after, inner)) + narrow(inner, after) / 2;
      wide(inner, inner) = narrow(inner, before) / 4 - wide(inner, after);
      if (turn % 4 == 0) narrow = -narrow;
    }
    add_bits(all, narrow), add_bits(all, wide);
  }
  return all;
}

TEST(Queue, GivesTheSameBitsForMixedGridsWithNaNs) {
  NEEDS_GPU();
  expect_same_bits(stencils_of_mixed_grids);
}

/// Seeded element-wise statements over several types, with broadcasts, ranges, slices and new results.
bits elementwise_loop(unsigned seed) {
  std::mt19937 numbers(seed);
  const shape extents{300, 400 + seed % 2};
  std::vector<array<float>> x;
  x.reserve(3);
  while (x.size() < 3) x.push_back(noise<float>(extents, numbers));
  const array<double> wide = noise<double>(extents, numbers);
  const array<float> row = noise<float>(extents[1], numbers);
  const S part(7, 290), inner(1, -2);
  x[0](5, 5) = NAN;
  const std::mt19937 start = numbers;
  for (int turn = 0; turn < 8; ++turn) {
    numbers = start;
    for (int statement = 0; statement < 5; ++statement) {
      array<float>&a = x[numbers() % 3], &b = x[numbers() % 3];
      switch (numbers() % 7) {
        case 0: a += 0.01 * turn * b; break;
        case 1: a = -sin(b); break;
        case 2: a(S()) = where(a > b, row, a * b); break;
        case 3: wide += a, b -= astype<float>(wide / 100); break;
        case 4: a(part, inner) *= 0.5, b(part, inner) += a(part, inner); break;
        case 5: a = maximum(a, b) / (1 + arange<float>(extents[1])); break;
        default: std::swap(a, b);
      }
    }
  }
  bits all;
  for (const array<float>& each : x) add_bits(all, each);
  add_bits(all, wide);
  return all;
}

TEST(Queue, GivesTheSameBitsForRunsOfElementwiseStatements) {
  NEEDS_GPU();
  std::int64_t merged = 0;
  for (int seed = 0; seed < case_count(8); ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    merged += expect_same_bits([&] { return elementwise_loop(seed); });
  }
  EXPECT_GT(merged, 0);
}

/// Small statements whose offsets, sizes and scalars change at every turn, among all else that uses a stream.
bits mixed_loop(unsigned seed, bool has_interruptions) {
  std::mt19937 numbers(seed);
  constexpr int side = 96;
  array<float> a = noise<float>({side, side}, numbers), b = noise<float>({side, side}, numbers);
  array<float> row = noise<float>(side, numbers), total = zeros({}), wide = noise<float>({3, 5000}, numbers);
  const array<int> indices = noise<int>(side, numbers) % side;
  const stream other;
  const graph halving = capture([&] { wide(2) *= 0.5F; });
  std::vector<unsigned> body(4 + seed % 9);
  for (unsigned& kind : body) kind = numbers() % (has_interruptions ? 24 : 16);
  bits all;
  for (int turn = 1; turn < side - 1; ++turn) {
    const float scalar = 0.25F + static_cast<float>(turn) / 512;
    for (const unsigned kind : body) {
      switch (kind) {
        case 0: a(turn) = a(turn - 1) * scalar + b(turn); break;
        case 1: b(S(), turn) = sin(a(S(), turn + 1)) - b(S(), turn - 1) * scalar; break;
        case 2: total = sum(a(turn, S(turn)) * row(S(turn))) / (1 + total * total); break;
        case 3: row(S(turn, {})) = row(S({}, -turn)) * scalar + cos(total); break;
        case 4: std::swap(a, b), row = roll(row, turn % 2 + 1) * scalar + roll(row, -1); break;
        case 5: wide(0) = wide(1) * scalar + total; break;
        case 6: wide(1, S(turn, {})) = tanh(wide(2, S({}, -turn)) + scalar); break;
        case 7: wide(2) = wide(2) * scalar + wide(0, turn); break;
        case 8: row = mean(a, {.axis = 1}) + row * scalar; break;
        case 9: b = tanh(matmul(a, b) / side); break;
        case 10: launch<queued_nudge>({.threads = 128}, a(turn), scalar); break;
        case 11: row = cumulative_sum(row[indices]) / side; break;
        case 12: wide(1) = wide(1) * scalar + wide(2), wide(2) -= wide(1) / 4; break;
        case 13: row = tanh(matmul(row, a) / side + matmul(b, row * scalar) / matmul(row, row)); break;
        case 14: b(S()) = minimum(b, b(turn) * scalar); break;
        case 15: wide(S()) = wide * scalar + wide(turn % 3, turn); break;
        case 20: all.push_back(printed(sum(a).item())); break;
        case 21: {
          const stream_scope on(other);
          a(turn) += row;
          for (int times = 0; times < 3; ++times) wide(0) = roll(wide(1), 1), wide(1) = wide(0) * scalar;
          break;
        }
        case 22: std::thread([&] { row *= scalar; }).join(); break;
        case 23: halving.launch(); break;
        case 16: static_cast<void>(borrow(b)); break;
        case 17: row = fft::irfft(fft::rfft(row) * scalar); break;
        case 18:
          b = linalg::solve_triangular(reshape(tanh(a), {-1, 4, 4}) + 9 * eye(4), reshape(b, {-1, 4, 4})),
          b = reshape(b, {side, side});
          break;
        default:
          if (turn % 30 == 0) {
            EXPECT_REFUSED(index_error, row[indices + side].to_vector(), "out of range");
          }
      }
    }
  }
  for (const array<float>& each : {a, b, row, total, wide}) add_bits(all, each);
  return all;
}

class QueuedLoops : public testing::TestWithParam<int> {};

TEST_P(QueuedLoops, GiveTheSameBits) {
  NEEDS_GPU();
  for (int seed = GetParam(); seed < 8 * case_count(2); seed += 8) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    expect_same_bits([&] { return mixed_loop(seed, seed / 8 % 2 == 1); });
  }
}

INSTANTIATE_TEST_SUITE_P(Seeds, QueuedLoops, testing::Range(0, 8));

TEST(Directions, GiveTheSameBits) {
  NEEDS_GPU();
  std::mt19937 numbers(1);
  const array<float> a = noise<float>({1501, 1499}, numbers);
  const std::vector<std::function<array<float>()>> steps{[&] { return a * a; },
                                                         [&] { return a(S(1499)) + transpose(a(S(1499))); },
                                                         [&] { return sum(a); },
                                                         [&] { return sum(a, {.axis = 0}); },
                                                         [&] { return sum(a, {.axis = 1}); },
                                                         [&] { return a(S(1, {})) + a(S({}, -1)); }};
  for (const auto& step : steps) {
    // Large steps take turns at going backwards.
    const array<float> first = step(), second = step();
    EXPECT_EQ(first.to_vector(), second.to_vector());
  }
}

TEST(Queue, MergesTinyStatementsAndReplaysLargerOnes) {
  NEEDS_GPU();
  const auto counting_up = [](std::int64_t size) {
    const auto a = zeros<int>(size), b = zeros<int>(size);
    for (int turn = 0; turn < 300; ++turn) b.assign(a + turn), a.assign(flip(b) + 1);
    EXPECT_TRUE(follows(a, size, [](std::int64_t) { return 300 * 301 / 2; }));
    return bits();
  };
  EXPECT_GT(expect_same_bits([&] { return counting_up(100); }), 500);
  const std::int64_t before = detail::current_statistics().launches_replayed;
  EXPECT_EQ(expect_same_bits([&] { return counting_up(100'000); }), 0);
  EXPECT_GT(detail::current_statistics().launches_replayed - before, 400);
}

}  // namespace
}  // namespace cupric::test
