// The kernels that are predicted for a loop whose sizes drift.
#include "gpu/schedule/drift.hpp"

#include <gtest/gtest.h>

#include <set>

#include "gpu/codegen/generator.hpp"
#include "statements.hpp"

namespace cupric::detail::gpu {
namespace {

using namespace statements;

/// The turns at which a loop needs a kernel that was neither used before nor predicted.
std::vector<int> stalls_in(int turns, const std::function<std::vector<handle>(int)>& statements_of) {
  drift_predictor predictor;
  std::set<std::string> known;
  const auto is_new = [&](const step& work) {
    return known.insert(kernel_key(work, schedule_step(work).config)).second;
  };
  std::set<int> stalls;
  for (int turn = 0; turn < turns; ++turn) {
    for (const handle& value : statements_of(turn)) {
      for_each_step(value, [&](const step& work) {
        if (is_new(work)) stalls.insert(turn);
        std::ranges::for_each(predictor.steps_after(work), is_new);
      });
    }
  }
  return {stalls.begin(), stalls.end()};
}

TEST(Drift, AGrowingSequenceNeedsNoUnforeseenKernelAfterThreeTurns) {
  const auto stalls = stalls_in(1500, [](int turn) {
    return std::vector{softmax(dense(dtype::float32, {12, 2 + turn}))};
  });
  EXPECT_LT(stalls.back(), 3);
}

TEST(Drift, ShrinkingAndGrowingStatementsOfOneCodeAreToldApart) {
  const auto stalls = stalls_in(298, [](int turn) {
    return std::vector{sum(dense(dtype::float16, {5, 600 - 2 * turn}), 1),
                       sum(dense(dtype::float16, {3, 700 + turn}), 1)};
  });
  EXPECT_LT(stalls.back(), 3);
}

TEST(Drift, NothingIsPredictedForRepeatedOrUnrelatedSizes) {
  drift_predictor predictor;
  for (const int length : {7, 7, 7, 8, 7, 8, 16, 32, 64, 1000, 2000, 3000}) {
    for_each_step(softmax(dense(dtype::float32, {12, length})),
                  [&](const step& work) { EXPECT_TRUE(predictor.steps_after(work).empty()) << length; });
  }
}

TEST(Drift, SeldomLooksAheadOfAnInnerLoopThatKeepsRestarting) {
  drift_predictor predictor;
  int looks = 0;
  for (int outer = 0; outer < 64; ++outer) {
    for (int length = 2; length < 40; ++length) {
      for_each_step(softmax(dense(dtype::float32, {12, length})),
                    [&](const step& work) { looks += !predictor.steps_after(work).empty(); });
    }
  }
  EXPECT_GT(looks, 0);
  EXPECT_LT(looks, 16);
}

}  // namespace
}  // namespace cupric::detail::gpu
