#include "ui/panels/kernel_code_view.hpp"

#include <QHeaderView>
#include <QTableView>

#include "core/study/analyze/kernel_report.hpp"
#include "ui/panels/form.hpp"

namespace lanescope {

struct CodeRow {
  std::string position;
  std::string text;
  /// Null if it has no access.
  const AccessTotals* totals = nullptr;
  std::string tooltip;
};

/// Makes each row when it is shown, as a listing has tens of thousands.
class CodeModel : public QAbstractTableModel {
 public:
  enum Column : std::uint8_t { wavefronts, sectors, position, text, column_count };

  using QAbstractTableModel::QAbstractTableModel;

  void reset(const QString& title, std::size_t row_count, std::int64_t max_excess,
             std::function<CodeRow(int)> make_row) {
    beginResetModel();
    title_ = title;
    row_count_ = static_cast<int>(row_count);
    max_excess_ = max_excess;
    make_row_ = std::move(make_row);
    endResetModel();
  }

  int rowCount(const QModelIndex& /*parent*/) const override { return row_count_; }
  int columnCount(const QModelIndex& /*parent*/) const override { return column_count; }

  QVariant data(const QModelIndex& index, int role) const override {
    const int column = index.column();
    if (role == Qt::TextAlignmentRole) return get_alignment(column);
    if (role != Qt::DisplayRole && role != Qt::BackgroundRole && role != Qt::ToolTipRole) return {};
    const CodeRow row = make_row_(index.row());
    if (role == Qt::ToolTipRole)
      return row.totals ? plain_tooltip(QString::fromStdString(describe_totals(row))) : QVariant();
    if (column >= position) {
      return role == Qt::DisplayRole
                 ? QString::fromStdString(sanitize_text(column == text ? row.text : row.position, "\t"))
                       .replace('\t', "  ")
                 : QVariant();
    }
    if (!row.totals || (column == wavefronts ? row.totals->shared_count : row.totals->global_count) == 0)
      return {};
    const std::int64_t excess =
        column == wavefronts ? row.totals->get_excess_wavefronts() : row.totals->get_excess_sectors();
    if (role == Qt::DisplayRole) {
      const int unknown_count = column == wavefronts
                                    ? row.totals->unknown_shared_count
                                    : row.totals->unknown_count - row.totals->unknown_shared_count;
      return excess == 0 && unknown_count > 0 ? "?" : QString::fromStdString(format_integer(excess));
    }
    if (excess == 0) return {};
    return QColor::fromRgba(with_alpha(
        kFaultColor, 0.12 + 0.45 * static_cast<double>(excess) / static_cast<double>(max_excess_)));
  }

  QVariant headerData(int section, Qt::Orientation /*orientation*/, int role) const override {
    if (role == Qt::TextAlignmentRole) return get_alignment(section);
    if (role == Qt::DisplayRole) return QStringList{"+Wavefronts", "+Sectors", "", title_}.value(section);
    if (role == Qt::ToolTipRole && section < position)
      return plain_tooltip("The excess over the ideal, in the whole launch. ? depends on data.");
    return {};
  }

 private:
  static int get_alignment(int column) {
    return ((column == text ? Qt::AlignLeft : Qt::AlignRight) | Qt::AlignVCenter).toInt();
  }

  static std::string describe_totals(const CodeRow& row) {
    if (!row.tooltip.empty()) return row.tooltip;
    return fmt::format("{} wavefronts (ideal: {}), {} sectors (ideal: {}).",
                       format_integer(row.totals->wavefronts), format_integer(row.totals->ideal_wavefronts),
                       format_integer(row.totals->sectors), format_integer(row.totals->ideal_sectors));
  }

  QString title_;
  int row_count_ = 0;
  std::int64_t max_excess_ = 0;
  std::function<CodeRow(int)> make_row_;
};

namespace {

const LineRow* find_line_row(const KernelReport& report, sass::SourceLine source) {
  const auto found = std::ranges::find(report.lines, source, &LineRow::source);
  return found == report.lines.end() ? nullptr : &*found;
}

const AccessRow* find_instruction_access(const KernelReport& report, std::size_t instruction_index) {
  const auto found =
      std::ranges::lower_bound(report.accesses, instruction_index, {}, &AccessRow::instruction_index);
  return found == report.accesses.end() || found->instruction_index != instruction_index ? nullptr : &*found;
}

std::int64_t find_max_excess(const KernelReport& report) {
  std::int64_t maximum = 1;
  for (const LineRow& line : report.lines)
    maximum = std::max({maximum, line.totals.get_excess_wavefronts(), line.totals.get_excess_sectors()});
  return maximum;
}

}  // namespace

class KernelCodeView::Table : public QTableView {
 public:
  Table(const QString& name, const std::function<void(int row)>& on_select) : rows(new CodeModel(this)) {
    setObjectName(name);
    setAccessibleName(name);
    setModel(rows);
    QFont monospace("DejaVu Sans Mono");
    monospace.setPixelSize(11);
    setFont(monospace);
    verticalHeader()->hide();
    verticalHeader()->setMinimumSectionSize(14);
    verticalHeader()->setDefaultSectionSize(17);
    horizontalHeader()->setHighlightSections(false);
    horizontalHeader()->setMinimumSectionSize(0);
    horizontalHeader()->setStretchLastSection(true);
    setSelectionBehavior(SelectRows);
    setSelectionMode(SingleSelection);
    setHorizontalScrollMode(ScrollPerPixel);
    setShowGrid(false);
    setWordWrap(false);
    setTabKeyNavigation(false);
    connect(selectionModel(), &QItemSelectionModel::selectionChanged, this,
            [this, on_select](const QItemSelection& selection) {
              if (!is_following_ && !selection.isEmpty()) on_select(selection.indexes().front().row());
            });
  }

