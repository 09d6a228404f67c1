#include <QFileDialog>
#include <QFileInfo>
#include <QLabel>

#include "core/io/output_file.hpp"
#include "core/study/routing/routing_study.hpp"
#include "ui/panels/panel.hpp"

namespace lanescope {
namespace {

class RoutingPanel : public Panel {
 public:
  RoutingPanel() : Panel(WorkspaceView::routing) {
    schema = describe_parameters(parameters_);
    add_source_rows();
    add_token_rows();
    form.section("Load");
    add_control("ranks");
    add_control("tile");
    add_control("sorted");
    add_rebalance_rows();
    for (const auto& [title, sample] : {std::pair{"Skewed routing (synthetic)", SyntheticRouting{}},
                                        {"Balanced routing (synthetic)", {1 << 16, 128, 4, 0}},
                                        {"A few tokens, bit by bit (synthetic)", {32, 32, 2, 0.8}}}) {
      examples.push_back({title, [this, chosen = sample] {
                            parameters_.source.sample = chosen;
                            open_file({});
                          }});
    }
    show_result({});
  }

  bool accepts_file(const QString& path) const override { return is_routing_file(to_path(path)); }

  void save(Workspace& workspace) const override {
    workspace.routing = parameters();
    std::int64_t& layer = workspace.routing.source.options.layer;
    layer = std::max<std::int64_t>(layer, 0);
  }

  void load(const Workspace& workspace) override {
    parameters_ = workspace.routing;
    ranged_ = range_key();
    notify_parameters_changed();
  }

  Job job() override {
    return [parameters = parameters(), study = study_](Backend& backend) {
      return study->run(parameters, backend);
    };
  }

  void show_result(const AnalysisResult& analysis) override {
    const bool has_file = !parameters_.source.file.empty();
    const auto& details = analysis.get_details<RoutingDetails>();
    file_tokens_ = details.token_count.value_or(file_tokens_);
    const std::vector<std::string>& tensors = details.tensor_names;
    form.set_names(tensor_box_, tensors);
    file_name_->setText(has_file ? QFileInfo(QString::fromStdString(parameters_.source.file)).fileName()
                                 : "synthetic sample");
    for (QWidget* row : file_rows_) form.set_visible(row, has_file);
    for (QWidget* row : sample_rows_) form.set_visible(row, !has_file);
    for (QWidget* row : token_rows_) form.set_visible(row, tokens() > 0);
    // Ids have their own top-k, which is their width.
    const RoutingOptions& options = parameters_.source.options;
    const bool needs_shape = has_file && (options.layer_count > 0 || (analysis.error && !details.kind));
    form.set_visible(top_k_row_, needs_shape || (has_file && details.kind.value_or(RoutingKind::logits) ==
                                                                 RoutingKind::logits));
    form.set_visible(layer_count_row_, needs_shape);
    for (QWidget* row : rebalance_rows_) form.set_visible(row, parameters_.rebalances);
    placement_text_ = analysis.error ? "" : details.placement_json;
    export_button_->setEnabled(!placement_text_.empty());
    layer_pane_ = details.layer_pane;
    if (options.layer == kFirstActiveLayer && details.layer_index) {
      parameters_.source.options.layer = *details.layer_index;
      form.refresh();
    }
    form.set_visible(tensor_box_, tensors.size() > 1);
    form.set_visible(layer_row_,
                     has_file && (details.layer_count > 1 || parameters_.source.options.layer > 0));
  }

  void show_pinned(const std::optional<Cell>& cell) override {
    if (!cell || cell->pane != layer_pane_ || cell->row == parameters_.source.options.layer) return;
    parameters_.source.options.layer = cell->row;
    notify_parameters_changed();
  }

  void open_file(const QString& path) override {
    RoutingSource& source = parameters_.source;
    source = {to_absolute_path(path), "", {.layer = path.isEmpty() ? 0 : kFirstActiveLayer}, source.sample};
    ranged_ = {};
    notify_parameters_changed();
  }

 private:
  std::int64_t tokens() const {
    return parameters_.source.file.empty() ? parameters_.source.sample.tokens : file_tokens_;
  }

  /// What decides how many tokens there are. A range holds only for the data that it was chosen on.
  std::tuple<std::string, RoutingKind, std::int64_t> range_key() const {
    return {parameters_.source.tensor, parameters_.source.options.kind, parameters_.source.sample.tokens};
  }

  RoutingParameters parameters() const {
    RoutingParameters parameters = parameters_;
    if (ranged_ != range_key()) parameters.first_token = parameters.tokens = 0;
    return parameters;
  }

  IndexRange range() const {
    const RoutingParameters now = parameters();
    return {now.first_token, now.tokens == 0 ? tokens() : now.first_token + now.tokens};
  }

