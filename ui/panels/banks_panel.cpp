#include <QApplication>
#include <QClipboard>
#include <QDoubleSpinBox>
#include <QHeaderView>
#include <QLabel>
#include <QMenu>
#include <QTreeWidget>

#include "core/base/text.hpp"
#include "core/study/banks/banks_study.hpp"
#include "ui/panels/access_list.hpp"
#include "ui/panels/expression_editor.hpp"
#include "ui/panels/panel.hpp"
#include "ui/panels/source_rows.hpp"

namespace lanescope {
namespace {

QString from_utf8(std::string_view text) { return QString::fromUtf8(text.data(), std::ssize(text)); }

bool is_triton_module(std::string_view text) {
  return text.contains("ttg.local_") || text.contains("triton_gpu.local_");
}

class BanksPanel : public Panel {
 public:
  BanksPanel() : Panel(WorkspaceView::banks), editor_(new ExpressionEditor(parameters_.text)) {
    schema = describe_parameters(parameters_);
    takes_text = true;
    header = new QWidget;
    auto* stack = new QVBoxLayout(header);
    stack->setContentsMargins(0, 0, 0, 0);
    stack->addWidget(editor_);
    stack->addWidget(accesses_);
    connect(editor_, &QPlainTextEdit::textChanged, this, [this] {
      const std::string old_text = std::exchange(parameters_.text, editor_->text());
      if (old_text == parameters_.text) return;
      if (is_triton_module(old_text) != is_triton_module(parameters_.text))
        parameters_.module_accesses = is_triton_module(parameters_.text);
      source_rows_.clear_entry();
      parameters_.replacement.clear();
      input_edited();
    });
    add_tile_rows();
    add_picture_rows();
    add_solver_rows();
    for (const BanksExample& example : banks_examples()) {
      examples.push_back(
          {from_utf8(example.title), [this, &example] { load(example.parameters, example.what_to_notice); }});
    }
    show_result({});
  }

  void save(Workspace& workspace) const override {
    workspace.banks = parameters();
    workspace.banks.measure = false;
  }

  void load(const Workspace& workspace) override { load(workspace.banks, ""); }

  Job job() override {
    return [parameters = parameters()](Backend& backend) { return study_banks(parameters, backend); };
  }

  void show_result(const AnalysisResult& analysis) override {
    const auto& source = analysis.get_details<SourceDetails>();
    const auto& details = analysis.get_details<BanksDetails>();
    const bool in_text = analysis.error && analysis.error->span;
    editor_->underline(in_text ? std::vector{*analysis.error->span} : std::vector<Span>());
    accesses_->annotate(details.access_descriptions, details.invalid_access_index.value_or(-1));
    form.set_visible(shape_row_, source.takes_shape || !parameters_.shape.empty());
    source_rows_.show_result(analysis);
    const bool has_operations = source.has_memory_operations;
    form.set_visible(module_row_, has_operations);
    accesses_->setVisible(!has_operations || !parameters_.module_accesses);
    form.set_visible(bytes_row_, source.has_ambiguous_swizzle || parameters_.swizzle_on_bytes);
    form.set_visible(notice_, !notice_->text().isEmpty());
    form.set_visible(baseline_row_, !parameters_.baseline.empty() || !parameters_.replacement.empty());
    is_one_layout_ = details.is_one_layout;
    revert_->setEnabled(details.has_baseline);

    const bool shared = memory_ == "shared";
    const QString failure_reason = from_utf8(details.timing_failure_reason);
    solve_->setEnabled(shared && parameters_.addresses.empty() &&
                       !(has_operations && parameters_.module_accesses));
    measure_->setEnabled(shared && failure_reason.isEmpty());
    measure_note_->setText("Measure is off: " + failure_reason + ".");
    form.set_visible(measure_note_, shared && !failure_reason.isEmpty());
    // A failed measurement must not hold back the prediction after the next edit.
    if (analysis.error) parameters_.measure = false;
    show_candidates(details.candidates);
    if (analysis.error) return;

    selected_access_ = details.access_index;
    selected_instruction_ = details.instruction_index;
    limit(access_box_, std::max<std::int64_t>(std::ssize(details.access_descriptions), 1));
    limit(instruction_box_, details.instruction_count - 1);
    limit(phase_box_, details.phase_count);
    form.refresh();
  }

