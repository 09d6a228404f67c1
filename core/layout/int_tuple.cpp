#include "core/layout/int_tuple.hpp"

#include <algorithm>

#include "core/base/checked.hpp"
#include "core/base/text.hpp"

namespace lanescope {
namespace {

void collect(const IntTuple& tuple, std::vector<std::int64_t>& leaves) {
  if (!tuple.is_tuple()) leaves.push_back(tuple.value());
  for (const IntTuple& item : tuple.items()) collect(item, leaves);
}

IntTuple refill(const IntTuple& tuple, std::span<const std::int64_t> values, std::size_t& next) {
  if (!tuple.is_tuple()) return values[next++];
  std::vector<IntTuple> items;
  for (const IntTuple& item : tuple.items()) items.push_back(refill(item, values, next));
  return IntTuple(std::move(items));
}

}  // namespace

IntTuple IntTuple::flat(std::span<const std::int64_t> values) {
  return IntTuple(std::vector<IntTuple>(values.begin(), values.end()));
}

const IntTuple& IntTuple::operator[](int mode) const {
  if (mode < 0 || mode >= rank()) fail("{} has no mode {}: its rank is {}", to_string(*this), mode, rank());
  return is_tuple_ ? items_[mode] : *this;
}

int IntTuple::depth() const {
  int deepest = 0;
  for (const IntTuple& item : items_) deepest = std::max(deepest, item.depth());
  return is_tuple_ ? deepest + 1 : 0;
}

std::vector<std::int64_t> IntTuple::leaves() const {
  std::vector<std::int64_t> all;
  collect(*this, all);
  return all;
}

std::int64_t IntTuple::product() const {
  std::int64_t total = is_tuple_ ? 1 : value_;
  for (const IntTuple& item : items_) total = checked_mul(total, item.product());
  return total;
}

std::vector<std::int64_t> IntTuple::mode_sizes() const {
  std::vector<std::int64_t> sizes(rank());
  for (int i = 0; i < rank(); ++i) sizes[i] = (*this)[i].product();
  return sizes;
}

IntTuple IntTuple::with_leaves(std::span<const std::int64_t> values) const {
  std::size_t next = 0;
  return refill(*this, values, next);
}

bool IntTuple::congruent(const IntTuple& other) const {
  return is_tuple_ == other.is_tuple_ &&
         std::equal(items_.begin(), items_.end(), other.items_.begin(), other.items_.end(),
                    [](const IntTuple& a, const IntTuple& b) { return a.congruent(b); });
}

bool IntTuple::operator==(const IntTuple& other) const {
  return is_tuple_ == other.is_tuple_ && value_ == other.value_ && items_ == other.items_;
}

IntTuple idx2crd(std::int64_t index, const IntTuple& shape) {
  std::vector<std::int64_t> digits = shape.leaves();
  for (std::size_t i = 0; i < digits.size(); ++i) {
    const std::int64_t extent = digits[i];
    digits[i] = i + 1 < digits.size() ? index % extent : index;
    index /= extent;
  }
  return shape.with_leaves(digits);
}

std::string to_string(const IntTuple& tuple) {
  if (!tuple.is_tuple()) return tuple.value() == IntTuple::kAll ? "_" : std::to_string(tuple.value());
  std::vector<std::string> items;
  for (const IntTuple& item : tuple.items()) items.push_back(to_string(item));
  return fmt::format("({})", fmt::join(items, ","));
}

}  // namespace lanescope
