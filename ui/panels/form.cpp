#include "ui/panels/form.hpp"

#include <QCheckBox>
#include <QDoubleSpinBox>
#include <QLabel>
#include <QSlider>

#include "core/report/parameter_schema.hpp"
#include "core/scene/palette.hpp"

namespace lanescope {

QString plain_tooltip(const QString& text) {
  return text.isEmpty() ? text : "<p>" + text.toHtmlEscaped() + "</p>";
}

Form::Form(QWidget* parent, std::function<void()> on_change)
    : QGridLayout(parent), on_change_(std::move(on_change)) {
  setContentsMargins(0, 0, 0, 0);
  setHorizontalSpacing(10);
  setVerticalSpacing(5);
  setColumnMinimumWidth(0, 84);
  setColumnStretch(1, 1);
}

void Form::changed() const {
  on_change_();
  refresh();
}

void Form::refresh() const {
  for (const auto& refresher : refreshers_) refresher();
}

QWidget* Form::section(const QString& title) {
  auto* label = new QLabel(title.toUpper());
  label->setProperty("role", "section");
  label->setIndent(0);
  return add({}, label);
}

QWidget* Form::add(const QString& label, QWidget* widget, const QString& help) {
  widget->setToolTip(plain_tooltip(help));
  const int row = rowCount();
  if (label.isEmpty()) {
    addWidget(widget, row, 0, 1, 2);
    return widget;
  }
  widget->setObjectName(label);
  widget->setAccessibleName(label);
  auto* name = new QLabel(label);
  name->setBuddy(widget);
  name->setToolTip(widget->toolTip());
  labels_[widget] = name;
  addWidget(name, row, 0);
  addWidget(widget, row, 1);
  return widget;
}

QWidget* Form::add(const QString& label, const std::vector<QWidget*>& widgets, const QString& help) {
  auto* row = new QWidget;
  auto* layout = new QHBoxLayout(row);
  layout->setContentsMargins(0, 0, 0, 0);
  layout->setSpacing(4);
  for (QWidget* widget : widgets) layout->addWidget(widget);
  return add(label, row, help);
}

QWidget* Form::add_parameter(const Parameter& parameter) {
  const auto to_text = [](std::string_view text) { return QString::fromUtf8(text.data(), std::ssize(text)); };
  const QString label = to_text(parameter.label);
  const QString unset_label = to_text(parameter.unset_label);
  QString help = to_text(parameter.help);
  if (!help.isEmpty() && !help.endsWith('?')) help += '.';
  const auto get = parameter.get;
  const auto set = [parameter](const Json& value) { parameter.set(value, parameter.key); };
  if (parameter.type == ParameterType::flag)
    return flag(label, {[get] { return get().get<bool>(); }, set}, help);
  if (parameter.type == ParameterType::text) {
    const ValueBinding<std::string> value([get] { return get().get<std::string>(); }, set);
    return parameter.choices.empty() ? static_cast<QWidget*>(text(label, value, unset_label, help))
                                     : choice(label, value, parameter.choices, help, unset_label);
  }
  if (parameter.type != ParameterType::integer && parameter.type != ParameterType::real)
    throw std::logic_error("the parameter '" + parameter.key +
                           "' has a label, and its type has no simple control");
  constexpr double kMaxTypedNumber = 0x1p40;
  const bool is_real = parameter.type == ParameterType::real;
  const Binding value(
      [get] { return get().get<double>(); },
      [set, is_real](double number) { set(is_real ? Json(number) : Json(std::llround(number))); });
  QWidget* box = number(label, value, std::max(parameter.minimum, -kMaxTypedNumber),
                        std::min(parameter.maximum, kMaxTypedNumber), help, unset_label);
  if (is_real) static_cast<QDoubleSpinBox*>(box)->setDecimals(4);
  return box;
}

QComboBox* Form::choice(const QString& label, const ValueBinding<std::string>& value,
                        const std::vector<std::string>& names, const QString& help,
                        const QString& empty_label) {
  auto* box = new QComboBox;
  box->setSizeAdjustPolicy(QComboBox::AdjustToMinimumContentsLengthWithIcon);
  box->setMaxVisibleItems(24);
  if (!empty_label.isEmpty()) box->addItem(empty_label, "");
  connect(box, &QComboBox::currentIndexChanged, this, [this, box, set = value.set] {
    set(box->currentData().toString().toStdString());
    changed();
  });
  refreshers_.emplace_back([box, get = value.get] {
    const QSignalBlocker quiet(box);
    box->setCurrentIndex(box->findData(QString::fromStdString(get())));
  });
  set_names(box, names);
  add(label, box, help);
  return box;
}

void Form::set_names(QComboBox* choice, const std::vector<std::string>& names) {
  QStringList requested;
  for (const std::string& name : names) requested << QString::fromStdString(name);
  if (choice->property("names").toStringList() != requested) {
    const QSignalBlocker quiet(choice);
    choice->setProperty("names", requested);
    const int retained = choice->count() > 0 && choice->itemData(0).toString().isEmpty() ? 1 : 0;
    choice->model()->removeRows(retained, choice->count() - retained);
    for (const QString& name : requested) choice->addItem(name, name);
  }
  refresh();
}

QLineEdit* Form::text(const QString& label, const ValueBinding<std::string>& value,
                      const QString& placeholder, const QString& help) {
  auto* edit = new QLineEdit(QString::fromStdString(value.get()));
  edit->setPlaceholderText(placeholder);
  connect(edit, &QLineEdit::textEdited, this, [this, set = value.set](const QString& text) {
    set(text.toStdString());
    changed();
  });
  refreshers_.emplace_back([edit, get = value.get] {
    if (const std::string text = get(); edit->text().toStdString() != text)
      edit->setText(QString::fromStdString(text));
  });
  add(label, edit, help);
  return edit;
}

QWidget* Form::flag(const QString& label, const ValueBinding<bool>& value, const QString& help) {
  auto* box = new QCheckBox(label);
  box->setObjectName(label);
  box->setChecked(value.get());
  connect(box, &QCheckBox::clicked, this, [this, set = value.set](bool checked) {
    set(checked);
    changed();
  });
  refreshers_.emplace_back([box, get = value.get] { box->setChecked(get()); });
  return add({}, box, help);
}

QWidget* Form::make_number(Binding value, double minimum, double maximum, const QString& prefix) {
  auto* box = new QDoubleSpinBox;
  box->setDecimals(0);
  box->setRange(minimum, maximum);
  box->setPrefix(prefix);
  box->setObjectName(prefix.trimmed());
  box->setValue(value.get());
  box->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
  box->setMinimumWidth(50);
  connect(box, &QDoubleSpinBox::valueChanged, this, [this, set = value.set](double number) {
    set(number);
    changed();
  });
  refreshers_.emplace_back([box, get = value.get] {
    const QSignalBlocker quiet(box);
    if (box->value() != get()) box->setValue(get());
  });
  return box;
}

QWidget* Form::number(const QString& label, Binding value, double minimum, double maximum,
                      const QString& help, const QString& minimum_label) {
  auto* box = static_cast<QDoubleSpinBox*>(make_number(std::move(value), minimum, maximum));
  box->setSpecialValueText(minimum_label);
  box->setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Fixed);
  return add(label, box, help);
}

