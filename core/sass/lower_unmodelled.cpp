#include "core/base/text.hpp"
#include "core/sass/decoder.hpp"

namespace lanescope::sass {
namespace {

/// They have register operands, and write none of them.
constexpr std::string_view kWithoutResult = "NANOSLEEP R2B USETMAXREG USETSHMSZ UTCBAR SETCTAID SETLMEMBASE";
/// Their result is one register, unless a modifier names a 64-bit type.
constexpr std::string_view kWithNarrowResult =
    "FADD FMUL FFMA FMNMX FMNMX3 FSEL FSET FSWZADD FRND MUFU F2F F2I I2F I2I F2FP F2IP I2FP I2IP HADD2 HMUL2 "
    "HFMA2 HMNMX2 HSET2 "
    "IDP VABSDIFF VABSDIFF4 VIADD VIMNMX VIMNMX3 VIADDMNMX VHMNMX PRMT MATCH B2R MOVM CREDUX BMOV R2UR";
constexpr std::string_view kWithPairResult = "DADD DMUL DFMA DMNMX LEPC ULEPC FADD2 FMUL2 FFMA2 SYNCS ATOMS";
/// They order warps in ways other than a barrier for the whole block.
constexpr std::string_view kSynchronizing = "SYNCS ARRIVES ATOMS UCGABAR_ARV UCGABAR_WAIT UTCBAR";

/// The most registers that the instruction may write, from `first` on.
int count_result_registers(const Decoder& d, Slot first) {
  const std::string_view name = d.get_mnemonic();
  const std::vector<std::string_view> parts = split_text(d.instruction.opcode, ".x");
  if (name.ends_with("GMMA")) {
    // 64xNxK: each thread has N / 2 accumulators, which F16 packs in pairs.
    const std::int64_t columns =
        std::clamp<std::int64_t>(parts.size() > 2 ? parse_integer(parts[2]).value_or(256) : 256, 8, 256);
    return static_cast<int>(columns / (parts.size() > 4 && parts[4] == "F16" ? 4 : 2));
  }
  if (name == "LDTM") {
    // LDTM.16dp256bit.x4: each repeat gives a register for every 1,024 bits.
    const int repeats = 1 << d.find_modifier("x1 x2 x4 x8 x16 x32 x64 x128").value_or(0);
    return repeats * (d.has_modifier("16dp256bit") ? 4 : d.has_modifier("16dp128bit") ? 2 : 1);
  }
  if (name == "DMMA") return d.has_modifier("884") || d.has_modifier("8x8x4") ? 4 : 8;
  if (name == "HMMA" && d.has_modifier("F16")) return 2;
  if (name == "F2F") return parts.size() > 1 && parts[1] == "F64" ? 2 : 1;
  if (name == "F2I") return d.find_modifier("U64 S64") ? 2 : 1;
  if (contains_word(kWithNarrowResult, name)) return d.find_modifier("F64 64") ? 2 : 1;
  // A group of registers is aligned to its size.
  const int alignment = first % 4 == 0 ? 4 : first % 2 == 0 ? 2 : 1;
  return contains_word(kWithPairResult, name) ? std::min(alignment, 2) : alignment;
}

bool accesses_memory(std::string_view name) {
  return name.ends_with("GMMA") || (name.starts_with("UTC") && (name.ends_with("MMA") || name == "UTCCP")) ||
         contains_word(
             "UTMALDG UTMASTG UTMAREDG UBLKCP UBLKRED STAS REDAS TEX TLD TLD4 TXD SULD SUST SURED SUATOM LD "
             "LDG LDS "
             "ST STG STS LDSM STSM LDGSTS LDGMC ATOM ATOMG RED REDG",
             name);
}

}  // namespace

void lower_unmodelled(Decoder& d) {
  static_assert(slots::kFirstRegister % 4 == 0 && slots::kFirstUniformRegister % 4 == 0);
  const std::string_view name = d.get_mnemonic();
  if (accesses_memory(name) && !std::ranges::contains(d.program.uncounted_instructions, d.index))
    d.program.uncounted_instructions.push_back(d.index);
  if (contains_word(kSynchronizing, name) && d.program.unmodelled_synchronization.empty())
    d.program.unmodelled_synchronization = d.describe() + " synchronizes through an mbarrier or a cluster";
  if (contains_word("ST STS STSM LDGSTS ATOM", name)) d.build.add_effect({.code = Code::invalidate_shared});

  const Slot value = d.build.make_unknown(d.describe() + " is not modelled");
  const auto assign_predicates = [&] {
    for (int count = 0; count < 2 && d.is_predicate_next(); ++count)
      d.build.assign(Decoder::parse_register(d.take()).value_or(slots::kOne), value);
  };
  if (d.peek().ends_with("PR")) {
    for (Slot slot = slots::kFirstPredicate; slot < slots::kFirstConvergenceBarrier; ++slot)
      d.build.assign(slot, value);
    return;
  }
  assign_predicates();
  if (name.contains("SETP") || name == "FCHK" || contains_word(kWithoutResult, name)) return;
  // A texture fetch and a 256-bit load have two groups of results.
  const int group_count = contains_word("TEX TLD TLD4 TXD", name) || d.has_modifier("256") ? 2 : 1;
  for (int group = 0; group < group_count; ++group) {
    const auto first = Decoder::parse_register(d.peek().substr(0, d.peek().find('.')));
    if (!first) return;
    d.take();
    if (*first >= slots::kFirstPredicate) {
      d.build.assign(*first, value);
      continue;
    }
    const int end = std::min<int>(*first + count_result_registers(d, *first), slots::kFirstPredicate);
    for (int slot = *first; slot < end; ++slot) d.build.assign(slot, value);
  }
  assign_predicates();
}

}  // namespace lanescope::sass
