#include "core/routing/routing.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <mutex>
#include <numeric>
#include <ranges>

#include "core/base/checked.hpp"
#include "core/base/parallel.hpp"
#include "core/base/random.hpp"
#include "core/element/popcount.hpp"
#include "core/io/tensor_views.hpp"

namespace lanescope {
namespace {

constexpr std::int64_t kRowsAtOnce = 1 << 12;

/// A row-major bit matrix being filled on the host.
class HostBits {
 public:
  HostBits(std::int64_t rows, std::int64_t columns) : shape_{{}, rows, columns, ceil_div(columns, 32)} {
    if (columns < 1 || columns > kMaxExperts)
      fail("there must be 1 to {} experts, not {}", format_integer(kMaxExperts), format_integer(columns));
    if (rows > kMaxRoutingBytes / 4 / shape_.row_stride) {
      fail("{} tokens of {} experts need more than the limit of {}", format_integer(rows),
           format_integer(columns), format_bytes(kMaxRoutingBytes));
    }
    words_.resize(rows * shape_.row_stride);
  }

  std::uint32_t* row(std::int64_t index) { return &words_[index * shape_.row_stride]; }

  /// Returns whether the bit was clear.
  bool set(std::int64_t index, std::int64_t column) {
    std::uint32_t& word = row(index)[column / 32];
    return (std::exchange(word, word | 1U << column % 32) >> column % 32 & 1) == 0;
  }

  BitMatrix upload(Backend& backend) {
    shape_.words = backend.upload_vector(std::move(words_));
    return shape_;
  }

