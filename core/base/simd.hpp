#pragma once

#include <cstdint>
#include <string_view>

#include "core/base/text.hpp"

namespace lanescope::cpu {

enum class InstructionSet : std::uint8_t { baseline, avx2, avx512 };
constexpr Named<InstructionSet> kInstructionSets[] = {{"baseline", InstructionSet::baseline},
                                                      {"avx2", InstructionSet::avx2},
                                                      {"avx512", InstructionSet::avx512}};

/// The widest one that the processor has, within the limit.
InstructionSet instruction_set();
std::string_view instruction_set_name();
/// Keeps the whole process to this set and those below it. Returns whether the processor has it.
bool limit_instructions(InstructionSet widest);

#if defined(__x86_64__)
template <class Work>
[[gnu::flatten, gnu::target("avx2,bmi,bmi2,fma,popcnt,avx512f,avx512vl,avx512dq,avx512bw")]] void run_avx512(
    const Work& work) {
  work();
}

template <class Work>
[[gnu::flatten, gnu::target("avx2,bmi,bmi2,fma,popcnt")]] void run_avx2(const Work& work) {
  work();
}
#endif

/// Runs `work`, inlined whole into a function compiled for this processor, where its loops vectorise.
template <class Work>
void vectorized(const Work& work) {
#if defined(__x86_64__)
  const InstructionSet set = instruction_set();
  if (set == InstructionSet::avx512) return run_avx512(work);
  if (set == InstructionSet::avx2) return run_avx2(work);
#endif
  work();
}

}  // namespace lanescope::cpu
