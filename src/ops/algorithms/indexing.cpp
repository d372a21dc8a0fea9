// Advanced indexing, as in NumPy: reading and writing through masks and arrays of indices.
#include "cupric/indexing.hpp"

#include <functional>
#include <optional>

#include "base/text.hpp"
#include "cupric/error.hpp"
#include "exec/evaluate.hpp"
#include "ops/algorithms/addressing.hpp"
#include "ops/building.hpp"
#include "runtime/stream/capture.hpp"

namespace cupric::detail {
namespace {

/// What `a[index]` gives. It becomes a value when it is read, and until then can be assigned to.
class chosen_elements : public deferred_value {
 public:
  explicit chosen_elements(const handle& source) : array_(source->is_array() ? source : handle()) {}

  const handle& value() final {
    if (!value_.get()) {
      value_ = graph::as_expression(read());
      array_ = {};
    }
    return value_;
  }

  /// The values have the array's type.
  virtual void write(handle values) = 0;
  virtual void update(operation op, handle values) = 0;
  /// Once for each time that an element is chosen.
  virtual void add(handle values) = 0;

  const handle& writable_array() const {
    if (!array_.get())
      throw error(
          "a selection that has been read is a value, not a place; write a[index] = ... in one statement");
    check_writable(*array_);
    return array_;
  }

 private:
  /// Only once. It lets go of the operands.
  virtual handle read() = 0;

  handle array_, value_;
};

class masked_elements final : public chosen_elements {
 public:
  masked_elements(const handle& source, const handle& mask)
      : chosen_elements(source),
        source_(graph::as_expression(source)),
        mask_(graph::as_expression(mask)),
        rest_(build::axes_between(source->extents, mask->extents.size(), source->extents.size())) {}

  void write(handle values) override { update_by(std::nullopt, std::move(values)); }
  void update(operation op, handle values) override { update_by(op, std::move(values)); }
  void add(handle values) override { update_by(operation::add, std::move(values)); }

 private:
  handle read() override {
    const std::int64_t each = checked_size(rest_);
    handle result;
    if (each == 0) {
      result = graph::allocate(source_->type, build::splice(rest_, 0, 0, count()), *source_->place);
    } else {
      handle condition = build::extend_to_rank(mask_, source_->extents.size());
      const handle kept = compacted(source_, std::move(condition), "reading through a mask");
      result = build::reshape(kept, build::splice(rest_, 0, 0, kept->size / each));
    }
    source_ = mask_ = {};
    return result;
  }

  std::int64_t count() const {
    refuse_in_capture("counting a mask");
    return build::count_true(mask_);
  }

  /// At each element that the mask chooses, the value that it gets.
  handle expanded(handle values, const shape& extents) const {
    const int rank = mask_->extents.size();
    const shape one_row = build::splice(rest_, 0, 0, 1);
    if (values->extents.size() <= rest_.size() || values->extents[-one_row.size()] == 1) {
      values = fitted_to(one_row, std::move(values));
      return values->extents.size() > rest_.size()
                 ? build::reshape(values, build::axes_between(values->extents, 1, one_row.size()))
                 : values;
    }
    const shape chosen = build::splice(rest_, 0, 0, count());
    values = fitted_to(chosen, std::move(values));
    if (checked_size(chosen) == 0) return {};
    flat_indexer rows(broadcast(pass(values), chosen), extents);
    handle row = graph::constant(0, dtype::int64);
    if (mask_->size > 1) {
      const handle flags = graph::as_type(build::flatten(mask_), rows.index_type());
      row = build::apply(operation::maximum, build::subtract(graph::scan(reduce_op::sum, flags, 0, false), 1),
                         0);
      row = build::extend_to_rank(build::reshape(row, mask_->extents), extents.size());
    }
    rows.set(0, row);
    for (int axis = 0; axis < rest_.size(); ++axis) rows.follow(1 + axis, rank + axis);
    return rows.read();
  }

  void update_by(std::optional<operation> op, handle values) {
    const handle array = writable_array();
    values = expanded(std::move(values), array->extents);
    if (!values.get()) return;
    if (op) values = graph::apply(*op, array, values);
    values = graph::select(build::extend_to_rank(mask_, array->extents.size()), values, array);
    // Otherwise they would count as readers, to be computed before the write.
    source_ = mask_ = {};
    exec::write({&array, 1}, {&values, 1});
  }

  handle source_, mask_;
  /// The axes that the mask does not cover.
  shape rest_;
};

class indexed_elements final : public chosen_elements {
 public:
  indexed_elements(const handle& source, const shape& extents, std::optional<flat_indexer> chosen)
      : chosen_elements(source),
        extents_(extents),
        chosen_(std::move(chosen)),
        gathered_(chosen_ ? chosen_->read() : graph::allocate(source->type, extents, *source->place)) {}

  void write(handle values) override {
    if ((values = prepare(std::move(values))).get()) chosen_->write(std::move(values));
  }
  void update(operation op, handle values) override {
    write(graph::apply(op, gathered_, fitted_to(extents_, std::move(values))));
  }
  void add(handle values) override {
    if ((values = prepare(std::move(values))).get()) chosen_->add(std::move(values));
  }

