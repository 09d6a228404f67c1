#include <zip.h>

#include "core/base/text.hpp"
#include "tests/support/expect.hpp"
#include "tests/support/temporary_directory.hpp"
#include "tests/support/tensor_files.hpp"

namespace lanescope::testing {
namespace {

class Archives : public ::testing::Test {
 protected:
  std::vector<Tensor> open_zip(const std::vector<std::pair<std::string, std::string>>& files,
                               bool deflate = false) {
    zip_t* archive = zip_open(temporary.path("a.zip").c_str(), ZIP_CREATE | ZIP_TRUNCATE, nullptr);
    for (const auto& [name, contents] : files) {
      const zip_int64_t index = zip_file_add(
          archive, name.c_str(), zip_source_buffer(archive, contents.data(), contents.size(), 0), 0);
      zip_set_file_compression(archive, index, deflate ? ZIP_CM_DEFLATE : ZIP_CM_STORE, deflate ? 1 : 0);
    }
    zip_close(archive);
    return open_tensors(temporary.path("a.zip"));
  }

  std::vector<Tensor> open_torch(const std::string& pickle) {
    return open_zip(
        {{"m/data.pkl", "\x80\x02" + pickle + "."}, {"m/data/0", to_bytes<float>({0, 1, 2, 3, 4, 5, 6})}});
  }

  static std::string npy(const std::vector<float>& values) {
    return npy_header(DType::f32, std::array{std::ssize(values)}) + to_bytes(values);
  }

  // Pieces of pickles.
  static std::string text(const std::string& word) {
    return "\x8C" + std::string(1, static_cast<char>(word.size())) + word;
  }
  static std::string number(int value) { return "J" + to_bytes<int>({value}); }

  static std::string tensor(int offset, const std::vector<int>& shape, const std::vector<int>& strides,
                            const std::string& storage = "FloatStorage") {
    std::string pickle = "ctorch._utils\n_rebuild_tensor_v2\n((" + text("storage") + "ctorch\n" + storage +
                         "\n" + text("0") + text("cpu") + number(7) + "tQ" + number(offset);
    for (const std::vector<int>& tuple : {shape, strides}) {
      pickle += "(";
      for (const int value : tuple) pickle += number(value);
      pickle += "t";
    }
    return pickle + "\x89}tR";
  }

