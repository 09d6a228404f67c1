#pragma once

#include <QGridLayout>
#include <QLabel>
#include <QPushButton>

#include "core/report/analysis_result.hpp"

namespace lanescope {

/// The verdict, or the error, above the picture, with the notes under it.
class Banner : public QWidget {
 public:
  Banner();

  void show_text(const std::string& verdict, Severity severity, const std::vector<std::string>& notes);
  QString verdict() const { return verdict_->text(); }

  /// Offers a way out of the error, while it is shown.
  QPushButton* const remedy = new QPushButton;

 private:
  void paintEvent(QPaintEvent* event) override;

  QLabel* verdict_;
  QLabel* notes_;
  Severity severity_ = Severity::neutral;
};

/// The metrics of a result, each with its definition as a tooltip.
class MetricList : public QWidget {
 public:
  MetricList();

  void show_metrics(const std::vector<Metric>& metrics);

 private:
  QGridLayout* rows_;
};

}  // namespace lanescope
