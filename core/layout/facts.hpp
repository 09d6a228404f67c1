#pragma once

#include <optional>

#include "core/layout/composed_layout.hpp"

// Properties of a layout, from the structure of its modes wherever that decides them.

namespace lanescope {

/// The most coordinates that a check visits one by one.
constexpr std::int64_t kEnumerationLimit = std::int64_t{1} << 20;

enum class Tristate : std::uint8_t { no, yes, not_determined };

/// An answer, with the 1-D indices that show it to be "no".
struct PropertyCheck {
  Tristate truth = Tristate::yes;
  std::int64_t index = 0;
  std::int64_t other_index = 0;
};

struct OffsetRange {
  std::int64_t minimum = 0;
  std::int64_t maximum = 0;
};

/// The lowest and highest offsets; empty if not determined. The extent is `maximum + 1`.
std::optional<OffsetRange> offset_range(const ComposedLayout& layout);

/// What pycute's cosize gives: that of the outermost part. CuTe C++ gives `inner().cosize()`.
std::int64_t pycute_cosize(const ComposedLayout& layout);

/// If not, `index` and `other_index` share an offset.
PropertyCheck is_injective(const ComposedLayout& layout);
/// Such as "coordinates (1,0) and (0,2) both have offset 2".
std::string format_collision(const ComposedLayout& layout, const PropertyCheck& collision);

/// Whether the offsets are distinct and leave no gap.
Tristate is_compact(const ComposedLayout& layout);

/// The first offset from 0 up that a layout with no negative stride does not reach.
std::int64_t first_gap(const Layout& layout);

/// Whether two layouts of equal size give every 1-D index the same offset. If not, `index` is the first
/// that differs, or for composed layouts too large to enumerate, one that does.
PropertyCheck same_map(const ComposedLayout& a, const ComposedLayout& b);

/// The largest power of two V such that each V consecutive coordinates of the mode, from a multiple of V,
/// are contiguous in memory and aligned to V elements.
std::int64_t vector_width(const ComposedLayout& layout, int mode);

/// The offset of each bit of the 1-D index, if the layout is linear over F2: every offset is then the XOR
/// of those of its index's bits.
std::optional<std::vector<std::int64_t>> bit_matrix(const ComposedLayout& layout);

/// The 1-D indices that have this offset, at most `most` of them; empty if not determined.
std::optional<std::vector<std::int64_t>> indices_at(const ComposedLayout& layout, std::int64_t offset,
                                                    std::size_t most);

/// All offsets by 1-D index, on the calling thread. For large layouts use `Backend::layout_offsets`.
std::vector<std::int64_t> all_offsets(const ComposedLayout& layout);

}  // namespace lanescope
