#include <algorithm>
#include <bit>
#include <numeric>

#include "core/io/tensor_views.hpp"
#include "core/routing/routing.hpp"

namespace lanescope {
namespace {

/// Above the top-k of any router.
constexpr std::int64_t kMaxTopK = 32;
/// Fewer rows than this have equal popcounts or sums by chance.
constexpr std::int64_t kConvincingRows = 16;

/// What the first rows that are not all zeros or all -1 have in common.
struct RowStatistics {
  std::int64_t row_count = 0;
  std::int64_t minimum = INT64_MAX;
  std::int64_t smallest_non_negative = INT64_MAX;
  std::int64_t maximum = INT64_MIN;
  /// The rows in which a value other than -1 occurs twice.
  std::int64_t repeating_count = 0;
  std::int64_t permutation_count = 0;
  /// The rows that agree with the row before them: in popcount, in sum, and as sets of values.
  std::int64_t equal_popcount_count = 0;
  std::int64_t equal_sum_count = 0;
  std::int64_t equal_set_count = 0;
};

RowStatistics sample_rows(const Tensor& tensor) {
  constexpr std::int64_t kSampledValues = 1 << 16;
  constexpr std::int64_t kMaxScannedValues = 1 << 26;
  const std::int64_t width = tensor.shape.size() == 1 ? 1 : tensor.columns();
  const std::uint64_t word_mask =
      is_integer(tensor.type) ? ~std::uint64_t{0} >> (64 - get_bit_width(tensor.type)) : ~std::uint64_t{0};
  RowStatistics statistics;
  std::vector<std::int64_t> values;
  std::vector<std::int64_t> previous;
  std::uint64_t previous_sum = 0;
  std::int64_t previous_popcount = -1;
  for (std::int64_t first = 0;
       first < std::min(tensor.size(), kMaxScannedValues) && statistics.row_count * width < kSampledValues;
       first += std::ssize(values)) {
    values.resize(std::min(ceil_div(kSampledValues, width) * width, tensor.size() - first));
    read_integers(tensor, first, values);
    for (std::span rest(values); !rest.empty(); rest = rest.subspan(width)) {
      const std::span row = rest.first(width);
      std::ranges::sort(row);
      if (row.back() <= 0 && row.front() >= -1 && (width == 1 || row.end()[-2] == row.back())) continue;
      std::uint64_t sum = 0;
      std::int64_t popcount = 0;
      for (const std::int64_t value : row) {
        sum += value;
        popcount += std::popcount(value & word_mask);
      }
      const auto non_negative = std::ranges::subrange(std::ranges::lower_bound(row, 0), row.end());
      const bool repeats = std::ranges::adjacent_find(non_negative) != non_negative.end();
      statistics.minimum = std::min(statistics.minimum, row.front());
      statistics.maximum = std::max(statistics.maximum, row.back());
      if (!non_negative.empty())
        statistics.smallest_non_negative = std::min(statistics.smallest_non_negative, non_negative.front());
      statistics.repeating_count += repeats ? 1 : 0;
      statistics.permutation_count += !repeats && row.front() == 0 && row.back() == width - 1 ? 1 : 0;
      statistics.equal_popcount_count += popcount == std::exchange(previous_popcount, popcount) ? 1 : 0;
      statistics.equal_sum_count +=
          sum == std::exchange(previous_sum, sum) && statistics.row_count > 0 ? 1 : 0;
      statistics.equal_set_count += std::ranges::equal(row, previous) ? 1 : 0;
      previous.assign(row.begin(), row.end());
      ++statistics.row_count;
    }
  }
  return statistics;
}

[[noreturn]] void throw_ambiguous(const Tensor& tensor, std::string_view candidates) {
  std::vector<std::string_view> options;
  if (contains_word(candidates, "ids")) options.emplace_back("--as ids for each token's experts");
  if (contains_word(candidates, "bits")) options.emplace_back("--as bits for packed bits");
  if (contains_word(candidates, "logits")) options.emplace_back("--as logits --top-k K for router scores");
  if (contains_word(candidates, "counts")) {
    options.emplace_back(tensor.shape.size() == 2 ? "--as counts for [steps, experts]"
                                                  : "--as counts for each expert's tokens");
    if (tensor.shape.size() == 2) options.emplace_back("--as counts --layer-major for [layers, experts]");
  }
  fail("'{}' is {} {}, and its values do not show what it holds. Give {}", tensor.name,
       format_shape(tensor.shape), get_name(tensor.type), fmt::join(options, ", or "));
}

/// Weighs the readings of a tensor of whole numbers against each other.
class RoutingClassifier {
 public:
  RoutingClassifier(const Tensor& tensor, const RoutingOptions& options, const RowStatistics& rows)
      : tensor_(tensor),
        options_(options),
        rows_(rows),
        width_(tensor.shape.size() == 1 ? 1 : tensor.columns()) {}

