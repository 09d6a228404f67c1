#pragma once

#include <functional>

#include "core/expr/value.hpp"

// Builds results that remember their operands, and which cell of each a cell of the result came from.

namespace lanescope {

/// A result with the element type and swizzle unit of `from`.
Value derived(std::string operation, const LayoutValue& from, ComposedLayout result,
              std::vector<Derivation::Input> inputs);

/// The result of an operation that picks and reorders the elements of `a`.
Value selection(std::string operation, const LayoutValue& a,
                const std::function<ComposedLayout(const ComposedLayout&)>& apply,
                std::vector<Derivation::Input> other_inputs = {});

/// The result of an operation that repeats `a`, in the pattern `b` if there is a single one.
Value repetition(std::string operation, const LayoutValue& a, const Layout& result,
                 const std::optional<Layout>& b);

/// An operand whose index is the result's, wrapping round at its size.
Derivation::Input by_index(std::string label, const ComposedLayout& layout);

}  // namespace lanescope
