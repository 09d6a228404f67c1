#include "core/compute/backend.hpp"

#include "core/base/error.hpp"

namespace lanescope {

std::vector<double> Backend::time_shared_access(const Instruction& /*instruction*/,
                                                std::span<const WarpAddresses> /*warps*/) {
  fail("cannot measure: {}", why_no_timing());
}

std::string Backend::why_no_timing() const {
  if (capabilities.times_shared_memory) return {};
  return fmt::format("it needs an NVIDIA GPU, and the {} backend is in use{}", info.name,
                     info.reason.empty() ? "" : " (" + info.reason + ")");
}

}  // namespace lanescope
