#include "core/base/text.hpp"
#include "core/io/formats.hpp"

namespace lanescope {

Tensor read_raw(const Bytes& file, std::string name, const OpenOptions& options) {
  if (options.offset < 0 || options.offset > std::ssize(file.data)) {
    fail("the offset {} lies outside its {}", options.offset, format_count(std::ssize(file.data), "byte"));
  }
  const Bytes data = bytes_from(file, options.offset);
  const DType type = *options.type;
  if (!options.shape.empty()) return make_tensor(std::move(name), type, options.shape, data);
  const std::int64_t bits = std::ssize(data.data) * 8;
  if (bits % get_bit_width(type) != 0) {
    fail("{} are not a whole number of {} values", format_count(bits / 8, "byte"), get_name(type));
  }
  return make_tensor(std::move(name), type, {bits / get_bit_width(type)}, data);
}

}  // namespace lanescope
