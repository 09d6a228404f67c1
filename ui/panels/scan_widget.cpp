#include "ui/panels/scan_widget.hpp"

#include <QFileDialog>
#include <QTimer>

#include "core/io/output_file.hpp"
#include "core/numerics/trial.hpp"
#include "core/study/quantize/verify.hpp"

namespace lanescope {

ScanWidget::ScanWidget(BackendFactory factory, std::function<void(const Json&)> chosen,
                       std::function<void()> on_change)
    : factory_(std::move(factory)),
      on_change_(std::move(on_change)),
      collector_(new QTimer(this)),
      table_(new TableView(std::move(chosen))) {
  for (const std::string& label : recipe_labels()) {
    QAction* action = recipes_->addAction(QString::fromStdString(label), this, [this] {
      restart();
      on_change_();
    });
    action->setCheckable(true);
    action->setChecked(label == recipe_label({}));
  }
  recipes_button_->setMenu(recipes_);
  all_->setToolTip("Rank norms, biases and buffers too, which a quantizer would not touch.");
  connect(all_, &QCheckBox::clicked, this, [this] {
    restart();
    on_change_();
  });
  auto* originals = new QMenu(this);
  const auto offer_original = [&](const QString& text, const std::function<QString()>& ask) {
    originals->addAction(text, this, [this, ask] {
      if (const QString path = ask(); !path.isEmpty()) set_original(path);
    });
  };
  offer_original("File…", [this] { return QFileDialog::getOpenFileName(this, "The original"); });
  offer_original("Directory…", [this] { return QFileDialog::getExistingDirectory(this, "The original"); });
  originals->addAction("None", this, [this] { set_original({}); });
  against_->setMenu(originals);
  against_->setText("Original: none");
  against_->setToolTip("Compare a quantized checkpoint with the one that it was made from.");
  run_->setObjectName("Scan");
  table_->setObjectName("scan");
  table_->setFixedHeight(226);
  progress_->setRange(0, 1000);
  progress_->setFixedWidth(140);
  state_->setObjectName("scan state");
  state_->setTextFormat(Qt::PlainText);
  state_->setWordWrap(true);
  state_->setMinimumWidth(1);
  state_->setIndent(6);

  auto* bar = new QHBoxLayout;
  for (QWidget* widget :
       std::initializer_list<QWidget*>{run_, recipes_button_, against_, all_, export_, progress_})
    bar->addWidget(widget);
  bar->addWidget(state_, 1);
  auto* layout = new QVBoxLayout(this);
  layout->setContentsMargins(0, 0, 0, 0);
  layout->addLayout(bar);
  layout->addWidget(table_);

  cancel_ = addAction("Stop the scan", Qt::Key_Escape, this, [this] { worker_.request_stop(); });
  connect(run_, &QPushButton::clicked, this, [this] { running_ ? cancel_->trigger() : start(); });
  connect(export_, &QPushButton::clicked, this, &ScanWidget::export_with_dialog);
  connect(collector_, &QTimer::timeout, this, &ScanWidget::collect);
  abandon();
}

void ScanWidget::set_file(const std::string& file, const OpenOptions& open, BlockAxis axis) {
  if (file == parameters_.file && open == parameters_.open && axis == parameters_.axis) return;
  parameters_.axis = axis;
  parameters_.file = file;
  parameters_.open = open;
  restart();
}

void ScanWidget::set_verifying(bool verifies) {
  if (std::exchange(verifies_, verifies) == verifies) return;
  recipes_button_->setVisible(!verifies);
  all_->setVisible(!verifies);
  restart();
}

void ScanWidget::restart() {
  abandon();
  if (isVisible()) start();
}

ScanSettings ScanWidget::get_settings() const {
  ScanSettings now{.recipes = {},
                   .against = parameters_.against,
                   .verifies = verifies_,
                   .includes_all = all_->isChecked()};
  for (const QAction* action : recipes_->actions()) {
    if (action->isChecked()) now.recipes.push_back(action->text().toStdString());
  }
  return now;
}

void ScanWidget::set_settings(const ScanSettings& requested) {
  set_verifying(requested.verifies);
  if (get_settings() ==
      ScanSettings{false, requested.recipes, requested.against, requested.verifies, requested.includes_all})
    return;
  all_->setChecked(requested.includes_all);
  check_only(requested.recipes);
  set_original(to_qstring(requested.against));
}

void ScanWidget::follow_recipe(const std::string& label) {
  if (const auto now = get_settings().recipes; now.size() != 1 || now[0] == label) return;
  check_only({label});
  if (!verifies_) restart();
}

void ScanWidget::check_only(const std::vector<std::string>& recipes) {
  for (QAction* action : recipes_->actions())
    action->setChecked(std::ranges::contains(recipes, action->text().toStdString()));
}

void ScanWidget::set_original(const QString& path) {
  parameters_.against = to_path(path);
  const QString name =
      path.isEmpty() ? "none" : fontMetrics().elidedText(QFileInfo(path).fileName(), Qt::ElideMiddle, 160);
  against_->setText("Original: " + QString(name).replace('&', "&&"));
  restart();
  on_change_();
}

void ScanWidget::showEvent(QShowEvent* /*event*/) {
  if (!running_ && data_.is_null()) start();
}

void ScanWidget::abandon() {
  worker_.request_stop();
  collector_->stop();
  running_ = false;
  data_ = nullptr;
  table_->set_rows(Json::array());
  show_state(parameters_.file.empty() ? "Open a file, a sharded index or a directory to check its tensors."
                                      : "");
}

void ScanWidget::start() {
  abandon();
  if (parameters_.file.empty()) return;
  parameters_.includes_all = all_->isChecked();
  parameters_.recipes.clear();
  for (const std::string& label : get_settings().recipes)
    parameters_.recipes.push_back(with_recipe({}, label));
  mailbox_ = std::make_shared<Mailbox>();
  // The new thread waits for the old one to stop, so that the window does not.
  worker_ =
      std::jthread([mailbox = mailbox_, parameters = parameters_, factory = factory_, verifies = verifies_,
                    previous = std::move(worker_)](const std::stop_token& stop) mutable {
        previous = {};
        AnalysisResult analysis;
        try {
          std::unique_ptr<Backend> backend;
          const auto post = [&](const ScanProgress& progress) {
            const std::scoped_lock lock(mailbox->mutex);
            Json waiting = std::move(mailbox->progress.rows);
            for (const Json& row : progress.rows) waiting.push_back(row);
            mailbox->progress = progress;
            mailbox->progress.rows = std::move(waiting);
          };
          analysis =
              verifies
                  ? study_verification(
                        {parameters.file, parameters.against, parameters.open, mailbox->elements}, stop)
                  : scan_checkpoint(
                        parameters, [&](double) -> Backend& { return *(backend = factory()); }, post, stop);
        } catch (const std::exception& error) {
          analysis.error = Error(error.what());
        }
        const std::scoped_lock lock(mailbox->mutex);
        mailbox->analysis = std::move(analysis);
      });
  running_ = true;
  progress_->setValue(0);
  collector_->start(100);
  show_state("Starting…");
}

void ScanWidget::collect() {
  std::unique_lock lock(mailbox_->mutex);
  const ScanProgress progress = mailbox_->progress;
  const std::optional<AnalysisResult> analysis = std::move(mailbox_->analysis);
  mailbox_->progress.rows.clear();
  lock.unlock();

  const bool was_empty = table_->model()->rowCount() == 0;
  table_->append_rows(progress.rows);
  if (was_empty) table_->sort_by("sqnr_db");
  const Progress& elements = *mailbox_->elements;
  const double fraction = verifies_ ? static_cast<double>(elements.element_count) /
                                          std::max(static_cast<double>(elements.total_element_count), 1.0)
                                    : progress.fraction;
  progress_->setValue(qRound(fraction * progress_->maximum()));
  if (!analysis) {
    if (progress.tensors > 0)
      show_state(fmt::format("{} of {}", progress.tensors_done, format_count(progress.tensors, "tensor")));
    return;
  }
  collector_->stop();
  running_ = false;
  data_ = analysis->data;
  if (analysis->error) return show_state(analysis->error->what());
  if (verifies_) table_->set_rows(data_[analysis->has_failed_check ? "findings" : "tensors"]);
  std::string skipped;
  for (const Json& row : data_.value("skipped", Json::array())) {
    if (row["notes"] != kAuxiliaryNote)
      skipped += fmt::format(" {}: {}.", row.value("name", ""), row.value("notes", ""));
  }
  show_state(fmt::format("{} {}", analysis->verdict, fmt::join(analysis->notes, " ")), skipped);
}

void ScanWidget::show_state(const std::string& text, const std::string& details) {
  constexpr double kCharacters = 240;
  state_->setText(QString::fromStdString(elided(text + details, 1, kCharacters * kCharacterWidth)));
  state_->setToolTip(plain_tooltip(QString::fromStdString(text + details).left(4000)));
  run_->setText(running_ ? "Stop" : verifies_ ? "Verify" : "Scan");
  run_->setEnabled(!parameters_.file.empty());
  export_->setEnabled(!running_ && table_->model()->rowCount() > 0);
  cancel_->setEnabled(running_);
  progress_->setVisible(running_);
}

void ScanWidget::export_table(const QString& path) const {
  check_output(path);
  Json report = data_;
  const char* key = report.value("passed", true) ? "tensors" : "findings";
  report[key] = table_->rows();
  write_file(to_path(path), path.endsWith(".json", Qt::CaseInsensitive)
                                ? report.dump(2, ' ', false, Json::error_handler_t::replace) + "\n"
                                : table_csv(report[key]));
}

void ScanWidget::export_with_dialog() {
  QFileDialog dialog(this, "Export the scan", "scan", "CSV (*.csv);;JSON (*.json)");
  dialog.setAcceptMode(QFileDialog::AcceptSave);
  dialog.setDefaultSuffix("csv");
  connect(&dialog, &QFileDialog::filterSelected, &dialog,
          [&dialog](const QString& filter) { dialog.setDefaultSuffix(filter.section(' ', 0, 0).toLower()); });
  if (dialog.exec() != QDialog::Accepted) return;
  try {
    export_table(dialog.selectedFiles().front());
    show_state("Saved " + dialog.selectedFiles().front().toStdString());
  } catch (const Error& error) {
    show_state(error.what());
  }
}

}  // namespace lanescope
