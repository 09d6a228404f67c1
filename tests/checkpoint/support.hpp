#pragma once

#include "core/base/random.hpp"
#include "core/cpu/cpu_backend.hpp"
#include "core/io/formats.hpp"
#include "core/study/quantize/scan.hpp"
#include "tests/support/expect.hpp"
#include "tests/support/golden.hpp"
#include "tests/support/temporary_directory.hpp"
#include "tests/support/tensor_files.hpp"

namespace lanescope::testing {

inline std::string get_sample_path(const std::string& name) {
  return source_directory() / "tests/data/checkpoints" / name;
}

/// Writes a directory with model.safetensors, and config.json unless `config` is empty.
inline std::string write_model(const TemporaryDirectory& temporary, const std::string& name,
                               const std::vector<StoredTensor>& tensors, const std::string& config = "") {
  std::filesystem::create_directory(temporary.path(name));
  temporary.write(name + "/model.safetensors", make_safetensors(tensors));
  if (!config.empty()) temporary.write(name + "/config.json", config);
  return temporary.path(name);
}

inline std::vector<float> make_random_values(std::int64_t count, std::uint64_t seed) {
  std::vector<float> values(count);
  for (std::int64_t i = 0; i < count; ++i) values[i] = unit_interval(random_word(seed, i)) - 0.5F;
  return values;
}

inline StoredTensor make_stored(const std::string& name, const std::vector<std::int64_t>& shape,
                                const std::vector<float>& values) {
  return {name, "F32", shape, to_bytes(values)};
}

inline StoredTensor make_random_stored(const std::string& name, const std::vector<std::int64_t>& shape) {
  return make_stored(name, shape, make_random_values(element_count(shape), std::hash<std::string>()(name)));
}

inline AnalysisResult run_scan(const ScanParameters& parameters) {
  const auto backend = make_cpu_backend();
  return scan_checkpoint(parameters, [&](double) -> Backend& { return *backend; });
}

/// The SQNR of each row of a scan, by name.
inline std::map<std::string, double> scan_sqnr(const ScanParameters& parameters) {
  std::map<std::string, double> found;
  const AnalysisResult analysis = run_scan(parameters);
  for (const Json& row : analysis.data["tensors"])
    found[row["name"]] = row["sqnr_db"] == "inf" ? HUGE_VAL : row["sqnr_db"].get<double>();
  return found;
}

}  // namespace lanescope::testing
