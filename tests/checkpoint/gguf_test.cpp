#include "core/checkpoint/verification.hpp"
#include "tests/checkpoint/support.hpp"

namespace lanescope::testing {
namespace {

/// A GGUF file of float32 tensors, with an architecture and uint32 metadata.
std::string make_gguf(const std::string& architecture, const std::map<std::string, std::uint32_t>& numbers,
                      const std::vector<StoredTensor>& tensors) {
  const auto encode_string = [](const std::string& text) {
    return to_bytes<std::uint64_t>({text.size()}) + text;
  };
  std::string file =
      "GGUF" + to_bytes<std::uint32_t>({3}) + to_bytes<std::uint64_t>({tensors.size(), numbers.size() + 1});
  file += encode_string("general.architecture") + to_bytes<std::uint32_t>({8}) + encode_string(architecture);
  for (const auto& [key, value] : numbers) file += encode_string(key) + to_bytes<std::uint32_t>({4, value});
  std::string data;
  for (const StoredTensor& tensor : tensors) {
    file += encode_string(tensor.name) +
            to_bytes<std::uint32_t>({static_cast<std::uint32_t>(tensor.shape.size())});
    file += to_bytes(std::vector(tensor.shape.rbegin(), tensor.shape.rend())) + to_bytes<std::uint32_t>({0}) +
            to_bytes<std::uint64_t>({data.size()});
    data += tensor.bytes;
  }
  file.resize((file.size() + 31) / 32 * 32);
  return file + data;
}

std::vector<std::string> list_findings(const std::string& file, const std::string& original) {
  std::vector<std::string> findings;
  for (const VerificationFinding& finding : verify_checkpoint({file, original}).findings)
    findings.push_back(fmt::format("{}: {}", finding.tensor, finding.kind));
  return findings;
}

TEST(Gguf, RotaryRowsArePermutedOnlyInTheArchitecturesThatDoSo) {
  const TemporaryDirectory temporary;
  const std::string name = "model.layers.0.self_attn.k_proj.weight";
  const std::vector<float> plain{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11};
  const std::vector<float> permuted{0, 3, 1, 4, 2, 5, 6, 9, 7, 10, 8, 11};
  const std::string original =
      write_model(temporary, "o",
                  {make_stored(name, {12, 1}, plain), make_random_stored("model.rotary_emb.inv_freq", {2})});
  const auto write = [&](const std::string& architecture, const std::vector<float>& values) {
    return temporary.write("m.gguf", make_gguf(architecture,
                                               {{architecture + ".attention.head_count", 6},
                                                {architecture + ".attention.head_count_kv", 2}},
                                               {make_stored("blk.0.attn_k.weight", {12, 1}, values)}));
  };
  EXPECT_EQ(scan_sqnr({.file = write("llama", permuted), .against = original}).at(name), HUGE_VAL);
  EXPECT_EQ(scan_sqnr({.file = original, .against = write("llama", permuted)}).at(name), HUGE_VAL);
  EXPECT_EQ(scan_sqnr({.file = write("qwen2", plain), .against = original}).at(name), HUGE_VAL);
  EXPECT_THAT(list_findings(write("llama", plain), original), ElementsAre(name + ": row-order"));
  EXPECT_THAT(list_findings(write("qwen2", permuted), original), ElementsAre(name + ": row-order"));
}

TEST(Gguf, ExpertsNormsAndATiedHeadFindTheirOriginals) {
  const TemporaryDirectory temporary;
  const std::string layer = "model.layers.0.";
  const std::string original =
      write_model(temporary, "o",
                  {make_stored(layer + "mlp.experts.gate_up_proj", {2, 2, 2}, {1, 2, 3, 4, 5, 6, 7, 8}),
                   make_stored(layer + "mlp.experts.0.down_proj.weight", {2, 1}, {1, 2}),
                   make_stored(layer + "mlp.experts.1.down_proj.weight", {2, 1}, {3, 4}),
                   make_stored(layer + "post_attention_layernorm.weight", {2}, {1, 2}),
                   make_stored(layer + "pre_feedforward_layernorm.weight", {2}, {5, 6}),
                   make_stored("model.embed_tokens.weight", {1, 2}, {1, 2}),
                   make_stored("lm_head.weight", {1, 2}, {1, 2})});
  const std::string file =
      temporary.write("m.gguf", make_gguf("gemma2", {},
                                          {make_stored("blk.0.ffn_gate_exps.weight", {2, 1, 2}, {1, 2, 5, 6}),
                                           make_stored("blk.0.ffn_up_exps.weight", {2, 1, 2}, {3, 4, 7, 8}),
                                           make_stored("blk.0.ffn_down_exps.weight", {2, 2, 1}, {1, 2, 3, 4}),
                                           make_stored("blk.0.post_attention_norm.weight", {2}, {2, 3}),
                                           make_stored("blk.0.ffn_norm.weight", {2}, {6, 7}),
                                           make_stored("token_embd.weight", {1, 2}, {1, 2})}));
  EXPECT_THAT(list_findings(file, original), ElementsAre());
  const auto found = scan_sqnr({.file = file, .against = original, .includes_all = true});
  EXPECT_EQ(found.size(), 9);
  EXPECT_THAT(found, ::testing::Each(::testing::Pair(::testing::StartsWith("model."), HUGE_VAL)));
}

TEST(Gguf, AnyPartOrTheDirectoryOpensASplitModel) {
  const TemporaryDirectory temporary;
  const std::string first = temporary.write(
      "m-00001-of-00002.gguf", make_gguf("llama", {{"split.count", 2}}, {make_stored("a", {1, 1}, {1})}));
  const std::string second = temporary.write(
      "m-00002-of-00002.gguf", make_gguf("", {{"split.count", 2}}, {make_stored("b", {1, 1}, {2})}));
  for (const std::string& path : {first, second, temporary.path("")}) {
    const std::vector<Tensor> tensors = open_tensors(path);
    EXPECT_THAT(get_names(tensors), ElementsAre("a", "b"));
    EXPECT_EQ(tensors.back().metadata->at("general.architecture"), "llama");
  }
  EXPECT_THAT(list_source_files(first), ::testing::Contains(second));
  std::filesystem::rename(second, temporary.path("renamed.gguf"));
  EXPECT_THAT(list_findings(first, ""), ElementsAre("m-00002-of-00002.gguf: not-measured"));
  EXPECT_THAT(capture_error_message([&] { open_tensors(temporary.path("renamed.gguf")); }),
              HasSubstr("one of 2 parts"));
}

TEST(Gguf, EveryTruncationIsRefused) {
  const std::string file = make_gguf("llama", {{"a", 1}}, {make_stored("w", {2, 2}, {1, 2, 3, 4})});
  for (std::size_t size = 4; size < file.size(); ++size)
    EXPECT_THAT(capture_error_message([&] { read_gguf({std::as_bytes(std::span(file).first(size))}); }),
                HasSubstr("truncated"))
        << size;
}

}  // namespace
}  // namespace lanescope::testing
