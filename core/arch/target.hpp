#pragma once

namespace lanescope {

/// The geometry of a GPU's warps and memories.
struct Target {
  int warp_size;
  int bank_count;
  int bank_bytes;
  /// The units in which global memory is fetched and cached.
  int sector_bytes;
  int line_bytes;
};

/// NVIDIA's GPUs from Turing on.
inline constexpr Target kNvidiaTarget{
    .warp_size = 32, .bank_count = 32, .bank_bytes = 4, .sector_bytes = 32, .line_bytes = 128};

// The bank model and the kernels are compiled for this one target, as they size arrays by these.
constexpr int kWarpSize = kNvidiaTarget.warp_size;
constexpr int kBankCount = kNvidiaTarget.bank_count;
constexpr int kBankBytes = kNvidiaTarget.bank_bytes;
/// One word of each bank.
constexpr int kBankRowBytes = kBankCount * kBankBytes;
constexpr int kSectorBytes = kNvidiaTarget.sector_bytes;
constexpr int kLineBytes = kNvidiaTarget.line_bytes;

}  // namespace lanescope
