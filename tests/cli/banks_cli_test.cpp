#include "tests/cli/run_cli.hpp"
#include "tests/support/expect.hpp"

namespace lanescope::testing {
namespace {

CliResult run_on(const std::string& command, const std::string& layout, std::vector<std::string> more = {}) {
  more.insert(more.begin(),
              {command, "--dtype", "f16", "--access", "cp.async.16", "--access", "ldmatrix.x4", layout});
  return run_cli(more);
}

TEST(BanksCli, AnalyzesAddresses) {
  auto found = run_cli({"banks", "--instruction", "ld.b32", "--addresses=-1,0,128,256", "--json"}).json();
  EXPECT_EQ(found["wavefronts"], 3);
  EXPECT_EQ(found["ideal"], 1);
  EXPECT_EQ(run_cli({"banks", "--instruction", "ld.b32", "--addresses=0,x"}).status, 2);
}

TEST(BanksCli, GuardsAKernel) {
  EXPECT_EQ(run_on("banks", "(128,64):(64,1)").status, 0);
  EXPECT_EQ(run_on("banks", "(128,64):(64,1)", {"--fail-on-conflict"}).status, 1);
  EXPECT_EQ(run_on("banks", "(128,64):(72,1)", {"--fail-on-conflict"}).status, 0);
  const CliResult impossible = run_on("banks", "(128,64):(68,1)", {"--fail-on-conflict", "--json"});
  EXPECT_EQ(impossible.status, 1);
  EXPECT_EQ(impossible.json()["accesses"][0]["possible"], false);
}

TEST(BanksCli, EveryCandidateReadsBackConflictFree) {
  const TemporaryDirectory temporary;
  const auto solved =
      run_on("solve", "(128,64):(64,1)", {"--json", "--svg", temporary.path("fix.svg")}).json();
  EXPECT_THAT(temporary.read("fix.svg"), HasSubstr("Before"));
  ASSERT_FALSE(solved["candidates"].empty());
  for (const auto& candidate : solved["candidates"]) {
    EXPECT_EQ(run_on("banks", candidate["layout"], {"--fail-on-conflict"}).status, 0) << candidate["layout"];
  }
}

TEST(BanksCli, NeverPassesAPredictionOffAsAMeasurement) {
  const CliResult result = run_on("banks", "(128,64):(64,1)", {"--measure", "--backend", "cpu"});
  EXPECT_EQ(result.status, 2);
  EXPECT_THAT(result.err, HasSubstr("needs an NVIDIA GPU"));
}

}  // namespace
}  // namespace lanescope::testing
