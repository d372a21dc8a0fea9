#include "ops/algorithms/addressing.hpp"

#include <limits>

#include "cupric/error.hpp"
#include "exec/evaluate.hpp"
#include "exec/routines.hpp"
#include "exec/settle.hpp"
#include "ops/algorithms/sorting.hpp"
#include "ops/array/comparing.hpp"
#include "ops/building.hpp"
#include "runtime/stream/capture.hpp"

namespace cupric::detail {
namespace {

/// Leaves headroom for sums and doublings of indices.
constexpr std::int64_t most_for_int32 = std::int64_t{1} << 29;

/// Past these, a compaction counts first instead of allocating for every element, and gathers instead of
/// passing the elements through shared memory.
constexpr std::int64_t max_worst_case_bytes = std::int64_t{4} << 30;
constexpr int widest_compacted = 64;

/// Past this many places for each index, a table of them takes too much memory.
constexpr std::int64_t sparsest_table = 64;
/// A small table is still far quicker than sorting more than a few indices.
constexpr std::int64_t small_table = 1 << 22, few_indices = 256;

/// Fewer indices fit in one tile of a step, which checks them all before it writes.
constexpr std::int64_t fewest_for_one_loop = 1025;

handle is_last_by_sorting(const handle& places) {
  const auto [sorted, order] = sort_rows(build::flatten(places), {true, true});
  const handle flags = graph::allocate(dtype::boolean, places->size, *places->place);
  scatter_now(scatter_mode::store, flags, differs_from_neighbour(sorted, true), order,
              graph::constant(true, dtype::boolean));
  return build::reshape(flags, places->extents);
}

/// So many additions to one float lose at most a few parts in ten thousand, unless its terms cancel.
constexpr std::int64_t max_rounded_additions = 1 << 16;

/// Counts a sample in a hash table. A value that has `max_rounded_additions` places comes up about 64 times.
bool has_frequent_value(const handle& values) {
  // A prime that does not divide the size is out of step with every axis.
  const std::int64_t step = values->size % 1021 == 0 ? 1019 : 1021, bins = values->size / step * 2 + 1;
  const handle sample = subscripted(pass(build::flatten(values)), {slice({}, {}, step)});
  const handle counts = exec::stored_value(graph::filled(0, dtype::int32, bins, *values->place));
  scatter_now(scatter_mode::count, counts, graph::constant(1, dtype::int32),
              build::apply(operation::remainder, sample, bins), graph::constant(true, dtype::boolean));
  return build::item<int>(reduced(reduce_op::max, pass(counts), dtype::int32, {})) >= 16;
}

/// Sums in the values' type, with no table as large as the target. Negative positions are left out.
void add_by_sorting(const handle& target, const handle& values, const handle& positions) {
  auto [sorted, order] = sort_rows(build::flatten(positions), {true, true});
  const handle terms =
      take_in_range(build::flatten(graph::convert(values, values->type, positions->extents)), order, 0);
  const handle totals =
      graph::scan(reduce_op::sum, terms, 0, false, {}, differs_from_neighbour(sorted, false));
  const handle place = build::apply(operation::maximum, sorted, 0);
  const handle sums = build::add(graph::as_type(graph::gather(target, place), values->type), totals);
  scatter_now(scatter_mode::store, target, graph::as_type(sums, target->type), place,
              build::both(differs_from_neighbour(sorted, true), build::at_least(sorted, 0)));
}

handle worst_case_storage(const node& values) {
  if (values.size > max_worst_case_bytes / byte_size(values.type)) return {};
  try {
    return graph::allocate(values.type, values.size, *values.place);
  } catch (const out_of_memory&) {
    return {};
  }
}

}  // namespace

handle underlying_array(const handle& x, int levels) {
  if (x->is_array()) return x;
  const node_pin pin(*x);
  const view_node* view = x->as<view_node>();
  if (levels == 0 || !x->only_rearranges() || (view && view->flattens)) return {};
  const handle array = underlying_array(share(x->input(0)), levels - 1);
  if (!array.get()) return {};
  return graph::view(array, x->extents, view ? view->map : broadcast_map(x->extents, array->extents));
}

handle underlying_dense_array(const handle& x) {
  handle array = underlying_array(x);
  return array.get() && is_row_major(array->extents, array->layout()) ? array : handle();
}

handle row_major_input(const handle& x) {
  const handle array = underlying_dense_array(x);
  return array.get() ? array : graph::as_expression(x);
}

flat_indexer::flat_indexer(const handle& source, const shape& extents)
    : source_extents_(source->extents), extents_(extents), in_range_(graph::constant(true, dtype::boolean)) {
  if (const handle array = underlying_array(source); array.get()) {
    const footprint reach(array->extents.begin(), array->extents.size(), array->layout(), 1);
    const shape run = reach.last - reach.first + 1;
    memory_ = graph::stored(array->data(), array->type, run, {row_major(run).strides, reach.first});
    source_strides_ = array->layout().strides;
    iota_.offset = array->layout().offset - reach.first;
  } else {
    memory_ = source;
    source_strides_ = row_major(source->extents).strides;
  }
  std::int64_t largest = memory_->size;
  for (const shape& each : {extents, source_extents_}) {
    for (const std::int64_t extent : each) largest = std::max(largest, extent);
  }
  index_type_ = largest <= most_for_int32 ? dtype::int32 : dtype::int64;
}

void flat_indexer::follow(int source_axis, int result_axis, std::int64_t start) {
  if (extents_[result_axis] > 1) iota_.strides[result_axis] += source_strides_[source_axis];
  iota_.offset += start * source_strides_[source_axis];
}

void flat_indexer::set(int source_axis, const handle& indices) {
  const handle term = build::multiply(graph::as_type(indices, index_type_), source_strides_[source_axis]);
  terms_ = terms_.get() ? build::add(terms_, term) : term;
  indexed_.push_back({indices, source_extents_[source_axis]});
}

void flat_indexer::check_and_set(int source_axis, handle indices) {
  const std::int64_t extent = source_extents_[source_axis];
  if (source_extents_.size() == 1 && source_strides_[0] == 1 && indices->size >= fewest_for_one_loop &&
      (indices->type == dtype::int32 || indices->type == dtype::int64))
    dense_indices_ = underlying_dense_array(indices);
  // The largest would otherwise wrap around to valid negative ones.
  if (indices->type == dtype::uint64)
    indices = build::apply(operation::minimum, indices, std::numeric_limits<std::int64_t>::max());
  indices = graph::as_type(indices, represents(index_type_, indices->type) ? index_type_ : dtype::int64);
  const handle valid = build::both(build::at_least(indices, -extent), build::less(indices, extent));
  in_range_ = build::both(in_range_, valid);
  set(source_axis, graph::checked(graph::as_type(indices, dtype::int64), extent));
}

handle flat_indexer::position() const {
  const handle counted = graph::as_type(graph::iota(extents_, iota_), index_type_);
  // An iota would keep a reshape of the result from fusing.
  if (terms_.get() && iota_.strides == axis_values{} && terms_->extents == extents_)
    return build::add(terms_, iota_.offset);
  return terms_.get() ? build::add(counted, terms_) : counted;
}

handle flat_indexer::read() const { return graph::gather(memory_, position()); }

/// The indices of all the indexed axes as one, and how many values that can have.
std::pair<handle, std::int64_t> flat_indexer::joint_index() const {
  std::int64_t places = 1;
  handle place = graph::constant(0, dtype::int64);
  for (const indexed_axis& each : indexed_) {
    place = build::add(build::multiply(place, each.extent), graph::as_type(each.indices, dtype::int64));
    places *= each.extent;
  }
  return {place, places};
}

/// Where indices repeat the last write wins. A scatter-max of the positions finds it.
handle flat_indexer::is_last_write() const {
  const auto [place, places] = joint_index();
  const std::int64_t count = place->size;
  const dtype type = count <= most_for_int32 ? dtype::int32 : dtype::int64;
  const handle own = graph::as_type(build::positions(place->extents), type);
  if (places > std::max(sparsest_table * count, count > few_indices ? small_table : 0))
    return is_last_by_sorting(build::where(in_range_, place, -1));
  const handle latest = graph::allocate(type, places, *memory_->place);
  const handle wanted = in_range_;
  // Clearing only the places that are used keeps the time in proportion to the indices.
  scatter_now(scatter_mode::store, latest, graph::constant(0, type), place, wanted);
  scatter_now(scatter_mode::max, latest, own, place, wanted);
  return build::equal(graph::gather(latest, place), own);
}

void flat_indexer::write(handle values) const {
  handle wanted = in_range_;
  const auto has_several = [](const indexed_axis& each) { return each.indices->size > 1; };
  if (values->size > 1 && std::any_of(indexed_.begin(), indexed_.end(), has_several))
    wanted = build::both(wanted, is_last_write());
  scatter_now(scatter_mode::store, memory_, std::move(values), position(), std::move(wanted));
}

/// Whether an index may repeat so often that rounding each sum would lose much of it.
bool flat_indexer::needs_wide_totals() const {
  const dtype type = memory_->type;
  if (!is_floating(type) || real_part(type) == dtype::float64) return false;
  const handle place = joint_index().first;
  if (is_short_float(type)) return place->size > 8;
  if (place->size > 4096 && memory_->size <= checked_size(extents_) / 256) return true;
  if (place->size <= max_rounded_additions) return false;
  // Looking at the indices waits for a GPU, which takes longer than going through a small table.
  const bool is_table_quicker = memory_->place->is_gpu() && memory_->size <= 1 << 21;
  return is_table_quicker || is_capturing() || has_frequent_value(place);
}

/// Does it if the target is a dense vector, and the operands are arrays that need no fusing.
bool flat_indexer::scatters_in_one_loop(const handle& target, scatter_mode mode, const handle& values) const {
  const primitives::accumulate_at op{{}, mode};
  const handle& indices = dense_indices_;
  if (!indices.get() || indices->data() == target->data() || is_complex(values->type) ||
      byte_size(values->type) < 4 || !exec::supports(op, *target->place))
    return false;
  const handle terms =
      values->size == 1 ? exec::stored_value(build::broadcast_on(build::flatten(values), 1, *target->place))
      : values->size == indices->size ? underlying_dense_array(values)
                                      : handle();
  if (!terms.get() || terms->data() == target->data()) return false;
  exec::run_routine(op, {indices, terms}, {target});
  return true;
}

/// The target has the layout of the source, and perhaps a wider type than the values.
void flat_indexer::scatter_into(const handle& target, scatter_mode mode, handle values) const {
  if (scatters_in_one_loop(target, mode, values)) return;
  values = graph::as_type(std::move(values), target->type);
  scatter_now(mode, target, std::move(values), position(), in_range_);
}

void flat_indexer::add(handle values) const {
  if (!needs_wide_totals()) return scatter_into(memory_, scatter_mode::add, std::move(values));
  const dtype type = memory_->type, wide = promote(type, dtype::float64);
  if (memory_->size / 16 > std::max<std::int64_t>(checked_size(extents_), 1 << 18))
    return add_by_sorting(memory_, graph::as_type(std::move(values), wide),
                          build::where(in_range_, position(), -1));
  const handle totals = exec::stored_value(graph::filled(0, wide, memory_->extents, *memory_->place));
  scatter_into(totals, is_complex(type) ? scatter_mode::add : scatter_mode::add_floats, std::move(values));
  // What lies between a view's elements keeps its bits.
  handle sums = graph::select(build::equal(totals, 0), memory_,
                              graph::as_type(build::add(graph::as_type(memory_, wide), totals), type));
  exec::write({&memory_, 1}, {&sums, 1});
}

void flat_indexer::accumulate(operation op, handle values) const {
  if (op == operation::add) return add(std::move(values));
  scatter_into(memory_, op == operation::maximum ? scatter_mode::max : scatter_mode::min, std::move(values));
}

void scatter_now(scatter_mode mode, const handle& target, handle values, handle positions, handle wanted) {
  // As live expressions, those that read the target are computed before it changes.
  for (handle* operand : {&values, &positions, &wanted}) *operand = graph::as_expression(std::move(*operand));
  exec::settle_readers(*target);
  const handle sink = graph::scatter(mode, target, values, positions, wanted);
  values = positions = wanted = {};
  exec::run_sink(sink);
}

handle compacted(handle values, handle condition, std::string_view function) {
  refuse_in_capture(function);
  const device place = *graph::common_place(values->place, condition->place);
  const dtype type = values->type;
  if (values->size == 0) return graph::allocate(type, 0, place);
  if (byte_size(type) > widest_compacted) {
    handle kept = compacted(build::positions(values->extents, place), std::move(condition), function);
    if (kept->size == 0) return graph::allocate(type, 0, place);
    kept = graph::gather(graph::convert(values, type, values->extents), kept);
    return exec::stored_value(std::move(kept));
  }
  handle target = worst_case_storage(*values);
  if (!target.get()) {
    const handle everywhere = build::broadcast_on(condition, values->extents, place);
    const auto count = build::count_true(everywhere);
    target = graph::allocate(type, count, place);
    if (count == 0) return target;
  }
  const handle count = graph::allocate(dtype::int64, {}, place);
  {
    const handle sink = graph::compact(target, count, values, condition);
    values = condition = {};
    exec::run_sink(sink);
  }
  handle kept = build::narrow(target, 0, 0, build::item<std::int64_t>(count));
  // A small result does not keep the whole allocation.
  if (4 * kept->size < target->size) exec::compute({&kept, 1});
  return kept;
}

}  // namespace cupric::detail
