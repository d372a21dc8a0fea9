#include <nlohmann/json.hpp>

#include "base/os/files.hpp"
#include "fixture.hpp"

namespace cupric::detail::toolkit {
namespace {

const std::string pin_file = "/home/.local/share/cupric/pin";

class toolkit_command : public fake_machine {
 protected:
  // One value of a command's JSON, as JSON.
  std::string field(strings arguments, const std::string& pointer) const {
    arguments.emplace_back("--json");
    const auto document = nlohmann::json::parse(cupric(arguments).out);
    EXPECT_EQ(document.at("format").dump(), "1");
    return document.at(nlohmann::json::json_pointer(pointer)).dump();
  }

  void add_two_toolkits() const {
    add_nvrtc("/usr/local/cuda-12.4/lib64", 12, 4);
    add_nvrtc("/usr/local/cuda-13.0/lib64", 13, 0);
  }
};

TEST_F(toolkit_command, help_and_exit_codes) {
  const run_result help = cupric({"--help"});
  EXPECT_EQ(help.status, 0);
  EXPECT_TRUE(contains_all(help.out, {"doctor", "devices", "toolkit", "cache", "Exit codes"}));
  for (const strings& wrong : std::vector<strings>{{},
                                                   {"docter"},
                                                   {"toolkit", "use"},
                                                   {"toolkit", "use", ""},
                                                   {"toolkit", "why", "12.x"},
                                                   {"toolkit", "install", "13; touch x"},
                                                   {"cache", "trim", "lots"},
                                                   {"cache", "trim", "--", "-1"}}) {
    const run_result result = cupric(wrong);
    EXPECT_EQ(result.status, 2) << result.all();
    EXPECT_EQ(result.out, "");
    EXPECT_NE(result.errors, "");
  }
  EXPECT_TRUE(contains_all(field({"toolkit", "remove", "13"}, "/error"), {"not in cupric's store"}));
}

TEST_F(toolkit_command, doctor_passes_a_machine_without_a_card_and_fails_one_with_an_idle_card) {
  const run_result report = cupric({"doctor"});
  EXPECT_EQ(report.status, 0);
  EXPECT_TRUE(
      contains_all(report.out, {"programs run on the CPU", "no CUDA toolkit was found", "ok       kernel"}));
  EXPECT_EQ(field({"doctor"}, "/healthy"), "true");
  add_card();
  EXPECT_EQ(cupric({"doctor"}).status, 1);
  EXPECT_EQ(field({"doctor"}, "/findings/2/status"), R"("problem")");
  EXPECT_EQ(field({"doctor"}, "/findings/2/cure"), R"("run `cupric toolkit install 13`")");
}

TEST_F(toolkit_command, doctor_loads_each_library_and_versioninfo_says_the_same) {
  add_two_toolkits();
  copy_stand_in("plain", "/usr/local/cuda-13.0/lib64/libcurand.so.10");
  write("/usr/local/cuda-13.0/lib64/libcufft.so.12", "truncated");
  const strings expected{"13.0 is used: it is the newest",
                         "12.4 is passed over: it is older",
                         "compiles for sm_121",
                         "ok       library  cuRAND at",
                         "note     library  cuBLAS is missing",
                         "problem  library  cuFFT of CUDA 13.0 does not load",
                         "cure: repair"};
  EXPECT_TRUE(contains_all(cupric({"doctor"}).out, expected));
  EXPECT_TRUE(contains_all(program({"versioninfo"}).out, expected));
}

TEST_F(toolkit_command, doctor_fails_when_the_kernel_cannot_run) {
  add_card();
  add_two_toolkits();
  const run_result report = cupric({"doctor"});
  EXPECT_TRUE(contains_all(report.out, {"580.65.06, for CUDA 13.0", "ok       card", "problem  kernel"}));
  EXPECT_EQ(report.status, 1);
}

TEST_F(toolkit_command, devices) {
  EXPECT_EQ(field({"devices"}, "/devices"), "[]");
  add_card("9 0 H100 \"SXM\"\n3 7 K80");
  add_two_toolkits();
  EXPECT_EQ(field({"devices"}, "/devices/0"),
            R"({"capability":"9.0","clock_megahertz":null,"index":0,"memory_bytes":8589934592,)"
            R"("memory_clock_megahertz":null,"memory_utilization_percent":null,"name":"H100 \"SXM\"",)"
            R"("power_limit_watts":null,"power_watts":null,"problem":null,"target":"sm_90",)"
            R"("temperature_celsius":null,"utilization_percent":null,"uuid":null})");
  EXPECT_TRUE(contains_all(cupric({"devices"}).out,
                           {"gpu:1  K80 (capability 3.7), 8.00 GiB, unusable", "CUDA 11.8"}));
  EXPECT_TRUE(
      contains_all(cupric({"devices", "--supported"}).out,
                   {"6.1         Pascal        12.0 to 12.9", "12.0        Blackwell     12.8 and up"}));
  EXPECT_EQ(field({"devices", "--supported"}, "/capabilities/0/supported"), "false");
}

TEST_F(toolkit_command, list_and_why) {
  add_card("6 1 GTX 1080");
  add_nvrtc("/a \"b\" \xff/lib", 12, 4);
  set("CUDA_HOME", at("/a \"b\" \xff"));
  EXPECT_EQ(field({"toolkit", "list"}, "/toolkits/0/libraries/nvrtc"), R"("/a \"b\" �/lib/libnvrtc.so.12")");
  EXPECT_TRUE(contains_all(cupric({"toolkit"}).out,
                           {"is chosen: CUDA_HOME names it", "/lib/libnvrtc.so.12", "cublas      missing"}));
  EXPECT_TRUE(contains_all(cupric({"toolkit", "why", "12.9"}).out,
                           {"not installed: it would work", "cupric toolkit install 12.9"}));
  EXPECT_EQ(field({"toolkit", "why", "13"}, "/toolkits/0/constraints/2/met"), "false");
}

TEST_F(toolkit_command, a_pin_holds_until_it_is_removed) {
  add_card();
  add_two_toolkits();
  add_nvrtc("/elsewhere/lib64", 12, 6);
  EXPECT_EQ(field({"toolkit", "use", "12"}, "/pin"), R"("12")");
  EXPECT_EQ(program({"card:0"}).all(), "compiled for sm_90 with 12040\n");
  EXPECT_TRUE(
      contains_all(cupric({"toolkit", "use", "12.8"}).errors, {"nothing was changed", "install 12.8"}));
  EXPECT_EQ(os::read_text(at(pin_file)), "cupric-pin 1\n12\n");

  EXPECT_EQ(cupric({"toolkit", "use", at("/elsewhere/lib64/")}).status, 0);
  EXPECT_EQ(program({"card:0"}).all(), "compiled for sm_90 with 12060\n");
  os::remove_tree(at("/elsewhere"));
  EXPECT_TRUE(contains_all(program({"card:0"}).out, {"error: the pin", "no toolkit was found in that folder",
                                                     "cupric toolkit use auto"}));
  set("CUPRIC_TOOLKIT", "12.4");
  EXPECT_EQ(program({"card:0"}).all(), "compiled for sm_90 with 12040\n");

  host.variables.erase("CUPRIC_TOOLKIT");
  EXPECT_EQ(cupric({"toolkit", "use", "auto"}).status, 0);
  EXPECT_EQ(program({"card:0"}).all(), "compiled for sm_90 with 13000\n");
}

TEST_F(toolkit_command, a_pin_that_cannot_be_read_is_an_error_and_is_kept) {
  add_two_toolkits();
  write(pin_file, "cupric-pin 2\n12.4\n");
  EXPECT_TRUE(contains_all(program({"capability:90"}).out, {"error:", "newer cupric"}));
  EXPECT_EQ(cupric({"toolkit", "use", "13"}).status, 1);
  EXPECT_EQ(os::read_text(at(pin_file)), "cupric-pin 2\n12.4\n");
  write(pin_file, "12.4");
  EXPECT_TRUE(
      contains_all(cupric({"doctor"}).out, {"problem  toolkit", "pin is damaged", "cure: delete it"}));
}

TEST_F(toolkit_command, cache_shows_trims_and_clears_only_kernels) {
  const std::string folder = "/home/.cache/cupric/kernels-v1/";
  for (const char* name : {"a.kernel", "b.kernel", "c.kernel", "notes.txt"})
    write(folder + name, std::string(1024, 'x'));
  EXPECT_TRUE(contains_all(cupric({"cache"}).out, {"kernels  3", "size     3.00 KiB"}));
  EXPECT_EQ(field({"cache", "trim"}, "/kernels"), "3");
  EXPECT_EQ(field({"cache", "trim", "2KiB"}, "/deleted_bytes"), "1024");
  EXPECT_EQ(field({"cache", "show"}, "/bytes"), "2048");
  EXPECT_EQ(field({"cache", "clear"}, "/kernels"), "0");
  EXPECT_EQ(os::folder_entries(at(folder)), strings{"notes.txt"});
}

TEST_F(toolkit_command, the_debug_log_gives_each_place_and_verdict) {
  add_card();
  add_two_toolkits();
  set("CUDA_PATH", at("/gone"));
  set("CUPRIC_DEBUG", "toolkit");
  EXPECT_TRUE(
      contains_all(program({"card:0"}).errors,
                   {"/gone (CUDA_PATH): no such folder", "x86_64-linux-gnu (the loader's path): no NVRTC",
                    "/usr/local (a usual place): CUDA 12.4 at", "the driver started",
                    "cuda-12.4 is not chosen: it is older"}));
}

}  // namespace
}  // namespace cupric::detail::toolkit
