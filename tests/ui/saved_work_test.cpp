#include <gmock/gmock.h>

#include <QFileDialog>
#include <QMessageBox>
#include <QProcess>
#include <QSlider>

#include "core/study/workspace_file.hpp"
#include "tests/cli/run_cli.hpp"
#include "tests/support/golden.hpp"
#include "tests/ui/driver.hpp"

namespace lanescope::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::HasSubstr;

/// Runs `answer` on the next modal dialog.
template <class Dialog>
void on_dialog(std::function<void(Dialog&)> answer) {
  QTimer::singleShot(10, [answer] {
    auto* dialog = qobject_cast<Dialog*>(QApplication::activeModalWidget());
    dialog ? answer(*dialog) : on_dialog(answer);
  });
}

class SavedWork : public ::testing::Test, protected Driver {
 protected:
  /// A copy of the version-1 workspace, with its data.
  QString copy_example() const {
    fs::copy(source_directory() / "tests/data/version-1", temporary.path(""));
    return temporary.path("all.lanescope").c_str();
  }

  std::string warning() const {
    const auto* box = window.findChild<QMessageBox*>();
    return box ? box->text().toStdString() : "";
  }

  TemporaryDirectory temporary;
};

TEST_F(SavedWork, EveryViewShowsWhatTheCommandLineReports) {
  const QString path = copy_example();
  window.open(path);
  EXPECT_EQ(window.document().workspace(), load_workspace(path.toStdString()));
  for (const char* view : {"layout", "banks", "routing", "quantize", "kernels"}) {
    window.select_view(view);
    wait_until_idle();
    ASSERT_EQ(window.view().error(), "") << view;
    nlohmann::json printed = run_cli({"workspace", path.toStdString(), "--view", view, "--json", "--svg",
                                      temporary.path("p.svg"), "--backend", window.view().backend().name})
                                 .json();
    for (const char* key : {"verdict", "notes", "backend"}) printed.erase(key);
    nlohmann::json selected = nlohmann::json::parse(data().dump());
    selected.erase("notes");
    EXPECT_EQ(printed, selected) << view;
    EXPECT_THAT(temporary.read("p.svg"), HasSubstr(window.canvas().get_frame()->figure->pane(0).title));
  }
  EXPECT_EQ(window.windowTitle(), "all – Lanescope");
}

TEST_F(SavedWork, UndoAndRedoCrossViewsAndTakeATypedRunAsOne) {
  const Workspace start = window.document().workspace();
  auto& editor = control<QPlainTextEdit>();
  type(editor, "(4,8):(8,1)");
  window.select_view("routing");
  wait_until_idle();
  control<QSlider>("Tokens").setFocus();
  press(Qt::Key_Left);
  const Workspace end = window.document().workspace();

  press(Qt::Key_Z, Qt::ControlModifier);
  EXPECT_EQ(data()["rows"], 1 << 16);
  press(Qt::Key_Z, Qt::ControlModifier);
  EXPECT_TRUE(editor.isVisible());
  editor.setFocus();
  // A busy machine may pause between two keys for long enough to part them.
  for (int i = 0; i < 2; ++i) press(Qt::Key_Z, Qt::ControlModifier);
  EXPECT_EQ(window.document().workspace(), start);
  EXPECT_EQ(data()["size"], 512);
  for (int i = 0; i < 4; ++i) press(Qt::Key_Z, Qt::ControlModifier | Qt::ShiftModifier);
  EXPECT_EQ(window.document().workspace(), end);
  EXPECT_EQ(data()["rows"], 1 << 15);
}

