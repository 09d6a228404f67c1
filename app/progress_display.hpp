#pragma once

#include <memory>
#include <thread>

#include "core/base/progress.hpp"

namespace lanescope {

/// While it exists, shows the elapsed time and the progress on standard error, if that is a terminal. The
/// line appears after half a second, and changes five times a second.
class ProgressDisplay {
 public:
  explicit ProgressDisplay(std::shared_ptr<const Progress> progress);

 private:
  std::jthread thread_;
};

}  // namespace lanescope
