#include <numeric>

#include "tests/cli/run_cli.hpp"
#include "tests/support/cuda_toolkit.hpp"
#include "tests/support/expect.hpp"
#include "tests/support/golden.hpp"
#include "tests/support/tensor_files.hpp"

namespace lanescope::testing {
namespace {

namespace fs = std::filesystem;

std::string text_in(const fs::path& path) {
  std::ifstream file(source_directory() / path);
  return {std::istreambuf_iterator<char>(file), {}};
}

/// Synthetic files with the names and shapes that the pages' commands assume.
void write_named_files(const TemporaryDirectory& temporary) {
  fs::copy(source_directory() / "tests/data/version-1", temporary.path(""));
  fs::rename(temporary.path("all.lanescope"), temporary.path("study.lanescope"));
  std::vector<float> values(std::size_t{72} * 3072);
  std::ranges::iota(values, -1000);
  temporary.write_npy("x.npy", DType::f32, {std::ssize(values)}, values);
  fs::create_directory(temporary.path("gpt2"));
  temporary.write("gpt2/model.safetensors",
                  make_safetensors({{"h.0.mlp.c_fc.weight", "F32", {72, 3072}, to_bytes(values)}}));
  std::vector<std::int64_t> ids(64);
  std::ranges::iota(ids, 0);
  temporary.write_npy("ids.npy", DType::i64, {8, 4, 2}, ids);
  fs::copy(get_corpus_path("classic.cu"), temporary.path("classic.cu"));
  const fs::path data = source_directory() / "tests/data";
  fs::copy(data / "checkpoints/gguf-q4_k.gguf", temporary.path("smollm2-Q4_K_M.gguf"));
  fs::copy(data / "checkpoints/gguf-q4_k.original.safetensors", temporary.path("smollm2"));
  fs::copy(data / "routing/sglang-stat.pt", temporary.path("expert_distribution.pt"));
}

TEST(Docs, EveryCommandRuns) {
  const TemporaryDirectory temporary;
  write_named_files(temporary);
  std::string manual = text_in("README.md");
  for (const auto& page : fs::directory_iterator(source_directory() / "docs")) {
    if (page.path().extension() == ".md") manual += text_in(page.path());
  }
  int ran = 0;
  std::istringstream lines(manual);
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with("$ ")) line.erase(0, 2);
    if (!line.starts_with("lanescope-cli ")) continue;
    if (line.contains(".cu ") && !(sass::find_cuda_file("nvcc") && sass::find_cuda_file("nvdisasm")))
      continue;
    const CliResult result = run_shell(fmt::format("cd '{}' && {}", temporary.path(""), line));
    EXPECT_EQ(result.status, 0) << line << "\n" << result.err;
    ++ran;
  }
  EXPECT_GE(ran, 16);
}

TEST(Docs, TheLibraryPageShowsTheExampleThatIsCompiled) {
  EXPECT_THAT(text_in("docs/library.md"), HasSubstr(text_in("tests/package/example/example.cpp")));
}

}  // namespace
}  // namespace lanescope::testing
