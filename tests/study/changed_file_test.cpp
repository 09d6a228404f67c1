#include "core/study/quantize/scan.hpp"
#include "core/study/workspace.hpp"
#include "tests/compute/backend_suite.hpp"
#include "tests/support/temporary_directory.hpp"
#include "tests/support/tensor_files.hpp"

namespace lanescope::testing {
namespace {

TEST_P(BackendTest, AFileCutShortWhileOpenIsAnErrorAndNoSignal) {
  const TemporaryDirectory temporary;
  const std::string path =
      temporary.write_npy("x.npy", DType::f32, {1024, 1024}, std::vector<float>(1 << 20, 3));
  const auto tensor = std::make_shared<PiecedTensor>(open_tensors(path)[0]);
  std::filesystem::resize_file(path, 200);
  EXPECT_THAT(capture_error_message([&] { run_trial(tensor, {}, *backend); }),
              HasSubstr("x.npy changed on disk"));
  EXPECT_THAT(capture_error_message([&] { tensor->trace(make_quantizer({}, 1), 1000, 0); }),
              HasSubstr("changed on disk"));
}

TEST_P(BackendTest, AStudyReadsAReplacedFileAgain) {
  const TemporaryDirectory temporary;
  const auto write = [&](std::vector<std::uint32_t> values) {
    return temporary.write_npy("x.npy", DType::u32, {std::ssize(values), 1}, values);
  };
  const std::string path = write({1, 3});
  QuantizeStudy quantize;
  RoutingStudy routing;
  const auto counts = [&] {
    return Json{
        quantize.run({.source = {path}}, *backend).data["count"],
        routing.run({.source = {.file = path, .options = {RoutingKind::bits}}}, *backend).data["set_bits"]};
  };
  EXPECT_EQ(counts(), Json({2, 3}));
  write({7, 7, 7});
  EXPECT_EQ(counts(), Json({3, 9}));
  std::filesystem::resize_file(path, 130);
  EXPECT_THAT(quantize.run({.source = {path}}, *backend).error.value().what(), HasSubstr("truncated"));
  EXPECT_THAT(routing.run({.source = {path}}, *backend).error.value().what(), HasSubstr("truncated"));
}

TEST_P(BackendTest, AScanSkipsWhatChangesUnderIt) {
  const TemporaryDirectory temporary;
  const std::string ones = to_bytes(std::vector<float>(1 << 14, 1));
  const std::string path = temporary.write(
      "m.safetensors", make_safetensors({{"a", "F32", {1 << 14}, ones}, {"b", "F32", {1 << 14}, ones}}));
  const AnalysisResult analysis = scan_checkpoint(
      {path}, [&](double) -> Backend& { return *backend; },
      [&](const ScanProgress&) { std::filesystem::resize_file(path, 300); });
  EXPECT_EQ(analysis.data["tensors"].size(), 1);
  EXPECT_THAT(analysis.data["skipped"].dump(), HasSubstr("changed on disk"));
}

}  // namespace
}  // namespace lanescope::testing
