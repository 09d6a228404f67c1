#include "core/layout/composed_layout.hpp"

#include <algorithm>

#include "core/base/checked.hpp"
#include "core/base/containers.hpp"

namespace lanescope {
namespace {

/// Adds a stage outside the others. A bare shift just inside it becomes part of its offset.
std::vector<Stage> wrapped(std::vector<Stage> stages, Stage outer) {
  if (!stages.empty() && stages.back().is_shift()) {
    outer.offset = checked_add(outer.offset, stages.back().offset);
    stages.pop_back();
  }
  stages.push_back(std::move(outer));
  return stages;
}

}  // namespace

std::int64_t Stage::operator()(std::int64_t inner_offset) const {
  return std::visit([&](const auto& map) { return map(checked_add(inner_offset, offset)); }, outer);
}

ComposedLayout::ComposedLayout(Layout inner, std::vector<Stage> stages)
    : inner_(std::move(inner)), stages_(std::move(stages)) {
  if (stages_.size() > FlatLayout::kMaxStages) {
    fail("at most {} swizzles and layouts can be composed", FlatLayout::kMaxStages);
  }
  check_range();
}

ComposedLayout::ComposedLayout(const Swizzle& outer, std::int64_t offset, const ComposedLayout& inner)
    : ComposedLayout(inner.inner_, wrapped(inner.stages_, {outer, offset})) {}

ComposedLayout::ComposedLayout(const ComposedLayout& outer, std::int64_t offset,
                               const ComposedLayout& inner) {
  std::vector<Stage> stages = wrapped(inner.stages_, {outer.inner_, offset});
  append_range(stages, outer.stages_);
  *this = ComposedLayout(inner.inner_, std::move(stages));
}

void ComposedLayout::check_range() const {
  std::int64_t reach = std::max(inner_.max_offset(), -inner_.min_offset());
  for (const Stage& stage : stages_) {
    reach = checked_add(reach, std::abs(stage.offset));
    if (const Swizzle* swizzle = stage.swizzle()) {
      reach = checked_add(reach, static_cast<std::int64_t>(swizzle->target_mask()) + 1);
    } else if (const auto& outer = std::get<Layout>(stage.outer); !outer.leaves().empty()) {
      const Mode& last = outer.leaves().back();
      const std::int64_t last_coordinate = reach / (outer.size() / last.extent);
      reach = checked_add(outer.cosize(), checked_mul(last_coordinate, std::abs(last.stride)));
    }
  }
}

bool ComposedLayout::has_outer_layout() const {
  return std::ranges::any_of(stages_, [](const Stage& stage) { return !stage.swizzle(); });
}

ComposedLayout ComposedLayout::with_inner(Layout inner, std::int64_t shift) const {
  std::vector<Stage> stages = stages_;
  if (shift != 0) {
    if (stages.empty()) stages.emplace_back();
    stages.front().offset = checked_add(stages.front().offset, shift);
  }
  return {std::move(inner), std::move(stages)};
}

std::int64_t ComposedLayout::apply_stages(std::int64_t inner_offset) const {
  for (const Stage& stage : stages_) inner_offset = stage(inner_offset);
  return inner_offset;
}

std::string to_string(const ComposedLayout& layout) {
  std::string text = to_string(layout.inner());
  for (const Stage& stage : layout.stages()) {
    text = fmt::format("{} o {}", stage.offset, text);
    if (stage.is_shift() && stage.offset != 0 && &stage == &layout.stages().back()) break;
    text =
        fmt::format("{} o {}", std::visit([](const auto& map) { return to_string(map); }, stage.outer), text);
  }
  return text;
}

}  // namespace lanescope
