#include "ui/shell/style.hpp"

#include <QApplication>
#include <QPalette>
#include <QToolTip>

#include "core/scene/palette.hpp"

namespace lanescope {

void apply_style(bool dark) {
  const Theme& theme = Theme::of(dark);
  const auto color = [](Color value) { return QColor::fromRgba(value); };
  const QColor window = color(mix(theme.background, theme.empty, 0.75));
  QPalette palette(color(dark ? theme.rule : theme.background), window);
  for (const auto role :
       {QPalette::WindowText, QPalette::Text, QPalette::ButtonText, QPalette::ToolTipText}) {
    palette.setColor(role, color(theme.text));
    palette.setColor(QPalette::Disabled, role, color(mix(theme.muted, theme.empty, dark ? 0.1 : 0.4)));
  }
  palette.setColor(QPalette::Base, color(theme.background));
  palette.setColor(QPalette::AlternateBase, window);
  palette.setColor(QPalette::ToolTipBase, color(theme.background));
  palette.setColor(QPalette::PlaceholderText, color(mix(theme.muted, theme.background, 0.15)));
  palette.setColor(QPalette::Highlight, color(theme.accent));
  palette.setColor(QPalette::HighlightedText, color(get_contrast_color(theme.accent)));

  QFont font("DejaVu Sans");
  font.setPixelSize(12);
  qApp->setStyleSheet({});
  QApplication::setStyle("Fusion");
  QApplication::setFont(font);
  QApplication::setPalette(palette);
  QToolTip::setPalette(palette);
  qApp->setStyleSheet(QString(R"(
    QLabel[role="section"] { color: %1; font-size: 10px; font-weight: bold; padding-top: 12px; }
    QLabel[role="muted"] { color: %1; }
    QLabel[role="verdict"] { font-size: 14px; font-weight: bold; }
    QTabBar#views::tab { padding: 9px 18px; color: %1; font-size: 13px; border-bottom: 2px solid transparent; }
    QTabBar#views::tab:hover { color: %4; }
    QTabBar#views::tab:selected { color: %4; border-bottom-color: %3; }
    QToolBar { border: 0; border-bottom: 1px solid %2; background: %5; padding: 0 6px; spacing: 2px; }
    QToolBar QToolButton::menu-indicator { image: none; }
    QPlainTextEdit, QLineEdit { border: 1px solid %6; border-radius: 2px; padding: 2px; background: palette(base); }
    QPlainTextEdit:focus, QLineEdit:focus { border-color: %3; }
    QAbstractSpinBox QLineEdit, QComboBox QLineEdit { border: 0; padding: 0; }
    QCheckBox::indicator:unchecked { width: 12px; height: 12px; border: 1px solid %6; background: palette(base); }
    QCheckBox::indicator:unchecked:focus { border-color: %3; }
    QSplitter::handle { background: %2; }
    QStatusBar { border-top: 1px solid %2; }
    QStatusBar::item { border: 0; }
  )")
                          .arg(color(theme.muted).name(), color(theme.rule).name(),
                               color(theme.accent).name(), color(theme.text).name(), window.name(),
                               color(mix(theme.rule, theme.muted, 0.35)).name()));
}

}  // namespace lanescope
