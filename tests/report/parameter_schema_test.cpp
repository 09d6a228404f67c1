#include <gmock/gmock.h>

#include "core/report/parameter_codec.hpp"
#include "core/study/workspace.hpp"
#include "tests/support/expect.hpp"

namespace lanescope::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

struct ExampleParameters {
  std::string file;
  int tile_size = 16;
  bool is_sorted = false;
  std::optional<double> scale;
  std::vector<std::int64_t> shape;

  bool operator==(const ExampleParameters&) const = default;
};

ParameterSchema describe_parameters(ExampleParameters& p) {
  ParameterSchema schema;
  schema.add_path(p.file, {.key = "file", .flag = "file"});
  schema.add(p.tile_size, {.key = "tile.size", .flag = "--tile", .minimum = 1, .maximum = 64});
  schema.add(p.is_sorted, {.key = "sorted", .flag = "--sorted"});
  schema.add(p.scale, {.key = "scale", .flag = "--scale"});
  schema.add(p.shape, {.key = "shape", .flag = "--shape"});
  return schema;
}

TEST(ParameterSchema, OneDeclarationGivesTheKeyAndTheOption) {
  ExampleParameters written{"/a.npy", 8, true, 0.5, {4, 2}};
  const Json values = describe_parameters(written).write_values();
  EXPECT_EQ(values.dump(), R"({"file":"/a.npy","tile":{"size":8},"sorted":true,"scale":0.5,"shape":[4,2]})");
  ExampleParameters read;
  describe_parameters(read).read_values(values);
  EXPECT_EQ(read, written);
  EXPECT_THAT(format_options(written),
              ElementsAre("--tile=8", "--sorted", "--scale=0.5", "--shape=4,2", "/a.npy"));
  EXPECT_THAT(format_options(ExampleParameters()), IsEmpty());
}

TEST(ParameterSchema, AnErrorNamesTheParameterAndTheValue) {
  ExampleParameters parameters;
  const ParameterSchema schema = describe_parameters(parameters);
  EXPECT_THAT(capture_error_message([&] { schema.read_values({{"tile", {{"size", "8"}}}}, "example."); }),
              HasSubstr("'example.tile.size' must be a whole number"));
  const std::string message =
      capture_error_message([&] { schema.get_parameter("--tile").set_checked(65, "--tile"); });
  EXPECT_THAT(message, HasSubstr("--tile"));
  EXPECT_THAT(message, HasSubstr("65"));
}

TEST(ParameterSchema, EveryRegisteredViewHasUniqueKeysAndFlagsWithHelp) {
  Workspace workspace;
  for (const ViewDefinition& view : list_views()) {
    std::set<std::string> names;
    const ParameterSchema schema = view.describe(workspace);
    for (const Parameter& parameter : schema.parameters()) {
      SCOPED_TRACE(fmt::format("{} {} {}", view.name, parameter.key, parameter.flag));
      EXPECT_TRUE(parameter.key.empty() || names.insert(parameter.key).second);
      if (parameter.flag.empty()) continue;
      EXPECT_TRUE(names.insert(fmt::format("flag {}", parameter.flag)).second);
      EXPECT_FALSE(parameter.help.empty());
    }
  }
}

}  // namespace
}  // namespace lanescope::testing
