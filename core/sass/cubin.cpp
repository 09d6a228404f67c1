#include "core/sass/cubin.hpp"

#include <cxxabi.h>
#include <gelf.h>

#include <cstring>

#include "core/base/text.hpp"
#include "core/io/formats.hpp"
#include "core/io/mapped_file.hpp"

namespace lanescope::sass {
namespace {

constexpr unsigned kEntrySymbolFlag = 0x10;
/// From sm_90 on, the system has the first bytes of each block's shared memory.
constexpr std::uint32_t kReservedSharedBytes = 0x400;
/// Above any real or synthetic pointer. Each section of variables gets 2^32 bytes from here.
constexpr std::uint64_t kVariablesAddress = std::uint64_t{1} << 49;

/// The attributes of `.nv.info.KERNEL` that are read, as `cuobjdump -elf` names them.
enum class Attribute : std::uint8_t {
  param_cbank = 0x0a,
  reqntid = 0x10,
  kparam_info = 0x17,
  cta_per_cluster = 0x3d,
  kparam_info_v2 = 0x45
};

template <class T>
T read_field(std::string_view bytes, std::size_t offset) {
  if (offset + sizeof(T) > bytes.size()) fail("an attribute of the cubin is truncated at byte {}", offset);
  T value;
  std::memcpy(&value, bytes.data() + offset, sizeof(T));
  return value;
}

Dimensions read_dimensions(std::string_view bytes) {
  return {read_field<std::uint32_t>(bytes, 0), read_field<std::uint32_t>(bytes, 4),
          read_field<std::uint32_t>(bytes, 8)};
}

void read_attribute(Attribute attribute, std::string_view value, KernelInfo& info) {
  if (attribute == Attribute::param_cbank) info.parameter_offset = read_field<std::uint16_t>(value, 4);
  if (attribute == Attribute::reqntid) info.required_block = read_dimensions(value);
  if (attribute == Attribute::cta_per_cluster) info.required_cluster = read_dimensions(value);
  if (attribute != Attribute::kparam_info && attribute != Attribute::kparam_info_v2) return;
  constexpr std::uint32_t kGlobalSpace = 4;
  const std::size_t ordinal = read_field<std::uint16_t>(value, 4);
  const auto flags = read_field<std::uint32_t>(value, 8);
  const bool is_first_version = attribute == Attribute::kparam_info;
  info.parameters.resize(std::max(info.parameters.size(), ordinal + 1));
  info.parameters[ordinal] = {read_field<std::uint16_t>(value, 6),
                              is_first_version ? flags >> 18 : flags & 0xffff,
                              is_first_version && (flags >> 8 & 0xf) == kGlobalSpace};
}

/// The text of each parameter in a demangled signature, last first.
std::vector<std::string_view> list_parameter_types(std::string_view signature) {
  std::vector<std::string_view> types;
  if (!signature.ends_with(')')) return types;
  int depth = 0;
  for (std::size_t end = signature.size() - 1, index = end; index-- > 0 && depth >= 0;) {
    depth += std::string_view(")>]}").contains(signature[index]) -
             std::string_view("(<[{").contains(signature[index]);
    if (depth < 0 || (depth == 0 && signature[index] == ','))
      types.push_back(signature.substr(index + 1, std::exchange(end, index) - index - 1));
  }
  return types;
}

}  // namespace

bool Cubin::is_cubin(std::string_view contents) {
  return contents.size() >= sizeof(Elf64_Ehdr) && contents.starts_with(ELFMAG) &&
         read_field<std::uint16_t>(contents, offsetof(Elf64_Ehdr, e_machine)) == EM_CUDA;
}

Cubin::Cubin(Bytes bytes, std::filesystem::path path) : contents_(std::move(bytes)), path_(std::move(path)) {
  const std::string_view file = contents();
  elf_version(EV_CURRENT);
  const std::unique_ptr<Elf, int (*)(Elf*)> elf(elf_memory(const_cast<char*>(file.data()), file.size()),
                                                elf_end);
  GElf_Ehdr header;
  std::size_t names_index = 0;
  if (!is_cubin(file) || !gelf_getehdr(elf.get(), &header) || elf_getshdrstrndx(elf.get(), &names_index) != 0)
    fail("it is not a cubin");
  architecture_ =
      static_cast<int>((header.e_ident[EI_ABIVERSION] >= 8 ? header.e_flags >> 8 : header.e_flags) & 0xff);

  std::vector<GElf_Sym> symbols;
  std::vector<GElf_Rela> relocations;
  for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf.get(), section));) {
    GElf_Shdr entry;
    const char* name =
        gelf_getshdr(section, &entry) ? elf_strptr(elf.get(), names_index, entry.sh_name) : nullptr;
    if (!name) fail("section {} of the cubin is damaged", elf_ndxscn(section));
    sections_[name] = {
        entry.sh_type == SHT_NOBITS ? "" : file.substr(std::min(entry.sh_offset, file.size()), entry.sh_size),
        entry.sh_size};
    if (entry.sh_type == SHT_SYMTAB) {
      GElf_Sym symbol;
      for (int index = 0; gelf_getsym(elf_getdata(section, nullptr), index, &symbol); ++index) {
        symbols.push_back(symbol);
        const char* symbol_name = elf_strptr(elf.get(), entry.sh_link, symbol.st_name);
        if (symbol_name && GELF_ST_TYPE(symbol.st_info) == STT_FUNC &&
            (symbol.st_other & kEntrySymbolFlag) != 0 && symbol.st_shndx != SHN_UNDEF)
          kernels_.push_back({symbol_name, static_cast<std::size_t>(index)});
      }
    } else if (std::string_view(name) == ".rela.nv.constant4") {
      GElf_Rela relocation;
      for (int index = 0; gelf_getrela(elf_getdata(section, nullptr), index, &relocation); ++index)
        relocations.push_back(relocation);
    } else if (std::string_view(name) == ".rel.nv.constant4") {
      GElf_Rel relocation;
      for (int index = 0; gelf_getrel(elf_getdata(section, nullptr), index, &relocation); ++index)
        relocations.push_back({relocation.r_offset, relocation.r_info, 0});
    }
  }
  if (sections_.empty()) fail("the cubin is truncated: it has no sections");

  address_table_ = get_section(".nv.constant4").bytes;
  for (const GElf_Rela& relocation : relocations) {
    if (GELF_R_SYM(relocation.r_info) >= symbols.size() ||
        relocation.r_offset / 8 >= address_table_.size() / 8)
      continue;
    const GElf_Sym& symbol = symbols[GELF_R_SYM(relocation.r_info)];
    const std::uint64_t address =
        kVariablesAddress + (std::uint64_t{symbol.st_shndx} << 32) + symbol.st_value + relocation.r_addend;
    std::memcpy(&address_table_[relocation.r_offset / 8 * 8], &address, sizeof(address));
  }
}

