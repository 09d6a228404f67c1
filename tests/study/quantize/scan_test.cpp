#include "core/study/quantize/scan.hpp"

#include <atomic>
#include <ranges>
#include <thread>

#include "core/cpu/compare.hpp"
#include "core/cpu/cpu_backend.hpp"
#include "core/cpu/implementation.hpp"
#include "core/io/tensor_views.hpp"
#include "core/study/quantize/quantize_report.hpp"
#include "tests/compute/backend_suite.hpp"
#include "tests/support/temporary_directory.hpp"
#include "tests/support/tensor_files.hpp"

namespace lanescope::testing {
namespace {

/// Tensors of unlike sizes and values, of which the first of each 16 is empty.
std::string write_checkpoint(const TemporaryDirectory& temporary, int count) {
  std::vector<StoredTensor> tensors;
  for (int i = 0; i < count; ++i) {
    const std::int64_t rows = i * 7 % 16;
    std::vector<float> values(rows * 2048);
    for (std::size_t k = 0; k < values.size(); ++k) values[k] = unit_interval(random_word(i, k)) - 0.5F;
    tensors.push_back({fmt::format("t{:03}", i), "F32", {rows, 2048}, to_bytes(values)});
  }
  return temporary.write("m.safetensors", make_safetensors(tensors));
}

TEST_P(BackendTest, AScanReportsEachTensorInOrderAsIfItWereAlone) {
  const TemporaryDirectory temporary;
  const ScanParameters parameters{.file = write_checkpoint(temporary, 48),
                                  .recipes = {{}, with_recipe({}, "nvfp4")}};
  const std::vector<Tensor> tensors = open_tensors(parameters.file);
  std::vector<Json> reported;
  const auto caller = std::this_thread::get_id();
  const AnalysisResult analysis = scan_checkpoint(
      parameters, [&](double) -> Backend& { return *backend; },
      [&](const ScanProgress& progress) {
        EXPECT_EQ(std::this_thread::get_id(), caller);
        reported.push_back(progress.rows);
      });
  EXPECT_EQ(analysis.data["tensors"].size(), 2 * 45);
  EXPECT_EQ(analysis.data["skipped"].size(), 3);
  ASSERT_EQ(reported.size(), tensors.size());
  for (std::size_t i = 0; i < tensors.size(); ++i) {
    ASSERT_EQ(reported[i].size(), i % 16 == 0 ? 0 : 2);
    for (std::size_t recipe = 0; recipe < reported[i].size(); ++recipe) {
      Json alone = reported[i][recipe];
      alone["name"] = tensors[i].name;
      alone.update(report_row(
          run_trial(std::make_shared<PiecedTensor>(tensors[i]), parameters.recipes[recipe], *backend)));
      EXPECT_EQ(reported[i][recipe], alone);
    }
  }
}

TEST_P(BackendTest, BlocksDownTheColumnsEqualBlocksAlongTheRowsOfTheTranspose) {
  for (const std::vector<std::int64_t>& shape : {std::vector<std::int64_t>{300, 70}, {256, 1024}, {33, 5}}) {
    std::vector<float> values(shape[0] * shape[1]);
    for (std::size_t i = 0; i < values.size(); ++i)
      values[i] = std::pow(unit_interval(random_word(1, i)) - 0.5F, 3.0F);
    const Tensor tensor = make_tensor("w", DType::f32, shape, values);
    for (const std::string& label : recipe_labels()) {
      const ErrorReport found = run_trial(std::make_shared<PiecedTensor>(tensor),
                                          with_recipe({.has_transposed_blocks = true}, label), *backend)
                                    .report;
      const ErrorReport expected = run_trial(std::make_shared<PiecedTensor>(transpose_tensor(tensor)),
                                             with_recipe({}, label), *backend)
                                       .report;
      EXPECT_EQ(found.codes, expected.codes) << label;
      EXPECT_NEAR(found.sqnr_db(), expected.sqnr_db(), 1e-4) << label;
    }
  }
}

TEST_P(BackendTest, ComparingAgreesWithOneElementAtATime) {
  for_all(100, [] {
    std::vector<float> before = draw_floats(draw(0, 1500));
    std::vector<float> after = draw_floats(std::ssize(before));
    // Finite values take a path of their own.
    for (std::vector<float>* values : {&before, &after}) {
      if (draw(0, 3) > 0) std::ranges::replace_if(*values, [](float x) { return !std::isfinite(x); }, 0);
    }
    ErrorReport expected;
    for (const auto [x, y] : std::views::zip(before, after)) {
      if (!std::isfinite(x) || std::isnan(y)) {
        ++(std::isfinite(x) ? expected.nan_output_count : expected.nonfinite);
        continue;
      }
      const double error = double{y} - x;
      expected.signal += double{x} * x;
      expected.noise += error * error;
      expected.max_abs_error = std::max(expected.max_abs_error, static_cast<float>(std::abs(error)));
      expected.flushed += x != 0 && y == 0;
    }
    const ErrorReport found = cpu::compare(after.data(), before.data(), static_cast<int>(before.size()));
    const auto exact = [](const ErrorReport& r) {
      return std::tuple(r.nonfinite, r.nan_output_count, r.flushed, r.max_abs_error);
    };
    const auto close = [](double a, double b) { return a == b || std::abs(a - b) <= 1e-12 * b; };
    RC_ASSERT(exact(found) == exact(expected));
    RC_ASSERT(close(found.signal, expected.signal) && close(found.noise, expected.noise));
  });
}

/// With its siblings, it has memory for one buffer at a time.
class MemoryLimitedBackend : public cpu::CpuBackend {
 public:
  std::unique_ptr<Backend> sibling() const override { return std::make_unique<MemoryLimitedBackend>(*this); }

