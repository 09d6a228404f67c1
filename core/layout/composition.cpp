#include "core/layout/composition.hpp"

#include <algorithm>

#include "core/base/checked.hpp"
#include "core/base/text.hpp"
#include "core/layout/facts.hpp"
#include "core/layout/reshape.hpp"

// An index into A is a number whose digits are the coordinates of A's coalesced modes. A is linear on a
// sum of indices as long as no digit carries, so the law follows from the digits without enumeration.
// Carries that cancel are rare, and are decided by enumeration where that is quick.

namespace lanescope {
namespace {

class Composer {
 public:
  Composer(const Layout& a, const Layout& b) : a_(a), b_(b), radix_(extending_leaves(a)) {
    radix_.pop_back();
    used_.resize(radix_.size());
  }

  Layout run() {
    std::int64_t index_step = 1;
    Layout result = refine(b_, index_step);
    if (!proved()) verify(result);
    return result;
  }

 private:
  /// A run of B that A keeps linear: `extent` steps of `stride` in A's index.
  using Run = IndexedMode;

  std::vector<std::int64_t> digits(std::int64_t index) const {
    std::vector<std::int64_t> result;
    for (const Mode& mode : radix_) {
      result.push_back(std::abs(index % mode.extent));
      index /= mode.extent;
    }
    return result;
  }

  /// How many multiples of `step`, at most `most`, A maps to evenly spaced offsets.
  std::int64_t linear_length(std::int64_t step, std::int64_t most) const {
    std::int64_t length = most;
    const auto step_digits = digits(step);
    for (std::size_t i = 0; i < radix_.size(); ++i) {
      if (step_digits[i] > 0) length = std::min(length, (radix_[i].extent - 1) / step_digits[i] + 1);
    }
    const std::int64_t stop = std::min(most, length + kEnumerationLimit);
    while (length < stop && a_(length * step) == checked_mul(length, a_(step))) ++length;
    return length;
  }

  Layout refine(const Layout& part, std::int64_t& index_step) {
    if (part.shape().is_tuple()) {
      std::vector<Layout> modes = part.modes();
      for (Layout& mode : modes) mode = refine(mode, index_step);
      return Layout::of_modes(modes);
    }
    auto [extent, step] = part.leaves().front();
    if (extent == 1) return {1, a_(step)};
    std::vector<Mode> leaves;
    while (true) {
      const std::int64_t length = linear_length(step, extent);
      if (extent % length != 0) reject_uneven(part, step, length, index_step);
      leaves.push_back({length, a_(step)});
      record({{length, step}, index_step});
      index_step *= length;
      extent /= length;
      if (extent == 1) return Layout::of_leaves(leaves);
      step *= length;
    }
  }

  void record(const Run& run) {
    runs_.push_back(run);
    const auto step_digits = digits(run.stride);
    for (std::size_t i = 0; i < radix_.size(); ++i) {
      used_[i] = checked_add(used_[i], checked_mul(step_digits[i], run.extent - 1));
    }
  }

  bool proved() const {
    for (std::size_t i = 0; i < radix_.size(); ++i) {
      if (used_[i] >= radix_[i].extent) return false;
    }
    // With steps of both signs a digit can borrow.
    return radix_.empty() || b_.min_offset() == 0 || b_.max_offset() == 0;
  }

  void verify(const Layout& result) const {
    const auto check = [&](std::int64_t index) {
      if (result(index) == a_(b_(index))) return;
      fail(
          "no layout equals {} o {}: at coordinate {}, A(B(c)) = A({}) = {}, but its modes add up to {}, "
          "because their sum crosses from one mode of A into the next",
          to_string(a_), to_string(b_), format_coordinate(index, b_.shape()), b_(index), a_(b_(index)),
          result(index));
    };
    for (std::int64_t index = 0; index < std::min(b_.size(), kEnumerationLimit); ++index) check(index);
    if (b_.size() <= kEnumerationLimit) return;
    std::int64_t corner = 0;
    for (const Run& run : runs_) {
      for (const Run& other : runs_) {
        if (&other != &run) check((run.extent - 1) * run.index_step + other.index_step);
      }
      check(corner += (run.extent - 1) * run.index_step);
    }
    fail(
        "whether a layout equals {} o {} is not determined: B's modes cross the borders between A's, "
        "and there are too many coordinates to try",
        to_string(a_), to_string(b_));
  }

  [[noreturn]] void reject_uneven(const Layout& part, std::int64_t step, std::int64_t length,
                                  std::int64_t index_step) const {
    fail(
        "no layout equals {} o {}: along B's mode {}, A(B(c)) is {} at coordinate {}, so even steps would "
        "give {} "
        "at {}, but it is {} there; a new mode would have to start at that point, which does not divide the "
        "size {}",
        to_string(a_), to_string(b_), to_string(part), a_(step), format_coordinate(index_step, b_.shape()),
        checked_mul(length, a_(step)), format_coordinate(length * index_step, b_.shape()), a_(length * step),
        part.size());
  }

  const Layout& a_;
  const Layout& b_;
  std::vector<Mode> radix_;
  std::vector<std::int64_t> used_;
  std::vector<Run> runs_;
};

}  // namespace

Layout composition(const Layout& a, const Layout& b) { return Composer(a, b).run(); }

Layout composition(const Layout& a, const Tiler& tiler) {
  return apply_by_mode(a, tiler, false, composition);
}

}  // namespace lanescope
