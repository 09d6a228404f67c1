#include "core/checkpoint/diagnosis.hpp"

#include "core/io/tensor_views.hpp"

namespace lanescope {
namespace {

constexpr std::int64_t kDiagnosedElements = 1 << 18;
/// A cause must gain this much, in dB.
constexpr double kMinimumGain = 3;

constexpr Named<CodeOrder> kCodeOrders[] = {
    {"it is sequential, low nibble first", CodeOrder::sequential},
    {"the high nibble comes first", CodeOrder::high_nibble_first},
    {"it is AWQ's 0, 2, 4, 6, 1, 3, 5, 7", CodeOrder::awq},
    {"it is AWQ's, with the high nibble first", CodeOrder::awq_high_nibble_first}};

class CauseSearch {
 public:
  CauseSearch(const ComparedWeight& weight, double minimum_sqnr_db)
      : weight_(weight),
        minimum_sqnr_db_(std::fmax(minimum_sqnr_db,
                                   measure(fold(weight.stored.values), weight.original) + kMinimumGain)) {}

  std::optional<Diagnosis> best;

  void try_encodings() {
    const ScaledCodes& encoding = *weight_.stored.encoding;
    const std::size_t level_count = encoding.codes.values.size();
    const bool is_integer_format = weight_.stored.precision.relative_step == 0;
    if (level_count == 16) {
      for (const auto& [text, order] : kCodeOrders) {
        if (order == encoding.codes.order) continue;
        const std::string description = fmt::format("its nibble order is wrong: {}", text);
        try_encoding("nibble-order", description, [&](ScaledCodes& other) { other.codes.order = order; });
        if (!encoding.zero_points || encoding.codes.packing != Packing::down_columns) continue;
        // AWQ packs its zero points as it does its codes.
        try_encoding("nibble-order", description, [&](ScaledCodes& other) {
          other.codes.order = order;
          other.zero_points = reorder_rows(*encoding.zero_points, encoding.codes.order, order);
        });
      }
    }
    if (is_integer_format) {
      for (const float shift : {-1.0F, 1.0F}) {
        try_encoding("zero-point",
                     fmt::format("its zero point is off by one: the codes need one that is {} by 1",
                                 shift < 0 ? "lower" : "higher"),
                     [&](ScaledCodes& other) { other.zero_point_shift = shift; });
      }
      if (level_count > 0) {
        try_encoding("sign-bit", "its codes confuse two's complement with an offset",
                     [&](ScaledCodes& other) {
                       std::ranges::rotate(other.codes.values,
                                           other.codes.values.begin() + std::ssize(other.codes.values) / 2);
                     });
      }
    }
    try_encoding("inverted-scale", "its scale is inverted: the reciprocal is stored",
                 [](ScaledCodes& other) { other.divides_by_scales = true; });
    if (encoding.global_scale) {
      try_encoding(
          "inverted-scale", "its global scale is inverted: the reciprocal is stored",
          [](ScaledCodes& other) { other.divides_by_global_scale = !other.divides_by_global_scale; });
    }
    try_encoding("tiled-scales",
                 encoding.has_tiled_scales
                     ? "its scales are in row order, and its format has them tiled"
                     : "its scales are tiled (swizzled) 128x4, and its format has them in row order",
                 [](ScaledCodes& other) { other.has_tiled_scales = !other.has_tiled_scales; });
    if (level_count == 16 && !is_integer_format) {
      try_encoding("tiled-scales",
                   "it differs from its format in both nibble order and tiled scales, as ComfyUI's NVFP4 "
                   "does from ModelOpt's",
                   [](ScaledCodes& other) {
                     other.has_tiled_scales = !other.has_tiled_scales;
                     other.codes.order = other.codes.order == CodeOrder::sequential
                                             ? CodeOrder::high_nibble_first
                                             : CodeOrder::sequential;
                   });
    }
    if (encoding.group_indices)
      try_encoding("group-index", "its g_idx does not belong to its codes, which are in group order",
                   [](ScaledCodes& other) { other.group_indices.reset(); });
    if (encoding.codes.shape.size() >= 2) {
      try_encoding("transpose", "its codes are transposed, and its scales are not", [](ScaledCodes& other) {
        other.codes = make_plain_codes(swap_memory_order(unpack_codes(other.codes)));
      });
      try_encoding("transpose", "its grid of scales is transposed", [](ScaledCodes& other) {
        other.scales = swap_memory_order(get_scale_grid(other));
        other.has_tiled_scales = false;
      });
    }
  }

