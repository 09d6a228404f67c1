#pragma once

#include <stop_token>

#include "core/base/progress.hpp"
#include "core/checkpoint/checkpoint.hpp"
#include "core/numerics/recipe.hpp"
#include "core/report/analysis_result.hpp"

namespace lanescope {

struct ScanParameters {
  std::string file;
  OpenOptions open;
  /// Flexpoint if there is none and no original.
  std::vector<QuantizeOptions> recipes;
  /// The checkpoint that `file` was quantized from. The recipes then apply to it, beside what `file` stores.
  std::string against;
  /// The one tensor of that checkpoint to compare all with; by default, each one's namesake.
  std::string against_tensor;
  /// Whether to rank norms, biases and buffers too.
  bool includes_all = false;
  BlockAxis axis = BlockAxis::input;
  /// If set, counts the elements that have been evaluated, within a tensor too.
  std::shared_ptr<Progress> progress;
};

/// The recipe of a row that compares what a checkpoint stores with its original.
inline constexpr std::string_view kStoredRecipe = "stored";

/// The note of a tensor that only `includes_all` ranks.
inline constexpr std::string_view kAuxiliaryNote = "it is a norm, a bias or a buffer; --all ranks it";

struct ScanProgress {
  /// The rows of the tensor just done.
  Json rows;
  std::int64_t tensors_done = 0;
  std::int64_t tensors = 0;
  /// By elements, from 0 to 1.
  double fraction = 0;
};

/// Gives the backend, once the scan knows about how many bytes of work a GPU would spare the CPU.
using BackendFor = std::function<Backend&(double work_bytes)>;

/// Ranks every weight under every recipe, worst first, in data["tensors"]. `progress` is called on this
/// thread. Tensors that cannot be measured go in data["skipped"] with the cause. A stopped scan gives what it
/// has. One that measures nothing is a failed check.
AnalysisResult scan_checkpoint(const ScanParameters& parameters, const BackendFor& backend_for,
                               const std::function<void(const ScanProgress&)>& progress = {},
                               const std::stop_token& stop = {});

}  // namespace lanescope
