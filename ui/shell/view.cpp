#include "ui/shell/view.hpp"

namespace lanescope {
namespace {

/// The size of the first pane, which the others follow or only summarize.
std::pair<std::int64_t, std::int64_t> get_figure_size(const AnalysisResult* analysis) {
  if (!analysis || !analysis->figure || analysis->figure->pane_count() == 0) return {};
  return {analysis->figure->pane(0).rows, analysis->figure->pane(0).columns};
}

/// Runs work that may fail in any way, and returns the failure as an Error.
template <class Action>
std::optional<Error> attempt(Action action) {
  try {
    action();
    return {};
  } catch (const Error& error) {
    return error;
  } catch (const std::bad_alloc&) {
    return Error("out of memory");
  } catch (const std::exception& error) {
    return Error(error.what());
  }
}

}  // namespace

struct View::Delivery {
  std::uint64_t number = 0;
  std::shared_ptr<const Panel::Job> job;
  /// Set if the study ran, whether or not it failed.
  std::shared_ptr<const AnalysisResult> latest;
  std::shared_ptr<const AnalysisResult> good;
  std::shared_ptr<const RenderedFrame> rendered;
  /// The picture has another size, so the cameras and the pin mean nothing now.
  bool is_reshaped = false;
  std::optional<Error> drawing_error;
  BackendInfo backend;
};

/// The state that only the worker touches.
struct View::Work {
  std::shared_ptr<const Panel::Job> done;
  std::shared_ptr<const AnalysisResult> good;
  /// What `good` was made on. Its figure can be drawn on no other.
  const Backend* made_on = nullptr;
  bool has_failed = false;
  double study_milliseconds = 0;

  void run(Engine& engine, Delivery& delivery, const RenderedFrame& rendered) {
    study_and_draw(engine, delivery, rendered, {});
    const std::optional<Error> device_error =
        delivery.latest && delivery.latest->error ? delivery.latest->error : delivery.drawing_error;
    if (device_error && engine.retire_if_lost())
      study_and_draw(engine, delivery, rendered,
                     fmt::format("This was run again, as {}.", device_error->what()));
  }

  void study_and_draw(Engine& engine, Delivery& delivery, RenderedFrame rendered, const std::string& note) {
    Backend* backend = nullptr;
    delivery.drawing_error = attempt([&] { backend = &engine.backend(); });
    if (!backend) return;
    delivery.backend = backend->info;
    if (std::exchange(made_on, backend) != backend) {
      done.reset();
      good.reset();
    }
    auto stopwatch = [start = Clock::now()]() mutable {
      return milliseconds_since(std::exchange(start, Clock::now()));
    };
    if (std::exchange(done, delivery.job) != delivery.job) {
      auto analysis = std::make_shared<AnalysisResult>();
      if (const auto error = attempt([&] { *analysis = (*delivery.job)(*backend); })) analysis->error = error;
      if (!note.empty()) analysis->notes.insert(analysis->notes.begin(), note);
      delivery.latest = analysis;
      delivery.is_reshaped =
          !analysis->error && get_figure_size(analysis.get()) != get_figure_size(good.get());
      if (!analysis->error) good = analysis;
      has_failed = analysis->error.has_value();
      study_milliseconds = stopwatch();
    }
    delivery.good = good;
    if (delivery.is_reshaped) rendered.frame.cameras.clear();
    const auto error = attempt([&] {
      rendered.figure = good && good->figure ? good->figure : std::make_shared<Figure>();
      rendered.scene = rendered.figure->draw(rendered.frame, *backend);
      rendered.timing = fmt::format("{} · study {:.1f} ms · picture {:.1f} ms", delivery.backend.name,
                                    study_milliseconds, stopwatch());
      delivery.rendered = std::make_shared<const RenderedFrame>(std::move(rendered));
    });
    // The study's own error says more than that of drawing the picture before it.
    if (!has_failed) delivery.drawing_error = error;
  }
};

View::View(Panel& controls, Engine& engine)
    : panel(controls), engine_(engine), work_(std::make_shared<Work>()) {
  connect(&panel, &Panel::changed, this, [this] { job_.reset(); });
  connect(&panel, &Panel::failed, this, &View::show_error);
}

void View::request(const QWidget& canvas, bool dark) {
  if (!job_) job_ = std::make_shared<const Panel::Job>(panel.job());
  // Read only now: making the job can show a control, and Qt lays the window out at once.
  const QSize size = canvas.size();
  RenderedFrame rendered{
      nullptr,
      {static_cast<double>(size.width()), static_cast<double>(size.height()), dark, viewpoint.cameras}};
  rendered.asked = Clock::now();
  engine_.worker.submit(
      this, [this, work = work_, delivery = Delivery{++requested_, job_}, rendered]() mutable {
        work->run(engine_, delivery, rendered);
        QMetaObject::invokeMethod(this, [this, delivery] { receive(delivery); }, Qt::QueuedConnection);
      });
}

void View::receive(const Delivery& delivery) {
  delivered_ = delivery.number;
  analysis_ = delivery.good;
  backend_ = delivery.backend;
  if (delivery.rendered) frame_ = delivery.rendered;
  if (delivery.is_reshaped) viewpoint = {};
  if (delivery.latest) error_ = delivery.latest->error ? delivery.latest->error->what() : "";
  if (delivery.drawing_error) error_ = delivery.drawing_error->what();
  if (delivery.latest && delivery.job == job_) panel.show_result(*delivery.latest);
  Q_EMIT updated(delivery.latest || delivery.drawing_error);
}

void View::show_error(const QString& message) {
  error_ = message.toStdString();
  Q_EMIT updated(true);
}

}  // namespace lanescope
