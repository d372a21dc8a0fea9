#pragma once

#include <tuple>
#include <vector>

#include "libs/cusolver.hpp"
#include "ops/libraries/session.hpp"
#include "ops/linalg/matrices.hpp"

namespace cupric::detail::vendor::dense {

/// The address of each matrix, or other entry of `bytes` bytes, for a batched routine.
value addresses_of(const value& array, std::int64_t bytes, const shape& batch, const axis_values& steps);
value addresses_of(const matrices& x, const shape& wider);

/// A session over a batch, in which the arrays are lent already.
class batch_session : public session {
 public:
  using arrays = std::initializer_list<value>;

  batch_session(const char* route, const matrices& batch, arrays read, arrays written);

  void* cusolver();
  /// The options that the 64-bit interface takes: its defaults.
  static void* defaults();

  /// An array with as many entries as the batch.
  void* at(const value& array, std::int64_t entry) const { return address_of(array, entry, count_); }
  auto typed(const value& array, std::int64_t entry) const {
    return std::tuple(data_type(array.type()), at(array, entry));
  }
  auto matrix(const matrices& x, std::int64_t entry) const {
    return std::tuple_cat(typed(x.memory(), entry), std::tuple(std::max<std::int64_t>(x.rows(), 1)));
  }

  /// Calls `run(first, count)` for runs of entries, short enough for any batched routine's grid.
  template <class Run>
  void in_runs(Run run, std::int64_t longest = 1 << 15) const {
    for (std::int64_t first = 0; first < count_; first += longest)
      run(first, static_cast<int>(std::min(longest, count_ - first)));
  }

  /// Calls a function of the 64-bit interface with the handle, the options, and the elements of the tuples.
  template <class Function, class... Tuples>
  void call(const Function& function, const Tuples&... arguments) {
    std::apply(function, std::tuple_cat(std::tuple(cusolver(), defaults()), arguments...));
  }

  /// Asks such a function for the sizes of its two workspaces, and gives them as arguments.
  template <class Function, class Arguments, class... Last>
  auto rooms(const Function& sizes, const Arguments& arguments, Last... last) {
    std::size_t on_device = 0, on_host = 0;
    call(sizes, arguments, std::tuple(type_, &on_device, &on_host, last...));
    host_room_.resize(on_host);
    return std::tuple(type_, workspace(on_device), on_device, static_cast<void*>(host_room_.data()), on_host);
  }

  /// Runs it on each matrix in turn, with `arguments(entry)`.
  template <class Sizes, class Function, class Arguments>
  void for_each(const Sizes& sizes, const Function& function, const value& status, Arguments arguments) {
    const auto room = rooms(sizes, arguments(0));
    for (std::int64_t entry = 0; entry < count_; ++entry)
      call(function, arguments(entry), room, std::tuple(at(status, entry)));
  }

 private:
  std::int64_t count_;
  int type_;
  std::vector<std::byte> host_room_;
};

}  // namespace cupric::detail::vendor::dense