  Buffer upload(std::span<const std::byte> bytes, std::shared_ptr<const void> owner) override {
    if (taken_->exchange(true)) fail("out of memory");
    const std::shared_ptr<const void> held(owner.get(),
                                           [owner, taken = taken_](const void*) { *taken = false; });
    return CpuBackend::upload(bytes, held);
  }

 private:
  std::shared_ptr<std::atomic<bool>> taken_ = std::make_shared<std::atomic<bool>>();
};

class SingleWorkerBackend : public cpu::CpuBackend {
 public:
  std::unique_ptr<Backend> sibling() const override { fail("out of memory"); }
};

TEST(Scan, NeedsMemoryForOneTensorOnly) {
  const TemporaryDirectory temporary;
  const ScanParameters parameters{write_checkpoint(temporary, 96)};
  const auto scan_on = [&](Backend&& backend) {
    return scan_checkpoint(parameters, [&](double) -> Backend& { return backend; }).data;
  };
  const Json expected = scan_on(cpu::CpuBackend());
  EXPECT_EQ(expected["tensors"].size(), 90);
  EXPECT_EQ(scan_on(MemoryLimitedBackend()), expected);
  EXPECT_EQ(scan_on(SingleWorkerBackend()), expected);
}

TEST(Scan, AsksForAGpuOnlyForWorkBeyondSendingTheData) {
  const TemporaryDirectory temporary;
  const auto work = [&](const char* type, int width, const std::vector<std::string>& labels) {
    ScanParameters parameters{
        temporary.write("m", make_safetensors({{"a", type, {32}, std::string(32UZ * width, 0)}}))};
    for (const std::string& label : labels) parameters.recipes.push_back(with_recipe({}, label));
    cpu::CpuBackend backend;
    double asked = -1;
    scan_checkpoint(parameters, [&](double bytes) -> Backend& {
      asked = bytes;
      return backend;
    });
    return asked;
  };
  EXPECT_EQ(work("BF16", 2, {"flexpoint:e4m3", "flexpoint:e5m2"}), 0);
  EXPECT_EQ(work("F32", 4, {"flexpoint"}), 0);
  EXPECT_GT(work("F32", 4, {"flexpoint:e4m3", "flexpoint:e5m2"}), 0);
  EXPECT_GT(work("BF16", 2, {"mxfp4", "nvfp4"}), work("BF16", 2, {"mxfp4"}));
}

TEST(Scan, AStoppedScanKeepsWhatItHas) {
  const TemporaryDirectory temporary;
  const std::string data = to_bytes<float>({1, 0.3F});
  const ScanParameters parameters{
      temporary.write("m", make_safetensors({{"a", "F32", {2}, data}, {"b", "F32", {2}, data}}))};
  const auto backend = make_cpu_backend();
  std::stop_source stop;
  const AnalysisResult analysis = scan_checkpoint(
      parameters, [&](double) -> Backend& { return *backend; },
      [&](const ScanProgress& progress) {
        EXPECT_EQ(progress.fraction, 0.5);
        stop.request_stop();
      },
      stop.get_token());
  ASSERT_EQ(analysis.data["tensors"].size(), 1);
  EXPECT_EQ(analysis.data["tensors"][0]["name"], "a");
  EXPECT_EQ(analysis.data["cancelled"], true);
}

}  // namespace
}  // namespace lanescope::testing
