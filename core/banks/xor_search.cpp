#include "core/banks/xor_search.hpp"

#include <algorithm>
#include <array>
#include <numeric>

#include "core/base/random.hpp"

namespace lanescope {
namespace {

/// In differences checked.
constexpr std::int64_t kFirstBudget = 1'000'000;
constexpr std::int64_t kRetryBudget = 10'000;
constexpr int kRetries = 100;

/// A linear map from offsets to banks: the bank bits that each offset bit flips.
using Columns = std::vector<std::uint32_t>;

std::uint32_t image(const Columns& columns, std::uint32_t bits) {
  std::uint32_t sum = 0;
  for (; bits != 0; bits &= bits - 1) sum ^= columns[std::countr_zero(bits)];
  return sum;
}

/// Chooses the columns from the lowest bit up, and backtracks. Only the map's kernel matters, so it is enough
/// to try reduced echelon forms: each column is the next new bank bit, or a sum of those before.
class ColumnSearch {
 public:
  explicit ColumnSearch(const XorProblem& problem)
      : bank_bits_(problem.high - problem.low),
        columns_(problem.width - problem.low),
        by_top_bit_(columns_.size()) {
    for (const std::uint32_t difference : problem.differences) {
      by_top_bit_[std::bit_width(difference) - 1].push_back(difference ^ std::bit_floor(difference));
      used_ |= difference;
    }
  }

  /// @param seed 0 prefers columns that continue a swizzle; others break ties at random
  bool run(std::uint64_t seed, std::int64_t budget) {
    seed_ = seed;
    budget_ = budget;
    return choose(0, 0);
  }
  bool within_budget() const { return budget_ >= 0; }
  const Columns& columns() const { return columns_; }

 private:
  bool choose(int bit, int rank) {
    if (bit == std::ssize(columns_)) return true;
    budget_ -= std::ssize(by_top_bit_[bit]) + (1 << rank);
    if (!within_budget()) return false;
    std::uint64_t forbidden = 0;
    for (const std::uint32_t rest : by_top_bit_[bit]) forbidden |= std::uint64_t{1} << image(columns_, rest);

    for (const std::uint32_t column : options(bit, rank)) {
      if ((forbidden >> column & 1) != 0) continue;
      columns_[bit] = column;
      if (choose(bit + 1, rank + (column >> rank != 0 ? 1 : 0))) return true;
      if (!within_budget()) break;
    }
    return false;
  }

  std::vector<std::uint32_t> options(int bit, int rank) {
    const bool matters = (used_ >> bit & 1) != 0;
    if (!matters && bit >= bank_bits_) return {0};
    std::vector<std::uint32_t> columns(1U << rank);
    std::ranges::iota(columns, 0);
    const std::uint32_t continuing = bit > bank_bits_ ? columns_[bit - 1] << 1 : 0;
    const std::uint64_t salt = random_word(seed_, draws_++);
    std::ranges::sort(columns, {}, [&](std::uint32_t column) {
      const std::uint64_t noise = seed_ == 0 ? 0 : random_word(salt, column) % 5;
      return std::pair(2 * std::popcount(column) - (column == continuing ? 1 : 0) + static_cast<int>(noise),
                       column);
    });
    // A new bank bit comes first, because it leaves the low bits of an offset where they are.
    if (rank < bank_bits_) columns.insert(columns.begin(), 1U << rank);
    return columns;
  }

  int bank_bits_;
  Columns columns_;
  /// The differences whose highest bit this is, without that bit.
  std::vector<std::vector<std::uint32_t>> by_top_bit_;
  std::uint32_t used_ = 0;
  std::uint64_t seed_ = 0;
  std::uint64_t draws_ = 0;
  std::int64_t budget_ = 0;
};

/// Swizzles after which the bank bits of an offset are zero only where the columns' map is.
std::vector<Swizzle> make_swizzle_chain(Columns columns, int low, int bank_bits) {
  std::vector<Swizzle> chain;
  // A bank bit whose column adds no rank is first XORed into a higher bit whose column does.
  const auto top = columns.begin() + bank_bits;
  std::uint32_t fresh = std::bit_ceil(*std::max_element(columns.begin(), top) + 1);
  for (std::uint32_t bit = 0, next = 1; bit < static_cast<std::uint32_t>(bank_bits); ++bit) {
    if (columns[bit] == next) {
      next <<= 1;
      continue;
    }
    const auto partner = std::find(top, columns.end(), fresh);
    if (partner != columns.end()) chain.emplace_back(1, low + bit, bit - (partner - columns.begin()));
    columns[bit] ^= fresh;
    fresh <<= 1;
  }
  // Renaming the banks then makes the first columns the identity.
  std::array<std::uint32_t, 32> renamed{};
  for (std::uint32_t bits = 0; bits >> bank_bits == 0; ++bits) renamed[image(columns, bits)] = bits;
  for (std::uint32_t& column : columns) column = renamed[column];

  // What is left XORs high bits into bank bits; each run along a diagonal of the matrix is one swizzle.
  for (int source = bank_bits; source < std::ssize(columns); ++source) {
    for (int target = 0; target < bank_bits; ++target) {
      int run = 0;
      for (; source + run < std::ssize(columns) && (columns[source + run] >> (target + run) & 1) != 0;
           ++run) {
        columns[source + run] ^= 1U << (target + run);
      }
      if (run > 0) chain.emplace_back(run, low + target, source - target);
    }
  }
  return chain;
}

}  // namespace

XorResult search_xor(const XorProblem& problem) {
  if (problem.width <= problem.high) return {std::vector<Swizzle>()};
  ColumnSearch search(problem);
  XorResult result;
  for (int attempt = 0; attempt <= kRetries; ++attempt) {
    if (!search.run(attempt, attempt == 0 ? kFirstBudget : kRetryBudget + std::ssize(problem.differences))) {
      if (search.within_budget()) return {std::nullopt, true};
      continue;
    }
    std::vector<Swizzle> chain =
        make_swizzle_chain(search.columns(), problem.low, problem.high - problem.low);
    if (chain.size() <= FlatLayout::kMaxStages && (!result.chain || chain.size() < result.chain->size())) {
      result.chain = std::move(chain);
    }
  }
  return result;
}

}  // namespace lanescope