 private:
  BitMatrix shape_;
  std::vector<std::uint32_t> words_;
};

/// One layer of a [tokens, layers, n] tensor as [tokens, n], with no copy.
Tensor get_layer(const Tensor& tensor, std::int64_t layer) {
  return slice_tensor(swap_dimensions(tensor, 0, 1), layer);
}

/// Calls `visit(row, values)` for each row of integers, on all cores.
template <class Visit>
void for_each_row(const Tensor& table, Visit visit) {
  const std::int64_t width = table.columns();
  parallel_for(table.rows(), std::max<std::int64_t>(kRowsAtOnce * 16 / width, 1),
               [&](std::int64_t begin, std::int64_t end) {
                 std::vector<std::int64_t> values((end - begin) * width);
                 read_integers(table, begin * width, values);
                 for (std::int64_t row = begin; row < end; ++row)
                   visit(row, std::span(values).subspan((row - begin) * width, width));
               });
}

struct IdRange {
  /// The largest id + 1.
  std::int64_t expert_count = 0;
  /// Set if a few ids lie far above all the others, as padding of 65535 does.
  std::string outlier_note;
};

IdRange find_id_range(const Tensor& tensor) {
  // By an id's bit width: the largest id, and the index of the first.
  std::array<std::int64_t, 64> largest{};
  std::array<std::int64_t, 64> first_index{};
  std::int64_t overall = 0;
  std::vector<std::int64_t> values;
  for (std::int64_t first = 0; first < tensor.size(); first += std::ssize(values)) {
    values.resize(std::min<std::int64_t>(tensor.size() - first, 1 << 20));
    read_integers(tensor, first, values);
    for (const auto [i, id] : std::views::enumerate(values)) {
      if (id <= 0) continue;
      const int width = std::bit_width(static_cast<std::uint64_t>(id));
      if (id > largest[width]) std::tie(largest[width], first_index[width]) = std::pair(id, first + i);
    }
  }
  IdRange range;
  for (std::size_t width = 0; width < largest.size(); ++width) {
    const std::int64_t id = largest[width];
    if (id == 0) continue;
    // With as many ids as this, an expert count of id + 1 would not leave so wide a gap.
    if (overall > 0 && id >= 255 && id / 4 > overall && tensor.size() >= 64 && range.outlier_note.empty()) {
      range.outlier_note = fmt::format("token {} has the id {}, and the next lower id is {}",
                                       first_index[width] / (tensor.size() / tensor.shape[0]), id, overall);
    }
    overall = id;
  }
  range.expert_count = checked_add(overall, 1);
  return range;
}

BitMatrix from_packed(const Tensor& table, std::int64_t columns, Backend& backend) {
  if (!is_integer(table.type))
    fail("packed bits must be integers, but '{}' is {}", table.name, get_name(table.type));
  const std::int64_t row_bytes = table.columns() * get_bit_width(table.type) / 8;
  if (columns == 0) columns = row_bytes * 8;
  if (columns > row_bytes * 8)
    fail("{} columns were asked for, but a row holds only {} bits", columns, row_bytes * 8);
  const bool is_column_major = get_bit_width(table.type) == 32 && !table.big_endian &&
                               table.strides.size() == 2 && table.strides[0] == 1;
  if (is_column_major && columns <= kMaxExperts) {
    const Bytes stored = table.load();
    const std::size_t bytes = 4 * ((table.columns() - 1) * table.strides[1] + table.rows());
    return {backend.upload(stored.data.first(bytes), stored.owner), table.rows(), columns, 1,
            table.strides[1]};
  }
  const Bytes dense = read_dense(table, 0, table.size());
  if (row_bytes % 4 == 0 && columns <= kMaxExperts)
    return {backend.upload(dense.data, dense.owner), table.rows(), columns, row_bytes / 4};
  HostBits bits(table.rows(), columns);
  parallel_for(table.rows(), kRowsAtOnce, [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t row = begin; row < end; ++row)
      std::memcpy(bits.row(row), &dense.data[row * row_bytes], ceil_div(columns, 8));
  });
  return bits.upload(backend);
}

void check_id(std::int64_t id, std::int64_t token, std::int64_t expert_count) {
  if (id < -1 || id >= expert_count)
    fail("token {} has the id {}, but the experts are 0 to {}, and -1 is padding", token, id,
         expert_count - 1);
}

BitMatrix from_ids(const Tensor& table, std::int64_t experts, Backend& backend) {
  HostBits bits(table.rows(), experts);
  for_each_row(table, [&](std::int64_t token, std::span<const std::int64_t> ids) {
    if (is_padding_row(ids)) return;
    for (const std::int64_t id : ids) {
      check_id(id, token, experts);
      if (id >= 0) bits.set(token, id);
    }
  });
  return bits.upload(backend);
}

BitMatrix from_mask(const Tensor& table, Backend& backend) {
  HostBits bits(table.rows(), table.columns());
  for_each_row(table, [&](std::int64_t token, std::span<const std::int64_t> flags) {
    for (std::int64_t expert = 0; expert < std::ssize(flags); ++expert)
      bits.row(token)[expert / 32] |= (flags[expert] != 0 ? 1U : 0U) << expert % 32;
  });
  return bits.upload(backend);
}

BitMatrix from_logits(const Tensor& table, int k, Backend& backend) {
  if (k < 1 || k > table.columns())
    fail("logits need --top-k, from 1 to their {} experts; got {}", table.columns(), k);
  if (table.size() > Matrix::kMaxElements)
    fail("at most {} logits can be ranked at once", format_integer(Matrix::kMaxElements));
  Matrix logits{{},
                table.type == DType::f16    ? Scalar::f16
                : table.type == DType::bf16 ? Scalar::bf16
                                            : Scalar::f32,
                table.rows(),
                table.columns()};
  if (logits.type != Scalar::f32 || table.type == DType::f32) {
    const Bytes dense = read_dense(table, 0, table.size());
    logits.data = backend.upload(dense.data, dense.owner);
  } else {
    std::vector<float> values(table.size());
    read_floats(table, 0, values);
    logits.data = backend.upload_vector(std::move(values));
  }
  return backend.top_k(logits, k);
}

std::vector<std::int64_t> summed_counts(const Tensor& table) {
  if (table.columns() > kMaxExperts) fail("there may be at most {} experts", format_integer(kMaxExperts));
  std::vector<std::int64_t> totals(table.columns());
  std::vector<std::int64_t> step(table.columns());
  std::int64_t all = 0;
  for (std::int64_t row = 0; row < table.rows(); ++row) {
    read_integers(table, row * table.columns(), step);
    for (std::size_t expert = 0; expert < step.size(); ++expert) {
      if (step[expert] < 0)
        fail("the count of expert {} in row {} is negative: {}", expert, row, step[expert]);
      all = checked_add(all, step[expert]);
      totals[expert] += step[expert];
    }
  }
  return totals;
}

}  // namespace

