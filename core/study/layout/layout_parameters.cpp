#include "core/study/layout/layout_input.hpp"
#include "core/study/layout/layout_study.hpp"

namespace lanescope {

ParameterSchema describe_parameters(LayoutParameters& p) {
  ParameterSchema schema;
  add_source_parameters(schema, p, 1);
  schema.add(p.list_offsets, {.flag = "--offsets", .help = "List every offset"});
  schema.add(
      p.swizzle,
      {.key = "swizzle", .flag = "--swizzle", .help = "B,M,S on elements, instead of the outermost swizzle"});
  schema.add(
      p.picture,
      {.key = "picture", .flag = "--picture", .help = "What to draw", .choices = get_names(kLayoutPictures)});
  schema.add(p.coloring, {.key = "coloring",
                          .flag = "--color",
                          .label = "Colour by",
                          .help = "What the colours show. A chunk is 16 bytes, or four banks",
                          .choices = get_names(kColorings)});
  schema.add(p.row_mode, {.key = "row_mode"});
  schema.add(p.column_mode, {.key = "column_mode"});
  schema.add(p.slice, {.key = "slice",
                       .flag = "--slice",
                       .label = "Slice",
                       .help = "The 1-D index into the modes that are on neither axis",
                       .minimum = 0});
  schema.add(p.other, {.key = "compare_with",
                       .flag = "--compare",
                       .label = "Compare with",
                       .help = "Another layout: is it the same map, and where does it first differ?",
                       .unset_label = "another layout, or a name"});
  schema.add(p.at, {.key = "coordinate",
                    .flag = "--at",
                    .label = "Coordinate",
                    .help = "A coordinate whose offset, or whose threads, to report",
                    .unset_label = "9,5"});
  schema.add(p.thread, {.key = "thread", .flag = "--thread", .help = "A thread whose elements to report"});
  return schema;
}

constinit const StudyView<LayoutParameters> kLayoutView{
    "Layout", "layout", "Evaluate a layout, and show its properties and offsets",
    [] { return LayoutParameters{.lenient = true}; }, study_layout};

}  // namespace lanescope
