#pragma once

#include "core/numerics/causes.hpp"
#include "core/scene/figure.hpp"

namespace lanescope {

/// What the kernel records of a flexpoint call, and what it leaves out of that.
struct FlexRecord {
  /// The tensor with its masked elements as zero; the tensor itself if there is no mask.
  std::shared_ptr<PiecedTensor> masked;
  /// The rows and columns that the mask keeps.
  MatrixIndex valid_extent;
  std::int64_t tile = 0;
  FlexStatistics statistics;
};

/// One stage of quantization, as it treats one element.
struct QuantizeStage {
  std::string name;
  /// The rule, and then the same with the element's numbers.
  std::string formula;
  std::string numbers;
  /// What the whole tensor holds at this stage, and what the element does.
  Quantity quantity = Quantity::input;
  float value = 0;
  std::vector<BitRow> bits;
  bool is_masked = false;
};

/// Flexpoint's ten stages, or a block recipe's eight. @param record read for flexpoint only
std::vector<QuantizeStage> make_stages(const Trial& trial, const TracedElement& element,
                                       const FlexRecord& record, Backend& backend);

/// The codes around a scaled value, in rising order of value: its two neighbours, and one more on each side.
struct Neighbours {
  std::vector<Encoded> codes;
  /// The index of the lower neighbour. A value past the format's end has the last two.
  std::size_t below = 0;
};

Neighbours find_neighbours(Minifloat format, float scaled);

}  // namespace lanescope
