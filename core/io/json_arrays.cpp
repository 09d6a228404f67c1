#include <resolv.h>

#include <ranges>

#include "core/base/json_text.hpp"
#include "core/base/text.hpp"
#include "core/io/formats.hpp"

namespace lanescope {
namespace {

constexpr std::size_t kMaxJsonFileBytes = std::size_t{1} << 30;

Bytes decode_base64(const std::string& text) {
  const auto bytes = std::make_shared<std::vector<unsigned char>>(text.size() / 4 * 3 + 3);
  const int count = b64_pton(text.c_str(), bytes->data(), bytes->size());
  if (count < 0) fail("it is not valid base64");
  return {std::as_bytes(std::span(*bytes).first(count)), bytes};
}

/// vLLM encodes a whole .npy file, and SGLang bare int32 values.
Tensor read_routed_experts(const std::string& text, const std::string& name) {
  const Bytes bytes = decode_base64(text);
  if (is_npy(as_string_view(bytes))) return read_npy(as_string_view(bytes), make_blob(bytes), name, {});
  if (bytes.data.size() % 4 != 0)
    fail("its {} bytes are neither a .npy file nor int32 values", bytes.data.size());
  return make_tensor(name, DType::i32, {std::ssize(bytes.data) / 4}, bytes);
}

void append_numbers(const nlohmann::json& value, std::span<const std::int64_t> shape,
                    std::vector<double>& numbers) {
  if (shape.empty() ? !value.is_number() : !value.is_array() || std::ssize(value) != shape[0])
    fail("it is not a rectangular array of numbers");
  if (shape.empty()) return numbers.push_back(value.get<double>());
  for (const nlohmann::json& item : value) append_numbers(item, shape.subspan(1), numbers);
}

/// Adds the arrays of numbers and the `routed_experts` strings under `value`, each named by its path.
void collect_json_tensors(const nlohmann::json& value, const std::string& name,
                          std::vector<Tensor>& tensors) {
  std::vector<std::int64_t> shape;
  const nlohmann::json* leaf = &value;
  for (; leaf->is_array() && !leaf->empty(); leaf = &leaf->front()) shape.push_back(std::ssize(*leaf));
  try {
    if (value.is_string() && name.ends_with("routed_experts")) {
      return tensors.push_back(read_routed_experts(value.get_ref<const std::string&>(), name));
    }
    if (leaf->is_number() && !shape.empty()) {
      std::vector<double> reals;
      append_numbers(value, shape, reals);
      if (!std::ranges::all_of(reals, [](double x) { return std::abs(x) < 0x1p53 && std::trunc(x) == x; }))
        return tensors.push_back(make_tensor(name, DType::f64, shape, std::move(reals)));
      return tensors.push_back(
          make_tensor(name, DType::i64, shape, std::vector<std::int64_t>(reals.begin(), reals.end())));
    }
  } catch (const Error& error) {
    return tensors.push_back(unreadable_tensor(name, error.what()));
  }
  if (!value.is_structured()) return;
  for (const auto& item : value.items())
    collect_json_tensors(
        item.value(), fmt::format("{:.1000}{}{:.1000}", name, name.empty() ? "" : ".", item.key()), tensors);
}

}  // namespace

bool is_json_document(std::string_view file) {
  if (file.starts_with("\xEF\xBB\xBF")) file.remove_prefix(3);
  const std::size_t first = file.find_first_not_of("[ \t\r\n");
  return first != std::string_view::npos && file[first] == '{' &&
         trim(file.substr(first + 1, 256)).starts_with('"');
}

std::vector<Tensor> read_json_arrays(std::string_view file) {
  if (file.size() > kMaxJsonFileBytes) fail("a JSON file may take up to {}", format_bytes(kMaxJsonFileBytes));
  nlohmann::json document = parse_json(file, "the file");
  if (document.is_discarded()) {
    // JSON Lines, in which a batch of responses is saved.
    document = nlohmann::json::array();
    std::int64_t line_number = 0;
    for (const auto line : std::views::split(file, '\n')) {
      ++line_number;
      if (!trim(std::string_view(line)).empty())
        document.push_back(
            parse_json_object(std::string_view(line), fmt::format("the text from line {}", line_number)));
    }
  }
  std::vector<Tensor> tensors;
  collect_json_tensors(document, "", tensors);
  if (tensors.empty()) fail("it is JSON with no array of numbers and no 'routed_experts'");
  return tensors;
}

}  // namespace lanescope
