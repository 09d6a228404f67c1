#include "core/numerics/pieced_tensor.hpp"

#include <algorithm>
#include <bit>

#include "core/numerics/recipe.hpp"

namespace lanescope {
namespace {

/// Every recipe's block either divides this on both axes or spans the whole axis.
constexpr std::int64_t kBlockMultiple = 128;

/// Empty for a type that backends do not read.
std::optional<Scalar> find_scalar(DType type) {
  if (type == DType::f32) return Scalar::f32;
  if (type == DType::f16) return Scalar::f16;
  if (type == DType::bf16) return Scalar::bf16;
  return {};
}

auto get_blocking(const Quantizer& quantizer) {
  return std::tuple(quantizer.block_rows, quantizer.block_columns, quantizer.is_mx());
}

/// The run of `step` indices that holds `index`.
IndexRange run_around(std::int64_t index, std::int64_t step, std::int64_t extent) {
  const std::int64_t begin = index / step * step;
  return {begin, begin + min_value(step, extent - begin)};
}

/// The cells, out of `count` of `step` indices from `first`, that touch `range`.
IndexRange cells_touching(IndexRange range, std::int64_t first, std::int64_t step, std::int64_t count) {
  return IndexRange{(range.begin - first) / step, ceil_div(range.end - first, step)}.within(count);
}

}  // namespace

PiecedTensor::PiecedTensor(Tensor tensor, ChunkLimits limits)
    : tensor_(std::move(tensor)),
      held_(load_values(tensor_)),
      limits_(limits),
      rows_(tensor_.rows()),
      columns_(tensor_.columns()),
      chunk_columns_(std::clamp<std::int64_t>(columns_, 1, limits_.elements)) {
  const std::int64_t fit = limits_.elements / chunk_columns_;
  chunk_rows_ = fit >= kBlockMultiple
                    ? fit / kBlockMultiple * kBlockMultiple
                    : static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(fit)));
}

Bytes PiecedTensor::stored_bytes(std::int64_t first, std::int64_t count) const {
  if (!tensor_.strides.empty() || tensor_.big_endian || tensor_.compute)
    return read_dense(tensor_, first, count);
  // Backends take any alignment, so data in C order goes straight from the mapping.
  const std::size_t width = get_bit_width(tensor_.type) / 8;
  return {held_.data.subspan(first * width, count * width), held_.owner};
}

Matrix PiecedTensor::upload(std::int64_t first, std::int64_t rows, std::int64_t columns,
                            Backend& backend) const {
  if (stop_.stop_requested()) throw Cancelled();
  const auto scalar = find_scalar(tensor_.type);
  const Bytes bytes =
      scalar ? stored_bytes(first, rows * columns) : read_float_bytes(tensor_, first, rows * columns);
  return {backend.upload(bytes.data, bytes.owner), scalar.value_or(Scalar::f32), rows, columns};
}

std::int64_t PiecedTensor::chunk_bytes(IndexRange rows, IndexRange columns) const {
  return rows.size() * columns.size() *
         static_cast<std::int64_t>(get_byte_size(find_scalar(tensor_.type).value_or(Scalar::f32)));
}

bool PiecedTensor::fits_in_memory(IndexRange rows, IndexRange columns, const Backend& backend) const {
  return resident_bytes_ + chunk_bytes(rows, columns) <=
         limits_.resident_bytes.value_or(backend.capabilities.max_resident_bytes);
}

std::shared_ptr<PiecedTensor::Chunk> PiecedTensor::fetch(IndexRange rows, IndexRange columns,
                                                         Backend& backend) {
  const std::int64_t first = rows.begin * columns_ + columns.begin;
  if (const auto found = resident_.find(first); found != resident_.end()) return found->second;
  auto chunk = std::make_shared<Chunk>(Chunk{rows, columns});
  try {
    chunk->matrix = upload(first, rows.size(), columns.size(), backend);
  } catch (const Cancelled&) {
    throw;
  } catch (const Error&) {
    // The backend may be full of this tensor's own chunks. Any other cause recurs.
    if (resident_.empty()) throw;
    resident_.clear();
    limits_.resident_bytes = 0;
    chunk->matrix = upload(first, rows.size(), columns.size(), backend);
  }
  if (fits_in_memory(rows, columns, backend)) {
    resident_bytes_ += chunk_bytes(rows, columns);
    resident_[first] = chunk;
  }
  return chunk;
}

