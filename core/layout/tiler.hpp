#pragma once

#include <optional>

#include "core/layout/layout.hpp"

namespace lanescope {

/// The right operand of a composition, division or product: a layout, one tiler for each mode, or `_`.
struct Tiler {
  std::optional<Layout> layout;
  std::vector<Tiler> modes;

  /// `_`, which leaves its mode alone.
  Tiler() = default;
  Tiler(Layout whole) : layout(std::move(whole)) {}
  explicit Tiler(std::vector<Tiler> by_mode) : modes(std::move(by_mode)) {}

  /// An integer n is `n:1`, and a tuple is by-mode.
  static Tiler of(const IntTuple& shape) {
    if (shape == IntTuple::kAll) return {};
    if (!shape.is_tuple()) return Layout::column_major(shape);
    std::vector<Tiler> by_mode;
    for (const IntTuple& item : shape.items()) by_mode.push_back(of(item));
    return Tiler(std::move(by_mode));
  }

  bool by_mode() const { return !modes.empty(); }
};

/// Applies `operation(mode, layout)` wherever the tiler has a layout. Errors say in which mode they arose.
/// @param keep_rest whether modes beyond the tiler's stay, as in a division, or go, as in a composition
Layout apply_by_mode(const Layout& a, const Tiler& tiler, bool keep_rest,
                     Layout (*operation)(const Layout&, const Layout&));

std::string to_string(const Tiler& tiler);

}  // namespace lanescope
