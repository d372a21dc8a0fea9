// A block's part in its cluster: the barrier, and the other blocks' shared memory.
#include <utility>

#include "base/os/platform.hpp"
#include "cpu/emulator/block_runner.hpp"

namespace cupric::detail::cpu {

void block_runner::run(grid& launch, cluster& team, int rank, std::int64_t first_cluster, std::int64_t step) {
  begin(launch);
  if (team.size() > 1) {
    team.share(rank, {dynamic_shared_.get(), launch.shape.shared_bytes});
    cluster_ = &team;
  }
  rank_ = rank;
  // A block's shared memory is in use until the whole cluster has ended.
  const auto meet = [&] {
    cluster_start_ += cluster::round;
    team.advance(rank, cluster_start_);
    team.wait_for_all(cluster_start_);
  };
  meet();
  const triple &size = launch.shape.cluster, within = index_at(rank, size);
  const triple clusters{gridDim.x / size[0], gridDim.y / size[1], gridDim.z / size[2]};
  const std::int64_t count = team.is_whole() ? launch.block_count() / team.size() : 0;
  for (std::int64_t number = first_cluster; number < count; number += step) {
    const triple at = index_at(number, clusters);
    blockIdx = triple{at[0] * size[0] + within[0], at[1] * size[1] + within[1], at[2] * size[2] + within[2]};
    run_blocks(1);
    if (launch.shape.cooperative) launch.leave();
    meet();
  }
  finish();
}

void block_runner::arrive_at_cluster_barrier(const call_site& site) {
  thread_slot& self = running();
  if (std::exchange(self.has_arrived, true))
    refuse("it arrives at the cluster's barrier again at ", site.file, ':', site.line, "; wait for it first");
  ++self.cluster_phase;
  ++cluster_arrivals_;
  report_cluster_arrival_if_ready();
}

void block_runner::wait_at_cluster_barrier(const call_site& site) {
  thread_slot& self = running();
  if (!std::exchange(self.has_arrived, false))
    refuse("it waits at the cluster's barrier at ", site.file, ':', site.line, "; arrive at it first");
  if (self.cluster_phase <= cluster_passed_) return;
  self.site = site;
  self.is_blocked = true;
  at_cluster_barrier_.push_back(&self);
  block_until_woken(self);
}

void block_runner::report_cluster_arrival_if_ready() {
  if (cluster_arrivals_ == 0 || cluster_arrivals_ + ended_threads_ < thread_count_) return;
  cluster_arrivals_ = 0;
  ++cluster_arrived_;
  cluster_ ? cluster_->advance(rank_, cluster_arrived_) : pass_cluster_barrier();
}

void block_runner::pass_cluster_barrier() {
  cluster_passed_ = cluster_arrived_;
  for (thread_slot* each : at_cluster_barrier_) wake(*each);
  at_cluster_barrier_.clear();
}

cluster::location block_runner::locate_shared(const void* address) {
  const std::optional<cluster::location> found = cluster_->locate(address, rank_);
  if (!found) {
    refuse("it asks for another block's copy of what is not shared memory; pass a __shared__ address",
           os::platform.is_windows
               ? ". With MinGW's g++ before 16, the CPU can map only dynamic shared memory"
               : "");
  }
  return *found;
}

void* block_runner::map_shared(const void* address, unsigned rank) {
  const int size = cluster_ ? cluster_->size() : 1;
  if (rank >= static_cast<unsigned>(size)) {
    refuse("it asks for the shared memory of block ", rank, " in a cluster of ", size,
           "; use a lower rank, or launch with a larger .cluster");
  }
  if (cluster_ == nullptr) return const_cast<void*>(address);
  cluster::location place = locate_shared(address);
  place.rank = static_cast<int>(rank);
  return cluster_->address_of(place);
}

unsigned block_runner::rank_owning(const void* address) { return cluster_ ? locate_shared(address).rank : 0; }

}  // namespace cupric::detail::cpu
