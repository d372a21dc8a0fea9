// One long row on all cores: samples cut the words into ranges, and each core sorts one.
#pragma once

#include <hwy/contrib/sort/vqsort.h>

#include <algorithm>
#include <bit>
#include <random>
#include <vector>

#include "base/shapes.hpp"
#include "cpu/thread_pool.hpp"

namespace cupric::detail::cpu {

/// The words at which ranges of about equal size start.
template <class Word>
class splitters {
 public:
  template <class WordAt>
  splitters(int wanted, std::int64_t count, const WordAt& word_at)
      : starts_(std::bit_ceil(static_cast<unsigned>(wanted))) {
    constexpr int samples_per_range = 1024;
    // Evenly spaced samples could fall in step with a pattern.
    std::mt19937_64 places;
    std::vector<Word> samples(static_cast<std::size_t>(wanted) * samples_per_range);
    for (Word& sample : samples) sample = word_at(static_cast<std::int64_t>(places() % count));
    hwy::Sorter()(samples.data(), samples.size(), hwy::SortAscending());
    for (int range = 0; range < ranges(); ++range)
      starts_[range] = samples[std::min(range, wanted - 1) * samples_per_range];
  }

  /// A power of two, so some may be empty.
  int ranges() const { return static_cast<int>(starts_.size()); }

  /// Calls `use(word, range)` for the words from `first` up to `end`.
  template <class WordAt, class Use>
  void classify(std::int64_t first, std::int64_t end, const WordAt word_at, const Use use) const {
    const Word* const starts = starts_.data();
    const unsigned upper = ranges() / 2;
    const Word middle = starts[upper];
    // A batch at a time, so that making the words and the first comparison vectorise.
    constexpr int batch = 512;
    Word words[batch];
    unsigned found[batch];
    for (; first < end; first += batch) {
      const auto count = static_cast<int>(std::min<std::int64_t>(batch, end - first));
      for (int k = 0; k < count; ++k) words[k] = word_at(first + k);
      for (int k = 0; k < count; ++k) found[k] = words[k] < middle ? 0 : upper;
      for (unsigned step = upper / 2; step > 0; step /= 2) {
        for (int k = 0; k < count; ++k) found[k] += step * !(words[k] < starts[found[k] + step]);
      }
      for (int k = 0; k < count; ++k) use(words[k], found[k]);
    }
  }

 private:
  std::vector<Word> starts_;
};

/// Puts `word_at(k)` for every k into `words` in order, and calls `finish(first, end)` on each sorted range.
template <class Word, class WordAt, class Finish>
void sort_on_all_cores(Word* words, std::int64_t count, const WordAt& word_at, const Finish& finish) {
  const int parts = worker_count();
  const splitters<Word> cuts(parts, count, word_at);
  // A part's counters end in a cache line of padding, which keeps them from the next part's.
  const std::int64_t pitch = cuts.ranges() + 16;
  std::vector<std::int64_t> counters(parts * pitch), bounds(cuts.ranges() + 1);
  const auto classify_all = [&](const auto& use) {
    parallel_for(parts, [&](std::int64_t part, int) {
      cuts.classify(
          start_of_share(count, parts, part), start_of_share(count, parts, part + 1), word_at,
          [use, own = &counters[part * pitch]](Word word, std::size_t range) { use(word, own[range]); });
    });
  };

  classify_all([](Word, std::int64_t& counter) { ++counter; });
  std::int64_t total = 0;
  for (int range = 0; range < cuts.ranges(); ++range) {
    for (int part = 0; part < parts; ++part) total += std::exchange(counters[part * pitch + range], total);
    bounds[range + 1] = total;
  }
  classify_all([words](Word word, std::int64_t& next) { words[next++] = word; });

  const std::vector<hwy::Sorter> quicksorts(parts);
  parallel_for(cuts.ranges(), [&](std::int64_t range, int worker) {
    quicksorts[worker](words + bounds[range], bounds[range + 1] - bounds[range], hwy::SortAscending());
    finish(bounds[range], bounds[range + 1]);
  });
}

}  // namespace cupric::detail::cpu
