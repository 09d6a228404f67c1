#include <QAbstractItemView>
#include <QDoubleSpinBox>
#include <QFileDialog>
#include <QLabel>
#include <QPlainTextEdit>
#include <QProcess>

#include "core/sass/kernel_file.hpp"
#include "core/study/analyze/kernel_report.hpp"
#include "ui/panels/kernel_code_view.hpp"
#include "ui/panels/panel.hpp"

namespace lanescope {
namespace {

/// As a shell would take them, so that a path may have spaces.
std::vector<std::string> split_arguments(const std::string& text) {
  std::vector<std::string> arguments;
  for (const QString& word : QProcess::splitCommand(QString::fromStdString(text)))
    arguments.push_back(word.toStdString());
  return arguments;
}

std::string join_arguments(const std::vector<std::string>& arguments) {
  QStringList words;
  for (const std::string& argument : arguments) {
    const QString word = QString::fromStdString(argument).replace('"', R"(""")");
    words << (word.contains(' ') ? '"' + word + '"' : word);
  }
  return words.join(' ').toStdString();
}

class AnalyzePanel : public Panel {
 public:
  AnalyzePanel()
      : Panel(WorkspaceView::analyze), code_view_(new KernelCodeView([this](int offset) {
          parameters_.access_offset = offset;
          select_worst_instruction();
          notify_parameters_changed();
        })) {
    schema = describe_parameters(parameters_);
    header = code_view_;
    add_source_controls();
    add_launch_controls();
    add_result_controls();
    show_result({});
  }

  void save(Workspace& workspace) const override {
    workspace.analyze = parameters_;
    workspace.analyze.measure = false;
  }

  void load(const Workspace& workspace) override {
    parameters_ = workspace.analyze;
    argument_text_ = join_arguments(parameters_.arguments);
    notify_parameters_changed();
  }

  Job job() override {
    Job study = [study = study_, parameters = parameters_](Backend& backend) {
      return study->run(parameters, backend);
    };
    parameters_.measure = false;
    return study;
  }

  void show_result(const AnalysisResult& analysis) override {
    const AnalyzeDetails& details = analysis.get_details<AnalyzeDetails>();
    file_name_->setText(
        parameters_.file.empty() ? "none" : to_qstring(std::filesystem::path(parameters_.file).filename()));
    file_name_->setToolTip(plain_tooltip(to_qstring(std::filesystem::path(parameters_.file))));
    show_kernel_choices(details);
    arguments_->setPlaceholderText(details.signature.empty() ? "ptr ptr i32:1024"
                                                             : QString::fromStdString(details.signature));
    // An error, such as one of the compiler in the middle of an edit, leaves the last result in view.
    if (analysis.error) return;
    details_ = details;
    code_view_->show_report(details.report, details.access_offset);
    for (QWidget* row : result_rows_) form.set_visible(row, details.report != nullptr);
    const bool has_fix = details.report && !details.report->analysis.fixes.empty();
    form.set_visible(fix_code_, has_fix);
    if (has_fix)
      fix_code_->setPlainText(
          QString::fromStdString(describe_fix(*details.report, details.report->analysis.fixes[0]).code));
    set_maximum(block_box_, details.report ? details.report->analysis.launch.get_block_count() : 1);
    set_maximum(warp_box_, details.warp_count);
    set_maximum(iteration_box_, details.iteration_count);
    form.refresh();
  }

  void open_file(const QString& path) override {
    parameters_ = {.file = to_absolute_path(path), .compile = parameters_.compile, .launch = 0};
    argument_text_.clear();
    notify_parameters_changed();
  }

  bool accepts_file(const QString& path) const override {
    return sass::is_compiled_kernel_path(to_path(path));
  }

 private:
  void add_source_controls() {
    form.section("Kernel");
    form.add({},
             {form.make_button("Open…", [this] { Q_EMIT browse(); }), form.make_button("Directory…", [this] {
                const QString path =
                    QFileDialog::getExistingDirectory(this, "Open a capture or a Triton cache entry");
                if (!path.isEmpty()) open_file(path);
              })});
    file_name_->setTextFormat(Qt::PlainText);
    file_name_->setMinimumWidth(1);
    form.add("File", file_name_);
    kernel_box_->setSizeAdjustPolicy(QComboBox::AdjustToMinimumContentsLengthWithIcon);
    kernel_box_->setPlaceholderText("choose a kernel");
    kernel_box_->view()->setMinimumWidth(420);
    form.add("Kernel", kernel_box_);
    connect(kernel_box_, &QComboBox::currentIndexChanged, this, [this](int index) {
      if (is_capture_) {
        parameters_ = {.file = parameters_.file, .compile = parameters_.compile, .launch = index};
        argument_text_.clear();
      } else {
        parameters_.kernel = kernel_box_->currentData().toString().toStdString();
      }
      parameters_.access_offset = -1;
      select_worst_instruction();
      notify_parameters_changed();
    });
    add_control("architecture");
    add_control("nvcc_flags");
  }

