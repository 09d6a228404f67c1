#include <QAction>
#include <QFileInfo>

#include "core/study/layout/layout_study.hpp"
#include "ui/panels/atom_dialog.hpp"
#include "ui/panels/expression_editor.hpp"
#include "ui/panels/panel.hpp"
#include "ui/panels/source_rows.hpp"

namespace lanescope {
namespace {

class LayoutPanel : public Panel {
 public:
  LayoutPanel() : Panel(WorkspaceView::layout), editor_(new ExpressionEditor(parameters_.text)) {
    schema = describe_parameters(parameters_);
    header = editor_;
    takes_text = true;
    connect(editor_, &QPlainTextEdit::textChanged, this, [this] {
      if (std::exchange(parameters_.text, editor_->text()) == editor_->text()) return;
      parameters_.swizzle.reset();
      source_rows_.clear_entry();
      notify_parameters_changed();
    });
    add_input_rows();
    add_picture_rows();
    for (const LayoutExample& example : layout_examples()) {
      examples.push_back(
          {QString::fromUtf8(example.title.data(), std::ssize(example.title)),
           [this, example] { open_text(QString::fromUtf8(example.text.data(), std::ssize(example.text))); }});
    }
    auto* atoms = new QAction("Find an atom…", this);
    atoms->setShortcut(Qt::CTRL | Qt::Key_K);
    connect(atoms, &QAction::triggered, this,
            [this] { make_atom_dialog(this, [this](const QString& text) { open_text(text); })->show(); });
    addAction(atoms);
    auto* find = form.make_button(atoms->text(), [atoms] { atoms->trigger(); });
    find->setToolTip("Search the MMA, copy and shared-memory atoms (Ctrl+K).");
    banks_ = form.make_button("Check banks", [this] {
      if (!tile_) return;
      Q_EMIT request_workspace_update([tile = *tile_](Workspace& workspace) {
        workspace.view = WorkspaceView::banks;
        workspace.banks = {
            .text = tile.text, .element_type = tile.element_type, .accesses = workspace.banks.accesses};
      });
    });
    banks_->setToolTip("Count this tile's bank conflicts in the Banks view.");
    form.add({}, {find, banks_});
    show_result({});
  }

  void save(Workspace& workspace) const override { workspace.layout = parameters(); }

  void load(const Workspace& workspace) override {
    editor_->replace_text(QString::fromStdString(workspace.layout.text));
    parameters_ = workspace.layout;
    picture_ = parameters_.picture == "auto" ? "" : parameters_.picture;
    source_rows_.read(parameters_);
    thread_ = parameters_.thread.value_or(-1);
    notify_parameters_changed();
  }

  Job job() override {
    return [parameters = parameters()](Backend& backend) { return study_layout(parameters, backend); };
  }

  void show_result(const AnalysisResult& analysis) override {
    const auto& source = analysis.get_details<SourceDetails>();
    const auto& details = analysis.get_details<LayoutDetails>();
    std::vector<Span> errors = source.error_spans;
    if (analysis.error && analysis.error->span) errors.insert(errors.begin(), *analysis.error->span);
    editor_->underline(errors);
    for (const auto& [query, row] : {std::pair{LayoutQuery::coordinate, coordinate_row_},
                                     {LayoutQuery::thread, thread_row_},
                                     {LayoutQuery::comparison, compare_row_}})
      form.set_error(row, details.query_errors.contains(query)
                              ? QString::fromStdString(details.query_errors.at(query))
                              : QString());

    source_rows_.show_result(analysis);
    form.set_visible(shape_row_, source.takes_shape || !parameters_.shape.empty());
    if (thread_ >= 0) form.set_visible(thread_row_, true);
    swizzle_ = details.swizzle.value_or(swizzle_);
    form.refresh();
    tile_ = details.tile;
    banks_->setEnabled(!analysis.error && tile_);
    if (analysis.error) return;

    const bool has_threads = details.picture_name == "threads";
    form.set_visible(swizzle_row_, details.swizzle.has_value());
    form.set_visible(bytes_row_, source.has_ambiguous_swizzle);
    form.set_visible(compare_row_, details.swizzle.has_value());
    form.set_visible(thread_row_, has_threads || thread_ >= 0);
    form.set_visible(axes_row_, details.rank > 2);
    form.set_visible(slice_row_, details.slice_count > 1);
    std::vector<std::string> pictures = details.picture_names;
    // The choice outlasts a layout that has no such picture, as one that is half typed.
    if (!picture_.empty() && !std::ranges::contains(pictures, picture_)) pictures.push_back(picture_);
    form.set_names(picture_box_, pictures);
    picture_box_->setItemText(0, picture_.empty() && !details.picture_name.empty()
                                     ? QString("auto (%1)").arg(details.picture_name.c_str())
                                     : "auto");
    const std::vector<std::string> colorings = has_threads
                                                   ? std::vector<std::string>{"thread", "warp"}
                                                   : std::vector<std::string>{"bank", "chunk", "offset"};
    // A picture takes its first colouring instead of one that it lacks.
    coloring_box_->setPlaceholderText(colorings[0].c_str());
    form.set_names(coloring_box_, colorings);
  }

