#pragma once

#include "core/study/analyze/analyze_study.hpp"
#include "core/study/banks/banks_study.hpp"
#include "core/study/kernels/kernel_lab.hpp"
#include "core/study/layout/layout_study.hpp"
#include "core/study/quantize/quantize_study.hpp"
#include "core/study/routing/routing_study.hpp"

namespace lanescope {

// The registry of views, in the order of the window's tabs: each one's name and its StudyView. The name is
// its key in a workspace, its member of Workspace and its enumerator of WorkspaceView.
#define LANESCOPE_VIEWS(VIEW)   \
  VIEW(layout, kLayoutView)     \
  VIEW(banks, kBanksView)       \
  VIEW(routing, kRoutingView)   \
  VIEW(quantize, kQuantizeView) \
  VIEW(kernels, kKernelsView)   \
  VIEW(analyze, kAnalyzeView)

/// The registered views, and then the scan and the verification, which are parts of the Quantize view.
enum class WorkspaceView : std::uint8_t {
#define LANESCOPE_ENUMERATOR(name, view) name,
  LANESCOPE_VIEWS(LANESCOPE_ENUMERATOR)
#undef LANESCOPE_ENUMERATOR
      scan,
  verify
};

/// Every view's inputs. Its paths are absolute.
struct Workspace {
  WorkspaceView view = WorkspaceView::layout;
// NOLINTNEXTLINE(bugprone-macro-parentheses): `name` is a declarator.
#define LANESCOPE_MEMBER(name, view) decltype((view).make_parameters()) name = (view).make_parameters();
  LANESCOPE_VIEWS(LANESCOPE_MEMBER)
#undef LANESCOPE_MEMBER
  ScanSettings scan;

  /// The paths of the data that a view reads. One that is not in use is empty.
  std::vector<std::string*> files(WorkspaceView of);
  /// The same for all views.
  std::vector<std::string*> files();
  /// Every file that some view reads, shards included. No output may replace one.
  std::vector<std::filesystem::path> list_input_files() const;

  bool operator==(const Workspace&) const = default;
};

/// A StudyView over the whole workspace.
struct ViewDefinition {
  std::string_view name;
  WorkspaceView value;
  std::string_view title;
  std::string_view command;
  std::string_view description;
  ParameterSchema (*describe)(Workspace& workspace);
  AnalysisResult (*run)(const Workspace& workspace, Backend& backend);
};

/// In the order of WorkspaceView.
std::span<const ViewDefinition> list_views();
/// Those that are a tab of the window.
std::span<const ViewDefinition> list_tab_views();

/// All that a workspace saves.
ParameterSchema describe_parameters(Workspace& workspace);

/// What the window shows in that view. Errors are thrown, or come back as the result's `error`.
AnalysisResult study_view(const Workspace& workspace, WorkspaceView view, Backend& backend);

/// Points `missing` at `found`, and so too any other missing file that has moved with it.
void relocate(Workspace& workspace, const std::filesystem::path& missing, const std::filesystem::path& found);

}  // namespace lanescope
