#include "ui/panels/atom_dialog.hpp"

#include <QHeaderView>
#include <QLineEdit>
#include <QShortcut>
#include <QTreeWidget>
#include <QVBoxLayout>

#include "core/layout/atoms.hpp"

namespace lanescope {

QDialog* make_atom_dialog(QWidget* parent, std::function<void(const QString&)> choose) {
  auto* dialog = new QDialog(parent);
  dialog->setWindowTitle("Atoms");
  dialog->setAttribute(Qt::WA_DeleteOnClose);
  dialog->resize(600, 440);
  auto* query = new QLineEdit;
  query->setPlaceholderText("Search, such as: wgmma 64x128 bf16");
  auto* list = new QTreeWidget;
  list->setHeaderLabels({"Atom", "Instruction"});
  list->setRootIsDecorated(false);
  list->setUniformRowHeights(true);
  list->setColumnWidth(0, 410);
  auto* layout = new QVBoxLayout(dialog);
  layout->addWidget(query);
  layout->addWidget(list);

  const auto search = [list](const QString& words) {
    list->clear();
    for (const AtomEntry& atom : search_atoms(words.toStdString())) {
      new QTreeWidgetItem(list, {QString::fromStdString(atom.text), QString::fromStdString(atom.kind)});
    }
  };
  search({});
  QObject::connect(query, &QLineEdit::textChanged, dialog, search);
  QObject::connect(list, &QTreeWidget::currentItemChanged, dialog,
                   [choose = std::move(choose)](const QTreeWidgetItem* item) {
                     if (item) choose(item->text(0));
                   });
  QObject::connect(list, &QTreeWidget::itemActivated, dialog, &QDialog::accept);
  QObject::connect(query, &QLineEdit::returnPressed, dialog, [dialog, list] {
    list->setCurrentItem(list->topLevelItem(0));
    dialog->accept();
  });
  new QShortcut(Qt::Key_Down, query, [list] { list->setFocus(); }, Qt::WidgetShortcut);
  return dialog;
}

}  // namespace lanescope