  void add_rebalance_rows() {
    form.section("Placement");
    add_control("rebalance");
    export_button_ = form.make_button("Export for SGLang…", [this] { export_placement(); });
    rebalance_rows_ = {add_control("redundant"), add_control("nodes"), add_control("groups"),
                       form.add({}, export_button_)};
  }

  void export_placement() {
    const std::string text = placement_text_;
    if (text.empty()) return;
    const QString path =
        QFileDialog::getSaveFileName(this, "Export the placement", "placement.json", "JSON (*.json)");
    if (path.isEmpty()) return;
    try {
      check_output(path);
      write_file(to_path(path), text);
    } catch (const Error& error) {
      Q_EMIT failed(QString::fromStdString(error.what()));
    }
  }

  void add_token_rows() {
    const auto bound = [this](const QString& label, bool is_end) {
      const auto total = [this] { return static_cast<double>(std::max<std::int64_t>(tokens(), 1)); };
      const Binding fraction(
          [=, this] { return static_cast<double>(is_end ? range().end : range().begin) / total(); },
          [=, this](double new_value) {
            const std::int64_t token = std::llround(new_value * total());
            IndexRange valid_range = range();
            if (is_end) valid_range.end = std::max(token, valid_range.begin + 1);
            if (!is_end) valid_range.begin = std::max<std::int64_t>(std::min(token, valid_range.end - 1), 0);
            parameters_.first_token = valid_range.begin;
            parameters_.tokens = valid_range.end == tokens() ? 0 : valid_range.size();
            ranged_ = range_key();
          });
      return form.slider(
          label, fraction, 0, 1, 0.001,
          [=, this] {
            return QString::fromStdString(format_integer(is_end ? range().end - 1 : range().begin));
          },
          "Only the tokens in this range count.");
    };
    form.section("Tokens");
    token_rows_ = {bound("From", false), bound("To", true), add_control("block")};
  }

  void add_source_rows() {
    RoutingSource& source = parameters_.source;
    form.section("Source");
    form.add({}, {form.make_button("Open…", [this] { Q_EMIT browse(); }),
                  form.make_button("Directory…",
                                   [this] {
                                     const QString path =
                                         QFileDialog::getExistingDirectory(this, "Open a directory of dumps");
                                     if (!path.isEmpty()) open_file(path);
                                   }),
                  form.make_button("Synthetic", [this] { open_file({}); })});
    file_name_->setTextFormat(Qt::PlainText);
    file_name_->setMinimumWidth(1);
    form.add("Data", file_name_);
    tensor_box_ = form.choice("Tensor", source.tensor, {}, {}, "the whole dump");
    file_rows_ = {add_control("kind"), add_control("experts"), add_control("layer_major")};
    top_k_row_ = add_control("top_k");
    layer_count_row_ = add_control("layers");
    layer_row_ = add_control("layer");

    SyntheticRouting& sample = source.sample;
    const auto size = [this](const QString& label, std::int64_t& value, int minimum, int maximum) {
      const Binding exponent([&value] { return std::log2(value); },
                             [&value](double power) { value = std::llround(std::exp2(power)); });
      return form.slider(label, exponent, minimum, maximum, 1,
                         [&value] { return QString::fromStdString(format_integer(value)); });
    };
    sample_rows_ = {
        size("Tokens", sample.tokens, 3, 22), size("Experts", sample.experts, 3, 10),
        form.slider("Top-k", sample.top_k, 1, 8, 1, [&sample] { return QString::number(sample.top_k); }),
        form.slider(
            "Skew", sample.skew, 0, 2, 0.01, [&sample] { return QString::number(sample.skew, 'f', 2); },
            "The n-th most popular expert is drawn in proportion to n to the power of minus the skew.")};
  }

  RoutingParameters parameters_ = Workspace().routing;
  std::tuple<std::string, RoutingKind, std::int64_t> ranged_;
  std::int64_t file_tokens_ = 0;
  std::optional<int> layer_pane_;
  std::string placement_text_;
  std::shared_ptr<RoutingStudy> study_ = std::make_shared<RoutingStudy>();

  QLabel* file_name_ = new QLabel;
  QComboBox* tensor_box_ = nullptr;
  QWidget* top_k_row_ = nullptr;
  QWidget* layer_row_ = nullptr;
  QWidget* layer_count_row_ = nullptr;
  QPushButton* export_button_ = nullptr;
  std::vector<QWidget*> rebalance_rows_;
  std::vector<QWidget*> file_rows_;
  std::vector<QWidget*> sample_rows_;
  std::vector<QWidget*> token_rows_;
};

}  // namespace

Panel* make_routing_panel() { return new RoutingPanel; }

}  // namespace lanescope