  TemporaryDirectory temporary;
};

TEST_F(Archives, NpzOpensAroundAnEntryThatCannotBeRead) {
  for (const bool deflate : {false, true}) {
    const auto tensors =
        open_zip({{"a.npy", npy({1, 2})}, {"bad.npy", "junk"}, {"dir/b.npy", npy({})}}, deflate);
    EXPECT_THAT(get_float_values(tensors.at(0)), ElementsAre(1, 2));
    EXPECT_THAT(tensors.at(1).error_message, HasSubstr("not an .npy"));
    EXPECT_TRUE(get_float_values(find_tensor(tensors, "dir/b")).empty());
  }
  EXPECT_THAT(capture_error_message([&] { open_zip({{"notes.txt", "1"}}); }), HasSubstr("neither"));
}

TEST_F(Archives, ALargeCompressedEntryInflatesOutsideMemory) {
  std::vector<float> values(17 << 20);
  values.back() = 9;
  float last = 0;
  read_floats(open_zip({{"a.npy", npy(values)}}, true).at(0), std::ssize(values) - 1, {&last, 1});
  EXPECT_EQ(last, 9);
}

TEST_F(Archives, TorchTakesStridesOffsetsAndNesting) {
  const auto tensors = open_torch(
      "}(" + text("model") + "}" + text("t") + tensor(1, {3, 2}, {1, 3}) + "s" + text("list") + "]" +
      "ctorch._utils\n_rebuild_parameter\n(" + tensor(5, {2}, {1}) + "\x88}tRa" + text("epoch") + number(3) +
      text("complex") + tensor(0, {1}, {1}, "ComplexFloatStorage") + text("past") + tensor(6, {2}, {1}) +
      text("vast") + tensor(0, {1 << 30, 1 << 30}, {0, 0}) + "u");
  ASSERT_EQ(tensors.size(), 5U);
  EXPECT_THAT(get_float_values(find_tensor(tensors, "model.t")), ElementsAre(1, 4, 2, 5, 3, 6));
  EXPECT_THAT(get_float_values(find_tensor(tensors, "list.0")), ElementsAre(5, 6));
  EXPECT_THAT(tensors[2].error_message, HasSubstr("ComplexFloatStorage"));
  EXPECT_THAT(tensors[3].error_message, HasSubstr("truncated"));
  EXPECT_THAT(tensors[4].error_message, HasSubstr("expands"));
}

TEST_F(Archives, APickleIsNeverRun) {
  const std::string call = "cos\nmkdir\n" + text(temporary.path("ran")) + "\x85R";
  EXPECT_EQ(open_torch("}(" + text("x") + call + text("w") + tensor(0, {2}, {1}) + "u").size(), 1U);
  EXPECT_FALSE(std::filesystem::exists(temporary.path("ran")));
}

TEST_F(Archives, OddAndDamagedPicklesEnd) {
  EXPECT_TRUE(open_torch("]q\x01h\x01"
                         "a")
                  .empty());
  EXPECT_THAT(capture_error_message([&] { open_torch(")" + std::string(1000, '\x85')); }), HasSubstr("deep"));
  const std::string whole = "}" + text("w") + tensor(0, {2}, {1}) + "s";
  for (std::size_t at = 0; at < whole.size(); ++at) {
    capture_error_message([&] {
      for (const Tensor& found : open_torch(std::string(whole).erase(at, 1))) get_float_values(found);
    });
  }
  open_torch(whole);
  const std::string file = temporary.read("a.zip");
  EXPECT_THAT(capture_error_message(
                  [&] { open_tensors(temporary.write("cut.pt", file.substr(0, file.size() - 30))); }),
              HasSubstr("truncated"));
}

TEST_F(Archives, AMissingShardLeavesTheOthers) {
  temporary.write("one.safetensors", make_safetensors({{"a", "F32", {1}, to_bytes<float>({4})}}));
  temporary.write("two.safetensors", make_safetensors({{"a", "F32", {1}, to_bytes<float>({5})}}));
  EXPECT_THAT(get_float_values(find_tensor(open_tensors(temporary.path("")), "two.safetensors/a")),
              ElementsAre(5));
  const std::string index = temporary.write(
      "model.safetensors.index.json", R"({"weight_map":{"a":"one.safetensors","b":"gone.safetensors"}})");
  for (const std::string& path : {index, temporary.path("")}) {
    const auto tensors = open_tensors(path);
    EXPECT_THAT(get_float_values(find_tensor(tensors, "a")), ElementsAre(4));
    EXPECT_THAT(find_tensor(tensors, "b").error_message, HasSubstr("gone.safetensors"));
  }
  EXPECT_THAT(capture_error_message(
                  [&] { open_tensors(temporary.write("i.json", R"({"weight_map":{"a":"../x"}})")); }),
              HasSubstr("in its directory"));
}

TEST_F(Archives, EveryKeyGivesADistinctName) {
  const std::string value = tensor(0, {2}, {1});
  const auto tensors =
      open_torch("}(" + number(0) + text("k") + "\x86" + value + number(1) + text("k") + "\x86" + value +
                 text("a.b") + value + text("a") + "}" + text("b") + value + "sN" + value + "u");
  EXPECT_THAT(get_names(tensors), ElementsAre("(0,k)", "(1,k)", "a.b", "a.b#2", "None"));
}

TEST_F(Archives, ADeferredNegationIsRefused) {
  std::string pickle = tensor(0, {2}, {1});
  pickle.insert(pickle.size() - 2, "}" + text("neg") + "\x88s");
  EXPECT_THAT(open_torch(pickle).at(0).error_message, HasSubstr("resolve_neg"));
}

TEST_F(Archives, OldProtocolsAndExportedProgramsAreRefusedByName) {
  EXPECT_THAT(capture_error_message([&] { open_zip({{"m/data.pkl", "(dp0\n."}}); }),
              HasSubstr("protocol 0 or 1"));
  EXPECT_THAT(capture_error_message([&] { open_zip({{"m/archive_format", "pt2"}}); }), HasSubstr(".pt2"));
}

TEST_F(Archives, TwoHundredThousandViewsOpen) {
  std::string pickle = "](";
  for (int i = 0; i < 200'000; ++i) pickle += tensor(0, {2, 2}, {2, 1});
  EXPECT_EQ(open_torch(pickle + "e").size(), 200'000);
}

TEST(Safetensors, FollowsTheLibraryOnPaddingOverlapAndGaps) {
  const TemporaryDirectory temporary;
  const auto open = [&](const std::string& header, const std::string& data) {
    return capture_error_message([&] {
      open_tensors(temporary.write("t", to_bytes<std::uint64_t>({header.size()}) + header + data));
    });
  };
  const std::string entry = R"({"dtype":"U8","shape":[1],"data_offsets":[0,1]})";
  EXPECT_EQ(open("  {\"w\":" + entry + "}", "x"), "(no error)");
  EXPECT_THAT(open("{\"w\":" + entry + "}", "xy"), HasSubstr("1 trailing byte"));
  EXPECT_THAT(open("{\"v\":" + entry + ",\"w\":" + entry + "}", "x"),
              HasSubstr("'w' starts at byte 0, inside tensor 'v'"));
  EXPECT_THAT(open(R"({"w":{"dtype":"U8","shape":[1],"data_offsets":[1,2]}})", "xy"),
              HasSubstr("after 1 byte of no tensor"));
  const std::string path = temporary.write("long", to_bytes<std::uint64_t>({100'000'008}) + "{}");
  std::filesystem::resize_file(path, 100'000'016);
  EXPECT_THAT(capture_error_message([&] { open_tensors(path); }), HasSubstr("limit is 100 MB"));
}

}  // namespace
}  // namespace lanescope::testing
