#pragma once

#include <QPlainTextEdit>

#include "core/report/analysis_result.hpp"
#include "core/study/layout/source_details.hpp"
#include "ui/panels/form.hpp"

namespace lanescope {

/// The rows by which the Layout and Banks views read their text: language, definitions, entry and run-time
/// values.
class SourceRows {
 public:
  /// @param edited called when the user changes the definitions
  void add_to(Form& form, std::function<void()> on_change);

  template <class Parameters>
  void write(Parameters& p) const {
    p.language = language_.empty() ? "auto" : language_;
    p.definitions = list_definitions();
    p.entry = entry_;
    p.unknowns = list_unknowns();
  }

  template <class Parameters>
  void read(const Parameters& p) {
    language_ = p.language == "auto" ? "" : p.language;
    entry_ = p.entry;
    set_values(p.definitions, p.unknowns);
  }

  /// An entry's number means nothing in another text.
  void clear_entry() { entry_.clear(); }
  void show_result(const AnalysisResult& analysis);

 private:
  std::vector<std::string> list_definitions() const;
  std::vector<std::optional<std::int64_t>> list_unknowns() const;
  void set_values(const std::vector<std::string>& definitions,
                  const std::vector<std::optional<std::int64_t>>& unknowns);

  Form* form_ = nullptr;
  std::string language_;
  std::string entry_;
  std::string unknowns_;
  QComboBox* language_box_ = nullptr;
  QComboBox* entry_box_ = nullptr;
  QPlainTextEdit* definitions_ = nullptr;
  QWidget* unknowns_row_ = nullptr;
};

}  // namespace lanescope
