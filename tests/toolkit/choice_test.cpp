#include "toolkit/choose/choice.hpp"
#include "fixture.hpp"
#include "toolkit/install/store.hpp"

namespace cupric::detail::toolkit {
namespace {

const card h100{"H100", {9, 0}}, gtx1080{"GTX 1080", {6, 1}}, rtx5090{"RTX 5090", {12, 0}};

snapshot machine_with(release driver, const std::vector<card>& cards, const std::vector<release>& toolkits) {
  snapshot found;
  found.driver_version = driver;
  found.cards = cards;
  for (const release version : toolkits) {
    found_toolkit& kit = found.toolkits.emplace_back();
    kit.version = version;
    kit.root = "/cuda-" + to_text(version);
    kit.libraries["nvrtc"] = kit.root + "/lib/libnvrtc.so";
  }
  return found;
}

// "12.9 sm_61 sm_90", or "none".
std::string decision(const snapshot& found) {
  const choice chosen = choose(found);
  if (!chosen.winner) return "none";
  std::string text = to_text(found.toolkits[*chosen.winner].version);
  for (const std::string& target : chosen.verdicts[*chosen.winner].targets) text.append(" ").append(target);
  return text;
}

std::string error_message(const snapshot& found, std::size_t card_index = 0) {
  return explain_no_toolkit(found, choose(found), card_index).line();
}

TEST(toolkit_choice, takes_the_newest_that_card_and_driver_both_allow) {
  const std::vector<release> all{{11, 8}, {12, 0}, {13, 0}, {12, 9}};
  EXPECT_EQ(decision(machine_with({13, 0}, {h100}, all)), "13.0 sm_90");
  EXPECT_EQ(decision(machine_with({12, 2}, {h100}, all)), "12.9 sm_90");
  EXPECT_EQ(decision(machine_with({13, 0}, {gtx1080}, all)), "12.9 sm_61");
  EXPECT_EQ(decision(machine_with({13, 0}, {h100, gtx1080}, all)), "12.9 sm_90 sm_61");
  EXPECT_EQ(decision(machine_with({11, 8}, {h100}, all)), "none");
}

TEST(toolkit_choice, every_loser_has_its_own_reason) {
  snapshot found =
      machine_with({12, 9}, {rtx5090}, {{11, 8}, {12, 4}, {12, 8}, {12, 9}, {12, 9}, {13, 0}, {12, 9}});
  found.toolkits[6].defect = "its builtins are missing";
  const choice chosen = choose(found);
  EXPECT_EQ(chosen.winner, 3U);
  const strings reasons{"needs CUDA 12.0", "needs PTX",       "is older than CUDA 12.9",
                        "newest",          "was found after", "R580",
                        "builtins"};
  for (std::size_t index = 0; index < reasons.size(); ++index)
    EXPECT_TRUE(contains_all(chosen.verdicts[index].reason, {reasons[index]}));
}

TEST(toolkit_choice, a_variable_beats_a_newer_toolkit_unless_it_cannot_serve) {
  snapshot found = machine_with({13, 0}, {h100}, {{12, 4}, {13, 0}});
  found.toolkits[0].named = true;
  EXPECT_EQ(decision(found), "12.4 sm_90");
  found.cards = {rtx5090};
  EXPECT_EQ(decision(found), "13.0 sm_120");
}

TEST(toolkit_choice, a_card_newer_than_the_toolkit_gets_its_familys_code_or_ptx) {
  EXPECT_EQ(decision(machine_with({13, 0}, {{"GB10", {12, 1}}}, {{12, 8}})), "12.8 sm_120");
  EXPECT_EQ(decision(machine_with({13, 0}, {{"GB300", {10, 3}}}, {{12, 8}})), "12.8 sm_100");
  EXPECT_EQ(decision(machine_with({13, 0}, {rtx5090}, {{12, 4}})), "12.4 compute_90");
  EXPECT_EQ(decision(machine_with({13, 0}, {{"Thor", {11, 0}}}, {{12, 9}})), "12.9 compute_103");
  const snapshot ptx_too_new = machine_with({13, 0}, {{"Future", {14, 0}}}, {{13, 2}});
  EXPECT_TRUE(
      contains_all(error_message(ptx_too_new), {"cannot read its PTX", "cupric toolkit install 13.0"}));
}

TEST(toolkit_choice, versions_beyond_the_tables_are_trusted_until_nvrtc_says_otherwise) {
  snapshot found = machine_with({14, 1}, {{"Future", {14, 0}}}, {{13, 0}, {14, 2}});
  EXPECT_EQ(decision(found), "14.2 sm_140");
  found.cards = {{"T4", {7, 5}}};
  EXPECT_EQ(decision(found), "14.2 sm_75");
  found.toolkits[1].capabilities = {{8, 0}, {14, 0}};
  EXPECT_EQ(decision(found), "13.0 sm_75");
}

TEST(toolkit_choice, a_pin_that_cannot_work_has_no_fallback) {
  snapshot found = machine_with({13, 0}, {gtx1080}, {{12, 4}, {12, 9}, {13, 0}});
  found.pin = make_pin("12.4", true);
  EXPECT_EQ(decision(found), "12.4 sm_61");
  found.pin = make_pin("13", true);
  EXPECT_EQ(decision(found), "none");
  EXPECT_TRUE(contains_all(
      error_message(found),
      {"CUPRIC_TOOLKIT=13", "last toolkit for capability 6.1 was CUDA 12.9", "unset CUPRIC_TOOLKIT"}));
  found.pin = make_pin("12.6", false);
  EXPECT_TRUE(contains_all(error_message(found), {"cupric toolkit install 12.6", "cupric toolkit use auto"}));
}

TEST(toolkit_choice, the_stores_fuller_copy_replaces_a_named_toolkit_of_its_release) {
  snapshot found = machine_with({13, 0}, {h100}, {{12, 4}, {12, 4}, {13, 0}});
  found.toolkits[0].named = true;
  found.toolkits[1].in_store = true;
  EXPECT_EQ(choose(found).winner, 0U);
  found.toolkits[1].libraries["cublas"] = "/store/libcublas.so.12";
  EXPECT_EQ(choose(found).winner, 1U);
  EXPECT_TRUE(contains_all(choose(found).verdicts[0].reason, {"fewer libraries"}));
}

TEST(toolkit_choice, offers_the_newest_install_that_suits) {
  const auto suggestion = [](release driver, const std::vector<card>& cards) {
    const auto version = newest_suitable(machine_with(driver, cards, {}));
    return version ? to_text(*version) : "none";
  };
  EXPECT_EQ(suggestion({13, 0}, {h100}), "13");
  EXPECT_EQ(suggestion({12, 2}, {h100}), "12.9");
  EXPECT_EQ(suggestion({13, 0}, {h100, gtx1080}), "12.9");
  EXPECT_EQ(suggestion({14, 1}, {{"Future", {14, 0}}}), "14.1");
  EXPECT_EQ(suggestion({11, 4}, {h100}), "none");
  EXPECT_EQ(suggestion({13, 0}, {{"K80", {3, 7}}}), "none");
}

TEST(toolkit_choice, causes_that_no_wheel_fixes_get_their_own_message) {
  EXPECT_TRUE(contains_all(error_message(machine_with({11, 4}, {gtx1080}, {{12, 9}})),
                           {"CUDA 11.4", "update the driver to R525"}));
  snapshot orin = machine_with({12, 6}, {{"Orin", {8, 7}}}, {});
  orin.jetson = true;
  EXPECT_TRUE(contains_all(error_message(orin), {"JetPack"}));
  const snapshot mixed = machine_with({13, 0}, {h100, gtx1080}, {{13, 0}});
  EXPECT_EQ(decision(mixed), "13.0 sm_90 ");
  EXPECT_TRUE(contains_all(error_message(mixed, 1), {"GTX 1080", "cupric toolkit install 12.9"}));
}

}  // namespace
}  // namespace cupric::detail::toolkit
