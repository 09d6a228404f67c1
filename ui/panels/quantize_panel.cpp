#include <QApplication>
#include <QClipboard>
#include <QFileDialog>
#include <QRegularExpression>
#include <QTabBar>

#include "core/sass/kernel_file.hpp"
#include "core/study/quantize/quantize_study.hpp"
#include "ui/panels/scan_widget.hpp"
#include "ui/panels/stepper.hpp"

namespace lanescope {
namespace {

struct Tab {
  const char* title;
  QuantizeView view;
  const char* help;
};

constexpr Tab kTabs[] = {
    {"Errors", QuantizeView::errors,
     "The error of each element, and histograms of values, codes and errors."},
    {"Steps", QuantizeView::steps, "Follow the tensor, and the element that you click, through each stage."},
    {"Causes", QuantizeView::causes, "Error against scale, by row and by column, and the worst elements."},
    {"Recipes", QuantizeView::recipes, "Every recipe on this tensor."},
    {"Casts", QuantizeView::casts, "The elements on which implementations of flexpoint's cast disagree."},
    {"Delayed scaling", QuantizeView::delayed,
     "A sequence, each tensor with the scale recorded from the one before."},
    {"Scan", QuantizeView::errors, "Rank the weights of the checkpoint."},
    {"Verify", QuantizeView::errors,
     "Pass or fail a quantized checkpoint, and name the cause of each failure."}};
constexpr int kVerifyTab = std::size(kTabs) - 1;
constexpr int kScanTab = kVerifyTab - 1;

class QuantizePanel : public Panel {
 public:
  explicit QuantizePanel(const BackendFactory& factory)
      : Panel(WorkspaceView::quantize),
        scan_(new ScanWidget(
            factory, [this](const Json& row) { follow(row); }, [this] { notify_parameters_changed(); })) {
    schema = describe_parameters(parameters_);
    scan_->check_output = [this](const QString& path) { check_output(path); };
    build_header();
    add_source_rows();
    add_recipe_rows();
    add_examples();
    addAction("Paste numbers", QKeySequence::Paste, this,
              [this] { open_text(QApplication::clipboard()->text()); });
    addAction("Flip to the baseline", Qt::Key_B, flip_, &QPushButton::click);
    stop_action_ = addAction("Stop quantizing", Qt::Key_Escape, this, [this] { stop_.request_stop(); });
    connect(qApp, &QApplication::aboutToQuit, this, [this] { stop_.request_stop(); });
    show_result({});
  }

  void save(Workspace& workspace) const override {
    workspace.quantize = parameters_;
    try {
      read_typed(workspace.quantize);
    } catch (const Error&) {
      // Half a number is no input yet.
    }
    workspace.scan = scan_->get_settings();
    workspace.scan.is_visible = tabs_->currentIndex() >= kScanTab;
  }

  void load(const Workspace& workspace) override {
    parameters_ = workspace.quantize;
    take_scale();
    const OpenOptions open = std::exchange(parameters_.source.open, {});
    raw_type_ = open.type ? get_name(*open.type) : "";
    raw_shape_ = open.shape.empty() ? "" : format_shape(open.shape);
    raw_offset_ = open.offset;
    scan_->set_settings(workspace.scan);
    displayed_ = parameters_.settings;
    const QSignalBlocker quiet(tabs_);
    tabs_->setCurrentIndex(!workspace.scan.is_visible ? static_cast<int>(parameters_.view)
                           : workspace.scan.verifies  ? kVerifyTab
                                                      : kScanTab);
    show_rows();
    notify_parameters_changed();
  }

  Job job() override {
    if (stop_.stop_requested()) stop_ = {};
    QuantizeParameters p = parameters_;
    p.stop = stop_.get_token();
    try {
      read_typed(p);
    } catch (const Error& error) {
      return [error](Backend&) { return AnalysisResult{.error = error}; };
    }
    if (const std::string label = recipe_label(p.settings.options); label != recipe_label(displayed_.options))
      scan_->follow_recipe(label);
    scan_->set_file(p.source.file, p.source.open, p.axis);
    stop_action_->setEnabled(!scan_->is_running());
    displayed_ = p.settings;
    return [p, study = study_](Backend& backend) { return study->run(p, backend); };
  }

