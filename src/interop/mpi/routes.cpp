#include "interop/mpi/routes.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <ostream>

#include "base/log.hpp"
#include "base/os/environment.hpp"
#include "base/text.hpp"
#include "cupric/error.hpp"

namespace cupric::detail::ranks {
namespace {

using mpi::route;

constexpr std::array<std::string_view, 4> route_names{"automatic", "nccl", "cuda_aware", "staged"};

std::string_view name_of(route chosen) { return route_names.at(static_cast<int>(chosen)); }

/// Text that travels as bytes.
template <std::size_t Size>
struct short_text {
  short_text(const std::string& text) { text.copy(characters.data(), Size - 1); }
  std::string read() const { return characters.data(); }

  std::array<char, Size> characters{};
};

struct rank_facts {
  short_text<32> wanted_route;
  short_text<48> card;
  bool checks, reaches_gpu_memory;

  std::string options() const {
    return concat("route ", wanted_route.read(), checks ? " with" : " without", " checks");
  }
};

route requested_route(const std::vector<rank_facts>& all) {
  for (std::size_t rank = 1; rank < all.size(); ++rank) {
    if (all[rank].options() == all[0].options()) continue;
    throw error(concat("rank 0 asks for ", all[0].options(), ", but rank ", rank, " for ",
                       all[rank].options(),
                       "; give every rank the same options and the same CUPRIC_MPI_ROUTE"));
  }
  const std::string name = all[0].wanted_route.read();
  const auto* found = std::find(route_names.begin(), route_names.end(), name);
  if (found == route_names.end())
    throw error(concat("CUPRIC_MPI_ROUTE is \"", name, "\"; set it to one of ", join(route_names, ", ")));
  return static_cast<route>(found - route_names.begin());
}

std::string problem_with_cards(const std::vector<rank_facts>& all) {
  std::map<std::string, std::size_t> users;
  for (std::size_t rank = 0; rank < all.size(); ++rank) {
    const std::string card = all[rank].card.read();
    if (card.empty()) return concat("rank ", rank, " is on the CPU");
    if (const auto [first, is_new] = users.emplace(card, rank); !is_new)
      return concat("ranks ", first->second, " and ", rank, " share a card");
  }
  return {};
}

/// That of the first rank that has one.
std::string first_problem(messenger& host, const std::string& own) {
  const auto all = gather_records(host, short_text<400>(own));
  for (int rank = 0; rank < host.size; ++rank) {
    if (!all[rank].read().empty()) return concat("on rank ", rank, ", ", all[rank].read());
  }
  return {};
}

std::unique_ptr<transport> try_nccl(messenger& host, device own, const std::vector<rank_facts>& all,
                                    std::string& problem) {
  problem = problem_with_cards(all);
  if (problem.empty()) problem = first_problem(host, problem_with_nccl());
  if (!problem.empty()) return nullptr;
  std::unique_ptr<transport> started;
  try {
    started = start_nccl(host, own);
  } catch (const error& failure) {
    problem = failure.what();
  }
  problem = first_problem(host, problem);
  return problem.empty() ? std::move(started) : nullptr;
}

}  // namespace

chosen_route choose_route(messenger& host, device own, const mpi::options& wanted) {
  const std::string name = wanted.route == route::automatic
                               ? os::environment("CUPRIC_MPI_ROUTE").value_or("automatic")
                               : std::string(name_of(wanted.route));
  const auto all = gather_records(host, rank_facts{name, own.uuid(), wanted.check, host.reaches_gpu_memory});
  const route requested = requested_route(all);
  if (requested == route::nccl || (requested == route::automatic && host.size > 1)) {
    std::string problem;
    if (auto nccl = try_nccl(host, own, all, problem)) return {route::nccl, std::move(nccl)};
    if (requested == route::nccl)
      throw error(concat("the route is nccl, but ", problem, "; the route automatic does without NCCL"));
    if (host.rank == 0) log(topic::toolkit, "NCCL is not used: ", problem);
  }
  if (requested != route::automatic) return {requested};
  return {std::ranges::all_of(all, &rank_facts::reaches_gpu_memory) ? route::cuda_aware : route::staged};
}

device device_for_local_rank(int local_rank) {
  // Not current_device(), which would open a context on the first card in every rank.
  const std::vector<device> cards =
      os::environment("CUPRIC_DEVICE").value_or("gpu") == "gpu" ? devices() : std::vector<device>();
  return cards.empty() ? current_device() : cards[local_rank % cards.size()];
}

}  // namespace cupric::detail::ranks

std::ostream& cupric::mpi::operator<<(std::ostream& out, route chosen) {
  return out << detail::ranks::name_of(chosen);
}
