#include <algorithm>

#include "gpu/launch.cuh"

// Times a shared-memory instruction without a profiler. With 32 warps issuing it back to back, shared memory
// is the bottleneck and serves one wavefront a cycle, so cycles for each instruction are its wavefronts.

namespace lanescope::gpu {
namespace {

using Kind = Instruction::Kind;

constexpr int kBlockThreads = 1024;
constexpr int kRepeats = 256;
/// The fastest counts: the first loads the code, and any may be interrupted by another process.
constexpr int kRounds = 3;

/// What cp.async reads: the same few coalesced bytes, which stay in the L1 cache.
__device__ __align__(512) char copy_source[kWarpSize * 16];

/// Returns the XOR of what was loaded, so that no load is dead.
template <Kind kind, int bytes>
struct Vector {
  static constexpr bool kIsAsynchronous = kind == Kind::async_copy;
  static constexpr int kArchitecture = kIsAsynchronous ? 80 : 0;

  static __device__ unsigned run(unsigned at, unsigned v, [[maybe_unused]] const char* source) {
    unsigned a = 0, b = 0, c = 0, d = 0;
    if constexpr (kind == Kind::load) {
      if (bytes == 1) asm volatile("ld.volatile.shared.u8 %0, [%1];" : "=r"(a) : "r"(at));
      if (bytes == 2) asm volatile("ld.volatile.shared.u16 %0, [%1];" : "=r"(a) : "r"(at));
      if (bytes == 4) asm volatile("ld.volatile.shared.u32 %0, [%1];" : "=r"(a) : "r"(at));
      if (bytes == 8) asm volatile("ld.volatile.shared.v2.u32 {%0,%1}, [%2];" : "=r"(a), "=r"(b) : "r"(at));
      if (bytes == 16)
        asm volatile("ld.volatile.shared.v4.u32 {%0,%1,%2,%3}, [%4];"
                     : "=r"(a), "=r"(b), "=r"(c), "=r"(d)
                     : "r"(at));
    } else if constexpr (kind == Kind::store) {
      if (bytes == 1) asm volatile("st.volatile.shared.u8 [%0], %1;" ::"r"(at), "r"(v));
      if (bytes == 2) asm volatile("st.volatile.shared.u16 [%0], %1;" ::"r"(at), "r"(v));
      if (bytes == 4) asm volatile("st.volatile.shared.u32 [%0], %1;" ::"r"(at), "r"(v));
      if (bytes == 8) asm volatile("st.volatile.shared.v2.u32 [%0], {%1,%1};" ::"r"(at), "r"(v));
      if (bytes == 16) asm volatile("st.volatile.shared.v4.u32 [%0], {%1,%1,%1,%1};" ::"r"(at), "r"(v));
    } else {
#if __CUDA_ARCH__ >= 800
      asm volatile("cp.async.ca.shared.global [%0], [%1], %2;" ::"r"(at), "l"(source + lane_index() * bytes),
                   "n"(bytes));
#endif
    }
    return a ^ b ^ c ^ d;
  }
};

// The name of a PTX instruction must be a literal.
#define LANESCOPE_MATRIX(operation, count, operands, ...)                                          \
  if (transposed) {                                                                                \
    asm volatile(operation ".sync.aligned.m8n8." count ".trans.shared.b16 " operands __VA_ARGS__); \
  } else {                                                                                         \
    asm volatile(operation ".sync.aligned.m8n8." count ".shared.b16 " operands __VA_ARGS__);       \
  }

template <Kind kind, int matrices, bool transposed>
struct Matrices {
  static constexpr bool kIsAsynchronous = false;
  static constexpr int kArchitecture = kind == Kind::store_matrix ? 90 : 75;

