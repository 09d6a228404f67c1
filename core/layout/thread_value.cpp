#include "core/layout/thread_value.hpp"

#include <algorithm>

#include "core/base/text.hpp"
#include "core/layout/facts.hpp"
#include "core/layout/reshape.hpp"

namespace lanescope {
namespace {

void check_size(double size) {
  if (size > ThreadValue::kMaxSize) {
    fail("a thread-value layout and its tile may each have at most {} elements",
         format_integer(ThreadValue::kMaxSize));
  }
}

Layout of_bits(const std::vector<std::int64_t>& bases) {
  std::vector<Mode> leaves;
  leaves.reserve(bases.size());
  for (const std::int64_t basis : bases) leaves.push_back({2, basis});
  return coalesce(Layout::of_leaves(leaves));
}

}  // namespace

ThreadValue::ThreadValue(ComposedLayout layout, std::vector<std::int64_t> tile)
    : tile_(std::move(tile)), threads_(layout[0].size()) {
  check_size(static_cast<double>(layout.size()));
  indices_ = all_offsets(layout);
  layout_ = std::move(layout);
  check();
}

ThreadValue::ThreadValue(const std::vector<std::int64_t>& thread_bases,
                         const std::vector<std::int64_t>& value_bases, std::vector<std::int64_t> tile)
    : tile_(std::move(tile)), indices_{0} {
  check_size(std::exp2(static_cast<double>(thread_bases.size() + value_bases.size())));
  threads_ <<= thread_bases.size();
  std::int64_t used = 0;
  bool disjoint = true;
  for (const auto* bases : {&thread_bases, &value_bases}) {
    for (const std::int64_t basis : *bases) {
      const std::size_t half = indices_.size();
      for (std::size_t i = 0; i < half; ++i) indices_.push_back(indices_[i] ^ basis);
      disjoint = disjoint && (used & basis) == 0;
      used |= basis;
    }
  }
  if (disjoint) layout_ = Layout::of_modes({of_bits(thread_bases), of_bits(value_bases)});
  check();
}

void ThreadValue::check() const {
  const std::int64_t size = Layout::column_major(IntTuple::flat(tile_)).size();
  check_size(static_cast<double>(size));
  const auto outside =
      std::ranges::find_if(indices_, [&](std::int64_t index) { return index < 0 || index >= size; });
  if (outside == indices_.end()) return;
  const auto position = outside - indices_.begin();
  fail("thread {}, value {} has index {}, which is outside the {} tile", position % threads_,
       position / threads_, *outside, format_shape(tile_));
}

}  // namespace lanescope
