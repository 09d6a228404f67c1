#include "core/banks/tile_value.hpp"

#include "core/banks/wavefronts.hpp"
#include "core/base/text.hpp"
#include "core/layout/reshape.hpp"

namespace lanescope {
namespace {

/// Whether mode 0 is the operand of one wgmma or tcgen05 MMA: rows by 32 bytes, contiguous along either.
bool is_mma_shaped(const Layout& layout, int bits) {
  if (layout.rank() < 3 || layout[0].rank() != 2 || layout[0][0].size() % 8 != 0 ||
      layout[0][1].size() * bits != 256)
    return false;
  const Mode row = coalesce(layout[0][0]).leaves().front();
  const Mode column = coalesce(layout[0][1]).leaves().front();
  // In an MN-major operand the next k follows one swizzle's row.
  const bool is_mn_major = row.stride == 1 && layout[0][0].leaves().front().extent == column.stride;
  return column.stride == 1 || is_mn_major;
}

}  // namespace

Tile make_tile(const LayoutValue& value, ElementType type, std::vector<std::string>& notes) {
  if (!std::has_single_bit(static_cast<unsigned>(type.bits)))
    fail("{}-bit {} elements have no byte addresses; give the layout of the bytes that hold them", type.bits,
         type.name);
  ComposedLayout layout = value.layout;
  if (is_mma_shaped(layout.inner(), type.bits)) {
    std::vector<Layout> modes = layout.inner().modes();
    modes[1] = coalesce(Layout::of_modes({modes[0][0], modes[1]}));
    modes[2] = coalesce(Layout::of_modes({modes[0][1], modes[2]}));
    layout = layout.with_inner(Layout::of_modes({modes.begin() + 1, modes.end()}));
    notes.push_back(fmt::format("The tile is shaped for an MMA, and is read as {}.",
                                format_shape(layout.shape().mode_sizes())));
  }
  // A swizzle of the address reaches back to the start of its 1,024-byte pattern.
  const std::uint64_t period =
      value.unit == SwizzleUnit::address && !layout.is_plain() && layout.stages().back().is_shift()
          ? 8 * kBankRowBytes
          : kBankRowBytes;
  if (const std::uint64_t bytes = value.address.value_or(0) % period; bytes != 0) {
    if (bytes * 8 % type.bits != 0)
      fail("the address {:#x} is not aligned to its {}-bit elements", *value.address, type.bits);
    layout = ComposedLayout(Swizzle(), static_cast<std::int64_t>(bytes * 8 / type.bits), layout);
    notes.push_back(fmt::format("The pointer {:#x} is {} past a multiple of {}, which the offsets include.",
                                *value.address, format_count(static_cast<std::int64_t>(bytes), "byte"),
                                period));
  }
  return {std::move(layout), type};
}

}  // namespace lanescope
