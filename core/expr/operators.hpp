#pragma once

#include "core/expr/value.hpp"

// What the operators of the expression language do to values.

namespace lanescope {

/// `shape:stride`; a coordinate tensor if the stride holds bases.
Value join_shape_and_stride(const Value& shape, const Value& stride);

/// `a o b o …`, with any offsets and pointers between them.
Value compose_chain(const std::vector<Value>& parts);

/// `composition(a, b)`, where `b` is a layout, a tiler or a swizzle.
Value compose(const Value& a, const Value& b);

/// + - * / % ** << == != and the @ of basis strides.
Value arithmetic(std::string_view operation, const Value& a, const Value& b);

/// `a(coordinate)`: an offset, or a slice where the coordinate has `_`.
Value call_layout(const Value& a, const Value& coordinate);

/// `a[i]`.
Value get_mode(const Value& a, std::int64_t index);

}  // namespace lanescope
