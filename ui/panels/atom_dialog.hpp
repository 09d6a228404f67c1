#pragma once

#include <QDialog>
#include <functional>

namespace lanescope {

/// A searchable list of the atoms. It calls `choose` with the text of each one that the user moves to.
QDialog* make_atom_dialog(QWidget* parent, std::function<void(const QString&)> choose);

}  // namespace lanescope
