#include <utility>

#include "core/element/popcount.hpp"
#include "gpu/cells.cuh"

namespace lanescope::gpu {
namespace {

struct DeviceBits {
  explicit DeviceBits(const BitMatrix& bits)
      : words(static_cast<const std::uint32_t*>(bits.words.memory.get())),
        valid_row_count(bits.valid_rows ? pointer<std::int32_t>(*bits.valid_rows) : nullptr),
        rows(bits.rows),
        row_stride(bits.row_stride),
        word_stride(bits.word_stride),
        columns(bits.columns),
        words_per_row(bits.words_per_row()) {}

  const std::uint32_t* words;
  const std::int32_t* valid_row_count;
  std::int64_t rows;
  std::int64_t row_stride;
  std::int64_t word_stride;
  int columns;
  int words_per_row;

  __device__ std::int64_t valid_rows() const {
    return valid_row_count ? min_value<std::int64_t>(max(__ldg(valid_row_count), 0), rows) : rows;
  }
  __device__ const std::uint32_t* at(std::int64_t row, std::int64_t word) const {
    return words + row * row_stride + word * word_stride;
  }
};

/// Eight lanes share one word of a run of rows, and lane s ends with the counts of bits s, s + 8, s + 16, s
/// + 24.
constexpr int kTeam = 8;
constexpr int kSumThreads = 512;
// A multiprocessor holds 1,024 threads on Turing, and at least 1,536 on later GPUs.
#if __CUDA_ARCH__ >= 800
constexpr int kMaxSumBlocks = 3;
#else
constexpr int kMaxSumBlocks = 2;
#endif
constexpr int kTeams = kSumThreads / kTeam;

/// Blocks of partials are cut into chunks, so that a few large blocks still fill the GPU.
struct SumPlan {
  static constexpr int kMaxChunkRows = 1024;

