#pragma once

namespace lanescope::cpu {

/// A sum of squares in a fixed number of lanes, so that its order does not follow the vector's width.
class SquareSum {
 public:
  void add(const auto* values, int count) {
    int i = 0;
    for (; i + kLanes <= count; i += kLanes) {
      for (int lane = 0; lane < kLanes; ++lane) lanes_[lane] += square(values[i + lane]);
    }
    for (; i < count; ++i) lanes_[i % kLanes] += square(values[i]);
  }

  double total() const {
    double sum = 0;
    for (const double lane : lanes_) sum += lane;
    return sum;
  }

 private:
  static double square(double value) { return value * value; }

  static constexpr int kLanes = 32;
  double lanes_[kLanes] = {};
};

}  // namespace lanescope::cpu
