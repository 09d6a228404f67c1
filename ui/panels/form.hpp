#pragma once

#include <QComboBox>
#include <QGridLayout>
#include <QHash>
#include <QLineEdit>
#include <QPushButton>
#include <functional>

namespace lanescope {

/// A number that a control reads and writes.
struct Binding {
  std::function<double()> get;
  std::function<void(double)> set;

  Binding(std::function<double()> getter, std::function<void(double)> setter)
      : get(std::move(getter)), set(std::move(setter)) {}

  template <class Number>
  Binding(Number& value)
    requires std::is_arithmetic_v<Number>
      : get([&value] { return static_cast<double>(value); }),
        set([&value](double supplied) { value = static_cast<Number>(supplied); }) {}
};

/// The same for a text or a flag.
template <class T>
struct ValueBinding {
  std::function<T()> get;
  std::function<void(T)> set;

  ValueBinding(std::function<T()> getter, std::function<void(T)> setter)
      : get(std::move(getter)), set(std::move(setter)) {}
  ValueBinding(T& value)
      : get([&value] { return value; }), set([&value](T input) { value = std::move(input); }) {}
};

struct Parameter;

/// Rows of controls that edit a panel's parameters in place, and call `on_change` after each change.
/// The parameters must outlive the form. Labels and help are plain text.
///
/// It is no QFormLayout, which in Qt 6.4 writes past its heap block when it has hidden rows and wrapped text.
class Form : public QGridLayout {
 public:
  Form(QWidget* parent, std::function<void()> on_change);

  QWidget* section(const QString& title);
  /// Any widget, with a label if one is given.
  QWidget* add(const QString& label, QWidget* widget, const QString& help = {});
  /// Widgets side by side.
  QWidget* add(const QString& label, const std::vector<QWidget*>& widgets, const QString& help = {});

  /// The simple control of a parameter's type: a check box, a number, a choice or a line of text.
  QWidget* add_parameter(const Parameter& parameter);
  /// @param empty_label if given, a first choice that stands for ""
  QComboBox* choice(const QString& label, const ValueBinding<std::string>& value,
                    const std::vector<std::string>& names, const QString& help = {},
                    const QString& empty_label = {});
  QLineEdit* text(const QString& label, const ValueBinding<std::string>& value, const QString& placeholder,
                  const QString& help = {});
  QWidget* flag(const QString& label, const ValueBinding<bool>& value, const QString& help = {});
  /// @param minimum_label if given, shown instead of the lowest value
  QWidget* number(const QString& label, Binding value, double minimum, double maximum,
                  const QString& help = {}, const QString& minimum_label = {});
  /// A slider in steps of `step`, with `readout()` beside it.
  QWidget* slider(const QString& label, Binding value, double minimum, double maximum, double step,
                  std::function<QString()> readout, const QString& help = {});
  /// A whole number's box that is not yet in a row.
  QWidget* make_number(Binding value, double minimum, double maximum, const QString& prefix = {});
  /// A button that is not yet in a row. `on_change` follows its action.
  /// A button is hidden or disabled only when a result arrives, so `action` must check what it needs.
  QPushButton* make_button(const QString& text, std::function<void()> action);

  /// Replaces the names of a `choice`, keeping its first choice for "" if it has one.
  void set_names(QComboBox* choice, const std::vector<std::string>& names);
  /// Shows or hides a row with its label.
  void set_visible(QWidget* row, bool is_visible);
  /// Outlines a field in red, with the message as its tooltip; an empty message restores it.
  void set_error(QWidget* field, const QString& message);
  /// Makes the controls show the parameters, after code has changed them.
  void refresh() const;

 private:
  void changed() const;

  std::function<void()> on_change_;
  std::vector<std::function<void()>> refreshers_;
  QHash<QWidget*, QWidget*> labels_;
};

/// A tooltip that shows this text as it is, wrapped.
QString plain_tooltip(const QString& text);

}  // namespace lanescope
