#pragma once

#include "core/base/text.hpp"
#include "core/compute/backend.hpp"
#include "core/io/tensor.hpp"

// Turns routing data, as users have it, into a bit matrix: row t has the bits of token t's experts.

namespace lanescope {

enum class RoutingKind : std::uint8_t { automatic, bits, ids, logits, mask, counts };
constexpr Named<RoutingKind> kRoutingKinds[] = {
    {"auto", RoutingKind::automatic}, {"bits", RoutingKind::bits}, {"ids", RoutingKind::ids},
    {"logits", RoutingKind::logits},  {"mask", RoutingKind::mask}, {"counts", RoutingKind::counts}};

constexpr std::int64_t kMaxExperts = 1 << 20;
constexpr std::int64_t kMaxRoutingBytes = std::int64_t{16} << 30;

constexpr std::int64_t kMaxLayers = 4096;
/// The most counts in a table of layers by experts.
constexpr std::int64_t kMaxLayerCounts = 1 << 26;
/// Stands for the first layer that routes any token.
constexpr std::int64_t kFirstActiveLayer = -1;

/// A number for each expert, or for each slot, of each layer.
using LayerTable = std::vector<std::vector<std::int64_t>>;

struct RoutingOptions {
  RoutingKind kind = RoutingKind::automatic;
  /// The number of experts; 0 for all the bits of a row, or the largest id + 1.
  std::int64_t columns = 0;
  /// For logits, and for ids that have no shape.
  int top_k = 0;
  /// The layer to draw, or `kFirstActiveLayer`.
  std::int64_t layer = 0;
  /// Whether the first dimension is the layer, as in [layers, experts] counts and [layers, tokens, k] ids.
  bool is_layer_major = false;
  /// For ids that have no shape.
  std::int64_t layer_count = 0;

  bool operator==(const RoutingOptions&) const = default;
};

struct Routing {
  /// How the data was read, such as "int64 expert ids".
  std::string reading;
  RoutingKind kind = RoutingKind::bits;
  std::int64_t layers = 1;
  /// Empty for counts, which have no tokens.
  std::optional<BitMatrix> bits;
  std::vector<std::int64_t> counts;
};

/// Fails unless the tensor is readable, not empty, and has 1 to 3 dimensions.
void check_routing_tensor(const Tensor& tensor);

/// What a tensor holds, by its type, its shape and its first rows. Fails, naming the options that decide, if
/// more than one kind fits. @pre the tensor is readable and not empty
RoutingKind classify_routing(const Tensor& tensor, const RoutingOptions& options);

/// uint32 and uint64 as their signed types, in which padding that was cast from -1 is -1 again.
Tensor reinterpret_as_signed(const Tensor& tensor);

/// Whether a token's ids are those of a dense layer or of padding: several zeros, and no other expert.
inline bool is_padding_row(std::span<const std::int64_t> ids) {
  return ids.size() > 1 && ids[0] == 0 && ids[1] == 0 && std::ranges::max(ids) == 0;
}

/// The largest id + 1. Fails if a stray id would make the bit matrix large, and otherwise describes it in
/// `note`.
std::int64_t infer_expert_count(const Tensor& ids, std::string& note);

/// One layer of [tokens, layers, n] data, or all of [tokens, n] data.
Routing read_routing(const Tensor& tensor, const RoutingOptions& options, Backend& backend);

/// The tokens of each expert in each layer, from one pass over these tokens of [tokens, layers, k] ids.
LayerTable count_ids_by_layer(const Tensor& ids, std::int64_t expert_count, IndexRange tokens);

struct SyntheticRouting {
  std::int64_t tokens = 1 << 16;
  std::int64_t experts = 128;
  int top_k = 4;
  /// The n-th most popular expert is drawn in proportion to n^-skew.
  double skew = 0.6;

  bool operator==(const SyntheticRouting&) const = default;
};

/// The same sample for the same parameters, on any number of threads.
Routing synthetic_routing(const SyntheticRouting& sample, Backend& backend);

/// One word of each of the first `most` rows, without the bits past the last column.
std::vector<std::uint32_t> word_column(const BitMatrix& bits, std::int64_t word, std::int64_t most,
                                       Backend& backend);

/// Rows [first, first + count) of a bit matrix, sharing its memory.
BitMatrix row_range(const BitMatrix& bits, std::int64_t first, std::int64_t count);

}  // namespace lanescope
