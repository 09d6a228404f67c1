#pragma once

#include "core/checkpoint/checkpoint.hpp"
#include "core/report/study_view.hpp"
#include "core/study/quantize/quantize_views.hpp"

namespace lanescope {

/// A file or directory; else numbers as text; else the synthetic sample.
struct QuantizeSource {
  std::string file;
  OpenOptions open;
  /// Whether a quantized weight is its bare codes, and not those times its scales.
  bool stored = false;
  std::shared_ptr<const std::string> text;
  Sample sample;

  bool is_sample() const { return file.empty() && !text; }
  bool operator==(const QuantizeSource& other) const {
    return std::tie(file, open, stored, sample) ==
               std::tie(other.file, other.open, other.stored, other.sample) &&
           (text == other.text || (text && other.text && *text == *other.text));
  }
};

enum class QuantizeView : std::uint8_t { errors, steps, causes, recipes, casts, delayed };

inline constexpr Named<QuantizeView> kQuantizeViews[] = {
    {"errors", QuantizeView::errors},   {"steps", QuantizeView::steps}, {"causes", QuantizeView::causes},
    {"recipes", QuantizeView::recipes}, {"casts", QuantizeView::casts}, {"delayed", QuantizeView::delayed}};

struct QuantizeSettings {
  QuantizeOptions options;
  /// Multiplies flexpoint's scale, given, recorded or the tensor's own, by two to this power.
  double scale_shift = 0;

  bool operator==(const QuantizeSettings&) const = default;
};

struct QuantizeParameters {
  QuantizeSource source;
  std::string tensor;
  /// Takes the first matrix for an unnamed tensor out of several, ignores an element outside the tensor, and
  /// shows flexpoint in a view that has no other recipe.
  bool lenient = false;
  QuantizeSettings settings;
  BlockAxis axis = BlockAxis::input;
  /// Another choice to set beside it.
  std::optional<QuantizeSettings> baseline;
  /// The checksum's tile, in consecutive elements.
  std::int64_t tile = 1024;
  /// The rows and columns that count in flexpoint's checksum and abs-max; 0 for all.
  MatrixIndex valid_extent;

  QuantizeView view = QuantizeView::errors;
  /// The stage, or the position in the sequence, to draw; the last if there are fewer.
  std::int64_t step = 0;
  /// The element to step through; by default the worst.
  std::optional<MatrixIndex> element;
  /// Pictures cost passes over the tensor that a report does not need.
  bool render_figure = true;
  std::stop_token stop;
  /// If set, counts the elements that have been evaluated.
  std::shared_ptr<Progress> progress;

  bool operator==(const QuantizeParameters&) const = default;
};

/// How to scan or to verify the Quantize view's file.
struct ScanSettings {
  /// Whether the Quantize view is on its Scan tab.
  bool is_visible = false;
  /// As `with_recipe` takes them.
  std::vector<std::string> recipes{recipe_label({})};
  /// The original, if any.
  std::string against;
  /// Whether that tab is Verify instead.
  bool verifies = false;
  bool includes_all = false;

  bool operator==(const ScanSettings&) const = default;
};

ParameterSchema describe_parameters(QuantizeOptions& options);
ParameterSchema describe_parameters(QuantizeSettings& settings);
ParameterSchema describe_parameters(MatrixIndex& index);
ParameterSchema describe_parameters(BlockAxis& axis);
ParameterSchema describe_parameters(QuantizeParameters& parameters);
ParameterSchema describe_parameters(ScanSettings& settings);
extern const StudyView<QuantizeParameters> kQuantizeView;

/// Keeps the file open and the tensor on the backend, so that a new scale costs only the backend's passes.
/// A file that has changed is read again.
class QuantizeStudy {
 public:
  /// Errors come back as the result's `error`.
  AnalysisResult run(const QuantizeParameters& requested, Backend& backend);

  /// What the last good run found.
  const Trial& trial() const { return trial_; }

 private:
  /// The last value made, for as long as its key stays the same.
  template <class Key, class Value>
  class Memo {
   public:
    template <class Make>
    Value& get(const Key& key, Make make) {
      if (!cached_ || !(cached_->first == key)) cached_.emplace(key, make());
      return cached_->second;
    }

   private:
    std::optional<std::pair<Key, Value>> cached_;
  };

  /// All that is known of one tensor.
  struct TensorCache {
    std::shared_ptr<PiecedTensor> tensor;
    BlockAxis axis = BlockAxis::input;
    bool has_transposed_blocks = false;
    Memo<QuantizeOptions, Trial> trial;
    Memo<QuantizeOptions, Trial> baseline;
    Memo<MatrixIndex, std::shared_ptr<PiecedTensor>> masked;
    Memo<QuantizeOptions, std::vector<SweepPoint>> sweep;
    Memo<QuantizeOptions, std::vector<Trial>> recipes;
    std::vector<std::shared_ptr<PiecedTensor>> sequence;
    Memo<std::pair<QuantizeOptions, double>, std::vector<DelayedStep>> delayed;
  };

  void open(const QuantizeSource& source, Backend& backend);
  std::vector<Tensor> list_weight_values() const;
  Weight find_weight(const QuantizeParameters& parameters) const;
  void choose_tensor(const QuantizeParameters& parameters, AnalysisResult& analysis);
  QuantizeOptions make_options(const QuantizeSettings& settings, Backend& backend) const;
  FlexRecord record_flexpoint(const QuantizeParameters& parameters, Backend& backend,
                              AnalysisResult& analysis);
  void study_tensor(const QuantizeParameters& parameters, Backend& backend, AnalysisResult& analysis);
  void study_sequence(const QuantizeParameters& parameters, Backend& backend, AnalysisResult& analysis);

  const Backend* backend_ = nullptr;
  std::optional<QuantizeSource> source_;
  /// In natural order.
  std::vector<Weight> weights_;
  /// The tensors as stored, among which are the scales of the weights.
  std::vector<Tensor> stored_tensors_;
  std::vector<std::string> tensor_notes_;
  TensorCache cache_;
  Trial trial_;
};

/// What a file holds, without reading any values.
AnalysisResult list_tensors(const std::string& file, const OpenOptions& options);

}  // namespace lanescope