void PiecedTensor::for_each_chunk(IndexRange rows, IndexRange columns, Backend& backend,
                                  const std::function<void(Chunk&)>& visit) {
  rows = rows.within(rows_);
  columns = columns.within(columns_);
  if (columns.size() <= 0) return;
  const auto for_each_position = [&](const auto& act) {
    for (IndexRange row_range{0, rows.begin}; row_range.end < rows.end;) {
      row_range = run_around(row_range.end, chunk_rows_, rows_);
      for (IndexRange column_range{0, columns.begin}; column_range.end < columns.end;) {
        column_range = run_around(column_range.end, chunk_columns_, columns_);
        if (stop_.stop_requested()) throw Cancelled();
        act(row_range, column_range);
      }
    }
  };
  // A visit waits for the backend, which idles the bus and the cores. So the chunks that can stay go first.
  for_each_position([&](IndexRange row_range, IndexRange column_range) {
    if (fits_in_memory(row_range, column_range, backend)) fetch(row_range, column_range, backend);
  });
  for_each_position([&](IndexRange row_range, IndexRange column_range) {
    visit(*fetch(row_range, column_range, backend));
  });
  require_current(tensor_);
}

void PiecedTensor::for_each_chunk(Backend& backend, const std::function<void(Chunk&)>& visit) {
  for_each_chunk({0, rows_}, {0, columns_}, backend, visit);
}

bool PiecedTensor::cuts_blocks(const Quantizer& quantizer) const {
  return (chunk_rows_ < rows_ && chunk_rows_ % quantizer.block_rows != 0) ||
         (chunk_columns_ < columns_ && chunk_columns_ % quantizer.block_columns != 0);
}

const std::vector<std::uint32_t>& PiecedTensor::band_maxima(std::int64_t band, const Quantizer& quantizer,
                                                            Backend& backend) {
  const std::pair key(get_blocking(quantizer), band);
  if (const auto found = bands_.find(key); found != bands_.end()) return found->second;
  std::vector<std::uint32_t> merged(ceil_div(columns_, quantizer.block_columns));
  const IndexRange rows = run_around(band * quantizer.block_rows, quantizer.block_rows, rows_);
  for_each_chunk(rows, {0, columns_}, backend, [&](const Chunk& chunk) {
    auto to = merged.begin() + chunk.columns.begin / quantizer.block_columns;
    for (const std::uint32_t amax :
         backend.download_vector<std::uint32_t>(backend.block_maxima(chunk.matrix, quantizer))) {
      *to = max_value(*to, amax);
      ++to;
    }
  });
  const std::scoped_lock lock(bands_mutex_);
  return bands_[key] = std::move(merged);
}

const Buffer* PiecedTensor::maxima(Chunk& chunk, const Quantizer& quantizer, Backend& backend) {
  if (quantizer.rule == ScaleRule::per_tensor) return nullptr;
  if (chunk.blocking == get_blocking(quantizer)) return &chunk.maxima;
  if (cuts_blocks(quantizer)) {
    const auto& band = band_maxima(chunk.rows.begin / quantizer.block_rows, quantizer, backend);
    const IndexRange own = cells_touching(chunk.columns, 0, quantizer.block_columns, std::ssize(band));
    chunk.maxima = backend.upload_vector(std::vector(band.begin() + own.begin, band.begin() + own.end));
  } else {
    chunk.maxima = backend.block_maxima(chunk.matrix, quantizer);
  }
  chunk.blocking = get_blocking(quantizer);
  return &chunk.maxima;
}