  void show_rows(const KernelReport& report, const QString& title, std::size_t count,
                 const QString& widest_position, std::function<CodeRow(int)> make_row) {
    const std::int64_t max_excess = find_max_excess(report);
    rows->reset(title, count, max_excess, std::move(make_row));
    const auto measure = [&](const QString& text) { return fontMetrics().horizontalAdvance(text) + 12; };
    const int number_width = measure(QString::fromStdString(format_integer(max_excess)));
    setColumnWidth(CodeModel::wavefronts, std::max(number_width, measure("+Wavefronts")));
    setColumnWidth(CodeModel::sectors, std::max(number_width, measure("+Sectors")));
    setColumnWidth(CodeModel::position, widest_position.isEmpty() ? 4 : measure(widest_position));
    setColumnHidden(CodeModel::wavefronts, report.totals.shared_count == 0);
    setColumnHidden(CodeModel::sectors, report.totals.global_count == 0);
  }

  /// Selects a row without calling `on_select`. A table that the user is working in does not scroll.
  void follow(std::ptrdiff_t row) {
    const QModelIndex index = rows->index(static_cast<int>(row), CodeModel::position);
    if (currentIndex().row() == row) return;
    is_following_ = true;
    setCurrentIndex(index);
    is_following_ = false;
    scrollTo(index, hasFocus() ? EnsureVisible : PositionAtCenter);
  }

  CodeModel* const rows;

 private:
  bool is_following_ = false;
};

KernelCodeView::KernelCodeView(std::function<void(int)> on_choose)
    : on_choose_(std::move(on_choose)),
      lines_(new Table("Worst lines", [this](int row) { choose_access(report_->lines[row].accesses[0]); })),
      source_(new Table("Source",
                        [this](int row) {
                          if (const LineRow* line = find_line_row(*report_, {source_file_, row + 1}))
                            choose_access(line->accesses[0]);
                        })),
      instructions_(new Table("SASS", [this](int row) {
        if (const AccessRow* access = find_instruction_access(*report_, row))
          return choose_access(access - report_->accesses.data());
        const sass::SourceLine source = report_->analysis.listing->instructions[row].source;
        show_source_file(source.file);
        source_->follow(source.line - 1);
      })) {
  addWidget(source_);
  addWidget(instructions_);
  setChildrenCollapsible(false);
  setSizes({580, 420});
  setFixedHeight(0);
}

QWidget* KernelCodeView::get_line_list() const { return lines_; }

void KernelCodeView::choose_access(std::size_t access_index) {
  on_choose_(static_cast<int>(report_->get_instruction(report_->accesses[access_index]).offset));
}

void KernelCodeView::show_source_file(int file) {
  if (std::exchange(source_file_, file) == file || file < 0) return;
  const std::vector<std::string>& lines = report_->source_lines[file];
  const QString name = QString::fromStdString(report_->source_paths[file].filename());
  source_->show_rows(*report_, lines.empty() ? name + " cannot be read" : name, lines.size(),
                     QString::number(lines.size()), [report = report_, file](int row) {
                       const LineRow* line = find_line_row(*report, {file, row + 1});
                       return CodeRow{std::to_string(row + 1), report->source_lines[file][row],
                                      line ? &line->totals : nullptr};
                     });
}

void KernelCodeView::show_report(std::shared_ptr<const KernelReport> report, int selected_offset) {
  constexpr double kWindowFraction = 0.34;
  setFixedHeight(report ? qRound(window()->height() * kWindowFraction) : 0);
  if (std::exchange(report_, report) != report) {
    for (Table* table : {lines_, source_, instructions_}) table->rows->reset({}, 0, 0, {});
    source_file_ = -1;
    if (!report) return;
    source_->setVisible(!report->source_paths.empty());
    lines_->show_rows(*report, "Line", report->lines.size(), "", [report](int row) {
      const LineRow& line = report->lines[row];
      const std::size_t index = report->accesses[line.accesses[0]].instruction_index;
      return CodeRow{"", report->analysis.listing->format_location(index), &line.totals};
    });
    instructions_->show_rows(
        *report, "SASS", report->analysis.listing->instructions.size(), "00000", [report](int row) {
          const sass::MachineInstruction& instruction = report->analysis.listing->instructions[row];
          const AccessRow* access = find_instruction_access(*report, row);
          return CodeRow{fmt::format("{:04x}", instruction.offset), instruction.format(),
                         access ? &access->totals : nullptr,
                         access && !access->unknown_reason.empty()
                             ? "Not counted, as " + access->unknown_reason + "."
                             : ""};
        });
  }
  for (std::size_t index = 0; report && index < report->lines.size(); ++index) {
    for (const std::size_t access_index : report->lines[index].accesses) {
      const AccessRow& access = report->accesses[access_index];
      const sass::MachineInstruction& instruction = report->get_instruction(access);
      if (std::cmp_not_equal(instruction.offset, selected_offset)) continue;
      show_source_file(instruction.source.file);
      lines_->follow(static_cast<std::ptrdiff_t>(index));
      source_->follow(instruction.source.line - 1);
      instructions_->follow(static_cast<std::ptrdiff_t>(access.instruction_index));
    }
  }
}

}  // namespace lanescope