std::int64_t infer_expert_count(const Tensor& tensor, std::string& note) {
  constexpr std::int64_t kMaxStrayBytes = std::int64_t{64} << 20;
  const IdRange range = find_id_range(tensor);
  if (range.outlier_note.empty()) return range.expert_count;
  if (range.expert_count / 8 > kMaxStrayBytes / tensor.shape[0]) {
    fail(
        "{}. If it is padding, write it as -1; if there are {} experts, give that count with --columns, or "
        "under Experts",
        range.outlier_note, format_integer(range.expert_count));
  }
  note = fmt::format("An id may be stray or padding: {}.", range.outlier_note);
  return range.expert_count;
}

void check_routing_tensor(const Tensor& tensor) {
  if (!tensor.error_message.empty()) fail("cannot read '{}': {}", tensor.name, tensor.error_message);
  if (tensor.size() == 0) fail("the routing data is empty: its shape is {}", format_shape(tensor.shape));
  if (tensor.shape.empty() || tensor.shape.size() > 3)
    fail("routing data has 1 to 3 dimensions, but this is {}", format_shape(tensor.shape));
}

LayerTable count_ids_by_layer(const Tensor& ids, std::int64_t expert_count, IndexRange tokens) {
  const std::int64_t layer_count = ids.shape[1];
  const std::int64_t width = ids.shape[2];
  LayerTable totals(layer_count, std::vector<std::int64_t>(expert_count));
  std::mutex mutex;
  const std::int64_t batch = std::max<std::int64_t>((1 << 14) / (layer_count * width), 1);
  parallel_for(tokens.size(), std::max(ceil_div(tokens.size(), thread_count()), batch),
               [&](std::int64_t begin, std::int64_t end) {
                 std::vector<std::int64_t> counts(layer_count * expert_count);
                 // The last row that chose each expert, so that a repeated id counts once.
                 std::vector<std::int64_t> last_rows(expert_count, -1);
                 std::vector<std::int64_t> values;
                 for (std::int64_t token = tokens.begin + begin; token < tokens.begin + end; token += batch) {
                   const std::int64_t row_count = std::min(batch, tokens.begin + end - token) * layer_count;
                   values.resize(row_count * width);
                   read_integers(ids, token * layer_count * width, values);
                   for (std::int64_t i = 0, row = token * layer_count, layer = 0; i < row_count;
                        ++i, ++row, layer = layer + 1 == layer_count ? 0 : layer + 1) {
                     const std::span row_ids = std::span(values).subspan(i * width, width);
                     if (is_padding_row(row_ids)) continue;
                     for (const std::int64_t id : row_ids) {
                       check_id(id, row / layer_count, expert_count);
                       if (id >= 0)
                         counts[layer * expert_count + id] +=
                             std::exchange(last_rows[id], row) != row ? 1 : 0;
                     }
                   }
                 }
                 const std::scoped_lock lock(mutex);
                 for (std::int64_t i = 0; i < std::ssize(counts); ++i)
                   totals[i / expert_count][i % expert_count] += counts[i];
               });
  return totals;
}

