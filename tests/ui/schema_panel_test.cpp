#include <gtest/gtest.h>

#include <QCheckBox>

#include "core/cpu/cpu_backend.hpp"
#include "ui/panels/panel.hpp"

namespace lanescope::testing {
namespace {

TEST(SchemaPanel, AViewWithNoPanelOfItsOwnGetsControlsThatEditItsParameters) {
  const ViewDefinition& view = list_views()[static_cast<std::size_t>(WorkspaceView::routing)];
  const std::unique_ptr<Panel> panel(make_schema_panel(view));
  panel->add_remaining_controls();
  Workspace workspace;
  workspace.routing.ranks = 2;
  panel->load(workspace);

  const auto boxes = panel->findChildren<QCheckBox*>();
  const auto box = std::ranges::find(boxes, QString("Rebalance"), &QCheckBox::text);
  ASSERT_NE(box, boxes.end());
  (*box)->click();

  Workspace saved;
  panel->save(saved);
  workspace.routing.rebalances = true;
  EXPECT_EQ(saved, workspace);
  const auto backend = make_cpu_backend();
  EXPECT_EQ(panel->job()(*backend).data, study_view(workspace, view.value, *backend).data);
}

}  // namespace
}  // namespace lanescope::testing
