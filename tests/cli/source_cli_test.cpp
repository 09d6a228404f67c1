#include "tests/cli/run_cli.hpp"
#include "tests/support/expect.hpp"
#include "tests/support/golden.hpp"

namespace lanescope::testing {
namespace {

/// For a case of an unsupported feature, the name that its refusal must give; otherwise empty.
std::string get_refused_name(const std::string& id) {
  constexpr std::pair<std::string_view, const char*> kRefusals[] = {{"cga-", "CGA"},
                                                                    {"tmem-copy-", "tensor memory"},
                                                                    {"coord-", "coordinate tensor"},
                                                                    {"mfma-", "amd_mfma"},
                                                                    {"padded-offset", "'offset'"}};
  for (const auto& [prefix, name] : kRefusals) {
    if (id.starts_with(prefix)) return name;
  }
  return {};
}

TEST(CliSource, EveryGoldenCaseIsRightOrRefusedByName) {
  for (const nlohmann::json& each : golden("source")) {
    SCOPED_TRACE(each["id"].get<std::string>());
    std::vector<std::string> arguments{each["command"], "-", "--json"};
    for (const nlohmann::json& argument : each["args"]) arguments.push_back(argument);
    nlohmann::json expected = each["expected"];
    const std::string refused_name = get_refused_name(each["id"]);
    if (expected.contains("same_map_as") && refused_name.empty()) {
      arguments.push_back("--compare=" + expected["same_map_as"].get<std::string>());
      expected.erase("same_map_as");
      expected["same_map"] = true;
    }
    const CliResult result = run_cli(arguments, each["text"].get<std::string>());
    if (!refused_name.empty()) {
      EXPECT_EQ(result.status, 2);
      EXPECT_THAT(result.err, HasSubstr(refused_name));
      continue;
    }
    nlohmann::json actual = each["command"] == "banks" ? result.json()["accesses"][0] : result.json();
    for (const auto& [key, value] : expected.items()) EXPECT_EQ(actual[key], value) << key;
  }
}

TEST(CliSource, AnUnknownBranchFailsTheCheckUntilItIsDefined) {
  const std::string text =
      "if narrow:\n  t = cute.make_layout((32, 32), stride=(32, 1))\n"
      "else:\n  t = cute.make_layout((32, 32), stride=(33, 1))\n";
  const std::string command = "lanescope-cli banks - --dtype f32 --access ld.b32=column --fail-on-conflict";
  const CliResult unknown = run_shell(command, text);
  EXPECT_EQ(unknown.status, 2);
  EXPECT_THAT(unknown.err, HasSubstr("line 1"));
  EXPECT_THAT(unknown.err, HasSubstr("--define narrow=VALUE"));
  EXPECT_EQ(run_shell(command + " -D narrow=True", text).status, 1);
  EXPECT_EQ(run_shell(command + " -D narrow=False", text).status, 0);
}

TEST(CliSource, TheLanguageIsShownAndCanBeOverridden) {
  const std::string text = "make_layout(make_shape(2, 48 // 8\n))";
  const auto read = [&](const char* language) {
    return run_cli({"layout", text, "--json", "--language", language}).json();
  };
  EXPECT_EQ(read("python")["size"], 12);
  EXPECT_EQ(read("cuda")["size"], 96);
  EXPECT_EQ(read("cuda")["language"], "cpp");
  EXPECT_THAT(run_cli({"layout", "t = cute.make_layout(4)"}).out, HasSubstr("Python"));
}

}  // namespace
}  // namespace lanescope::testing
