#include "core/study/kernels/kernel_runs.hpp"
#include "core/study/kernels/kernel_study.hpp"
#include "ui/panels/panel.hpp"
#include "ui/panels/stepper.hpp"

namespace lanescope {
namespace {

class KernelsPanel : public Panel {
 public:
  KernelsPanel()
      : Panel(WorkspaceView::kernels), stepper_(new Stepper([this](int step) {
          inputs_.step = step;
          notify_parameters_changed();
        })) {
    schema = describe_parameters(inputs_);
    header = stepper_;
    takes_text = true;
    form.section("Kernel");
    add_control("kernel");
    rows_["popcount"] = {add_control("words")};
    threads_row_ = add_control("threads");
    warp_row_ = add_control("warp");
    rows_["reduce"] = {add_control("op"), add_control("type"), add_control("values")};
    rows_["divmod"] = {add_control("dividend"), add_control("divisor"),
                       form.add({}, form.make_button("Verify all 2^32 dividends",
                                                     [this] { inputs_.action = KernelAction::verify; }))};
    form.section("Run it");
    form.slider("Elements", inputs_.power, kSmallestRun, kLargestRun, 1,
                [this] { return QString("2^%1").arg(inputs_.power); });
    form.add({}, form.make_button("Time", [this] { inputs_.action = KernelAction::time; }),
             "Run the kernel on synthetic data on this backend.");

    const auto example = [this](const char* title, const std::function<void(KernelParameters&)>& set) {
      examples.push_back({title, [this, set] {
                            inputs_ = {.words = inputs_.words};
                            set(inputs_);
                            notify_parameters_changed();
                          }});
    };
    example("A block reduction, from the start", [](KernelParameters& inputs) { inputs.step = 0; });
    example("A float sum that depends on its order",
            [](KernelParameters& inputs) { inputs.values = "1e8 1 1 1 -1e8 1 1 1"; });
    example("Vertical popcount", [](KernelParameters& inputs) { inputs.kernel = "popcount"; });
    example("A dividend that FastDivmod gets wrong", [](KernelParameters& inputs) {
      inputs.kernel = "divmod";
      inputs.dividend = "3435973841";
    });
    show_result({});
  }

  void save(Workspace& workspace) const override {
    workspace.kernels = inputs_;
    workspace.kernels.action = KernelAction::none;
  }

  void load(const Workspace& workspace) override {
    inputs_ = workspace.kernels;
    last_kernel_ = inputs_.kernel;
    notify_parameters_changed();
  }

  Job job() override {
    if (std::exchange(last_kernel_, inputs_.kernel) != inputs_.kernel && inputs_.step > 0) inputs_.step = -1;
    Job study = [inputs = inputs_](Backend& backend) { return study_kernel(inputs, backend); };
    inputs_.action = KernelAction::none;
    return study;
  }

  void show_result(const AnalysisResult& analysis) override {
    for (const auto& [kernel, rows] : rows_) {
      for (QWidget* row : rows) form.set_visible(row, kernel == inputs_.kernel);
    }
    form.set_visible(threads_row_, inputs_.kernel == "reduce" && trim(inputs_.values).empty());
    form.set_visible(warp_row_, analysis.get_details<ReduceDetails>().warp_count > 1);
    if (!analysis.step_names.empty()) stepper_->show_steps(analysis.step_names, analysis.step_index);
  }

  void open_text(const QString& text) override {
    if (inputs_.kernel == "divmod") inputs_.kernel = "reduce";
    (inputs_.kernel == "popcount" ? inputs_.words : inputs_.values) = text.simplified().toStdString();
    notify_parameters_changed();
  }

 private:
  KernelParameters inputs_;
  std::string last_kernel_ = inputs_.kernel;
  Stepper* stepper_;
  std::map<std::string, std::vector<QWidget*>> rows_;
  QWidget* threads_row_ = nullptr;
  QWidget* warp_row_ = nullptr;
};

}  // namespace

Panel* make_kernels_panel() { return new KernelsPanel; }

}  // namespace lanescope
