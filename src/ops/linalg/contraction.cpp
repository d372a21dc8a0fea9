#include "ops/linalg/contraction.hpp"

#include <algorithm>
#include <map>

#include "cupric/manipulation.hpp"
#include "expr/graph/graph.hpp"
#include "ops/operands.hpp"

namespace cupric::detail::routines::dense {
namespace {

bool has_label(const std::string& labels, char label) { return labels.find(label) != std::string::npos; }

std::string labels_in(std::string labels, const std::string& others) {
  std::erase_if(labels, [&](char label) { return !has_label(others, label); });
  return labels;
}

std::string labels_outside(std::string labels, const std::string& others) {
  std::erase_if(labels, [&](char label) { return has_label(others, label); });
  return labels;
}

axes axes_named(const labelled& x, const std::string& labels) {
  axes named;
  for (const char label : labels) named.push_back(x.labels.find(label));
  return named;
}

/// Takes the diagonal of repeated labels, and drops axes of extent 1, which is how those broadcast.
labelled with_distinct_labels(const labelled& x) {
  labelled simple{squeezed(x.elements, axes::all()), ""};
  for (int axis = 0; axis < x.elements.rank(); ++axis) {
    if (x.elements.extents()[axis] != 1) simple.labels += x.labels[axis];
  }
  for (std::size_t axis = 0; axis < simple.labels.size(); ++axis) {
    const char label = simple.labels[axis];
    const std::size_t again = simple.labels.find(label, axis + 1);
    if (again == std::string::npos) continue;
    std::string rest;
    axes order;
    for (std::size_t other = 0; other < simple.labels.size(); ++other) {
      if (other == axis || other == again) continue;
      rest += simple.labels[other];
      order.push_back(other);
    }
    order.push_back(axis);
    order.push_back(again);
    return with_distinct_labels({diagonal(permuted(simple.elements, order)), rest + label});
  }
  return simple;
}

class contraction {
 public:
  contraction(std::vector<labelled> operands, std::string result, product_options options)
      : operands_(std::move(operands)), result_(std::move(result)), options_(options) {
    for (labelled& x : operands_) {
      for (int axis = 0; axis < x.elements.rank(); ++axis) {
        std::int64_t& extent = extents_.try_emplace(x.labels[axis], 1).first->second;
        if (extent == 1) extent = x.elements.extents()[axis];
      }
      x = with_distinct_labels(x);
    }
  }

  handle run() {
    for (std::size_t index = 0; index < operands_.size(); ++index) {
      labelled& x = operands_[index];
      const std::string summed = labels_outside(x.labels, needed_besides(index, index));
      if (!summed.empty())
        x = {sum(x.elements, {.axis = axes_named(x, summed)}), labels_outside(x.labels, summed)};
    }
    const bool multiplies = operands_.size() > 1;
    while (operands_.size() > 1) {
      const auto [first, second] = cheapest_pair();
      operands_[first] = product_of(operands_[first], operands_[second], needed_besides(first, second));
      operands_.erase(operands_.begin() + second);
    }
    const value result = arranged(operands_[0], result_);
    // What a product gave is already ours alone.
    const bool is_ours = multiplies && result.node()->is_array();
    return is_ours ? contiguous(result, result.type()) : scratch_copy(result, result.type());
  }

 private:
  shape extents_of(const std::string& labels) const {
    shape extents;
    for (const char label : labels) extents.push_back(extents_.at(label));
    return extents;
  }

  double volume_of(const std::string& labels) const {
    double volume = 1;
    for (const char label : labels) volume *= static_cast<double>(extents_.at(label));
    return volume;
  }

  std::string needed_besides(std::size_t first, std::size_t second) const {
    std::string needed = result_;
    for (std::size_t index = 0; index < operands_.size(); ++index) {
      if (index != first && index != second) needed += operands_[index].labels;
    }
    return needed;
  }

  /// Greedy: of the pairs that share a label, the one that shrinks the most, then the one of least work.
  std::pair<std::size_t, std::size_t> cheapest_pair() const {
    std::pair<std::size_t, std::size_t> best;
    std::optional<std::tuple<bool, double, double>> least;
    for (std::size_t second = 1; second < operands_.size(); ++second) {
      for (std::size_t first = 0; first < second; ++first) {
        const std::string &a = operands_[first].labels, &b = operands_[second].labels;
        const std::string both = a + labels_outside(b, a),
                          kept = labels_in(both, needed_besides(first, second));
        const std::tuple cost(labels_in(a, b).empty(), volume_of(kept) - volume_of(a) - volume_of(b),
                              volume_of(both));
        if (least && !(cost < *least)) continue;
        least = cost;
        best = {first, second};
      }
    }
    return best;
  }

  /// With an axis for each label, in that order. Those that it lacks have extent 1.
  value arranged(const labelled& x, const std::string& labels) const {
    shape extents;
    for (const char label : labels) extents.push_back(has_label(x.labels, label) ? extents_.at(label) : 1);
    return reshaped(value(permuted(x.elements, axes_named(x, labels_in(labels, x.labels)))), extents);
  }

  labelled product_of(const labelled& a, const labelled& b, const std::string& needed) const {
    const labelled& larger = a.elements.size() < b.elements.size() ? b : a;
    // In the larger one's order, so that it at least may need no copy.
    const std::string shared = labels_in(larger.labels, labels_in(a.labels, b.labels));
    const std::string batch = labels_in(shared, needed), summed = labels_outside(shared, needed);
    const std::string rows = labels_outside(a.labels, shared), columns = labels_outside(b.labels, shared);
    // The other order spares the result a transposition.
    if (!rows.empty() && !columns.empty() && has_label(result_, rows[0]) &&
        result_.find(columns[0]) < result_.find(rows[0]))
      return product_of(b, a, needed);
    const std::string labels = batch + rows + columns;
    if (summed.empty()) return {arranged(a, labels) * arranged(b, labels), labels};

    const shape stack =
        batch.size() + 2 <= max_rank ? extents_of(batch) : shape(checked_size(extents_of(batch)));
    const auto matrices = [&](const labelled& x, const std::string& down, const std::string& across) {
      return value(
          reshaped(arranged(x, batch + down + across),
                   with_batch(stack, {checked_size(extents_of(down)), checked_size(extents_of(across))})));
    };
    const shape extents = extents_of(labels);
    const value flat =
        matrix_product(matrices(a, rows, summed), matrices(b, summed, columns), a.elements.type(), options_);
    return {reshaped(flat, extents), labels};
  }

  std::vector<labelled> operands_;
  std::string result_;
  product_options options_;
  std::map<char, std::int64_t> extents_;
};

}  // namespace

handle contract(std::vector<labelled> operands, const std::string& result, product_options options) {
  return contraction(std::move(operands), result, options).run();
}

}  // namespace cupric::detail::routines::dense
