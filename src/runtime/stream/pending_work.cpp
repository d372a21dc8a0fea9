#include "runtime/stream/pending_work.hpp"

#include <algorithm>

namespace cupric::detail {
namespace {

constexpr std::size_t max_uses_kept_apart = 128;

}  // namespace

template <class Visit>
void pending_work::for_each_conflict(bool writes, byte_range part, Visit visit) const {
  if (whole_write_.on) visit(whole_write_);
  if (writes && first_read_.on) visit(first_read_);
  // Newest first, since waiting for a stream's later mark covers its earlier ones.
  std::for_each(others_.rbegin(), others_.rend(), [&](const use& earlier) {
    if ((writes || earlier.writes) && earlier.part.overlaps(part)) visit(earlier.mark);
  });
}

void pending_work::will_use(stream& on, bool writes, byte_range part) {
  for_each_conflict(writes, part, [&](const stream_mark& earlier) { on.wait_for(earlier); });
  std::erase_if(others_, [&](const use& earlier) {
    return part.covers(earlier.part) && (writes || (!earlier.writes && earlier.mark.on == &on));
  });
  if (writes && part.is_whole()) {
    whole_write_ = on.mark();
    first_read_ = {};
  } else if (part.is_whole() && (first_read_.on == &on || first_read_.on == nullptr)) {
    first_read_ = on.mark();
  } else {
    others_.push_back({on.mark(), part, writes});
    if (others_.size() > max_uses_kept_apart) merge_two_oldest();
  }
}

void pending_work::merge_two_oldest() {
  for (auto older = others_.begin(); older != others_.end(); ++older) {
    const auto newer = std::find_if(older + 1, others_.end(), [&](const use& other) {
      return other.mark.on == older->mark.on && other.writes == older->writes;
    });
    if (newer == others_.end()) continue;
    newer->part = {std::min(older->part.first, newer->part.first),
                   std::max(older->part.end, newer->part.end)};
    others_.erase(older);
    return;
  }
}

std::vector<stream_mark> pending_work::conflicts(bool writes, byte_range part) const {
  std::vector<stream_mark> marks;
  for_each_conflict(writes, part, [&](const stream_mark& earlier) { marks.push_back(earlier); });
  return marks;
}

stream* pending_work::join() {
  stream* last = !others_.empty() ? others_.back().mark.on
                 : first_read_.on ? first_read_.on
                                  : whole_write_.on;
  for_each_conflict(true, {}, [&](const stream_mark& earlier) { last->wait_for(earlier); });
  return last;
}

}  // namespace cupric::detail
