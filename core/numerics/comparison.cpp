#include "core/numerics/comparison.hpp"

#include "core/base/parallel.hpp"
#include "core/cpu/compare.hpp"
#include "core/io/tensor_views.hpp"
#include "core/numerics/pieced_tensor.hpp"

namespace lanescope {
namespace {

constexpr std::int64_t kComparedRun = 1 << 16;

float get_factor(const std::vector<float>& factors, std::int64_t index) {
  return factors.empty() ? 1 : factors[index];
}

}  // namespace

ErrorReport compare_tensors(const Tensor& stored, const Tensor& original, const std::stop_token& stop,
                            Progress* progress, std::int64_t element_limit) {
  constexpr std::int64_t kBatch = 256 * kComparedRun;
  const std::array held{load_values(stored), load_values(original)};
  const std::int64_t size = min_value(stored.size(), element_limit);
  // Short runs stay in the cache. One of a wide matrix has enough rows for transposed storage to be read in
  // tiles.
  const std::int64_t run =
      stored.columns() <= 2048 ? kComparedRun / 2 : kComparedRun * (stored.columns() > 8192 ? 4 : 1);
  ErrorReport total;
  for (std::int64_t first = 0; first < size; first += kBatch) {
    if (stop.stop_requested()) throw Cancelled();
    const std::int64_t count = min_value(kBatch, size - first);
    std::vector<ErrorReport> parts(ceil_div(count, run));
    parallel_for(count, run, [&](std::int64_t begin, std::int64_t end) {
      const auto buffer = std::make_unique_for_overwrite<float[]>(2 * (end - begin));
      const std::span<float> after(buffer.get(), end - begin);
      const std::span<float> before(buffer.get() + after.size(), after.size());
      read_floats(stored, first + begin, after);
      read_floats(original, first + begin, before);
      parts[begin / run] = cpu::compare(after.data(), before.data(), static_cast<int>(end - begin));
    });
    for (const ErrorReport& part : parts) total.merge(part);
    if (progress) progress->element_count += count;
  }
  return total;
}

Tensor scale_channels(const Tensor& tensor, ChannelFactors factors) {
  if (factors.is_identity()) return tensor;
  Tensor scaled =
      computed_tensor(tensor.name, tensor.shape, {tensor},
                      [tensor, by = std::move(factors)](std::int64_t first, std::span<float> out) {
                        read_floats(tensor, first, out);
                        for_each_row_run(first, tensor.columns(), out,
                                         [&](std::int64_t row, std::int64_t column, std::span<float> run) {
                                           const float row_factor = get_factor(by.rows, row);
                                           for (std::int64_t i = 0; i < std::ssize(run); ++i)
                                             run[i] *= row_factor * get_factor(by.columns, column + i);
                                         });
                      });
  scaled.column_rank = tensor.column_rank;
  return scaled;
}

Precision make_uniform_precision(double level_count, BlockShape block) {
  return {0, 2 / (level_count - 1), block};
}

Precision make_float_precision(Minifloat format, BlockShape block) {
  // Over a binade, the root mean square of step / |x| is about 0.72 of its largest value.
  return {0.72 * std::exp2(-format.mantissa_bits), decode(format, 1) / decode(format, format.max_code),
          block};
}

double estimate_sqnr_db(const Tensor& original, const Precision& precision, const ChannelFactors& factors,
                        std::int64_t element_limit) {
  const std::int64_t row_count = original.rows();
  const std::int64_t column_count = original.columns();
  const std::int64_t band_rows =
      precision.absolute_step == 0 ? 1 : min_value(precision.block.rows, row_count);
  const std::int64_t width = min_value(precision.block.columns, column_count);
  const std::int64_t band_step = band_rows * min_value(ceil_div(original.size(), element_limit), row_count);
  const Bytes held = load_values(original);
  std::vector<float> values;
  std::vector<float> maxima;
  double signal = 0;
  double noise = 0;
  for (std::int64_t first_row = 0; first_row < row_count; first_row += band_step) {
    const std::int64_t end = min_value(first_row + band_rows, row_count) * column_count;
    // Calls `visit(the block's maximum, value, factor)` for each finite element of the band.
    const auto for_each_element = [&](auto visit) {
      for (std::int64_t first = first_row * column_count; first < end; first += kComparedRun) {
        values.resize(min_value(kComparedRun, end - first));
        read_floats(original, first, values);
        for_each_row_run(first, column_count, std::span(values),
                         [&](std::int64_t row, std::int64_t column, std::span<float> run) {
                           float* maximum = &maxima[column / width];
                           std::int64_t left_in_block = width - column % width;
                           for (const float value : run) {
                             const float factor = std::abs(get_factor(factors.rows, row) *
                                                           get_factor(factors.columns, column++));
                             if (is_finite(value) && factor > 0) visit(*maximum, std::abs(value), factor);
                             if (--left_in_block == 0)
                               std::tie(maximum, left_in_block) = std::pair(maximum + 1, width);
                           }
                         });
      }
    };
    maxima.assign(ceil_div(column_count, width), 0);
    for_each_element(
        [](float& maximum, float value, float factor) { maximum = max_value(maximum, value / factor); });
    for_each_element([&](const float& maximum, double value, double factor) {
      const double step =
          max_value(precision.relative_step * value, precision.absolute_step * maximum * factor);
      signal += value * value;
      // A value below half a step rounds to zero.
      noise += 2 * value < step ? value * value : step * step / 12;
    });
  }
  return ErrorReport{.signal = signal, .noise = noise}.sqnr_db();
}

}  // namespace lanescope
