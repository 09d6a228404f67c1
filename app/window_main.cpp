#include <QApplication>
#include <QCommandLineParser>
#include <QFileInfo>
#include <QRegularExpression>
#include <QSettings>
#include <QStandardPaths>

#include "app/choose_backend.hpp"
#include "core/base/text.hpp"
#include "core/io/output_file.hpp"
#include "core/study/workspace_file.hpp"
#include "ui/canvas/scene_painter.hpp"
#include "ui/shell/main_window.hpp"

namespace lanescope {
namespace {

int print_error(const std::string& message) {
  fmt::print(stderr, "lanescope: {}\n", sanitize_text(message));
  return 2;
}

void describe_options(QCommandLineParser& parser) {
  parser.setApplicationDescription("A workbench for GPU layouts, bank conflicts, routing and quantization.");
  parser.addHelpOption();
  parser.addVersionOption();
  parser.addPositionalArgument("input", "A layout's text, a data file or a workspace.", "[TEXT | FILE]");
  parser.addOptions({{"view", "The view to open, by the name on its tab.", "view"},
                     {"backend", "auto, cpu or cuda.", "backend", "auto"},
                     {"theme", "light or dark; by default the last one used.", "theme"},
                     {"size", "The window's size; by default the last one used.", "WxH", "1440x900"},
                     {"fresh", "Start from the worked examples, and not from the last state."},
                     {"screenshot", "Save the window as PNG once the results are in, and exit.", "file"}});
}

/// Saves the window once it has stayed idle for some turns of the event loop. A result can resize the
/// picture, and Qt's layouts pass that on by one level in each turn, however long a turn takes.
void take_screenshot(MainWindow& window, const QString& path) {
  constexpr int kQuietTurns = 6;
  auto* ticker = new QTimer(&window);
  const auto quiet = std::make_shared<int>();
  QObject::connect(&window, &MainWindow::idle, ticker, [ticker, quiet] {
    *quiet = 0;
    ticker->start(10);
  });
  QObject::connect(ticker, &QTimer::timeout, &window, [&window, path, quiet] {
    if (window.view().is_busy() || ++*quiet != kQuietTurns) return;
    try {
      write_png(to_path(path), window.screenshot());
      QApplication::exit(window.view().error().empty() ? 0 : print_error(window.view().error()));
    } catch (const Error& error) {
      QApplication::exit(print_error(error.what()));
    }
  });
}

void open_arguments(MainWindow& window, const QCommandLineParser& parser) {
  const QString input = parser.positionalArguments().value(0);
  const bool is_workspace = is_workspace_file(input);
  if (is_workspace) {
    // With nobody to close a message box, the error is thrown here.
    if (parser.isSet("screenshot")) load_workspace(to_path(input));
    window.open(input);
  }
  const bool is_data = !is_workspace && !input.isEmpty();
  if (parser.isSet("view")) {
    window.select_view(parser.value("view"));
  } else if (is_data) {
    window.select_view("layout");
    if (path_exists(input) || !QFileInfo(input).suffix().contains(QRegularExpression("^$|[^a-zA-Z]")))
      window.select_view_for(input);
  }
  if (is_data) window.open(input);
}

int run(const QCommandLineParser& parser) {
  constexpr Named<bool> kThemes[] = {{"light", false}, {"dark", true}};
  const std::string choice = parser.value("backend").toStdString();
  if (choice != "auto") choose_backend(choice, 0);
  const std::vector<std::int64_t> size = parse_shape(parser.value("size").toStdString());
  if (size.size() != 2 || std::max(size[0], size[1]) > 16384)
    fail("--size takes a width and a height, such as 1440x900; got '{}'", parser.value("size").toStdString());
  if (parser.positionalArguments().size() > 1) fail("give one layout or file; put text in quotes");

  QSettings settings("lanescope", "lanescope");
  const bool dark = parser.isSet("theme")
                        ? find_by_name(kThemes, parser.value("theme").toStdString(), "theme").value
                        : settings.value("dark").toBool();
  MainWindow window([choice] { return choose_backend(choice, kEndlessWork); }, dark);
  window.resize(static_cast<int>(size[0]), static_cast<int>(size[1]));
  const bool shows_timing = settings.value("timing", true).toBool();
  window.timing_action->setChecked(shows_timing);
  // A screenshot shows its arguments alone, and leaves nothing behind.
  const bool is_screenshot = parser.isSet("screenshot");
  if (is_screenshot) {
    take_screenshot(window, parser.value("screenshot"));
  } else {
    if (!parser.isSet("size")) window.restoreGeometry(settings.value("geometry").toByteArray());
    window.keep_state_in(QStandardPaths::writableLocation(QStandardPaths::AppDataLocation),
                         !parser.isSet("fresh"));
  }
  open_arguments(window, parser);
  if (is_screenshot) window.check_output(parser.value("screenshot"));
  window.show();
  const int status = QApplication::exec();
  if (window.is_dark() != dark) settings.setValue("dark", window.is_dark());
  if (window.timing_action->isChecked() != shows_timing) settings.setValue("timing", !shows_timing);
  if (!is_screenshot && !parser.isSet("size")) settings.setValue("geometry", window.saveGeometry());
  return status;
}

}  // namespace
}  // namespace lanescope

int main(int argc, char** argv) {
  // With no display, --screenshot and --help still work, and anything else says what is missing.
  const bool is_headless = qEnvironmentVariableIsEmpty("DISPLAY") &&
                           qEnvironmentVariableIsEmpty("WAYLAND_DISPLAY") &&
                           qEnvironmentVariableIsEmpty("QT_QPA_PLATFORM");
  if (is_headless) qputenv("QT_QPA_PLATFORM", "offscreen");
  const QApplication application(argc, argv);
  QApplication::setApplicationName("lanescope");
  QApplication::setDesktopFileName("lanescope");
  QApplication::setWindowIcon(QIcon(":/icons/lanescope.png"));
  QApplication::setApplicationVersion(LANESCOPE_VERSION);
  QCommandLineParser parser;
  lanescope::describe_options(parser);
  QStringList arguments;
  for (const char* argument : std::span(argv, argc)) arguments << lanescope::to_qstring(argument);
  if (!parser.parse(arguments)) return lanescope::print_error(parser.errorText().toStdString());
  parser.process(arguments);
  lanescope::remove_temporaries_on_signal();
  if (is_headless && !parser.isSet("screenshot"))
    return lanescope::print_error("there is no display; use lanescope-cli, or --screenshot");
  try {
    return lanescope::run(parser);
  } catch (const lanescope::Error& error) {
    return lanescope::print_error(error.what());
  }
}
