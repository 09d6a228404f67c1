#pragma once

#include <QButtonGroup>
#include <QLabel>
#include <QSlider>
#include <QTimer>
#include <QToolButton>
#include <functional>

namespace lanescope {

/// Back, forward and play through named steps. A few steps are buttons; many are a slider.
class Stepper : public QWidget {
 public:
  /// @param moved called with the new step whenever the user or playing changes it
  explicit Stepper(std::function<void(int)> moved);

  /// Call with each result. Playing waits for that before it moves on, so it never outruns the picture.
  void show_steps(const std::vector<std::string>& names, int current);

 private:
  void hideEvent(QHideEvent* event) override;
  void resizeEvent(QResizeEvent* event) override;
  /// Whether each step can have a button that shows its whole name.
  bool can_fit_chips() const;

  void move_to(int step);
  void set_playing(bool playing);
  void refresh();

  std::function<void(int)> moved_;
  QStringList names_;
  int current_ = 0;
  bool playing_ = false;
  QTimer timer_;
  QAction* back_ = nullptr;
  QAction* play_ = nullptr;
  QAction* forward_ = nullptr;
  QButtonGroup chips_;
  QSlider* slider_ = new QSlider(Qt::Horizontal);
  QLabel* label_ = new QLabel;
};

}  // namespace lanescope
