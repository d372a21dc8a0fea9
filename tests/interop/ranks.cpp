// Every rank runs these together, with any number of ranks.
#include <dlfcn.h>

#include <cupric/mpi.hpp>

#include "ops/kernel/kernel_checks.hpp"

namespace {

int buffers_that_ipc_refuses = 0;

/// Counts GPU memory that a CUDA-aware MPI could not pass to another process.
void check_for_ipc(const void* buffer) {
  if (std::getenv("STAND_IN_NCCL") == nullptr) return;
  void* driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);
  if (driver == nullptr) return;
  constexpr int memory_type = 2, legacy_ipc_capable = 10, on_device = 2;
  int type = 0, is_capable = 0, questions[] = {memory_type, legacy_ipc_capable};
  int* answers[] = {&type, &is_capable};
  reinterpret_cast<int (*)(unsigned, int*, int**, const void*)>(dlsym(driver, "cuPointerGetAttributes"))(
      2, questions, answers, buffer);
  buffers_that_ipc_refuses += type == on_device && is_capable == 0;
}

}  // namespace

// MPI's profiling interface lets a program stand in front of any of its calls.
// NOLINTBEGIN(readability-identifier-naming)
int MPI_Isend(const void* buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm,
              MPI_Request* request) {
  return check_for_ipc(buf), PMPI_Isend(buf, count, datatype, dest, tag, comm, request);
}
int MPI_Irecv(void* buf, int count, MPI_Datatype datatype, int source, int tag, MPI_Comm comm,
              MPI_Request* request) {
  return check_for_ipc(buf), PMPI_Irecv(buf, count, datatype, source, tag, comm, request);
}
int MPI_Bcast(void* buffer, int count, MPI_Datatype datatype, int root, MPI_Comm comm) {
  return check_for_ipc(buffer), PMPI_Bcast(buffer, count, datatype, root, comm);
}
// NOLINTEND(readability-identifier-naming)

namespace cupric::test {
namespace {

const char* const stand_in_nccl = std::getenv("STAND_IN_NCCL");

class under_mpi : public testing::Environment {
  void SetUp() override {
    EXPECT_REFUSED(error, mpi::communicator(), "MPI is not running", "session");
    ASSERT_TRUE(!stand_in_nccl || dlopen(stand_in_nccl, RTLD_NOW));
    running_.emplace();
  }
  void TearDown() override { running_.reset(); }

  std::optional<mpi::session> running_;
};
const auto* const installed = testing::AddGlobalTestEnvironment(new under_mpi);

/// The parameter is the most bytes in a piece.
class Ranks : public testing::TestWithParam<std::int64_t> {
 protected:
  Ranks() { detail::ranks::set_largest_piece(GetParam()); }

  /// 0, 1, 2, ..., plus a thousand for each rank.
  array<float> numbers_of(int owner, const shape& extents) const { return counting(extents) + 1000 * owner; }