  void add_launch_controls() {
    form.section("Launch");
    add_control("grid");
    add_control("block");
    add_control("shared_bytes");
    arguments_ = form.text("Arguments",
                           {[this] { return argument_text_; },
                            [this](std::string text) {
                              argument_text_ = std::move(text);
                              parameters_.arguments = split_arguments(argument_text_);
                            }},
                           {},
                           "In the kernel's order: ptr, ptr:/path/data.npy, i32:N, i64:N, f32:X, a struct as "
                           "{ptr,i32:N}, or _ to skip one.");
  }

  void add_result_controls() {
    QWidget* lines = code_view_->get_line_list();
    lines->setFixedHeight(112);
    block_box_ =
        form.make_number(bind_selection(parameters_.block_index, details_.block_index), 0, 0, "block ");
    warp_box_ = form.make_number(bind_selection(parameters_.warp, details_.warp), 0, 0, "warp ");
    iteration_box_ =
        form.make_number(bind_selection(parameters_.iteration, details_.iteration), 0, 0, "iteration ");
    result_rows_ = {
        form.section("Worst lines"), form.add({}, lines),
        form.add({}, {block_box_, warp_box_}, "The warp to draw. Blocks count x first."),
        form.add({},
                 {iteration_box_, form.make_button("Worst", [this] { select_worst_instruction(); }),
                  form.make_button("Measure", [this] { parameters_.measure = true; })},
                 "Step through the warp's executions of the access, go back to the worst one, or time each "
                 "shared access on the GPU.")};
    fix_code_->setReadOnly(true);
    fix_code_->setFont(lines->font());
    fix_code_->setFixedHeight(112);
    fix_code_->setAccessibleName("Fix");
    form.add({}, fix_code_, "The best fix. The Copy menu has all of them.");
  }

  /// Shows what is drawn while the parameter leaves that to the study.
  template <class Number>
  static Binding bind_selection(Number& parameter, const Number& drawn) {
    return {[&parameter, &drawn] { return static_cast<double>(parameter < 0 ? drawn : parameter); },
            [&parameter](double value) { parameter = static_cast<Number>(value); }};
  }

  static void set_maximum(QWidget* box, std::int64_t count) {
    const QSignalBlocker blocker(box);
    static_cast<QDoubleSpinBox*>(box)->setMaximum(static_cast<double>(count - 1));
  }

  void select_worst_instruction() { parameters_.block_index = parameters_.warp = parameters_.iteration = -1; }

  void show_kernel_choices(const AnalyzeDetails& details) {
    const QSignalBlocker blocker(kernel_box_);
    is_capture_ = details.is_capture;
    if (std::exchange(kernel_choices_, details.kernel_choices) != details.kernel_choices) {
      kernel_box_->clear();
      for (const auto& [name, label] : kernel_choices_)
        kernel_box_->addItem(QString::fromStdString(sanitize_text(label)), QString::fromStdString(name));
    }
    const QString name =
        QString::fromStdString(details.report ? details.report->kernel_name : parameters_.kernel);
    kernel_box_->setCurrentIndex(is_capture_                   ? parameters_.launch
                                 : kernel_choices_.size() == 1 ? 0
                                                               : kernel_box_->findData(name));
  }

  AnalyzeParameters parameters_;
  std::string argument_text_;
  /// Only the worker uses it.
  std::shared_ptr<AnalyzeStudy> study_ = std::make_shared<AnalyzeStudy>();
  /// Of the last result that was no error.
  AnalyzeDetails details_;
  std::vector<std::pair<std::string, std::string>> kernel_choices_;
  bool is_capture_ = false;
  KernelCodeView* code_view_;
  QLabel* file_name_ = new QLabel;
  QComboBox* kernel_box_ = new QComboBox;
  QLineEdit* arguments_ = nullptr;
  QPlainTextEdit* fix_code_ = new QPlainTextEdit;
  QWidget* block_box_ = nullptr;
  QWidget* warp_box_ = nullptr;
  QWidget* iteration_box_ = nullptr;
  std::vector<QWidget*> result_rows_;
};

}  // namespace

Panel* make_analyze_panel() { return new AnalyzePanel; }

}  // namespace lanescope
