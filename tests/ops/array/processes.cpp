// What takes a process of its own to show: the environment, the kernel cache and exit.
#include <linux/capability.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <fstream>
#include <future>
#include <iostream>
#include <thread>

#include "support/checks.hpp"
#include "support/disks.hpp"

namespace cupric::test {
namespace {

namespace fs = std::filesystem;

testing::AssertionResult succeeds(const outcome& child, const std::vector<std::string>& parts = {}) {
  if (child.status == 0) return mentions(child.output, parts);
  return testing::AssertionFailure() << "exit status " << child.status << ": " << child.output;
}

CHILD_PROGRAM(print_device) { std::cout << cu::ones(1 << 20).device(); }

TEST(Environment, DeviceIsChosenQuietly) {
  EXPECT_EQ(run_child("print_device", {{"CUPRIC_DEVICE", "cpu"}, {"CUPRIC_DEBUG", ""}}).output, "cpu");
  const outcome unset = run_child("print_device", {{"CUPRIC_DEVICE", ""}, {"CUPRIC_DEBUG", ""}});
  EXPECT_TRUE(succeeds(unset));
  EXPECT_TRUE(unset.output.ends_with(cu::functional() ? "gpu:0" : "cpu")) << unset.output;
}

TEST(Environment, AnUnusableDeviceNeverFallsBack) {
  for (const std::string choice : {"tpu", "gpu:", "gpu:x", "gpu:4096"}) {
    const outcome child = run_child("print_device", {{"CUPRIC_DEVICE", choice}});
    EXPECT_EQ(child.status, 1) << choice;
    EXPECT_TRUE(mentions(child.output, {"CUPRIC_DEVICE", choice}));
  }
  EXPECT_EQ(run_child("print_device", {{"CUPRIC_DEVICE", "gpu"}}).status, cu::functional() ? 0 : 1);
}

TEST(Environment, DebugLogsOnlyTheTopicsNamed) {
  const outcome child = run_child("print_device", {{"CUPRIC_DEBUG", "memory"}});
  EXPECT_TRUE(succeeds(child, {"cupric[memory]: "}));
  EXPECT_FALSE(mentions(child.output, {"cupric[jit]"}));
}

CHILD_PROGRAM(print_inexact_sums) {
  const array<float> x = sin(cu::arange<float>(1'200'000)) * 1000;
  const auto print = [](const expr<float>& e) {
    const std::vector<float> values = e.to_vector();
    const std::string_view bytes(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(float));
    std::cout << std::hash<std::string_view>()(bytes) << '\n';
  };
  print(cu::sum(x));
  print(cu::var(x));
  for (const int columns : {3, 1000, 400'000}) {
    for (const int axis : {0, 1}) print(cu::sum(cu::reshape(x, {-1, columns}), {.axis = axis}));
  }
}

TEST(Repeatability, BitsDoNotDependOnTheRunOrTheCoreCount) {
  const outcome first = run_child("print_inexact_sums", {{"CUPRIC_THREADS", "1"}, {"CUPRIC_DEBUG", ""}});
  ASSERT_TRUE(succeeds(first, {"\n"}));
  for (const char* threads : {"2", "3", "16"}) {
    EXPECT_EQ(run_child("print_inexact_sums", {{"CUPRIC_THREADS", threads}, {"CUPRIC_DEBUG", ""}}).output,
              first.output)
        << threads;
  }
}

struct used_at_exit {
  array<float> values;
  ~used_at_exit() { std::cout << "at exit: " << cu::sum(values + 1).item() << '\n' << std::flush; }
};

CHILD_PROGRAM(keep_arrays_in_statics) {
  // These are made before the library is first used, so they outlive the NVIDIA driver.
  static array<float> large, small;
  large = cu::ones(300'000);
  small = cu::ones(3);
  static used_at_exit first{large};
  static const auto pending = first.values * 2;
  thread_local const auto per_thread = cu::ones(10);
  std::jthread([] { thread_local const array<float> other = pending + 1; }).join();
  EXPECT_EQ(cu::sum(per_thread + 1).item(), 20);
  first.values += 1;
}

TEST(Exit, ArraysMayLiveInStatics) {
  EXPECT_TRUE(succeeds(run_child("keep_arrays_in_statics"), {"at exit: 900000"}));
}

CHILD_PROGRAM(use_three_kernels) {
  const auto x = counting(4);
  EXPECT_TRUE(holds(x + 1, {1, 2, 3, 4}));
  EXPECT_TRUE(holds(x * x, {0, 1, 4, 9}));
  EXPECT_EQ(cu::sum(x).item(), 6);
  const auto counts = detail::current_statistics();
  std::cout << "compiled " << counts.kernels_compiled << " of " << counts.kernels_needed;
}

CHILD_PROGRAM(use_a_full_disk) {
  std::signal(SIGXFSZ, SIG_IGN);
  const rlimit hundred_bytes{100, 100};
  ASSERT_EQ(setrlimit(RLIMIT_FSIZE, &hundred_bytes), 0);
  use_three_kernels();
}

CHILD_PROGRAM(use_no_privileges) {
  // Root would otherwise write to a read-only folder.
  __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
  __user_cap_data_struct none[2] = {};
  ASSERT_EQ(syscall(SYS_capset, &header, none), 0);
  use_three_kernels();
}

/// Starts each test with a cache that one run has filled.
class KernelCache : public testing::Test {
 protected:
  void SetUp() override {
    const outcome first = run();
    const bool needs_nvrtc = current_device().is_gpu() || std::getenv("CUPRIC_VERIFY") != nullptr;
    if (!needs_nvrtc && first.status != 0 && mentions(first.output, {"no CUDA toolkit"}))
      GTEST_SKIP() << first.output;
    ASSERT_TRUE(succeeds(first, {"compiled 3 of 3"}));
    ASSERT_EQ(files().size(), 3U);
  }

  outcome run(const std::string& program = "use_three_kernels", environment variables = {}) const {
    variables.insert({{"CUPRIC_VERIFY", "sm_90"}, {"CUPRIC_CACHE_DIR", folder.path()}});
    return run_child(program, variables);
  }

  std::vector<fs::path> files() const {
    std::vector<fs::path> found;
    for (const auto& entry : fs::recursive_directory_iterator(folder.path())) {
      if (entry.is_regular_file()) found.push_back(entry.path());
    }
    return found;
  }

  void clear() const { fs::remove_all(folder.path() / "kernels-v1"); }

  scratch_folder folder;
};

TEST_F(KernelCache, ASecondRunCompilesNothing) {
  EXPECT_TRUE(succeeds(run("use_three_kernels", {{"CUPRIC_DEBUG", "jit,code"}}),
                       {"compiled 0 of 3", "cupric[jit]: ", "__global__"}));
}

CHILD_PROGRAM(use_a_plan_of_three_kernels) {
  const auto x = cu::from_host({1.0f, 2.0f, 3.0f, 4.0f, 5.0f, 6.0f}, {2, 3});
  const auto [rows, columns, halves] =
      cu::eval(cu::max(x, {.axis = 1}), cu::min(x, {.axis = 0}), x(0, S(1)) / 2);
  std::cout << rows << columns << halves << " compiled " << detail::current_statistics().kernels_compiled;
}

TEST_F(KernelCache, APlansKernelsAreCompiledSideBySide) {
  EXPECT_TRUE(succeeds(run("use_a_plan_of_three_kernels", {{"CUPRIC_DEBUG", "jit"}}),
                       {"compiling 3 kernels side by side", "[3. 6.][1. 2. 3.][0.5] compiled 3"}));
}

CHILD_PROGRAM(sort_a_long_row) { std::cout << cu::sort(cu::from_host(std::vector(100'000, 2.5f)))(-1); }

TEST_F(KernelCache, ASortsKernelsAreCompiledSideBySide) {
  EXPECT_TRUE(succeeds(run("sort_a_long_row", {{"CUPRIC_DEBUG", "jit"}}),
                       {"compiling 2 kernels side by side", "2.5"}));
}

CHILD_PROGRAM(use_a_plan_where_no_thread_can_start) {
  pthread_attr_t impossible;
  pthread_attr_init(&impossible);
  pthread_attr_setstacksize(&impossible, std::size_t{1} << 60);
  pthread_setattr_default_np(&impossible);
  const auto x = cu::from_host({1.0f, 2.0f, 3.0f, 4.0f, 5.0f, 6.0f}, {2, 3});
  const auto [rows, columns] = cu::eval(cu::max(x, {.axis = 1}), cu::min(x, {.axis = 0}));
  std::cout << rows << columns;
}

TEST_F(KernelCache, KernelsCompileInTurnWhereNoThreadCanStart) {
  EXPECT_TRUE(succeeds(run("use_a_plan_where_no_thread_can_start", {{"CUPRIC_DEVICE", "cpu"}}),
                       {"[3. 6.][1. 2. 3.]"}));
}

TEST_F(KernelCache, DamageCostsOneRecompilation) {
  const std::vector<fs::path> entries = files();
  fs::resize_file(entries[0], 0);
  fs::resize_file(entries[1], fs::file_size(entries[1]) / 2);
  std::fstream(entries[2]).seekp(fs::file_size(entries[2]) / 2) << "damage";
  EXPECT_TRUE(succeeds(run(), {"compiled 3 of 3"}));
  EXPECT_TRUE(succeeds(run(), {"compiled 0 of 3"}));
}

TEST_F(KernelCache, AnEntryUnderAnotherNameIsNotTrusted) {
  const std::vector<fs::path> entries = files();
  fs::copy_file(entries[0], entries[1], fs::copy_options::overwrite_existing);
  EXPECT_TRUE(succeeds(run(), {"compiled 1 of 3"}));
}

TEST_F(KernelCache, AFullDiskLeavesNothingBehind) {
  clear();
  EXPECT_TRUE(succeeds(run("use_a_full_disk"), {"compiled 3 of 3"}));
  EXPECT_EQ(files().size(), 0U);
}

TEST_F(KernelCache, AReadOnlyOneIsStillRead) {
  const fs::path entries = folder.path() / "kernels-v1";
  fs::remove(files()[0]);
  fs::permissions(entries, fs::perms::owner_read | fs::perms::owner_exec);
  EXPECT_TRUE(succeeds(run("use_no_privileges"), {"compiled 1 of 3"}));
  fs::permissions(entries, fs::perms::owner_all);
  EXPECT_EQ(files().size(), 2U);
}

TEST_F(KernelCache, IsItsUsersAloneUnderAnyUmask) {
  const fs::path root = folder.path() / "new", shipped = folder.path() / "shipped";
  clear();
  const mode_t former = umask(0);
  const outcome made =
      run("use_three_kernels", {{"CUPRIC_CACHE_DIR", root / "cache"}, {"CUPRIC_PRECOMPILE_DIR", shipped}});
  umask(former);
  ASSERT_TRUE(succeeds(made, {"compiled 3 of 3"}));
  for (const auto& entry : fs::recursive_directory_iterator(folder.path())) {
    const bool is_cache = entry.path().string().starts_with(root.string());
    EXPECT_EQ(entry.status().permissions() & static_cast<fs::perms>(is_cache ? 077 : 022), fs::perms::none)
        << entry.path();
  }
}

TEST_F(KernelCache, AnEntryThatOthersCouldHaveWrittenIsNotTrusted) {
  const fs::path entries = folder.path() / "kernels-v1";
  fs::permissions(entries, fs::perms::all);
  fs::permissions(files()[0], fs::perms::others_write, fs::perm_options::add);
  // Only root can give a file away.
  const bool is_given_away = chown(files()[1].c_str(), geteuid() + 1, getegid()) == 0;
  EXPECT_TRUE(succeeds(run(), {is_given_away ? "compiled 2 of 3" : "compiled 1 of 3"}));
  EXPECT_EQ(fs::status(entries).permissions() & static_cast<fs::perms>(022), fs::perms::none);
  EXPECT_TRUE(succeeds(run(), {"compiled 0 of 3"}));
}

CHILD_PROGRAM(compile_in_a_locale) {
  ASSERT_NE(std::setlocale(LC_ALL, "C.UTF-8"), nullptr);
  const std::string chosen = std::setlocale(LC_ALL, nullptr);
  use_three_kernels();
  EXPECT_EQ(std::setlocale(LC_ALL, nullptr), chosen);
}

TEST_F(KernelCache, CompilingLeavesTheLocaleAlone) {
  clear();
  EXPECT_TRUE(succeeds(run("compile_in_a_locale"), {"compiled 3 of 3"}));
}

CHILD_PROGRAM(name_nvrtc) {
  use_three_kernels();
  std::ifstream mappings("/proc/self/maps");
  for (std::string line; std::getline(mappings, line);) {
    if (line.find("/libnvrtc") != std::string::npos)
      std::cout << "\nloaded " << line.substr(line.find('/')) << '\n';
  }
}

TEST_F(KernelCache, AnotherBuildOfNvrtcCompilesAgain) {
  const scratch_folder toolkit;
  fs::create_directory(toolkit.path() / "lib");
  fs::path nvrtc;
  std::istringstream lines(run("name_nvrtc").output);
  for (std::string line; std::getline(lines, line);) {
    if (!line.starts_with("loaded ")) continue;
    const fs::path library = line.substr(7), copy = toolkit.path() / "lib" / library.filename();
    fs::copy_file(library, copy, fs::copy_options::skip_existing);
    if (line.find("builtins") == std::string::npos) nvrtc = copy;
  }
  EXPECT_TRUE(succeeds(run("use_three_kernels", {{"CUPRIC_TOOLKIT", toolkit.path()}}), {"compiled 0 of 3"}));
  std::ofstream(nvrtc, std::ios::app) << "patched";
  EXPECT_TRUE(succeeds(run("use_three_kernels", {{"CUPRIC_TOOLKIT", toolkit.path()}}), {"compiled 3 of 3"}));
}

TEST_F(KernelCache, AFolderThatCannotExistCostsOnlyCompiling) {
  EXPECT_TRUE(
      succeeds(run("use_three_kernels", {{"CUPRIC_CACHE_DIR", files()[0] / "below"}}), {"compiled 3 of 3"}));
}

TEST_F(KernelCache, StaysWithinItsLimit) {
  const auto total_bytes = [&] {
    std::uintmax_t total = 0;
    for (const fs::path& file : files()) total += fs::file_size(file);
    return total;
  };
  const std::uintmax_t limit_kb = (total_bytes() - 1) / 1024;
  clear();
  EXPECT_TRUE(succeeds(run("use_three_kernels", {{"CUPRIC_CACHE_LIMIT_KB", std::to_string(limit_kb)}})));
  EXPECT_LE(total_bytes(), limit_kb * 1024);
}

CHILD_PROGRAM(die_while_writing_a_kernel) {
  current_device();
  const rlimit no_core{}, part_of_a_kernel{1000, 1000};
  setrlimit(RLIMIT_CORE, &no_core);
  setrlimit(RLIMIT_FSIZE, &part_of_a_kernel);
  EXPECT_EQ(sum(from_host({1.0, 2.0}) * 2).item(), 6);
}

TEST_F(KernelCache, IsSafeBetweenSixteenProcessesOfWhichSomeDie) {
  clear();
  std::future<outcome> racers[16];
  for (int index = 0; index < 16; ++index) {
    racers[index] = std::async(std::launch::async, [this, index] {
      return run(index % 4 == 0 ? "die_while_writing_a_kernel" : "use_three_kernels");
    });
  }
  for (int index = 0; index < 16; ++index) {
    const outcome racer = racers[index].get();
    EXPECT_EQ(racer.status, index % 4 == 0 ? 128 + SIGXFSZ : 0) << racer.output;
  }
  const std::vector<fs::path> left = files();
  if (has_unnamed_files(folder.path())) {
    EXPECT_EQ(left.size(), 3U);
  }
  EXPECT_EQ(std::ranges::count(left, ".kernel", &fs::path::extension), 3);
  EXPECT_TRUE(succeeds(run(), {"compiled 0 of 3"}));
}

TEST_F(KernelCache, DefaultsToTheUsersCacheFolder) {
  clear();
  EXPECT_TRUE(
      succeeds(run("use_three_kernels", {{"CUPRIC_CACHE_DIR", ""}, {"XDG_CACHE_HOME", folder.path()}})));
  EXPECT_TRUE(fs::exists(folder.path() / "cupric/kernels-v1"));
}

}  // namespace
}  // namespace cupric::test
