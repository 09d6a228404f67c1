#include "core/report/parameter_codec.hpp"
#include "core/study/quantize/quantize_study.hpp"

namespace lanescope {

ParameterSchema describe_parameters(QuantizeOptions& p) {
  ParameterSchema schema;
  schema.add(
      p.recipe,
      {.key = "recipe",
       .flag = "--recipe",
       .label = "Recipe",
       .help = "On the command line, a format or a scale rounding may follow a colon, as in mxfp4:rceil",
       .choices = get_names(recipes())});
  schema.add(p.format, {.key = "format",
                        .flag = "--format",
                        .label = "Format",
                        .help = "Flexpoint's format",
                        .choices = get_names(flex_formats())});
  schema.add(
      p.scale,
      {.key = "scale", .flag = "--scale", .help = "Flexpoint's expected scale (default the tensor's own)"});
  schema.add(
      p.saturate,
      {.key = "saturate",
       .flag = "--no-saturate",
       .label = "Saturate",
       .help = "Flexpoint clips to the largest finite value before the cast, unless this is turned off"});
  schema.add(
      p.scale_rounding,
      {.key = "scale_rounding",
       .flag = "--scale-rounding",
       .label = "Rounding",
       .help = "How MX rounds a block's abs-max to a power of two. floor is the OCP's, and rceil Triton's",
       .choices = get_names(scale_roundings())});
  schema.add(p.cast, {.key = "cast",
                      .flag = "--cast",
                      .label = "Cast",
                      .help = "Whose rounding flexpoint follows. sm89 and sm80 are Triton 3.8 and earlier",
                      .choices = get_names(cast_styles())});
  return schema;
}

ParameterSchema describe_parameters(QuantizeSettings& p) {
  ParameterSchema schema = describe_parameters(p.options);
  schema.add(p.scale_shift, {.key = "scale_shift",
                             .flag = "--scale-shift",
                             .help = "Multiply flexpoint's scale by 2 to this power"});
  return schema;
}

ParameterSchema describe_parameters(MatrixIndex& p) {
  ParameterSchema schema;
  schema.add(p.row, {.key = "row"});
  schema.add(p.column, {.key = "column"});
  return schema;
}

ParameterSchema describe_parameters(BlockAxis& axis) {
  ParameterSchema schema;
  schema.add_enum(
      axis, kBlockAxes,
      {.key = "axis",
       .flag = "--axis",
       .label = "Axis",
       .help = "The dimension that blocks run along: the weight's input, its output, or the last as stored",
       .version = 3});
  return schema;
}

ParameterSchema describe_parameters(QuantizeParameters& p) {
  QuantizeSource& source = p.source;
  ParameterSchema schema;
  schema.add_path(
      source.file,
      {.key = "file",
       .flag = "file",
       .help = "A tensor file, a sharded index or a directory; - reads numbers as text from standard input"});
  schema.add(source.open.type, {.key = "raw.type"});
  schema.add(source.open.shape, {.key = "raw.shape"});
  schema.add(source.open.offset, {.key = "raw.offset"});
  schema.add(source.text, {.key = "numbers"});
  schema.add(source.stored,
             {.flag = "--stored", .help = "Take a quantized weight's bare codes, without its scales"});
  schema.add_enum(source.sample.distribution, kDistributions,
                  {.key = "sample.distribution", .label = "Sample"});
  schema.add(source.sample.rows, {.key = "sample.rows", .minimum = 1, .maximum = Sample::kMaxElements});
  schema.add(source.sample.columns, {.key = "sample.columns", .minimum = 1, .maximum = Sample::kMaxElements});
  schema.add(source.sample.nonfinite, {.key = "sample.nonfinite", .label = "With NaN and inf"});
  schema.add(p.tensor, {.key = "tensor", .flag = "--tensor", .help = "Which of the file's tensors"});
  schema.add_group("choice", describe_parameters(p.settings));
  schema.add_group("", describe_parameters(p.axis));
  schema.add(p.baseline, {.key = "baseline"});
  schema.add(p.tile, {.key = "tile",
                      .flag = "--tile",
                      .label = "Tile",
                      .help = "The checksum's tile, in consecutive elements",
                      .minimum = 1});
  schema.add_group("mask", describe_parameters(p.valid_extent));
  schema.add_enum(p.view, kQuantizeViews, {.key = "view", .flag = "--view", .help = "What to show"});
  schema.add(p.step, {.key = "step",
                      .flag = "--step",
                      .help = "The stage, or the step of delayed scaling, to draw",
                      .minimum = 0});
  schema.add(p.element, {.key = "element"});
  return schema;
}

ParameterSchema describe_parameters(ScanSettings& p) {
  ParameterSchema schema;
  schema.add(p.is_visible, {.key = "shown"});
  schema.add(p.recipes, {.key = "recipes"});
  schema.add_path(p.against, {.key = "against"});
  schema.add(p.verifies, {.key = "verify", .version = 3});
  schema.add(p.includes_all, {.key = "all", .version = 3});
  return schema;
}

constinit const StudyView<QuantizeParameters> kQuantizeView{
    "Quantize", "quantize", "Quantize a tensor and report the error",
    [] { return QuantizeParameters{.lenient = true}; },
    [](const QuantizeParameters& parameters, Backend& backend) {
      return QuantizeStudy().run(parameters, backend);
    }};

}  // namespace lanescope
