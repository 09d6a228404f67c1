#include <algorithm>

#include "core/base/containers.hpp"
#include "core/compute/validate.hpp"
#include "core/cpu/cpu_backend.hpp"
#include "core/study/kernels/kernel_study.hpp"

namespace lanescope {
namespace {

template <class T>
Bytes owned(std::vector<T> values) {
  const auto owner = std::make_shared<const std::vector<T>>(std::move(values));
  return {std::as_bytes(std::span(*owner)), owner};
}

/// The tensor's own type if reductions take that, and otherwise i64 or f32, which hold it exactly.
Scalar get_reduce_type(const Tensor& tensor) {
  for (const auto& [name, type] : kReduceTypes) {
    if (name == get_name(tensor.type)) return type;
  }
  return is_integer(tensor.type) || tensor.type == DType::boolean ? Scalar::i64 : Scalar::f32;
}

Bytes read_reducible(const Tensor& tensor, std::int64_t first, std::int64_t count) {
  const Scalar type = get_reduce_type(tensor);
  if (find_by_value(kReduceTypes, type).name == get_name(tensor.type))
    return read_dense(tensor, first, count);
  if (type == Scalar::f32) return read_float_bytes(tensor, first, count);
  std::vector<std::int64_t> values(count);
  read_integers(tensor, first, values);
  return owned(std::move(values));
}

/// The results of all groups, from one chunk of the tensor at a time.
std::vector<std::byte> reduce_in_chunks(const Tensor& tensor, const ReduceRequest& request,
                                        Backend& backend) {
  const Scalar type = get_reduce_type(tensor);
  const std::int64_t group = group_size(request);
  const bool is_device = request.scope == ReduceScope::device;
  // A float result depends on the order, so a chunk is exactly two levels of the device's tree.
  const bool is_ordered = is_device && type != Scalar::i32 && type != Scalar::i64;
  const std::int64_t chunk_size = is_ordered ? group * group : (std::int64_t{1} << 22) / group * group;
  const auto reduce = [&](const Bytes& bytes) {
    const auto count = static_cast<std::int64_t>(bytes.data.size() / get_byte_size(type));
    return backend.download_vector<std::byte>(
        backend.reduce({backend.upload(bytes.data, bytes.owner), type, 1, count}, request));
  };
  const Bytes held = load_values(tensor);
  std::vector<std::byte> results;
  for (std::int64_t first = 0; first < tensor.size(); first += chunk_size)
    append_range(results, reduce(read_reducible(tensor, first, std::min(chunk_size, tensor.size() - first))));
  require_current(tensor);
  return is_device && tensor.size() > chunk_size ? reduce(owned(std::move(results))) : results;
}

Json result_json(const Number& number, ReduceOp op) {
  const long double value = op == ReduceOp::absmax ? std::abs(number.value()) : number.value();
  if (!number.is_integer()) return json_number(static_cast<double>(value));
  return value < 0 ? Json(static_cast<std::int64_t>(value)) : Json(static_cast<std::uint64_t>(value));
}

}  // namespace

AnalysisResult reduce_tensor(const Tensor& tensor, const ReduceRequest& request,
                             std::optional<std::int64_t> traced_group, Backend& backend) {
  if (tensor.size() == 0) fail("the tensor is empty, so there is nothing to reduce");
  if (tensor.size() > Matrix::kMaxElements)
    fail("at most {} elements can be reduced at once", format_integer(Matrix::kMaxElements));
  const Scalar type = get_reduce_type(tensor);
  const std::unique_ptr<Backend> stand_in = backend.can_reduce(request) ? nullptr : make_cpu_backend();
  Backend& used = stand_in ? *stand_in : backend;
  const std::vector<std::byte> results = reduce_in_chunks(tensor, request, used);
  const auto groups = static_cast<std::int64_t>(results.size() / get_byte_size(type));

  AnalysisResult analysis;
  if (traced_group) {
    if (request.scope == ReduceScope::device)
      fail("steps are shown for a warp or a block, not for the device");
    if (*traced_group < 0 || *traced_group >= groups)
      fail("there is no group {}: the groups are 0 to {}", *traced_group, groups - 1);
    std::vector<Number> values;
    const std::int64_t first = *traced_group * group_size(request);
    const std::int64_t count = std::min<std::int64_t>(group_size(request), tensor.size() - first);
    const Bytes bytes = read_reducible(tensor, first, count);
    for (std::int64_t i = 0; i < count; ++i) values.push_back(Number::at(type, bytes.data, i));
    analysis = study_reduce(values, request.op, 0, -1);
  }
  Json& list = analysis.data["results"] = Json::array();
  for (std::int64_t i = 0; i < groups; ++i)
    list.push_back(result_json(Number::at(type, results, i), request.op));
  const std::string_view type_name = find_by_value(kReduceTypes, type).name;
  analysis.verdict =
      fmt::format("The {} of {} in {}: {}.", kReduceOps[static_cast<std::size_t>(request.op)].name,
                  format_count(tensor.size(), "value"), type_name,
                  request.scope == ReduceScope::device
                      ? "one result"
                      : fmt::format("{} of {}", format_count(groups, "group"), group_size(request)));
  analysis.data.update({{"dtype", type_name}, {"ran_on", used.info.name}});
  if (stand_in)
    analysis.notes.push_back(
        fmt::format("This ran on the CPU, in CUB's order, as the GPU code has no blocks of {} threads.",
                    request.threads));
  return analysis;
}

}  // namespace lanescope
