#include "ui/panels/access_list.hpp"

#include <QComboBox>
#include <QLineEdit>
#include <QToolButton>

#include "core/arch/instruction.hpp"
#include "core/scene/palette.hpp"
#include "core/study/banks/banks_study.hpp"
#include "ui/panels/form.hpp"

namespace lanescope {

AccessList::AccessList(std::vector<std::string>& accesses, std::function<void()> on_change)
    : accesses_(accesses), on_change_(std::move(on_change)) {
  rows_->setContentsMargins(0, 0, 0, 0);
  rows_->setSpacing(4);
  rebuild();
}

void AccessList::rebuild() {
  // The row that asked for this is still handling its click, so it can only be deleted later.
  while (const std::unique_ptr<QLayoutItem> item{rows_->takeAt(0)}) {
    item->widget()->hide();
    item->widget()->deleteLater();
  }
  notes_.clear();
  for (std::size_t number = 0; number < accesses_.size(); ++number) rows_->addWidget(make_row(number));
}

QWidget* AccessList::make_row(std::size_t number) {
  const QString text = QString::fromStdString(accesses_[number]);
  auto* instruction = new QComboBox;
  instruction->setObjectName(QString("Instruction %1").arg(number + 1));
  instruction->setMaxVisibleItems(static_cast<int>(instructions().size()));
  for (const Instruction& each : instructions()) instruction->addItem(std::string(each.name).c_str());
  instruction->setCurrentText(text.section('=', 0, 0));

  auto* map = new QLineEdit(text.section('=', 1));
  map->setObjectName(QString("Threads %1").arg(number + 1));
  map->setMaxLength(1 << 20);
  map->setCursorPosition(0);
  map->setPlaceholderText(
      "the usual lanes; or row, column, a thread-value layout, a TiledCopy, operand_a(mma), #ttg.blocked<…>");
  map->setToolTip(plain_tooltip(
      "Which elements each thread addresses. A bare layout maps (thread, value) to a column-major "
      "index in the tile; thread_value(layout, (16,64)) indexes a smaller tile, which repeats."));
  for (QWidget* widget : std::initializer_list<QWidget*>{instruction, map})
    widget->setAccessibleName(widget->objectName());
  const auto store = [this, number, instruction, map] {
    const QString tail = map->text().trimmed().isEmpty() ? "" : "=" + map->text();
    accesses_[number] = (instruction->currentText() + tail).toStdString();
    on_change_();
  };
  connect(instruction, &QComboBox::currentIndexChanged, this, store);
  connect(map, &QLineEdit::textChanged, this, store);

  QLabel* note = notes_.emplace_back(new QLabel);
  note->setTextFormat(Qt::PlainText);
  note->setMinimumWidth(200);
  auto* row = new QWidget;
  auto* layout = new QHBoxLayout(row);
  layout->setContentsMargins(0, 0, 0, 0);
  layout->addWidget(new QLabel(QString("%1.").arg(number + 1)));
  layout->addWidget(instruction);
  layout->addWidget(map, 1);
  layout->addWidget(note);
  const auto add_button = [&](const QString& label, const QString& help, bool enabled, auto change) {
    auto* button = new QToolButton;
    button->setText(label);
    button->setToolTip(help);
    button->setObjectName(QString("%1 %2").arg(help).arg(number + 1));
    button->setAccessibleName(help);
    button->setEnabled(enabled);
    connect(button, &QToolButton::clicked, this, [this, number, change] {
      change(accesses_.begin() + static_cast<std::ptrdiff_t>(number));
      rebuild();
      on_change_();
    });
    layout->addWidget(button);
  };
  add_button("+", "Add an access", accesses_.size() < kMaxAccesses,
             [this](auto at) { accesses_.insert(at + 1, "ld.b32"); });
  add_button("−", "Remove this access", accesses_.size() > 1, [this](auto at) { accesses_.erase(at); });
  return row;
}

void AccessList::annotate(const std::vector<std::string>& descriptions, int faulty) {
  for (int i = 0; i < std::ssize(notes_); ++i) {
    const char* description = i < std::ssize(descriptions) ? descriptions[i].c_str() : "";
    notes_[i]->setText(i == faulty ? "cannot be read" : description);
    notes_[i]->setStyleSheet(i == faulty ? "color: " + QColor(kFaultColor).name() : "");
  }
}

}  // namespace lanescope
