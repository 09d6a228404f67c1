#pragma once

#include <array>

#include "core/base/text.hpp"
#include "core/report/study_view.hpp"
#include "core/study/layout/source_details.hpp"

namespace lanescope {

enum class LayoutPicture : std::uint8_t { automatic, offsets, operation, memory, threads, bits, comparison };
enum class Coloring : std::uint8_t { bank, chunk, offset, thread, warp };

constexpr Named<LayoutPicture> kLayoutPictures[] = {
    {"auto", LayoutPicture::automatic},       {"offsets", LayoutPicture::offsets},
    {"operation", LayoutPicture::operation},  {"memory", LayoutPicture::memory},
    {"threads", LayoutPicture::threads},      {"bits", LayoutPicture::bits},
    {"comparison", LayoutPicture::comparison}};
constexpr Named<Coloring> kColorings[] = {{"bank", Coloring::bank},
                                          {"chunk", Coloring::chunk},
                                          {"offset", Coloring::offset},
                                          {"thread", Coloring::thread},
                                          {"warp", Coloring::warp}};

struct LayoutParameters {
  std::string text = "Sw<3,3,3> o _0 o (_8,_64):(_64,_1)";
  /// As `parse_language` takes it.
  std::string language = "auto";
  /// NAME=VALUE for each name that the source leaves open.
  std::vector<std::string> definitions;
  /// Which of the text's layouts to show, by name, name@line or number; the last by default.
  std::string entry;
  /// The values of the text's `?`s, in order.
  std::vector<std::optional<std::int64_t>> unknowns;
  /// By default the type that the text names, or else f16.
  std::string element_type;
  /// The tensor of a Triton attribute or an index expression, or the tile of a thread-value layout.
  std::string shape;
  /// Read swizzles that the text puts on elements as acting on bytes.
  bool swizzle_on_bytes = false;
  /// B, M and S, on elements, instead of the outermost swizzle.
  std::optional<std::array<int, 3>> swizzle;

  std::string picture = "auto";
  std::string coloring = "bank";
  /// For ranks above 2: the modes on the two axes, and the 1-D index into all the others.
  int row_mode = 0;
  int column_mode = 1;
  std::int64_t slice = 0;
  /// A layout to compare with. It may use the text's names.
  std::string other;
  /// A coordinate whose offset, or whose threads, to report.
  std::string at;
  /// A thread whose elements to report.
  std::optional<std::int64_t> thread;
  /// Put every offset in `data`.
  bool list_offsets = false;
  /// An `other`, `at` or `thread` that does not fit the layout gives a note, and not an error.
  bool lenient = false;

  bool operator==(const LayoutParameters&) const = default;
};

ParameterSchema describe_parameters(LayoutParameters& parameters);
extern const StudyView<LayoutParameters> kLayoutView;

/// The parameters that ask about a layout, and that may not fit it.
enum class LayoutQuery : std::uint8_t { coordinate, thread, comparison };

struct LayoutDetails {
  struct MemoryTile {
    std::string text;
    std::string element_type;
  };

  /// 0 if no grid is drawn.
  std::int64_t rank = 0;
  std::int64_t slice_count = 1;
  /// The pictures that the value has, and the one that is drawn.
  std::vector<std::string> picture_names;
  std::string picture_name;
  /// For a layout of memory: its B, M and S, and the layout as the Banks view reads it.
  std::optional<std::array<int, 3>> swizzle;
  std::optional<MemoryTile> tile;
  std::map<LayoutQuery, std::string> query_errors;
};

constexpr std::int64_t kMaxListedOffsets = std::int64_t{1} << 26;

/// Errors in the text come back as the result's `error`.
AnalysisResult study_layout(const LayoutParameters& parameters, Backend& backend);

struct LayoutExample {
  std::string_view title;
  std::string_view text;
};
std::span<const LayoutExample> layout_examples();

}  // namespace lanescope
