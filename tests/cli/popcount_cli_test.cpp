#include "core/io/tensor_file.hpp"
#include "tests/cli/run_cli.hpp"
#include "tests/support/expect.hpp"
#include "tests/support/golden.hpp"

namespace lanescope::testing {
namespace {

using nlohmann::json;

json totals(std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), {"popcount", "--json"});
  return run_cli(arguments).json()["totals"];
}

TEST(PopcountCli, CountsPackedBitsAndWritesPartials) {
  const TemporaryDirectory temporary;
  const std::string file =
      temporary.write_npy<std::uint32_t>("bits.npy", DType::u32, {3, 1}, {0xFFFFFFF1, 0x3, 0x7});
  EXPECT_EQ(totals({file}).size(), 32U);
  EXPECT_EQ(totals({file, "--columns", "3", "--block", "2", "--partials", temporary.path("p.npy")}),
            json({3, 2, 1}));
  const Tensor partials = open_tensors(temporary.path("p.npy")).at(0);
  std::vector<std::int64_t> counts(6);
  read_integers(partials, 0, counts);
  EXPECT_THAT(partials.shape, ElementsAre(2, 3));
  EXPECT_THAT(counts, ElementsAre(2, 1, 0, 1, 1, 1));
  EXPECT_EQ(totals({file, "--columns", "3", "--first-row", "1", "--rows", "1"}), json({1, 1, 0}));
}

TEST(PopcountCli, ReadsEveryKindOfRoutingData) {
  const TemporaryDirectory temporary;
  const std::string ids =
      temporary.write_npy<std::int64_t>("ids.npy", DType::i64, {2, 2, 2}, {0, 2, 3, 1, 2, -1, 1, 0});
  EXPECT_EQ(totals({ids}), json({1, 0, 2, 0}));
  EXPECT_EQ(run_cli({"popcount", ids, "--json"}).json()["hot_experts"], json({2}));
  EXPECT_EQ(totals({ids, "--layer", "1"}), json({1, 2, 0, 1}));
  EXPECT_EQ(totals({temporary.write_npy<float>("logits.npy", DType::f32, {2, 3}, {1, 1, 1, -2, 0, 5}),
                    "--top-k", "2"}),
            json({1, 2, 1}));
  EXPECT_EQ(totals({temporary.write_npy<std::uint8_t>("mask.npy", DType::boolean, {2, 2}, {1, 0, 1, 1})}),
            json({2, 1}));
  EXPECT_EQ(totals({temporary.write_npy<std::int32_t>("counts.npy", DType::i32, {2, 2}, {5, 0, 7, 1}), "--as",
                    "counts"}),
            json({12, 1}));
  EXPECT_EQ(totals({temporary.write_npy<std::uint8_t>("bytes.npy", DType::u8, {2, 1}, {0x81, 0x01}), "--as",
                    "bits"}),
            json({2, 0, 0, 0, 0, 0, 0, 1}));
}

TEST(PopcountCli, TellsIdsFlagsAndBitsOfOneTypeApart) {
  const TemporaryDirectory temporary;
  const auto compute_totals = [&](std::int64_t width, const auto& value_at) {
    std::vector<std::int32_t> values;
    for (int i = 0; i < 40 * width; ++i) values.push_back(value_at(i));
    return totals({temporary.write_npy("x.npy", DType::i32, {40, width}, values)});
  };
  EXPECT_EQ(compute_totals(2, [](int i) { return i % 4; }), json({20, 20, 20, 20}));
  EXPECT_EQ(compute_totals(1, [](int i) { return i % 5 - 1; }), json({8, 8, 8, 8}));
  EXPECT_EQ(compute_totals(4, [](int i) { return i % 2; }), json({0, 40, 0, 40}));
  // Two of eight experts for each token, packed.
  const json packed = compute_totals(1, [](int i) { return 3 << i % 2; });
  EXPECT_EQ(packed.size(), 32U);
  EXPECT_EQ(packed[1], 40);
}

TEST(PopcountCli, NamesWhatIsWrongWithItsInput) {
  const TemporaryDirectory temporary;
  const std::string ids = temporary.write_npy<std::int64_t>("ids.npy", DType::i64, {1, 2}, {0, 9});
  EXPECT_THAT(run_cli({"popcount", ids, "--columns", "8"}).err, HasSubstr("token 0 has the id 9"));
  EXPECT_THAT(run_cli({"popcount", ids, "--layer", "1"}).err, HasSubstr("no layer 1"));
  EXPECT_THAT(run_cli({"popcount", ids, "--block", "0"}).err, HasSubstr("at least 1"));
  EXPECT_THAT(
      run_cli({"popcount", temporary.write_npy<std::uint32_t>("empty.npy", DType::u32, {0, 4}, {})}).err,
      HasSubstr("empty"));
  EXPECT_EQ(run_cli({"popcount", temporary.path("missing.npy")}).status, 2);
}

TEST(PopcountCli, SummarisesAllLayersAndExportsAPlacement) {
  const TemporaryDirectory temporary;
  const std::string dump = source_directory() / "tests/data/routing/sglang-stat.pt";
  const json summary = run_cli({"popcount", dump, "--json"}).json();
  EXPECT_THAT(summary["verdict"], HasSubstr("Over 5 MoE layers"));
  EXPECT_EQ(summary["dense_layers"], json::array({0}));
  EXPECT_EQ(summary["totals"], summary["totals_by_layer"][1]);
  const json result = run_cli({"popcount", dump, "--json", "--ranks", "8", "--redundant", "8", "--placement",
                               temporary.path("p.json")})
                          .json();
  EXPECT_GT(result["rebalanced"]["overall_balance"], 0.99);
  const json placement = json::parse(temporary.read("p.json"));
  EXPECT_EQ(placement.size(), 1);
  EXPECT_THAT(placement["physical_to_logical_map"].get<std::vector<std::vector<int>>>(),
              ::testing::AllOf(::testing::SizeIs(6), ::testing::Each(::testing::SizeIs(72))));
}

TEST(PopcountCli, AStrayIdIsNamed) {
  const TemporaryDirectory temporary;
  const auto run = [&](std::int64_t token_count) {
    std::vector<std::int64_t> ids(4 * token_count);
    for (std::size_t i = 0; i < ids.size(); ++i) ids[i] = static_cast<std::int64_t>(i % 64);
    ids[29] = 65535;
    return run_cli({"popcount", temporary.write_npy("ids.npy", DType::i64, {token_count, 4}, ids)});
  };
  EXPECT_THAT(run(100).out, HasSubstr("token 7 has the id 65535, and the next lower id is 63"));
  EXPECT_THAT(run(200'000).err, HasSubstr("token 7 has the id 65535"));
}

}  // namespace
}  // namespace lanescope::testing
