#pragma once

#include <optional>

#include "core/io/tensor.hpp"

// What the readers of tables and of printed arrays share.

namespace lanescope {

/// A number as programs and spreadsheets write it, whatever the locale: "+1.5e3", "−2", "1.5f", "nan",
/// "-Inf".
std::optional<double> parse_number(std::string_view text);

/// Collects numbers, and makes an i64 tensor if all were written as integers and an f64 one otherwise.
class NumberList {
 public:
  void add(double value, std::string_view text);
  std::int64_t size() const { return std::ssize(values_); }
  Tensor take(std::string name, std::vector<std::int64_t> shape);

 private:
  std::vector<double> values_;
  bool integers_ = true;
};

/// Rows of cells, as in CSV.
Tensor read_table(std::string_view text, std::string name);
/// Nested brackets, as numpy, PyTorch, JSON and C print them.
Tensor read_printed(std::string_view text, std::string name);

}  // namespace lanescope
