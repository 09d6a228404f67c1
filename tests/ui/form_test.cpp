#include "ui/panels/form.hpp"

#include <gtest/gtest.h>

#include <QApplication>
#include <QLabel>
#include <random>

namespace lanescope {
namespace {

TEST(Form, ShownRowsKeepTheirHeightWhicheverAreHidden) {
  QWidget page;
  Form form(&page, [] {});
  auto* paragraph = new QLabel("Text that wraps makes the form's height follow its width.");
  paragraph->setWordWrap(true);
  std::vector<QWidget*> rows{form.add({}, paragraph)};
  for (int i = 0; i < 20; ++i) rows.push_back(form.add(QString::number(i), new QLineEdit));
  page.show();
  std::mt19937 random(1);
  for (int round = 0; round < 100; ++round) {
    for (QWidget* row : rows) form.set_visible(row, random() % 2 == 0);
    QApplication::processEvents();
    int min_value = -form.verticalSpacing();
    for (const QWidget* row : rows) {
      if (row->isHidden()) continue;
      min_value +=
          form.verticalSpacing() + (row == paragraph ? row->heightForWidth(200) : row->sizeHint().height());
    }
    if (paragraph->isHidden()) {
      ASSERT_EQ(form.sizeHint().height(), min_value) << "round " << round;
    } else {
      ASSERT_EQ(form.heightForWidth(200), min_value) << "round " << round;
    }
    for (const QLabel* label : page.findChildren<QLabel*>())
      ASSERT_TRUE(!label->buddy() || label->isHidden() == label->buddy()->isHidden());
  }
}

}  // namespace
}  // namespace lanescope
