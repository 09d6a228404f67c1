#include "core/sass/listing.hpp"

#include <charconv>

#include "core/base/text.hpp"
#include "core/io/formats.hpp"
#include "core/io/mapped_file.hpp"
#include "core/io/output_file.hpp"
#include "core/io/process.hpp"
#include "core/sass/cuda_tools.hpp"

namespace lanescope::sass {
namespace {

struct InlineFrame {
  std::string_view file;
  int line = 0;
};

/// Reads `File "path", line 12`, which may go on with where that is inlined.
InlineFrame parse_frame(std::string_view text) {
  constexpr std::string_view kSeparator = "\", line ";
  const std::size_t begin = text.find('"') + 1;
  const std::size_t end = text.find(kSeparator, begin);
  if (end == std::string_view::npos)
    fail("nvdisasm printed a source line that is not understood: {:.80}", text);
  InlineFrame frame{text.substr(begin, end - begin)};
  std::from_chars(text.data() + end + kSeparator.size(), text.data() + text.size(), frame.line);
  return frame;
}

bool is_library_header(std::string_view file) {
  return std::ranges::any_of(
      std::initializer_list<std::string_view>{"/include/cute/", "/include/cutlass/", "/cccl/", "/cub/",
                                              "/thrust/", "/third_party/"},
      [&](std::string_view part) { return file.contains(part); });
}

/// The innermost frame in the kernel's own file, or in a file of its project that is no library's.
/// @param frames innermost first
const InlineFrame& find_user_frame(const std::vector<InlineFrame>& frames) {
  const std::string_view kernel_file = frames.back().file;
  if (is_library_header(kernel_file)) return frames.front();
  const std::string_view directory = kernel_file.substr(0, kernel_file.rfind('/') + 1);
  return *std::ranges::find_if(frames, [&](const InlineFrame& frame) {
    return frame.file == kernel_file ||
           (directory.size() > 1 && frame.file.starts_with(directory) && !is_library_header(frame.file) &&
            !frame.file.substr(directory.size()).contains("-packages/"));
  });
}

/// Takes the first word from `text`.
std::string take_word(std::string_view& text) {
  const std::string_view word = text.substr(0, text.find(' '));
  text = trim(text.substr(word.size()));
  return std::string(word);
}

MachineInstruction parse_machine_instruction(std::string_view line) {
  MachineInstruction instruction;
  const std::size_t begin = line.find("*/", 2);
  const std::size_t end = line.rfind(';');
  if (end == std::string_view::npos || begin > end ||
      std::from_chars(line.data() + 2, line.data() + begin, instruction.offset, 16).ptr !=
          line.data() + begin)
    fail("nvdisasm printed an instruction that is not understood: {:.80}", line);
  std::string_view text = trim(line.substr(begin + 2, end - begin - 2));
  if (const std::size_t annotation = text.find("(*\""); annotation != std::string_view::npos) {
    const std::vector<std::string_view> words = split_text(text.substr(annotation), "(*\") ,");
    if (!words.empty() && words[0] == "BRANCH_TARGETS")
      instruction.branch_targets.assign(words.begin() + 1, words.end());
    text = trim(text.substr(0, annotation));
  }
  if (text.starts_with('@')) instruction.guard = take_word(text).substr(1);
  instruction.opcode = take_word(text);
  for (const std::string_view operand : split_text(text, ", ")) {
    std::string& stored = instruction.operands.emplace_back(operand);
    if (const std::size_t hint = stored.find(".reuse"); hint != std::string::npos) stored.erase(hint, 6);
  }
  return instruction;
}

}  // namespace

std::string MachineInstruction::format() const {
  return std::string(
      trim(fmt::format("{}{} {} {}", guard.empty() ? "" : "@", guard, opcode, fmt::join(operands, ", "))));
}

std::string Listing::format_location(std::size_t instruction_index) const {
  const MachineInstruction& instruction = instructions[instruction_index];
  if (instruction.source.file < 0) return fmt::format("offset {:#x}", instruction.offset);
  if (files.size() == 1) return fmt::format("line {}", instruction.source.line);
  return fmt::format("{}:{}", std::filesystem::path(files[instruction.source.file]).filename().string(),
                     instruction.source.line);
}

Listing parse_listing(std::string_view text, std::string_view kernel_name) {
  const std::string section = fmt::format(".text.{},", kernel_name);
  Listing listing;
  std::vector<InlineFrame> frames;
  SourceLine source;
  bool is_wmma = false;
  bool is_in_kernel = false;
  for (std::string_view line : split_text(text, "\n")) {
    line = trim(line);
    if (line.starts_with(".section\t")) is_in_kernel = trim(line.substr(8)).starts_with(section);
    if (!is_in_kernel) continue;
    if (line.starts_with("//## File ")) {
      frames.push_back(parse_frame(line));
    } else if (line.starts_with("/*")) {
      if (!frames.empty()) {
        const InlineFrame frame = find_user_frame(frames);
        source = {static_cast<int>(std::ranges::find(listing.files, frame.file) - listing.files.begin()),
                  frame.line};
        if (source.file == std::ssize(listing.files)) listing.files.emplace_back(frame.file);
        is_wmma = frames.front().file.ends_with("/crt/mma.hpp");
        frames.clear();
      }
      listing.instructions.emplace_back(parse_machine_instruction(line)).source = source;
      listing.instructions.back().is_wmma = is_wmma;
    } else if (line.ends_with(':')) {
      listing.labels.emplace(line.substr(0, line.size() - 1), listing.instructions.size());
    }
  }
  if (listing.instructions.empty()) fail("nvdisasm printed no instruction of {:.200}", kernel_name);
  return listing;
}

Listing disassemble(const Cubin& cubin, const Cubin::Kernel& kernel) {
  const std::filesystem::path cached =
      make_cache_path(cubin.contents(), fmt::format("-{}.sass", kernel.symbol_index));
  if (!exists(cached)) {
    write_file(cached, read_process_output({get_cuda_tool("nvdisasm"), "--print-code",
                                            "--print-line-info-inline", "--cuda-function-index",
                                            std::to_string(kernel.symbol_index), absolute(cubin.path())}));
  }
  return parse_listing(as_string_view(std::make_shared<MappedFile>(cached)->bytes()), kernel.name);
}

}  // namespace lanescope::sass