  void show_result(const AnalysisResult& analysis) override {
    stop_action_->setEnabled(false);
    const auto& details = analysis.get_details<QuantizeDetails>();
    parameters_.tensor = details.tensor_name.value_or(parameters_.tensor);
    if (!details.tensor_names.empty() || parameters_.tensor.empty())
      form.set_names(tensor_box_, details.tensor_names);
    best_shift_ = details.best_scale_shift;
    needs_type_ = !parameters_.source.file.empty() && analysis.error &&
                  (tensor_box_->count() == 0 || details.needs_type);
    stepper_->show_steps(analysis.step_names, static_cast<int>(parameters_.step));
    table_->set_rows(analysis.table_key.empty() ? Json::array() : analysis.data[analysis.table_key]);
    show_rows();
    // A stop that came too late for the study would still stop its picture.
    if (stop_.stop_requested() && !analysis.error) notify_parameters_changed();
  }

  void show_pinned(const std::optional<Cell>& cell) override {
    if (!cell || cell->pane != 0) return;
    parameters_.element = MatrixIndex{cell->row, cell->column};
    if (parameters_.view == QuantizeView::steps) notify_parameters_changed();
  }

  void open_text(const QString& text) override {
    open({.text = std::make_shared<const std::string>(text.left(kMaxTextBytes + 1).toStdString())});
  }

  void open_file(const QString& path) override {
    static const QRegularExpression kNumbers(R"(^[-+.\d\s\[({]+[\s,;])");
    if (!path_exists(path) && path.contains(kNumbers)) return open_text(path);
    open({to_absolute_path(path)});
  }

  bool accepts_file(const QString& path) const override {
    if (sass::is_compiled_kernel_path(to_path(path))) return false;
    return QStringList{"csv", "tsv", "json", "npy", "safetensors", "gguf"}.contains(
               QFileInfo(path).suffix().toLower()) ||
           !is_prose_file(to_path(path));
  }

 private:
  /// Adds the inputs that the controls hold as text.
  void read_typed(QuantizeParameters& p) const {
    if (!raw_type_.empty()) p.source.open = {parse_dtype(raw_type_), parse_shape(raw_shape_), raw_offset_};
    const QString scale = QString::fromStdString(scale_).trimmed();
    if (scale.isEmpty()) return;
    bool is_number = false;
    const double number = scale.toDouble(&is_number);
    if (!is_number) fail("the scale '{}' is not a number", scale_);
    p.settings.options.scale = static_cast<float>(number);
  }

  /// Moves the choice's scale into its text box.
  void take_scale() {
    const std::optional<float> scale = std::exchange(parameters_.settings.options.scale, {});
    scale_ = scale ? fmt::format("{}", *scale) : "";
  }

  void open(QuantizeSource source) {
    source.sample = parameters_.source.sample;
    parameters_.source = std::move(source);
    parameters_.tensor.clear();
    parameters_.element.reset();
    parameters_.valid_extent = {};
    raw_type_.clear();
    // A directory may have other files since it was last open.
    study_ = std::make_shared<QuantizeStudy>();
    scan_->set_file({}, {});
    notify_parameters_changed();
  }

  /// Goes to whatever a table's row names.
  void follow(const Json& row) {
    if (row.contains("row")) {
      Q_EMIT jump_to({0, row.value<std::int64_t>("row", 0), row.value<std::int64_t>("column", 0)});
      return;
    }
    if (row.contains("step")) {
      parameters_.step = row.value("step", 0);
    } else if (const std::string recipe = row.value("recipe", "");
               recipe != kStoredRecipe && !recipe.empty()) {
      parameters_.settings = {with_recipe(parameters_.settings.options, recipe)};
      scale_.clear();
    }
    if (tabs_->currentIndex() >= kScanTab && row.value("kind", "") != "missing")
      parameters_.tensor = row.value("name", row.value("tensor", ""));
    notify_parameters_changed();
  }

  void show_tab(int index) {
    parameters_.view = kTabs[index].view;
    parameters_.step = 0;
    scan_->set_verifying(index == kVerifyTab);
    table_->set_rows(Json::array());
    show_rows();
    notify_parameters_changed();
  }

  bool needs_flexpoint() const {
    return parameters_.view == QuantizeView::casts || parameters_.view == QuantizeView::delayed;
  }

