#include "core/expr/program.hpp"
#include "core/study/workspace_file.hpp"
#include "tests/cli/run_cli.hpp"
#include "tests/support/expect.hpp"
#include "tests/support/tensor_files.hpp"

// Input past each limit of docs/limits.md is refused by name, under a cap on memory and processor time.

namespace lanescope::testing {
namespace {

std::string repeated(std::string_view part, std::size_t count) {
  std::string text;
  while (count-- > 0) text += part;
  return text;
}

class Limits : public ::testing::Test {
 protected:
  void expect_refusal(const std::vector<std::string>& arguments, const std::string& cause,
                      std::string_view input = "") {
#ifdef __SANITIZE_ADDRESS__
    const std::string caps;  // The sanitizer reserves terabytes, and is slow.
#else
    const std::string caps = "ulimit -d 1000000; ulimit -t 20; ";
#endif
    const CliResult result = run_shell(caps + command_line(arguments).text, input);
    EXPECT_EQ(result.status, 2) << cause;
    EXPECT_THAT(result.err.substr(0, 400), HasSubstr(cause));
  }

  std::string safetensors(const std::string& header) {
    return temporary.write("x.safetensors", to_bytes<std::uint64_t>({header.size()}) + header);
  }

  /// A file that starts with this text and then has a hole, which takes no disk space.
  std::string sparse(const std::string& start, std::size_t size) {
    std::filesystem::resize_file(temporary.write("sparse", start), size);
    return temporary.path("sparse");
  }

  TemporaryDirectory temporary;
};

TEST_F(Limits, OfLayouts) {
  expect_refusal({"layout", "-"}, "4 MiB", std::string(kMaxProgramBytes + 1, '1'));
  expect_refusal({"layout", "-"}, "nest", repeated("(", 100'000) + "1" + repeated(")", 100'000) + ":1");
  expect_refusal({"layout", "-"}, "256", "(" + repeated("1,", 300) + "1):(" + repeated("1,", 300) + "1)");
  std::string layouts;
  for (int stride = 0; stride <= 10'000; ++stride) layouts += fmt::format("(2,2):(1,{})\n", stride);
  expect_refusal({"layout", "-"}, "10,000", layouts);
  expect_refusal({"layout", "(4294967296,4294967296):(1,1)"}, "overflow");
  expect_refusal({"layout", "(1048576,1048576):(1048576,1)", "--offsets"}, "at most 67,108,864");
  expect_refusal({"banks", "(2048,1024):(1024,1)", "--access=ld.b32"}, "1,048,576");
  std::vector<std::string> many(67, "--access=ld.b32");
  many[0] = "banks";
  many[1] = "32:1";
  expect_refusal(many, "from 1 to 64 items, got 65");
}

TEST_F(Limits, OfFiles) {
  expect_refusal({"tensors", safetensors("{\"a\":" + repeated("[", 1'000'000))}, "nested more than 64");
  expect_refusal({"tensors", safetensors("{\"a\":[" + repeated("0,", 5'000'001) + "0]}")},
                 "5,000,000 values");
  expect_refusal({"tensors", sparse(repeated("1,2\n", 1 << 16), kMaxTextBytes + 1)}, "64 MiB");
  expect_refusal({"tensors", temporary.write("x.txt", repeated("[", 100'000) + "1")}, "32");
  expect_refusal({"tensors", temporary.write_npy<float>("x.npy", DType::f32, {1LL << 40}, {1})}, "truncated");
  expect_refusal({"popcount", temporary.write_npy<std::int64_t>("x.npy", DType::i64, {1, 1}, {1LL << 40})},
                 "1,048,576");
  expect_refusal({"popcount", temporary.write_npy("x.npy", DType::i64, {1 << 18, 1},
                                                  std::vector<std::int64_t>(1 << 18, 1'000'000))},
                 "16 GiB");
}

TEST_F(Limits, OfWorkspaces) {
  expect_refusal({"workspace", sparse("{", kMaxWorkspaceBytes + 1)}, "512 MiB");
  expect_refusal({"workspace", temporary.write("w", repeated("{\"a\":", 1'000'000))}, "nested more than 64");
}

}  // namespace
}  // namespace lanescope::testing
