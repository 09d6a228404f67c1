#include <sys/resource.h>

#include <csignal>

#include "core/cpu/cpu_backend.hpp"
#include "core/study/workspace_file.hpp"
#include "tests/support/expect.hpp"
#include "tests/support/golden.hpp"
#include "tests/support/temporary_directory.hpp"

namespace lanescope::testing {
namespace {

namespace fs = std::filesystem;

// The files of tests/data/version-1 never change.
TEST(Workspaces, VersionOneOpensWhole) {
  const fs::path directory = fs::canonical(source_directory() / "tests/data/version-1");
  const Workspace workspace = load_workspace(directory / "all.lanescope");
  const auto saved = nlohmann::json::parse(std::ifstream(directory / "all.lanescope")).flatten();
  const auto again = nlohmann::json::parse(serialize_workspace(workspace, directory)).flatten();
  for (const auto& item : saved.items()) EXPECT_EQ(again.at(item.key()), item.value()) << item.key();

  const auto backend = make_cpu_backend();
  const auto get_data = [&](WorkspaceView view) {
    const AnalysisResult analysis = study_view(workspace, view, *backend);
    if (analysis.error) throw Error(*analysis.error);
    return analysis.data;
  };
  EXPECT_EQ(get_data(WorkspaceView::layout)["at"]["offset"], 59 ^ 4);
  EXPECT_EQ(get_data(WorkspaceView::banks)["conflict_free"], true);
  EXPECT_EQ(get_data(WorkspaceView::routing)["totals"], Json({0, 2, 1, 1, 0, 0, 0, 0}));
  // 300 / 0.5 lies between e5m2's 512 and 640.
  EXPECT_EQ(get_data(WorkspaceView::quantize)["max_abs_error"], 20);
  EXPECT_EQ(get_data(WorkspaceView::scan)["tensors"].size(), 3);
  EXPECT_EQ(get_data(WorkspaceView::kernels)["quotient"], 11);
}

TEST(Workspaces, AnyTextAndScaleComeBack) {
  for_all(100, [] {
    Workspace workspace;
    for (std::int64_t i = draw(0, 12); i > 0; --i)
      workspace.layout.text += draw({"\"", "\\", "\n", "[", "é", "\t", "{,", "😀"});
    workspace.layout.unknowns = {draw(INT64_MIN, INT64_MAX - 1), std::nullopt};
    workspace.quantize.source.text = std::make_shared<const std::string>(workspace.layout.text);
    workspace.quantize.source.open = {static_cast<DType>(draw(0, 18)), {draw(0, 9), 4}, draw(0, 99)};
    workspace.quantize.settings.options.scale = from_bits(draw(0, kInfinityBits));
    workspace.quantize.settings.scale_shift = static_cast<double>(draw(-999, 999)) / 7;
    workspace.banks.global = draw(0, 1) == 1;
    workspace.banks.addresses = workspace.layout.text;
    RC_ASSERT(parse_workspace(serialize_workspace(workspace, "/a"), "/a") == workspace);
  });
}

TEST(Workspaces, FindTheirDataAfterAMoveAndThroughALink) {
  const TemporaryDirectory temporary;
  fs::create_directories(temporary.path("a/saved"));
  Workspace workspace;
  workspace.quantize.source.file = temporary.write("a/x.csv", "1");
  fs::create_directory_symlink("a/saved", temporary.path("link"));
  save_workspace(workspace, temporary.path("link/w.lanescope"));
  EXPECT_THAT(temporary.read("a/saved/w.lanescope"), HasSubstr(R"("file": "../x.csv")"));
  fs::rename(temporary.path("a"), temporary.path("b"));
  EXPECT_TRUE(fs::equivalent(load_workspace(temporary.path("b/saved/w.lanescope")).quantize.source.file,
                             temporary.path("b/x.csv")));
}

TEST(Workspaces, LocatingOneFileFindsThoseThatMovedWithIt) {
  const TemporaryDirectory temporary;
  Workspace workspace;
  workspace.quantize.source.file = "/gone/x.csv";
  workspace.routing.source.file = "/gone/ids.csv";
  workspace.scan.against = "/gone/never.csv";
  temporary.write("ids.csv", "1");
  relocate(workspace, "/gone/x.csv", temporary.write("y.csv", "1"));
  EXPECT_EQ(workspace.quantize.source.file, temporary.path("y.csv"));
  EXPECT_EQ(workspace.routing.source.file, temporary.path("ids.csv"));
  EXPECT_EQ(workspace.scan.against, "/gone/never.csv");
}

TEST(Workspaces, ANewerOneIsNeitherReadNorWrittenOver) {
  const TemporaryDirectory temporary;
  const std::string text = R"({"lanescope_workspace": 99})";
  const std::string path = temporary.write("w.lanescope", text);
  EXPECT_THAT(capture_error_message([&] { load_workspace(path); }), HasSubstr("newer Lanescope"));
  EXPECT_THAT(capture_error_message([&] { save_workspace({}, path); }), HasSubstr("newer Lanescope"));
  EXPECT_EQ(temporary.read("w.lanescope"), text);
}

TEST(Workspaces, ABadValueIsNamed) {
  const auto error_in = [](const std::string& members) {
    return capture_error_message(
        [&] { parse_workspace(R"({"lanescope_workspace": 1, )" + members + "}", "/"); });
  };
  EXPECT_EQ(error_in(R"("layout": {"text": 3})"), "'layout.text' must be text");
  EXPECT_EQ(error_in(R"("layout": {"swizzle": [1, 2]})"), "'layout.swizzle' must be a list of 3");
  EXPECT_THAT(error_in(R"("kernels": {"step": 1e3})"), HasSubstr("'kernels.step' must be a whole number"));
  EXPECT_THAT(error_in(R"("quantize": {"choice": {"recipe": "x"}})"),
              HasSubstr("quantize.choice.recipe 'x'"));
  EXPECT_THAT(error_in(R"("routing": {"sample": {"tokens": 0}})"), HasSubstr("from 1 to"));
  EXPECT_THAT(error_in("]"), HasSubstr("not valid JSON"));
  EXPECT_THAT(capture_error_message([] { parse_workspace("{}", "/"); }), HasSubstr("not a workspace"));
  EXPECT_EQ(parse_workspace("\uFEFF{\"lanescope_workspace\": 1,\r\n\"view\": \"Layout\"}", "/"), Workspace());
}

TEST(Workspaces, AFullDiskLeavesTheOldFileAndASaveKeepsItPrivate) {
  const TemporaryDirectory temporary;
  const std::string path = temporary.write("w.lanescope", "old");
  fs::permissions(path, fs::perms::owner_read | fs::perms::owner_write);
  rlimit usual{};
  getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit small{100, usual.rlim_max};
  std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &small);
  const std::string error = capture_error_message([&] { save_workspace({}, path); });
  setrlimit(RLIMIT_FSIZE, &usual);
  EXPECT_THAT(error, HasSubstr("cannot write"));
  EXPECT_EQ(temporary.read("w.lanescope"), "old");
  EXPECT_EQ(std::distance(fs::directory_iterator(temporary.path("")), {}), 1);

