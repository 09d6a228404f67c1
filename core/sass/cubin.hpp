#pragma once

#include <array>
#include <filesystem>
#include <optional>

#include "core/io/tensor.hpp"

namespace lanescope::sass {

/// x, y and z.
using Dimensions = std::array<std::int64_t, 3>;

struct KernelParameter {
  /// In bytes, from the first parameter.
  std::uint32_t offset = 0;
  std::uint32_t size = 0;
  /// Whether the cubin or the mangled name says so.
  bool is_pointer = false;
};

/// What a cubin says of one kernel.
struct KernelInfo {
  /// Of the first parameter, in constant bank 0.
  std::uint32_t parameter_offset = 0;
  std::vector<KernelParameter> parameters;
  std::optional<Dimensions> required_block;
  std::optional<Dimensions> required_cluster;
  /// The shared addresses below this are the system's, and valid.
  std::uint32_t reserved_shared_end = 0;
  /// The kernel's static shared memory. Its dynamic shared memory follows.
  std::uint32_t shared_begin = 0;
  std::uint32_t static_shared_end = 0;
  /// The banks that the host cannot change, by number: the compiler's tables, and the addresses of variables.
  std::map<int, std::string> constant_banks;
  /// It points into the cubin.
  std::string_view code;
};

/// An ELF file of machine code for one GPU architecture.
class Cubin {
 public:
  struct Kernel {
    /// Mangled.
    std::string name;
    std::size_t symbol_index = 0;
  };

  explicit Cubin(Bytes contents, std::filesystem::path path = {});
  static std::shared_ptr<const Cubin> open(const std::filesystem::path& path);
  static bool is_cubin(std::string_view contents);

  const std::filesystem::path& path() const { return path_; }
  std::string_view contents() const;
  /// 90 for sm_90.
  int architecture() const { return architecture_; }
  const std::vector<Kernel>& kernels() const { return kernels_; }
  KernelInfo read_kernel_info(const std::string& name) const;

 private:
  struct Section {
    std::string_view bytes;
    std::uint64_t size = 0;
  };

  Section get_section(const std::string& name) const;

  Bytes contents_;
  std::filesystem::path path_;
  int architecture_ = 0;
  std::vector<Kernel> kernels_;
  std::map<std::string, Section> sections_;
  /// Constant bank 4, with an address for each variable that it names.
  std::string address_table_;
};

/// The name itself unless it is a mangled C++ name.
std::string demangle(const std::string& name);
/// A demangled name without its return type, template arguments and parameters.
std::string get_short_name(const std::string& name);

}  // namespace lanescope::sass
