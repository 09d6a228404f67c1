#include "core/expr/program.hpp"

#include "core/expr/source_code.hpp"
#include "core/layout/facts.hpp"
#include "tests/support/random_layouts.hpp"

namespace lanescope::testing {
namespace {

std::string read(std::string_view text) {
  try {
    return to_string(parse_layout(text));
  } catch (const Error& error) {
    return fmt::format("error: {}", error.what());
  }
}

std::string marked(std::string_view text) {
  const Error error = std::get<Error>(read_program(text).pick().analysis);
  return std::string(text.substr(error.span.value().begin, error.span->end - error.span->begin));
}

TEST(Program, ReadsSpellings) {
  const std::pair<const char*, const char*> cases[] = {
      {"Sw<3,3,3> o M_0|(272&304)=272 o _8:_-1", "Sw<3,3,3> o 272 o 8:-1"},
      {"SW_2_0_-3 o 4 o (8, 8):(8, 1)", "Sw<2,0,-3> o 4 o (8,8):(8,1)"},
      {"tmem_[32b](0x0000.0000) o (_128,_8):(_65536,_1)", "(128,8):(65536,1)"},
      {"ptr[32b](0x7ffd) o (_2,_2):(_1,_2):\n  0.00e+00 1.00e+00\n  2.00e+00 3.00e+00", "(2,2):(1,2)"},
      {"tensor<ptr<f16, smem, align<1024>, S<3,4,3>> o (8,64):(64,1)>", "Sw<3,3,3> o 0 o (8,64):(64,1)"},
      {"!cute.memref<f16, smem, align<1024>, S<3,4,3>, \"(8,64):(64,1)\">", "Sw<3,3,3> o 0 o (8,64):(64,1)"},
      {"raw_ptr(0x00000400: f16, smem, align<16>) o (4,2):(2,1)", "(4,2):(2,1)"},
      {"Sw<3,4,3>_smem_ptr[16b](0x480) o (8,64):(64,1)", "-64 o Sw<3,3,3> o 64 o (8,64):(64,1)"},
      {"cute::ComposedLayout<cute::Swizzle<3, 4, 3>, cute::smem_ptr_flag_bits<16>, cute::Layout<cute::_8, "
       "cute::_1> >",
       "Sw<3,3,3> o 0 o 8:1"},
      {"static constexpr int kHead = 96;\nconstexpr int kBlock = kHead % 64 == 0 ? 64 : 32;  // columns\n"
       "using L = Layout<Shape<_8, Int<kBlock>>,\n  Stride<Int<kBlock + 8>, _1>>;",
       "(8,32):(40,1)"},
      {"using T = decltype(tile_to_shape(GMMA::Layout_K_SW32_Atom<float>{}, Shape<_16,_16>{}, "
       "Step<_2,_1>{}));",
       "Sw<1,2,3> o 0 o ((8,2),(8,2)):((8,128),(1,64))"},
      {"M = 16\ncute.make_layout((M // 2, 2**3), stride=(1 << 3, 1))  # a tile", "(8,8):(8,1)"},
      {"layout (4,8):(8,1)", "(4,8):(8,1)"},
      {"see zipped_divide(8:1, 2) above", "(2,4):(1,2)"},
      {"SW<1,0,1> o [4, 8]:[8, 1].", "Sw<1,0,1> o 0 o (4,8):(8,1)"},
      {"[4,8]:[8,1]", "(4,8):(8,1)"},
      {"(2):(3)", "(2):(3)"},
      {"((1+1)*2,(2)):((8/2),(1))", "(4,(2)):(4,(1))"},
      {"((4,8):(8,1))", "(4,8):(8,1)"},
      {"8", "8:1"},
      {"A = (4,8):(8,1)\nA(_,2)", "2 o (4):(8)"},
      {"A = (4,(2,3)):(6,(3,1)); A[1]", "(2,3):(3,1)"},
      {"S = (4,8)\nS:(8,1)", "(4,8):(8,1)"},
      {"select<1,0>((4,8):(8,1))", "(8,4):(1,8)"},
      {"append<3>(4:1)", "(4,1,1):(1,0,0)"},
      {"make_layout(4:2, 2:1)", "(4,2):(2,1)"},
      {"local_tile((8,4):(1,8), (4,2,2), (1,0,_), Step<_1,X,_1>{})", "4 o (4,2,2):(1,8,16)"},
      {"composition((4,6,2):(1,4,24), <2:2,_,1:1>)", "(2,6,1):(2,4,24)"},
      {"\x1B[32msA: (4,8):(8,1)\x1B[0m", "(4,8):(8,1)"},
      {"tensor<16x16xf16, #ttg.swizzled_shared<{vec = 4, perPhase = 2, maxPhase = 4, order = [1, 0]}>>",
       "Sw<2,2,3> o 0 o (16,16):(16,1)"},
      {"#s = #ttg.padded_shared<[64:+8] {order = [1, 0], shape = [16, 64]}>\n!ttg.memdesc<16x64xf16, #s, "
       "#smem, mutable>",
       "(16,64):(72,1)"},
      {"tensor<8x32xf16, gl.BlockedLayout([1, 8], threads_per_warp=[8, 4], warps_per_cta=[1, 1], order=[1, "
       "0])>",
       "((4,8),8):((64,1),8)"},
  };
  for (const auto& [text, layout] : cases) EXPECT_EQ(read(text), layout) << text;
}

TEST(Program, NeverMakesALayoutOfTheRemainsOfAMistake) {
  const std::pair<const char*, const char*> cases[] = {
      {"compositon((4,8):(8,1), 2:1)", "did you mean composition"},
      {"composition((4,8):(8,1),\n 2:1", "not closed"},

      {"Sw<3,3,3> x (8,64):(64,1)", "found 'x'"},
      {"Sw<3,3,3> o", "the text ends"},
      {"(4,8):(8,1) (2,2)", "found '('"},
      {"(4,8):", "the text ends"},
      {"(4,N):(1,4)", "unknown name 'N'"},
      {"(4,0):(1,4)", "at least 1"},
      {"(4,8):(8,1.5)", "found '.'"},
      {"A = 4:1\nA = complement(A, 0)\nA", "at least 1"},
      {"cute.make_layout((4,8), strides=(8,1))", "error"},
      {"coalesce(4:1, 1, 2)", "too many arguments"},
      {"99999999999999999999:1", "64 bits"},
      {"(4,4):(4611686018427387904,1)", "overflow"},
      {"A = (4,8):(8,1); A(4,_)", "outside its mode"},
      {"hello", "no layout found"},
      {"", "no layout found"},
  };
  for (const auto& [text, cause] : cases) EXPECT_THAT(read(text), HasSubstr(cause)) << text;
}

TEST(Program, MarksWhatCausedAnError) {
  EXPECT_EQ(marked("coalesce(Sw<3,0,1> o 8:1)"), "Sw<3,0,1>");
  EXPECT_EQ(marked("flatten((4,8):(8,1,2))"), "(4,8):(8,1,2)");
  EXPECT_EQ(marked("(4,kN):(1,4)"), "kN");
  EXPECT_EQ(format_position("a\n∘b", 5), "line 2, column 2");
}

TEST(Program, ListsEveryLayoutOfALogAndWhatItSkipped) {
  const Program program = read_program(
      "Running kernel with 128 threads\n"
      "12:30:45 [rank0] sA: Sw<3,3,3> o _0 o (_8,_64):(_64,_1) sB: (_4,_8):(_8,_1)\n"
      "tile shape : (128,64)\n"
      "gemm.cu(12): error: no instance [with Layout = cute::Layout<cute::tuple<cute::C<2> >, "
      "cute::tuple<cute::C<3> > >]\n");
  std::vector<std::string> found;
  for (const Entry& entry : program.entries)
    found.push_back(entry.name + "=" + to_string(to_layout(entry.value()).layout));
  EXPECT_THAT(found, ElementsAre("sA=Sw<3,3,3> o 0 o (8,64):(64,1)", "sB=(4,8):(8,1)",
                                 "tile shape=(128,64):(1,128)", "Layout=(2):(3)"));
  EXPECT_EQ(program.skipped.size(), 4U);
  EXPECT_EQ(&program.pick("sB"), &program.pick("2"));
}

TEST(Program, AsksForUnknowns) {
  const char* text = "(?,?{div=8}):(?{i64},1)";
  EXPECT_EQ(read_program(text).unknowns.size(), 3U);
  EXPECT_THAT(capture_error_message([&] { read_program(text, {4, 16}).pick().value(); }),
              HasSubstr("must be given"));
  EXPECT_THAT(capture_error_message([&] { read_program(text, {4, 12, 16}).pick().value(); }),
              HasSubstr("multiple of 8"));
  EXPECT_EQ(to_string(to_layout(read_program(text, {4, 16, 24}).pick().value()).layout), "(4,16):(24,1)");
}

TEST(Program, ReadsPrintedBlocks) {
  const Program program = read_program(R"(TiledCopy
  Tiler_MN:       (_16,_64)
  TiledLayout_TV: ((_8,_16),_8):((_128,_1),_16)
Copy_Atom
  ThrID:        _1:_0
  ValLayoutSrc: (_1,_8):(_0,_1)
  ValLayoutDst: (_1,_8):(_0,_1)
  ValLayoutRef: (_1,_8):(_0,_1)
  ValueType:    16b
ThrMMA
  Thr VMNK: (0,0,0,0)
TiledMMA
  ThrLayoutVMNK:  (_32,_2,_2,_1):(_1,_32,_64,_0)
  PermutationMNK: (_32,_32,_)
MMA_Atom
  ThrID:      _32:_1
  Shape_MNK:  (_16,_8,_16)
  LayoutA_TV: ((_4,_8),(_2,_2,_2)):((_32,_1),(_16,_8,_128))
  LayoutB_TV: ((_4,_8),(_2,_2)):((_16,_1),(_8,_64))
  LayoutC_TV: ((_4,_8),(_2,_2)):((_32,_1),(_16,_8))
)");
  ASSERT_EQ(program.entries.size(), 2U);
  EXPECT_EQ(program.entries[0].value().as<TiledCopy>()->source()(9, 2), 1 + 16 * 10);
  EXPECT_EQ(compute_offsets(program.entries[1].value().as<TiledMma>()->operand(Operand::c).layout().value()),
            compute_offsets(
                parse_layout("operand_c(make_tiled_mma(SM80_16x8x16_F32F16F16F32_TN, (2,2), (32,32,_)))")));
}

TEST(Program, ReadsEveryAtomOfTheCatalogue) {
  for (const AtomEntry& atom : atom_catalogue()) {
    const Value value = read_program(atom.text).pick().value();
    ASSERT_FALSE(value.as<Word>()) << atom.text;
    if (const auto* mma = value.as<TiledMma>()) {
      EXPECT_EQ(is_compact(mma->atom.operands[2]), Tristate::yes) << atom.text;
      EXPECT_EQ(mma->atom.operands[0].cosize(), mma->atom.shape_mnk[0] * mma->atom.shape_mnk[2]) << atom.text;
    }
  }
  EXPECT_EQ(search_atoms("WGMMA f32f16f16_ss").size(), 32U);
}

TEST(Program, RejectsOutOfRangeInput) {
  EXPECT_THAT(read(std::string(100'000, '(')), HasSubstr("nest at most"));
  EXPECT_THAT(read("x = " + std::string(100'000, '-') + "1"), HasSubstr("nest at most"));
  EXPECT_THAT(read(std::string(kMaxProgramBytes + 1, ' ')), HasSubstr("longer than"));
  std::string doubling = "A = (1,1)\n";
  for (int i = 0; i < 40; ++i) doubling += "A = (A,A)\n";
  EXPECT_THAT(read(doubling), HasSubstr("at most"));
}

TEST(Program, SurvivesDamagedText) {
  for_all(3000, [] {
    std::string text = draw<std::string>(
        {"A = Sw<3,4,3> o smem_ptr[16b](unset) o (_8,_64):(_64,_1)\nzipped_divide(A, <2:1,_>)(_,3)",
         "note: x = tensor<4x8xf16, #ttg.blocked<{sizePerThread = [1, 1], order = [1, 0]}>> \"a\"",
         "TiledCopy\n Tiler_MN: (4,?)\nArithTuple(0,1) o (2,2):(1@0,1@1@0)\nSW_1_2_-3 o 4 // 2"});
    for (std::int64_t edits = draw(1, 4); edits > 0; --edits) {
      text.replace(draw(0, std::ssize(text)), draw<std::size_t>({0, 1, 1, 5, 99}),
                   draw<std::string>({"", "(", ")", "<", ">", "[", "{", ":", ",", "=", "o", "_", "\n", "0",
                                      "-", "?", "::", "\xE2"}));
    }
    RC_LOG() << text;
    for (const Entry& entry : read_program(text).entries) {
      const auto* error = std::get_if<Error>(&entry.analysis);
      if (!error) continue;
      RC_ASSERT(error->span.value().begin <= error->span->end);
      RC_ASSERT(error->span->end <= text.size());
    }
  });
}

TEST(SourceCode, ReadsBackAsTheSameMap) {
  for_all(500, [] {
    const ComposedLayout layout = draw_composed(true);
    for (const std::string& text :
         {to_string(layout), to_cute_cpp(layout), to_cute_dsl(layout), to_pycute(layout)}) {
      RC_LOG() << text << "\n";
      RC_ASSERT(parse_layout(text).shape() == layout.shape());
      RC_ASSERT(compute_offsets(parse_layout(text)) == compute_offsets(layout));
    }
  });
}

TEST(SourceCode, OffersTritonOnlyWhereItHasTheMap) {
  EXPECT_THAT(to_triton(parse_layout("Sw<3,3,3> o (128,64):(64,1)"), 16).value(),
              HasSubstr("vec = 8, perPhase = 1, maxPhase = 8"));
  EXPECT_THAT(to_triton(parse_layout("(128,64):(72,1)"), 16).value(), HasSubstr("[64:+8]"));
  EXPECT_FALSE(to_triton(parse_layout("Sw<2,0,2> o (8,64):(64,1)"), 16));
}

}  // namespace
}  // namespace lanescope::testing
