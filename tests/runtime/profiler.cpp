#include <nlohmann/json.hpp>
#include <set>
#include <sstream>

#include "api_checks.hpp"

CUPRIC_DEVICE_CODE(__global__ void profiled_kernel(float* values) { values[threadIdx.x] = 1; })

namespace cupric::test {
namespace {

profile_row row_named(const profile_report& report, const std::string& name) {
  for (const profile_row& row : report.rows()) {
    if (row.name == name) return row;
  }
  ADD_FAILURE() << "no row is called " << name << " in\n" << report;
  return {};
}

TEST(Profiler, NamesCountsAndWeighsEachStatement) {
  const auto a = ones(1000), b = ones(1000), c = zeros(1000);
  const graph twice = capture([&] { c += a, c += a; });
  const profile_report report = profile([&] {
    for (int step = 0; step < 400; ++step) c += step * (a - b);
    const array<float> fresh = a * a + sin(b);
    sum(abs(c - b)).item();
    launch<profiled_kernel>({.threads = 4}, c);
    c.to_vector();
    twice.launch();
    static_cast<void>(capture([&] { c += a; }));
  });
  const profile_row loop = row_named(report, "a = a + k * (b - c)  float32[1000]");
  EXPECT_EQ(loop.count, 400);
  EXPECT_EQ(loop.bytes, 400 * 16'000);
  EXPECT_EQ(loop.device, current_device());
  EXPECT_GT(loop.time.count(), 0);
  EXPECT_LT(loop.time, report.wall_time());
  EXPECT_EQ(row_named(report, "a * a + sin(b)  float32[1000]").bytes, 12'000);
  EXPECT_EQ(row_named(report, "sum(abs(a - b))  float32[1000]").kind, activity::kernel);
  EXPECT_EQ(row_named(report, "profiled_kernel").count, 1);
  // A GPU writes an item straight to the host.
  EXPECT_EQ(row_named(report, printed(current_device()) + " to cpu").bytes, on_gpu() ? 4000 : 4004);
  EXPECT_EQ(row_named(report, "arrays").kind, activity::allocation);
  EXPECT_EQ(std::ranges::count(report.rows(), activity::kernel, &profile_row::kind), 4);
  EXPECT_TRUE(std::ranges::is_sorted(report.rows(), std::greater(), &profile_row::time));
  EXPECT_TRUE(mentions(printed(report), {"GB/s", " 400 ", "of 2 nodes", "on the wall clock"}));
}

TEST(Profiler, PrintsOneRowForAStatementWhoseSizesDrift) {
  const auto a = cu::ones(40);
  std::ostringstream table;
  table << cu::profile([&] {
    for (int end = 2; end < 22; ++end) a(cu::slice(end)) *= 2;
  });
  EXPECT_NE(table.str().find("a = a * k  float32, in 20 shapes\n"), std::string::npos) << table.str();
  EXPECT_EQ(table.str().find("float32["), std::string::npos) << table.str();
}

TEST(Profiler, NestsAndSurvivesExceptions) {
  const auto a = ones(10);
  profile_report inner;
  const profile_report outer = profile([&] {
    a += 1;
    std::thread([&] { a += 1; }).join();
    EXPECT_THROW(static_cast<void>(profile([] { throw std::domain_error("mine"); })), std::domain_error);
    inner = profile([&] { a += 1; });
  });
  EXPECT_EQ(row_named(outer, "a = a + k  float32[10]").count, 3);
  EXPECT_EQ(row_named(inner, "a = a + k  float32[10]").count, 1);
  EXPECT_TRUE(profile([] {}).rows().empty());
}

std::vector<nlohmann::json> spans_in(const std::filesystem::path& trace) {
  std::vector<nlohmann::json> spans = nlohmann::json::parse(std::ifstream(trace)).at("traceEvents");
  std::erase_if(spans, [](const nlohmann::json& event) { return event.at("ph") != "X"; });
  return spans;
}

TEST(Profiler, WritesAChromeTrace) {
  const std::string name = "a \"range\"\\\n\x01 \xc3\xa9";
  const auto a = ones(10);
  a += 1;
  const profile_report report = profile([&] {
    const profile_range range(name);
    a += 1, a += 1;
  });
  const scratch_folder folder;
  report.write_trace(folder.path() / "trace.json");
  auto spans = spans_in(folder.path() / "trace.json");
  ASSERT_EQ(spans.size(), 3U);
  std::ranges::sort(spans, {}, [](const nlohmann::json& span) { return span.at("ts").get<double>(); });
  EXPECT_EQ(spans[0].at("name"), name);
  EXPECT_EQ(spans[1].at("cat"), "kernel");
  EXPECT_EQ(spans[1].at("pid") != spans[0].at("pid"), on_gpu());
  EXPECT_EQ(spans[2].at("args").at("bytes"), 80);
  EXPECT_LT(spans[2].at("ts").get<double>(), report.wall_time().count() * 1e6);
  EXPECT_REFUSED(error, report.write_trace(folder.path() / "absent/trace.json"), "absent/trace.json",
                 "No such");
}

CHILD_PROGRAM(unchanged_program) {
  const profile_range range("mine");
  ones(10) += 1;
}

std::string kernels_of(const std::function<void()>& work) {
  const profile_report report = profile(work);
  std::set<std::string> names;
  for (const profile_row& row : report.rows()) {
    if (row.kind == activity::kernel) names.insert(row.name.substr(0, row.name.find("  ")));
  }
  std::string all;
  for (const std::string& name : names) all += (all.empty() ? "" : " | ") + name;
  return all;
}

TEST(Profiler, ShowsTheFunctionsThatTheUserCalled) {
  const auto a = ones({8, 8}), b = ones({8, 8});
  const auto rows = zeros<int>(3);
  EXPECT_EQ(kernels_of([&] { eval(roll(a, 1, {.axis = 0}) + roll(a, -1, {.axis = 1}) - 2 * b); }),
            "roll(a) + roll(a) - k * b");
  EXPECT_EQ(kernels_of([&] { eval(pad(a, 1) * 2); }), "pad(a) * k");
  EXPECT_EQ(kernels_of([&] { eval(tril(a + b)); }), "tril(a + b)");
  EXPECT_EQ(kernels_of([&] { eval(concat({a, b})); }), "concat(a, b)");
  EXPECT_EQ(kernels_of([&] { eval(a[rows] + 1); }), "a[b] + k");
  EXPECT_EQ(kernels_of([&] { eval(isclose(a, b * 2)); }), "isclose(a, b * k)");
  EXPECT_EQ(kernels_of([&] { eval((a - mean(a)) / cu::std(a)); }), "(a - mean(a)) / std(a)");
  EXPECT_EQ(kernels_of([&] { eval(sum(a) / mean(a)); }), "sum(a) / mean(a)");
  EXPECT_EQ(kernels_of([&] { eval(mean(astype<half>(a) * 2)); }), "mean(a * k)");
  EXPECT_EQ(kernels_of([&] { eval(linspace(0.0, 1.0, 5)); }), "linspace()");
  // These two have the same operations.
  EXPECT_EQ(kernels_of([&] { eval(vecdot(a, b)), eval(sum(a * b, {.axis = 1})); }),
            "sum(a * b) | vecdot(a, b)");
}

TEST(Profiler, ReportsOnAnUnchangedProgram) {
  const scratch_folder folder;
  const auto former = std::filesystem::current_path();
  std::filesystem::current_path(folder.path());
  const outcome child =
      run_child("unchanged_program", {{"CUPRIC_PROFILE", "1"}, {"CUPRIC_CACHE_DIR", "cache"}});
  std::filesystem::current_path(former);
  EXPECT_EQ(child.status, 0);
  ASSERT_TRUE(mentions(child.output, {"a = a + k  float32[10]", "fill", "the trace is in cupric-trace-"}));
  EXPECT_EQ(child.output.find(" compile ") != std::string::npos, compiles_for_gpu());
  const std::size_t start = child.output.find("cupric-trace-");
  EXPECT_GE(spans_in(folder.path() / child.output.substr(start, child.output.size() - start - 1)).size(), 4U);

  const outcome unwritable =
      run_child("unchanged_program", {{"CUPRIC_PROFILE", folder.path() / "absent/a.json"}});
  EXPECT_EQ(unwritable.status, 0);
  EXPECT_TRUE(mentions(unwritable.output, {"float32[10]", "cannot write the trace"}));
  EXPECT_EQ(run_child("unchanged_program", {{"CUPRIC_PROFILE", "0"}}).output, "");
}

TEST(Profiler, GivesRangesToAnNvtxTool) {
#if !__has_include(<nvtx3/nvToolsExt.h>)
  GTEST_SKIP() << "needs NVTX's headers";
#endif
  const outcome child =
      run_child("unchanged_program", {{"NVTX_INJECTION64_PATH", beside_tests("nvtx_tool.so")}});
  EXPECT_TRUE(mentions(child.output, {"<mine><", "<a = a + k  float32[10]>"}));
  EXPECT_TRUE(child.output.ends_with("</></>")) << child.output;
}

}  // namespace
}  // namespace cupric::test
