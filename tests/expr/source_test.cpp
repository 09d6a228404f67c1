#include "core/expr/builtins.hpp"
#include "core/expr/program.hpp"
#include "core/expr/source_code.hpp"
#include "core/layout/facts.hpp"
#include "tests/support/expect.hpp"

namespace lanescope::testing {
namespace {

using SourceDefinitions = std::vector<std::string>;

/// The result as text, or the error's message.
std::string read_source_result(std::string_view text, const SourceDefinitions& definitions = {},
                               std::string_view entry = {}) {
  try {
    return to_string(to_layout(read_source(text, {.definitions = definitions}).pick(entry).value()).layout);
  } catch (const Error& error) {
    return error.what();
  }
}

TEST(Source, TheLanguageIsDecidedOnceForTheWholeText) {
  EXPECT_EQ(detect_language("(4,8):(8,1)"), Language::printed);
  EXPECT_EQ(detect_language("step 3: using tile (4,8):(8,1);\nloss 0.5"), Language::printed);
  EXPECT_EQ(detect_language("a.cu:3: error: no match [with T = cute::Layout<cute::C<4>>]\n  auto x = f();"),
            Language::printed);
  EXPECT_EQ(detect_language("# using x;\nt = cute.make_layout(4)"), Language::python);
  EXPECT_EQ(detect_language("// like cute.make_layout\nauto t = make_layout(4);"), Language::cpp);
  EXPECT_EQ(detect_language("__shared__ float tile[32][33];"), Language::cpp);
  EXPECT_EQ(detect_language("#a = #ttg.slice<{dim = 0, parent = #b}>"), Language::mlir);
}

TEST(Source, ALogMayQuoteSourceAndRepeatItsLines) {
  EXPECT_EQ(read_source_result(
                "a.cu(3): warning #177-D: never referenced\n    int x = f(a);\ntile: (_8,_4):(_4,_1)"),
            "(8,4):(4,1)");
  std::string log;
  for (int line = 0; line < 20'000; ++line) log += fmt::format("tile: (_8,_4):(_{},_1)\n", 4 + line % 2);
  EXPECT_EQ(read_source_result(log + "tile: (_8,_4):(_4,_1)"), "(8,4):(4,1)");
}

TEST(Source, PythonKeepsItsOwnRules) {
  EXPECT_EQ(read_source_result("n = -7 // 2 + 9  # 5\nt = cute.make_layout(n)"), "5:1");
  EXPECT_EQ(read_source_result("from math import *\nt = cute.make_layout(int(log2(256)))"), "8:1");
  EXPECT_EQ(read_source_result("m, *rest = 2, 3, 4\nm <<= rest[-1]\nt = cute.make_layout(m % -5 + 9)"),
            "6:1");
  EXPECT_EQ(
      read_source_result("def f(dtype=cutlass.Float16):\n  return cute.make_layout(128 // dtype.width)"),
      "8:1");
  EXPECT_EQ(read_source_result("def f(dtype=cutlass.Float16):\n  return cute.make_layout(128 // dtype.width)",
                               {"dtype=cutlass.Float32"}),
            "4:1");
  EXPECT_EQ(read_source_result("t = cute.make_layout(4)\n'''\nt = cute.make_layout(8)\n'''"), "4:1");
  EXPECT_EQ(read_source_result("class K:\n  def __init__(self, n):\n    self.n = 2 * n\n  def f(self):\n    "
                               "return cute.make_layout(self.n)",
                               {"n=3"}),
            "6:1");
}

TEST(Source, CppKeepsItsOwnRules) {
  EXPECT_EQ(read_source_result("constexpr int n = -7 / 2 + 9;  // 6\nauto t = make_layout(n);"), "6:1");
  EXPECT_EQ(read_source_result("#define TWICE(x) x + x\nauto t = make_layout(TWICE(2) * 3);"), "8:1");
  EXPECT_EQ(read_source_result("auto t = make_layout(-1 < 1u ? 2 : 3);"), "3:1");
  EXPECT_EQ(read_source_result("auto [m, n] = make_shape(2, 8);\nauto t = make_layout(n);"), "8:1");
  EXPECT_EQ(read_source_result(
                "enum class K { a, b };\nconstexpr K k = K::b;\nauto t = make_layout(k == K::b ? 8 : 2);"),
            "8:1");
  const std::string traits =
      "template <int kDim, class T = half_t> struct Traits {\n"
      "  static constexpr int kVector = 16 / sizeof(T);\n"
      "  using Tile = std::conditional_t<kDim % 64 == 0,\n"
      "      Layout<Shape<_8, Int<kVector>>>, Layout<Int<kDim>>>;\n};";
  EXPECT_EQ(read_source_result(traits, {"kDim=128"}), "(8,8):(1,8)");
  EXPECT_EQ(read_source_result(traits, {"kDim=128", "T=float"}), "(8,4):(1,8)");
  EXPECT_EQ(read_source_result(traits, {"kDim=96"}), "96:1");
  EXPECT_THAT(read_source_result(traits), HasSubstr("--define kDim=VALUE"));
  const std::string guarded =
      "#if __CUDA_ARCH__ >= 800\nusing T = Layout<_8>;\n#else\nusing T = Layout<_4>;\n#endif";
  EXPECT_EQ(read_source_result(guarded, {"__CUDA_ARCH__=900"}), "8:1");
  EXPECT_EQ(read_source_result(guarded, {"__CUDA_ARCH__=undefined"}), "4:1");
  EXPECT_THAT(read_source_result(guarded), HasSubstr("--define __CUDA_ARCH__=VALUE"));
  EXPECT_EQ(read_source_result(
                "auto mma = make_tiled_mma(SM90_64x64x16_F16F16F16_SS<GMMA::Major::MN, GMMA::Major::MN>{});\n"
                "auto t = make_layout(size(mma));"),
            "128:1");
}

TEST(Source, PrintedNotationKeepsItsMeaningOutsideCppStatements) {
  EXPECT_EQ(read_source_result("auto a = make_layout((4,8), (8,1));"), "8:1");
  EXPECT_EQ(read_source_result(
                "constexpr int n = 8; using A = Layout<Shape<Int<n>,_4>>; zipped_divide(A{}, (2,2))"),
            "((2,2),(4,2)):((1,8),(2,16))");
  EXPECT_EQ(read_source_result("composition(Swizzle<3,3,3>{}, Layout<Shape<_8,_64>,Stride<_64,_1>>{})(_,8)"),
            "Sw<3,3,3> o 8 o (8):(64)");
}

TEST(Source, AnEarlierValueNeverStandsForAnUnknownOne) {
  for (const char* change :
       {"n = lookup()", "if wide: n = 8", "for n in sizes: pass", "with open(f) as n: pass", "n += extra",
        "n = 8 $ 2", "n, m = pair", "n = 8 if wide else 4", "while more(): n *= 2", "from config import n",
        "from config import *", "x = {1: (n := 8)}", "x = [n := k for k in sizes]", "exec(code)"}) {
    EXPECT_THAT(read_source_result(fmt::format("n = 4\n{}\nt = cute.make_layout(n)", change)),
                HasSubstr("is unknown because of line 2"))
        << change;
  }
  for (const char* change :
       {"n = lookup();", "if (wide) n = 8;", "update(n);", "update(&n);", "int& m = n; m = 8;",
        "std::cin >> n;", "switch (kind) { case 1: n = 8; }", "asm(\"\" : \"=r\"(n));",
        "do { n *= 2; } while (more());", "std::tie(n, m) = pair;"}) {
    EXPECT_THAT(
        read_source_result(fmt::format("void f() {{ int n = 4;\n{}\nauto t = make_layout(n); }}", change)),
        HasSubstr("is unknown because of line 2"))
        << change;
  }
  for (const char* text :
       {"def f():\n  yield 3\n  return 4\nt = cute.make_layout(f())",
        "class A:\n  n = 4\nsetattr(A, 'n', 8)\nt = cute.make_layout(A.n)",
        "s = [4]\n[s.append(k) for k in sizes]\nt = cute.make_layout(len(s))",
        "n = 4\ndef f():\n  global n\n  n = 8\nregister(lambda: f())\nt = cute.make_layout(n)",
        "n = 4\ndef f():\n  global n\n  n = 8\ndef g():\n  return cute.make_layout(n)",
        "int n = 4;\nvoid f() { n = 8; }\nvoid g() { auto t = make_layout(n); }",
        "void f() { int n = 4;\n{ auto [n, k] = pair; auto t = make_layout(n); } }"})
    EXPECT_THAT(read_source_result(text), HasSubstr("is unknown")) << text;
  EXPECT_THAT(read_source_result("t = cute.make_layout(4)\nt = rearrange(t)"), HasSubstr("line 2"));
  EXPECT_EQ(read_source_result("x = lookup({1: 2})\nif x:\n  y = f'{x}'\nt = cute.make_layout(4)"), "4:1");
}

TEST(Source, TheLastValueIsTheOneAssignedLast) {
  EXPECT_EQ(read_source_result(
                "for i in range(2):\n  t = cute.make_layout(4)\n  if i == 0:\n    t = cute.make_layout(8)"),
            "4:1");
  EXPECT_EQ(
      read_source_result("def f():\n  global t\n  t = cute.make_layout(4)\nt = cute.make_layout(8)\nf()"),
      "4:1");
}

TEST(Source, ADefinitionThatContradictsTheTextIsAnError) {
  const std::string text = "for i in range(3):\n  n = 2**i\n  t = cute.make_layout(n)";
  EXPECT_THAT(read_source_result(text, {"n=2"}), HasSubstr("--define n@2=VALUE"));
  EXPECT_EQ(read_source_result(text, {"n@2=2"}), "2:1");
  EXPECT_EQ(read_source_result("constexpr int n = 8;\nauto t = make_layout(n);", {"n=8"}), "8:1");
  EXPECT_THAT(read_source_result("constexpr int n = 8;\nauto t = make_layout(n);", {"n=4"}),
              HasSubstr("other than its definition"));
}

TEST(Source, PlainCudaGivesTheLayoutThatItEquals) {
  EXPECT_EQ(read_source_result("#define PAD 1\n__global__ void f() {\n  __shared__ float tile[32][32 + "
                               "PAD];\n  tile[0][1] = 2;\n}"),
            "(32,33):(33,1)");
  const auto fit = [](const char* text, const Dimensions& shape) {
    std::vector<std::string> order;
    return to_string(
        to_layout(fit_index_function(*read_program(text).pick().value().as<IndexFunction>(), shape, order))
            .layout);
  };
  EXPECT_EQ(fit("r * 32 + (c ^ ((r & 3) << 3))", {16, 32}), "Sw<2,3,2> o 0 o (16,32):(32,1)");
  EXPECT_EQ(fit("col * 9 + row", {8, 4}), "(8,4):(1,9)");
  EXPECT_THAT(capture_error_message([&] { fit("r * 6 + (c + r) % 6", {6, 6}); }),
              HasSubstr("equals no CuTe layout"));
}

TEST(Source, EveryExportReadsBack) {
  for_all(150, [] {
    const Layout inner = Layout::row_major(
        IntTuple::flat(Dimensions{std::int64_t{1} << draw(1, 4), std::int64_t{1} << draw(1, 5), draw(1, 3)}));
    const int bits = static_cast<int>(draw(0, 3));
    const ComposedLayout layout(
        Swizzle(bits, static_cast<int>(draw(0, 3)), bits + static_cast<int>(draw(0, 2))), 0, inner);
    for (const auto format : {to_cute_cpp, to_cute_dsl, to_pycute, to_cuda_function})
      RC_ASSERT(same_map(parse_layout(format(layout)), layout).truth == Tristate::yes);
  });
}

TEST(Source, EndlessAndDeepProgramsAreRefused) {
  EXPECT_THAT(read_source_result("def f(n):\n  return f(n + 1)\nt = cute.make_layout(f(0))"),
              HasSubstr("steps"));
  EXPECT_THAT(read_source_result("n = 1\nwhile True:\n  n = n + 1\nt = cute.make_layout(n)"),
              HasSubstr("iterations"));
  EXPECT_THAT(
      read_source_result("t = cute.make_layout(" + std::string(5000, '(') + "4" + std::string(5001, ')')),
      HasSubstr("nest"));
  EXPECT_THAT(read_source_result("t = cute.make_layout(2 ** 64)"), HasSubstr("64"));
}

}  // namespace
}  // namespace lanescope::testing
