#include "tests/support/expect.hpp"
#include "tests/support/temporary_directory.hpp"
#include "tests/support/tensor_files.hpp"

namespace lanescope::testing {
namespace {

std::string refusal(const std::string& text) {
  return capture_error_message([&] { read_text(text, "t"); });
}

TEST(Text, UntidyFilesGiveTheCleanFilesResult) {
  std::string utf16 = "\xFF\xFE";
  for (const char c : std::string("1.5\t-2\t300\r\n0.25\t5\t-6.5\r\n")) utf16 += {c, '\0'};
  const TemporaryDirectory temporary;
  for (const std::string& text : std::vector<std::string>{
           "1.5,-2,300\n0.25,5,-6.5\n", "\uFEFFa,b,c\r\n1.5, -2 ,3e2,\r\n\r\n.25,+5,-6.5,\r\n,,,\r\n",
           "1.5,-2,300\r0.25,5,-6.5", "sep=;\nx;y;z\n1,5;-2;300\n0,25;5;-6,5\n",
           "\"1,5\",\"-2\",\"300\"\n\"0,25\",\"5\",\"-6,5\"\n",
           "# saved by numpy\n  1.5e+00 \t -2  300  # first\n0.25 5 −6.5\n",
           ",0,1,2\n0,1.5,-2,300\n1,0.25,5,-6.5\n",
           "\"\",\"V1\",\"V2\",\"V3\"\n\"1\",1.5,-2,300\n\"2\",0.25,5,-6.5\n",
           "Layer 3 weights\nrow,w (a),w (b),w (c)\nfirst,1.5,-2,300\nsecond,0.25,5,-6.5\n",
           "Parameter containing:\ntensor([[ 1.5000, -2., 300.],\n [ 0.25, 5., -6.5]], requires_grad=True)",
           "tensor([[ 1.5000, -2.0000, 300.],\n [ 0.25, 5., -6.5]], device='cuda:0')",
           "array([[1.5, -2, 300], [0.25, 5, -6.5]], shape=(2, 3), dtype=float32)",
           "[[ 1.5 -2.\n 300. ]\n [ 0.25 5. -6.5 ]]", "[1.5, -2, 300]\n[0.25, 5, -6.5]\n",
           "w = {{1.5f, -2.f, 300.f}, {0.25f, 5.f, -6.5f}};", utf16}) {
    SCOPED_TRACE(text);
    const Tensor tensor = open_tensors(temporary.write("t.csv", text)).at(0);
    EXPECT_THAT(tensor.shape, ElementsAre(2, 3));
    EXPECT_THAT(get_float_values(tensor), ElementsAre(1.5, -2, 300, 0.25, 5, -6.5));
  }
}

TEST(Text, ReadsSpecialValuesAndSaysWhatItAssumed) {
  using ::testing::IsNan;
  const Tensor tensor = read_text("a,b,c\nnan,-Infinity,inf\n#N/A,,1e999\n", "t");
  EXPECT_THAT(get_float_values(tensor),
              ElementsAre(IsNan(), -INFINITY, INFINITY, IsNan(), IsNan(), INFINITY));
  EXPECT_EQ(tensor.note, "numbers start after line 1; 1 empty cell read as NaN");
  EXPECT_THAT(get_float_values(read_text("\"1,234.5\",\"2,000\"", "t")), ElementsAre(1234.5, 2000));
  EXPECT_EQ(read_text("1\n2\n3\n", "t").type, DType::i64);
  EXPECT_THAT(read_text("1\n2\n3\n", "t").shape, ElementsAre(3));
  EXPECT_THAT(get_float_values(read_text("tensor(4.5)", "t")), ElementsAre(4.5));
}

TEST(Text, RefusalsNameTheLine) {
  EXPECT_THAT(refusal("1,2\n3,x4\n"), HasSubstr("line 2, column 2: 'x4'"));
  EXPECT_THAT(refusal("1,2,3\n\n4,5\n"), HasSubstr("line 3 has 2 cells"));
  EXPECT_THAT(refusal("a,b\n"), HasSubstr("no numbers"));
  EXPECT_THAT(refusal("[[1, 2],\n[3]]"), HasSubstr("line 2: a row has 1 item"));
  EXPECT_THAT(refusal("tensor([1, ..., 9])"), HasSubstr("leaves numbers out"));
  EXPECT_THAT(refusal("[1, [2]]"), HasSubstr("unevenly"));
  EXPECT_THAT(refusal("[1, 2"), HasSubstr("not closed"));
  EXPECT_THAT(refusal(std::string(100'000, '[')), HasSubstr("too deep"));
  EXPECT_THAT(refusal("(8,8):(8,1)"), HasSubstr("outside the brackets"));
  EXPECT_THAT(refusal(std::string(kMaxTextBytes + 1, '1')), HasSubstr("up to 64 MiB"));
}

TEST(Text, AnyTextIsReadWholeOrRefused) {
  for_all(3000, [] {
    std::string text;
    for (auto length = draw(0, 14); length > 0; --length)
      text += draw({"1", "2.5", "-", ",", ";", " ", "\n", "[", "]", "(", ")", "\"", "a", "#", "tensor", "="});
    Tensor tensor;
    if (capture_error_message([&] { tensor = read_text(text, "t"); }) == "(no error)")
      RC_ASSERT(!get_float_values(tensor).empty());
  });
}

TEST(Text, ACommaInQuotesGroupsThousandsWhereItIsTheSeparator) {
  EXPECT_THAT(get_float_values(read_text("a,b\n\"1,234\",5\n\"2,500\",6\n", "t")),
              ElementsAre(1234, 5, 2500, 6));
  EXPECT_THAT(get_float_values(read_text("1,250;5\n2,500;6\n", "t")), ElementsAre(1.25, 5, 2.5, 6));
  EXPECT_THAT(get_float_values(read_text("1.234,5;5\n", "t")), ElementsAre(1234.5, 5));
  EXPECT_THAT(refusal("1,5;2\n1.234;0,5\n"), HasSubstr("the point in '1.234' is ambiguous"));
}

TEST(Text, ARowOfEmptyCellsBetweenNumbersIsMissingValues) {
  using ::testing::IsNan;
  for (const char* text : {"1,2\n,\n3,4\n", "1\t2\n\t\n3\t4\n", ",\n1,2\n,\n\n3,4\n,\n"})
    EXPECT_THAT(get_float_values(read_text(text, "t")), ElementsAre(1, 2, IsNan(), IsNan(), 3, 4)) << text;
}

TEST(Text, NumberedColumnsAreAHeading) {
  for (const char* text :
       {"0,1,2\n1.5,2.0,3.0\n4.0,5.0,6.0\n", "0,1,2\n7,2,3\n4,5,6\n", "title\n0;1;2\n1,5;2;3\n4;5;6\n"})
    EXPECT_THAT(read_text(text, "t").shape, ElementsAre(2, 3)) << text;
  EXPECT_THAT(read_text("0,1\n1.5,2.0\n3.0,4.0\n", "t").shape, ElementsAre(2, 2));
  for (const char* text :
       {"0,1,2\n3,4,5\n", "0 1 2\n7 8 9\n", "a,b,c\n0,1,2\n7,8,9\n", "0.0,1.0,2.0\n1.5,2.0,3.0\n"})
    EXPECT_THAT(read_text(text, "t").shape, ElementsAre(2, 3)) << text;
  EXPECT_THAT(read_text("0,1,2\n", "t").shape, ElementsAre(3));
}

TEST(Text, ALongLogIsProseAndALongTableIsNot) {
  const TemporaryDirectory temporary;
  const auto repeat = [&](const std::string& line) {
    std::string text;
    while (text.size() < 2 << 20) text += line;
    return temporary.write("file.txt", text);
  };
  EXPECT_TRUE(is_prose_file(repeat("[ 12%] error 3 during instantiation\n")));
  EXPECT_FALSE(is_prose_file(repeat("1.5e-3 2.5\n")));
  EXPECT_FALSE(is_prose_file(repeat("layer_name,1.5,nan\n")));
}

}  // namespace
}  // namespace lanescope::testing
