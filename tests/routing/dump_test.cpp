#include "core/base/random.hpp"
#include "core/cpu/cpu_backend.hpp"
#include "core/study/routing/routing_study.hpp"
#include "tests/support/expect.hpp"
#include "tests/support/golden.hpp"
#include "tests/support/temporary_directory.hpp"

namespace lanescope::testing {
namespace {

std::filesystem::path get_dump_path(const std::string& name) {
  return source_directory() / "tests/data/routing" / name;
}

Json count_tokens(const std::string& file, const RoutingOptions& options = {}) {
  const AnalysisResult analysis =
      RoutingStudy().run({.source = {.file = file, .options = options}}, *make_cpu_backend());
  if (analysis.error) throw Error(*analysis.error);
  return analysis.data;
}

TEST(RoutingDumps, GiveTheirTrueTotals) {
  for (const auto& [name, options] : std::vector<std::pair<std::string, RoutingOptions>>{
           {"sglang-stat.pt", {}},
           {"sglang-per-token.pt", {}},
           {"sglang-per-token.pt", {.kind = RoutingKind::counts}},
           {"sglang-csv.csv", {}},
           {"eplb-logical-count.json", {}},
           {"vllm-dense-layers.npy", {}},
           {"vllm-response.json", {}},
           {"ids-int32-decode.npy", {.columns = 64}},
           {"ids-int32-zero-row.npy", {}},
           {"ids-pandas.csv", {}},
           {"ids-savetxt.csv", {}},
           {"ids-token-column.csv", {}},
           {"ids-uint32.npy", {}},
           {"ids-uint8-layer.npy", {}},
           {"load-layers-by-experts.npy", {.is_layer_major = true}},
           {"sglang-response.json", {.top_k = 6, .layer_count = 6}}}) {
    const Json expected = Json::parse(std::ifstream(get_dump_path(name).replace_extension(".expected.json")));
    const char* key = expected.contains("totals") ? "totals" : "totals_by_layer";
    EXPECT_EQ(count_tokens(get_dump_path(name), options)[key], expected[key]) << name;
  }
}

TEST(RoutingDumps, TheFilesOfSeveralRanksOrResponsesAddUp) {
  for (const std::string name : {"sglang-per-token.pt", "vllm-response.json"}) {
    const TemporaryDirectory temporary;
    for (const char* copy : {"0", "1"})
      std::filesystem::copy(get_dump_path(name), temporary.path(copy + name));
    EXPECT_EQ(count_tokens(temporary.path(""))["totals_by_layer"][1][27], 202) << name;
  }
  const TemporaryDirectory temporary;
  // The int32 values 1, 2 and 2, 0.
  const std::string lines = R"({"meta_info": {"routed_experts": "AQAAAAIAAAA="}})"
                            "\n\n"
                            R"({"meta_info": {"routed_experts": "AgAAAAAAAAA="}})";
  EXPECT_EQ(count_tokens(temporary.write("r.jsonl", lines), {.top_k = 2, .layer_count = 1})["totals"],
            Json({1, 1, 2}));
}

TEST(RoutingDumps, AmbiguousInputIsRejectedWithTheOptions) {
  const TemporaryDirectory temporary;
  const auto get_error = [](const std::string& file) {
    return capture_error_message([&] { count_tokens(file); });
  };
  EXPECT_THAT(get_error(get_dump_path("load-layers-by-experts.npy")), HasSubstr("--as counts --layer-major"));
  EXPECT_THAT(get_error(get_dump_path("sglang-response.json")), HasSubstr("--layers"));
  EXPECT_THAT(get_error(get_dump_path("weights-pandas.csv")), HasSubstr("--top-k"));
  EXPECT_THAT(get_error(temporary.write_npy<std::uint8_t>("a.npy", DType::u8, {2, 1}, {3, 5})),
              HasSubstr("--as bits"));
  EXPECT_THAT(get_error(temporary.write_npy<std::int64_t>("b.npy", DType::i64, {4}, {30, 2, 17, 9})),
              HasSubstr("--as counts"));
  EXPECT_THAT(get_error(temporary.write_npy<std::int64_t>("c.npy", DType::i64, {2, 3}, {1, 2, 9, 3, 4, 5})),
              HasSubstr("--as ids"));
  EXPECT_THAT(get_error(temporary.write("d.csv", "layer,expert,frequency\n0,1,5\n")),
              HasSubstr("'frequency'"));
}

TEST(RoutingDumps, TablesAreReadByTheirHeadings) {
  const TemporaryDirectory temporary;
  const Json expected{{0, 0, 0}, {1, 2, 1}};
  for (const char* text : {"Count;Layer ID;Expert ID\n1;1;0\n2;1;1\n1;1;2\n",
                           "token,layer,expert,weight\n0,1,0,.5\n0,1,1,.5\n1,1,1,.5\n1,1,2,.5\n",
                           "token,layer,first,second\n0,1,0,1\n1,1,2,1\n", "layer\te0\te1\te2\n1\t1\t2\t1\n"})
    EXPECT_EQ(count_tokens(temporary.write("t.csv", text))["totals_by_layer"], expected) << text;
}

TEST(RoutingDumps, IdsBitsAndCountsOfOneRoutingAgreeOrAreRefused) {
  int refusal_count = 0;
  for_all(150, [&] {
    const std::int64_t token_count = draw(16, 200);
    const std::int64_t expert_count = draw({32, 64, 256});
    const std::int64_t k = draw({1, 2, 4, 8});
    const std::int64_t seed = draw(0, 1000);
    std::vector<std::int32_t> ids(token_count * 3 * k);
    std::vector<std::uint32_t> bits(token_count * 3 * expert_count / 32);
    std::vector<std::int32_t> counts(3 * expert_count);
    LayerTable expected(3, std::vector<std::int64_t>(expert_count));
    // Layer 0 is dense.
    for (std::int64_t i = 0; i < std::ssize(ids); ++i) {
      const std::int64_t row = i / k;
      if (row % 3 == 0) continue;
      std::int64_t id =
          i == k ? expert_count - 1 : static_cast<std::int64_t>(random_word(seed, i) % expert_count);
      while ((bits[(row * expert_count + id) / 32] >> id % 32 & 1) != 0) id = (id + 1) % expert_count;
      bits[(row * expert_count + id) / 32] |= 1U << id % 32;
      ids[i] = static_cast<std::int32_t>(id);
      ++counts[row % 3 * expert_count + id];
      ++expected[row % 3][id];
    }
    const TemporaryDirectory temporary;
    for (const std::string& file :
         {temporary.write_npy("a.npy", draw({DType::i32, DType::u32}), {token_count, 3, k}, ids),
          temporary.write_npy("b.npy", DType::u8, {token_count, 3, k},
                              std::vector<std::uint8_t>(ids.begin(), ids.end())),
          temporary.write_npy("c.npy", DType::i32, {token_count, 3, expert_count / 32}, bits),
          temporary.write_npy("d.npy", DType::u8, {token_count, 3, expert_count / 8}, bits),
          temporary.write_npy("e.npy", DType::i32, {1, 3, expert_count}, counts)}) {
      try {
        RC_ASSERT(count_tokens(file)["totals_by_layer"] == Json(expected));
      } catch (const Error&) {
        ++refusal_count;
      }
    }
  });
  EXPECT_LE(refusal_count, 15);
}

}  // namespace
}  // namespace lanescope::testing