  void try_arrangements() {
    const Tensor& original = weight_.original;
    const Tensor folded = fold(weight_.stored.values);
    if (original.shape.size() >= 2) {
      try_cause("transpose", "it is transposed", [&] { return measure(folded, transpose_tensor(original)); });
      try_cause("transpose", "it is transposed",
                [&] { return measure(folded, swap_memory_order(original)); });
    }
    for (const bool is_inverse : {false, true}) {
      if (weight_.head_count <= 0) break;
      try_cause(
          "row-order",
          is_inverse ? "its rows are not permuted for rotary embeddings, as llama.cpp expects"
                     : "its rows are permuted for rotary embeddings once too often",
          [&] { return measure(folded, interleave_head_rows(original, weight_.head_count, is_inverse)); });
    }
    if (!weight_.folding.factors.is_identity()) {
      try_cause("channel-scaling",
                fmt::format("'{}' differs from its original, and this weight was not rescaled to match",
                            weight_.folding.partner_names.front()),
                [&] { return measure(weight_.stored.values, original); });
    }
  }

  /// Last, as it also fits an inverted scale of a whole tensor.
  void try_constant_factor() {
    const Tensor folded = fold(weight_.stored.values);
    std::vector<float> after(min_value(folded.size(), kDiagnosedElements));
    std::vector<float> before(after.size());
    read_floats(folded, 0, after);
    read_floats(weight_.original, 0, before);
    double product = 0;
    double square = 0;
    for (std::size_t i = 0; i < after.size(); ++i) {
      product += double{after[i]} * before[i];
      square += double{before[i]} * before[i];
    }
    const double factor = product / square;
    try_cause("scale-factor",
              fmt::format("its scale is off: its values are {:.4g} times the original's", factor), [&] {
                return measure(
                    scale_channels(
                        folded, {.columns = std::vector(folded.columns(), static_cast<float>(1 / factor))}),
                    weight_.original);
              });
  }

 private:
  static double measure(const Tensor& stored, const Tensor& original) {
    const ErrorReport report = compare_tensors(stored, original, {}, nullptr, kDiagnosedElements);
    return report.nan_output_count > 0 ? NAN : report.sqnr_db();
  }

  /// The matrix that these elements form if they are stored column by column.
  static Tensor swap_memory_order(const Tensor& tensor) {
    std::vector<std::int64_t> shape = tensor.shape;
    std::swap(shape.end()[-1], shape.end()[-2]);
    return transpose_tensor(reshape_tensor(tensor, shape));
  }

  /// Rows that were unpacked in the order `from`, as the order `to` gives them.
  static Tensor reorder_rows(const Tensor& tensor, CodeOrder from, CodeOrder to) {
    if (tensor.shape.size() != 2 || tensor.shape[0] % 8 != 0) fail("the rows are not whole words");
    return select_rows(tensor, tensor.shape[0], [=](std::int64_t row) {
      std::int64_t source = row / 8 * 8;
      while (get_stream_index(from, source) != get_stream_index(to, row)) ++source;
      return source;
    });
  }

  Tensor fold(const Tensor& values) const { return scale_channels(values, weight_.folding.factors); }

  void try_cause(std::string_view cause, std::string description,
                 const std::function<double()>& get_sqnr_db) {
    try {
      // An earlier cause is the more usual, so a later one must do better by more than noise.
      const double sqnr_db = get_sqnr_db();
      if (sqnr_db >= (best ? best->sqnr_db + 1 : minimum_sqnr_db_))
        best = {cause, std::move(description), sqnr_db};
    } catch (const Error&) {
      // The parts do not have the shapes that this mistake would give.
    }
  }

  void try_encoding(std::string_view cause, std::string description,
                    const std::function<void(ScaledCodes&)>& change) {
    try_cause(cause, std::move(description), [&] {
      const Weight& stored = weight_.stored;
      ScaledCodes encoding = *stored.encoding;
      change(encoding);
      Tensor values = decode_scaled_codes(std::make_shared<const ScaledCodes>(std::move(encoding)));
      if (stored.expert_index) {
        const std::int64_t size = stored.values.size();
        values = slice_tensor(reshape_tensor(values, {values.size() / size, size}), *stored.expert_index);
      }
      return measure(fold(reshape_tensor(values, stored.values.shape)), weight_.original);
    });
  }

  const ComparedWeight& weight_;
  double minimum_sqnr_db_;
};

}  // namespace

std::optional<Diagnosis> diagnose_weight(const ComparedWeight& weight, double minimum_sqnr_db) {
  CauseSearch search(weight, minimum_sqnr_db);
  search.try_arrangements();
  if (weight.stored.encoding) search.try_encodings();
  if (!search.best) search.try_constant_factor();
  return search.best;
}

}  // namespace lanescope
