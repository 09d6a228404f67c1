#include "core/base/text.hpp"
#include "core/sass/decoder.hpp"

// Special registers, and the instructions through which lanes and warps meet.

namespace lanescope::sass {
namespace {

Slot read_special_register(Decoder& d, std::string_view name) {
  using namespace slots;
  Builder& build = d.build;
  constexpr Named<Slot> kRegisters[] = {{"SRZ", kZero},
                                        {"SR_TID.X", kThreadIndex},
                                        {"SR_TID.Y", kThreadIndex + 1},
                                        {"SR_TID.Z", kThreadIndex + 2},
                                        {"SR_CTAID.X", kBlockIndex},
                                        {"SR_CTAID.Y", kBlockIndex + 1},
                                        {"SR_CTAID.Z", kBlockIndex + 2},
                                        {"SR_LANEID", kLaneIndex}};
  if (const auto* found = std::ranges::find(kRegisters, name, &Named<Slot>::name);
      found != std::end(kRegisters))
    return found->value;
  if (name == "SR_CgaCtaId") return d.launch.cluster == Dimensions{1, 1, 1} ? kZero : kClusterRank;
  if (name == "SR_SWINLO") return kZero;
  if (name == "SR_SWINHI") return build.make_constant(kSharedWindow);
  const auto shift_by_lane = [&](std::uint32_t bits) {
    return build.compute(Code::shift_left, build.make_constant(bits), kLaneIndex);
  };
  if (name == "SR_EQMASK") return shift_by_lane(1);
  if (name == "SR_GEMASK") return shift_by_lane(~0U);
  if (name == "SR_GTMASK") return shift_by_lane(~1U);
  if (name == "SR_LTMASK") return build.invert(shift_by_lane(~0U));
  if (name == "SR_LEMASK") return build.invert(shift_by_lane(~1U));
  return build.make_unknown(
      fmt::format("{} at {} is known only on the GPU", name, d.listing.format_location(d.index)));
}

void lower_special_register(Decoder& d) {
  const WideValue destination = d.take_wide_destination();
  const Slot value = read_special_register(d, d.take());
  d.build.assign(destination.low, value);
  if (d.get_mnemonic().starts_with("CS2") && !d.has_modifier("32")) d.build.assign(destination.high, value);
}

Slot get_running_lanes(Builder& build) { return build.add_result({.code = Code::ballot, .a = slots::kOne}); }

Slot reduce_lanes(Builder& build, Slot value, Reduction reduction) {
  return build.add_result(
      {.code = Code::reduce, .a = value, .parameter = static_cast<std::uint32_t>(reduction)});
}

/// The compiler moves only a value that is equal in all running lanes.
void lower_move_to_uniform(Decoder& d) {
  d.allow_modifiers("BROADCAST");
  if (!d.take_predicate_destinations().empty()) throw Unmodelled();
  const Slot destination = d.take_destination();
  const Slot first_lane = reduce_lanes(d.build, slots::kLaneIndex, Reduction::minimum);
  d.build.assign(destination,
                 d.build.add_result({.code = Code::shuffle,
                                     .a = d.take_integer(),
                                     .b = first_lane,
                                     .cause = d.build.add_cause(d.describe() + " reads an inactive lane")}));
}

/// As PTX defines shfl.sync: the last operand packs a clamp and a segment mask.
void lower_shuffle(Decoder& d) {
  Builder& build = d.build;
  const Slot lane = slots::kLaneIndex;
  const auto mode = d.find_modifier("IDX UP DOWN BFLY");
  if (!mode) throw Unmodelled();
  const Slot in_range_destination = d.take_destination();
  const Slot destination = d.take_destination();
  const Slot value = d.take_integer();
  const Slot operand = build.mask(d.take_integer(), 31);
  const Slot packed = d.take_integer();
  const Slot segment = build.mask(build.shift(Code::shift_right, packed, 8), 31);
  const auto merge = [&](Slot bits) { return build.compute(Code::lookup_bits, segment, lane, bits, 0xca); };
  const Slot bound = merge(build.mask(packed, 31));
  const Slot source = mode == 0 ? merge(operand)
                      : mode == 3
                          ? build.compute(Code::bit_xor, lane, operand)
                          : build.compute(Code::add, lane, mode == 1 ? build.negate(operand) : operand);
  const Slot is_in_range = build.compare(source, kEqual | (mode == 1 ? kGreater : kLess), bound, true);
  build.assign(in_range_destination, is_in_range);
  build.assign(destination,
               build.add_result({.code = Code::shuffle,
                                 .a = value,
                                 .b = build.select(is_in_range, source, lane),
                                 .cause = build.add_cause(d.describe() + " reads an inactive lane")}));
}

void lower_vote(Decoder& d) {
  d.allow_modifiers("ALL ANY EQ");
  const Slot ballot_destination = d.is_predicate_next() ? slots::kZero : d.take_destination();
  const Slot destination = d.take_destination();
  const Slot ballot = d.build.add_result({.code = Code::ballot, .a = d.take_predicate()});
  const Slot is_any = d.build.compare(ballot, kGreater, slots::kZero);
  const Slot is_all = d.build.compare(ballot, kEqual, get_running_lanes(d.build));
  d.build.assign(ballot_destination, ballot);
  d.build.assign(destination, d.has_modifier("ANY")   ? is_any
                              : d.has_modifier("ALL") ? is_all
                                                      : d.build.compare(is_any, kEqual, is_all));
}

void lower_reduce(Decoder& d) {
  d.allow_modifiers("SUM MIN MAX AND OR XOR S32 U32");
  const Slot destination = d.take_destination();
  const auto reduction = static_cast<Reduction>(d.find_modifier("SUM MIN MAX AND OR XOR").value_or(3));
  // Flipping the sign bit turns the signed order into the unsigned one.
  const Slot bias =
      d.build.make_constant(d.has_modifier("S32") && d.find_modifier("MIN MAX") ? 0x80000000 : 0);
  const Slot biased = d.build.compute(Code::bit_xor, d.take_integer(), bias);
  d.build.assign(destination, d.build.compute(Code::bit_xor, reduce_lanes(d.build, biased, reduction), bias));
}

/// The hardware may elect any lane. One lane has the same counts whichever it is.
void lower_elect(Decoder& d) {
  const Slot destination = d.take_destination();
  const Slot leader = reduce_lanes(d.build, slots::kLaneIndex, Reduction::minimum);
  d.build.assign(destination, d.build.compare(slots::kLaneIndex, kEqual, leader));
  d.build.assign(d.take_destination(), leader);
}

void lower_set_convergence(Decoder& d) {
  const Slot barrier = d.take_destination();
  d.build.assign(barrier, get_running_lanes(d.build));
}

void lower_converge(Decoder& d) {
  d.build.add_effect(
      {.code = Code::converge, .a = d.has_operand() ? d.take_integer() : d.build.make_constant(~0U)});
}

void lower_break(Decoder& d) {
  const Slot condition = d.is_predicate_next() ? d.take_predicate() : slots::kOne;
  const Slot barrier = d.take_destination();
  if (barrier >= slots::kThreadIndex) throw Unmodelled();
  d.build.add_effect({.code = Code::leave_barrier, .a = barrier}, condition);
}

void lower_barrier(Decoder& d) {
  const bool is_numbered = Decoder::parse_immediate(d.take()).has_value();
  const std::int64_t all_threads = (d.launch.get_thread_count() + kWarpSize - 1) / kWarpSize * kWarpSize;
  const bool is_block_wide =
      !d.has_operand() || d.is_predicate_next() || Decoder::parse_immediate(d.peek()) == all_threads;
  if (is_numbered && is_block_wide && d.find_modifier("SYNC RED")) {
    d.build.add_effect({.code = Code::barrier});
  } else if (d.program.unmodelled_synchronization.empty()) {
    d.program.unmodelled_synchronization = d.describe() + " is a barrier for part of the block";
  }
}

}  // namespace

std::span<const Lowering> list_warp_lowerings() {
  static constexpr Lowering kLowerings[] = {{"S2R S2UR CS2R CS2UR", lower_special_register},
                                            {"R2UR", lower_move_to_uniform},
                                            {"SHFL", lower_shuffle},
                                            {"VOTE VOTEU", lower_vote},
                                            {"REDUX", lower_reduce},
                                            {"ELECT", lower_elect},
                                            {"BSSY", lower_set_convergence},
                                            {"BSYNC WARPSYNC", lower_converge},
                                            {"BREAK", lower_break},
                                            {"BAR", lower_barrier}};
  return kLowerings;
}

}  // namespace lanescope::sass
