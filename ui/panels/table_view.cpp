#include "ui/panels/table_view.hpp"

#include <QHeaderView>

#include "ui/panels/form.hpp"

namespace lanescope {

class TableView::Model : public QAbstractTableModel {
 public:
  using QAbstractTableModel::QAbstractTableModel;

  Json rows = Json::array();
  std::vector<std::string> keys;

  void reset(const Json& fresh) {
    beginResetModel();
    rows = fresh;
    keys.clear();
    if (!rows.empty()) {
      for (const auto& item : rows.front().items()) keys.push_back(item.key());
    }
    endResetModel();
  }

  void append(const Json& more) {
    beginInsertRows({}, rowCount({}), rowCount({}) + static_cast<int>(more.size()) - 1);
    for (const Json& row : more) rows.push_back(row);
    endInsertRows();
  }

  int rowCount(const QModelIndex& parent) const override {
    return parent.isValid() ? 0 : static_cast<int>(rows.size());
  }
  int columnCount(const QModelIndex& parent) const override {
    return parent.isValid() ? 0 : static_cast<int>(keys.size());
  }

  QVariant data(const QModelIndex& index, int role) const override {
    const std::string& key = keys[index.column()];
    const Json& value = rows[index.row()].at(key);
    const std::optional<double> number = sort_number(key, value);
    if (role == Qt::TextAlignmentRole) return alignment(key);
    if (role == Qt::UserRole && number) return *number;
    if (role == Qt::DisplayRole || role == Qt::UserRole)
      return padded(index.column(), format_cell(key, value));
    if (role == Qt::ToolTipRole && !number)
      return plain_tooltip(QString::fromStdString(format_cell(key, value)));
    return {};
  }

  QVariant headerData(int section, Qt::Orientation orientation, int role) const override {
    if (orientation != Qt::Horizontal || section < 0 || section >= std::ssize(keys)) return {};
    if (role == Qt::TextAlignmentRole) return alignment(keys[section]);
    if (role == Qt::DisplayRole) return padded(section, make_heading(keys[section]).label);
    if (role == Qt::ToolTipRole)
      return plain_tooltip(QString::fromStdString(make_heading(keys[section]).help));
    return {};
  }

 private:
  /// Keeps a cell apart from a right-aligned number before it.
  static QString padded(int column, const std::string& text) {
    return QString::fromStdString(column > 0 ? "  " + text : text);
  }

  static int alignment(const std::string& key) {
    return ((sort_number(key, {}) ? Qt::AlignRight : Qt::AlignLeft) | Qt::AlignVCenter).toInt();
  }
};

TableView::TableView(std::function<void(const Json&)> chosen) : model_(new Model(this)) {
  sorted_.setSourceModel(model_);
  sorted_.setSortRole(Qt::UserRole);
  setModel(&sorted_);
  horizontalHeader()->setSortIndicator(-1, Qt::AscendingOrder);
  horizontalHeader()->setHighlightSections(false);
  horizontalHeader()->setResizeContentsPrecision(200);
  horizontalHeader()->setMaximumSectionSize(520);
  setSortingEnabled(true);
  verticalHeader()->hide();
  verticalHeader()->setMinimumSectionSize(16);
  verticalHeader()->setDefaultSectionSize(20);
  setSelectionBehavior(SelectRows);
  setSelectionMode(SingleSelection);
  setHorizontalScrollMode(ScrollPerPixel);
  setAlternatingRowColors(true);
  setShowGrid(false);
  setWordWrap(false);
  setTabKeyNavigation(false);
  setTextElideMode(Qt::ElideMiddle);
  connect(selectionModel(), &QItemSelectionModel::selectionChanged, this,
          [this, chosen = std::move(chosen)](const QItemSelection& selected) {
            // A copy, as what is chosen may change the rows.
            if (!selected.isEmpty())
              chosen(Json(model_->rows[sorted_.mapToSource(selected.indexes().front()).row()]));
          });
}

void TableView::set_rows(const Json& rows) {
  if (rows == model_->rows) return;
  const std::vector<std::string> before = model_->keys;
  model_->reset(rows);
  if (model_->keys != before) sortByColumn(-1, Qt::AscendingOrder);
  fit_columns();
}

void TableView::append_rows(const Json& rows) {
  if (model_->rows.empty()) return set_rows(rows);
  if (!rows.empty()) model_->append(rows);
  fit_columns();
}

Json TableView::rows() const {
  Json rows = Json::array();
  for (int i = 0; i < sorted_.rowCount(); ++i)
    rows.push_back(model_->rows[sorted_.mapToSource(sorted_.index(i, 0)).row()]);
  return rows;
}

void TableView::sort_by(const std::string& key) {
  const auto found = std::ranges::find(model_->keys, key);
  if (found != model_->keys.end())
    sortByColumn(static_cast<int>(found - model_->keys.begin()), Qt::AscendingOrder);
}

void TableView::fit_columns() {
  resizeColumnsToContents();
  // A last column of numbers would leave its digits far from the rest.
  horizontalHeader()->setStretchLastSection(!model_->keys.empty() && !sort_number(model_->keys.back(), {}));
}

}  // namespace lanescope