  void open_text(const QString& text) override {
    // Questions about the last layout would only be errors on this one.
    parameters_ = {
        .text = parameters_.text, .element_type = parameters_.element_type, .coloring = parameters_.coloring};
    source_rows_.read(parameters_);
    picture_.clear();
    thread_ = -1;
    editor_->replace_text(text);
    notify_parameters_changed();
  }

  bool accepts_file(const QString& path) const override {
    return QStringList{"log", "out", "cu", "cuh", "cpp", "hpp", "h", "py", "mlir", "ttgir", "cute"}.contains(
        QFileInfo(path).suffix().toLower());
  }

 private:
  LayoutParameters parameters() const {
    LayoutParameters parameters = parameters_;
    parameters.lenient = true;
    parameters.picture = picture_.empty() ? "auto" : picture_;
    source_rows_.write(parameters);
    parameters.thread = thread_ >= 0 ? std::optional(thread_) : std::nullopt;
    return parameters;
  }

  void add_input_rows() {
    form.section("Input");
    source_rows_.add_to(form, [this] { notify_parameters_changed(); });
    shape_row_ = add_control("shape");
    add_control("element_type");
    std::vector<QWidget*> boxes;
    for (const int i : {0, 1, 2}) {
      const Binding part([this, i] { return swizzle_.at(i); },
                         [this, i](double value) {
                           swizzle_.at(i) = static_cast<int>(value);
                           parameters_.swizzle = swizzle_;
                         });
      boxes.push_back(form.make_number(part, i == 2 ? -62 : 0, 62, QString("BMS"[i]) + " "));
    }
    swizzle_row_ =
        form.add("Swizzle", boxes,
                 "On element offsets: XOR B bits, from S bits higher, into the bits above the lowest M.");
    bytes_row_ = add_control("swizzle_on_bytes");
  }

  void add_picture_rows() {
    form.section("Picture");
    picture_box_ = form.choice(
        "View", picture_, {},
        "Offsets, an operation with its operands, memory in address order, threads, or the bit matrix.",
        "auto");
    coloring_box_ = static_cast<QComboBox*>(add_control("coloring"));
    axes_row_ = form.add("Axes",
                         {form.make_number(parameters_.row_mode, 0, 255, "↓ "),
                          form.make_number(parameters_.column_mode, 0, 255, "→ ")},
                         "The modes that run down and across.");
    slice_row_ = add_control("slice");
    thread_row_ = form.number("Thread", thread_, -1, 1 << 22, "Show only what this thread holds.", "all");
    coordinate_row_ = add_control("coordinate");
    compare_row_ = add_control("compare_with");
  }

  LayoutParameters parameters_;
  SourceRows source_rows_;
  std::string picture_;
  std::array<int, 3> swizzle_{};
  std::int64_t thread_ = -1;

  std::optional<LayoutDetails::MemoryTile> tile_;

  ExpressionEditor* editor_;
  QPushButton* banks_ = nullptr;
  QComboBox* picture_box_ = nullptr;
  QComboBox* coloring_box_ = nullptr;
  QWidget* shape_row_ = nullptr;
  QWidget* swizzle_row_ = nullptr;
  QWidget* bytes_row_ = nullptr;
  QWidget* axes_row_ = nullptr;
  QWidget* slice_row_ = nullptr;
  QWidget* thread_row_ = nullptr;
  QWidget* coordinate_row_ = nullptr;
  QWidget* compare_row_ = nullptr;
};

}  // namespace

Panel* make_layout_panel() { return new LayoutPanel; }

}  // namespace lanescope
