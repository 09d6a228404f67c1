#pragma once

#include <QCheckBox>
#include <QLabel>
#include <QMenu>
#include <QProgressBar>
#include <mutex>
#include <thread>

#include "core/study/quantize/scan.hpp"
#include "ui/panels/panel.hpp"
#include "ui/panels/table_view.hpp"

namespace lanescope {

/// Ranks or verifies a checkpoint's tensors on a thread and a backend of its own, and fills a table as it
/// goes.
class ScanWidget : public QWidget {
 public:
  /// @param chosen called with the row that the user picks
  /// @param edited called when the user changes the choice
  ScanWidget(BackendFactory factory, std::function<void(const Json& row)> chosen,
             std::function<void()> on_change);

  ScanSettings get_settings() const;
  void set_settings(const ScanSettings& requested);
  /// A scan of a single recipe takes this one instead.
  void follow_recipe(const std::string& label);

  /// Stops and forgets any scan of another file. An empty path leaves nothing to scan.
  void set_file(const std::string& file, const OpenOptions& open, BlockAxis axis = BlockAxis::input);
  /// Whether to verify the checkpoint instead of ranking its tensors.
  void set_verifying(bool verifies);
  /// Compares with this original from now on; with none if the path is empty.
  void set_original(const QString& path);
  void start();
  bool is_running() const { return running_; }
  /// The table in the order shown: JSON if the path ends in .json, and otherwise CSV.
  void export_table(const QString& path) const;

  /// As `Panel::check_output`.
  std::function<void(const QString& path)> check_output;

 private:
  /// What the scan's thread leaves for the window to collect.
  struct Mailbox {
    std::mutex mutex;
    ScanProgress progress{Json::array()};
    std::optional<AnalysisResult> analysis;
    std::shared_ptr<Progress> elements = std::make_shared<Progress>();
  };

  void showEvent(QShowEvent* event) override;

  /// Forgets the table, and fills it again if it can be seen.
  void restart();
  void check_only(const std::vector<std::string>& recipes);
  void collect();
  void abandon();
  void export_with_dialog();
  void show_state(const std::string& text, const std::string& details = {});

  BackendFactory factory_;
  std::function<void()> on_change_;
  ScanParameters parameters_;
  /// The last finished scan's data; null if there is none for this file.
  Json data_;
  bool running_ = false;
  bool verifies_ = false;
  std::shared_ptr<Mailbox> mailbox_;
  QTimer* collector_;
  QMenu* recipes_ = new QMenu(this);
  QPushButton* run_ = new QPushButton("Scan");
  QPushButton* recipes_button_ = new QPushButton("Recipes");
  QCheckBox* all_ = new QCheckBox("Norms and biases");
  QPushButton* against_ = new QPushButton;
  QPushButton* export_ = new QPushButton("Export…");
  QAction* cancel_ = nullptr;
  QProgressBar* progress_ = new QProgressBar;
  QLabel* state_ = new QLabel;
  TableView* table_;
  std::jthread worker_;
};

}  // namespace lanescope
