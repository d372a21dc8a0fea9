#include "ops/memory/overlapping_memory.hpp"

#include <bit>
#include <map>

#include "base/process_state.hpp"
#include "exec/write_loan.hpp"
#include "expr/graph/graph.hpp"

namespace cupric::detail {
namespace {

/// A live array over a user's memory. Its storage owns it.
struct foreign_array {
  explicit foreign_array(const node& array)
      : data(array.data()),
        base(reinterpret_cast<std::intptr_t>(array.data()->data())),
        type(array.type),
        extents(array.extents),
        layout(array.layout()) {}
  ~foreign_array();

  /// In bytes, from address 0.
  footprint reach() const {
    footprint bytes(extents.begin(), extents.size(), layout, byte_size(type));
    bytes.first += base, bytes.last += base;
    return bytes;
  }
  std::pair<int, std::int64_t> key() const {
    const footprint bytes = reach();
    return {std::bit_width(static_cast<std::uint64_t>(bytes.last + bytes.size - bytes.first)), bytes.first};
  }

  std::weak_ptr<storage> data;
  std::int64_t base;
  dtype type;
  shape extents;
  strided_layout layout;
  /// Of the arrays that it overlaps.
  std::vector<std::unique_ptr<exec::write_loan>> loans;
};

/// By the bits of their length and then their first byte, so that a search meets few that it does not
/// overlap. Under the stream order lock.
using foreign_arrays = std::multimap<std::pair<int, std::int64_t>, std::weak_ptr<foreign_array>>;

foreign_array::~foreign_array() {
  const stream_order_lock lock;
  auto& all = process_state<foreign_arrays>();
  for (auto [each, end] = all.equal_range(key()); each != end;)
    each = each->second.expired() ? all.erase(each) : std::next(each);
}

}  // namespace

void watch_for_overlap(const handle& array) {
  const auto own = std::make_shared<foreign_array>(*array);
  const footprint reach = own->reach();
  std::vector<std::shared_ptr<foreign_array>> near;
  {
    const stream_order_lock lock;
    auto& all = process_state<foreign_arrays>();
    for (auto group = all.begin(); group != all.end();
         group = all.lower_bound({group->first.first + 1, INT64_MIN})) {
      const int bits = group->first.first;
      const auto end = all.lower_bound({bits, reach.last + reach.size});
      for (auto each = all.lower_bound({bits, reach.first - (std::int64_t{1} << bits)}); each != end; ++each)
        near.push_back(each->second.lock());
    }
    all.emplace(own->key(), own);
  }
  array->data()->attachment = own;
  for (const std::shared_ptr<foreign_array>& other : near) {
    const std::shared_ptr<storage> data =
        other && other->reach().may_overlap(reach) ? other->data.lock() : nullptr;
    if (!data) continue;
    auto of_other = std::make_unique<exec::write_loan>(
        *graph::stored(data, other->type, other->extents, other->layout), std::nullopt);
    auto of_own = std::make_unique<exec::write_loan>(*array, std::nullopt);
    const stream_order_lock lock;
    own->loans.push_back(std::move(of_other));
    other->loans.push_back(std::move(of_own));
  }
}

}  // namespace cupric::detail
