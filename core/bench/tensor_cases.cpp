#include <atomic>
#include <mutex>

#include "core/base/parallel.hpp"
#include "core/bench/cases.hpp"
#include "core/numerics/trial.hpp"

namespace lanescope::bench {
namespace {

/// The values reach 3, so at this scale e4m3 clips a few.
constexpr float kScale = 2.9F / 448;

struct Quantized : Values {
  Quantized(Backend& backend, const Input& input, std::string_view recipe)
      : Values(backend, input),
        quantizer(make_quantizer(with_recipe({.scale = kScale}, recipe), backend.finite_absmax(matrix))) {}

  /// Works out every element in scalar code, as `add(part, row, column, step, scale)` on a copy of `total`
  /// for each run of rows, and gives each part to `merge(total, part)`. @pre the values are finite
  template <class Total>
  Total reference(Total total, const auto& add, const auto& merge) const {
    const Total empty = total;
    const std::int64_t height = quantizer.rule == ScaleRule::per_tensor ? 1 : quantizer.block_rows;
    std::mutex mutex;
    parallel_for(matrix.rows, 128 * ceil_div(matrix.rows, 128 * 64),
                 [&](std::int64_t begin, std::int64_t end) {
                   Total part = empty;
                   for (std::int64_t top = begin; top < end; top += height) {
                     for (std::int64_t left = 0; left < matrix.columns; left += quantizer.block_columns) {
                       const auto for_block = [&](const auto& visit) {
                         for (std::int64_t row = top; row < min_value(top + height, end); ++row) {
                           for (std::int64_t column = left;
                                column < min_value(left + quantizer.block_columns, matrix.columns); ++column)
                             visit(row, column, (*this)[row * matrix.columns + column]);
                         }
                       };
                       float amax = 0;
                       for_block([&](auto, auto, float x) { amax = max_value(amax, std::abs(x)); });
                       const Scale scale = quantizer.scale_for(to_bits(amax));
                       for_block([&](auto row, auto column, float x) {
                         add(part, row, column, quantizer(x, scale), scale.value);
                       });
                     }
                   }
                   const std::scoped_lock lock(mutex);
                   merge(total, part);
                 });
    return total;
  }

  Quantizer quantizer;
};

bool close(double a, double b) { return std::abs(a - b) <= 1e-6 * std::abs(b); }

BenchResult error_report(Backend& backend, const Input& input, const std::string& recipe) {
  const Quantized x(backend, input, recipe);
  const auto add = [&](ErrorReport& part, auto, auto, const ElementTrace& step, float) {
    part.signal += static_cast<double>(step.input) * step.input;
    part.noise += static_cast<double>(step.error) * step.error;
    part.absmax = max_value(part.absmax, std::abs(step.input));
    part.max_abs_error = max_value(part.max_abs_error, std::abs(step.error));
    part.clipped += step.clipped;
    part.flushed += step.flushed;
    ++part.codes[x.quantizer.code_bin(step.encoded.code)];
  };
  return measure(
      x.bytes(), [&] { return backend.error_report(x.matrix, x.quantizer, nullptr); },
      [&](const ErrorReport& found) {
        ErrorReport expected = x.reference(ErrorReport(), add, std::mem_fn(&ErrorReport::merge));
        expected.join_zeros(x.quantizer.cast.format);
        return found.codes == expected.codes && found.clipped == expected.clipped &&
               found.flushed == expected.flushed && found.absmax == expected.absmax &&
               found.max_abs_error == expected.max_abs_error && close(found.signal, expected.signal) &&
               close(found.noise, expected.noise);
      });
}

BenchResult error_picture(Backend& backend, const Input& input, const std::string& recipe) {
  const Quantized x(backend, input, recipe);
  const auto draw_step = [](std::int64_t extent) {
    return static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(ceil_div(extent, 512))));
  };
  SamplingGrid window{.row_step = draw_step(input.rows), .column_step = draw_step(input.columns)};
  window.rows = ceil_div(input.rows, window.row_step);
  window.columns = ceil_div(input.columns, window.column_step);
  const Probe probe;
  using Cells = std::vector<std::uint64_t>;
  const auto add = [&](Cells& cells, auto row, auto column, const ElementTrace& step, float scale) {
    std::uint64_t& cell = cells[row / window.row_step * window.columns + column / window.column_step];
    cell = max_value(cell, probe.key(probe.read(step, scale)));
  };
  const auto merge = [](Cells& total, const Cells& part) {
    std::transform(total.begin(), total.end(), part.begin(), total.begin(), std::ranges::max);
  };
  return measure(
      x.bytes(), [&] { return backend.probe_cells(x.matrix, x.quantizer, nullptr, probe, window); },
      [&](const Cells& found) { return found == x.reference(Cells(window.cells()), add, merge); });
}

BenchResult error_histogram(Backend& backend, const Input& input, const std::string& recipe) {
  const Quantized x(backend, input, recipe);
  const Probe probe{.range = 0.125F};
  using Bins = std::vector<std::int64_t>;
  const auto add = [&](Bins& bins, auto, auto, const ElementTrace& step, float scale) {
    ++bins[probe.bin(probe.read(step, scale))];
  };
  const auto merge = [](Bins& total, const Bins& part) {
    std::transform(total.begin(), total.end(), part.begin(), total.begin(), std::plus());
  };
  return measure(
      x.bytes(), [&] { return backend.probe_histogram(x.matrix, x.quantizer, nullptr, probe); },
      [&](const Bins& found) { return found == x.reference(Bins(Probe::kBins), add, merge); });
}

