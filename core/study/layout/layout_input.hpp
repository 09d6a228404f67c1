#pragma once

#include "core/expr/program.hpp"
#include "core/report/parameter_codec.hpp"
#include "core/study/layout/source_details.hpp"

// How the Layout and Banks studies both get from a text to a value.

namespace lanescope {

/// The members that LayoutParameters and BanksParameters share, which describe them.
struct LayoutInput {
  const std::string& text;
  const std::string& language;
  const std::vector<std::string>& definitions;
  const std::string& entry;
  const std::vector<std::optional<std::int64_t>>& unknowns;
  const std::string& shape;
  bool swizzle_on_bytes;
};

template <class Parameters>
LayoutInput make_layout_input(const Parameters& p) {
  return {p.text, p.language, p.definitions, p.entry, p.unknowns, p.shape, p.swizzle_on_bytes};
}

/// @param version the workspace version that added `entry`, `unknowns` and `swizzle_on_bytes` to this topic
template <class Parameters>
void add_source_parameters(ParameterSchema& schema, Parameters& p, int version) {
  schema.add(p.text, {.key = "text"});
  schema.add(p.language, {.key = "language",
                          .flag = "--language",
                          .help = "The rules that the text is read by",
                          .choices = get_names(kLanguages),
                          .version = 2});
  schema.add(p.definitions,
             {.key = "definitions",
              .flag = "-D,--define",
              .help = "NAME=VALUE, for a parameter, a macro or another name that the source leaves open",
              .version = 2});
  schema.add(p.entry, {.key = "entry",
                       .flag = "--entry",
                       .help = "Which of the text's layouts, by name, name@line or number (default the last)",
                       .version = version});
  schema.add(p.unknowns, {.key = "unknowns",
                          .flag = "--unknown",
                          .help = "The values of the text's ?s, in order",
                          .version = version});
  schema.add(p.element_type, {.key = "element_type",
                              .flag = "--dtype",
                              .label = "Element",
                              .help = "The element type, if the text names none",
                              .choices = get_names(element_types()),
                              .accepts_other_text = true,
                              .unset_label = "as in the text, or f16"});
  schema.add(
      p.shape,
      {.key = "shape",
       .flag = "--shape",
       .label = "Shape",
       .help =
           "The tensor of a Triton attribute or an index expression, or the tile of a thread-value layout",
       .unset_label = "128x64"});
  schema.add(p.swizzle_on_bytes,
             {.key = "swizzle_on_bytes",
              .flag = "--on-bytes",
              .label = "The text's swizzle acts on bytes",
              .help = "Read swizzles as acting on bytes, as they do once a kernel moves them onto a pointer",
              .version = version});
}

/// Reads the text, and reports its language and its entries.
Program read_layout_input(const LayoutInput& input, AnalysisResult& analysis);
/// The chosen entry's value, with a Triton attribute or an index expression given its shape. The notes say
/// what else the text holds.
Value pick_layout_value(const Program& program, const LayoutInput& input, AnalysisResult& analysis);
/// Reads the swizzles that the text puts on elements as acting on bytes.
void move_swizzles_to_bytes(LayoutValue& value, ElementType type);
/// One line of the text at a span, shortened.
std::string format_excerpt(std::string_view text, Span span);

}  // namespace lanescope
