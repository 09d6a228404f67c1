#include "core/io/tensor_file.hpp"

#include <fstream>

#include "core/io/output_file.hpp"
#include "tests/support/expect.hpp"

namespace lanescope::testing {
namespace {

namespace fs = std::filesystem;

template <class T>
std::string packed(std::initializer_list<T> values) {
  return {reinterpret_cast<const char*>(values.begin()), values.size() * sizeof(T)};
}

std::string bytes(std::initializer_list<std::uint8_t> values) { return packed(values); }

std::string npy(std::string_view descr, std::string_view shape, const std::string& data, bool fortran = false,
                std::uint8_t version = 1) {
  const std::string header = fmt::format("{{'descr': {}, 'fortran_order': {}, 'shape': {}, }}\n", descr,
                                         fortran ? "True" : "False", shape);
  return "\x93NUMPY" + bytes({version, 0}) + packed({header.size()}).substr(0, version == 1 ? 2 : 4) +
         header + data;
}

std::string safetensors(const std::string& header, const std::string& data) {
  return packed({header.size()}) + header + data;
}

std::vector<float> floats(const Tensor& tensor) {
  std::vector<float> values(tensor.size());
  read_floats(tensor, 0, values);
  return values;
}

std::string dense(const Tensor& tensor, std::int64_t first, std::int64_t count) {
  const Bytes read = read_dense(tensor, first, count);
  return {reinterpret_cast<const char*>(read.data.data()), read.data.size()};
}

class Files : public ::testing::Test {
 protected:
  Files() { fs::create_directories(directory); }
  ~Files() override { fs::remove_all(directory); }

  std::vector<Tensor> open(const std::string& contents, const OpenOptions& options = {}) {
    write_file(path, contents);
    return open_tensors(path, options);
  }
  std::string refusal(const std::string& contents, const OpenOptions& options = {}) {
    return capture_error_message([&] { open(contents, options); });
  }

  fs::path directory = fs::temp_directory_path() / fmt::format("lanescope-io-{}", getpid());
  fs::path path = directory / "data.bin";
};

TEST_F(Files, NpyReadsEveryVersionOrderAndEndianness) {
  for (const std::uint8_t version : {1, 2, 3}) {
    EXPECT_THAT(floats(open(npy("'<f8'", "(2,)", packed({1.5, -2.0}), false, version))[0]),
                ElementsAre(1.5, -2));
  }
  const Tensor tensor = open(npy("'>i2'", "(2, 3)", bytes({0, 1, 0, 4, 0, 2, 0, 5, 0, 3, 1, 0}), true))[0];
  EXPECT_THAT(floats(tensor), ElementsAre(1, 2, 3, 4, 5, 256));
  EXPECT_EQ(dense(tensor, 2, 4), packed<std::int16_t>({3, 4, 5, 256}));
  EXPECT_THAT(floats(open(npy("'<f4'", "()", packed({7.0F})))[0]), ElementsAre(7));
  EXPECT_EQ(floats(open(npy("'<f4'", "(0, 3)", "", true))[0]).size(), 0);
}

TEST_F(Files, NpyReadsSmallFloats) {
  EXPECT_THAT(floats(open(npy("'<V2'", "(1,)", bytes({0xC0, 0x3F})))[0]), ElementsAre(1.5));
  EXPECT_THAT(floats(open(npy("'<f1'", "(1,)", bytes({0x7B})))[0]), ElementsAre(57344));
  const std::string unnamed = npy("'<V1'", "(2,)", bytes({0x07, 0x0A}));
  EXPECT_THAT(capture_error_message([&] { floats(open(unnamed)[0]); }), HasSubstr("does not name"));
  EXPECT_THAT(floats(open(unnamed, {DType::e4m3})[0]), ElementsAre(7 * 0x1p-9, 10 * 0x1p-9));
  EXPECT_THAT(floats(open(unnamed, {DType::e2m1})[0]), ElementsAre(6, -1));
  EXPECT_THAT(refusal(unnamed, {DType::f32}), HasSubstr("one byte each"));
}

TEST_F(Files, SafetensorsListsTensorsInFileOrder) {
  const auto tensors = open(safetensors(R"({"__metadata__":{"a":"b"},
      "z":{"dtype":"F4","shape":[2,2],"data_offsets":[0,2]},
      "scalar":{"dtype":"F32","shape":[],"data_offsets":[2,6]},
      "odd":{"dtype":"F6_E2M3","shape":[4],"data_offsets":[6,9]},
      "scale":{"dtype":"F8_E8M0","shape":[1],"data_offsets":[9,10]},
      "empty":{"dtype":"BF16","shape":[0,4],"data_offsets":[10,10]}})",
                                        bytes({0x21, 0xF7}) + packed({3.0F}) + bytes({0, 0, 0, 129})));
  EXPECT_THAT(floats(tensors[0]), ElementsAre(0.5, 1, 6, -6));
  EXPECT_EQ(dense(tensors[0], 1, 2), bytes({0x72}));
  EXPECT_THAT(floats(find_tensor(tensors, "scalar")), ElementsAre(3));
  EXPECT_THAT(tensors[2].error_message, HasSubstr("F6_E2M3"));
  EXPECT_THAT(floats(tensors[3]), ElementsAre(4));
  EXPECT_EQ(dense(tensors[4], 0, 0), "");
  EXPECT_THAT(capture_error_message([&] { find_tensor(tensors, ""); }), HasSubstr("z, scalar"));
  EXPECT_THAT(capture_error_message([&] { dense(tensors[0], 2, 3); }), HasSubstr("has 4 values"));
}

