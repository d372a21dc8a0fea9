#include "exec/write_loan.hpp"

#include <algorithm>

#include "base/lock.hpp"
#include "base/scoped_value.hpp"
#include "exec/settle.hpp"

namespace cupric::detail::exec {

write_loan::write_loan(const node& array, std::optional<stream*> on)
    : data_(array.data), written_(footprint_of(array)), on_(on) {
  settle_readers(array);
  data_->outside_writers.push_back(this);
  data_->note_overwritten();
}

write_loan::~write_loan() {
  const library_lock lock;
  std::erase(data_->outside_writers, static_cast<const writer*>(this));
  data_ = nullptr;
}

handle write_loan::snapshot(node& array) const {
  // The copy is itself an expression that reads the array.
  static constinit thread_local bool is_copying = false;
  std::vector<const write_loan*> loans;
  for (const writer* each : data_->outside_writers) {
    const auto* loan = static_cast<const write_loan*>(each);
    if (array.size > 0 && loan->written_.may_overlap(footprint_of(array))) loans.push_back(loan);
  }
  if (is_copying || loans.empty()) return share(array);
  const scoped_value copying(is_copying, true);
  std::ranges::for_each(loans, &write_loan::take_turn);
  handle copy = copy_of_view(array);
  std::ranges::for_each(loans, &write_loan::take_turn);
  return copy;
}

/// Orders the borrower's work so far before cupric's next use, and its later work after cupric's last.
void write_loan::take_turn() const {
  if (!on_ || is_capturing()) return;
  *on_ ? data_->will_use(**on_, true, bytes_reached(written_)) : data_->will_use_on_host(true);
}

}  // namespace cupric::detail::exec
