#include "core/study/quantize/stage_pane.hpp"

#include <algorithm>

#include "core/study/quantize/quantize_report.hpp"

namespace lanescope {
namespace {

class StagePane : public Pane {
 public:
  StagePane(QuantizeStage stage, const TracedElement& element, const Quantizer& quantizer)
      : stage_(std::move(stage)), element_(element), quantizer_(quantizer) {
    title = fmt::format("Element [{}, {}]", element.row, element.column);
    subtitle = classify_rounding(element.step);
    legend = [](const Theme&) {
      const std::vector<BitRow::Field> fields = float_bits("", 0).fields;
      return Legend{
          "",
          {},
          "",
          "",
          {{fields[0].color, "sign"}, {fields[1].color, "exponent"}, {fields[2].color, "mantissa"}}};
    };
  }

 private:
  double left_margin() const override { return 26; }
  Point cell_size(Rect available_size, double /*zoom*/) const override {
    return {available_size.width, available_size.height};
  }

  std::string draw_cells(Scene& scene, const Viewport& view, const Theme& theme,
                         Backend& /*backend*/) const override {
    constexpr double kPad = 12;
    // The background replaces ticks, which this pane has none of.
    const Rect background{view.area.x, view.area.y, view.area.width, view.area.height + 18};
    const Rect area{background.x + kPad, background.y + kPad, background.width - 2 * kPad,
                    background.height - 2 * kPad};
    scene.add(Box{background, theme.empty});
    scene.add(Clip{background});
    const auto write = [&](const std::string& text, double y, Color color) {
      const double size = std::clamp(area.width / text_width(text, 1), 9.0, 13.0);
      scene.add(
          Text{{area.x, y}, elided(text, size, area.width + kPad), color, size, Align::left, Face::mono});
    };
    write(stage_.formula, area.y + 6, theme.muted);
    write(stage_.numbers, area.y + 26, theme.text);
    const double pitch = std::clamp((area.height - 118) / 3, 14.0, 24.0);
    double y = area.y + 44;
    for (const BitRow& row : stage_.bits) {
      draw_bits(scene, row, {area.x, y, area.width, pitch - 3}, theme);
      y += pitch;
    }
    draw_number_line(scene, {area.x, std::max(area.bottom() - 70, area.y + 44 + 3 * pitch), area.width, 70},
                     theme);
    scene.add(Clip{});
    return "";
  }

  static void draw_bits(Scene& scene, const BitRow& row, Rect rect, const Theme& theme) {
    constexpr double kLabel = 62;
    const double width = std::floor(std::clamp((rect.width - kLabel - 116) / 32, 6.0, 18.0));
    const double middle = rect.y + rect.height / 2;
    scene.add(Text{{rect.x, middle}, row.label, theme.muted, 11, Align::left, Face::mono});
    for (int i = 0; i < row.width; ++i) {
      const std::uint64_t bit = std::uint64_t{1} << (row.width - 1 - i);
      Color color = get_categorical_color(7);
      for (const BitRow::Field& field : row.fields) color = (field.mask & bit) != 0 ? field.color : color;
      const bool set = (row.bits & bit) != 0;
      const double x = rect.x + kLabel + i * width;
      scene.add(Box{{x, rect.y, width - 1, rect.height}, set ? color : mix(color, theme.empty, 0.68)});
      scene.add(Text{{x + (width - 1) / 2, middle},
                     set ? "1" : "0",
                     set ? get_contrast_color(color) : theme.muted,
                     std::min(11.0, width * 1.3),
                     Align::centre,
                     Face::mono});
    }
    scene.add(Text{{rect.x + kLabel + row.width * width + 8, middle},
                   row.note,
                   theme.text,
                   11,
                   Align::left,
                   Face::mono});
  }

  /// Before scaling and after decoding, the line is in the tensor's units: each code's value times the scale.
  void draw_number_line(Scene& scene, Rect rect, const Theme& theme) const {
    const ElementTrace& step = element_.step;
    const Quantity quantity = stage_.quantity;
    const bool is_scaled = quantity >= Quantity::scaled && quantity <= Quantity::rounded;
    const bool is_cast = quantity >= Quantity::rounded && quantity <= Quantity::error;
    const float value =
        quantity == Quantity::bounded || quantity == Quantity::rounded ? step.bounded : step.scaled;
    const Neighbours around = find_neighbours(quantizer_.cast.format, value);
    const double low = around.codes.front().value;
    const double high = around.codes.back().value;
    const double y = std::round(rect.y + 34);
    constexpr double kEnd = 74;
    const auto get_x = [&](double position) {
      return std::round(std::clamp(rect.x + kEnd + (position - low) / (high - low) * (rect.width - 2 * kEnd),
                                   rect.x + 4, rect.right() - 4));
    };
    scene.add(Box{{rect.x, y, rect.width, 1}, theme.muted});
    for (const Encoded& code : around.codes) {
      const bool chosen = is_cast && code.value == step.encoded.value;
      const Color text_color = chosen ? theme.accent : theme.muted;
      const double x = get_x(code.value);
      scene.add(chosen ? Box{{x - 2, y - 7, 5, 15}, text_color} : Box{{x, y - 5, 1, 11}, text_color});
      scene.add(Text{{x, y + 17},
                     fmt::format("{:.6g}", is_scaled ? code.value : code.value * element_.scale.value),
                     chosen ? theme.accent : theme.text,
                     11,
                     Align::centre,
                     Face::mono});
      scene.add(Text{{x, y + 31},
                     fmt::format("0x{:02X}{}", code_bits(quantizer_, code).bits, chosen ? " chosen" : ""),
                     text_color,
                     10,
                     Align::centre,
                     Face::mono});
    }
    std::string label = is_scaled ? "y = " + format_exact(value) : "x = " + format_exact(step.input);
    if (value > high || value < low) label += ", past the format's end";
    const double x = is_nan(value) ? rect.x + rect.width / 2 : get_x(value);
    if (!is_nan(value)) scene.add(Box{{x - 1, y - 14, 3, 15}, kFaultColor});
    const double half = text_width(label, 11) / 2;
    scene.add(Text{{std::max(std::min(x, rect.right() - half), rect.x + half), y - 23},
                   is_nan(value) ? "NaN has no position on the line" : label,
                   theme.text,
                   11,
                   Align::centre,
                   Face::mono});
  }

  QuantizeStage stage_;
  TracedElement element_;
  Quantizer quantizer_;
};

}  // namespace

std::shared_ptr<Pane> stage_pane(const QuantizeStage& stage, const TracedElement& element,
                                 const Quantizer& quantizer) {
  return std::make_shared<StagePane>(stage, element, quantizer);
}

}  // namespace lanescope