TEST_F(Files, RawTakesTypeShapeAndOffset) {
  const std::string contents = "x" + packed({1.0F, 2.5F, 3.0F});
  EXPECT_THAT(floats(open(contents, {DType::f32, {}, 1})[0]), ElementsAre(1, 2.5, 3));
  std::int64_t whole[2];
  EXPECT_THAT(
      capture_error_message([&] { read_integers(open(contents, {DType::f32, {1, 2}, 1})[0], 0, whole); }),
      HasSubstr("2.5, which is not a whole number"));
  EXPECT_THAT(refusal(contents, {DType::f32}), HasSubstr("not a whole number of f32"));
  EXPECT_THAT(refusal(contents, {DType::f32, {}, 99}), HasSubstr("outside"));
}

TEST_F(Files, RefusalsNameTheCause) {
  EXPECT_THAT(refusal(npy("[('a', '<i4')]", "(1,)", "1234")), HasSubstr("structured"));
  EXPECT_THAT(refusal(npy("'|O'", "(1,)", "1234")), HasSubstr("Python objects"));
  EXPECT_THAT(refusal(npy("'<f4'", "(4294967296, 4294967296)", "")), HasSubstr("overflows"));
  EXPECT_THAT(refusal(safetensors(R"({"a":{"dtype":"F32","shape":[2],"data_offsets":[0,4]}})", "1234")),
              HasSubstr("need 8 bytes"));
  EXPECT_THAT(refusal(safetensors(R"({"a":7})", "")), HasSubstr("tensor 'a'"));
  EXPECT_THAT(refusal("GGUF1234"), HasSubstr("GGUF version 875770417"));
  EXPECT_THAT(capture_error_message([&] { open_tensors(directory / "absent"); }),
              HasSubstr("absent: No such file"));
}

TEST_F(Files, EveryTruncationIsRefused) {
  // The header's length must not be the code of a digit, or its first byte alone is a number as text.
  for (const std::string& whole :
       {npy("'<i4'", "(2,)", "12345678"),
        safetensors(R"({"weight":{"dtype":"I32","shape":[2],"data_offsets":[0,8]}})", "12345678")}) {
    for (std::size_t size = 0; size < whole.size(); ++size) {
      EXPECT_THAT(refusal(whole.substr(0, size)), HasSubstr(size < 10 ? "cannot open" : "truncated"));
    }
  }
}

TEST_F(Files, ReadsPastFourGibibytes) {
  const std::vector<std::int64_t> shape{5, std::int64_t{1} << 30};
  const std::string header = npy_header(DType::u8, shape);
  EXPECT_EQ(header.size() % 64, 0);
  write_file(path, header);
  fs::resize_file(path, header.size() + shape[0] * shape[1] - 1);
  std::ofstream(path, std::ios::app) << 'A';
  EXPECT_EQ(dense(open_tensors(path)[0], shape[0] * shape[1] - 1, 1), "A");
}

TEST_F(Files, AnUnfinishedOutputLeavesTheOldFile) {
  write_file(path, "old");
  OutputFile(path).write(std::as_bytes(std::span("newer")));
  EXPECT_EQ(fs::file_size(path), 3);
  EXPECT_EQ(std::distance(fs::directory_iterator(directory), {}), 1);
  EXPECT_THAT(capture_error_message([&] { write_file(directory / "no" / "file", ""); }),
              HasSubstr("cannot write"));
}

}  // namespace
}  // namespace lanescope::testing