  save_workspace({}, path);
  EXPECT_EQ(load_workspace(path), Workspace());
  EXPECT_EQ(fs::status(path).permissions(), fs::perms::owner_read | fs::perms::owner_write);
}

TEST(WorkspaceFile, SavingKeepsUnknownKeysAndNeverReplacesData) {
  const TemporaryDirectory temporary;
  const std::string path =
      temporary.write("w.lanescope", R"({"lanescope_workspace": 1, "author": "x", "layout": {"note": [1]}})");
  Workspace workspace = load_workspace(path);
  workspace.quantize.source.file = temporary.write("x.csv", "1,2\n");
  save_workspace(workspace, path);
  const auto saved = nlohmann::json::parse(temporary.read("w.lanescope"));
  EXPECT_EQ(saved["author"], "x");
  EXPECT_EQ(saved["layout"]["note"][0], 1);
  EXPECT_EQ(saved["lanescope_workspace"], 1);
  EXPECT_THAT(capture_error_message([&] { save_workspace(workspace, temporary.path("x.csv")); }),
              HasSubstr("same file"));
}

TEST(WorkspaceFile, APathThatIsNotUtf8IsKept) {
  Workspace workspace;
  workspace.quantize.source.file = "/data/bad\xff.npy";
  EXPECT_EQ(parse_workspace(serialize_workspace(workspace, "/data"), "/data"), workspace);
}

}  // namespace
}  // namespace lanescope::testing
