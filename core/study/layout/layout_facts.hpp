#pragma once

#include "core/expr/value.hpp"
#include "core/report/analysis_result.hpp"

namespace lanescope {

/// Adds the verdict on a layout, its metrics, their JSON and its source code.
void report_layout(AnalysisResult& analysis, const ComposedLayout& layout, ElementType type);

/// The layout in each language that can express it.
std::vector<Snippet> source_snippets(const ComposedLayout& layout, ElementType type);

/// Adds which unit each swizzle was read in, and both of its spellings.
void report_swizzles(AnalysisResult& analysis, const LayoutValue& value, ElementType type);

/// Replaces the verdict by whether two layouts are the same map.
void report_comparison(AnalysisResult& analysis, const ComposedLayout& a, const ComposedLayout& b);

}  // namespace lanescope
