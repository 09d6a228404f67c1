#include "core/cpu/cpu_backend.hpp"
#include "core/expr/program.hpp"
#include "core/numerics/trial.hpp"
#ifdef WITH_GPU
#include "gpu/cuda_backend.hpp"
#endif

using namespace lanescope;

std::unique_ptr<Backend> best_backend() {
#ifdef WITH_GPU
  try {
    return make_cuda_backend();
  } catch (const Error& error) {
    fmt::print(stderr, "using the CPU: {}\n", error.what());
  }
#endif
  return make_cpu_backend();
}

int main() {
  const ComposedLayout layout = parse_layout("Sw<3,3,3> o (8,64):(64,1)");
  fmt::print("offset {}\n", layout.at({3, 10}));

  const auto backend = best_backend();
  const Tensor tensor = make_tensor("x", DType::f32, {4}, std::vector{6.0F, 2.75F, -1.0F, 0.125F});
  const Trial trial = run_trial(std::make_shared<PiecedTensor>(tensor), {.recipe = "mxfp4"}, *backend);
  fmt::print("largest error {}\n", trial.report.max_abs_error);
}
