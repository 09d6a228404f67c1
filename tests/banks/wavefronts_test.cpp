#include "core/banks/sectors.hpp"
#include "tests/banks/support.hpp"
#include "tests/support/golden.hpp"

namespace lanescope::testing {
namespace {

WarpAddresses strided(std::int64_t step, int repeat = 1) {
  WarpAddresses addresses;
  for (int lane = 0; lane < kWarpSize; ++lane) addresses[lane] = lane / repeat * step;
  return addresses;
}

TEST(Wavefronts, MatchTheHardwareCounter) {
  for (const auto& row : golden("banks")) {
    const Instruction instruction = parse_instruction(row["instruction"].get<std::string>());
    const auto addresses = row["addresses"].get<WarpAddresses>();
    EXPECT_EQ(misalignment(instruction, addresses), "");
    EXPECT_EQ(cost_of(instruction, addresses).wavefronts, row["wavefronts"]) << row;
    int drawn = 0;
    for (const Phase& phase : compute_phases(instruction, addresses)) drawn += phase.wavefronts;
    EXPECT_EQ(drawn, row["wavefronts"]) << row;
  }
}

TEST(Wavefronts, OnlyLoadsPairUp) {
  EXPECT_EQ(cost_of(parse_instruction("ld.b128"), strided(16, 2)).ideal, 2);
  EXPECT_EQ(cost_of(parse_instruction("st.b128"), strided(16, 2)).ideal, 4);
  EXPECT_EQ(cost_of(parse_instruction("ldmatrix.x4"), strided(16, 2)).ideal, 4);
}

TEST(Wavefronts, AreExplainedInWords) {
  const Instruction load = parse_instruction("ldmatrix.x4");
  EXPECT_EQ(format_verdict(cost_of(load, strided(128))), "8-way conflict: 32 wavefronts (ideal: 4)");
  EXPECT_EQ(format_collision(load, strided(128)), "lanes 0-7 need 8 different words from each of banks 0-3");
  EXPECT_EQ(format_lanes({0, 4, 8, 12, 16, 30, 31}), "0, 4, ..., 16, 30, 31");
  EXPECT_THAT(misalignment(load, strided(8)), HasSubstr("lane 1 gives byte address 8"));
}

TEST(Instructions, AreReadAsPtxSpellsThem) {
  EXPECT_EQ(parse_instruction("ld.shared.v4.f32").name, "ld.b128");
  EXPECT_EQ(parse_instruction("st.volatile.shared.u16").name, "st.b16");
  EXPECT_EQ(parse_instruction("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16").name, "ldmatrix.x4.trans");
  EXPECT_THAT(capture_error_message([] { parse_instruction("ld.b256"); }),
              HasSubstr("the choices are ld.b8"));
}

TEST(Addresses, AreCheckedAsTheyAreRead) {
  const WarpAddresses addresses = parse_addresses("[0, 0x80, -1, 12]");
  EXPECT_THAT(std::vector(addresses.begin(), addresses.begin() + 5), ElementsAre(0, 128, -1, 12, -1));
  EXPECT_THAT(capture_error_message([] { parse_addresses("0,-4"); }), HasSubstr("lane 1: '-4'"));
  EXPECT_THAT(capture_error_message([] { parse_addresses(""); }), HasSubstr("1 to 32"));
}

TEST(Sectors, CountWhatAWarpTouches) {
  const Tile tile = make_tile("(64,64):(4096,1)", "f32");
  const auto worst = [&](std::string_view text) {
    const Traffic traffic = count_traffic(build_address_trace(tile, read_access(tile, text)));
    const Footprint& one = traffic.footprints.at(traffic.worst);
    return std::tuple(one.sectors, one.lines, one.sector_fraction());
  };
  EXPECT_EQ(worst("ld.b32"), std::tuple(4, 1, 1.0));
  EXPECT_EQ(worst("ld.b128"), std::tuple(16, 4, 1.0));
  EXPECT_EQ(worst("ld.b32=column"), std::tuple(32, 32, 0.125));
  EXPECT_THAT(count_traffic(build_address_trace(tile, read_access(tile, "ldmatrix.x4"))).reason,
              HasSubstr("shared memory only"));

  const Tile shifted = make_tile("(2,32):(33,1)", "f32");
  EXPECT_EQ(count_traffic(build_address_trace(shifted, read_access(shifted, "ld.b32"))).total.sectors, 4 + 5);
  EXPECT_EQ(compute_footprint(parse_instruction("ld.b32"), strided(0)).used_bytes, 4);
}

}  // namespace
}  // namespace lanescope::testing
