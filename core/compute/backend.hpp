#pragma once

#include <string>

#include "core/compute/operations.hpp"

namespace lanescope {

struct BackendInfo {
  /// "cpu" or "cuda".
  std::string name;
  /// Such as "NVIDIA H100 80GB HBM3" or "16 threads, AVX-512".
  std::string device;
  /// Why this backend is in use; set by whoever chose it.
  std::string reason;
};

/// What callers plan their work by. The defaults are those of the CPU.
struct BackendCapabilities {
  /// Whether `upload` uses host memory in place, so that work on the host costs no copy.
  bool shares_host_memory = true;
  bool times_shared_memory = false;
  /// The most siblings that gain from running at once, itself included.
  int max_worker_count = 8;
  /// The most bytes of one tensor to retain between calls.
  std::int64_t max_resident_bytes = std::int64_t{256} << 20;
  /// The most elements of several tensors to work on at once.
  std::int64_t max_batch_elements = std::int64_t{1} << 28;
};

/// Where the work runs. Codes, counts, histograms and reductions are identical on every backend.
/// Calls return when their work is done, fail with an Error, and come from one thread at a time.
class Backend : public BufferOperations,
                public LayoutOperations,
                public BitMatrixOperations,
                public QuantizeOperations,
                public ReduceOperations,
                public Microbenchmarks {
 public:
  BackendInfo info;
  BackendCapabilities capabilities;

  /// Whether a fault has left it unable to run anything again, as some CUDA errors do.
  virtual bool is_lost() const { return false; }

  /// Another backend on the same device, which another thread may use at the same time; null if there is
  /// none. Any thread may ask for it at any time.
  virtual std::unique_ptr<Backend> sibling() const { return nullptr; }

  /// Fails, saying why.
  std::vector<double> time_shared_access(const Instruction& instruction,
                                         std::span<const WarpAddresses> warps) override;
  /// Why `time_shared_access` would fail whatever it is given; empty on a GPU.
  std::string why_no_timing() const;
};

}  // namespace lanescope
