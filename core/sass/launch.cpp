#include "core/sass/launch.hpp"

#include <charconv>

#include "core/base/text.hpp"
#include "core/io/tensor_file.hpp"

namespace lanescope::sass {
namespace {

/// Where the driver writes a launch's values in constant bank 0.
struct DriverConstants {
  std::uint32_t block, grid, stack_pointer, local_window;
  std::optional<std::uint32_t> shared_window, dynamic_shared_bytes;
};

constexpr DriverConstants kAmpereConstants{0x0, 0xc, 0x28, 0x20, 0x18, 0x2c};
constexpr DriverConstants kBlackwellConstants{0x360, 0x370, 0x37c, 0x2f8};

template <class T>
std::string to_byte_string(T value) {
  return {reinterpret_cast<const char*>(&value), sizeof(value)};
}

template <class T>
std::string parse_scalar(std::string_view text) {
  T value{};
  std::from_chars_result result;
  if constexpr (std::integral<T>) {
    const bool is_hexadecimal = text.starts_with("0x");
    result = std::from_chars(text.data() + (is_hexadecimal ? 2 : 0), text.data() + text.size(), value,
                             is_hexadecimal ? 16 : 10);
  } else {
    result = std::from_chars(text.data(), text.data() + text.size(), value);
  }
  if (result.ec != std::errc() || result.ptr != text.data() + text.size())
    fail("'{}' is not a value of that type", text);
  return to_byte_string(value);
}

constexpr Named<std::string (*)(std::string_view)> kScalarTypes[] = {
    {"i8", parse_scalar<std::int8_t>},   {"u8", parse_scalar<std::uint8_t>},
    {"i16", parse_scalar<std::int16_t>}, {"u16", parse_scalar<std::uint16_t>},
    {"i32", parse_scalar<std::int32_t>}, {"u32", parse_scalar<std::uint32_t>},
    {"i64", parse_scalar<std::int64_t>}, {"u64", parse_scalar<std::uint64_t>},
    {"f32", parse_scalar<float>},        {"f64", parse_scalar<double>}};

/// Far apart and aligned, as separate allocations are.
std::uint64_t make_pointer(std::size_t argument_index) { return (std::uint64_t{argument_index} + 1) << 36; }

/// The bytes of one argument, or of one member of a struct. @param index makes each pointer distinct
std::string parse_argument(std::string_view text, std::size_t index, Launch& launch) {
  const std::string type = to_lower(trim(text.substr(0, text.find(':'))));
  if (type != "ptr") {
    if (!text.contains(':')) fail("it has no type; write ptr, ptr:FILE.npy, i32:N, i64:N or f32:X");
    return find_by_name(kScalarTypes, type, "type").value(trim(text.substr(text.find(':') + 1)));
  }
  if (const std::string_view path = get_buffer_path(text); !path.empty()) {
    const Tensor tensor = find_tensor(open_tensors(path), "");
    launch.buffers.push_back({make_pointer(index), read_dense(tensor, 0, tensor.size()), index});
  }
  return to_byte_string(make_pointer(index));
}

void check_dimensions(const Dimensions& dimensions, const Dimensions& limits, std::string_view what) {
  for (int axis = 0; axis < 3; ++axis) {
    if (dimensions[axis] < 1 || dimensions[axis] > limits[axis])
      fail("{}.{} must be from 1 to {}, got {}", what, "xyz"[axis], limits[axis], dimensions[axis]);
  }
}

void set_shape(const LaunchRequest& request, Launch& launch) {
  constexpr std::int64_t kMaxDynamicSharedBytes = 256 << 10;
  const auto block = request.block ? request.block : launch.kernel.required_block;
  if (!request.grid || !block) {
    fail("the file does not give the launch's {}",
         request.grid ? "block; give --block, such as 32,8"
         : block      ? "grid; give --grid, such as 64,64"
                      : "shape; give --grid and --block, such as 64,64 and 32,8");
  }
  launch.grid = *request.grid;
  launch.block = *block;
  launch.cluster = launch.kernel.required_cluster.value_or(request.cluster.value_or(Dimensions{1, 1, 1}));
  check_dimensions(launch.grid, {INT32_MAX, UINT16_MAX, UINT16_MAX}, "grid");
  check_dimensions(launch.block, {1024, 1024, 64}, "block");
  check_dimensions(launch.cluster, {16, 16, 16}, "cluster");
  if (launch.get_thread_count() > 1024)
    fail("a block has at most 1024 threads, got {}", launch.get_thread_count());
  if (launch.kernel.required_block.value_or(*block) != *block)
    fail("the kernel requires a block of {}, got {}", format_shape(*launch.kernel.required_block),
         format_shape(*block));
  const std::int64_t shared_bytes = request.shared_bytes.value_or(0);
  if (shared_bytes < 0 || shared_bytes > kMaxDynamicSharedBytes)
    fail("dynamic shared memory must be from 0 to {} bytes, got {}", kMaxDynamicSharedBytes, shared_bytes);
  launch.dynamic_shared_bytes = static_cast<std::uint32_t>(shared_bytes);
}

}  // namespace

std::optional<std::uint32_t> Launch::read_constant(int bank, std::uint32_t offset, int size) const {
  const auto found = constant_banks.find(bank);
  if (found == constant_banks.end() || std::size_t{offset} + size > found->second.size()) return {};
  std::uint32_t value = 0;
  for (int index = size; index-- > 0;) {
    const std::optional<std::uint8_t> byte = found->second[offset + index];
    if (!byte) return {};
    value = value << 8 | *byte;
  }
  return value;
}

std::string Launch::explain_unknown_constant(int bank, std::uint32_t offset) const {
  for (std::size_t index = 0; bank == 0 && index < kernel.parameters.size(); ++index) {
    if (offset - kernel.parameter_offset - kernel.parameters[index].offset < kernel.parameters[index].size)
      return fmt::format("argument {} was not given", index + 1);
  }
  return bank == 3 ? "it reads __constant__ memory, which the host may change"
                   : fmt::format("the constant c[{}][{:#x}] is not known", bank, offset);
}

Launch make_launch(const LaunchRequest& request, KernelInfo kernel, int architecture) {
  if (architecture < 75 || architecture > 121)
    fail("the code is for sm_{}; sm_75 to sm_121 are supported", architecture);
  Launch launch{.kernel = std::move(kernel)};
  set_shape(request, launch);
  const auto write = [&](std::size_t offset, std::string_view bytes, int bank = 0) {
    auto& contents = launch.constant_banks[bank];
    contents.resize(std::max(contents.size(), offset + bytes.size()));
    for (const char byte : bytes) contents[offset++] = static_cast<std::uint8_t>(byte);
  };
  for (const auto& [bank, bytes] : launch.kernel.constant_banks) write(0, bytes, bank);
  const DriverConstants& driver = architecture >= 100 ? kBlackwellConstants : kAmpereConstants;
  for (int axis = 0; axis < 3; ++axis) {
    write(driver.block + 4 * axis, to_byte_string(static_cast<std::uint32_t>(launch.block[axis])));
    write(driver.grid + 4 * axis, to_byte_string(static_cast<std::uint32_t>(launch.grid[axis])));
  }
  write(driver.stack_pointer, to_byte_string(kStackBytes));
  write(driver.local_window, to_byte_string(std::uint64_t{kLocalWindow} << 32));
  if (driver.shared_window) write(*driver.shared_window, to_byte_string(std::uint64_t{kSharedWindow} << 32));
  if (driver.dynamic_shared_bytes)
    write(*driver.dynamic_shared_bytes, to_byte_string(launch.dynamic_shared_bytes));

  const std::vector<KernelParameter>& parameters = launch.kernel.parameters;
  if (request.arguments.size() > parameters.size())
    fail("the kernel takes {}, got {}", format_count(std::ssize(parameters), "argument"),
         request.arguments.size());
  for (std::size_t index = 0; index < parameters.size(); ++index) {
    if (parameters[index].is_pointer)
      write(launch.kernel.parameter_offset + parameters[index].offset, to_byte_string(make_pointer(index)));
  }
  write(launch.kernel.parameter_offset, request.argument_bytes);
  std::size_t next_member_index = parameters.size();
  for (std::size_t index = 0; index < request.arguments.size(); ++index) {
    const std::string_view text = trim(request.arguments[index]);
    if (text == "_") continue;
    try {
      std::string bytes;
      if (text.starts_with('{') && text.ends_with('}')) {
        std::size_t alignment = 1;
        for (const std::string_view member : split_text(text.substr(1, text.size() - 2), ",")) {
          const std::string value = parse_argument(trim(member), next_member_index++, launch);
          alignment = std::max(alignment, value.size());
          bytes.append(-bytes.size() % value.size(), '\0').append(value);
        }
        bytes.append(-bytes.size() % alignment, '\0');
      } else {
        bytes = parse_argument(text, index, launch);
      }
      if (bytes.size() != parameters[index].size)
        fail("it has {} bytes, but the kernel's parameter has {}", bytes.size(), parameters[index].size);
      write(launch.kernel.parameter_offset + parameters[index].offset, bytes);
    } catch (const Error& error) {
      fail("argument {}, '{}': {}", index + 1, text, error.what());
    }
  }
  return launch;
}

Dimensions parse_dimensions(std::string_view text, std::string_view what) {
  const std::vector<std::string_view> words = split_text(text, ",xX ()[]");
  Dimensions dimensions{1, 1, 1};
  for (std::size_t axis = 0; axis < std::max<std::size_t>(words.size(), 1); ++axis) {
    const auto extent =
        axis < std::min<std::size_t>(words.size(), 3) ? parse_integer(words[axis]) : std::nullopt;
    if (!extent) fail("the {} must be 1 to 3 integers, such as 32,8; got '{}'", what, text);
    dimensions[axis] = *extent;
  }
  return dimensions;
}

std::string_view get_buffer_path(std::string_view argument) {
  return to_lower(argument.substr(0, 4)) == "ptr:" ? argument.substr(4) : "";
}

}  // namespace lanescope::sass