TEST_F(SavedWork, OpeningAsksAboutEditsAndUndoingItReturnsToTheOtherFile) {
  const QString first = temporary.path("first.lanescope").c_str();
  ASSERT_TRUE(window.workspaces().save(first));
  type(control<QPlainTextEdit>(), "7:1");
  EXPECT_EQ(window.windowTitle(), "first* – Lanescope");
  on_dialog<QMessageBox>([](QMessageBox& box) { box.button(QMessageBox::Save)->click(); });
  window.open(copy_example());
  EXPECT_EQ(load_workspace(first.toStdString()).layout.text, "7:1");
  window.document().history().undo();
  EXPECT_EQ(window.document().path(), first);
  EXPECT_EQ(window.document().workspace().layout.text, "7:1");
}

TEST_F(SavedWork, AMissingFileIsNamedAndCanBeLocated) {
  const QString path = copy_example();
  fs::rename(temporary.path("ids.csv"), temporary.path("ids.txt"));
  window.open(path);
  window.select_view("routing");
  wait_until_idle();
  EXPECT_THAT(verdict(), HasSubstr("ids.csv: No such file"));
  on_dialog<QFileDialog>([&](QFileDialog& dialog) {
    dialog.findChild<QLineEdit*>()->setText(temporary.path("ids.txt").c_str());
    static_cast<QDialog&>(dialog).accept();
  });
  QTest::mouseClick(&control<QPushButton>("Locate"), Qt::LeftButton);
  wait_until_idle();
  EXPECT_EQ(data()["totals"], Json({0, 2, 1, 1, 0, 0, 0, 0}));
  EXPECT_FALSE(window.banner().remedy->isVisible());
}

TEST_F(SavedWork, ANewerWorkspaceLeavesTheWorkAsItIs) {
  type(control<QPlainTextEdit>(), "7:1");
  window.open(temporary.write("new.lanescope", R"({"lanescope_workspace": 99})").c_str());
  EXPECT_THAT(warning(), HasSubstr("newer Lanescope"));
  EXPECT_EQ(window.document().path(), "");
  EXPECT_EQ(window.document().workspace().layout.text, "7:1");
}

TEST_F(SavedWork, AFullDiskSaysSoAndLeavesTheWork) {
  type(control<QPlainTextEdit>(), "7:1");
  EXPECT_FALSE(window.workspaces().save("/dev/full"));
  EXPECT_THAT(warning(), HasSubstr("No space left"));
  EXPECT_EQ(window.document().workspace().layout.text, "7:1");
}

