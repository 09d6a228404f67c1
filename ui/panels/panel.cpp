#include "ui/panels/panel.hpp"

#include <QTextStream>

#include "core/base/text.hpp"
#include "core/expr/program.hpp"
#include "core/io/formats.hpp"

namespace lanescope {

Panel::Panel(WorkspaceView view) : form(*new Form(this, [this] { Q_EMIT changed(); })) {
  setWindowTitle(QString::fromStdString(std::string(list_views()[static_cast<std::size_t>(view)].title)));
}

QWidget* Panel::add_control(const std::string& key) {
  keys_with_controls_.insert(key);
  return form.add_parameter(schema.get_parameter(key));
}

void Panel::add_remaining_controls() {
  for (const Parameter& parameter : schema.parameters()) {
    if (!parameter.label.empty() && !keys_with_controls_.contains(parameter.key))
      form.add_parameter(parameter);
  }
}

void Panel::open_file(const QString& path) {
  try {
    const Bytes file = std::make_shared<MappedFile>(to_path(path))->bytes();
    if (file.data.size() > kMaxProgramBytes)
      fail("it is too long to read as text: the limit is {}", format_bytes(kMaxProgramBytes));
    const QString text =
        QTextStream(QByteArray(as_string_view(file).data(), std::ssize(file.data))).readAll();
    if (text.contains(QChar::Null))
      fail("it is not text, which is what the {} view reads", windowTitle().toStdString());
    open_text(text);
  } catch (const Error& error) {
    Q_EMIT failed(QString("cannot open %1: %2").arg(path, error.what()));
  }
}

void Panel::notify_parameters_changed() {
  form.refresh();
  Q_EMIT changed();
}

}  // namespace lanescope
