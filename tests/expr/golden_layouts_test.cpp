#include "core/expr/program.hpp"
#include "core/layout/facts.hpp"
#include "tests/support/expect.hpp"
#include "tests/support/golden.hpp"

namespace lanescope::testing {
namespace {

using Offsets = std::vector<std::int64_t>;

void check_case(const nlohmann::json& expected) {
  const std::string text = expected.value("expr", expected.value("text", ""));
  SCOPED_TRACE(text);
  if (expected.contains("error")) {
    EXPECT_THROW(parse_layout(text), Error);
    return;
  }
  ComposedLayout layout;
  ASSERT_EQ(capture_error_message([&] { layout = parse_layout(text); }), "(no error)");
  EXPECT_EQ(all_offsets(layout), expected["offsets"].get<Offsets>()) << to_string(layout);
  EXPECT_EQ(parse_layout(to_string(layout)), layout);
  if (expected.contains("result")) {
    EXPECT_EQ(layout.shape().mode_sizes(),
              parse_layout(expected["result"].get<std::string>()).shape().mode_sizes());
  }
  if (expected.contains("extent")) {
    EXPECT_EQ(offset_range(layout).value().maximum + 1, expected["extent"]);
  }
  if (expected.contains("cpp_cosize")) {
    EXPECT_EQ(layout.inner().cosize(), expected["cpp_cosize"]);
  }
  if (expected.contains("byte_swizzle")) {
    EXPECT_NE(to_layout(read_program(text).pick().value()).unit, SwizzleUnit::elements);
  }
}

class GoldenLayouts : public ::testing::TestWithParam<const char*> {};

TEST_P(GoldenLayouts, Match) {
  for (const auto& expected : golden(GetParam())) check_case(expected);
}

INSTANTIATE_TEST_SUITE_P(Files, GoldenLayouts, ::testing::Values("algebra", "swizzle", "printed", "pasted"),
                         [](const auto& file) { return file.param; });

void expect_same(const ComposedLayout& actual, const nlohmann::json& text) {
  const ComposedLayout expected = parse_layout(text.get<std::string>());
  EXPECT_EQ(actual.shape().mode_sizes(), expected.shape().mode_sizes())
      << to_string(actual) << " for " << text;
  EXPECT_TRUE(all_offsets(actual) == all_offsets(expected)) << to_string(actual) << " for " << text;
}

template <class T>
T evaluate(const std::string& text) {
  return std::get<T>(read_program(text).pick().value().data);
}

std::string get_expected_text(const nlohmann::json& expected, const char* key) {
  return expected[key].get<std::string>();
}

void check_mma(const nlohmann::json& expected, const TiledMma& mma) {
  for (const auto& [key, which] : {std::pair{"a", Operand::a}, {"b", Operand::b}, {"c", Operand::c}}) {
    expect_same(mma.operand(which).layout().value(), expected[key]);
  }
}

TEST(GoldenAtoms, Match) {
  for (const auto& expected : golden("atoms")) {
    SCOPED_TRACE(expected.dump().substr(0, 200));
    const std::string kind = expected["kind"];
    const std::string type = fmt::format("uint{}_t", expected.value("elem_bits", 0));
    if (kind == "mma") {
      const auto mma = evaluate<TiledMma>(expected["cpp_type"]);
      EXPECT_EQ(nlohmann::json(mma.atom.shape_mnk), expected["shape_mnk"]);
      expect_same(mma.atom.thread_ids, expected["thr_id"]);
      check_mma(expected, mma);
    } else if (kind == "tiled_mma") {
      const auto mma = evaluate<TiledMma>(
          fmt::format("make_tiled_mma({}, {}, {})", get_expected_text(expected, "atom"),
                      get_expected_text(expected, "atom_layout"),
                      expected["permutation"].is_null() ? "_" : get_expected_text(expected, "permutation")));
      expect_same(mma.threads_vmnk, expected["thr_layout_vmnk"]);
      check_mma(expected, mma);
    } else if (kind == "smem") {
      const ComposedLayout atom =
          parse_layout(fmt::format("{}<{}>", get_expected_text(expected, "name"), type));
      EXPECT_EQ(all_offsets(atom), expected["offsets"].get<Offsets>());
      expect_same(atom, expected["printed"]);
    } else if (kind == "copy") {
      const auto atom = evaluate<CopyAtom>(expected["name"]);
      expect_same(atom.source, expected["src"]);
      expect_same(atom.destination, expected["dst"]);
      expect_same(atom.reference, expected["ref"]);
      expect_same(atom.on_elements(expected["elem_bits"]).source, expected["src_elem"]);
      expect_same(atom.on_elements(expected["elem_bits"]).destination, expected["dst_elem"]);
    } else {
      ASSERT_EQ(kind, "tiled_copy");
      const auto copy = evaluate<TiledCopy>(fmt::format(
          "make_tiled_copy(Copy_Atom<{}, {}>{{}}, {}, {})", get_expected_text(expected, "atom"), type,
          get_expected_text(expected, "thr_layout"), get_expected_text(expected, "val_layout")));
      EXPECT_EQ(copy.tile(), expected["tiler_mn"].get<Offsets>());
      expect_same(copy.layout_tv, expected["tv"]);
      expect_same(copy.source().layout().value(), expected["src"]);
      expect_same(copy.destination().layout().value(), expected["dst"]);
    }
  }
}

TEST(GoldenTriton, Match) {
  for (const auto& expected : golden("triton")) {
    const std::string text =
        fmt::format("tensor<{}xf16, {}>", fmt::join(expected["shape"].get<Offsets>(), "x"),
                    get_expected_text(expected, "text"));
    SCOPED_TRACE(text);
    const LinearLayout bases = evaluate<std::shared_ptr<const Fragment>>(text)->bases.value();
    EXPECT_EQ(nlohmann::json(bases.registers), expected["register"]);
    EXPECT_EQ(nlohmann::json(bases.lanes), expected["lane"]);
    EXPECT_EQ(nlohmann::json(bases.warps), expected["warp"]);
    const auto again = shaped_attribute(evaluate<Attribute>(to_string(bases)), bases.shape, {});
    EXPECT_EQ(to_string((*again.as<std::shared_ptr<const Fragment>>())->bases.value()), to_string(bases));
  }
}

}  // namespace
}  // namespace lanescope::testing