TEST_F(SavedWork, AutosaveSurvivesAKillAndANewerVersionIsUntouched) {
  fs::create_directory(temporary.path("lanescope"));
  const std::string newer = R"({"lanescope_workspace": 99})";
  temporary.write("lanescope/last-1.lanescope", newer);
  QProcess program;
  program.start("env",
                {"XDG_DATA_HOME=" + QString(temporary.path("").c_str()), "QT_QPA_PLATFORM=offscreen",
                 fs::read_symlink("/proc/self/exe").replace_filename("lanescope").c_str(), "(3,5):(5,1)"});
  ASSERT_TRUE(QTest::qWaitFor([&] { return temporary.read("lanescope/last-2.lanescope").contains("(3,5)"); },
                              60'000));
  program.kill();
  program.waitForFinished();

  window.keep_state_in(QDir(temporary.path("lanescope").c_str()), true);
  wait_until_idle();
  EXPECT_EQ(data()["size"], 15);
  EXPECT_EQ(temporary.read("lanescope/last-1.lanescope"), newer);
}

TEST_F(SavedWork, AutosaveRecordsItsWorkspaceAndIsPerWindow) {
  const QDir parent_directory(temporary.path("state").c_str());
  {
    Driver one;
    Driver other;
    for (Driver* driver : {&one, &other}) driver->window.keep_state_in(parent_directory, true);
    one.window.open(copy_example());
    one.window.open("64:1");
    other.window.open("9:1");
  }
  window.keep_state_in(parent_directory, true);
  EXPECT_EQ(window.windowTitle(), "all* – Lanescope");
  EXPECT_EQ(window.document().workspace().banks.text, "64:1");
  EXPECT_EQ(load_workspace(temporary.path("state/last-2.lanescope")).layout.text, "9:1");
}

TEST_F(SavedWork, UnsavedWorkIsBackedUpBeforeItIsReplaced) {
  const QDir directory(temporary.path("state").c_str());
  const auto read_newest_backup = [&] {
    return load_workspace(to_path(directory.entryInfoList({"unsaved-*"}).last().filePath())).layout.text;
  };
  {
    Driver earlier;
    earlier.window.keep_state_in(directory, true);
    earlier.window.open("(3,5):(5,1)");
  }
  window.keep_state_in(directory, false);
  EXPECT_EQ(read_newest_backup(), "(3,5):(5,1)");
  window.open("7:1");
  window.open(copy_example());
  EXPECT_EQ(read_newest_backup(), "7:1");
}

TEST_F(SavedWork, SavingOverAnOutsideEditAsksFirstEvenAfterARestart) {
  const QDir directory(temporary.path("state").c_str());
  const QString path = temporary.write("w.lanescope", R"({"lanescope_workspace": 1})").c_str();
  {
    Driver earlier;
    earlier.window.keep_state_in(directory, true);
    earlier.window.open(path);
    earlier.window.open("7:1");
    EXPECT_FALSE(earlier.window.document().is_changed_on_disk(path));
  }
  const std::string outside = R"({"lanescope_workspace": 1, "layout": {"text": "9:1"}})";
  temporary.write("w.lanescope", outside);
  window.keep_state_in(directory, true);
  on_dialog<QMessageBox>([](QMessageBox& box) { box.button(QMessageBox::Cancel)->click(); });
  EXPECT_FALSE(window.workspaces().save(path));
  EXPECT_EQ(temporary.read("w.lanescope"), outside);
  on_dialog<QMessageBox>([](QMessageBox& box) {
    for (QAbstractButton* button : box.buttons()) {
      if (box.buttonRole(button) == QMessageBox::DestructiveRole) button->click();
    }
  });
  EXPECT_TRUE(window.workspaces().save(path));
  EXPECT_EQ(load_workspace(to_path(path)).layout.text, "7:1");
  EXPECT_FALSE(window.document().is_changed_on_disk(path));
}

TEST_F(SavedWork, NoExportReplacesAnInput) {
  window.open(copy_example());
  wait_until_idle();
  for (const char* name : {"all.lanescope", "ids.csv", "original.csv"})
    EXPECT_THROW(window.export_picture(temporary.path(name).c_str()), Error) << name;
  EXPECT_FALSE(window.workspaces().save(temporary.path("weights.csv").c_str()));
  for (const char* name : {"weights.csv", "kernel.cu"}) {
    const std::string path = temporary.write(name, "4\n");
    EXPECT_THAT(run_shell(fmt::format("lanescope {0} --screenshot {0}", path)).err, HasSubstr("same file"));
    EXPECT_EQ(temporary.read(name), "4\n");
  }
}

TEST_F(SavedWork, AFileNameNeedNotBeUtf8) {
  const std::string path = temporary.write_npy("bad\xff.npy", DType::f32, {2}, std::vector{1.0F, 2.0F});
  EXPECT_EQ(run_shell(fmt::format("lanescope '{}' --screenshot {}", path, temporary.path("o.png"))).status,
            0);
}

TEST_F(SavedWork, TheTimingDisplayStaysOffAfterARestart) {
  fs::create_directory(temporary.path("lanescope"));
  const auto take_screenshot = [&] {
    run_shell(fmt::format("XDG_CONFIG_HOME={0} lanescope --screenshot {0}o.png", temporary.path("")));
    return QImage(temporary.path("o.png").c_str());
  };
  temporary.write("lanescope/lanescope.conf", "[General]\ntiming=false\n");
  // The display holds times, which differ between runs.
  const QImage first = take_screenshot();
  EXPECT_FALSE(first.isNull());
  EXPECT_EQ(first, take_screenshot());
}

}  // namespace
}  // namespace lanescope::testing