 private:
  handle read() override {
    chosen_.reset();
    return std::move(gathered_);
  }

  /// Null if there is nothing to write.
  handle prepare(handle values) {
    graph::common_place(writable_array()->place, values->place);
    values = fitted_to(extents_, std::move(values));
    gathered_ = {};
    return chosen_ ? std::move(values) : handle();
  }

  shape extents_;
  std::optional<flat_indexer> chosen_;
  /// Made at once, so that it means the values of that moment.
  handle gathered_;
};

/// The selection is a temporary, so it ends with the write.
template <class Write>
void write_through(const argument& chosen, const argument& value, Write write) {
  const handle held = std::move(*chosen.given);
  if (!held.get() || !held->deferred())
    throw error("this selection is a value, not a place; write a[index] = ... in one statement");
  write(static_cast<chosen_elements&>(*held->deferred()), graph::take_as(value, held->type));
}

/// These two give a node that can be read, or if the source is an array, written to instead.
handle select_by_mask(const handle& source, const handle& mask) {
  const int rank = mask->extents.size();
  if (rank > source->extents.size() || build::axes_between(source->extents, 0, rank) != mask->extents) {
    throw index_error(concat("a mask of shape ", mask->extents, " does not match shape ", source->extents,
                             "; it must have the array's shape, or that of its first axes"));
  }
  if (rank == 0 && source->extents.size() == max_rank) refuse_rank(max_rank + 1);
  return graph::deferred(std::make_unique<masked_elements>(source, mask), source->type,
                         *graph::common_place(source->place, mask->place));
}

/// There are no addresses if the result is empty.
handle select_by_addresses(const handle& source, const shape& extents, std::optional<flat_indexer> chosen) {
  return graph::deferred(std::make_unique<indexed_elements>(source, extents, std::move(chosen)), source->type,
                         *source->place);
}

struct axis_indices {
  int axis;
  handle indices;
};

/// None if the result is empty, in which case no index is looked at.
std::optional<flat_indexer> addresses_unless_empty(const handle& source, const shape& extents) {
  if (checked_size(extents) == 0) return std::nullopt;
  if (source->size > 0) return flat_indexer(source, extents);
  throw index_error(
      concat("shape ", source->extents, " has no elements for the indices to choose; check size() first"));
}

/// The indices broadcast together. Their axes stand at `first` among the source's other axes.
handle select_by_indices(const handle& source, std::span<const axis_indices> all, int first) {
  const composite call("[]");
  shape index_extents, others;
  axis_set is_indexed;
  for (const axis_indices& each : all) {
    graph::common_place(source->place, each.indices->place);
    index_extents = broadcast_shapes(index_extents, each.indices->extents);
    is_indexed[each.axis] = true;
  }
  for (int axis = 0; axis < source->extents.size(); ++axis) {
    if (!is_indexed[axis]) others.push_back(source->extents[axis]);
  }
  const shape extents = build::splice(others, first, 0, index_extents);
  std::optional<flat_indexer> chosen = addresses_unless_empty(source, extents);
  for (int axis = 0, other = 0; chosen && axis < source->extents.size(); ++axis) {
    if (is_indexed[axis]) continue;
    chosen->follow(axis, other < first ? other : other + index_extents.size());
    ++other;
  }
  for (const axis_indices& each : all) {
    if (chosen)
      chosen->check_and_set(each.axis, build::extend_to_rank(each.indices, each.indices->extents.size() +
                                                                               others.size() - first));
  }
  return select_by_addresses(source, extents, std::move(chosen));
}

handle true_positions(const handle& x, std::string_view function) {
  return compacted(build::positions(x->extents, *x->place), graph::as_type(x, dtype::boolean), function);
}

std::vector<handle> true_coordinates(const handle& x, std::string_view function) {
  const shape& extents = x->extents;
  if (extents.empty())
    throw shape_error(
        concat(function, " needs an array with axes, not shape (); use cupric::reshape(x, -1)"));
  std::vector<handle> coordinates(extents.size(), true_positions(x, function));
  if (extents.size() == 1) return coordinates;
  for (int axis = extents.size(); --axis > 0;) {
    coordinates[axis - 1] = build::apply(operation::quotient, coordinates[axis], extents[axis]);
    coordinates[axis] =
        build::subtract(coordinates[axis], build::multiply(coordinates[axis - 1], extents[axis]));
  }
  exec::compute(coordinates);
  return coordinates;
}

/// NumPy's rules. The slices go first, as a view that keeps every axis that an array indexes.
class mixed_index {
 public:
  mixed_index(const handle& source, std::span<const index_part> parts) {
    std::vector<handle> arrays;
    int named = 0;
    for (const index_part& part : parts) {
      const handle& array = arrays.emplace_back(part.array.is_scalar() ? handle() : graph::take(part.array));
      const subscript::part_kind kind = part.plain.kind;
      named += is_mask(array) ? array->extents.size()
                              : kind == subscript::part_kind::position || kind == subscript::part_kind::range;
    }
    for (std::size_t index = 0; index < parts.size(); ++index)
      add(parts[index].plain, arrays[index], source->extents.size() - named);
    view_ = sliced(source, plain_);
    for (const axis_indices& mask : masks_) {
      const shape& extents = mask.indices->extents;
      if (const shape covered = build::axes_between(view_->extents, mask.axis, mask.axis + extents.size());
          covered != extents) {
        throw index_error(concat("a mask of shape ", extents, " does not match the extents ", covered,
                                 " that it indexes in shape ", source->extents, "; give it those"));
      }
      int axis = mask.axis;
      for (handle& line : true_coordinates(mask.indices, "a mask beside other indices"))
        indices_.push_back({axis++, std::move(line)});
    }
  }