const ValueCounts* PiecedTensor::value_counts(ScaleRule rule, const Backend& backend) {
  const Scalar type = find_scalar(tensor_.type).value_or(Scalar::f32);
  const std::int64_t size = rows_ * columns_;
  if (rule != ScaleRule::per_tensor || type == Scalar::f32 || size < limits_.counted_from ||
      !backend.capabilities.shares_host_memory)
    return nullptr;
  ValueCounts::Table table;
  for (std::int64_t first = 0; !counts_ && first < size; first += limits_.elements) {
    if (stop_.stop_requested()) throw Cancelled();
    ValueCounts::count(stored_bytes(first, min_value(limits_.elements, size - first)).data, table);
  }
  require_current(tensor_);
  if (!counts_) counts_.emplace(table, type);
  return &*counts_;
}

float PiecedTensor::finite_absmax(Backend& backend) {
  if (const ValueCounts* counts = value_counts(ScaleRule::per_tensor, backend))
    return counts->finite_absmax();
  if (absmax_) return *absmax_;
  float largest = 0;
  for_each_chunk(backend, [&](const Chunk& chunk) {
    largest = max_value(largest, backend.finite_absmax(chunk.matrix));
  });
  absmax_ = largest;
  return largest;
}

std::vector<ErrorReport> PiecedTensor::reports(std::span<const Quantizer> quantizers, Backend& backend) {
  std::vector<ErrorReport> result(quantizers.size());
  std::vector<std::size_t> unanswered;
  for (std::size_t i = 0; i < result.size(); ++i) {
    if (const ValueCounts* counts = value_counts(quantizers[i].rule, backend)) {
      result[i] = counts->report(quantizers[i]);
      if (progress_) progress_->element_count += rows_ * columns_;
    } else {
      unanswered.push_back(i);
    }
  }
  if (unanswered.empty()) return result;
  for_each_chunk(backend, [&](Chunk& chunk) {
    for (const std::size_t i : unanswered) {
      result[i].merge(
          backend.error_report(chunk.matrix, quantizers[i], maxima(chunk, quantizers[i], backend)));
      if (progress_) progress_->element_count += chunk.matrix.size();
    }
  });
  return result;
}

ErrorReport PiecedTensor::report(const Quantizer& quantizer, Backend& backend) {
  return reports({&quantizer, 1}, backend).front();
}

std::vector<std::uint64_t> PiecedTensor::cells(const Quantizer& quantizer, const Probe& probe,
                                               const SamplingGrid& window, Backend& backend) {
  std::vector<std::uint64_t> result(window.cells());
  const IndexRange rows{window.first_row, window.get_row_range(window.rows).begin};
  const IndexRange columns{window.first_column, window.get_column_range(window.columns).begin};
  for_each_chunk(rows, columns, backend, [&](Chunk& chunk) {
    const IndexRange row_range = cells_touching(chunk.rows, window.first_row, window.row_step, window.rows);
    const IndexRange column_range =
        cells_touching(chunk.columns, window.first_column, window.column_step, window.columns);
    const SamplingGrid part{window.get_row_range(row_range.begin).begin - chunk.rows.begin,
                            window.get_column_range(column_range.begin).begin - chunk.columns.begin,
                            row_range.size(),
                            column_range.size(),
                            window.row_step,
                            window.column_step};
    const std::vector<std::uint64_t> found =
        backend.probe_cells(chunk.matrix, quantizer, maxima(chunk, quantizer, backend), probe, part);
    for (std::int64_t r = 0; r < part.rows; ++r) {
      std::uint64_t* to = result.data() + (row_range.begin + r) * window.columns + column_range.begin;
      for (std::int64_t c = 0; c < part.columns; ++c)
        to[c] = probe.merged(to[c], found[r * part.columns + c]);
    }
  });
  return result;
}

std::vector<std::int64_t> PiecedTensor::histogram(const Quantizer& quantizer, const Probe& probe,
                                                  Backend& backend) {
  if (const ValueCounts* counts = value_counts(quantizer.rule, backend))
    return counts->histogram(quantizer, probe);
  std::vector<std::int64_t> result(Probe::kBins);
  for_each_chunk(backend, [&](Chunk& chunk) {
    const auto part =
        backend.probe_histogram(chunk.matrix, quantizer, maxima(chunk, quantizer, backend), probe);
    std::ranges::transform(result, part, result.begin(), std::plus());
  });
  return result;
}

