#pragma once

#include <cstdint>
#include <initializer_list>
#include <limits>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace lanescope {

/// An integer, or a tuple of IntTuples. `IntTuple(4)` is the integer and `IntTuple{4}` the tuple (4).
class IntTuple {
 public:
  /// The `_` of a slicing coordinate.
  static constexpr std::int64_t kAll = std::numeric_limits<std::int64_t>::min();

  IntTuple(std::int64_t value = 0) : value_(value) {}
  IntTuple(std::initializer_list<IntTuple> items) : items_(items), is_tuple_(true) {}
  explicit IntTuple(std::vector<IntTuple> items) : items_(std::move(items)), is_tuple_(true) {}
  static IntTuple flat(std::span<const std::int64_t> values);

  bool is_tuple() const { return is_tuple_; }
  /// @pre !is_tuple()
  std::int64_t value() const { return value_; }
  /// Empty for an integer.
  const std::vector<IntTuple>& items() const { return items_; }

  /// An integer has rank 1 and is its own mode 0.
  int rank() const { return is_tuple_ ? static_cast<int>(items_.size()) : 1; }
  const IntTuple& operator[](int mode) const;
  int depth() const;

  std::vector<std::int64_t> leaves() const;
  std::int64_t product() const;
  /// The product of each top-level mode.
  std::vector<std::int64_t> mode_sizes() const;
  /// The same nesting around other leaves.
  IntTuple with_leaves(std::span<const std::int64_t> values) const;
  bool congruent(const IntTuple& other) const;

  bool operator==(const IntTuple& other) const;

 private:
  std::int64_t value_ = 0;
  std::vector<IntTuple> items_;
  bool is_tuple_ = false;
};

/// The natural coordinate of an index, leftmost mode fastest. The last mode has no end.
IntTuple idx2crd(std::int64_t index, const IntTuple& shape);

std::string to_string(const IntTuple& tuple);

}  // namespace lanescope
