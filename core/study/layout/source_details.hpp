#pragma once

#include <vector>

#include "core/base/error.hpp"

namespace lanescope {

/// What the Layout and Banks studies found in their text.
struct SourceDetails {
  struct Result {
    std::string name;
    std::string excerpt;
    /// 0 if it has none.
    std::int64_t line = 0;
    bool has_error = false;
  };

  /// Empty if the text was not read.
  std::string language;
  std::vector<Result> results;
  std::vector<Span> error_spans;
  std::size_t unknown_count = 0;
  bool takes_definitions = false;
  bool takes_shape = false;
  bool has_memory_operations = false;
  /// Whether a swizzle of the text may act on elements or on bytes.
  bool has_ambiguous_swizzle = false;
};

}  // namespace lanescope
