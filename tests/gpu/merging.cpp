// What a queue batches and merges. Under CUPRIC_VERIFY the merged kernels are compiled too.
#include <gtest/gtest.h>

#include <deque>
#include <set>

#include "gpu/codegen/generator.hpp"
#include "gpu/merge/small_steps.hpp"
#include "gpu/merge/stencil_plan.hpp"
#include "jit/compile/kernel_cache.hpp"
#include "statements.hpp"

namespace cupric::detail::gpu {
namespace {

using namespace statements;

/// The launches of some statements, over arrays whose addresses are made up.
class recorded_queue {
 public:
  handle array(dtype type, const shape& extents) {
    const std::size_t bytes = checked_size(extents) * byte_size(type);
    return graph::stored(placed(bytes), type, extents, row_major(extents));
  }

  void write(const handle& destination, const handle& value) {
    const handle own = graph::convert(value, destination->type, destination->extents);
    const goal wanted{own.get(), destination.get()};
    const pinned_graph graph({&wanted, 1});
    plan planned(graph, device::cpu());
    for (step& work : planned.steps) {
      for (step_operand& operand : work.operands) {
        if (!operand.data || operand.data->data()) continue;
        if (!temporary_) temporary_ = placed(operand.data->bytes());
        operand.data = temporary_;
      }
      const schedule scheduled = schedule_step(work);
      const mergeable_kernel* kernel = mergeable_kernel::of(work, scheduled.config);
      if (std::ranges::count(members, kernel) == 0) members.push_back(kernel);
      kernel_arguments arguments;
      arguments.lay_out(work, scheduled, true);
      arguments.bind(work);
      kernel_launch& launch = launches_.emplace_back(arguments.launch);
      launch.shape.blocks[0] = scheduled.blocks(), launch.shape.threads[0] = scheduled.threads_x;
      steps.emplace_back(*kernel, launch);
    }
  }

  std::vector<queued_step> steps;
  std::vector<const mergeable_kernel*> members;

 private:
  storage_ptr placed(std::size_t bytes) {
    next_address_ += std::uintptr_t{1} << 36;
    return storage_ptr::make(device::cpu(), bytes, reinterpret_cast<std::byte*>(next_address_));
  }

