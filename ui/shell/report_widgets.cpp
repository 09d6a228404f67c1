#include "ui/shell/report_widgets.hpp"

#include <fmt/ranges.h>

#include <QPainter>
#include <QRegularExpression>
#include <array>

#include "ui/panels/form.hpp"

namespace lanescope {
namespace {

constexpr std::size_t kMaxDisplayedCharacters = 420;

/// Wraps at whatever width it is given. QLabel would lay each new text out many times to find a pleasing one.
class Paragraph : public QLabel {
  QSize sizeHint() const override { return {1, fontMetrics().height()}; }
  QSize minimumSizeHint() const override { return sizeHint(); }
};

QLabel* plain(QLabel* label, const char* role) {
  label->setTextFormat(Qt::PlainText);
  label->setWordWrap(true);
  label->setProperty("role", role);
  label->setTextInteractionFlags(Qt::TextSelectableByMouse);
  label->setMinimumWidth(1);
  return label;
}

QString shortened(const std::string& text) {
  return QString::fromStdString(elided(text, 1, kMaxDisplayedCharacters * kCharacterWidth));
}

/// Lets a long layout wrap after its colon and between its modes.
QString breakable(QString text) {
  return text.size() < 22
             ? text
             : text.replace("):", "):\u200B").replace("),", "),\u200B").replace("],", "],\u200B");
}

}  // namespace

Banner::Banner() : verdict_(new Paragraph), notes_(new Paragraph) {
  auto* layout = new QGridLayout(this);
  layout->setContentsMargins(14, 6, 10, 6);
  layout->setSpacing(2);
  layout->addWidget(plain(verdict_, "verdict"), 0, 0);
  layout->addWidget(plain(notes_, "muted"), 1, 0);
  layout->addWidget(remedy, 0, 1, 2, 1);
  layout->setColumnStretch(0, 1);
  remedy->hide();
}

void Banner::show_text(const std::string& verdict, Severity severity, const std::vector<std::string>& notes) {
  QString sentence = shortened(verdict);
  // Errors begin in lower case, to follow the program's name on a terminal.
  // A name, such as "clz(d)", "mxfp4" or "make_layout", keeps its case.
  static const QRegularExpression kPlainWord("^[a-z]+[ ,;]");
  if (severity == Severity::bad && sentence.contains(kPlainWord) && !sentence.startsWith("flexpoint"))
    sentence[0] = sentence[0].toUpper();
  verdict_->setText(sentence);
  notes_->setText(shortened(fmt::format("{}", fmt::join(notes, " "))));
  notes_->setToolTip(plain_tooltip(QString::fromStdString(fmt::format("{}", fmt::join(notes, " ")))));
  if (std::exchange(severity_, severity) != severity) update();
}

void Banner::paintEvent(QPaintEvent* /*event*/) {
  constexpr std::array<Color, 4> kSeverities{0xFF5B8DD9, 0xFF2FA36B, 0xFFE0A020, kFaultColor};
  const Color color = kSeverities.at(static_cast<std::size_t>(severity_));
  QPainter painter(this);
  painter.fillRect(rect(), QColor::fromRgba(with_alpha(color, 0.1)));
  painter.fillRect(0, 0, 4, height(), QColor::fromRgba(color));
}

MetricList::MetricList() : rows_(new QGridLayout(this)) {
  rows_->setContentsMargins(0, 0, 0, 0);
  rows_->setHorizontalSpacing(10);
  rows_->setVerticalSpacing(4);
  auto* title = new QLabel("METRICS");
  title->setProperty("role", "section");
  title->setIndent(0);
  rows_->addWidget(title, 0, 0, 1, 2);
  rows_->setColumnStretch(1, 1);
}

void MetricList::show_metrics(const std::vector<Metric>& metrics) {
  // Labels are kept from one result to the next, as making widgets costs more than the rest of a frame.
  while (rows_->rowCount() <= std::ssize(metrics)) {
    auto* name = plain(new QLabel, "muted");
    name->setWordWrap(false);
    name->setMinimumWidth(0);
    const int row = rows_->rowCount();
    rows_->addWidget(name, row, 0, Qt::AlignTop);
    rows_->addWidget(plain(new Paragraph, "value"), row, 1);
  }
  for (int row = 1; row < rows_->rowCount(); ++row) {
    auto* name = static_cast<QLabel*>(rows_->itemAtPosition(row, 0)->widget());
    auto* value = static_cast<QLabel*>(rows_->itemAtPosition(row, 1)->widget());
    const bool used = row <= std::ssize(metrics);
    for (QLabel* label : {name, value}) label->setVisible(used);
    if (!used) continue;
    const Metric& metric = metrics[row - 1];
    name->setText(QString::fromStdString(metric.label));
    value->setText(breakable(shortened(metric.value)));
    for (QLabel* label : {name, value}) label->setToolTip(plain_tooltip(QString::fromStdString(metric.help)));
  }
}

}  // namespace lanescope
