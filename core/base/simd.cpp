#include "core/base/simd.hpp"

#include <atomic>

namespace lanescope::cpu {
namespace {

constinit std::atomic limit = InstructionSet::avx512;

InstructionSet widest_supported() {
#if defined(__x86_64__)
  if (__builtin_cpu_supports("x86-64-v4")) return InstructionSet::avx512;
  if (__builtin_cpu_supports("x86-64-v3")) return InstructionSet::avx2;
#endif
  return InstructionSet::baseline;
}

}  // namespace

InstructionSet instruction_set() { return std::min(widest_supported(), limit.load()); }

bool limit_instructions(InstructionSet widest) {
  limit = widest;
  return instruction_set() == widest;
}

std::string_view instruction_set_name() {
  const InstructionSet set = instruction_set();
  if (set == InstructionSet::avx512) return "AVX-512";
  return set == InstructionSet::avx2 ? "AVX2" : "baseline instructions";
}

}  // namespace lanescope::cpu