  void show_rows() {
    const QuantizeSource& source = parameters_.source;
    const QuantizeView view = parameters_.view;
    const Recipe& recipe = needs_flexpoint()
                               ? recipes().front()
                               : find_by_name(recipes(), parameters_.settings.options.recipe, "recipe");
    const auto show = [this](const std::vector<QWidget*>& rows, bool is_visible) {
      for (QWidget* row : rows) form.set_visible(row, is_visible);
    };
    file_name_->setText(source.text ? "pasted numbers" : QDir(QString::fromStdString(source.file)).dirName());
    show({file_name_}, !source.is_sample());
    show(sample_rows_, source.is_sample());
    show({tensor_box_}, tensor_box_->count() > 1);
    show(raw_rows_, needs_type_ || !raw_type_.empty());
    show(flexpoint_rows_, recipe.is_flexpoint());
    show(record_rows_, recipe.is_flexpoint() && view == QuantizeView::steps);
    show({best_row_}, recipe.is_flexpoint() && view == QuantizeView::causes);
    show({axis_row_},
         !recipe.is_flexpoint() || view == QuantizeView::recipes || parameters_.axis != BlockAxis::input);
    show({rounding_row_}, recipe.rule >= ScaleRule::mx_floor);
    show({baseline_row_}, view == QuantizeView::errors || view == QuantizeView::recipes);
    show({recipe_box_}, !needs_flexpoint());
    recipe_box_->setToolTip(plain_tooltip(QString::fromStdString(std::string(recipe.description))));
    flip_->setEnabled(parameters_.baseline && !needs_flexpoint());
    pin_->setText(parameters_.baseline ? "Unpin" : "Pin");
    stepper_->setVisible(view == QuantizeView::steps || view == QuantizeView::delayed);
    table_->setFixedHeight(view == QuantizeView::recipes ? 286 : 126);
    table_->setVisible(view != QuantizeView::errors && view != QuantizeView::steps);
    scan_->setVisible(tabs_->currentIndex() >= kScanTab);
  }

  void build_header() {
    for (const Tab& tab : kTabs) tabs_->setTabToolTip(tabs_->addTab(tab.title), tab.help);
    tabs_->setObjectName("studies");
    tabs_->setDrawBase(false);
    tabs_->setExpanding(false);
    tabs_->setStyleSheet(
        "QTabBar::tab { padding: 5px 13px; margin-right: 4px; border-radius: 4px; background: "
        "palette(window); }"
        "QTabBar::tab:selected { background: palette(highlight); color: palette(highlighted-text); }");
    connect(tabs_, &QTabBar::currentChanged, this, &QuantizePanel::show_tab);
    table_->setObjectName("findings");
    header = new QWidget;
    auto* layout = new QVBoxLayout(header);
    layout->setContentsMargins(0, 0, 0, 0);
    layout->setSpacing(8);
    for (QWidget* widget : std::initializer_list<QWidget*>{tabs_, stepper_, table_, scan_})
      layout->addWidget(widget);
  }

  void add_source_rows() {
    form.section("Source");
    std::vector<QWidget*> buttons{
        form.make_button("Open…", [this] { Q_EMIT browse(); }),
        form.make_button("Directory…",
                         [this] {
                           const QString path = QFileDialog::getExistingDirectory(this, "Open a checkpoint");
                           if (!path.isEmpty()) open_file(path);
                         }),
        form.make_button("Paste", [this] { open_text(QApplication::clipboard()->text()); }),
        form.make_button("Synthetic", [this] { open({}); })};
    for (QWidget* button : buttons) button->setMinimumWidth(40);
    form.add({}, buttons);
    file_name_->setTextFormat(Qt::PlainText);
    file_name_->setMinimumWidth(1);
    form.add("Data", file_name_);
    tensor_box_ = form.choice("Tensor", parameters_.tensor, {});
    tensor_box_->view()->setTextElideMode(Qt::ElideMiddle);
    tensor_box_->view()->setMinimumWidth(420);
    std::vector<std::string> types;
    for (auto type = 0; type < static_cast<int>(DType::raw8); ++type)
      types.emplace_back(get_name(static_cast<DType>(type)));
    raw_rows_ = {
        form.choice("Raw type", raw_type_, types, "For a file that does not name its type.", "not given"),
        form.text("Raw shape", raw_shape_, "such as 4096x128"),
        form.number("Raw offset", raw_offset_, 0, 0x1p50, "The bytes before the data.")};

    Sample& sample = parameters_.source.sample;
    const auto size = [this](const QString& label, std::int64_t& value) {
      const Binding exponent([&value] { return std::log2(value); },
                             [&value](double power) { value = std::llround(std::exp2(power)); });
      return form.slider(label, exponent, 2, 13, 1,
                         [&value] { return QString::fromStdString(format_integer(value)); });
    };
    sample_rows_ = {add_control("sample.distribution"), size("Rows", sample.rows),
                    size("Columns", sample.columns), add_control("sample.nonfinite")};
  }

