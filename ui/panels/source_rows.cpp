#include "ui/panels/source_rows.hpp"

#include <QAbstractItemView>
#include <QRegularExpression>

#include "core/expr/language.hpp"

namespace lanescope {

void SourceRows::add_to(Form& form, std::function<void()> on_change) {
  form_ = &form;
  language_box_ = form.choice("Language", language_, get_names(std::span(kLanguages).subspan(1)),
                              "The rules that the text is read by.", "auto");
  entry_box_ = form.choice("Show", entry_, {}, "Which of the layouts in the text.", "the last");
  entry_box_->view()->setMinimumWidth(560);
  definitions_ = new QPlainTextEdit;
  definitions_->setPlaceholderText("NAME=VALUE, one a line");
  definitions_->setTabChangesFocus(true);
  definitions_->setLineWrapMode(QPlainTextEdit::NoWrap);
  definitions_->setFixedHeight(4 * definitions_->fontMetrics().lineSpacing() + 14);
  definitions_->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
  form.add("Defines", definitions_,
           "Values for template parameters, arguments, macros and other names that the source leaves open.");
  QObject::connect(definitions_, &QPlainTextEdit::textChanged, definitions_, std::move(on_change));
  unknowns_row_ =
      form.text("Values of ?", unknowns_, "128, 64", "The values of the text's run-time integers, in order.");
}

std::vector<std::string> SourceRows::list_definitions() const {
  std::vector<std::string> definitions;
  for (const QString& line : definitions_->toPlainText().split('\n')) {
    if (!line.trimmed().isEmpty()) definitions.push_back(line.toStdString());
  }
  return definitions;
}

std::vector<std::optional<std::int64_t>> SourceRows::list_unknowns() const {
  std::vector<std::optional<std::int64_t>> unknowns;
  for (const QString& word :
       QString::fromStdString(unknowns_).split(QRegularExpression("[,;\\s]+"), Qt::SkipEmptyParts)) {
    bool is_number = false;
    const std::int64_t number = word.toLongLong(&is_number);
    unknowns.push_back(is_number ? std::optional(number) : std::nullopt);
  }
  return unknowns;
}

void SourceRows::set_values(const std::vector<std::string>& definitions,
                            const std::vector<std::optional<std::int64_t>>& unknowns) {
  QStringList words;
  for (const auto& value : unknowns) words << (value ? QString::number(*value) : "?");
  unknowns_ = words.join(", ").toStdString();
  const QSignalBlocker blocker(definitions_);
  if (definitions != list_definitions())
    definitions_->setPlainText(QString::fromStdString(fmt::format("{}", fmt::join(definitions, "\n"))));
}

void SourceRows::show_result(const AnalysisResult& analysis) {
  const auto& source = analysis.get_details<SourceDetails>();
  const std::vector<SourceDetails::Result>& entries = source.results;
  std::vector<std::string> numbers;
  for (std::size_t i = 0; i < entries.size(); ++i) numbers.push_back(std::to_string(i + 1));
  // A name from a workspace stays a choice.
  if (!entry_.empty() && !std::ranges::contains(numbers, entry_)) numbers.push_back(entry_);
  form_->set_names(entry_box_, numbers);
  for (std::size_t i = 0; i < entries.size(); ++i) {
    const SourceDetails::Result& entry = entries[i];
    const std::string line = entry.line > 0 ? fmt::format("{}: ", entry.line) : "";
    entry_box_->setItemText(
        static_cast<int>(i + 1),
        QString::fromStdString(line + entry.excerpt + (entry.has_error ? "  (unknown)" : "")));
  }
  form_->set_visible(entry_box_, numbers.size() > 1);
  form_->set_visible(unknowns_row_, source.unknown_count > 0);
  form_->set_visible(definitions_, source.takes_definitions || !definitions_->document()->isEmpty());
  language_box_->setItemText(0, language_.empty() && !source.language.empty()
                                    ? QString("auto (%1)").arg(source.language.c_str())
                                    : "auto");
}

}  // namespace lanescope