  handle select() const { return select_by_indices(view_, indices_, runs_ > 1 ? 0 : first_); }

 private:
  static bool is_mask(const handle& array) { return array.get() && array->type == dtype::boolean; }

  void add(const subscript& plain, const handle& array, int unnamed) {
    // Beside arrays, a position counts as one, which matters only for where their axes go.
    const bool is_position = !array.get() && plain.kind == subscript::part_kind::position;
    const bool is_advanced = array.get() || is_position;
    if (is_advanced && !after_advanced_ && runs_++ == 0) first_ = axis_;
    after_advanced_ = is_advanced;
    if (!array.get()) {
      plain_.push_back(plain);
      axis_ += plain.kind == subscript::part_kind::ellipsis ? std::max(unnamed, 0) : !is_position;
      return;
    }
    (is_mask(array) ? masks_ : indices_).push_back({axis_, array});
    const int covered = is_mask(array) ? array->extents.size() : 1;
    plain_.insert(plain_.end(), covered, slice());
    axis_ += covered;
  }

  std::vector<subscript> plain_;
  std::vector<axis_indices> indices_, masks_;
  handle view_;
  /// Of the view.
  int axis_ = 0, first_ = 0;
  /// How many runs of neighbours the arrays form.
  int runs_ = 0;
  bool after_advanced_ = false;
};

}  // namespace

void write_selected(const argument& chosen, const argument& value) {
  write_through(chosen, value, std::mem_fn(&chosen_elements::write));
}

void update_selected(operation op, const argument& chosen, const argument& value) {
  write_through(chosen, value, [&](chosen_elements& elements, handle values) {
    elements.writable_array();
    elements.update(op, std::move(values));
  });
}

void add_selected(const argument& chosen, const argument& value) {
  const composite call("add_at");
  write_through(chosen, value, std::mem_fn(&chosen_elements::add));
}

handle selection_of(const argument& x, std::initializer_list<index_part> index) {
  const handle source = graph::take(x);
  const argument& first = index.begin()->array;
  if (index.size() == 1 && first.type == dtype::boolean) return select_by_mask(source, graph::take(first));
  return mixed_index(source, index).select();
}

handle selected_on_axis(const argument& x, const argument& indices, optional_index axis) {
  const composite call("take");
  const handle source = graph::take(x);
  const axis_indices taken{build::required_axis(axis, source->extents, "take"), graph::take(indices)};
  return share(resolved(select_by_indices(source, {&taken, 1}, taken.axis)));
}

handle selected_along_axis(const argument& x, const argument& indices, optional_index along) {
  const composite call("take_along_axis");
  const handle source = graph::take(x), lines = graph::take(indices);
  graph::common_place(source->place, lines->place);
  const int rank = source->extents.size(),
            axis = build::required_axis(along, source->extents, "take_along_axis");
  if (lines->extents.size() != rank) {
    throw shape_error(concat("indices of shape ", lines->extents, " cannot go along an axis of shape ",
                             source->extents,
                             "; they need as many axes, so add some with cupric::expand_dims"));
  }
  const shape extents = broadcast_shapes(build::splice(source->extents, axis, 1, 1), lines->extents);
  std::optional<flat_indexer> chosen = addresses_unless_empty(source, extents);
  for (int other = 0; chosen && other < rank; ++other) {
    // As indices, the other axes too have a say in which writes repeat.
    if (other == axis) {
      chosen->check_and_set(axis, lines);
    } else if (source->extents[other] > 1) {
      chosen->set(other, build::coordinate(extents, other, chosen->index_type()));
    }
  }
  return select_by_addresses(source, extents, std::move(chosen));
}

handle flat_positions(const argument& x) {
  const composite call("flatnonzero");
  return true_positions(graph::take(x), "flatnonzero");
}

std::vector<array<std::int64_t>> positions_by_axis(const argument& x) {
  const composite call("nonzero");
  std::vector<array<std::int64_t>> arrays;
  for (handle& line : true_coordinates(graph::take(x), "nonzero"))
    arrays.push_back(access::make<array<std::int64_t>>(std::move(line)));
  return arrays;
}

}  // namespace cupric::detail
