#include "core/element/popcount.hpp"
#include "gpu/launch.cuh"

// A warp takes one row. Lane l has columns l, l + 32, …, so a ballot gives one word of the result.

namespace lanescope::gpu {
namespace {

struct TopK {
  int rows = 0;
  int columns = 0;
  int k = 0;
  std::int64_t word_stride = 0;
  std::uint32_t* words = nullptr;
};

/// 0, which is below every logit's key, past the last column.
template <class T>
__device__ std::uint32_t key_at(const T* row, int column, int columns) {
  return column < columns ? logit_key(to_float(row[column])) : 0;
}

/// Clears the warp's largest key, and of equal ones that of the lowest column.
template <int Words>
__device__ void clear_largest(std::uint32_t (&keys)[Words], bool distinct) {
  std::uint32_t best = 0;
  for (const std::uint32_t key : keys) best = max(best, key);
  best = warp_max(best);
  if (distinct) {
    for (std::uint32_t& key : keys) key = key == best ? 0 : key;
    return;
  }
  // Inverted, so that the maximum is the lowest column.
  std::uint32_t position = 0;
  for (int word = Words - 1; word >= 0; --word)
    position = keys[word] == best ? ~(32 * word + lane_index()) : position;
  position = warp_max(position);
  for (int word = 0; word < Words; ++word)
    keys[word] = position == ~(32 * word + lane_index()) ? 0 : keys[word];
}

/// Rows of up to 32 * Words columns stay in registers, and give up their largest key k times.
/// A warp works on `Rows` at once, so that their loads and warp operations overlap.
template <class T, int Words, int Rows>
__global__ void __launch_bounds__(kThreads) narrow_kernel(const T* __restrict__ logits, TopK task) {
  // The low bits of a 16-bit logit's key are free to break ties.
  constexpr bool kDistinct = sizeof(T) == 2;
  constexpr std::uint32_t kFreeBits = 32 * Words - 1;
  const int first = thread_index() / kWarpSize * Rows;
  const int lane = lane_index();
  std::uint32_t keys[Rows][Words];
  for (int r = 0; r < Rows; ++r) {
    const T* row = logits + min(first + r, task.rows - 1) * task.columns;
    for (int word = 0; word < Words; ++word) {
      const int column = 32 * word + lane;
      const std::uint32_t key = logit_key(to_float(row[min(column, task.columns - 1)]));
      keys[r][word] = column >= task.columns ? 0 : kDistinct ? (key | kFreeBits) - column : key;
    }
  }
#pragma unroll 1
  for (int round = 0; round < task.k; ++round) {
    for (auto& row : keys) clear_largest(row, kDistinct);
  }

  static_assert(Rows * Words <= kWarpSize);
  std::uint32_t own = 0;
  for (int i = 0; i < Rows * Words; ++i) {
    const std::uint32_t chosen = __ballot_sync(kAllLanes, keys[i % Rows][i / Rows] == 0);
    own = lane == i ? chosen : own;
  }
  const int row = first + lane % Rows;
  const int word = lane / Rows;
  if (row < task.rows && 32 * word < task.columns)
    task.words[row + word * task.word_stride] = own & column_mask(word, 0, task.columns);
}

/// Wider rows find their k-th largest key bit by bit, and then take the keys above it and the first ties.
template <class T>
__global__ void __launch_bounds__(kThreads) wide_kernel(const T* __restrict__ logits, TopK task) {
  const int row = thread_index() / kWarpSize;
  if (row >= task.rows) return;
  const int lane = lane_index();
  const T* own = logits + row * task.columns;
  const auto count_above = [&](std::uint32_t floor) {
    int count = 0;
    for (int column = lane; column < task.columns; column += kWarpSize)
      count += key_at(own, column, task.columns) > floor;
    return warp_sum(count);
  };
  std::uint32_t threshold = 0;
  for (std::uint32_t bit = kSignBit; bit != 0; bit >>= 1) {
    if (count_above((threshold | bit) - 1) >= task.k) threshold |= bit;
  }
  int ties_left = task.k - count_above(threshold);
  for (int word = 0; 32 * word < task.columns; ++word) {
    const std::uint32_t key = key_at(own, 32 * word + lane, task.columns);
    const std::uint32_t ties = __ballot_sync(kAllLanes, key == threshold);
    const bool taken_tie = key == threshold && __popc(ties & ((1U << lane) - 1)) < ties_left;
    const std::uint32_t chosen = __ballot_sync(kAllLanes, key > threshold || taken_tie);
    ties_left -= __popc(ties);
    if (lane == 0) task.words[row + word * task.word_stride] = chosen;
  }
}

}  // namespace

BitMatrix CudaBackend::top_k(const Matrix& logits, int k) {
  validate_top_k(logits, k);
  BitMatrix bits = top_k_shape(logits);
  const std::size_t bytes = bits.words_per_row() * bits.word_stride * sizeof(std::uint32_t);
  bits.words = bits.word_stride == bits.rows ? device_->allocate(bytes) : device_->zeroed(bytes);
  if (bytes == 0) return bits;
  const TopK task{static_cast<int>(bits.rows), static_cast<int>(bits.columns), k, bits.word_stride,
                  pointer<std::uint32_t>(bits.words)};
  with_float_type(logits.type, [&]<class T>(T) {
    const auto start = [&](auto kernel, int rows_per_warp) {
      launch(*device_, kernel, ceil_div(bits.rows, kThreads / kWarpSize * rows_per_warp), kThreads,
             pointer<T>(logits.data), task);
    };
    if (task.columns <= 32) return start(narrow_kernel<T, 1, 16>, 16);
    if (task.columns <= 64) return start(narrow_kernel<T, 2, 8>, 8);
    if (task.columns <= 128) return start(narrow_kernel<T, 4, 4>, 4);
    if (task.columns <= 256) return start(narrow_kernel<T, 8, 2>, 2);
    if (task.columns <= 512) return start(narrow_kernel<T, 16, 1>, 1);
    if (task.columns <= 1024) return start(narrow_kernel<T, 32, 1>, 1);
    start(wide_kernel<T>, 1);
  });
  device_->wait();
  return bits;
}

}  // namespace lanescope::gpu