  std::uintptr_t next_address_ = 0;
  storage_ptr temporary_;
  std::deque<kernel_launch> launches_;
};

/// `count` elements of one axis from `first` on.
handle narrowed(const handle& x, int axis, std::int64_t first, std::int64_t count) {
  shape extents = x->extents;
  extents[axis] = count;
  index_map map = broadcast_map(x->extents, x->extents);
  map.start[axis] = first;
  return graph::view(x, extents, map);
}

handle inner(handle x, int moved_axis = 0, int shift = 0) {
  for (int axis = 0; axis < x->extents.size(); ++axis)
    x = narrowed(x, axis, 1 + (axis == moved_axis ? shift : 0), x->extents[axis] - 2);
  return x;
}

handle neighbours(const handle& x, int axes = -1) {
  const int axis = (axes < 0 ? x->extents.size() : axes) - 1;
  const handle pair = add(inner(x, axis, -1), inner(x, axis, 1));
  return axis == 0 ? pair : add(neighbours(x, axis), pair);
}

void verify(const jit::program& code) {
  jit::verify_kernels(std::array{jit::kernel_spec{code.source, [&] { return code; }}});
}

/// An H100's.
constexpr int shared_bytes = 227 << 10;

stencil_plan verified_plan(const recorded_queue& queue) {
  stencil_plan plan = plan_stencil(queue.steps, shared_bytes).value();
  verify(stencil_program(plan));
  EXPECT_LE(stencil_launch(plan, 100).arguments(plan, queue.steps, nullptr, false).size(),
            kernel_arguments::max_bytes);
  return plan;
}

std::ptrdiff_t stored_count(const stencil_plan& plan) {
  return std::ranges::count_if(plan.traffic, [](const storage_traffic& own) { return own.stored >= 0; });
}

TEST(Merging, TwoGridsInTurnTakeAnOddNumberOfStepsAndStoreOne) {
  for (const shape& extents : {shape{1 << 24}, shape{4096, 4097}, shape{256, 256, 256}}) {
    for (const dtype type : {dtype::float32, dtype::float64}) {
      recorded_queue queue;
      handle u = queue.array(type, extents), v = queue.array(type, extents);
      for (int turn = 0; turn < 12; ++turn) queue.write(inner(v), neighbours(u)), std::swap(u, v);
      const stencil_plan plan = verified_plan(queue);
      const int steps = static_cast<int>(plan.grid.steps.size());
      EXPECT_EQ(plan.grid.rank, extents.size());
      EXPECT_EQ(steps % 2, 1);
      EXPECT_EQ(stored_count(plan), 1);
      EXPECT_FALSE(plan.needs_scratch());
      EXPECT_EQ(plan.halo.high[0] - 1, extents.size() > 1 ? steps : 0);
      EXPECT_GE(plan.halo.high[2] - 1, steps);
    }
  }
}

TEST(Merging, EdgesAndUpdatesInPlaceJoinAPass) {
  recorded_queue with_edges, in_place;
  handle u = with_edges.array(dtype::float32, {4096, 4096}),
         v = with_edges.array(dtype::float32, {4096, 4096});
  for (int turn = 0; turn < 12; ++turn) {
    with_edges.write(inner(v), neighbours(u));
    with_edges.write(narrowed(v, 0, 0, 1), graph::constant(turn, dtype::float32));
    with_edges.write(narrowed(v, 1, 4095, 1), narrowed(v, 1, 4094, 1));
    std::swap(u, v);
  }
  const stencil_plan plan = verified_plan(with_edges);
  EXPECT_EQ(plan.grid.steps.size() % 3, 0);
  EXPECT_TRUE(plan.needs_scratch());

  const handle w = in_place.array(dtype::float32, {4096, 4096});
  for (int turn = 0; turn < 6; ++turn) in_place.write(inner(w), neighbours(w));
  EXPECT_GE(verified_plan(in_place).grid.steps.size(), 5);
}

TEST(Merging, EdgesThatAreSetSpareAPassWhatTheArrayHeldThere) {
  recorded_queue queue;
  const auto array = [&] { return queue.array(dtype::float32, {4096, 4096}); };
  handle before = array(), now = array(), after = array();
  for (int turn = 0; turn < 9; ++turn) {
    queue.write(inner(after), add(inner(before), neighbours(now)));
    for (const int axis : {0, 1}) {
      queue.write(narrowed(after, axis, 0, 1), narrowed(after, axis, 1, 1));
      queue.write(narrowed(after, axis, 4095, 1), narrowed(after, axis, 4094, 1));
    }
    std::swap(before, now), std::swap(now, after);
  }
  const stencil_plan plan = verified_plan(queue);
  const int turns = static_cast<int>(plan.grid.steps.size()) / 5;
  EXPECT_GE(turns, 4);
  EXPECT_EQ(plan.halo.high[0] - 1, turns + 1);
  EXPECT_EQ(std::ranges::count_if(plan.traffic, [](const auto& own) { return own.loaded >= 0; }), 2);
}

TEST(Merging, LeavesStepsThatReadNoResultOrReadFarAway) {
  recorded_queue repeated, periodic;
  const handle a = repeated.array(dtype::float32, {4096, 4096}),
               b = repeated.array(dtype::float32, {4096, 4096});
  for (int turn = 0; turn < 12; ++turn) repeated.write(inner(b), neighbours(a));
  EXPECT_FALSE(plan_stencil(repeated.steps, shared_bytes));

  handle u = periodic.array(dtype::float32, {4096, 4096}), v = periodic.array(dtype::float32, {4096, 4096});
  for (int turn = 0; turn < 12; ++turn) {
    periodic.write(inner(v), neighbours(u));
    periodic.write(narrowed(v, 0, 0, 1), narrowed(v, 0, 4094, 1));
    std::swap(u, v);
  }
  EXPECT_FALSE(plan_stencil(periodic.steps, shared_bytes));
}

TEST(Merging, ElementwiseStepsThatPassResultsOnTakeOnePass) {
  recorded_queue leapfrog, timed;
  const auto array = [](recorded_queue& queue) { return queue.array(dtype::float32, {1000, 1001}); };
  const handle x = array(leapfrog), v = array(leapfrog);
  for (int turn = 0; turn < 6; ++turn) leapfrog.write(v, add(v, x)), leapfrog.write(x, add(x, v));
  EXPECT_TRUE(may_pass_results_on(leapfrog.steps));
  const stencil_plan plan = verified_plan(leapfrog);
  EXPECT_EQ(plan.grid.steps.size(), tuning::stencil.max_large_steps);
  EXPECT_EQ(stored_count(plan), 2);
  EXPECT_FALSE(plan.needs_scratch());

  const handle a = array(timed), b = array(timed), c = array(timed);
  for (int turn = 0; turn < 6; ++turn) timed.write(b, add(a, a)), timed.write(c, add(b, a));
  EXPECT_FALSE(plan_stencil(timed.steps, shared_bytes));
}

small_run::launch first_launch(const recorded_queue& queue) {
  small_run run;
  std::size_t count = 0;
  while (count < queue.steps.size() && run.try_add(queue.steps[count])) ++count;
  return run.lay_out(count, queue.members);
}

TEST(Merging, MapsShareTheirBlocksWhileEachThreadNeedsOnlyItsOwnElements) {
  recorded_queue queue;
  const auto array = [&] { return queue.array(dtype::float32, {10'000}); };
  const handle a = array(), b = array(), c = array(), d = array();
  queue.write(b, add(a, a));
  queue.write(d, add(a, a));
  queue.write(c, add(a, b));
  // It needs both groups.
  queue.write(a, add(c, d));
  const small_run::launch run = first_launch(queue);
  ASSERT_EQ(run.list.step_count, 3);
  EXPECT_EQ(run.list.steps[2].first_block, run.list.steps[0].first_block);
  EXPECT_EQ(run.list.steps[2].blocks, run.list.steps[0].blocks);
  EXPECT_EQ(run.list.steps[1].first_block, run.list.steps[0].first_block + run.list.steps[0].blocks);

  queue.steps.clear();
  queue.write(narrowed(b, 0, 0, 9000), narrowed(a, 0, 0, 9000));
  queue.write(narrowed(c, 0, 0, 9000), narrowed(b, 0, 1, 9000));
  EXPECT_EQ(first_launch(queue).list.step_count, 1);
}

TEST(Merging, ATinyStepThatDependsOnNoOtherGetsBlocksOfItsOwn) {
  recorded_queue queue;
  const auto array = [&] { return queue.array(dtype::float32, {100}); };
  const handle a = array(), b = array(), c = array(), d = array();
  queue.write(b, add(a, a));
  queue.write(d, add(a, a));
  queue.write(c, add(a, b));
  const small_run::launch run = first_launch(queue);
  ASSERT_EQ(run.list.step_count, 3);
  EXPECT_EQ(run.list.steps[0].first_block + run.list.steps[2].first_block, 0);
  EXPECT_EQ(run.list.steps[1].first_block, 1);
}

TEST(Merging, TinyStepsShareABlockAndLargerOnesMustBeIndependent) {
  recorded_queue queue;
  const handle grid = queue.array(dtype::float32, {5000, 5000}), row = queue.array(dtype::float32, {100});
  const handle total = queue.array(dtype::float32, {1});
  queue.write(total, sum(row, 0));
  queue.write(row, add(row, total));
  queue.write(narrowed(grid, 1, 0, 1), narrowed(grid, 1, 1, 1));
  queue.write(narrowed(grid, 1, 4999, 1), narrowed(grid, 1, 4998, 1));
  // It crosses both columns.
  queue.write(narrowed(grid, 0, 0, 1), narrowed(grid, 0, 1, 1));
  const small_run::launch run = first_launch(queue);
  ASSERT_EQ(run.list.step_count, 4);
  const auto& [reduction, update, left, right] =
      std::tie(run.list.steps[0], run.list.steps[1], run.list.steps[2], run.list.steps[3]);
  EXPECT_EQ(reduction.first_block + update.first_block, 0);
  EXPECT_EQ(left.first_block, 1);
  EXPECT_EQ(right.first_block, left.first_block + left.blocks);
  EXPECT_EQ(run.blocks, right.first_block + right.blocks);
  verify(small_steps_program(queue.members));
}

TEST(Batching, ALoopFallsIntoTheSameBatchesWhereverItStarts) {
  for (const std::size_t period : {1, 2, 5, 13, 77, 300}) {
    std::set<std::pair<std::size_t, std::size_t>> batches;
    for (std::size_t start = 0; start < period; ++start) {
      for (std::size_t first = start; first < start + 4 * period + 100;) {
        std::vector<std::uint64_t> signatures(max_batch_size);
        for (std::size_t at = 0; at < max_batch_size; ++at) signatures[at] = (first + at) % period;
        const std::size_t size = batch_size(signatures);
        ASSERT_GE(size, min_batch_size);
        if (first > start + 2 * period + 50) batches.emplace(first % period, size);
        first += size;
      }
    }
    EXPECT_LE(batches.size(), 2 + period / 6) << period;
  }
}

}  // namespace
}  // namespace cupric::detail::gpu
