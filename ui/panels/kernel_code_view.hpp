#pragma once

#include <QSplitter>
#include <functional>
#include <memory>

namespace lanescope {

struct KernelReport;

/// A kernel's source beside its machine code, and a list of its worst lines, each with the excess wavefronts
/// and sectors in its gutter. One selection links the three.
class KernelCodeView : public QSplitter {
 public:
  /// @param on_choose called with the byte offset of the access that the user selects
  explicit KernelCodeView(std::function<void(int offset)> on_choose);

  /// The caller puts it in a layout, which then owns it.
  QWidget* get_line_list() const;

  /// @param report null for none
  void show_report(std::shared_ptr<const KernelReport> report, int selected_offset);

 private:
  class Table;

  void choose_access(std::size_t access_index);
  void show_source_file(int file);

  std::function<void(int)> on_choose_;
  std::shared_ptr<const KernelReport> report_;
  int source_file_ = -1;
  Table* lines_;
  Table* source_;
  Table* instructions_;
};

}  // namespace lanescope
