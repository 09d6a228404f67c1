#pragma once

#include "core/compute/validate.hpp"
#include "gpu/device.hpp"

namespace lanescope::gpu {

/// Each topic's calls are defined in its own file.
class CudaBackend final : public Backend {
 public:
  explicit CudaBackend(std::shared_ptr<Device> device);

  std::unique_ptr<Backend> sibling() const override;

  bool is_lost() const override { return cudaStreamSynchronize(device_->stream()) != cudaSuccess; }

  Buffer upload(std::span<const std::byte> bytes, std::shared_ptr<const void> owner) override;
  void download(const Buffer& from, std::size_t offset, std::span<std::byte> to) override;
  std::uint32_t xor_words(const Buffer& words) override;

  void layout_offsets(const FlatLayout& layout, const SamplingGrid& window,
                      std::span<std::int64_t> out) override;

  BitSums sum_bits(const BitMatrix& bits, std::int64_t block_rows) override;
  std::vector<std::int64_t> count_bits(const BitMatrix& bits, const SamplingGrid& window) override;
  std::vector<std::int64_t> row_popcounts(const BitMatrix& bits) override;
  BitMatrix top_k(const Matrix& logits, int k) override;

  float finite_absmax(const Matrix& x) override;
  Buffer block_maxima(const Matrix& x, const Quantizer& quantizer) override;
  ErrorReport error_report(const Matrix& x, const Quantizer& quantizer, const Buffer* maxima) override;
  QuantizedMatrix quantize(const Matrix& x, const Quantizer& quantizer, const Buffer* maxima) override;
  std::vector<std::uint64_t> probe_cells(const Matrix& x, const Quantizer& quantizer, const Buffer* maxima,
                                         const Probe& probe, const SamplingGrid& window) override;
  std::vector<std::int64_t> probe_histogram(const Matrix& x, const Quantizer& quantizer, const Buffer* maxima,
                                            const Probe& probe) override;
  FlexResult float_to_flex(const Matrix& x, const Quantizer& quantizer, const FlexRequest& request) override;

  Buffer reduce(const Matrix& x, const ReduceRequest& request) override;
  bool can_reduce(const ReduceRequest& request) const override;
  std::optional<Buffer> cub_block_sums(const Matrix& x, int threads, BlockAlgorithm algorithm) override;

  std::optional<std::uint32_t> first_wrong_dividend(const FastDivmod& divmod) override;
  std::uint32_t sum_quotients(const FastDivmod& divmod, std::int32_t count, bool fast) override;

  std::vector<double> time_shared_access(const Instruction& instruction,
                                         std::span<const WarpAddresses> warps) override;

 private:
  /// Starts `block_maxima` without waiting for it.
  Buffer launch_block_maxima(const Matrix& x, const Quantizer& quantizer);
  /// The given maxima, or new ones if the quantizer needs any.
  Buffer maxima_for(const Matrix& x, const Quantizer& quantizer, const Buffer* maxima);

  std::shared_ptr<Device> device_;
};

}  // namespace lanescope::gpu