const std::vector<std::int64_t>& PiecedTensor::value_histogram(float range, Backend& backend) {
  // A cast that saturates gives no NaN, so every finite element is measured.
  if (!values_ || values_->first != range)
    values_ = {range, histogram(make_quantizer({.scale = 1}, 0), {Quantity::input, {}, range}, backend)};
  return values_->second;
}

FlexStatistics PiecedTensor::flex_statistics(std::int64_t tile, Backend& backend) {
  if (tile < 1) fail("the checksum's tile must be at least 1, and {} is not", tile);
  if (statistics_ && statistics_->first == tile) return statistics_->second;
  const Quantizer any = make_quantizer({}, 1);
  FlexStatistics result;
  const auto compute_run_checksum = [&](const Matrix& run) {
    const FlexResult part = backend.float_to_flex(run, any, {min_value(tile, run.size()), {}, false});
    result.absmax = from_bits(max_value(magnitude_bits(result.absmax), magnitude_bits(part.absmax)));
    return part.checksum;
  };
  const std::int64_t size = rows_ * columns_;
  if (chunk_columns_ >= columns_ && (chunk_rows_ >= rows_ || chunk_rows_ * columns_ % tile == 0)) {
    for_each_chunk(backend,
                   [&](const Chunk& chunk) { result.checksum += compute_run_checksum(chunk.matrix); });
  } else {
    // Pieces would cut tiles. Take whole tiles instead, or the parts of one long tile, which XOR together.
    const std::int64_t stride = max_value(limits_.elements / tile * tile, tile);
    for (IndexRange group; group.end < size;) {
      group = run_around(group.end, stride, size);
      std::uint32_t parity = 0;
      for (std::int64_t first = group.begin; first < group.end; first += limits_.elements)
        parity ^=
            compute_run_checksum(upload(first, 1, min_value(limits_.elements, group.end - first), backend));
      result.checksum += parity;
    }
    require_current(tensor_);
  }
  statistics_ = {tile, result};
  return result;
}

void PiecedTensor::quantize(
    std::span<const Quantizer> quantizers, Backend& backend,
    const std::function<void(std::int64_t, const std::vector<QuantizedMatrix>&)>& take) {
  for_each_chunk(backend, [&](Chunk& chunk) {
    std::vector<QuantizedMatrix> results;
    for (const Quantizer& quantizer : quantizers)
      results.push_back(backend.quantize(chunk.matrix, quantizer, maxima(chunk, quantizer, backend)));
    take(chunk.rows.begin * columns_ + chunk.columns.begin, results);
  });
}

TracedElement PiecedTensor::trace(const Quantizer& quantizer, std::int64_t row, std::int64_t column) const {
  if (row < 0 || row >= rows_ || column < 0 || column >= columns_)
    fail("there is no element [{}, {}] in {} of {}", row, column, format_count(rows_, "row"),
         format_count(columns_, "column"));
  TracedElement element{row, column, run_around(row, quantizer.block_rows, rows_),
                        run_around(column, quantizer.block_columns, columns_)};
  const auto block_amax = [&] {
    {
      const std::scoped_lock lock(bands_mutex_);
      const auto band = bands_.find({get_blocking(quantizer), row / quantizer.block_rows});
      if (band != bands_.end()) return band->second[column / quantizer.block_columns];
    }
    std::uint32_t amax = 0;
    std::vector<float> values;
    const IndexRange column_range = element.block_columns;
    for (std::int64_t r = element.block_rows.begin; r < element.block_rows.end; ++r) {
      for (std::int64_t c = column_range.begin; c < column_range.end; c += limits_.elements) {
        values.resize(min_value(limits_.elements, column_range.end - c));
        read_floats(tensor_, r * columns_ + c, values);
        for (const float value : values) amax = max_value(amax, quantizer.amax_bits(value));
      }
    }
    return amax;
  };
  if (quantizer.rule != ScaleRule::per_tensor) element.amax = block_amax();
  float value = 0;
  read_floats(tensor_, row * columns_ + column, {&value, 1});
  require_current(tensor_);
  element.scale = quantizer.scale_for(element.amax);
  element.step = quantizer(value, element.scale);
  return element;
}

}  // namespace lanescope
