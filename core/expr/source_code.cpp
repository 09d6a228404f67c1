#include "core/expr/source_code.hpp"

#include <functional>

#include "core/base/text.hpp"
#include "core/layout/facts.hpp"
#include "core/layout/reshape.hpp"
#include "core/layout/triton.hpp"

namespace lanescope {
namespace {

std::string cpp_integer(std::int64_t value) {
  const bool has_alias =
      (value >= 0 && value <= 10) || (value > 0 && value <= 65536 && (value & (value - 1)) == 0);
  if (has_alias) return fmt::format("_{}", value);
  return fmt::format("{}<{}>", std::abs(value) <= INT32_MAX ? "Int" : "C", value);
}

std::string cpp_tuple(const IntTuple& tuple, std::string_view kind) {
  if (!tuple.is_tuple()) return cpp_integer(tuple.value());
  std::vector<std::string> items;
  for (const IntTuple& item : tuple.items()) items.push_back(cpp_tuple(item, kind));
  return fmt::format("{}<{}>", kind, fmt::join(items, ","));
}

std::string python_tuple(const IntTuple& tuple) {
  if (!tuple.is_tuple()) return std::to_string(tuple.value());
  std::vector<std::string> items;
  for (const IntTuple& item : tuple.items()) items.push_back(python_tuple(item));
  return fmt::format("({}{})", fmt::join(items, ", "), items.size() == 1 ? "," : "");
}

/// Patterns with {} for the parts of a layout, a swizzle and a composition.
std::string python_source(const ComposedLayout& layout, std::string_view plain, std::string_view swizzle,
                          std::string_view composed) {
  const auto format_part = [&](const Layout& part) {
    return fmt::format(fmt::runtime(plain), python_tuple(part.shape()), python_tuple(part.stride()));
  };
  std::string text = format_part(layout.inner());
  for (const Stage& stage : layout.stages()) {
    // pycute never returns from a swizzle whose shift is 0, and with no bits any shift is the same map.
    const Swizzle* sw = stage.swizzle();
    const std::string outer =
        sw ? fmt::format(fmt::runtime(swizzle), sw->bits(), sw->base(), sw->shift() == 0 ? 1 : sw->shift())
           : format_part(std::get<Layout>(stage.outer));
    text = fmt::format(fmt::runtime(composed), outer, stage.offset, text);
  }
  return text;
}

std::string index_expression(const std::string& index, const std::vector<Mode>& leaves) {
  std::vector<std::string> terms;
  std::int64_t step = 1;
  for (const Mode& leaf : leaves) {
    std::string term = step == 1 ? index : fmt::format("{} / {}", index, step);
    if (&leaf != &leaves.back()) term += fmt::format(" % {}", leaf.extent);
    if (leaf.stride != 1) term += fmt::format(" * {}", leaf.stride);
    if (leaf.stride != 0) terms.push_back(term);
    step *= leaf.extent;
  }
  return terms.empty() ? "0" : fmt::format("{}", fmt::join(terms, " + "));
}

/// The attributes that a layout with these parts could be.
std::vector<std::pair<std::string, std::function<ComposedLayout()>>> triton_guesses(
    const ComposedLayout& layout, int bits) {
  const Dimensions shape = layout.shape().mode_sizes();
  const Swizzle* outermost = layout.is_plain() ? nullptr : layout.stages().back().swizzle();
  const Swizzle swizzle = outermost ? *outermost : Swizzle();
  std::vector<std::pair<std::string, std::function<ComposedLayout()>>> guesses;
  for (const std::int64_t inner : {1, 0}) {
    const Dimensions order{inner, 1 - inner};
    const std::int64_t vec = std::int64_t{1} << swizzle.base();
    const std::int64_t phases = std::int64_t{1} << swizzle.bits();
    const std::int64_t per_phase = std::max<std::int64_t>(swizzle.size() / phases / shape[inner], 1);
    guesses.emplace_back(
        fmt::format("#ttg.swizzled_shared<{{vec = {}, perPhase = {}, maxPhase = {}, order = [{}]}}>", vec,
                    per_phase, phases, fmt::join(order, ", ")),
        [=] { return swizzled_shared_layout(vec, per_phase, phases, order, shape); });
    guesses.emplace_back(
        fmt::format("#ttg.nvmma_shared<{{swizzlingByteWidth = {}, transposed = {}, elementBitWidth = {}}}>",
                    16 * phases, inner == 0, bits),
        [=] { return nvmma_shared_layout(16 * phases, bits, inner == 0, shape); });
    const std::int64_t padding = layout.inner()[static_cast<int>(1 - inner)](1) - shape[inner];
    if (padding <= 0 || (padding & (padding - 1)) != 0) continue;
    guesses.emplace_back(fmt::format("#ttg.padded_shared<[{}:+{}] {{order = [{}], shape = [{}]}}>",
                                     shape[inner], padding, fmt::join(order, ", "), fmt::join(shape, ", ")),
                         [=] { return padded_shared_layout({{shape[inner], padding}}, order, shape); });
  }
  return guesses;
}

}  // namespace

std::string to_cute_cpp(const ComposedLayout& layout) {
  const auto format_part = [](const Layout& part) {
    return fmt::format("Layout<{}, {}>{{}}", cpp_tuple(part.shape(), "Shape"),
                       cpp_tuple(part.stride(), "Stride"));
  };
  std::string text = format_part(layout.inner());
  for (const Stage& stage : layout.stages()) {
    const Swizzle* sw = stage.swizzle();
    const std::string outer = sw ? fmt::format("Swizzle<{},{},{}>{{}}", sw->bits(), sw->base(), sw->shift())
                                 : format_part(std::get<Layout>(stage.outer));
    text = sw && stage.offset == 0 && &stage == &layout.stages().front()
               ? fmt::format("composition({}, {})", outer, text)
               : fmt::format("make_composed_layout({}, {}{{}}, {})", outer, cpp_integer(stage.offset), text);
  }
  return text;
}

std::string to_cute_dsl(const ComposedLayout& layout) {
  return python_source(layout, "cute.make_layout({}, stride={})", "cute.make_swizzle({}, {}, {})",
                       "cute.make_composed_layout({}, {}, {})");
}

std::string to_pycute(const ComposedLayout& layout) {
  return python_source(layout, "Layout({}, {})", "Swizzle({}, {}, {})", "ComposedLayout({}, {}, {})");
}

std::string to_cuda_function(const ComposedLayout& layout) {
  const auto range = offset_range(layout);
  const bool fits =
      range && std::max({range->maximum, -range->minimum, layout.size(), layout.inner().cosize()}) < 1 << 30;
  const std::string_view type = fits ? "int" : "long long";
  std::vector<std::string> parameters;
  std::vector<std::string> terms;
  for (int mode = 0; mode < layout.rank(); ++mode) {
    const std::string name = layout.rank() == 2 ? (mode == 0 ? "row" : "col") : fmt::format("c{}", mode);
    parameters.push_back(fmt::format("{} {}", type, name));
    terms.push_back(index_expression(name, coalesce(layout.inner()[mode]).leaves()));
  }
  std::string body =
      fmt::format("  {} i = {};\n", type, terms.empty() ? "0" : fmt::format("{}", fmt::join(terms, " + ")));
  for (const Stage& stage : layout.stages()) {
    if (stage.offset != 0) body += fmt::format("  i += {};\n", stage.offset);
    const Swizzle* sw = stage.swizzle();
    if (!sw) {
      body +=
          fmt::format("  i = {};\n", index_expression("i", extending_leaves(std::get<Layout>(stage.outer))));
    } else if (sw->bits() > 0) {
      body += fmt::format("  i ^= (i & {:#x}) {} {};\n", sw->source_mask(), sw->shift() > 0 ? ">>" : "<<",
                          std::abs(sw->shift()));
    }
  }
  return fmt::format("{}{}\n__host__ __device__ inline {} element_offset({}) {{\n{}  return i;\n}}",
                     kShapeComment, format_shape(layout.shape().mode_sizes()), type,
                     fmt::join(parameters, ", "), body);
}

std::optional<std::string> to_triton(const ComposedLayout& layout, int element_bits) {
  if (layout.rank() != 2 || !std::has_single_bit(static_cast<std::uint64_t>(layout.size())) ||
      layout.size() > kEnumerationLimit)
    return {};
  for (const auto& [text, build] : triton_guesses(layout, element_bits)) {
    try {
      const ComposedLayout guess = build();
      if (guess(1) == layout(1) && same_map(guess, layout).truth == Tristate::yes) return text;
    } catch (const Error&) {
      continue;  // Triton has no such attribute for this shape.
    }
  }
  return {};
}

}  // namespace lanescope