std::shared_ptr<const Cubin> Cubin::open(const std::filesystem::path& path) {
  return std::make_shared<Cubin>(std::make_shared<MappedFile>(path)->bytes(), path);
}

std::string_view Cubin::contents() const { return as_string_view(contents_); }

Cubin::Section Cubin::get_section(const std::string& name) const {
  const auto found = sections_.find(name);
  return found == sections_.end() ? Section() : found->second;
}

KernelInfo Cubin::read_kernel_info(const std::string& name) const {
  constexpr std::uint8_t kSizedFormat = 4;
  constexpr std::uint64_t kMaxSharedBytes = 1 << 20;
  KernelInfo info;
  // Each attribute is its format, its kind, and 16 bits: its value, or the size of the value that follows.
  for (std::string_view rest = get_section(".nv.info." + name).bytes; !rest.empty();) {
    const std::size_t size = read_field<std::uint16_t>(rest, 2);
    const bool is_sized = rest[0] == kSizedFormat;
    if (is_sized) read_attribute(read_field<Attribute>(rest, 1), rest.substr(4, size), info);
    rest.remove_prefix(std::min(4 + (is_sized ? size : 0), rest.size()));
  }
  const std::string signature = demangle(name);
  const std::vector<std::string_view> types = list_parameter_types(signature);
  for (std::size_t index = 0; types.size() == info.parameters.size() && index < types.size(); ++index) {
    const std::string_view type = types[types.size() - 1 - index];
    info.parameters[index].is_pointer |= type.ends_with('*') || type.ends_with("* restrict");
  }
  info.shared_begin = architecture_ >= 90 ? kReservedSharedBytes : 0;
  info.reserved_shared_end =
      std::min<std::uint64_t>(get_section(".nv.shared.reserved.0").size, info.shared_begin);
  info.static_shared_end =
      std::clamp<std::uint64_t>(get_section(".nv.shared." + name).size, info.shared_begin, kMaxSharedBytes);
  info.constant_banks = {{2, std::string(get_section(".nv.constant2." + name).bytes)}, {4, address_table_}};
  info.code = get_section(".text." + name).bytes;
  return info;
}

std::string demangle(const std::string& name) {
  const std::unique_ptr<char, void (*)(void*)> text(
      name.starts_with("_Z") ? abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr) : nullptr,
      std::free);
  return text ? text.get() : name;
}

std::string get_short_name(const std::string& name) {
  std::string result;
  int depth = 0;
  for (const char c : demangle(name)) {
    depth += c == '<' || c == '(';
    // An anonymous namespace is printed in parentheses, and so leaves only its separator.
    if (depth == 0 && !(c == ':' && (result.empty() || result.ends_with("::") || result.ends_with(' '))))
      result += c;
    depth -= c == '>' || c == ')';
  }
  return result.starts_with("void ") ? result.substr(5) : result;
}

}  // namespace lanescope::sass