  static __device__ unsigned run(unsigned at, [[maybe_unused]] unsigned v, const char*) {
    unsigned a = 0, b = 0, c = 0, d = 0;
    if constexpr (kind == Kind::load_matrix) {
#if __CUDA_ARCH__ >= 750
      if (matrices == 1) {
        LANESCOPE_MATRIX("ldmatrix", "x1", "{%0}, [%1];", : "=r"(a) : "r"(at))
      }
      if (matrices == 2) {
        LANESCOPE_MATRIX("ldmatrix", "x2", "{%0,%1}, [%2];", : "=r"(a), "=r"(b) : "r"(at))
      }
      if (matrices == 4) {
        LANESCOPE_MATRIX("ldmatrix", "x4", "{%0,%1,%2,%3}, [%4];", : "=r"(a), "=r"(b), "=r"(c),
                         "=r"(d) : "r"(at))
      }
#endif
    } else {
#if __CUDA_ARCH__ >= 900
      if (matrices == 1) {
        LANESCOPE_MATRIX("stmatrix", "x1", "[%0], {%1};", ::"r"(at), "r"(v))
      }
      if (matrices == 2) {
        LANESCOPE_MATRIX("stmatrix", "x2", "[%0], {%1,%1};", ::"r"(at), "r"(v))
      }
      if (matrices == 4) {
        LANESCOPE_MATRIX("stmatrix", "x4", "[%0], {%1,%1,%1,%1};", ::"r"(at), "r"(v))
      }
#endif
    }
    return a ^ b ^ c ^ d;
  }
};

#undef LANESCOPE_MATRIX

/// One block for each 32 addresses; a negative one is an inactive lane.
/// @param zero is 0, but the compiler cannot know, and so cannot merge the repeats
template <class Operation>
__global__ __launch_bounds__(kBlockThreads) void time_kernel(const int* addresses, unsigned zero,
                                                             float* cycles) {
  extern __shared__ __align__(128) unsigned char memory[];
  const int offset = addresses[blockIdx.x * kWarpSize + lane_index()];
  auto at = static_cast<unsigned>(__cvta_generic_to_shared(memory)) + offset;
  unsigned loaded = 0;
  long long fastest = INT64_MAX;
#pragma unroll 1
  for (int round = 0; round < kRounds; ++round) {
    __syncthreads();
    const long long start = clock64();
    if (offset >= 0) {
#pragma unroll 32
      for (int i = 0; i < kRepeats; ++i) {
        loaded ^= Operation::run(at, zero, copy_source);
        asm volatile("add.u32 %0, %0, %1;" : "+r"(at) : "r"(zero));
      }
    }
    if (Operation::kIsAsynchronous) {
#if __CUDA_ARCH__ >= 800
      asm volatile("cp.async.wait_all;");
#endif
    }
    // Waits for the loads too, since it needs their values.
    loaded += __syncthreads_or(loaded & zero);
    fastest = min(fastest, clock64() - start);
  }
  if (threadIdx.x == 0)
    cycles[blockIdx.x] = static_cast<float>(fastest) / (kRepeats * kBlockThreads / kWarpSize);
}

struct Kernel {
  void (*function)(const int*, unsigned, float*);
  /// The first compute capability that has the instruction, times ten.
  int architecture;
};

template <class Operation>
Kernel get_kernel() {
  return {time_kernel<Operation>, Operation::kArchitecture};
}

template <Kind kind>
Kernel vector_kernel(int bytes) {
  if constexpr (kind != Kind::async_copy) {
    if (bytes == 1) return get_kernel<Vector<kind, 1>>();
    if (bytes == 2) return get_kernel<Vector<kind, 2>>();
  }
  if (bytes == 4) return get_kernel<Vector<kind, 4>>();
  return bytes == 8 ? get_kernel<Vector<kind, 8>>() : get_kernel<Vector<kind, 16>>();
}

template <Kind kind, bool transposed>
Kernel matrix_kernel(int matrices) {
  if (matrices == 1) return get_kernel<Matrices<kind, 1, transposed>>();
  return matrices == 2 ? get_kernel<Matrices<kind, 2, transposed>>()
                       : get_kernel<Matrices<kind, 4, transposed>>();
}

template <Kind kind>
Kernel matrix_kernel(const Instruction& instruction) {
  return instruction.transposed ? matrix_kernel<kind, true>(instruction.matrices)
                                : matrix_kernel<kind, false>(instruction.matrices);
}

Kernel kernel_for(const Instruction& instruction) {
  switch (instruction.kind) {
    case Kind::load: return vector_kernel<Kind::load>(instruction.bytes);
    case Kind::load_matrix: return matrix_kernel<Kind::load_matrix>(instruction);
    case Kind::store_matrix: return matrix_kernel<Kind::store_matrix>(instruction);
    case Kind::async_copy: return vector_kernel<Kind::async_copy>(instruction.bytes);
    default: return vector_kernel<Kind::store>(instruction.bytes);
  }
}

}  // namespace

std::vector<double> CudaBackend::time_shared_access(const Instruction& instruction,
                                                    std::span<const WarpAddresses> warps) {
  if (warps.empty()) return {};
  const Kernel kernel = kernel_for(instruction);
  cudaFuncAttributes attributes{};
  check(cudaFuncGetAttributes(&attributes, kernel.function), "loading the timing kernel");
  if (attributes.ptxVersion < kernel.architecture) {
    fail_with(("cannot measure: " + std::string(instruction.name) + " needs sm_" +
               std::to_string(kernel.architecture) + ", and this GPU runs code for sm_" +
               std::to_string(attributes.ptxVersion))
                  .c_str());
  }
  // Each block takes all the shared memory that it can, so that no other shares its multiprocessor.
  int capacity = 0;
  check(cudaDeviceGetAttribute(&capacity, cudaDevAttrMaxSharedMemoryPerBlockOptin, 0),
        "asking for its shared memory");
  check(cudaFuncSetAttribute(kernel.function, cudaFuncAttributeMaxDynamicSharedMemorySize, capacity),
        "reserving shared memory");

  std::vector<int> addresses;
  for (const WarpAddresses& warp : warps) {
    for (int lane = 0; lane < kWarpSize; ++lane) {
      // The whole warp must issue a matrix instruction, even lanes whose addresses are not used.
      const std::int64_t address = warp[lane % instruction.lanes()];
      if (address + instruction.bytes > capacity) {
        fail_with(("cannot measure: address " + std::to_string(address) + " is past the " +
                   std::to_string(capacity) + " bytes of shared memory that a block can have on this GPU")
                      .c_str());
      }
      addresses.push_back(static_cast<int>(address));
    }
  }
  const Buffer input = upload_vector(std::move(addresses));
  const Buffer cycles = device_->allocate(warps.size() * sizeof(float));
  kernel.function<<<static_cast<unsigned>(warps.size()), kBlockThreads, capacity, device_->stream()>>>(
      pointer<int>(input), 0, pointer<float>(cycles));
  check(cudaGetLastError(), "launching the timing kernel");
  const std::vector<float> measured = download_vector<float>(cycles);
  return {measured.begin(), measured.end()};
}

}  // namespace lanescope::gpu