Routing read_routing(const Tensor& tensor, const RoutingOptions& options, Backend& backend) {
  check_routing_tensor(tensor);
  if (options.columns < 0) fail("the number of columns must be non-negative, got {}", options.columns);
  Routing routing;
  routing.kind = options.kind == RoutingKind::automatic ? classify_routing(tensor, options) : options.kind;
  routing.layers = tensor.shape.size() == 3 ? tensor.shape[1] : 1;
  if (options.layer < 0 || options.layer >= routing.layers)
    fail("there is no layer {}: the data has {}", options.layer, format_count(routing.layers, "layer"));
  Tensor table = tensor.shape.size() == 3 ? get_layer(tensor, options.layer) : tensor;
  if (table.shape.size() == 1 && (routing.kind == RoutingKind::bits || routing.kind == RoutingKind::ids)) {
    table.shape.push_back(1);
    if (!table.strides.empty()) table.strides.push_back(1);
  }
  const bool has_own_width = routing.kind != RoutingKind::bits && routing.kind != RoutingKind::ids;
  if (has_own_width && options.columns != 0 && options.columns != table.columns()) {
    fail("{} columns were asked for, but the data has {} experts", options.columns, table.columns());
  }
  std::string_view what;
  switch (routing.kind) {
    case RoutingKind::ids: {
      what = "expert ids";
      std::string note;
      routing.bits =
          from_ids(table, options.columns > 0 ? options.columns : infer_expert_count(tensor, note), backend);
      break;
    }
    case RoutingKind::logits:
      what = "router logits";
      routing.bits = from_logits(table, options.top_k, backend);
      break;
    case RoutingKind::mask:
      what = "flags";
      routing.bits = from_mask(table, backend);
      break;
    case RoutingKind::counts:
      what = "counts";
      routing.counts = summed_counts(table);
      break;
    default: what = "words of packed bits"; routing.bits = from_packed(table, options.columns, backend);
  }
  routing.reading = fmt::format("{} {} {}", format_shape(tensor.shape), get_name(tensor.type), what);
  if (routing.kind == RoutingKind::logits) routing.reading += fmt::format(", top-{}", options.top_k);
  return routing;
}

Routing synthetic_routing(const SyntheticRouting& sample, Backend& backend) {
  if (sample.tokens < 1) fail("a sample needs at least one token");
  HostBits bits(sample.tokens, sample.experts);
  if (sample.top_k < 1 || sample.top_k > sample.experts)
    fail("top-k must be from 1 to the {} experts", sample.experts);

  // A table of experts in which each has entries in proportion to its popularity.
  std::vector<std::int32_t> by_rank(sample.experts);
  std::ranges::iota(by_rank, 0);
  std::ranges::sort(by_rank,
                    [](std::int32_t a, std::int32_t b) { return random_word(7, a) < random_word(7, b); });
  std::vector<double> cumulative(sample.experts);
  for (std::size_t rank = 0; rank < cumulative.size(); ++rank)
    cumulative[rank] = std::pow(rank + 1, -sample.skew);
  std::partial_sum(cumulative.begin(), cumulative.end(), cumulative.begin());
  std::vector<std::int32_t> ranks(1 << 16);
  for (std::size_t i = 0, rank = 0; i < ranks.size(); ++i) {
    while (cumulative[rank] <
           (static_cast<double>(i) + 0.5) / static_cast<double>(ranks.size()) * cumulative.back())
      ++rank;
    ranks[i] = static_cast<std::int32_t>(rank);
  }

  parallel_for(sample.tokens, kRowsAtOnce, [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t token = begin; token < end; ++token) {
      for (int choice = 0; choice < sample.top_k; ++choice) {
        // An expert that the token already has gives way to the next most popular.
        std::int64_t rank = ranks[random_word(choice, token) % ranks.size()];
        while (!bits.set(token, by_rank[rank])) rank = rank + 1 == sample.experts ? 0 : rank + 1;
      }
    }
  });
  return {fmt::format("a synthetic sample, top-{} with skew {:.2f}", sample.top_k, sample.skew),
          RoutingKind::bits, 1, bits.upload(backend)};
}

std::vector<std::uint32_t> word_column(const BitMatrix& bits, std::int64_t word, std::int64_t most,
                                       Backend& backend) {
  if (word < 0 || word >= bits.words_per_row())
    fail("there is no word {}: a row has {}", word, format_count(bits.words_per_row(), "word"));
  std::vector<std::uint32_t> words(std::min(bits.rows, most));
  for (std::size_t row = 0; row < words.size(); ++row) {
    backend.download(bits.words, 4 * (row * bits.row_stride + word * bits.word_stride),
                     std::as_writable_bytes(std::span(&words[row], 1)));
    words[row] &= column_mask(word, 0, bits.columns);
  }
  return words;
}

BitMatrix row_range(const BitMatrix& bits, std::int64_t first, std::int64_t count) {
  BitMatrix part = bits;
  const std::size_t skipped = 4 * first * bits.row_stride;
  part.words = {{bits.words.memory, static_cast<std::byte*>(bits.words.memory.get()) + skipped},
                bits.words.bytes - skipped};
  part.rows = count;
  return part;
}

}  // namespace lanescope