  /// Until a candidate is applied, the selected one comes first.
  std::vector<Snippet> list_snippets(const AnalysisResult& analysis) const override {
    const std::string& layout = analysis.get_details<BanksDetails>().layout;
    if (candidates_.empty() || chosen().layout == layout) return analysis.snippets;
    std::vector<Snippet> snippets = chosen().source;
    snippets.push_back({"Layout before the fix", layout});
    snippets.push_back(analysis.snippets.back());
    return snippets;
  }

  void show_pinned(const std::optional<Cell>& cell) override {
    if (!cell || !parameters_.baseline.empty() || !parameters_.addresses.empty() ||
        cell->pane != kOverviewPane)
      return;
    parameters_.selected_access = static_cast<int>(cell->column);
    parameters_.selected_instruction = cell->row;
    notify_parameters_changed();
  }

  void open_text(const QString& text) override {
    load({.text = text.toStdString(),
          .element_type = parameters_.element_type,
          .accesses = parameters_.accesses,
          .module_accesses = is_triton_module(text.toStdString())},
         "");
  }

 private:
  BanksParameters parameters() const {
    BanksParameters parameters = parameters_;
    parameters.lenient = true;
    source_rows_.write(parameters);
    parameters.global = memory_ == "global";
    parameters.solve &= !parameters.global;
    parameters.measure &= !parameters.global;
    return parameters;
  }

  void load(const BanksParameters& parameters, std::string_view notice) {
    editor_->replace_text(from_utf8(parameters.text));
    parameters_ = parameters;
    source_rows_.read(parameters);
    memory_ = parameters.global ? "global" : "shared";
    accesses_->rebuild();
    notice_->setText(from_utf8(notice));
    notify_parameters_changed();
  }

  /// The picture returns to the worst instruction, and measurements of the old addresses go.
  void input_edited() {
    parameters_.selected_access = parameters_.selected_phase = -1;
    parameters_.selected_instruction = -1;
    parameters_.measure = false;
    notice_->clear();
    notify_parameters_changed();
  }

  QLabel* add_paragraph() {
    auto* label = new QLabel;
    label->setTextFormat(Qt::PlainText);
    label->setWordWrap(true);
    form.add({}, label);
    return label;
  }

  static void limit(QWidget* box, std::int64_t maximum) {
    const QSignalBlocker quiet(box);
    static_cast<QDoubleSpinBox*>(box)->setMaximum(static_cast<double>(std::max<std::int64_t>(maximum, 0)));
  }

  void add_tile_rows() {
    form.section("Tile");
    notice_ = add_paragraph();
    source_rows_.add_to(form, [this] { input_edited(); });
    module_row_ = add_control("module_accesses");
    bytes_row_ = add_control("swizzle_on_bytes");
    add_control("element_type");
    shape_row_ = add_control("shape");
    form.choice("Memory", memory_, {"shared", "global"},
                "Count banks, or the 32-byte sectors and 128-byte lines of global memory.");
    add_control("addresses");
  }

  void add_picture_rows() {
    form.section("Picture");
    const Binding access([this] { return selected_access_ + 1; },
                         [this](double number) {
                           parameters_.selected_access = selected_access_ = static_cast<int>(number) - 1;
                           parameters_.selected_instruction = -1;
                         });
    const Binding instruction_index([this] { return static_cast<double>(selected_instruction_); },
                                    [this](double number) {
                                      parameters_.selected_access = selected_access_;
                                      parameters_.selected_instruction = selected_instruction_ =
                                          static_cast<std::int64_t>(number);
                                    });
    const Binding phase([this] { return parameters_.selected_phase + 1; },
                        [this](double number) { parameters_.selected_phase = static_cast<int>(number) - 1; });
    access_box_ = form.number("Access", access, 1, 2, "The access to draw. It starts at the worst.");
    instruction_box_ = form.number("Instruction", instruction_index, 0, 1,
                                   "Steps through every warp and every repetition. It starts at the worst.");
    phase_box_ = form.number("Phase", phase, 0, 4,
                             "Steps through the groups of lanes that are served together.", "all");
  }