  std::int64_t block_rows = 0;
  int chunk_rows = 0;
  IndexDivmod get_block_origin;
  std::int64_t chunks = 0;
  /// Null for totals only.
  std::int32_t* partials = nullptr;
  Count* totals = nullptr;
};

/// Sums the team's ByteSums, leaving lane s with word s. Each step halves the words that a lane holds,
/// so this takes 7 shuffles where 8 separate sums would take 24.
__device__ std::uint32_t transpose_sum(ByteSums sums, int member) {
#pragma unroll
  for (int half = kTeam / 2; half > 0; half /= 2) {
    const bool upper = (member & half) != 0;
#pragma unroll
    for (int i = 0; i < half; ++i) {
      const std::uint32_t retained = upper ? sums.word[i + half] : sums.word[i];
      const std::uint32_t sent = upper ? sums.word[i] : sums.word[i + half];
      sums.word[i] = retained + __shfl_xor_sync(kAllLanes, sent, half);
    }
  }
  return sums.word[0];
}

/// One lane's fraction of up to kTeam * Words rows, of which `left` exist. `Contiguous` rows are adjacent
/// words, aligned for 16-byte loads.
template <int Words, bool Contiguous>
__device__ ByteSums sum_rows(const std::uint32_t* first, std::int64_t row_stride, int left, int member) {
  std::uint32_t words[Words];
  if (left < kTeam * Words) {
#pragma unroll
    for (int i = 0; i < Words; ++i)
      words[i] = kTeam * i + member < left ? __ldg(first + (kTeam * i + member) * row_stride) : 0;
  } else if constexpr (Contiguous) {
#pragma unroll
    for (int i = 0; i < Words; i += 4) {
      const uint4 four = __ldg(reinterpret_cast<const uint4*>(first + kTeam * i) + member);
      words[i] = four.x, words[i + 1] = four.y, words[i + 2] = four.z, words[i + 3] = four.w;
    }
  } else {
    const std::uint32_t* own = first + member * row_stride;
#pragma unroll
    for (int i = 0; i < Words; ++i, own += kTeam * row_stride) words[i] = __ldg(own);
  }
  ByteSums bytes;
#pragma unroll
  for (int i = 0; i < Words; i += NibbleSums::kWords) {
    NibbleSums nibbles;
#pragma unroll
    for (int k = i; k < min_value(i + NibbleSums::kWords, Words); ++k) nibbles.add(words[k]);
    bytes.add(nibbles);
  }
  return bytes;
}

/// Adds the totals of the block's teams to the grid's, first joining the teams that have the same word.
__device__ void flush_totals(const Count (&own)[4], int word, const DeviceBits& bits, Count* totals) {
  __shared__ Count shared[4][kSumThreads];
  for (int field = 0; field < 4; ++field) shared[field][threadIdx.x] = own[field];
  __syncthreads();
  if (threadIdx.x / kTeam >= bits.words_per_row) return;
  for (int field = 0; field < 4; ++field) {
    Count sum = 0;
    for (int thread = threadIdx.x; thread < kSumThreads; thread += kTeam * bits.words_per_row)
      sum += shared[field][thread];
    const int column = 32 * word + kTeam * field + threadIdx.x % kTeam;
    if (column < bits.columns && sum != 0) atomicAdd(&totals[column], sum);
  }
}

/// A team keeps one word for the whole kernel, so its totals stay in registers. Every loop has the same
/// length in all threads, as the shuffles need.
template <int Words, bool Contiguous>
__global__ void __launch_bounds__(kSumThreads, Words == 4 ? kMaxSumBlocks : 2)
    sum_bits_kernel(const __grid_constant__ DeviceBits bits, const __grid_constant__ SumPlan plan) {
  const int member = threadIdx.x % kTeam;
  const int team = blockIdx.x * kTeams + threadIdx.x / kTeam;
  const int word = team % bits.words_per_row;
  const int slot = team / bits.words_per_row;
  const int slots = gridDim.x * kTeams / bits.words_per_row;
  const std::int64_t valid_row_count = bits.valid_rows();
  const bool split = plan.get_block_origin.divisor > 1;
  const int column = 32 * word + member;

  Count totals[4] = {};
  for (std::int64_t first = 0; first < plan.chunks; first += slots) {
    const bool valid = slot < slots && first + slot < plan.chunks;
    std::int64_t block = first + slot;
    std::int64_t skipped = 0;
    int rows = plan.chunk_rows;
    if (split) {
      const auto position = plan.get_block_origin(block);
      block = position.quotient;
      skipped = position.remainder * plan.chunk_rows;
      rows = min_value<std::int64_t>(rows, plan.block_rows - skipped);
    }
    const std::int64_t row = block * plan.block_rows + skipped;
    rows = valid && row < valid_row_count ? min_value<std::int64_t>(rows, valid_row_count - row) : 0;

    std::uint32_t counts[4] = {};
    int done = 0;
    do {
      const ByteSums own =
          sum_rows<Words, Contiguous>(bits.at(row + done, word), bits.row_stride, rows - done, member);
      const std::uint32_t bytes = transpose_sum(own, member);
      for (int field = 0; field < 4; ++field) counts[field] += ByteSums::field(bytes, field);
      done += kTeam * Words;
    } while (Words > 4 && done < plan.chunk_rows);

    for (int field = 0; field < 4; ++field) totals[field] += counts[field];
    if (!plan.partials || !valid) continue;
    std::int32_t* out = plan.partials + block * bits.columns + column;
    for (int field = 0; field < 4; ++field) {
      if (column + kTeam * field >= bits.columns) break;
      if (split) {
        atomicAdd(out + kTeam * field, counts[field]);
      } else {
        out[kTeam * field] = counts[field];
      }
    }
  }
  flush_totals(totals, word, bits, plan.totals);
}

struct SetBits {
  using Value = Count;
  DeviceBits bits;

