#pragma once

#include <QLabel>
#include <QVBoxLayout>
#include <functional>

namespace lanescope {

/// A row for each access: its instruction, and its thread-value layout. It edits the texts in place.
class AccessList : public QWidget {
 public:
  /// The texts must outlive the list.
  AccessList(std::vector<std::string>& accesses, std::function<void()> on_change);

  /// After code has changed the texts.
  void rebuild();
  /// Says how each access was read, and marks the one that could not be.
  void annotate(const std::vector<std::string>& descriptions, int faulty);

 private:
  QWidget* make_row(std::size_t number);

  std::vector<std::string>& accesses_;
  std::function<void()> on_change_;
  QVBoxLayout* rows_ = new QVBoxLayout(this);
  std::vector<QLabel*> notes_;
};

}  // namespace lanescope
