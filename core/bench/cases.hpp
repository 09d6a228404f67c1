#pragma once

#include <vector>

#include "core/bench/bench.hpp"
#include "core/compute/synthetic_input.hpp"
#include "core/compute/timer.hpp"

namespace lanescope::bench {

struct Case {
  std::string name;
  /// Makes the data, and fills in `seconds`, `bytes` and `correct`.
  std::function<BenchResult(Backend&)> run;
};

/// Which cases to add, and of what size.
struct Selection {
  /// For a GPU.
  bool large = false;
  bool wide = false;
};

void add_bit_cases(std::vector<Case>& cases, Selection selection);
void add_tensor_cases(std::vector<Case>& cases, Selection selection);
void add_layout_cases(std::vector<Case>& cases);

/// The same values on the host and on the backend.
template <class T>
struct Resident {
  Resident(Backend& backend, std::vector<T> values)
      : owner(std::make_shared<const std::vector<T>>(std::move(values))),
        host(*owner),
        buffer(backend.upload(std::as_bytes(host), owner)) {}

  std::shared_ptr<const std::vector<T>> owner;
  std::span<const T> host;
  Buffer buffer;
};

/// Whether `holds(begin, end)` for every run of [0, count), tried on all cores.
bool holds_everywhere(std::int64_t count, std::int64_t grain,
                      const std::function<bool(std::int64_t, std::int64_t)>& holds);

/// Checks what `call` gives once, which also warms it up, and then times it.
template <class Call, class Check>
BenchResult measure(double bytes, const Call& call, const Check& check) {
  const bool correct = check(call());
  return {.seconds = measure_seconds(call), .bytes = bytes, .correct = correct};
}

}  // namespace lanescope::bench
