#pragma once

#include <QSortFilterProxyModel>
#include <QTableView>

#include "core/report/table.hpp"

namespace lanescope {

/// Shows a study's table as plain text, sortable by any column.
class TableView : public QTableView {
 public:
  /// @param chosen called with a row that the user clicks or moves to
  explicit TableView(std::function<void(const Json& row)> chosen);

  /// Keeps the order and the selection if the rows are the same as before.
  void set_rows(const Json& rows);
  void append_rows(const Json& rows);
  /// The rows in the order shown.
  Json rows() const;
  void sort_by(const std::string& key);

 private:
  class Model;

  void fit_columns();

  Model* model_;
  QSortFilterProxyModel sorted_;
};

}  // namespace lanescope
