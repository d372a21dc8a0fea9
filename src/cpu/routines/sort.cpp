// Numbers become unsigned words that ascend as the sort does, with their positions in the low bits where
// the order of equal keys matters. Highway's vectorised quicksort then need not be stable.
#include <hwy/contrib/sort/vqsort.h>

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstring>
#include <deque>
#include <numeric>
#include <random>
#include <vector>

#include "backend/primitives.hpp"
#include "base/shapes.hpp"
#include "cpu/interpreter/strided_copy.hpp"
#include "cpu/interpreter/user_call.hpp"
#include "cpu/routines/routines.hpp"
#include "cpu/thread_pool.hpp"
#include "device/math/order.cuh"

namespace cupric::detail::cpu {
namespace {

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

/// A sample sort, for one long row: each core sorts one range between splitters.
/// Puts `word_at(k)` for every k into `words` in order, and calls `finish(first, end)` on each sorted range.
template <class Word, class WordAt, class Finish>
void sample_sort(Word* words, std::int64_t count, const WordAt& word_at, const Finish& finish) {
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

/// A worker's scratch memory, for one row at a time.
struct sort_memory {
  sort_memory(std::int64_t length, int word_size) : words(device::cpu(), length * word_size) {
    words.allocate();
  }
  buffer words;
  hwy::Sorter quicksort;
};

/// Whether any key is a NaN or -0.
template <class Code, class Bits>
bool has_special(const Bits* keys, std::int64_t count) {
  if (!Code::is_float) return false;
  std::atomic<bool> found = false;
  parallel_for(divide_up(count, elements_per_task), [&](std::int64_t task, int) {
    const Bits *first = keys + task * elements_per_task,
               *end = keys + std::min(count, (task + 1) * elements_per_task);
    // With no early exit, the loop vectorises.
    int specials = 0;
    for (const Bits* key = first; key < end; ++key) specials += Code::is_special(*key) ? 1 : 0;
    if (specials != 0) found = true;
  });
  return found;
}

class row_sorter {
 public:
  explicit row_sorter(const sort_job& job)
      : job_(job),
        size_(byte_size(job.type)),
        splits_rows_(job.comparison < 0 && worker_count() >= 2 * job.rows &&
                     job.length >= worker_count() * elements_per_task) {}

  /// `sort_row(memory, row)` has `word_size` bytes for each element.
  template <class SortRow>
  void for_each_row(int word_size, SortRow sort_row) const {
    const std::int64_t per_task = splits_rows_ ? job_.rows : divide_up(elements_per_task / 8, job_.length);
    const std::int64_t workers = std::min<std::int64_t>(divide_up(job_.rows, per_task), worker_count());
    // Taken beforehand, so that running out of memory leaves no row half sorted.
    std::deque<sort_memory> memory;
    for (int worker = 0; worker < workers; ++worker) memory.emplace_back(job_.length, word_size);
    std::atomic<std::int64_t> next = 0;
    const auto work = [&](std::int64_t worker, int) {
      for (std::int64_t first; (first = next.fetch_add(per_task)) < job_.rows;) {
        for (std::int64_t row = first; row < std::min(first + per_task, job_.rows); ++row)
          sort_row(memory[worker], row);
      }
    };
    workers == 1 ? work(0, 0) : parallel_for(workers, work);
  }

  template <class T, class Bits>
  void sort_numbers() const {
    const math::sort_code<T, Bits> code(job_.descending);
    const auto* keys = reinterpret_cast<const Bits*>(job_.keys);
    const bool equals_differ = job_.order || has_special<decltype(code)>(keys, job_.rows * job_.length);
    if (!equals_differ) return sort_codes(keys, code);
    if (sizeof(Bits) <= 4 && job_.length <= std::int64_t{1} << 32) {
      sort_ranks<std::uint64_t>(
          [&](std::int64_t at, std::uint64_t position) {
            return std::uint64_t{code.rank(keys[at])} << 32 | position;
          },
          [](std::uint64_t word) { return static_cast<std::uint32_t>(word); });
    } else {
      sort_ranks<hwy::uint128_t>(
          [&](std::int64_t at, std::uint64_t position) {
            return hwy::uint128_t{position, code.rank(keys[at])};
          },
          [](const hwy::uint128_t& word) { return word.lo; });
    }
  }

  /// A merge sort, which stays in bounds even if the user's comparison is inconsistent.
  void sort_by_comparison() const {
    const user_call less(job_.comparison, job_.captured_bytes().data(), job_.captured_arrays);
    const std::int64_t length = job_.length;
    for_each_row(2 * sizeof(std::int64_t), [&](sort_memory& memory, std::int64_t row) {
      const std::byte* keys = job_.keys + row * length * size_;
      const auto before = [&](std::int64_t a, std::int64_t b) {
        if (job_.descending) std::swap(a, b);
        bool result = false;
        less.run(&result, std::array<const void*, 3>{keys + a * size_, keys + b * size_}.data(), 1);
        return result;
      };
      auto* from = reinterpret_cast<std::int64_t*>(memory.words.data());
      std::int64_t* to = from + length;
      std::iota(from, from + length, 0);
      for (std::int64_t run = 1; run < length; run *= 2, std::swap(from, to)) {
        less.guarded([&] {
          for (std::int64_t first = 0; first < length; first += 2 * run) {
            std::int64_t *middle = from + std::min(first + run, length),
                         *end = from + std::min(first + 2 * run, length);
            std::merge(from + first, middle, middle, end, to + first, before);
          }
        });
      }
      write_part(row, 0, length, [&](std::int64_t k) { return from[k]; });
    });
  }

 private:
  template <class Word, class WordAt, class Finish>
  void sort_words(const sort_memory& memory, Word* words, const WordAt word_at, const Finish& finish) const {
    const std::int64_t length = job_.length;
    if (splits_rows_) return sample_sort(words, length, word_at, finish);
    for (std::int64_t k = 0; k < length; ++k) words[k] = word_at(k);
    memory.quicksort(words, length, hwy::SortAscending());
    finish(0, length);
  }

  template <class Bits, class Code>
  void sort_codes(const Bits* keys, const Code code) const {
    // Highway has no sort for bytes. Wider codes are sorted where they end up.
    using word = std::conditional_t<sizeof(Bits) == 1, std::uint16_t, Bits>;
    const std::int64_t length = job_.length;
    for_each_row(sizeof(Bits) == 1 ? sizeof(word) : 0, [&](sort_memory& memory, std::int64_t row) {
      Bits* const sorted = reinterpret_cast<Bits*>(job_.sorted) + row * length;
      word* const words =
          reinterpret_cast<word*>(sizeof(Bits) == 1 ? static_cast<void*>(memory.words.data()) : sorted);
      sort_words(
          memory, words,
          [code, own = keys + row * length](std::int64_t k) -> word { return code.encode(own[k]); },
          [&](std::int64_t first, std::int64_t end) {
            std::transform(words + first, words + end, sorted + first,
                           [code](word each) { return code.decode(static_cast<Bits>(each)); });
          });
    });
  }

  template <class Word, class Pack, class PositionIn>
  void sort_ranks(Pack pack, PositionIn position_in) const {
    for_each_row(sizeof(Word), [&](sort_memory& memory, std::int64_t row) {
      auto* const words = reinterpret_cast<Word*>(memory.words.data());
      sort_words(
          memory, words, [pack, start = row * job_.length](std::int64_t k) { return pack(start + k, k); },
          [&](std::int64_t first, std::int64_t end) {
            write_part(row, first, end,
                       [&](std::int64_t k) { return static_cast<std::int64_t>(position_in(words[k])); });
          });
    });
  }

  void write_part(std::int64_t row, std::int64_t from, std::int64_t to,
                  const std::function<std::int64_t(std::int64_t)>& source_of) const {
    const std::int64_t first = row * job_.length;
    const std::byte* const keys = job_.keys + first * size_;
    with_element_size(size_, [&](auto size) {
      for (std::int64_t k = from; k < to; ++k) {
        const std::int64_t source = source_of(k);
        if (job_.order) reinterpret_cast<std::int64_t*>(job_.order)[first + k] = source;
        if (job_.sorted) std::memcpy(job_.sorted + (first + k) * size, keys + source * size, size);
      }
    });
  }

  const sort_job& job_;
  int size_;
  bool splits_rows_;
};

}  // namespace

void run(const primitives::sort& op, routine_call& call) {
  const sort_job job(op, call);
  const row_sorter rows(job);
  if (job.comparison >= 0) return rows.sort_by_comparison();
  visit_number_type(job.type == dtype::boolean ? dtype::uint8 : job.type, [&]<class T>() {
    if constexpr (!is_complex(dtype_of<T>) && !std::is_same_v<T, bool>)
      rows.sort_numbers<T, type_of<find_dtype(kind::unsigned_integer, sizeof(T))>>();
  });
}

}  // namespace cupric::detail::cpu