  void add_recipe_rows() {
    QuantizeSettings& settings = parameters_.settings;
    form.section("Recipe");
    recipe_box_ = static_cast<QComboBox*>(add_control("choice.recipe"));
    axis_row_ = add_control("axis");
    rounding_row_ = add_control("choice.scale_rounding");
    flexpoint_rows_ = {
        add_control("choice.format"),
        form.text("Scale", scale_, "the tensor's own", "Flexpoint's expected scale."),
        form.slider(
            "Times", settings.scale_shift, -8, 16, 0.0625,
            [&settings] {
              return "× " +
                     QString::number(std::exp2(settings.scale_shift), 'g', settings.scale_shift > 9 ? 5 : 3);
            },
            "Multiplies the scale. Too small a scale clips, and too large a one flushes to zero."),
        add_control("choice.cast"), add_control("choice.saturate")};
    best_row_ = form.add({}, form.make_button("Use the best scale", [this] {
      scale_.clear();
      parameters_.settings.scale_shift = best_shift_;
    }));
    const auto bind_extent = [this](std::int64_t& extent) {
      auto* box = static_cast<QAbstractSpinBox*>(form.make_number(extent, 0, 0x1p40));
      box->setSpecialValueText("all");
      return box;
    };
    record_rows_ = {
        add_control("tile"),
        form.add("Mask",
                 {bind_extent(parameters_.valid_extent.row), bind_extent(parameters_.valid_extent.column)},
                 "The rows and the columns that count in the checksum and the abs-max.")};
    pin_ = form.make_button("Pin", [this] {
      parameters_.baseline = parameters_.baseline ? std::nullopt : std::optional(displayed_);
    });
    flip_ = form.make_button("Flip", [this] {
      if (!parameters_.baseline) return;
      parameters_.settings = *std::exchange(parameters_.baseline, displayed_);
      take_scale();
    });
    baseline_row_ = form.add("Baseline", {pin_, flip_},
                             "Pin these choices, change them, and flip between the two with B.");
  }

  void add_examples() {
    const auto add = [this](const char* title, const char* distribution, bool nonfinite, const char* recipe,
                            double shift, QuantizeView view) {
      examples.push_back({title, [=, this] {
                            scale_.clear();
                            parameters_.source.sample = {
                                .distribution =
                                    find_by_name(kDistributions, distribution, "distribution").value,
                                .nonfinite = nonfinite};
                            parameters_.settings = {with_recipe({}, recipe), shift};
                            parameters_.baseline.reset();
                            open({});
                            tabs_->setCurrentIndex(static_cast<int>(view));
                          }});
    };
    using enum QuantizeView;
    add("Outlier channels in FP8 (synthetic)", "outlier-channels", false, "flexpoint", 0, errors);
    add("Flexpoint, stage by stage (synthetic)", "gaussian", false, "flexpoint", 0, steps);
    add("A scale four times too small (synthetic)", "heavy-tailed", false, "flexpoint", -2, causes);
    add("One NaN propagates to an MXFP4 block (synthetic)", "gaussian", true, "mxfp4", 0, causes);
    add("Delayed scaling meets a spike (synthetic)", "gaussian", false, "flexpoint", 0, delayed);
  }

  QuantizeParameters parameters_ = Workspace().quantize;
  /// The choice of the last job, with its scale read.
  QuantizeSettings displayed_;
  std::string scale_;
  std::string raw_type_;
  std::string raw_shape_;
  std::int64_t raw_offset_ = 0;
  bool needs_type_ = false;
  double best_shift_ = 0;
  std::stop_source stop_;
  std::shared_ptr<QuantizeStudy> study_ = std::make_shared<QuantizeStudy>();

  ScanWidget* scan_;
  QTabBar* tabs_ = new QTabBar;
  TableView* table_ = new TableView([this](const Json& row) { follow(row); });
  Stepper* stepper_ = new Stepper([this](int step) {
    parameters_.step = step;
    notify_parameters_changed();
  });
  QLabel* file_name_ = new QLabel;
  QAction* stop_action_ = nullptr;
  QComboBox* tensor_box_ = nullptr;
  QComboBox* recipe_box_ = nullptr;
  QPushButton* pin_ = nullptr;
  QPushButton* flip_ = nullptr;
  QWidget* axis_row_ = nullptr;
  QWidget* rounding_row_ = nullptr;
  QWidget* best_row_ = nullptr;
  QWidget* baseline_row_ = nullptr;
  std::vector<QWidget*> sample_rows_;
  std::vector<QWidget*> raw_rows_;
  std::vector<QWidget*> flexpoint_rows_;
  std::vector<QWidget*> record_rows_;
};

}  // namespace

Panel* make_quantize_panel(const BackendFactory& factory) { return new QuantizePanel(factory); }

}  // namespace lanescope
