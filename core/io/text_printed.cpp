#include "core/base/text.hpp"
#include "core/io/text_numbers.hpp"

namespace lanescope {
namespace {

constexpr std::size_t kMaxRank = 32;
constexpr std::string_view kOpeners = "[{(";
constexpr std::string_view kClosers = "]})";

/// Learns a shape from brackets and numbers, and fails where they are ragged.
class Nesting {
 public:
  std::vector<std::int64_t> shape;

  bool is_open() const { return !counts_.empty(); }

  void open() {
    if (has_numbers_ && counts_.size() == shape.size()) fail("the brackets nest unevenly");
    if (counts_.size() == kMaxRank) fail("the brackets nest too deep: more than {} levels", kMaxRank);
    if (is_open()) ++counts_.back();
    counts_.push_back(0);
    if (shape.size() < counts_.size()) shape.push_back(-1);
  }

  void add_number() {
    if (counts_.size() != shape.size()) fail("numbers and brackets are mixed at one depth");
    has_numbers_ = true;
    ++counts_.back();
  }

  void close() {
    std::int64_t& extent = shape[counts_.size() - 1];
    if (extent >= 0 && extent != counts_.back())
      fail("a row has {} where the earlier ones have {}", format_count(counts_.back(), "item"), extent);
    extent = counts_.back();
    counts_.pop_back();
  }

 private:
  std::vector<std::int64_t> counts_;
  bool has_numbers_ = false;
};

}  // namespace

Tensor read_printed(std::string_view text, std::string name) {
  constexpr std::string_view kBreaks = "[]{}(),; \t\n";
  Nesting nesting;
  NumberList numbers;
  std::int64_t line = 1;
  // The arrays at the top level; several are rows, as when a loop prints them.
  std::int64_t arrays = 0;
  // The round brackets of a call such as "tensor(", which hold options beside the data.
  std::int64_t calls = 0;
  bool after_word = false;
  try {
    for (std::size_t at = 0; at < text.size();) {
      const char c = text[at];
      std::size_t length =
          std::max<std::size_t>(std::min(text.find_first_of(kBreaks, at), text.size()) - at, 1);
      const std::string_view word = text.substr(at, length);
      const bool is_word = !kBreaks.contains(c);
      if (c == '#' || word.starts_with("//")) {
        length = std::min(text.find('\n', at), text.size()) - at;
      } else if (c == '(' && !nesting.is_open() && (after_word || calls > 0)) {
        ++calls;
      } else if (kOpeners.contains(c)) {
        if (!nesting.is_open()) ++arrays;
        nesting.open();
      } else if (kClosers.contains(c)) {
        if (nesting.is_open()) {
          nesting.close();
        } else if (c != ')' || --calls < 0) {
          fail("'{}' closes nothing", c);
        }
      } else if (c == ';' && nesting.is_open()) {
        fail("';' inside brackets is not supported; put each row in brackets of its own");
      } else if (is_word) {
        const std::optional<double> value = parse_number(word);
        if (word == "..." || word == "…")
          fail("the print leaves numbers out as '...'; print all of them, or save a file");
        if (nesting.is_open() && !value) fail("'{:.40}' is not a number", word);
        if (nesting.is_open()) nesting.add_number();
        if (value && (nesting.is_open() || (calls == 1 && arrays == 0 && numbers.size() == 0))) {
          numbers.add(*value, word);
        } else if (calls == 0 && (value || word.starts_with(':'))) {
          fail("'{:.40}' is outside the brackets", word);
        }
      }
      line += c == '\n' ? 1 : 0;
      after_word = is_word && !word.ends_with('=');
      at += length;
    }
    if (nesting.is_open()) fail("a bracket is not closed");
  } catch (const Error& error) {
    fail("line {}: {}", line, error.what());
  }
  if (arrays > 1) nesting.shape.insert(nesting.shape.begin(), arrays);
  return numbers.take(std::move(name), nesting.shape);
}

}  // namespace lanescope
