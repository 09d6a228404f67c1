#pragma once

#include "core/compute/coalescing_worker.hpp"
#include "ui/canvas/canvas.hpp"
#include "ui/panels/panel.hpp"

namespace lanescope {

/// The worker thread, and the backend that only it may use.
class Engine {
 public:
  explicit Engine(BackendFactory factory) : factory_(std::move(factory)) {}

  /// On the worker. Starts the backend on first use, so that the window opens while CUDA does.
  Backend& backend() { return *(backend_ ? backend_ : backend_ = factory_()); }

  /// On the worker. If the backend can run nothing more, lets the next call start another, and returns true.
  bool retire_if_lost() {
    if (!backend_ || !backend_->is_lost()) return false;
    retired_.push_back(std::move(backend_));
    return true;
  }

 private:
  BackendFactory factory_;
  std::unique_ptr<Backend> backend_;
  /// Kept, so that no later backend has the address of one that results were made on.
  std::vector<std::unique_ptr<Backend>> retired_;

 public:
  CoalescingWorker worker;
};

/// Connects one panel to the worker, and keeps the last good result.
class View : public QObject {
  Q_OBJECT

 public:
  View(Panel& controls, Engine& engine);

  Panel& panel;
  Viewpoint viewpoint;

  /// Asks for the picture at the size of `canvas`, first running the study if the parameters have changed.
  void request(const QWidget& canvas, bool dark);
  /// Reports an error that no study saw, such as a file that would not open.
  void show_error(const QString& message);

  bool is_busy() const { return delivered_ != requested_; }
  /// The last result that had no error; null before the first.
  const std::shared_ptr<const AnalysisResult>& analysis() const { return analysis_; }
  const std::shared_ptr<const RenderedFrame>& get_frame() const { return frame_; }
  /// Why the picture no longer matches the parameters; empty if it does.
  const std::string& error() const { return error_; }
  const BackendInfo& backend() const { return backend_; }

 Q_SIGNALS:
  /// @param has_new_result false if only the picture was drawn again
  void updated(bool has_new_result);

 private:
  struct Work;
  struct Delivery;

  void receive(const Delivery& delivery);

  Engine& engine_;
  std::shared_ptr<Work> work_;
  /// The study of the current parameters; null once they change.
  std::shared_ptr<const Panel::Job> job_;
  std::uint64_t requested_ = 0;
  std::uint64_t delivered_ = 0;
  std::shared_ptr<const AnalysisResult> analysis_;
  std::shared_ptr<const RenderedFrame> frame_;
  std::string error_;
  BackendInfo backend_;
};

}  // namespace lanescope
