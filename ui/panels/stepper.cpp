#include "ui/panels/stepper.hpp"

#include <QAction>
#include <QHBoxLayout>

namespace lanescope {
namespace {

constexpr int kMaxChips = 12;
constexpr int kButtonWidth = 58;
constexpr int kGap = 10;
/// A named stage takes some reading; a frame of a sequence does not.
constexpr int kChipMilliseconds = 1400;
constexpr int kSliderMilliseconds = 350;

}  // namespace

Stepper::Stepper(std::function<void(int)> moved) : moved_(std::move(moved)) {
  auto* row = new QHBoxLayout(this);
  row->setContentsMargins(0, 0, 0, 0);
  row->setSpacing(3);
  const auto add_button = [&](const QString& text, Qt::Key key, const std::function<void()>& effect) {
    QAction* action = addAction(text + " (steps)", key, this, effect);
    action->setIconText(text);
    action->setToolTip(QString("%1 (%2)").arg(text, action->shortcut().toString()));
    auto* button = new QToolButton;
    button->setObjectName(text);
    button->setDefaultAction(action);
    button->setMinimumWidth(kButtonWidth);
    row->addWidget(button);
    return action;
  };
  back_ = add_button("Back", Qt::Key_BracketLeft, [this] { move_to(current_ - 1); });
  play_ = add_button("Play", Qt::Key_P, [this] { set_playing(!playing_); });
  forward_ = add_button("Forward", Qt::Key_BracketRight, [this] { move_to(current_ + 1); });
  row->addSpacing(kGap);
  for (int i = 0; i < kMaxChips; ++i) {
    auto* chip = new QToolButton;
    chip->setCheckable(true);
    chip->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
    chip->setStyleSheet(
        "QToolButton { border: 0; border-radius: 4px; background: palette(window); }"
        "QToolButton:checked { background: palette(highlight); color: palette(highlighted-text); }");
    chips_.addButton(chip, i);
    row->addWidget(chip, 1);
  }
  row->addWidget(slider_, 1);
  row->addWidget(label_);
  slider_->setAccessibleName("Step");
  label_->setTextFormat(Qt::PlainText);
  label_->setMinimumWidth(64);
  timer_.setSingleShot(true);
  connect(&chips_, &QButtonGroup::idClicked, this, &Stepper::move_to);
  connect(slider_, &QSlider::valueChanged, this, &Stepper::move_to);
  connect(&timer_, &QTimer::timeout, this, [this] { move_to(current_ + 1); });
  refresh();
}

void Stepper::show_steps(const std::vector<std::string>& names, int current) {
  names_.clear();
  for (const std::string& name : names) names_ << QString::fromStdString(name);
  current_ = std::max(std::min(current, static_cast<int>(names_.size()) - 1), 0);
  if (current_ + 1 >= names_.size()) set_playing(false);
  if (playing_) timer_.start(names_.size() <= kMaxChips ? kChipMilliseconds : kSliderMilliseconds);
  refresh();
}

void Stepper::hideEvent(QHideEvent* /*event*/) { set_playing(false); }

void Stepper::resizeEvent(QResizeEvent* /*event*/) { refresh(); }

bool Stepper::can_fit_chips() const {
  if (names_.size() > kMaxChips) return false;
  int widest = 0;
  for (const QString& name : names_) widest = std::max(widest, fontMetrics().horizontalAdvance(name));
  const int spacing = layout()->spacing();
  int needed = kGap + static_cast<int>(names_.size()) * (widest + 2 * spacing);
  for (const QAction* action : actions())
    needed += std::max(kButtonWidth, fontMetrics().horizontalAdvance(action->iconText()) + 16) + spacing;
  return needed <= width();
}

void Stepper::move_to(int step) {
  if (step < 0 || step >= names_.size()) return;
  timer_.stop();
  current_ = step;
  refresh();
  moved_(step);
}

void Stepper::set_playing(bool playing) {
  playing_ = playing;
  play_->setIconText(playing ? "Pause" : "Play");
  timer_.stop();
  if (playing) move_to(current_ + 1 < names_.size() ? current_ + 1 : 0);
}

void Stepper::refresh() {
  const bool few = can_fit_chips();
  for (int i = 0; i < kMaxChips; ++i) {
    chips_.button(i)->setVisible(few && i < names_.size());
    chips_.button(i)->setText(names_.value(i).replace('&', "&&"));
    if (i == current_) chips_.button(i)->setChecked(true);
  }
  const QSignalBlocker quiet(slider_);
  slider_->setRange(0, static_cast<int>(names_.size()) - 1);
  slider_->setValue(current_);
  slider_->setVisible(!few);
  label_->setText(names_.value(current_));
  label_->setVisible(!few);
  back_->setEnabled(current_ > 0);
  play_->setEnabled(names_.size() > 1);
  forward_->setEnabled(current_ + 1 < names_.size());
}

}  // namespace lanescope
