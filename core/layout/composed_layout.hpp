#pragma once

#include <variant>

#include "core/layout/layout.hpp"
#include "core/layout/swizzle.hpp"

namespace lanescope {

/// `outer o offset o` in front of a layout. With the default swizzle it only adds the offset.
struct Stage {
  std::variant<Swizzle, Layout> outer;
  std::int64_t offset = 0;

  const Swizzle* swizzle() const { return std::get_if<Swizzle>(&outer); }
  bool is_shift() const { return swizzle() != nullptr && *swizzle() == Swizzle(); }
  std::int64_t operator()(std::int64_t inner_offset) const;
  bool operator==(const Stage&) const = default;
};

/// CuTe's `B o offset o A`, which maps c to B(offset + A(c)). A plain layout is one with no stages.
/// Rank, size and modes are those of the innermost layout. No offset overflows; the constructors check.
class ComposedLayout {
 public:
  ComposedLayout(Layout inner = {}) : inner_(std::move(inner)) {}
  /// @param stages in the order that they apply, innermost first
  ComposedLayout(Layout inner, std::vector<Stage> stages);
  ComposedLayout(const Swizzle& outer, std::int64_t offset, const ComposedLayout& inner);
  ComposedLayout(const ComposedLayout& outer, std::int64_t offset, const ComposedLayout& inner);

  const Layout& inner() const { return inner_; }
  const std::vector<Stage>& stages() const { return stages_; }
  bool is_plain() const { return stages_.empty(); }
  /// Whether any stage is a layout. Without one, the stages are a bijection.
  bool has_outer_layout() const;

  /// The same stages around another innermost layout, whose offsets are first moved by `shift`.
  ComposedLayout with_inner(Layout inner, std::int64_t shift = 0) const;

  const IntTuple& shape() const { return inner_.shape(); }
  int rank() const { return inner_.rank(); }
  std::int64_t size() const { return inner_.size(); }
  ComposedLayout operator[](int mode) const { return with_inner(inner_[mode]); }

  /// Takes an offset of the innermost layout through the stages.
  std::int64_t apply_stages(std::int64_t inner_offset) const;
  std::int64_t operator()(std::int64_t index) const { return apply_stages(inner_(index)); }
  std::int64_t at(const IntTuple& coordinate) const { return apply_stages(inner_.at(coordinate)); }

  bool operator==(const ComposedLayout&) const = default;

 private:
  void check_range() const;

  Layout inner_;
  std::vector<Stage> stages_;
};

std::string to_string(const ComposedLayout& layout);

}  // namespace lanescope
