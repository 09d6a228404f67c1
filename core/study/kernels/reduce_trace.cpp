#include "core/study/kernels/reduce_trace.hpp"

#include <charconv>
#include <cstring>
#include <limits>
#include <numeric>

#include "core/compute/validate.hpp"

namespace lanescope {
namespace {

template <class T>
T unpacked(const Number& number) {
  T value;
  std::memcpy(&value, &number.bits, sizeof(T));
  return value;
}

template <class T>
Number packed(Scalar type, T value) {
  return Number::at(type, std::as_bytes(std::span(&value, 1)), 0);
}

/// Neumaier's compensated sum.
long double compensated_sum(const std::vector<Number>& values) {
  long double sum = 0;
  long double compensation = 0;
  for (const Number& number : values) {
    const long double x = number.value();
    const long double next = sum + x;
    compensation += std::abs(sum) >= std::abs(x) ? (sum - next) + x : (x - next) + sum;
    sum = next;
  }
  return std::isfinite(sum) ? sum + compensation : sum;
}

}  // namespace

Number Number::at(Scalar type, std::span<const std::byte> array, std::size_t index) {
  Number number{type};
  std::memcpy(&number.bits, &array[index * get_byte_size(type)], get_byte_size(type));
  return number;
}

Number Number::of(Scalar type, long double value) {
  return with_reduce_types(type, ReduceOp::sum, [&]<class T>(T, auto /*op*/) {
    if constexpr (std::is_same_v<T, Half>) {
      return packed(type, to_half(static_cast<float>(value)));
    } else {
      if (std::is_integral_v<T> && !(value == std::floor(value) && value >= std::numeric_limits<T>::min() &&
                                     value <= std::numeric_limits<T>::max())) {
        fail("{} is not a {}-bit integer", value, 8 * sizeof(T));
      }
      return packed(type, static_cast<T>(value));
    }
  });
}

long double Number::value() const {
  return with_reduce_types(type, ReduceOp::sum, [&]<class T>(T, auto /*op*/) {
    return static_cast<long double>(widened(unpacked<T>(*this)));
  });
}

std::string Number::text(int digits) const {
  if (std::isnan(value())) return "nan";
  if (digits > 0 && (!is_integer() || std::abs(value()) >= 1e6))
    return fmt::format("{:.{}g}", static_cast<double>(value()), digits);
  return with_reduce_types(type, ReduceOp::sum, [&]<class T>(T, auto /*op*/) {
    return fmt::format("{}", widened(unpacked<T>(*this)));
  });
}

ReduceTrace trace_reduce(const std::vector<Number>& values, ReduceOp op) {
  if (values.empty()) fail("there are no values to reduce");
  if (values.size() > kMaxBlockThreads)
    fail("a block has at most {} threads, not {}", kMaxBlockThreads, values.size());
  const Scalar type = values[0].type;
  const auto combine = [&](const Number& a, const Number& b) {
    return with_reduce_types(type, op, [&]<class T>(T, auto apply) {
      return packed(type, reduction_result(apply(unpacked<T>(a), unpacked<T>(b))));
    });
  };
  const int threads = static_cast<int>(values.size());
  ReduceTrace trace;
  trace.lanes[0] = values;
  for (int step = 0; step < kShuffles; ++step) {
    const std::vector<Number>& before = trace.lanes.at(step);
    std::vector<Number>& after = trace.lanes.at(step + 1) = before;
    for (int lane = 0; lane < threads; ++lane) {
      if (takes_from_above(lane, 1 << step, threads))
        after[lane] = combine(before[lane], before[lane + (1 << step)]);
    }
  }
  for (int first = 0; first < threads; first += kWarpSize) {
    trace.storage.push_back(trace.lanes.back()[first]);
    trace.folded.push_back(first == 0 ? trace.storage[0]
                                      : combine(trace.folded.back(), trace.storage.back()));
  }
  trace.sequential = std::accumulate(values.begin() + 1, values.end(), values[0], combine);
  trace.exact_sum = compensated_sum(values);
  return trace;
}

std::vector<long double> parse_numbers(std::string_view text) {
  constexpr std::string_view kSeparators = ",; \t\r\n()[]{}";
  std::vector<long double> numbers;
  for (auto at = text.find_first_not_of(kSeparators); at != std::string_view::npos;
       at = text.find_first_not_of(kSeparators, at)) {
    const std::string word = to_lower(text.substr(at, text.find_first_of(kSeparators, at) - at));
    at += word.size();
    const int base = word.starts_with("0x") ? 16 : word.starts_with("0b") ? 2 : 10;
    const char* begin = word.data() + (base != 10 ? 2 : word.starts_with('+') ? 1 : 0);
    const char* end = word.data() + word.size();
    std::uint64_t whole = 0;
    long double value = 0;
    const auto [stop, error] =
        base == 10 ? std::from_chars(begin, end, value) : std::from_chars(begin, end, whole, base);
    if (error != std::errc() || stop != end) fail("'{}' is not a number", word);
    numbers.push_back(base == 10 ? value : static_cast<long double>(whole));
  }
  return numbers;
}

}  // namespace lanescope