QWidget* Form::slider(const QString& label, Binding value, double minimum, double maximum, double step,
                      std::function<QString()> readout, const QString& help) {
  auto* bar = new QSlider(Qt::Horizontal);
  auto* is_visible = new QLabel;
  is_visible->setTextFormat(Qt::PlainText);
  is_visible->setAlignment(Qt::AlignRight | Qt::AlignVCenter);
  is_visible->setMinimumWidth(72);
  bar->setAccessibleName(label);
  bar->setRange(qRound(minimum / step), qRound(maximum / step));
  bar->setPageStep(std::max((bar->maximum() - bar->minimum()) / 12, 1));
  connect(bar, &QSlider::valueChanged, this, [this, step, set = value.set](int position) {
    set(position * step);
    changed();
  });
  refreshers_.emplace_back([bar, is_visible, step, get = value.get, readout = std::move(readout)] {
    const QSignalBlocker quiet(bar);
    if (!bar->isSliderDown())
      bar->setValue(qRound(std::clamp<double>(get() / step, bar->minimum(), bar->maximum())));
    is_visible->setText(readout());
  });
  refreshers_.back()();
  return add(label, {bar, is_visible}, help);
}

QPushButton* Form::make_button(const QString& text, std::function<void()> action) {
  auto* button = new QPushButton(text);
  button->setObjectName(text);
  connect(button, &QPushButton::clicked, this, [this, action = std::move(action)] {
    action();
    changed();
  });
  return button;
}

void Form::set_error(QWidget* field, const QString& message) {
  if (field->accessibleDescription() == message) return;
  field->setAccessibleDescription(message);
  field->setStyleSheet(
      message.isEmpty()
          ? ""
          : QString("QLineEdit { border: 2px solid %1; }").arg(QColor::fromRgba(kFaultColor).name()));
  const QWidget* label = labels_.value(field);
  field->setToolTip(message.isEmpty() && label ? label->toolTip() : plain_tooltip(message));
}

void Form::set_visible(QWidget* row, bool is_visible) {
  row->setVisible(is_visible);
  if (QWidget* label = labels_.value(row)) label->setVisible(is_visible);
}

}  // namespace lanescope