  void add_solver_rows() {
    form.section("Fix and prove");
    solve_ = form.make_button("Solve", [this] { parameters_.solve = true; });
    solve_->setToolTip(plain_tooltip("Find the layouts that make every access conflict-free."));
    measure_ = form.make_button("Measure", [this] { parameters_.measure = true; });
    measure_->setToolTip(
        plain_tooltip("Run these addresses on the GPU, and show the cycles beside the prediction."));
    form.add({}, {solve_, measure_});
    measure_note_ = add_paragraph();
    measure_note_->setForegroundRole(QPalette::PlaceholderText);

    list_->setObjectName("Candidates");
    list_->setHeaderLabels({"Layout", "Conflict", "Bytes", "TMA"});
    list_->setRootIsDecorated(false);
    list_->header()->setStretchLastSection(false);
    list_->header()->setSectionResizeMode(QHeaderView::ResizeToContents);
    list_->header()->setSectionResizeMode(0, QHeaderView::Stretch);
    connect(list_, &QTreeWidget::itemActivated, this, [this] { apply(); });
    form.add({}, list_);
    auto* copy = new QPushButton("Copy as");
    copy->setObjectName(copy->text());
    copy->setMenu(new QMenu(copy));
    connect(copy->menu(), &QMenu::aboutToShow, this, [this, menu = copy->menu()] {
      menu->clear();
      for (const auto& [language, source] : chosen().source) {
        menu->addAction(from_utf8(language),
                        [text = from_utf8(source)] { QApplication::clipboard()->setText(text); });
      }
    });
    apply_row_ = form.add({}, {form.make_button("Apply", [this] { apply(); }), copy});
    revert_ = form.make_button("Revert", [this] { revert(); });
    baseline_row_ = form.add({}, {revert_, form.make_button("Stop comparing", [this] {
                                    parameters_.baseline.clear();
                                    parameters_.replacement.clear();
                                  })});
  }

  void show_candidates(const std::vector<CandidateSummary>& candidates) {
    form.set_visible(list_, !candidates.empty());
    form.set_visible(apply_row_, !candidates.empty());
    if (std::exchange(candidates_, candidates) == candidates || candidates.empty()) return;
    list_->clear();
    for (const CandidateSummary& candidate : candidates) {
      auto* item = new QTreeWidgetItem(
          list_, {from_utf8(candidate.summary),
                  candidate.is_conflict_free ? "none" : QString("%1-way").arg(candidate.ways),
                  from_utf8(format_integer(candidate.bytes)),
                  candidate.tma_mode == 0 ? "" : QString("%1 B").arg(candidate.tma_mode)});
      item->setToolTip(0, plain_tooltip(from_utf8(candidate.layout)));
      item->setToolTip(3, "The swizzle mode in which TMA and wgmma support it.");
    }
    list_->setCurrentItem(list_->topLevelItem(0));
    list_->setFixedHeight(list_->header()->sizeHint().height() +
                          list_->sizeHintForRow(0) * std::min(list_->topLevelItemCount(), 7) + 6);
  }

  /// @pre there are candidates
  const CandidateSummary& chosen() const { return candidates_.at(std::max(list_->currentIndex().row(), 0)); }

  void apply() {
    if (!is_one_layout_) {
      parameters_.baseline.clear();
      parameters_.replacement = chosen().layout;
      return notify_parameters_changed();
    }
    // One candidate after another is compared with the user's own text, which is the last one typed.
    if (parameters_.baseline.empty() || parameters_.text != applied_text_)
      parameters_.baseline = parameters_.text;
    applied_text_ = chosen().layout;
    // The candidate's text does not name the type, as the old text may have.
    parameters_.element_type = chosen().element_type;
    editor_->replace_text(from_utf8(chosen().layout));
    notify_parameters_changed();
  }

  void revert() {
    parameters_.replacement.clear();
    if (!parameters_.baseline.empty())
      editor_->replace_text(from_utf8(std::exchange(parameters_.baseline, {})));
  }

  BanksParameters parameters_ = Workspace().banks;
  std::string memory_ = "shared";
  int selected_access_ = 0;
  std::int64_t selected_instruction_ = 0;
  std::vector<CandidateSummary> candidates_;
  SourceRows source_rows_;
  std::string applied_text_;
  bool is_one_layout_ = true;

  ExpressionEditor* editor_;
  AccessList* accesses_ = new AccessList(parameters_.accesses, [this] { input_edited(); });
  QTreeWidget* list_ = new QTreeWidget;
  QLabel* notice_ = nullptr;
  QLabel* measure_note_ = nullptr;
  QPushButton* solve_ = nullptr;
  QPushButton* measure_ = nullptr;
  QPushButton* revert_ = nullptr;
  QWidget* module_row_ = nullptr;
  QWidget* bytes_row_ = nullptr;
  QWidget* shape_row_ = nullptr;
  QWidget* access_box_ = nullptr;
  QWidget* instruction_box_ = nullptr;
  QWidget* phase_box_ = nullptr;
  QWidget* apply_row_ = nullptr;
  QWidget* baseline_row_ = nullptr;
};

}  // namespace

Panel* make_banks_panel() { return new BanksPanel; }

}  // namespace lanescope