  __device__ Value operator()(std::int64_t row, std::int64_t column) const {
    return row < bits.valid_rows() ? (__ldg(bits.at(row, column >> 5)) >> (column & 31)) & 1 : 0;
  }
  __device__ static Value merged(Value a, Value b) { return a + b; }
  __device__ static void merge_into(Value* cell, Value value) { atomicAdd(cell, value); }
};

__global__ void row_popcounts_kernel(DeviceBits bits, Count* histogram) {
  // Rows with more bits than this are wide, and so few enough for global atomics.
  constexpr int kSharedBins = 1024;
  __shared__ std::uint32_t shared[kSharedBins];
  for (int bin = threadIdx.x; bin < kSharedBins; bin += kThreads) shared[bin] = 0;
  __syncthreads();
  const std::int64_t valid_row_count = bits.valid_rows();
  const int last = bits.words_per_row - 1;
  const std::uint32_t last_mask = column_mask(last, 0, bits.columns);
  for (std::int64_t row = thread_index(); row < valid_row_count; row += grid_size()) {
    int count = 0;
    for (int word = 0; word <= last; ++word)
      count += __popc(__ldg(bits.at(row, word)) & (word == last ? last_mask : ~0U));
    if (count < kSharedBins) {
      atomicAdd(&shared[count], 1);
    } else {
      atomicAdd(&histogram[count], 1);
    }
  }
  __syncthreads();
  for (int bin = threadIdx.x; bin < kSharedBins; bin += kThreads) {
    if (shared[bin] != 0) atomicAdd(&histogram[bin], shared[bin]);
  }
}

/// Rows of cells are blocks of partials, which take a whole word at a time.
std::vector<std::int64_t> count_tall_cells(Backend& backend, BitMatrix bits, const SamplingGrid& window) {
  if (const auto valid_row_count = std::exchange(bits.valid_rows, {}))
    bits.rows = min_value<std::int64_t>(
        bits.rows, max_value(backend.download_vector<std::int32_t>(*valid_row_count)[0], 0));
  const IndexRange rows = window.all_rows().within(bits.rows);
  const IndexRange columns = window.all_columns().within(bits.columns);
  std::vector<std::int64_t> cells(window.cells());
  if (rows.size() == 0 || columns.size() == 0) return cells;
  const std::int64_t left = columns.begin / 32 * 32;
  const std::size_t skipped = 4 * (rows.begin * bits.row_stride + left / 32 * bits.word_stride);
  bits.words.memory = {bits.words.memory, static_cast<std::byte*>(bits.words.memory.get()) + skipped};
  bits.words.bytes -= skipped;
  bits.rows = rows.size();
  bits.columns = columns.end - left;
  const auto partials =
      backend.download_vector<std::int32_t>(backend.sum_bits(bits, window.row_step).partials);
  for (std::int64_t r = 0; r * window.row_step < bits.rows; ++r) {
    for (std::int64_t c = 0; c < window.columns; ++c) {
      const IndexRange cell = window.get_column_range(c).within(columns.end);
      for (std::int64_t i = cell.begin; i < cell.end; ++i)
        cells[r * window.columns + c] += partials[r * bits.columns + i - left];
    }
  }
  return cells;
}

}  // namespace

BitSums CudaBackend::sum_bits(const BitMatrix& bits, std::int64_t block_rows) {
  validate(bits, block_rows);
  if (bits.rows == 0 || bits.columns == 0) return {std::vector<std::int64_t>(bits.columns), {}};
  SumPlan plan;
  plan.block_rows = min_value(block_rows > 0 ? block_rows : ByteSums::kWords, bits.rows);
  plan.chunk_rows = min_value<std::int64_t>(plan.block_rows, SumPlan::kMaxChunkRows);
  plan.get_block_origin = IndexDivmod(ceil_div(plan.block_rows, plan.chunk_rows));
  const std::int64_t blocks = ceil_div(bits.rows, plan.block_rows);
  plan.chunks = blocks * plan.get_block_origin.divisor;

  const std::size_t partial_bytes = block_rows > 0 ? blocks * bits.columns * sizeof(std::int32_t) : 0;
  const Buffer partials =
      plan.chunks > blocks ? device_->zeroed(partial_bytes) : device_->allocate(partial_bytes);
  const Buffer totals = device_->zeroed(bits.columns * sizeof(Count));
  plan.partials = pointer<std::int32_t>(partials);
  plan.totals = pointer<Count>(totals);

  const bool contiguous = bits.row_stride == 1 &&
                          reinterpret_cast<std::uintptr_t>(bits.words.memory.get()) % 16 == 0 &&
                          plan.block_rows % 4 == 0 && (bits.word_stride % 4 == 0 || bits.columns <= 32);
  const bool small = plan.block_rows <= 4 * kTeam;
  const auto kernel = small ? (contiguous ? sum_bits_kernel<4, true> : sum_bits_kernel<4, false>)
                            : (contiguous ? sum_bits_kernel<16, true> : sum_bits_kernel<16, false>);
  // Where writes are half of the traffic, several short turns of blocks keep it closer together than one long
  // one.
  const std::int64_t grid =
      max_value(grid_for(*device_, plan.chunks * bits.words_per_row(), kTeams, small ? 24 : 2),
                ceil_div(bits.words_per_row(), kTeams));
  launch(*device_, kernel, grid, kSumThreads, DeviceBits(bits), plan);
  return {download_vector<std::int64_t>(totals), partials};
}

std::vector<std::int64_t> CudaBackend::count_bits(const BitMatrix& bits, const SamplingGrid& window) {
  validate(bits);
  validate(window);
  constexpr std::int64_t kWidest = 4096;
  const IndexRange columns = window.all_columns().within(bits.columns);
  if (window.first_row >= 0 && window.row_step >= kWarpSize && window.row_step <= INT32_MAX &&
      columns.size() <= kWidest)
    return count_tall_cells(*this, bits, window);
  return download_vector<std::int64_t>(
      merge_cells(*device_, SetBits{DeviceBits(bits)}, bits.rows, bits.columns, window));
}

std::vector<std::int64_t> CudaBackend::row_popcounts(const BitMatrix& bits) {
  validate(bits);
  const Buffer histogram = device_->zeroed((bits.columns + 1) * sizeof(Count));
  launch(*device_, row_popcounts_kernel, grid_for(*device_, bits.rows, kThreads, 8), kThreads,
         DeviceBits(bits), pointer<Count>(histogram));
  return download_vector<std::int64_t>(histogram);
}

}  // namespace lanescope::gpu