  const mpi::communicator world;
  // The stand-in runs no kernels, so there the arrays are on the CPU, and only travel by way of the cards.
  const device_scope computing{stand_in_nccl ? device::cpu() : current_device()};
  const int rank = world.rank(), size = world.size(), next = (rank + 1) % size,
            previous = (rank + size - 1) % size;
};
INSTANTIATE_TEST_SUITE_P(, Ranks, testing::Values(1 << 30, 16));

TEST_P(Ranks, SendViewsAndExpressionsInOrder) {
  const auto into = zeros({3, 8});
  for (int sender = 0; sender < size && size > 1; ++sender) {
    if (rank == sender)
      world.send(numbers_of(rank, {3, 4}) * 2, next), world.send(transpose(numbers_of(rank, {4, 3})), next);
    if (previous == sender)
      world.receive(into(S(), S(0, 8, 2)), sender), world.receive(into(S(), S(1, 8, 2)), sender);
  }
  EXPECT_TRUE(size == 1 || array_equal(into(S(), S(0, 8, 2)), numbers_of(previous, {3, 4}) * 2));
  EXPECT_TRUE(size == 1 || array_equal(into(S(), S(1, 8, 2)), transpose(numbers_of(previous, {4, 3}))));

  const auto ring = numbers_of(rank, 5000);
  const auto before = ring + 0;
  world.send_receive(ring, next, ring, previous);
  EXPECT_TRUE(array_equal(ring, numbers_of(previous, 5000)));
  EXPECT_TRUE(array_equal(before, numbers_of(rank, 5000)));
  world.send_receive(empty(0), next, empty(0), previous);
}

TEST_P(Ranks, BroadcastFromEach) {
  for (int root = 0; root < size; ++root) {
    const auto whole = numbers_of(rank, {5, 6}), other = numbers_of(rank, {5, 6});
    world.broadcast(whole, root);
    world.broadcast(other(S(), 2), root);
    EXPECT_TRUE(array_equal(whole, numbers_of(root, {5, 6})));
    EXPECT_TRUE(array_equal(other, where(arange(6) == 2, whole, numbers_of(rank, {5, 6}))));
  }
}

template <class T>
void expect_reductions(const mpi::communicator& world) {
  SCOPED_TRACE(typeid(T).name());
  // Negative numbers become the largest of an unsigned type.
  const auto every_rank = eval(astype<T>((reshape(arange(world.size() * 7), {-1, 7}) * 3) % 5 - 1));
  const auto own = every_rank(world.rank());
  const auto wide = astype<std::conditional_t<std::is_integral_v<T>, std::int64_t, double>>(every_rank);
  EXPECT_TRUE(array_equal(world.all_reduce(own), astype<T>(sum(wide, {.axis = 0}))));
  EXPECT_TRUE(array_equal(world.all_reduce(own, mpi::op::prod), astype<T>(prod(wide, {.axis = 0}))));
  EXPECT_TRUE(array_equal(world.all_reduce(own, mpi::op::max), max(every_rank, {.axis = 0})));
  EXPECT_TRUE(array_equal(world.all_reduce(own, mpi::op::min), min(every_rank, {.axis = 0})));
}

TEST_P(Ranks, AllReduceEveryKindOfNumber) {
  [&]<class... T>(T...) { (expect_reductions<T>(world), ...); }(std::int8_t(), std::uint16_t(), 0, 0U, 0L,
                                                                0UL, half(), 0.0f, 0.0);
  EXPECT_TRUE(holds(world.all_reduce(arange(3) >= 2 - (rank == 0), mpi::op::max), {0, 1, 1}));
  EXPECT_EQ(world.all_reduce(full({}, std::complex<float>(1, 2))).item(),
            std::complex<float>(size, 2 * size));
  EXPECT_REFUSED(error, world.all_reduce(ones<std::complex<float>>(1), mpi::op::prod), "only add",
                 "all_gather");
  EXPECT_EQ(world.all_reduce(empty({0, 3})).shape(), shape(0, 3));
}

TEST_P(Ranks, KeepANaNInAnExtreme) {
  const auto x = from_host({rank == 0 ? NAN : 1.0f, rank == size - 1 ? NAN : 1.0f, 1.0f * rank});
  EXPECT_TRUE(holds(world.all_reduce(x, mpi::op::max), {NAN, NAN, size - 1.0L}));
  EXPECT_TRUE(holds(world.all_reduce(x, mpi::op::min), {NAN, NAN, 0}));
}

TEST_P(Ranks, ScatterAndGatherUnevenShares) {
  for (const int rows : {0, 1, 2, 7, 12}) {
    const auto whole = transpose(counting({3, rows}));
    const auto own = world.scatter(rank == size - 1 ? whole : empty(0), size - 1);
    const auto [first, end] = world.share_of(rows);
    EXPECT_TRUE(array_equal(own, whole(S(first, end))));
    EXPECT_TRUE(array_equal(world.all_gather(own + 1), whole + 1));
  }
  EXPECT_TRUE(array_equal(world.all_gather(full({}, rank)), arange(size)));
}

TEST_P(Ranks, ExchangeHalos) {
  for (const int width : {0, 1, 2}) {
    for (const bool periodic : {false, true}) {
      for (const int axis : {0, 1}) {
        // Ranks own different numbers of rows, and a cell's value is its place in the whole.
        const int first = rank * 2 + rank * (rank - 1) / 2, count = 2 + rank,
                  all = size * 2 + size * (size - 1) / 2;
        const auto rows = reshape(arange(first - width, first + count + width), {-1, 1});
        const auto wanted = remainder(rows, all) * 3 + arange(3);
        const auto is_own = rows >= first && rows < first + count, is_inside = rows >= 0 && rows < all;
        const array<int> start = where(is_own, wanted, -1), x = axis == 0 ? start : copy(transpose(start));
        world.exchange_halos(x, {.axis = axis - 2, .width = width, .periodic = periodic});
        EXPECT_TRUE(array_equal(axis == 0 ? x : transpose(x), where(is_inside || periodic, wanted, -1)));
      }
    }
  }
  const auto x = full(3, rank);
  world.exchange_halos(x, {.lower = next, .upper = previous});
  EXPECT_EQ(x.to_vector(), (std::vector{next, rank, previous}));
}

TEST_P(Ranks, FollowWorkOnOtherStreams) {
  const auto x = zeros<int>(GetParam() > 16 ? 1 << 22 : 4);
  const stream other;
  for (int step = 1; step <= 5; ++step) {
    {
      const stream_scope on(other);
      x.fill(step * (rank + 1));
    }
    world.broadcast(x, size - 1);
    const stream_scope on(other);
    EXPECT_TRUE(all(x == step * size).item());
  }
}

TEST_P(Ranks, ThatDisagreeAllLearnWhoAndCanGoOn) {
  if (size == 1) return;
  const bool is_odd = rank == size - 1;
  const std::string odd = "rank " + std::to_string(size - 1);
  EXPECT_REFUSED(shape_error, world.all_reduce(ones(is_odd ? 4 : 3)),
                 "rank 0 all-reduces float32 of shape (3,)", odd + " all-reduces float32 of shape (4,)");
  EXPECT_REFUSED(error, is_odd ? world.broadcast(ones<int>(3)) : world.broadcast(ones(3)),
                 odd + " broadcasts int32");
  EXPECT_REFUSED(error, world.broadcast(ones(3), rank), "from rank 0, but rank 1", "from rank 1");
  EXPECT_REFUSED(error, is_odd ? world.all_gather(ones(3)) : world.all_reduce(ones(3)), odd + " all-gathers");
  EXPECT_REFUSED(shape_error, world.all_gather(ones({2, is_odd ? 4 : 3})), odd, "(2, 4)");
  EXPECT_REFUSED(error, mpi::communicator(MPI_COMM_WORLD, {.check = !is_odd}), odd, "without checks");

  const auto kept = ones(3);
  EXPECT_REFUSED(shape_error, world.send_receive(zeros(5000), next, kept, previous),
                 "rank " + std::to_string(previous) + " sends float32 of shape (5000,)", "receives into",
                 "(3,)");
  EXPECT_TRUE(holds(kept, {1, 1, 1}));
  if (rank >= size - 2) {
    EXPECT_REFUSED(shape_error, world.exchange_halos(ones({4, is_odd ? 6 : 5})), odd, "(4, 6)", "(4, 5)");
    EXPECT_REFUSED(shape_error, world.exchange_halos(ones(is_odd ? 2 : 3)), odd, "fewer than 1 cells");
  } else {
    world.exchange_halos(ones({4, 5})), world.exchange_halos(ones(3));
  }
  EXPECT_EQ(world.all_reduce(ones<int>({})).item(), size);
}

TEST_P(Ranks, RefuseWhatCannotWork) {
  EXPECT_REFUSED(index_error, world.broadcast(ones(1), size), "no rank " + std::to_string(size));
  EXPECT_REFUSED(index_error, world.send(ones(1), -1), "no rank -1");
  EXPECT_REFUSED(error, world.send(ones(1), rank), "would wait for itself");
  EXPECT_REFUSED(error, world.broadcast(broadcast_to(ones(1), 5)), "broadcast");
  EXPECT_REFUSED(shape_error, world.scatter(ones({})), "no rows");
  EXPECT_REFUSED(shape_error, world.exchange_halos(ones(3), {.width = -1}), "width is -1");
  EXPECT_REFUSED(error, capture([&] { world.broadcast(ones(1)); }), "cupric::mpi", "capture");
  EXPECT_REFUSED(error, mpi::communicator(MPI_COMM_NULL), "MPI_COMM_NULL");
}

TEST_P(Ranks, WorkUncheckedAndInPartOfTheWorld) {
  MPI_Comm alike = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, rank % 2, 0, &alike);
  const mpi::communicator part(alike, {.route = mpi::route::staged, .check = false});
  MPI_Comm_free(&alike);
  EXPECT_EQ(part.all_reduce(full({}, rank), mpi::op::min).item(), rank % 2);
  const auto x = full(3, part.rank());
  part.exchange_halos(x, {.periodic = true});
  EXPECT_EQ(x(2).item(), (part.rank() + 1) % part.size());
}

TEST(Routes, NcclNeedsACardForEachRank) {
  if (on_gpu()) return;
  EXPECT_EQ(mpi::communicator().route(), mpi::route::staged);
  EXPECT_REFUSED(error, mpi::communicator(MPI_COMM_WORLD, {.route = mpi::route::nccl}),
                 "rank 0 is on the CPU");
}

TEST(StandIns, TheBestRouteThatWorksIsChosen) {
  SKIP_UNLESS(stand_in_nccl, "needs the stand-in driver");
  const mpi::communicator world;
  EXPECT_EQ(current_device(), device::gpu(world.rank()));
  EXPECT_EQ(printed(world.route()), "nccl");
  {
    const device_scope shared(device::gpu(world.rank() / 2));
    EXPECT_EQ(mpi::communicator().route(), mpi::route::staged);
    EXPECT_REFUSED(error, mpi::communicator(MPI_COMM_WORLD, {.route = mpi::route::nccl}),
                   "ranks 0 and 1 share a card");
  }
  setenv("STAND_IN_NCCL_FAILS", "1", 1);
  EXPECT_EQ(mpi::communicator().route(), mpi::route::staged);
  EXPECT_REFUSED(error, mpi::communicator(MPI_COMM_WORLD, {.route = mpi::route::nccl}),
                 "ncclCommInitRank failed");
  unsetenv("STAND_IN_NCCL_FAILS");
  setenv("CUPRIC_MPI_ROUTE", "pigeon", 1);
  EXPECT_REFUSED(error, mpi::communicator(), "\"pigeon\"", "cuda_aware, staged");
  unsetenv("CUPRIC_MPI_ROUTE");
}

TEST(StandIns, EveryRouteCarriesTheCardsMemory) {
  SKIP_UNLESS(stand_in_nccl, "needs the stand-in driver");
  for (const mpi::route route : {mpi::route::nccl, mpi::route::cuda_aware, mpi::route::staged}) {
    const mpi::communicator world(MPI_COMM_WORLD, {.route = route});
    const int rank = world.rank();
    buffers_that_ipc_refuses = 0;
    const auto x = from_host({-1, rank, -1});
    world.exchange_halos(x, {.periodic = true});
    EXPECT_EQ(x.to_vector(), (std::vector{(rank + 2) % 3, rank, (rank + 1) % 3}));
    world.broadcast(x, 1);
    EXPECT_EQ(x.to_vector(), (std::vector{0, 1, 2}));
    EXPECT_EQ(world.scatter(x).to_vector(), std::vector{rank});
    // Later calls reuse the buffers that these arrived in.
    const auto total = world.all_reduce(x), all = world.all_gather(x(S(rank, rank + 1)));
    world.broadcast(from_host({7, 7, 7}));
    EXPECT_EQ(total.to_vector(), (std::vector{0, 3, 6}));
    EXPECT_EQ(all.to_vector(), (std::vector{0, 1, 2}));
    // NCCL takes any memory, and its stand-in passes that to MPI.
    EXPECT_EQ(buffers_that_ipc_refuses > 0, route == mpi::route::nccl);
  }
}

}  // namespace
}  // namespace cupric::test
