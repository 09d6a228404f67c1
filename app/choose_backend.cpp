#include "app/choose_backend.hpp"

#include "core/base/parallel.hpp"
#include "core/base/text.hpp"
#include "core/cpu/cpu_backend.hpp"
#include "gpu/cuda_backend.hpp"

namespace lanescope {
namespace {

enum class Choice : std::uint8_t { automatic, cpu, cuda };
constexpr Named<Choice> kChoices[] = {
    {"auto", Choice::automatic}, {"cpu", Choice::cpu}, {"cuda", Choice::cuda}};

/// What one core gets through in the second or so that CUDA needs to start and to receive the data.
constexpr double kBytesPerCore = 2e9;

std::unique_ptr<Backend> start_cuda() {
#ifdef LANESCOPE_WITH_CUDA
  return make_cuda_backend();
#else
  fail("this build has no CUDA backend");
#endif
}

std::unique_ptr<Backend> because(std::unique_ptr<Backend> backend, std::string reason) {
  backend->info.reason = std::move(reason);
  return backend;
}

}  // namespace

std::unique_ptr<Backend> choose_backend(std::string_view choice, double work_bytes) {
  const Choice chosen = find_by_name(kChoices, choice, "backend").value;
  if (chosen != Choice::automatic)
    return because(chosen == Choice::cpu ? make_cpu_backend() : start_cuda(), "as asked");
  if (work_bytes < kEndlessWork && work_bytes < kBytesPerCore * thread_count()) {
    return because(make_cpu_backend(), "the job is too small to be worth starting CUDA");
  }
  try {
    return because(start_cuda(), "a GPU is available");
  } catch (const Error& error) {
    return because(make_cpu_backend(), error.what());
  }
}

}  // namespace lanescope