  RoutingKind classify() const {
    if (rows_.row_count == 0)
      return is_usual_word() && tensor_.shape.size() < 3 ? RoutingKind::bits
             : width_ > kMaxTopK                         ? choose_counts()
                                                         : RoutingKind::ids;
    if (width_ > 1 && rows_.minimum >= 0 && rows_.maximum == 1 && may_have_own_width())
      return RoutingKind::mask;
    // Packed top-k bits have the same popcount in every row.
    const std::int64_t pair_count = rows_.row_count - 1;
    const bool has_fixed_popcount = may_be_bits() && rows_.equal_popcount_count * 10 >= pair_count * 9;
    if (has_fixed_popcount && rows_.row_count >= kConvincingRows && rows_.equal_set_count < pair_count &&
        (is_usual_word() || !fits_ids() || width_ > 1))
      return RoutingKind::bits;
    // Each layer routes the same tokens. With steps, that holds for all but one pair of rows in each.
    const bool has_fixed_sum = rows_.equal_set_count < rows_.equal_sum_count &&
                               (rows_.equal_sum_count == pair_count ||
                                (tensor_.shape.size() == 3 && rows_.equal_sum_count * 5 >= pair_count * 2 &&
                                 rows_.row_count >= kConvincingRows));
    if (has_fixed_sum && may_be_counts()) {
      if (fits_ids()) throw_ambiguous(tensor_, "ids counts");
      return choose_counts();
    }
    if (fits_ids()) {
      if (has_fixed_popcount && is_usual_word() && (pair_count > 0 || width_ == 1) &&
          (rows_.row_count < kConvincingRows || width_ == 1))
        throw_ambiguous(tensor_, "ids bits");
      // Wide unsigned words are usually bits, so they need more evidence.
      if (contains_word("u32 u64", get_name(tensor_.type)) && may_be_bits() &&
          (rows_.row_count < 4 || (width_ == 1 && options_.columns == 0)))
        throw_ambiguous(tensor_, "ids bits");
      // The counts of one layer are as many as its experts, and may well be larger.
      const bool is_sparse = tensor_.shape.size() == 1
                                 ? tensor_.size() <= 1024
                                 : rows_.maximum >= 1024 && rows_.maximum > tensor_.size() && !has_stray_id();
      if (is_sparse && options_.columns == 0 && may_be_counts()) throw_ambiguous(tensor_, "ids counts");
      return RoutingKind::ids;
    }
    if (may_be_bits() && uses_high_bits()) return RoutingKind::bits;
    if (may_be_counts() && width_ > kMaxTopK && is_integer(tensor_.type)) return choose_counts();
    if (may_be_counts())
      throw_ambiguous(tensor_, !is_integer(tensor_.type) ? "ids logits counts" : "ids bits counts");
    return !is_integer(tensor_.type) ? RoutingKind::logits
           : is_usual_word()         ? RoutingKind::bits
                                     : RoutingKind::ids;
  }

 private:
  /// The types that packed bits are usually stored in.
  bool is_usual_word() const { return contains_word("u8 u16 u32 u64 i32", get_name(tensor_.type)); }
  bool may_have_own_width() const { return options_.columns == 0 || options_.columns == tensor_.columns(); }
  bool has_stray_id() const { return rows_.maximum == 32767 || rows_.maximum == 65535; }

  bool uses_high_bits() const {
    const std::int64_t bound = std::int64_t{1} << (get_bit_width(tensor_.type) * 3 / 4);
    return rows_.maximum >= bound || rows_.minimum <= -bound;
  }

  bool may_be_bits() const {
    return is_integer(tensor_.type) && options_.columns <= width_ * get_bit_width(tensor_.type);
  }

  bool may_be_counts() const {
    return rows_.minimum >= 0 && may_have_own_width() && (width_ > 1 || tensor_.shape.size() == 1);
  }

  /// A router chooses few experts, none twice, and some token chooses a low one.
  bool fits_ids() const {
    // Random bytes repeat rarely too, so they get less tolerance.
    const std::int64_t rows_per_repeat = get_bit_width(tensor_.type) == 8 ? 100 : 10;
    return width_ <= kMaxTopK && rows_.minimum >= -1 && rows_.maximum <= 65535 &&
           options_.columns != width_ &&
           (options_.columns == 0 || rows_.maximum < options_.columns || !is_usual_word() ||
            !may_be_bits()) &&
           rows_.repeating_count * rows_per_repeat <= rows_.row_count &&
           rows_.permutation_count < rows_.row_count &&
           (options_.columns > 0 || width_ == 1 || rows_.row_count == 1 || rows_.maximum < 16 ||
            rows_.smallest_non_negative * 2 <= rows_.maximum);
  }

  RoutingKind choose_counts() const {
    if (tensor_.shape.size() == 2 && tensor_.shape[0] > 1 && !options_.is_layer_major)
      throw_ambiguous(tensor_, "counts");
    return RoutingKind::counts;
  }

  const Tensor& tensor_;
  const RoutingOptions& options_;
  const RowStatistics& rows_;
  std::int64_t width_;
};

}  // namespace

RoutingKind classify_routing(const Tensor& tensor, const RoutingOptions& options) {
  if (tensor.type == DType::boolean) return RoutingKind::mask;
  const bool is_float = !is_integer(tensor.type);
  if (is_float && options.top_k > 0 && options.top_k != tensor.columns()) return RoutingKind::logits;
  if (tensor.columns() > kMaxExperts && tensor.shape.size() > 1)
    fail("there may be at most {} experts, got {} columns", format_integer(kMaxExperts), tensor.columns());
  RowStatistics rows;
  try {
    rows = sample_rows(reinterpret_as_signed(tensor));
  } catch (const Error&) {
    // It holds a number that is not whole.
    return RoutingKind::logits;
  }
  return RoutingClassifier(tensor, options, rows).classify();
}

Tensor reinterpret_as_signed(const Tensor& tensor) {
  return tensor.type == DType::u32   ? reinterpret_tensor(tensor, DType::i32)
         : tensor.type == DType::u64 ? reinterpret_tensor(tensor, DType::i64)
                                     : tensor;
}

}  // namespace lanescope