BenchResult float_to_flex(Backend& backend, const Input& input, const std::string& recipe) {
  const Quantized x(backend, input, recipe);
  const std::int64_t size = x.matrix.size();
  const FlexRequest request;
  return measure(
      x.bytes() + static_cast<double>(size),
      [&] { return backend.float_to_flex(x.matrix, x.quantizer, request); },
      [&](const FlexResult& found) {
        const auto codes = backend.download_vector<std::uint8_t>(found.codes);
        const Scale scale = x.quantizer.scale_for(0);
        std::atomic<std::uint32_t> checksum = 0;
        std::vector<float> maxima(ceil_div(size, request.tile));
        const bool codes_match =
            holds_everywhere(size, request.tile, [&](std::int64_t begin, std::int64_t end) {
              bool same = true;
              std::uint32_t parity = 0;
              float amax = 0;
              for (std::int64_t i = begin; i < end; ++i) {
                same = same && codes[i] == x.quantizer(x[i], scale).encoded.code;
                parity ^= to_bits(x[i]);
                amax = max_value(amax, std::abs(x[i]));
              }
              checksum += parity;
              maxima[begin / request.tile] = amax;
              return same;
            });
        return codes_match && found.checksum == checksum && found.absmax == std::ranges::max(maxima);
      });
}

/// @pre the input is f32
BenchResult sum(Backend& backend, const Input& input, ReduceScope scope) {
  const Values x(backend, input);
  const std::int64_t size = x.matrix.size();
  const ReduceRequest request{.scope = scope};
  const std::int64_t group = scope == ReduceScope::warp    ? kWarpSize
                             : scope == ReduceScope::block ? request.threads
                                                           : size;
  const std::int64_t groups = ceil_div(size, group);
  return measure(
      x.bytes() + 4.0 * static_cast<double>(groups), [&] { return backend.reduce(x.matrix, request); },
      [&](const Buffer& results) {
        const auto found = backend.download_vector<float>(results);
        // Rounding errors of random signs grow as the root of the count.
        const double tolerance = 1e-5 * std::sqrt(group);
        return std::ssize(found) == groups &&
               holds_everywhere(groups, 4096, [&](std::int64_t begin, std::int64_t end) {
                 for (std::int64_t g = begin; g < end; ++g) {
                   double exact = 0;
                   for (std::int64_t i = g * group; i < min_value((g + 1) * group, size); ++i) exact += x[i];
                   if (!(std::abs(found[g] - exact) <= tolerance)) return false;
                 }
                 return true;
               });
      });
}

}  // namespace

void add_tensor_cases(std::vector<Case>& cases, Selection selection) {
  using enum Scalar;
  const std::int64_t size = std::int64_t{1} << (selection.large ? (selection.wide ? 27 : 28) : 24);
  const auto matrix = [&](std::int64_t columns, Scalar type) { return Input{size / columns, columns, type}; };
  const auto add = [&](std::string_view work, auto run, const Input& input, const std::string& recipe) {
    cases.push_back({fmt::format("{}, {}, {}", work, recipe, input.text()),
                     [=](Backend& backend) { return run(backend, input, recipe); }});
  };
  const auto add_sum = [&](std::string_view work, const Input& input, ReduceScope scope) {
    cases.push_back(
        {fmt::format("{}, {}", work, input.text()), [=](Backend& on) { return sum(on, input, scope); }});
  };
  const Input plain = matrix(1 << 14, f32);
  if (!selection.wide) {
    add("error report", error_report, plain, "flexpoint");
    for (const char* recipe : {"flexpoint", "mxfp4"})
      add("error report", error_report, matrix(1 << 14, bf16), recipe);
    add("float_to_flex", float_to_flex, plain, "flexpoint");
    add("error picture", error_picture, plain, "flexpoint");
    add("error histogram", error_histogram, plain, "flexpoint");
    add_sum("sum of each 32", plain, ReduceScope::warp);
    return add_sum("sum of all", plain, ReduceScope::device);
  }
  const Input odd = matrix(5003, bf16);
  for (const std::string& label : recipe_labels()) {
    if (!label.starts_with("mx") || label.starts_with("mxfp4") || label.ends_with("floor"))
      add("error report", error_report, matrix(4096, bf16), label);
  }
  for (const Input& input :
       {matrix(4096, f16), matrix(4096, f32), odd, matrix(24, bf16), Input{7, 9, bf16},
        Input{size / 4096, 4096, bf16, true}, Input{size / 4096, 4096, bf16, false, true}}) {
    for (const char* recipe : {"flexpoint", "mxfp4"}) add("error report", error_report, input, recipe);
  }
  for (const Input& input : {matrix(4096, bf16), matrix(768, bf16), odd}) {
    for (const char* recipe : {"flexpoint", "mxfp4"}) {
      add("error picture", error_picture, input, recipe);
      add("error histogram", error_histogram, input, recipe);
    }
  }
  add("float_to_flex", float_to_flex, odd, "flexpoint");
  add("float_to_flex", float_to_flex, plain, "flexpoint:e4m3b15");
  add_sum("sum of each 32", matrix(5003, f32), ReduceScope::warp);
  add_sum("sum of each 256", matrix(5003, f32), ReduceScope::block);
  add_sum("sum of all", matrix(5003, f32), ReduceScope::device);
}

}  // namespace lanescope::bench
