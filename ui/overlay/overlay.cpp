#include "ui/overlay/overlay.hpp"

#include <backends/imgui_impl_opengl3.h>
#include <imgui.h>

#include <QResource>
#include <algorithm>

namespace lanescope {
namespace {

constexpr ImGuiWindowFlags kPanel = ImGuiWindowFlags_NoDecoration | ImGuiWindowFlags_NoInputs |
                                    ImGuiWindowFlags_AlwaysAutoResize | ImGuiWindowFlags_NoSavedSettings;

ImU32 packed(Color color) {
  return IM_COL32(color >> 16 & 0xFF, color >> 8 & 0xFF, color & 0xFF, color >> 24);
}

void write(const std::string& text, Color color) {
  ImGui::PushStyleColor(ImGuiCol_Text, packed(color));
  ImGui::TextUnformatted(text.c_str());
  ImGui::PopStyleColor();
}

void draw_bits(const BitRow& row, const Theme& theme) {
  const float digit = ImGui::CalcTextSize("0").x;
  const float width = digit + (row.width > 24 ? 2.0F : 7.0F);
  const float height = ImGui::GetTextLineHeight() + 2;
  const ImVec2 origin = ImGui::GetCursorScreenPos();
  ImDrawList& list = *ImGui::GetWindowDrawList();
  for (int position = 0; position < row.width; ++position) {
    const int bit = row.width - 1 - position;
    Color background = theme.empty;
    for (const BitRow::Field& field : row.fields) {
      if ((field.mask >> bit & 1) != 0) background = field.color;
    }
    const bool is_set = (row.bits >> bit & 1) != 0;
    const float x = origin.x + width * static_cast<float>(position);
    list.AddRectFilled({x, origin.y - 1}, {x + width - 1, origin.y - 1 + height}, packed(background), 2);
    list.AddText({x + (width - 1 - digit) / 2, origin.y},
                 packed(with_alpha(get_contrast_color(background), is_set ? 1 : 0.5)), is_set ? "1" : "0");
  }
  ImGui::Dummy({width * static_cast<float>(row.width), height - 1});
  ImGui::SameLine();
  write(row.note, theme.muted);
}

/// Returns the size that the inspector took.
ImVec2 draw_inspector(const Inspection& inspection, ImVec2 corner, const Theme& theme) {
  ImGui::SetNextWindowPos(corner);
  ImGui::Begin("inspector", nullptr, kPanel);
  write(inspection.title, theme.accent);
  float labels = 0;
  for (const auto& line : inspection.lines)
    labels = std::max(labels, ImGui::CalcTextSize(line.first.c_str()).x);
  for (const BitRow& row : inspection.bit_rows)
    labels = std::max(labels, ImGui::CalcTextSize(row.label.c_str()).x);
  for (const auto& [label, value] : inspection.lines) {
    write(label, theme.muted);
    ImGui::SameLine(labels + 22);
    write(value, theme.text);
  }
  if (!inspection.bit_rows.empty()) ImGui::Dummy({0, 2});
  for (const BitRow& row : inspection.bit_rows) {
    write(row.label, theme.muted);
    ImGui::SameLine(labels + 22);
    draw_bits(row, theme);
  }
  const ImVec2 size = ImGui::GetWindowSize();
  ImGui::End();
  return size;
}

/// After the anchor if the inspector fits there, and otherwise before it.
float beside(double anchor, float size, float available_size) {
  constexpr float kGap = 18;
  const auto at = static_cast<float>(anchor);
  return std::max(at + kGap + size <= available_size ? at + kGap : at - kGap - size, 4.0F);
}

}  // namespace

Overlay::Overlay(double scale)
    : scale_(scale),
      font_(QResource(":/fonts/mono.ttf").uncompressedData()),
      context_(ImGui::CreateContext()) {
  ImGui::SetCurrentContext(context_);
  ImGuiIO& io = ImGui::GetIO();
  io.IniFilename = nullptr;
  // Latin, Greek, punctuation, arrows and mathematical operators.
  static constexpr ImWchar kRanges[] = {0x20,   0xFF,   0x391,  0x3C9,  0x2010, 0x2027,
                                        0x2190, 0x2195, 0x2208, 0x2265, 0};
  ImFontConfig config;
  config.FontDataOwnedByAtlas = false;
  config.PixelSnapH = true;
  io.Fonts->AddFontFromMemoryTTF(font_.data(), static_cast<int>(font_.size()), static_cast<float>(14 * scale),
                                 &config, kRanges);
  io.FontGlobalScale = static_cast<float>(1 / scale);
  ImGuiStyle& style = ImGui::GetStyle();
  style.WindowRounding = 5;
  style.WindowMinSize = {1, 1};
  style.ItemSpacing = {8, 3};
  ImGui_ImplOpenGL3_Init();
}

Overlay::~Overlay() {
  ImGui::SetCurrentContext(context_);
  ImGui_ImplOpenGL3_Shutdown();
  ImGui::DestroyContext(context_);
}

void Overlay::draw(const OverlayContent& content, QSizeF size) {
  ImGui::SetCurrentContext(context_);
  const Theme& theme = Theme::of(content.dark);
  ImGuiIO& io = ImGui::GetIO();
  io.DisplaySize = {static_cast<float>(size.width()), static_cast<float>(size.height())};
  io.DisplayFramebufferScale = {static_cast<float>(scale_), static_cast<float>(scale_)};
  ImGuiStyle& style = ImGui::GetStyle();
  style.Colors[ImGuiCol_WindowBg] = ImColor(packed(with_alpha(theme.background, 0.97)));
  ImGui_ImplOpenGL3_NewFrame();

  // A window that sizes itself is measured in one frame, sized in the next, and can then be placed.
  ImVec2 inspector;
  for (int pass = 0; pass < 3; ++pass) {
    ImGui::NewFrame();
    if (!content.timing.empty()) {
      style.WindowPadding = {6, 2};
      style.Colors[ImGuiCol_Border] = ImColor(packed(theme.rule));
      ImGui::SetNextWindowPos({io.DisplaySize.x - 4, io.DisplaySize.y - 1}, ImGuiCond_Always, {1, 1});
      ImGui::Begin("timing", nullptr, kPanel);
      ImGui::SetWindowFontScale(0.86F);
      write(content.timing, theme.muted);
      ImGui::End();
    }
    if (content.inspection) {
      style.WindowPadding = {10, 8};
      style.Colors[ImGuiCol_Border] = ImColor(packed(theme.muted));
      inspector = draw_inspector(*content.inspection,
                                 {beside(content.anchor.x, inspector.x, io.DisplaySize.x),
                                  beside(content.anchor.y, inspector.y, io.DisplaySize.y)},
                                 theme);
    }
    ImGui::Render();
  }
  ImGui_ImplOpenGL3_RenderDrawData(ImGui::GetDrawData());
}

}  // namespace lanescope
